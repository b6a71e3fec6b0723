# The accuracy of relu_network's `robust`. From the top of the checkout:
#     snakemake cubes --cores 1 --configfile benchmarks/robust_network.yaml
#     python benchmarks/robust_network.py
results: results/robust_network
disk_budget: 0
studies:
  # The paper's attack, against the oracle.
  d_5: &paper
    model: relu_network
    p: [0.7, 0.8, 0.9, 0.95, 1.0]
    N: 20000
    d: 5
    seeds: 20
    attack: gaussian
    schemes: [robust, censored_oracle]
    claims: []
  d_50: {<<: *paper, d: 50, seeds: 3}
  d_500: {<<: *paper, p: [0.7, 0.95, 1.0], d: 500, seeds: 1}
  vary_N: {<<: *paper, p: 0.9, N: [2000, 20000, 200000], seeds: 12}
  negative_bias: &open {<<: *paper, p: [0.7, 0.95, 1.0], bias: [zero, rectified], bias_shift: -1.5}
  correlated: {<<: *open, bias: rectified, bias_shift: 0, condition: [100, 10000]}
  low_rank: {<<: *open, bias: uniform, bias_shift: 0, m: [1, 3]}
  negative_bias_d_50: {<<: *open, d: 50, seeds: 2, bias: zero}
  correlated_d_50: {<<: *open, d: 50, seeds: 2, bias: rectified, bias_shift: 0, condition: 10000}
  low_rank_d_50: {<<: *open, d: 50, seeds: 2, bias: uniform, bias_shift: 0, m: 5}

  # Every built-in attack at p = 0.9.
  attacks_d_5: &attacks
    <<: *paper
    p: 0.9
    attack: [gaussian, far, zeros, {name: point_mass, k: [1, 2]}, shift, correlated, cauchy]
    schemes: [robust, censored]
  attacks_d_50: {<<: *attacks, d: 50, seeds: 3}

  # The worst case over strengths.
  strengths_d_5: &strengths
    <<: *attacks
    seeds: 5
    schemes: [robust]
    attack:
      - zeros
      - {name: gaussian, mean: [1, 1.5, 2, 3]}
      - {name: point_mass, k: [-1, 0, 0.5, 1, 1.5]}
      - {name: shift, strength: [-2, -1.5, -1, 0.75, 1, 1.25, 1.5, 2, 2.5]}
      - {name: correlated, strength: [1, 1.5, 3]}
      - {name: cauchy, strength: [0.3, 1, 3]}
      - {name: jittered, strength: [0.5, 1]}
      - {name: one_column, strength: [1.5, 2, 3]}
      - {name: two_clusters, strength: [1, 1.5]}
      - {name: rescaled, strength: [0.3, 1.5, 2]}
      - {name: sparse_shift, strength: [1.5, 2, 3]}
  strengths_zero_bias: {<<: *strengths, seeds: 3, bias: zero}
  strengths_negative_bias: {<<: *strengths, seeds: 3, bias: zero, bias_shift: -1}
  strengths_d_50: {<<: *strengths, d: 50, seeds: 1}
