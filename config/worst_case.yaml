# Every built-in scheme against the worst attack that a search finds, at the default budget.

results: results/worst_case

studies:
  neuron:
    model: neuron
    epsilon: [0.05, 0.1, 0.2]
    N: 5000
    d: 10
    seeds: {start: 2000, count: 40}
    attack: worst
    schemes:
      [oracle, least_squares, random_start, thresholding, full_solve, stochastic_thresholding,
       sever, term, mm, lts, censored, crr, stir, robust]
    claims: []

  mean:
    model: mean
    epsilon: [0.05, 0.1, 0.2]
    N: 5000
    d: 10
    seeds: {start: 2000, count: 40}
    attack: worst
    schemes: [oracle, sample_mean, median, trimmed_mean, geometric_median, median_of_means, filter, que]
    claims: []

  # gd_median_metered is gd_median_printed with its memory measured.
  relu_network:
    model: relu_network
    epsilon: [0.05, 0.1]
    N: 5000
    d: 5
    seeds: {start: 2000, count: 40}
    attack: worst
    schemes:
      [gd_oracle, gd_unfiltered, gd_median, gd_trimmed, gd_median_printed,
       sgd_oracle, sgd_unfiltered, sgd_median, sgd_trimmed, censored_oracle, censored, robust]
    claims: []
