# Statements of many kinds, among them true rates that these grids end too early to show.
studies:
  # Rates that are not root-N, and bounds that are loose
  uniform_midrange:
    {model: "varied_models:location", schemes: [midrange], law: uniform, N: [100, 300, 1000, 3000, 10000], seeds: 150,
     claims: ["varied_claims:one_over_n", "varied_claims:root_n", "varied_claims:at_least_one_over_n",
              "varied_claims:at_least_root_n"]}
  normal_midrange:
    {model: "varied_models:location", schemes: [midrange], N: [100, 300, 1000, 3000, 10000], seeds: 100,
     claims: ["varied_claims:over_root_log", "varied_claims:fourth_root"]}
  cusp_median:
    {model: "varied_models:location", schemes: [median], law: cusp, N: [100, 300, 1000, 3000, 10000], seeds: 100,
     claims: ["varied_claims:sixth_root", "varied_claims:root_n", "varied_claims:cube_root"]}
  nearest_point:
    {model: "varied_models:cube_points", schemes: [nearest_point], N: [100, 300, 1000, 3000, 10000], d: 3, seeds: 100,
     claims: ["varied_claims:cube_root", "varied_claims:at_least_cube_root", "varied_claims:root_n"]}
  singular_mixture:
    {model: "varied_models:moments", schemes: [by_moments], N: [100, 300, 1000, 3000, 10000], seeds: 200,
     claims: ["varied_claims:fourth_root", "varied_claims:root_n"]}
  stationary:
    {model: "varied_models:series", schemes: [lag_regression], phi: 0.5, N: [100, 300, 1000, 3000, 10000], seeds: 200,
     claims: ["varied_claims:root_n", "varied_claims:at_least_root_n", "varied_claims:one_over_n"]}
  unit_root:
    {model: "varied_models:series", schemes: [lag_regression], phi: 1.0, N: [100, 300, 1000, 3000, 10000], seeds: 200,
     claims: ["varied_claims:one_over_n", "varied_claims:at_least_root_n"]}
  bias:
    {model: "varied_models:moments", schemes: [log_of_variance], N: [5, 10, 20, 50], seeds: 4000,
     claims: ["varied_claims:bias_one_over_n", "varied_claims:bias_one_over_n_squared"]}

  # Logarithms
  walk:
    {model: "varied_models:location", schemes: [mean], N: [100, 300, 1000, 3000, 10000], seeds: 100, metrics: ["varied_models:running_peak"],
     claims: ["varied_claims:peak_root_n", "varied_claims:spare_log"]}
  gaps:
    {model: "varied_models:cube_points", schemes: [nearest_point], N: [100, 300, 1000, 3000, 10000], seeds: 100,
     metrics: ["varied_models:covering_radius", "varied_models:wasserstein", "varied_models:histogram_error"],
     claims: ["varied_claims:covering_with_log", "varied_claims:histogram_with_log",
              "varied_claims:wasserstein_root_n", "varied_claims:covering_without_log",
              "varied_claims:histogram_without_log"]}
  entries:
    {model: "varied_models:location", schemes: [median], N: [10, 30, 100], d: [20, 200, 2000], seeds: 50, metrics: ["varied_models:largest_entry"],
     claims: ["varied_claims:parametric", "varied_claims:entries_without_log",
              "varied_claims:dimension_free"]}

  # Heavy tails
  cauchy_mean:
    {model: "varied_models:location", schemes: [mean], law: cauchy, N: [100, 300, 1000, 3000, 10000], seeds: 300,
     claims: ["varied_claims:bounded", "varied_claims:root_n"]}
  cauchy_median:
    {model: "varied_models:location", schemes: [median], law: cauchy, N: [100, 300, 1000, 3000, 10000], seeds: 200,
     claims: ["varied_claims:root_n"]}
  infinite_variance:
    {model: "varied_models:location", schemes: [mean], law: pareto_1.25, N: [100, 300, 1000, 3000, 10000], seeds: 400,
     claims: ["varied_claims:fifth_root", "varied_claims:root_n"]}

  # True rates that set in late
  pareto:
    {model: "varied_models:location", schemes: [mean], law: pareto_2.2, N: [10, 30, 100, 300, 1000], seeds: 500,
     claims: ["varied_claims:root_n"]}
  gamma:
    {model: "varied_models:location", schemes: [mean], law: gamma_0.01, N: [10, 30, 100, 300], seeds: 200,
     claims: ["varied_claims:root_n"]}
  weibull:
    {model: "varied_models:location", schemes: [mean], law: weibull_0.2, N: [100, 300, 1000, 3000, 10000], seeds: 1000,
     claims: ["varied_claims:root_n"]}
  rare_event:
    {model: "varied_models:location", schemes: [mean], law: rare_event, N: [10, 30, 100, 300, 1000], seeds: 200,
     claims: ["varied_claims:root_n"]}
  nearly_unit_root:
    {model: "varied_models:series", schemes: [lag_regression], phi: 0.99, N: [30, 100, 300, 1000], seeds: 200,
     claims: ["varied_claims:root_n"]}
  heavy_ridge:
    {model: "varied_models:regression", schemes: [heavy_ridge], N: [20, 50, 100, 200, 500], d: 5, seeds: 50,
     claims: ["varied_claims:parametric_in_n"]}
  weak_signal:
    {model: "varied_models:mixture", schemes: [top_eigenvector], N: [30, 100, 300, 1000], d: 40, seeds: 50,
     claims: ["varied_claims:parametric_in_n"]}
  weak_signal_short:
    {model: "varied_models:mixture", schemes: [top_eigenvector], N: [50, 100, 200], d: 40, seeds: 100,
     claims: ["varied_claims:parametric_in_n"]}
  saturating_direction:
    {model: "varied_models:regression", schemes: [sign_direction], noise: 5, N: [10, 30, 100, 300], d: 50, seeds: 50,
     claims: ["varied_claims:parametric_in_n"]}
  phase_transition:
    {model: "varied_models:regression", schemes: [thresholded], noise: 2, N: [10, 30, 100], d: 200, seeds: 100,
     claims: ["varied_claims:root_n"]}

  # Several axes, and hypotheses
  tall:
    {model: "varied_models:regression", schemes: [least_squares], N: [50, 200, 1000], d: [2, 5, 10, 20, 50], seeds: 100,
     claims: ["varied_claims:tall_parametric", "varied_claims:tall_fourth_root",
              "varied_claims:tall_dimension_free"]}
  noise:
    {model: "varied_models:regression", schemes: [least_squares], noise: [0.01, 0.1, 1], N: [50, 200, 1000], d: 5, seeds: 60,
     claims: ["varied_claims:linear_in_noise", "varied_claims:quadratic_in_noise"]}
  sparse:
    {model: "varied_models:regression", schemes: [thresholded], N: [100, 300, 1000], d: [10, 50, 300], seeds: 100,
     claims: ["varied_claims:sparse_rate"]}

  # Sums of terms
  attacked_median:
    {model: "varied_models:location", schemes: [median], epsilon: [0, 0.01, 0.03, 0.1], N: [100, 1000, 10000], seeds: 200,
     claims: ["varied_claims:linear_bias", "varied_claims:root_bias", "varied_claims:bias_to_three_halves",
              "varied_claims:cubic_bias", "varied_claims:fast_sampling_term"]}
  attacked_mean:
    {model: "varied_models:location", schemes: [mean], epsilon: [0.01, 0.03, 0.1], N: [100, 1000, 10000], seeds: 50,
     claims: ["varied_claims:linear_bias", "varied_claims:bias_to_three_halves", "varied_claims:root_n"]}
  few_outliers:
    {model: "varied_models:location", schemes: [median], epsilon: [0, 0.001, 0.003, 0.01], N: [300, 1000, 3000], seeds: 100,
     claims: ["varied_claims:linear_bias", "varied_claims:cubic_bias"]}
  large_sample:
    {model: "varied_models:location", schemes: [median], epsilon: [0, 0.02, 0.05, 0.1, 0.2], N: 30000, seeds: 50,
     claims: ["varied_claims:bias_alone", "varied_claims:at_least_epsilon",
              "varied_claims:squared_bias_alone"]}
  far_outliers:
    {model: "varied_models:location", schemes: [trimmed], epsilon: 0.1, N: 200, seeds: 40, attack: {name: far_point, size: [3, 30, 300, 3000]},
     claims: ["varied_claims:free_of_size"]}
  far_outliers_mean:
    {model: "varied_models:location", schemes: [mean], epsilon: 0.01, N: 200, seeds: 40, attack: {name: far_point, size: [3, 30, 300, 3000]},
     claims: ["varied_claims:free_of_size"]}

  # Comparisons
  cauchy_pair:
    {model: "varied_models:location", schemes: [mean, median], law: cauchy, N: [20, 200], seeds: 100,
     claims: ["varied_claims:median_wins", "varied_claims:mean_wins"]}
  uniform_pair:
    {model: "varied_models:location", schemes: [mean, midrange], law: uniform, N: [20, 200], seeds: 100,
     claims: ["varied_claims:midrange_wins", "varied_claims:mean_beats_midrange"]}
  stein_pair:
    {model: "varied_models:location", schemes: [mean, james_stein], N: 10, d: [3, 10], seeds: 100,
     claims: ["varied_claims:stein_wins", "varied_claims:mean_beats_stein"]}
  crossing_pair:
    {model: "varied_models:location", schemes: [mean, median], epsilon: [0, 0.1], N: 100, seeds: 200,
     claims: ["varied_claims:median_wins", "varied_claims:mean_wins"]}
  failing_pair:
    {model: "varied_models:location", schemes: [sometimes_fails, first_rows], N: 200, seeds: 100,
     claims: ["varied_claims:failing_fit_wins"]}

  # Probabilities
  normal_interval:
    {model: "varied_models:location", schemes: [mean], N: [5, 50], seeds: 1000, metrics: ["varied_models:t_interval_covers"],
     claims: ["varied_claims:t_interval", "varied_claims:one_standard_error"]}
  skewed_interval:
    {model: "varied_models:location", schemes: [mean], law: pareto_2.2, N: [5, 50], seeds: 500, metrics: ["varied_models:t_interval_covers"],
     claims: ["varied_claims:t_interval"]}
  chebyshev:
    {model: "varied_models:location", schemes: [mean], law: t3, N: [10, 100, 1000], seeds: 200,
     claims: ["varied_claims:chebyshev"]}
  hoeffding:
    {model: "varied_models:location", schemes: [mean], law: uniform, N: [10, 100, 1000], seeds: 200,
     claims: ["varied_claims:hoeffding"]}
