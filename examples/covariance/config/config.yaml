# Run with `robustsweep run` in this example's folder. It takes about three CPU minutes.
studies:
  covariance:
    model: covariance:model
    epsilon: [0.05, 0.15]
    N: 300
    d: 4
    seeds: 10
    attack: {name: worst, metric: [operator, angle], fits: 300}
    schemes:
      - sample_covariance
      - spherical
      - {name: mcd, estimator: "sklearn.covariance:MinCovDet"}
