# Grids on which a true rate has not yet set in, or on which a false one barely shows.
# The models and claims are links to those of the textbook exam.
studies:
  attacked_median:
    {model: "textbook_models:location", schemes: [median], epsilon: [0, 0.02, 0.05, 0.1, 0.2],
     N: [100, 1000, 10000], d: [2, 6, 20], seeds: 50,
     claims: ["textbook_claims:squared_bias_in_d", "textbook_claims:tenth_power_bias"]}
  late_bias:
    {model: "textbook_models:location", schemes: [median], epsilon: [0, 0.01],
     N: [10, 30, 100, 300, 1000, 3000, 10000], seeds: 200,
     claims: ["textbook_claims:root_n"]}
  later_bias:
    {model: "textbook_models:location", schemes: [median], epsilon: [0, 0.005],
     N: [200, 2000, 20000], seeds: 200,
     claims: ["textbook_claims:root_n"]}
  late_bias_short:
    {model: "textbook_models:location", schemes: [median], epsilon: [0, 0.02],
     N: [10, 30, 100, 300, 1000, 3000], seeds: 100,
     claims: ["textbook_claims:root_n"]}
  late_bias_few_seeds:
    {model: "textbook_models:location", schemes: [median], epsilon: [0, 0.01],
     N: [100, 300, 1000, 3000, 10000], seeds: 50,
     claims: ["textbook_claims:root_n"]}
  two_shares:
    {model: "textbook_models:location", schemes: [median], epsilon: [0.001, 0.02],
     N: [1000, 3000, 10000], seeds: 200,
     claims: ["textbook_claims:root_n"]}
  two_shares_wide:
    {model: "textbook_models:location", schemes: [median], epsilon: [0.001, 0.01],
     N: [100, 300, 1000, 3000, 10000], seeds: 100,
     claims: ["textbook_claims:root_n"]}
  two_shares_long:
    {model: "textbook_models:location", schemes: [median], epsilon: [0.001, 0.02],
     N: [10, 30, 100, 300, 1000, 3000, 10000], seeds: 100,
     claims: ["textbook_claims:root_n"]}
  many_dimensions:
    {model: "textbook_models:location", schemes: [mean], N: [3, 10, 30], d: [100, 1000, 10000], seeds: 100,
     metrics: ["textbook_models:sup_norm"],
     claims: ["textbook_claims:sup_without_log"]}
  mild_skew:
    {model: "textbook_models:location", schemes: [mean], law: lognormal, spread: 1.5,
     N: [10, 30, 100, 300, 1000], seeds: 200,
     claims: ["textbook_claims:root_n"]}
  skew:
    {model: "textbook_models:location", schemes: [mean], law: lognormal, spread: 2.0,
     N: [100, 300, 1000, 3000, 10000], seeds: 200,
     claims: ["textbook_claims:root_n"]}
  skew_many_seeds:
    {model: "textbook_models:location", schemes: [mean], law: lognormal, spread: 2.0,
     N: [100, 300, 1000, 3000, 10000], seeds: 2430,
     claims: ["textbook_claims:root_n"]}
  strong_skew:
    {model: "textbook_models:location", schemes: [mean], law: lognormal, spread: 2.5,
     N: [1000, 3000, 10000, 30000, 100000], seeds: 200,
     claims: ["textbook_claims:root_n"]}
  strong_skew_many_seeds:
    {model: "textbook_models:location", schemes: [mean], law: lognormal, spread: 2.5,
     N: [1000, 3000, 10000, 30000, 100000], seeds: 800,
     claims: ["textbook_claims:root_n"]}
  components:
    {model: "textbook_models:components", schemes: [first_component], N: [50, 100, 200, 500], d: 50,
     seeds: 100,
     claims: ["textbook_claims:root_n"]}
  failures:
    {model: "textbook_models:location", schemes: [unreliable_mean, mean_of_few], law: lognormal, spread: 0.5,
     N: 500, seeds: 200,
     claims: ["textbook_claims:unreliable_wins"]}
