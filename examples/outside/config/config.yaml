studies:
  location:
    trials:
      path: trials.csv
      scheme: method
      seed: rep
      settings: {N: n}
      errors: {error: "abs(estimate - 1)"}
      metrics: {deviation: "estimate - 1"}
    claims: ["location_claims:root_n", "location_claims:median_wins"]
tables:
  rmse: {study: location, statistic: rmse}
  spread: {study: location, metric: deviation, statistic: sd}
