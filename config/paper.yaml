# The full-size sweep, with a study for every claim of both papers:
#     robustsweep run --configfile config/paper.yaml
# p is the share of clean rows, and ε is 1 − p. config/README.md explains every key.
# The grids were chosen on other seeds than these.

results: results/paper
disk_budget: 1 GB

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
    p: [0.7, 0.8, 0.9, 0.95, 0.99, 1.0]
    N: 20000
    d: 5
    seeds: {start: 70000, count: 20}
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
    claims: [median_beats_trimmed, sgd_is_faster]

  vary_N:
    model: relu_network
    p: 0.95
    N: [1000, 2000, 6000, 20000, 100000]
    d: 5
    seeds: {start: 70000, count: 20}
    attack: gaussian
    schemes: *network_schemes
    claims: []

  # At d = 500 an error averages over so many entries that few seeds are needed.
  vary_d:
    model: relu_network
    p: 0.95
    N: 20000
    d: [5, 20, 100, 500]
    seeds: {start: 70000, count: 5}
    attack: gaussian
    schemes: *network_schemes
    claims: []

  # §5's statements, on raw samples as the paper runs them.
  section_5_p:
    model: relu_network
    p: [0.7, 0.8, 0.9, 0.95, 0.99, 1.0]
    N: 20000
    d: 5
    seeds: {start: 70000, count: 30}
    attack: gaussian
    schemes: &raw_schemes
      - {estimator: gd_oracle, standardise: false}
      - {estimator: gd_unfiltered, standardise: false}
      - {estimator: gd_median, standardise: false}
      - {estimator: gd_trimmed, standardise: false}
      - {estimator: sgd_oracle, standardise: false}
      - {estimator: sgd_unfiltered, standardise: false}
      - {estimator: sgd_median, standardise: false}
      - {estimator: sgd_trimmed, standardise: false}
    claims: [gd_beats_sgd, filters_help, errors_fall_with_p]

  section_5_N:
    model: relu_network
    p: 0.95
    N: [1000, 6000, 40000]
    d: 5
    seeds: {start: 70000, count: 30}
    attack: gaussian
    schemes: *raw_schemes
    claims: [errors_fall_with_N]

  section_5_d:
    model: relu_network
    p: 0.95
    N: 20000
    d: [5, 20, 100]
    seeds: {start: 70000, count: 20}
    attack: gaussian
    schemes:
      - {estimator: gd_oracle, standardise: false}
      - {estimator: gd_unfiltered, standardise: false}
      - {estimator: gd_median, standardise: false}
      - {estimator: gd_trimmed, standardise: false}
    claims: [errors_rise_with_d]

  # Theorem 1 with and without outliers, on the printed form run to convergence.
  error_floor:
    model: relu_network
    p: [0.8, 0.95, 1.0]
    N: [2000, 6000, 20000, 60000, 200000]
    d: 5
    seeds: {start: 70000, count: 40}
    attack: gaussian
    schemes: [gd_median_printed]
    claims: [theorem_1, abstract_rate, corollary_1]

  # The window (11) is open only where a sample has about one outlier or none. The batch size grows with N.
  theorem_1_worst:
    model: relu_network
    epsilon: "1.5 / N"
    N: [2000, 6000, 20000]
    d: 5
    seeds: {start: 70000, count: 60}
    attack: {name: worst, fits: 500, within: theorem_1}
    schemes: [gd_median_printed]
    claims: [theorem_1, corollary_1]

  abstract_worst:
    model: relu_network
    p: 0.95
    N: [2000, 6000, 20000]
    d: 5
    seeds: {start: 70000, count: 40}
    attack: {name: worst, fits: 500, within: abstract_rate}
    schemes: [gd_median_printed]
    claims: [abstract_rate]

  # Small batches leave the median biased, and large ones all hold an outlier.
  batch_window:
    model: relu_network
    p: [0.95, 0.99, 0.999, 1.0]
    N: [10000, 200000]
    d: 5
    seeds: {start: 70000, count: 30}
    attack: gaussian
    schemes:
      - {estimator: gd_median_printed, batch_size: [1, 3, 6, 12, 25, 50, 100, 300]}
    claims: []

  # Near the upper bound of (11) the hidden constant grows, so these sizes stay well below it.
  batch_worst:
    model: relu_network
    p: [0.9995, 1.0]
    N: 100000
    d: 2
    seeds: {start: 70000, count: 40}
    attack: {name: worst, fits: 300, within: theorem_1_batch}
    schemes:
      - {estimator: gd_median_printed, batch_size: [3, 7, 15, 32, 70]}
    claims: [theorem_1_batch, proposition_2_error]

  # Only at p = 1 is the window (11) open for every N. The largest of many biases needs a wider D_r.
  dimension:
    model: relu_network
    p: 1.0
    N: 50000
    d: [4, 8, 16, 40, 200]
    seeds: {start: 70000, count: 40}
    schemes:
      - {estimator: gd_median_printed, r: 5}
    claims: [theorem_1, corollary_1]

  network_condition:
    model: relu_network
    condition: [1, 2, 5, 10]
    p: 1.0
    N: 100000
    d: 3
    seeds: {start: 70000, count: 30}
    schemes:
      - {estimator: gd_median_printed, r: 20}
    claims: [corollary_1]

  time_and_space:
    model: relu_network
    p: 0.95
    N: [5000, 16000, 50000]
    d: [5, 30, 200]
    seeds: {start: 70000, count: 20}
    attack: gaussian
    schemes: [gd_median_printed, gd_median_metered]
    claims: [theorem_1_time, theorem_1_space]

  # L and η do not depend on the data.
  curvature:
    model: relu_network
    p: 1.0
    N: 2000
    d: 2
    seeds: {start: 70000, count: 1}
    schemes:
      - {estimator: gd_median_printed, r: [1, 2, 3, 5, 10]}
    claims: [proposition_1_smoothness, proposition_1_convexity]

  # The step 1/L is tiny unless r is small, so the bias is fixed well inside a small D_r.
  fixed_step:
    model: relu_network
    bias: zero
    bias_shift: 0.5
    p: 1.0
    N: 2000
    d: 2
    seeds: {start: 70000, count: 20}
    schemes:
      - name: gd_fixed_step
        estimator: gd_median
        standardise: false
        step: fixed
        r: 1.5
        tolerance: [1e-4, 1e-6, 1e-8, 1e-10, 1e-12]
    claims: [proposition_2]

  # Theorem 2's rate in p. Only an oracle can follow it to small p.
  lower_bound:
    model: relu_network
    p: [0.01, 0.03, 0.1, 0.3, 1.0]
    N: 20000
    d: 5
    seeds: {start: 70000, count: 60}
    attack: gaussian
    schemes: [censored_oracle]
    claims: [theorem_2]

  # sample_size.csv sets the N for an error of 0.1 beside Theorems 1 and 2. See breakdown.csv too.
  sample_size:
    model: relu_network
    p: [0.7, 0.8, 0.9, 0.95, 0.99, 1.0]
    N: [100, 300, 1000, 3000, 10000, 30000]
    d: 5
    seeds: {start: 70000, count: 20}
    attack: gaussian
    schemes: [gd_median_printed, gd_oracle, robust]
    target_error: 0.1
    claims: []

  network_attacks:
    model: relu_network
    p: 0.9
    N: 20000
    d: 5
    seeds: {start: 70000, count: 20}
    attack: [gaussian, far, zeros, point_mass, shift, correlated, cauchy]
    schemes: [gd_median, gd_trimmed, censored, robust, censored_oracle]
    claims: []

  network_trace:
    model: relu_network
    p: 0.95
    N: 20000
    d: 5
    seeds: {start: 70000, count: 20}
    attack: gaussian
    schemes: [gd_oracle, gd_median, sgd_median]
    trace: true
    claims: []

  # Paper 2: a single neuron. These five vary one setting each, for several activations.
  neuron_epsilon:
    model: neuron
    activation: [linear, sigmoid, tanh, leaky_relu, smooth_leaky_relu, relu]
    p: [0.8, 0.9, 0.95, 0.98]
    N: 5000
    d: 5
    seeds: {start: 70000, count: 20}
    attack: in_band
    schemes: [oracle, thresholding]
    claims: []

  neuron_N:
    model: neuron
    activation: &activations [linear, sigmoid, leaky_relu, relu]
    p: 0.9
    N: [500, 2000, 5000, 20000]
    d: 5
    seeds: {start: 70000, count: 20}
    attack: in_band
    schemes: [oracle, thresholding]
    claims: []

  neuron_d:
    model: neuron
    activation: *activations
    p: 0.9
    N: 5000
    d: [2, 5, 20, 50]
    seeds: {start: 70000, count: 20}
    attack: in_band
    schemes: [oracle, thresholding]
    claims: []

  neuron_noise:
    model: neuron
    activation: *activations
    noise: [0.005, 0.02, 0.1, 0.5]
    p: 0.9
    N: 5000
    d: 5
    seeds: {start: 70000, count: 20}
    attack: in_band
    schemes: [oracle, thresholding]
    claims: []

  neuron_condition:
    model: neuron
    activation: *activations
    condition: [1, 3, 10]
    p: 0.9
    N: 5000
    d: 5
    seeds: {start: 70000, count: 20}
    attack: in_band
    schemes: [oracle, thresholding]
    claims: []

  # Thresholding needs an upper bound on ε, not the lower bound of the paper's §3.3.1.
  assumed_epsilon:
    model: neuron
    p: [0.8, 0.9, 0.95]
    N: 5000
    d: 5
    seeds: {start: 70000, count: 20}
    attack: [gross, rival]
    schemes:
      - {estimator: thresholding, epsilon: [0.02, 0.05, 0.1, 0.2, 0.3]}
    claims: []

  # See worst_case.csv and breakdown.csv.
  all_attacks:
    model: neuron
    p: [0.8, 0.9]
    N: 5000
    d: 10
    seeds: {start: 70000, count: 20}
    attack: [gross, leverage, rival, zero, in_band, in_band_tail, in_band_leverage, gradient_cancel]
    schemes: [oracle, least_squares, thresholding, full_solve, stochastic_thresholding, sever, term, robust]
    claims: []

  neuron_trace:
    model: neuron
    p: 0.9
    N: 5000
    d: 5
    seeds: {start: 70000, count: 20}
    attack: gross
    schemes:
      - {estimator: thresholding, step: paper, tolerance: [1e-4, 1e-6, 1e-8, 1e-10, 1e-12]}
      - full_solve
    trace: true
    claims: [run_time]

  # The theorems, each with the step, start and restarts that it prescribes.
  # A rate in ε shows only above the sampling floor, so d is small and N large. ε = 0 measures that floor.
  linear_rate:
    model: neuron
    epsilon: [0, 0.005, 0.01, 0.02, 0.05, 0.1]
    N: 100000
    d: 2
    seeds: {start: 70000, count: 40}
    attack: [in_band_tail, in_band_leverage]
    schemes: [&algorithm_1 {estimator: thresholding, step: paper}]
    claims: [theorem_7, corollary_8_first, corollary_8, gao_floor]

  # Along ε the outliers' size B is held fixed.
  linear_worst:
    model: neuron
    epsilon: [0, 0.005, 0.015, 0.05]
    N: 80000
    d: 2
    seeds: {start: 70000, count: 40}
    attack: {name: worst, fits: 400, B: 9, within: theorem_7}
    schemes: [*algorithm_1]
    claims: [theorem_7, corollary_8_first]

  labels_worst:
    model: neuron
    epsilon: [0, 0.005, 0.015, 0.05]
    N: 50000
    d: 2
    seeds: {start: 70000, count: 40}
    attack: {name: worst, fits: 400, within: corollary_8}
    schemes: [*algorithm_1]
    claims: [corollary_8]

  # Theorem 7's factors √B and √K.
  leverage_and_targets:
    model: neuron
    targets: [1, 3, 10]
    epsilon: 0.01
    N: 20000
    d: 2
    seeds: {start: 70000, count: 20}
    attack: {name: in_band_leverage, B: [4, 16, 64]}
    schemes: [*algorithm_1]
    claims: [theorem_7]

  # Theorem 7 says that the error vanishes with the noise, whatever the attack.
  vanishing_noise:
    model: neuron
    noise: &noises [0.005, 0.05, 0.5]
    epsilon: [0.02, 0.05]
    N: 5000
    d: 2
    seeds: {start: 70000, count: 40}
    attack: [gradient_cancel, {name: worst, fits: 600, within: theorem_7}]
    schemes: [*algorithm_1]
    claims: [theorem_7, corollary_8_first]

  # The same inside the proof's conditions, which allow B up to 1/(960ε²) = 26.
  vanishing_noise_in_proof:
    model: neuron
    noise: *noises
    epsilon: 0.00625
    N: 52000
    d: 2
    seeds: {start: 70000, count: 40}
    attack: {name: worst, fits: 300, B: 25, within: theorem_7}
    schemes: [*algorithm_1]
    claims: [theorem_7, corollary_8_first]

  # With N in proportion to d/ε, the sampling error alone exceeds Corollary 8's bound.
  linear_samples:
    model: neuron
    epsilon: {log: [0.00025, 0.064, 5]}
    N: "6.4 * d / epsilon"
    d: 5
    seeds: {start: 70000, count: 40}
    attack: gross
    schemes: [*algorithm_1, oracle]
    claims: [corollary_8_samples]

  linear_samples_amended:
    model: neuron
    epsilon: [0.005, 0.015, 0.05]
    N: "d / epsilon**2"
    d: 2
    seeds: {start: 70000, count: 40}
    attack: [gross, {name: worst, fits: 300, within: corollary_8_amended}]
    schemes: [*algorithm_1]
    claims: [corollary_8_amended]

  iterations_in_condition:
    model: neuron
    condition: [1, 3, 10]
    epsilon: 0.1
    N: 2000
    d: 5
    seeds: {start: 70000, count: 20}
    attack: gross
    schemes: [{estimator: thresholding, step: paper, max_iterations: 100000}]
    claims: [run_time_in_condition, run_time_of_algorithms]

  neuron_time:
    model: neuron
    epsilon: [0.001, 0.01, 0.1]
    N: 10000
    d: [3, 30, 300]
    seeds: {start: 70000, count: 20}
    attack: gross
    schemes: [*algorithm_1, full_solve]
    claims: [table_1_time, faster_than_full_solve]

  # Algorithm 2 starts in a ball of half the largest radius that Lemma 14 allows.
  sigmoid_worst:
    model: neuron
    activation: tanh
    covariates: bounded
    epsilon: [0.005, 0.015, 0.05]
    N: "4.5 / epsilon**2"
    d: 2
    seeds: {start: 70000, count: 40}
    attack: {name: worst, fits: 300, B: 9, within: theorem_12}
    schemes: [&algorithm_2 {estimator: thresholding, step: paper, radius: 0.14}]
    claims: [theorem_12]

  # Theorem 13 needs ε ≤ γ²/√(32B), so the slope γ is large.
  leaky_relu_worst:
    model: neuron
    activation: leaky_relu
    slope: 0.8
    epsilon: [0, 0.002, 0.006, 0.02]
    N: 50000
    d: 2
    seeds: {start: 70000, count: 40}
    attack: [in_band_leverage, {name: worst, fits: 300, within: theorem_13}]
    schemes: [*algorithm_2]
    claims: [theorem_13]

  leaky_relu_noise:
    model: neuron
    activation: leaky_relu
    slope: 0.8
    noise: *noises
    epsilon: 0.01
    N: 5000
    d: 2
    seeds: {start: 70000, count: 40}
    attack: {name: worst, fits: 300, within: theorem_13}
    schemes: [*algorithm_2]
    claims: [theorem_13]

  # With 11 restarts, Lemma 14 leaves a chance below δ/2 that no start is good.
  relu_worst:
    model: neuron
    activation: relu
    epsilon: [0.005, 0.015, 0.05]
    N: "16 * d / epsilon"
    d: 2
    seeds: {start: 70000, count: 40}
    attack: {name: worst, fits: 300, B: 9, within: theorem_15}
    schemes: [&restarted {estimator: restarted_thresholding, step: paper, radius: 0.14, restarts: 11}]
    claims: [theorem_15_samples]

  relu_noise:
    model: neuron
    activation: relu
    noise: *noises
    epsilon: [0.002, 0.02]
    N: 3000
    d: 2
    seeds: {start: 70000, count: 40}
    attack: [gradient_cancel, {name: worst, fits: 150, within: theorem_15}]
    schemes: [*restarted]
    claims: [theorem_15]

  # A start costs next to nothing, and a probability needs many seeds. The lemma ends at radius 0.178.
  random_start:
    model: neuron
    activation: relu
    p: 1.0
    N: 20
    d: 5
    seeds: {start: 70000, count: 2000}
    schemes:
      - {estimator: random_start, radius: [0.03, 0.06, 0.12, 0.17]}
    claims: [lemma_14]

  # A Gaussian mean. N keeps pace with d/ε², so the sampling error stays a fixed share of ε.
  mean_epsilon:
    model: mean
    epsilon: {log: [0.005, 0.1, 5]}
    N: "10 * d / epsilon**2"
    d: 2
    seeds: {start: 70000, count: 50}
    attack: &mean_attacks
      - {name: shift, direction: diagonal, distance: 1000}
      - {name: shift, replace: opposite, slack: 10}
      - mimic
    schemes: [median, filter, que]
    claims: [median_rate, filter_rate, minimax_floor]

  mean_dimension:
    model: mean
    epsilon: 0.1
    N: "10 * d / epsilon**2"
    d: {log: [2, 64, 6]}
    seeds: {start: 70000, count: 50}
    attack: *mean_attacks
    schemes: [oracle, median, filter, que]
    claims: [median_rate, filter_dimension]

  mean_worst:
    model: mean
    epsilon: [0.02, 0.06, 0.2]
    N: "4 * d / epsilon**2"
    d: 2
    seeds: {start: 70000, count: 60}
    attack: {name: worst, fits: 500, within: filter_rate}
    schemes: [median, filter, que]
    claims: [median_rate, filter_rate]

  mean_dimension_worst:
    model: mean
    epsilon: 0.1
    N: "4 * d / epsilon**2"
    d: [2, 6, 20]
    seeds: {start: 70000, count: 60}
    attack: {name: worst, fits: 500, within: filter_dimension}
    schemes: [median, filter, que]
    claims: [median_rate, filter_dimension]

  # The comparison of Anderson and Phillips (2025), from fewer rows than dimensions to ten times as many.
  mean_few_rows:
    model: mean
    epsilon: 0.1
    N: [200, 500, 1500, 5000]
    d: 500
    seeds: {start: 70000, count: 20}
    attack: shell
    schemes: [oracle, sample_mean, median, trimmed_mean, geometric_median, median_of_means, filter, que]
    claims: []
