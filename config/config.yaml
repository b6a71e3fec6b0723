# The quick sweep, which `make` runs. config/paper.yaml is the full size, and config/README.md explains
# every key. `robustsweep list` shows the schemes, attacks and claims.
#
# p is the share of clean rows, and ε is 1 − p. A rate is judged only with 20 seeds or more, so the
# studies with fewer only draw figures and compare schemes.

results: results
disk_budget: 300 MB

figures:
  figure_1:
    title: The GD schemes, beside the robust estimator
    studies: [vary_p, vary_N, vary_d]
    schemes: [gd_oracle, gd_unfiltered, gd_median, gd_trimmed, robust, censored_oracle]
  figure_2:
    title: GD against SGD
    studies: [vary_p, vary_N, vary_d]
    schemes: [gd_oracle, gd_unfiltered, gd_median, gd_trimmed, sgd_oracle, sgd_unfiltered, sgd_median, sgd_trimmed]

studies:
  # Paper 1: a ReLU network. These three are its Figures 1 and 2, and its Table 1.
  vary_p:
    model: relu_network
    p: [0.8, 0.9, 0.95, 1.0]
    N: 20000
    d: 5
    seeds: 10
    attack: gaussian
    schemes: &network_schemes
      - gd_oracle
      - gd_unfiltered
      - gd_median
      - gd_trimmed
      - sgd_oracle
      - sgd_unfiltered
      - sgd_median
      - sgd_trimmed
      - robust
      - censored_oracle
    claims: []

  vary_N:
    model: relu_network
    p: 0.95
    N: [600, 2000, 6000, 20000]
    d: 5
    seeds: 10
    attack: gaussian
    schemes: *network_schemes
    claims: []

  vary_d:
    model: relu_network
    p: 0.95
    N: 20000
    d: [2, 5, 20]
    seeds: 10
    attack: gaussian
    schemes: *network_schemes
    claims: []

  # §5's statements, on raw samples as the paper runs them.
  section_5:
    model: relu_network
    p: [0.8, 0.95, 1.0]
    N: 20000
    d: 5
    seeds: 20
    attack: gaussian
    schemes:
      - {estimator: gd_unfiltered, standardise: false}
      - {estimator: gd_median, standardise: false}
    claims: [filters_help, errors_fall_with_p]

  # Theorem 1 with and without outliers, on the printed form run to convergence.
  error_floor:
    model: relu_network
    p: [0.95, 1.0]
    N: [1000, 3000, 10000, 30000, 100000]
    d: 5
    seeds: 40
    attack: gaussian
    schemes: [gd_median_printed]
    claims: [theorem_1, abstract_rate]

  # Small batches leave the median biased, and large ones all hold an outlier.
  batch_window:
    model: relu_network
    p: [0.95, 0.99, 0.999, 1.0]
    N: [6000, 60000]
    d: 5
    seeds: 20
    attack: gaussian
    schemes:
      - {estimator: gd_median_printed, batch_size: [1, 3, 10, 30, 100, 300]}
    claims: []

  network_trace:
    model: relu_network
    p: 0.95
    N: 10000
    d: 5
    seeds: 10
    attack: gaussian
    schemes: [gd_oracle, gd_median, sgd_median]
    trace: true
    claims: []

  # Paper 2: a single neuron. These five vary one setting each, for several activations.
  neuron_epsilon:
    model: neuron
    activation: [linear, sigmoid, tanh, leaky_relu, smooth_leaky_relu, relu]
    p: [0.8, 0.9, 0.97]
    N: 2000
    d: 5
    seeds: 10
    attack: in_band
    schemes: [oracle, thresholding, robust]
    claims: []

  neuron_N:
    model: neuron
    activation: &activations [linear, sigmoid, leaky_relu, relu]
    p: 0.9
    N: [500, 2000, 8000]
    d: 5
    seeds: 10
    attack: in_band
    schemes: [oracle, thresholding, robust]
    claims: []

  neuron_d:
    model: neuron
    activation: *activations
    p: 0.9
    N: 2000
    d: [2, 5, 20]
    seeds: 10
    attack: in_band
    schemes: [oracle, thresholding, robust]
    claims: []

  neuron_noise:
    model: neuron
    activation: *activations
    noise: [0.02, 0.1, 0.5]
    p: 0.9
    N: 2000
    d: 5
    seeds: 10
    attack: in_band
    schemes: [oracle, thresholding, robust]
    claims: []

  neuron_condition:
    model: neuron
    activation: *activations
    condition: [1, 2, 5]
    p: 0.9
    N: 2000
    d: 5
    seeds: 10
    attack: in_band
    schemes: [oracle, thresholding, robust]
    claims: []

  # Thresholding needs an upper bound on ε, not the lower bound of the paper's §3.3.1.
  assumed_epsilon:
    model: neuron
    p: [0.8, 0.9, 0.95]
    N: 2000
    d: 5
    seeds: 20
    attack: gross
    schemes:
      - {estimator: thresholding, epsilon: [0.02, 0.05, 0.1, 0.2, 0.3]}
    claims: []

  # Each scheme's worst error is in worst_case.csv.
  all_attacks:
    model: neuron
    p: 0.9
    N: 2000
    d: 5
    seeds: 20
    attack: [gross, leverage, rival, zero, in_band, in_band_tail, in_band_leverage, gradient_cancel]
    schemes: [oracle, least_squares, thresholding, full_solve, stochastic_thresholding, sever, term, robust]
    claims: []

  # A small search for each scheme's worst attack. config/worst_case.yaml has the full budget.
  searched:
    model: neuron
    epsilon: [0.05, 0.1, 0.2]
    N: 1000
    d: 3
    seeds: 20
    attack: {name: worst, fits: 300}
    schemes: [sever, term, robust]
    claims: []

  neuron_trace:
    model: neuron
    p: 0.9
    N: 2000
    d: 5
    seeds: 20
    attack: gross
    schemes:
      - {estimator: thresholding, step: paper, tolerance: [1e-4, 1e-8, 1e-12]}
      - full_solve
    trace: true
    claims: [run_time]

  # The theorems, each with the step, start and restarts that it prescribes.
  # A rate in ε shows only above the sampling floor, so d is small and N large. ε = 0 measures that floor.
  linear_rate:
    model: neuron
    epsilon: [0, 0.01, 0.02, 0.05, 0.1]
    N: 40000
    d: 2
    seeds: 20
    attack: in_band_tail
    schemes: [&algorithm_1 {estimator: thresholding, step: paper}]
    claims: [corollary_8]

  # Theorem 7 and Corollary 8 say that the error vanishes with the noise, at any ε.
  linear_large:
    model: neuron
    noise: &noises [0.001, 0.01, 0.1]
    epsilon: 0.02
    N: 5000
    d: 2
    seeds: 20
    attack: stall
    schemes: [*algorithm_1]
    claims: [theorem_7]

  labels_large:
    model: neuron
    noise: *noises
    epsilon: 0.2
    N: 5000
    d: 2
    seeds: 20
    attack: stall_by_labels
    schemes: [*algorithm_1]
    claims: [corollary_8]

  # With N in proportion to d/ε, the sampling error alone exceeds Corollary 8's bound.
  linear_samples:
    model: neuron
    epsilon: {log: [0.001, 0.064, 4]}
    N: "6.4 * d / epsilon"
    d: 5
    seeds: 40
    attack: gross
    schemes: [*algorithm_1]
    claims: [corollary_8_samples]

  # Theorem 13 needs ε ≤ γ²/√(32B), so the slope γ is large.
  leaky_relu_rate:
    model: neuron
    activation: leaky_relu
    slope: 0.8
    epsilon: [0, 0.001, 0.003, 0.01]
    N: 20000
    d: 2
    seeds: 20
    attack: in_band_leverage
    schemes: [{estimator: thresholding, step: paper, radius: 0.14}]
    claims: [theorem_13]

  # So do Theorems 13 and 15.
  leaky_relu_large:
    model: neuron
    activation: leaky_relu
    slope: 0.8
    noise: *noises
    epsilon: 0.25
    N: 1000
    d: 2
    seeds: 20
    attack: {name: barrier, reach: 0.11, strength: -0.3}
    schemes: [{estimator: thresholding, step: paper, radius: 0.14}]
    claims: [theorem_13]

  relu_large:
    model: neuron
    activation: relu
    noise: *noises
    epsilon: 0.02
    N: 500
    d: 2
    seeds: 20
    attack: {name: barrier, reach: 0.2}
    schemes: [&restarted {estimator: restarted_thresholding, step: paper, radius: 0.14, restarts: 11}]
    claims: [theorem_15]

  relu_rate:
    model: neuron
    activation: relu
    epsilon: [0.005, 0.015, 0.05]
    N: "16 * d / epsilon"
    d: 2
    seeds: 20
    attack: {name: in_band_leverage, B: 9}
    schemes: [*restarted]
    claims: [theorem_15_samples]

  # A Gaussian mean. N keeps pace with d/ε², so the sampling error stays a fixed share of ε.
  mean_epsilon:
    model: mean
    epsilon: {log: [0.02, 0.2, 4]}
    N: "10 * d / epsilon**2"
    d: 2
    seeds: 20
    attack:
      - &far {name: shift, direction: diagonal, distance: 1000}
      - &unnoticed {name: shift, replace: opposite, slack: 10}
      - mimic
    schemes: [median, filter, que]
    claims: [median_rate, filter_rate]

  mean_dimension:
    model: mean
    epsilon: 0.1
    N: "10 * d / epsilon**2"
    d: [2, 6, 20]
    seeds: 40
    attack: [*far, *unnoticed]
    schemes: [median, filter, que]
    claims: [median_rate, filter_dimension]
