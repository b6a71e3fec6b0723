# The accuracy targets of the robust neuron fit, against the oracle. See docs/measurements.md.
#   snakemake cubes --cores 1 --configfile benchmarks/robust_neuron.yaml
#   python benchmarks/robust_neuron.py
results: results/robust_neuron
studies:
  clean: &narrow
    model: neuron
    activation: [linear, sigmoid, tanh, leaky_relu, smooth_leaky_relu, relu]
    p: 1.0
    N: 20000
    d: [5, 20]
    condition: [1, 100]
    noise: 0.5
    seeds: 5
    schemes: [oracle, robust]
    claims: []
  attacked:
    <<: *narrow
    p: [0.7, 0.9]
    attack: [gross, leverage]
  clean_wide:
    <<: *narrow
    d: 100
    seeds: 2
  attacked_wide:
    <<: *narrow
    p: 0.7
    d: 100
    attack: [gross, leverage]
    seeds: 2
  cancelled:
    <<: *narrow
    activation: linear
    p: [0.7, 0.8, 0.9]
    d: [5, 20, 100]
    attack: gradient_cancel
    seeds: 3
