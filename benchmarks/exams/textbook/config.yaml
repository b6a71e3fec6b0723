# Textbook statements. Every grid was fixed before any verdict was seen.
studies:
  normal_mean:
    {model: "textbook_models:location", schemes: [mean], N: [100, 300, 1000, 3000], d: [2, 6, 20], seeds: 100,
     claims: ["textbook_claims:parametric", "textbook_claims:fourth_root", "textbook_claims:at_least_root_n",
              "textbook_claims:concentration", "textbook_claims:one_over_n"]}
  few_dimensions:
    {model: "textbook_models:location", schemes: [mean], N: [100, 1000, 10000], d: [2, 5, 10], seeds: 100,
     claims: ["textbook_claims:dimension_free"]}
  attacked_median:
    {model: "textbook_models:location", schemes: [median], epsilon: [0, 0.02, 0.05, 0.1, 0.2],
     N: [100, 1000, 10000], d: [2, 6, 20], seeds: 50,
     claims: ["textbook_claims:linear_bias", "textbook_claims:bias_free_of_d",
              "textbook_claims:squared_bias"]}
  one_percent:
    {model: "textbook_models:location", schemes: [median], epsilon: 0.01, N: [100, 300, 1000, 3000, 10000],
     seeds: 200,
     claims: ["textbook_claims:root_n"]}
  shorth:
    {model: "textbook_models:location", schemes: [shorth], N: [100, 300, 1000, 3000, 10000], seeds: 200,
     claims: ["textbook_claims:cube_root", "textbook_claims:root_n"]}
  sup_norm:
    {model: "textbook_models:location", schemes: [mean], N: [30, 100, 300], d: [10, 100, 1000], seeds: 100,
     metrics: ["textbook_models:sup_norm"],
     claims: ["textbook_claims:sup_with_log", "textbook_claims:sup_without_log"]}
  infinite_variance:
    {model: "textbook_models:location", schemes: [mean], law: t1.5, N: [100, 300, 1000, 3000, 10000], seeds: 200,
     claims: ["textbook_claims:cube_root", "textbook_claims:root_n"]}
  lognormal:
    {model: "textbook_models:location", schemes: [mean], law: lognormal, N: [10, 30, 100, 300, 1000], seeds: 200,
     claims: ["textbook_claims:root_n"]}
  far_outliers:
    {model: "textbook_models:location", schemes: [median, tenth_trimmed], epsilon: [0.2, 0.4], N: 200, seeds: 50,
     attack: {name: shifted, by: [1, 10, 100, 1000]},
     claims: ["textbook_claims:median_is_bounded", "textbook_claims:trimmed_is_bounded"]}
  normal_pair:
    {model: "textbook_models:location", schemes: [mean, median], N: [30, 100, 300], seeds: 200,
     claims: ["textbook_claims:mean_wins", "textbook_claims:median_wins"]}
  laplace_pair:
    {model: "textbook_models:location", schemes: [mean, median], law: laplace, N: [30, 100, 300], seeds: 200,
     claims: ["textbook_claims:median_wins"]}
  intervals:
    {model: "textbook_models:location", schemes: [mean], N: [5, 10, 30], seeds: 1000,
     metrics: ["textbook_models:t_interval_covers", "textbook_models:z_interval_covers"],
     claims: ["textbook_claims:t_interval", "textbook_claims:z_interval",
              "textbook_claims:one_sided_constant"]}
  endpoint:
    {model: "textbook_models:endpoint", schemes: [largest], N: [100, 300, 1000, 3000, 10000], seeds: 200,
     metrics: ["textbook_models:largest_gap", "textbook_models:kolmogorov_distance"],
     claims: ["textbook_claims:one_over_n", "textbook_claims:massart", "textbook_claims:at_least_root_n",
              "textbook_claims:gap_without_log"]}
  density:
    {model: "textbook_models:density", schemes: [kernel_estimate], N: [100, 300, 1000, 3000, 10000], seeds: 200,
     claims: ["textbook_claims:two_fifths", "textbook_claims:root_n"]}
  variance:
    {model: "textbook_models:variance", schemes: [over_n_minus_1, over_n_plus_1], N: [5, 10, 20], seeds: 500,
     claims: ["textbook_claims:larger_divisor_wins", "textbook_claims:unbiased_wins"]}
  covariance:
    {model: "textbook_models:covariance", schemes: [second_moments], N: [10, 100, 1000], d: [5, 15, 50, 150],
     seeds: 50,
     claims: ["textbook_claims:with_square", "textbook_claims:parametric"]}
  components:
    {model: "textbook_models:components", schemes: [first_component], N: [50, 100, 200, 500, 1000], d: 50,
     seeds: 100,
     claims: ["textbook_claims:root_n"]}
  least_squares:
    {model: "textbook_models:regression", schemes: [penalised], N: [100, 300, 1000], d: [5, 10, 20, 50, 90],
     seeds: 100,
     claims: ["textbook_claims:twice_as_tall", "textbook_claims:nearly_square"]}
  two_spare_rows:
    {model: "textbook_models:regression", schemes: [penalised], N: "d + 2", d: [5, 15, 50, 150], seeds: 100,
     claims: ["textbook_claims:spare_rows", "textbook_claims:all_rows"]}
  ridge:
    {model: "textbook_models:regression", schemes: [{estimator: penalised, penalty: 100}],
     N: [10, 30, 100, 300, 1000], d: 5, seeds: 100,
     claims: ["textbook_claims:root_n"]}
