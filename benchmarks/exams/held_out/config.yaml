# Every grid was fixed before any verdict was seen.
disk_budget: 20 MB
studies:
  quantile:
    {model: "problems:quantile", schemes: [sample_quantile],
     N: [300, 1000, 3000, 10000], tail: [0.003, 0.01, 0.03, 0.1], seeds: 100,
     claims: ["statements:t_tail_quantile", "statements:f_tail_quantile"]}
  vee:
    {model: "problems:location", schemes: [median],
     law: vee, N: [100, 300, 1000, 3000, 10000], seeds: 100,
     claims: ["statements:t_vee_median", "statements:f_vee_median", "statements:t_vee_lower"]}
  bimodal:
    {model: "problems:location", schemes: [median],
     law: bimodal, N: [30, 100, 300, 1000, 3000], seeds: 200,
     claims: ["statements:t_bimodal_median"]}
  cauchy_walsh:
    {model: "problems:location", schemes: [hodges_lehmann],
     law: cauchy, N: [10, 30, 100, 300], seeds: 200,
     claims: ["statements:t_hodges_lehmann"]}
  cauchy_mean:
    {model: "problems:location", schemes: [mean],
     law: cauchy, N: [100, 300, 1000, 3000, 10000], seeds: 200,
     claims: ["statements:f_cauchy_mean"]}
  t2:
    {model: "problems:location", schemes: [mean],
     law: t2, N: [10, 100, 1000, 10000], seeds: 400,
     claims: ["statements:t_t2_mean", "statements:f_t2_mean"]}
  midrange:
    {model: "problems:location", schemes: [midrange],
     N: [100, 300, 1000, 3000, 10000], seeds: 200,
     claims: ["statements:t_midrange", "statements:f_midrange"]}
  wedge:
    {model: "problems:location", schemes: [maximum],
     law: wedge, N: [20, 50, 200, 500], seeds: 50,
     claims: ["statements:f_wedge_endpoint"]}
  skewed:
    {model: "problems:location", schemes: [trimmed],
     law: centred_gamma, N: [30, 100, 300, 1000, 3000], seeds: 200,
     claims: ["statements:f_trimmed_skewed"]}
  degenerate:
    {model: "problems:location", schemes: [pair_product],
     N: [30, 100, 300, 1000, 3000], seeds: 200,
     claims: ["statements:t_degenerate", "statements:f_degenerate_lower"]}
  gini:
    {model: "problems:scale", schemes: [gini],
     N: [30, 100, 300, 1000, 3000], seeds: 200,
     claims: ["statements:t_gini_loose", "statements:f_gini_fast"]}
  variance_t5:
    {model: "problems:scale", schemes: [t5_variance],
     law: t5, N: [100, 300, 1000, 3000, 10000], seeds: 200,
     claims: ["statements:t_variance_t5"]}
  variance_t3:
    {model: "problems:scale", schemes: [t3_variance],
     law: t3, N: [100, 300, 1000, 3000, 10000], seeds: 200,
     claims: ["statements:f_variance_t3"]}
  variance_bias:
    {model: "problems:scale", schemes: [plug_in_variance], metrics: ["problems:signed"],
     N: [3, 5, 10, 30], seeds: 1000,
     claims: ["statements:t_variance_bias", "statements:f_variance_bias"]}
  huber:
    {model: "problems:location", schemes: [huber],
     epsilon: [0, 0.01, 0.02, 0.05, 0.1, 0.2], N: [200, 2000, 20000], seeds: 60,
     claims: ["statements:t_huber", "statements:t_huber_loose", "statements:f_huber", "statements:t_huber_lower"]}
  trim_normal:
    {model: "problems:location", schemes: [matched_trim],
     epsilon: [0, 0.01, 0.02, 0.05, 0.1, 0.2], N: [200, 2000, 20000], seeds: 60,
     claims: ["statements:t_trim_normal", "statements:f_trim_normal"]}
  trim_t3:
    {model: "problems:location", schemes: [matched_trim],
     law: t3, epsilon: [0, 0.005, 0.01, 0.02, 0.05, 0.1], N: [1000, 3000, 10000], seeds: 60,
     claims: ["statements:f_trim_t3"]}
  geometric:
    {model: "problems:vector", schemes: [geometric_median],
     epsilon: [0, 0.02, 0.05, 0.1, 0.2], N: [200, 1000, 4000], d: [3, 10, 30], seeds: 40,
     claims: ["statements:t_geometric", "statements:f_geometric"]}
  bandwidth:
    {model: "problems:density", schemes: [fixed_kernel],
     N: [300, 3000, 30000], bandwidth: [0.01, 0.03, 0.1, 0.3, 1], seeds: 100,
     claims: ["statements:t_bandwidth", "statements:f_bandwidth"]}
  cusp:
    {model: "problems:density", schemes: [scaled_kernel],
     law: laplace, N: [100, 300, 1000, 3000, 10000], seeds: 100,
     claims: ["statements:t_cusp", "statements:f_cusp"]}
  neighbours:
    {model: "problems:local", schemes: [neighbours], metrics: ["problems:nearest_distance"],
     N: [100, 300, 1000, 3000, 10000], d: 2, seeds: 100,
     claims: ["statements:t_neighbours", "statements:f_nearest_distance"]}
  cauchy_regression:
    {model: "problems:regression", schemes: [huber_regression],
     law: cauchy, N: [100, 300, 1000, 3000], d: [2, 6, 20], seeds: 60,
     claims: ["statements:t_huber_regression"]}
  vertical:
    {model: "problems:regression", schemes: [huber_regression],
     epsilon: 0.1, N: 200, d: 3, seeds: 50,
     attack: {name: vertical, distance: [1, 10, 100, 1000]},
     claims: ["statements:t_vertical"]}
  leverage:
    {model: "problems:regression", schemes: [huber_regression],
     epsilon: 0.1, N: 200, d: 3, seeds: 50,
     attack: {name: leverage, distance: [1, 10, 100, 1000]},
     claims: ["statements:f_leverage"]}
  blurred:
    {model: "problems:regression", schemes: [least_squares],
     blur: 0.3, N: [100, 300, 1000, 3000, 10000], d: 3, seeds: 100,
     claims: ["statements:f_blurred"]}
  light_ridge:
    {model: "problems:regression", schemes: [light_ridge],
     N: [20, 50, 100, 200, 500, 1000], d: 5, seeds: 100,
     claims: ["statements:t_light_ridge"]}
  heavy_ridge:
    {model: "problems:regression", schemes: [heavy_ridge],
     N: [100, 300, 1000, 3000, 10000], d: 5, seeds: 100,
     claims: ["statements:f_heavy_ridge"]}
  logistic:
    {model: "problems:logistic", schemes: [likelihood],
     N: [200, 500, 2000, 5000], d: [2, 5, 10, 20], seeds: 50,
     claims: ["statements:t_logistic", "statements:f_logistic_lower"]}
  frobenius:
    {model: "problems:covariance", schemes: [second_moment],
     N: [20, 200, 2000], d: [4, 12, 40], seeds: 50,
     claims: ["statements:t_frobenius", "statements:f_frobenius"]}
  precision:
    {model: "problems:precision", schemes: [inverse_moment],
     N: [50, 100, 300, 1000], d: [4, 10, 20, 40], seeds: 60,
     claims: ["statements:t_precision"]}
  precision_square:
    {model: "problems:precision", schemes: [inverse_moment],
     N: "d + 10", d: [5, 10, 20, 50], seeds: 50,
     claims: ["statements:f_precision"]}
  gap:
    {model: "problems:pca", schemes: [leading],
     N: [1000, 3000, 10000], d: 5, gap: [0.1, 0.2, 0.5, 1], seeds: 100,
     claims: ["statements:t_gap", "statements:f_gap"]}
  normal_walsh:
    {model: "problems:location", schemes: [hodges_lehmann, median],
     N: [20, 50, 100], seeds: 400,
     claims: ["statements:t_walsh_beats_median"]}
  uniform_pair:
    {model: "problems:location", schemes: [mean, midrange],
     law: uniform, N: [10, 30, 100], seeds: 100,
     claims: ["statements:f_mean_beats_midrange"]}
  scale_pair:
    {model: "problems:scale", schemes: [normal_mad, deviation],
     N: [20, 50, 200], seeds: 200,
     claims: ["statements:f_mad_beats_deviation"]}
  stein:
    {model: "problems:vector", schemes: [james_stein, average],
     N: [3, 10], d: [10, 30], seeds: 100,
     claims: ["statements:t_james_stein"]}
  mixture_pair:
    {model: "problems:location_risk", schemes: [mean, median],
     law: scale_mixture, N: [10, 20, 40], seeds: 400,
     claims: ["statements:t_median_lower_risk", "statements:f_mean_lower_risk"]}
  intervals:
    {model: "problems:proportion", schemes: [mean], metrics: ["problems:wilson_covers", "problems:wald_covers"],
     chance: [0.05, 0.3], N: [20, 100], seeds: 1000,
     claims: ["statements:t_wilson", "statements:f_wald"]}
  chi_square:
    {model: "problems:scale", schemes: [plug_in_variance], metrics: ["problems:chi_square_covers"],
     N: [10, 50], seeds: 2000,
     claims: ["statements:t_chi_square"]}
  chi_square_laplace:
    {model: "problems:scale", schemes: [plug_in_variance], metrics: ["problems:chi_square_covers_laplace"],
     law: laplace, N: [10, 50], seeds: 500,
     claims: ["statements:f_chi_square"]}
  bootstrap:
    {model: "problems:scale", schemes: [mean], metrics: ["problems:bootstrap_covers"],
     law: exponential, N: [10, 30, 100], seeds: 500,
     claims: ["statements:f_bootstrap"]}
  blocks:
    {model: "problems:location", schemes: [median_of_means],
     law: t3, N: [120, 480, 2400], seeds: 200,
     claims: ["statements:t_median_of_means"]}
  spikes:
    {model: "problems:location", schemes: [mean],
     law: spikes, N: [50, 200], seeds: 1000,
     claims: ["statements:f_sub_gaussian_mean"]}
