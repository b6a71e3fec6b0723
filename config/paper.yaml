# The full-size sweep, with a study for every claim of both papers:
#     robustsweep run --configfile config/paper.yaml
# p is the share of clean rows, and ε is 1 − p. config/README.md explains every key.
# The grids, and the attacks of the studies named `_large`, were chosen on other seeds than these.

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
    seeds: {start: 110000, count: 20}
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
    seeds: {start: 110000, count: 20}
    attack: gaussian
    schemes: *network_schemes
    claims: []

  # At d = 500 an error averages over so many entries that few seeds are needed.
  vary_d:
    model: relu_network
    p: 0.95
    N: 20000
    d: [5, 20, 100, 500]
    seeds: {start: 110000, count: 5}
    attack: gaussian
    schemes: *network_schemes
    claims: []

  # §5's statements, on raw samples as the paper runs them.
  section_5_p:
    model: relu_network
    p: [0.7, 0.8, 0.9, 0.95, 0.99, 1.0]
    N: 20000
    d: 5
    seeds: {start: 110000, count: 30}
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
    until_decided: &few_rounds {budget: 2}

  section_5_N:
    model: relu_network
    p: 0.95
    N: [1000, 6000, 40000]
    d: 5
    seeds: {start: 110000, count: 30}
    attack: gaussian
    schemes: *raw_schemes
    claims: [errors_fall_with_N]
    until_decided: *few_rounds

  section_5_d:
    model: relu_network
    p: 0.95
    N: 20000
    d: [5, 20, 100]
    seeds: {start: 110000, count: 20}
    attack: gaussian
    schemes:
      - {estimator: gd_oracle, standardise: false}
      - {estimator: gd_unfiltered, standardise: false}
      - {estimator: gd_median, standardise: false}
      - {estimator: gd_trimmed, standardise: false}
    claims: [errors_rise_with_d]
    until_decided: {budget: 40}

  # The abstract's rate with and without outliers, on the printed form run to convergence.
  error_floor:
    model: relu_network
    p: [0.8, 0.95, 1.0]
    N: [2000, 6000, 20000, 60000, 200000]
    d: 5
    seeds: {start: 110000, count: 40}
    attack: gaussian
    schemes: [gd_median_printed]
    claims: [theorem_1_printed, abstract_rate, corollary_1]
    until_decided: {budget: 10}

  # The window (11) is open only where a sample has about one outlier or none. The batch size grows with N.
  theorem_1_worst:
    model: relu_network
    epsilon: "1.5 / N"
    N: [2000, 6000, 20000]
    d: 5
    seeds: {start: 110000, count: 60}
    attack: {name: worst, fits: 300, polish: 4, within: theorem_1}
    schemes: [gd_median_printed]
    claims: [theorem_1]
    until_decided: {budget: 10}

  abstract_worst:
    model: relu_network
    p: 0.95
    N: [2000, 6000, 20000]
    d: 5
    seeds: {start: 110000, count: 40}
    attack: {name: worst, fits: 300, polish: 4, within: abstract_rate}
    schemes: [gd_median_printed]
    claims: [abstract_rate]
    until_decided: {budget: 5}

  # Small batches leave the median biased, and large ones all hold an outlier.
  batch_window:
    model: relu_network
    p: [0.95, 0.99, 0.999, 1.0]
    N: [10000, 200000]
    d: 5
    seeds: {start: 110000, count: 30}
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
    seeds: {start: 110000, count: 40}
    attack: {name: worst, fits: 200, polish: 2, within: theorem_1_batch}
    schemes:
      - {estimator: gd_median_printed, batch_size: [3, 7, 15, 32, 70]}
    claims: [theorem_1_batch, proposition_2_error]
    until_decided: *few_rounds

  # Only at p = 1 is the window (11) open for every N. The largest of many biases needs a wider D_r.
  dimension:
    model: relu_network
    p: 1.0
    N: 50000
    d: [4, 8, 16, 40, 200]
    seeds: {start: 110000, count: 40}
    schemes:
      - {estimator: gd_median_printed, r: 5}
    claims: [theorem_1, corollary_1]
    until_decided: *few_rounds

  network_condition:
    model: relu_network
    condition: [1, 2, 5, 10]
    p: 1.0
    N: 100000
    d: 3
    seeds: {start: 110000, count: 30}
    schemes:
      - {estimator: gd_median_printed, r: 20}
    claims: [corollary_1]

  time:
    model: relu_network
    p: 0.95
    N: [5000, 16000, 50000]
    d: [5, 30, 200]
    seeds: {start: 110000, count: 20}
    attack: gaussian
    schemes: [gd_median_printed]
    claims: [theorem_1_time]

  # The term d² shows only where d keeps up with N.
  space:
    model: relu_network
    p: 0.95
    N: [20, 100, 500]
    d: [20, 100, 500]
    seeds: {start: 110000, count: 20}
    attack: gaussian
    schemes: [gd_median_metered]
    claims: [theorem_1_space]

  # L and η do not depend on the data.
  curvature:
    model: relu_network
    p: 1.0
    N: 2000
    d: 2
    seeds: {start: 110000, count: 1}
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
    seeds: {start: 110000, count: 20}
    schemes:
      - name: gd_fixed_step
        estimator: gd_median
        standardise: false
        step: fixed
        r: 1.5
        tolerance: [1e-4, 1e-6, 1e-8, 1e-10, 1e-12]
    claims: [proposition_2]
    until_decided: *few_rounds

  # Theorem 2's rate in p. Only an oracle can follow it to small p.
  lower_bound:
    model: relu_network
    p: [0.01, 0.03, 0.1, 0.3, 1.0]
    N: 20000
    d: 5
    seeds: {start: 110000, count: 60}
    attack: gaussian
    schemes: [censored_oracle]
    claims: [theorem_2]
    until_decided: *few_rounds

  # sample_size.csv sets the N for an error of 0.1 beside Theorems 1 and 2. See breakdown.csv too.
  sample_size:
    model: relu_network
    p: [0.7, 0.8, 0.9, 0.95, 0.99, 1.0]
    N: [100, 300, 1000, 3000, 10000, 30000]
    d: 5
    seeds: {start: 110000, count: 20}
    attack: gaussian
    schemes: [gd_median_printed, gd_oracle, robust]
    target_error: 0.1
    claims: []

  network_attacks:
    model: relu_network
    p: 0.9
    N: 20000
    d: 5
    seeds: {start: 110000, count: 20}
    attack: [gaussian, far, zeros, point_mass, shift, correlated, cauchy]
    schemes: [gd_median, gd_trimmed, censored, robust, censored_oracle]
    claims: []

  network_trace:
    model: relu_network
    p: 0.95
    N: 20000
    d: 5
    seeds: {start: 110000, count: 20}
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
    seeds: {start: 110000, count: 20}
    attack: in_band
    schemes: [oracle, thresholding]
    claims: []

  neuron_N:
    model: neuron
    activation: &activations [linear, sigmoid, leaky_relu, relu]
    p: 0.9
    N: [500, 2000, 5000, 20000]
    d: 5
    seeds: {start: 110000, count: 20}
    attack: in_band
    schemes: [oracle, thresholding]
    claims: []

  neuron_d:
    model: neuron
    activation: *activations
    p: 0.9
    N: 5000
    d: [2, 5, 20, 50]
    seeds: {start: 110000, count: 20}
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
    seeds: {start: 110000, count: 20}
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
    seeds: {start: 110000, count: 20}
    attack: in_band
    schemes: [oracle, thresholding]
    claims: []

  # Thresholding needs an upper bound on ε, not the lower bound of the paper's §3.3.1.
  assumed_epsilon:
    model: neuron
    p: [0.8, 0.9, 0.95]
    N: 5000
    d: 5
    seeds: {start: 110000, count: 20}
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
    seeds: {start: 110000, count: 20}
    attack: [gross, leverage, rival, zero, in_band, in_band_tail, in_band_leverage, gradient_cancel]
    schemes: [oracle, least_squares, thresholding, full_solve, stochastic_thresholding, sever, term, robust]
    claims: []

  neuron_trace:
    model: neuron
    p: 0.9
    N: 5000
    d: 5
    seeds: {start: 110000, count: 20}
    attack: gross
    schemes:
      - {estimator: thresholding, step: paper, tolerance: [1e-4, 1e-6, 1e-8, 1e-10, 1e-12]}
      - full_solve
    trace: true
    claims: [run_time]
    until_decided: *few_rounds

  # The theorems, each with the step, start and restarts that it prescribes, and each in three studies.
  # `_worst` lets ε vanish under a search, with ‖x‖² ≤ 9 unless the theorem limits B. The other two let the noise
  # vanish, with any B that the theorem allows: `_small` under a search, at the largest ε at which pilot runs
  # found no failure, and `_large` from the next ε on, under the attack that they found.
  linear_worst:
    model: neuron
    epsilon: [0.005, 0.015, 0.05]
    N: "2.5 / epsilon**2"
    d: 2
    seeds: {start: 110000, count: 30}
    attack: {name: worst, fits: 300, polish: 4, B: 9, within: theorem_7}
    schemes: [&algorithm_1 {estimator: thresholding, step: paper, max_iterations: 3000}]
    claims: [theorem_7, corollary_8_first, gao_floor]
    until_decided: {budget: 15, max: {condition: 1}} # The steps grow as κ².

  linear_small:
    model: neuron
    noise: &noises [0.001, 0.01, 0.1]
    epsilon: 0.01
    N: 25000
    d: 2
    seeds: {start: 110000, count: 20}
    attack: {name: worst, fits: 300, polish: 4, within: theorem_7}
    schemes: [*algorithm_1]
    claims: [theorem_7, corollary_8_first]

  linear_large:
    model: neuron
    noise: *noises
    epsilon: 0.02
    N: 5000
    d: 2
    seeds: {start: 110000, count: 40}
    attack: stall
    schemes: [*algorithm_1]
    claims: [theorem_7, corollary_8_first]
    until_decided: {budget: 5}

  # Theorem 7's factors √B and √K.
  linear_factors:
    model: neuron
    targets: [1, 3, 10]
    epsilon: 0.01
    N: 20000
    d: 2
    seeds: {start: 110000, count: 30}
    attack: {name: in_band_leverage, B: [4, 16, 64]}
    schemes: [*algorithm_1]
    claims: [theorem_7]

  # This attack has ‖x‖² = 1/ε, which tells the two readings of B apart.
  linear_long_outliers:
    model: neuron
    epsilon: [0.005, 0.015, 0.05]
    N: "2.5 / epsilon**2"
    d: 2
    seeds: {start: 110000, count: 30}
    attack: in_band_leverage
    schemes: [*algorithm_1]
    claims: [theorem_7_printed, corollary_8_first_printed]
    until_decided: true

  # Corollary 8's second bound allows only covariates that look clean.
  labels_worst:
    model: neuron
    epsilon: [0.005, 0.015, 0.05]
    N: "d / epsilon**2"
    d: 2
    seeds: {start: 110000, count: 30}
    attack: {name: worst, fits: 300, polish: 4, within: corollary_8}
    schemes: [*algorithm_1]
    claims: [corollary_8, corollary_8_amended]
    until_decided: *few_rounds

  labels_small:
    model: neuron
    noise: *noises
    epsilon: 0.1
    N: 5000
    d: 2
    seeds: {start: 110000, count: 20}
    attack: {name: worst, fits: 300, polish: 4, within: corollary_8}
    schemes: [*algorithm_1]
    claims: [corollary_8]

  labels_large:
    model: neuron
    noise: *noises
    epsilon: [0.13, 0.2, 0.3, 0.49]
    N: 5000
    d: 2
    seeds: {start: 110000, count: 40}
    attack: stall_by_labels
    schemes: [*algorithm_1]
    claims: [corollary_8, theorem_7, corollary_8_first]

  # With N in proportion to d/ε, the sampling error alone exceeds Corollary 8's bound.
  linear_samples:
    model: neuron
    epsilon: {log: [0.001, 0.064, 4]}
    N: "6.4 * d / epsilon"
    d: 5
    seeds: {start: 110000, count: 40}
    attack: gross
    schemes: [*algorithm_1]
    claims: [corollary_8_samples]
    until_decided: {budget: 30}

  linear_samples_printed:
    model: neuron
    p: 1.0
    N: [100, 1000, 10000]
    d: 2
    seeds: {start: 110000, count: 40}
    schemes: [*algorithm_1]
    claims: [corollary_8_samples_printed]
    until_decided: true

  iterations_in_condition:
    model: neuron
    condition: [2, 6, 20]
    epsilon: 0.1
    N: 1000
    d: 2
    seeds: {start: 120000, count: 20}
    attack: gross
    schemes: [{estimator: thresholding, step: paper, tolerance: 1e-12, max_iterations: 1000000}]
    claims: [run_time_in_condition, run_time_of_algorithms]

  neuron_time:
    model: neuron
    epsilon: [0.001, 0.01, 0.1]
    N: 10000
    d: [3, 30, 300]
    seeds: {start: 110000, count: 20}
    attack: gross
    schemes: [*algorithm_1, full_solve]
    claims: [table_1_time, faster_than_full_solve]

  # Algorithm 2 starts in a ball of half the largest radius that Lemma 14 allows.
  # Theorem 12's bound does not vanish with the noise, so only a line along ε can test it.
  sigmoid_worst:
    model: neuron
    activation: tanh
    covariates: bounded
    epsilon: [0.02, 0.07, 0.2]
    N: "4.5 / epsilon**2"
    d: 2
    seeds: {start: 110000, count: 30}
    attack: {name: worst, fits: 200, polish: 2, B: 9, within: theorem_12}
    schemes: [&algorithm_2 {estimator: thresholding, step: paper, radius: 0.14, max_iterations: 3000}]
    claims: [theorem_12]
    until_decided: &fixed_condition {budget: 5, max: {condition: 1}}

  sigmoid_large:
    model: neuron
    activation: tanh
    covariates: bounded
    epsilon: [0.3, 0.4, 0.49]
    N: 500
    d: 2
    seeds: {start: 110000, count: 20}
    attack: [zero, stall_by_labels, {name: barrier, B: 9}]
    schemes: [{estimator: thresholding, step: paper, radius: 0.14}]
    claims: []

  sigmoid_long_outliers:
    model: neuron
    activation: tanh
    covariates: bounded
    epsilon: [0.02, 0.07, 0.2]
    N: "4.5 / epsilon**2"
    d: 2
    seeds: {start: 110000, count: 40}
    attack: [in_band_leverage, barrier]
    schemes: [*algorithm_2]
    claims: [theorem_12_printed]

  # Theorem 13 needs ε ≤ γ²/√(32B), so the slope γ is large.
  leaky_relu_worst:
    model: neuron
    activation: leaky_relu
    slope: 0.8
    epsilon: [0.002, 0.006, 0.02]
    N: "50 / epsilon"
    d: 2
    seeds: {start: 110000, count: 30}
    attack: {name: worst, fits: 300, polish: 4, B: 9, within: theorem_13}
    schemes: [*algorithm_2]
    claims: [theorem_13]

  leaky_relu_small:
    model: neuron
    activation: leaky_relu
    slope: 0.8
    noise: *noises
    epsilon: 0.2
    N: 2000
    d: 2
    seeds: {start: 110000, count: 220}
    attack: {name: worst, fits: 300, polish: 4, within: theorem_13}
    schemes: [*algorithm_2]
    claims: [theorem_13]

  leaky_relu_large:
    model: neuron
    activation: leaky_relu
    slope: 0.8
    noise: *noises
    epsilon: [0.25, 0.4, 0.49]
    N: 2000
    d: 2
    seeds: {start: 110000, count: 40}
    attack: {name: barrier, reach: 0.11, strength: -0.3}
    schemes: [{estimator: thresholding, step: paper, radius: 0.14}]
    claims: [theorem_13]

  leaky_relu_long_outliers:
    model: neuron
    activation: leaky_relu
    slope: 0.8
    noise: *noises
    epsilon: 0.03
    N: 2000
    d: 2
    seeds: {start: 110000, count: 20}
    attack: {name: barrier, reach: 0.4, strength: 0.5}
    schemes: [*algorithm_2]
    claims: [theorem_13_printed]
    until_decided: {budget: 5}

  # With 11 restarts, Lemma 14 leaves a chance below δ/2 that no start is good.
  relu_worst:
    model: neuron
    activation: relu
    epsilon: [0.005, 0.015, 0.05]
    N: "10 / epsilon"
    d: 2
    seeds: {start: 110000, count: 30}
    attack: {name: worst, fits: 200, polish: 2, B: 9, within: theorem_15}
    schemes: [&restarted {estimator: restarted_thresholding, step: paper, radius: 0.14, restarts: 11, max_iterations: 3000}]
    claims: [theorem_15_samples]
    until_decided: *fixed_condition

  relu_small:
    model: neuron
    activation: relu
    noise: *noises
    epsilon: 0.005
    N: 1000
    d: 2
    seeds: {start: 110000, count: 20}
    attack: {name: worst, fits: 200, polish: 2, within: theorem_15}
    schemes: [*restarted]
    claims: [theorem_15]

  relu_large:
    model: neuron
    activation: relu
    noise: *noises
    epsilon: [0.01, 0.02, 0.05]
    N: 1000
    d: 2
    seeds: {start: 110000, count: 30}
    attack: {name: barrier, reach: 0.2}
    schemes: [*restarted]
    claims: [theorem_15, theorem_15_printed]

  relu_largest:
    model: neuron
    activation: relu
    noise: *noises
    epsilon: [0.2, 0.3, 0.4]
    N: 500
    d: 2
    seeds: {start: 110000, count: 20}
    attack: zero
    schemes: [*restarted]
    claims: [theorem_15]

  relu_samples_printed:
    model: neuron
    activation: relu
    p: 1.0
    N: [50, 200, 1000]
    d: 2
    seeds: {start: 110000, count: 30}
    schemes: [*restarted]
    claims: [theorem_15_samples_printed]
    until_decided: {budget: 30}

  # A start costs next to nothing, and a probability needs many seeds. The lemma ends at radius 0.178.
  random_start:
    model: neuron
    activation: relu
    p: 1.0
    N: 20
    d: 5
    seeds: {start: 110000, count: 2000}
    schemes:
      - {estimator: random_start, radius: [0.03, 0.06, 0.12, 0.17]}
    claims: [lemma_14]
    until_decided: *few_rounds

  # A Gaussian mean. N keeps pace with d/ε², so the sampling error stays a fixed share of ε.
  mean_epsilon:
    model: mean
    epsilon: {log: [0.005, 0.1, 5]}
    N: "10 * d / epsilon**2"
    d: 2
    seeds: {start: 110000, count: 50}
    attack: &mean_attacks
      - {name: shift, direction: diagonal, distance: 1000}
      - {name: shift, replace: opposite, slack: 10}
      - mimic
    schemes: [median, filter, que]
    claims: [median_rate, filter_rate, minimax_floor]
    until_decided: *few_rounds

  mean_dimension:
    model: mean
    epsilon: 0.1
    N: "10 * d / epsilon**2"
    d: {log: [2, 64, 6]}
    seeds: {start: 110000, count: 50}
    attack: *mean_attacks
    schemes: [oracle, median, filter, que]
    claims: [median_rate, filter_dimension]
    until_decided: *few_rounds

  mean_worst:
    model: mean
    epsilon: [0.02, 0.06, 0.2]
    N: "4 * d / epsilon**2"
    d: 2
    seeds: {start: 110000, count: 60}
    attack: {name: worst, fits: 300, polish: 4, within: filter_rate}
    schemes: [median, filter, que]
    claims: [median_rate, filter_rate]
    until_decided: {budget: 5}

  mean_dimension_worst:
    model: mean
    epsilon: 0.1
    N: "4 * d / epsilon**2"
    d: [2, 6, 20]
    seeds: {start: 110000, count: 60}
    attack: {name: worst, fits: 300, polish: 4, within: filter_dimension}
    schemes: [median, filter]
    claims: [median_rate, filter_dimension]
    until_decided: {budget: 10}

  # A search against `que` found this kind of attack. Its distance was chosen on other seeds.
  que_dimension:
    model: mean
    epsilon: 0.2
    N: "1.2 * d / epsilon**2"
    d: [20, 45, 100, 200]
    seeds: {start: 120000, count: 40}
    attack: {name: general, distance: {formula: "1.75 * d**0.17"}, replace: shortest}
    schemes: [que]
    claims: [filter_dimension]

  # The comparison of Anderson and Phillips (2025), from fewer rows than dimensions to ten times as many.
  mean_few_rows:
    model: mean
    epsilon: 0.1
    N: [200, 500, 1500, 5000]
    d: 500
    seeds: {start: 110000, count: 20}
    attack: shell
    schemes: [oracle, sample_mean, median, trimmed_mean, geometric_median, median_of_means, filter, que]
    claims: []
