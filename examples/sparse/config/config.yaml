x-lam: &lam {formula: "0.5 * sqrt(log(d) / N)"}
studies:
  phase:
    model: "sparse:model"
    epsilon: [0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3]
    N: {log: [16, 256, 9]}
    d: 64
    seeds: 30
    schemes:
      - {name: lasso, estimator: lasso, lam: *lam}
      - {name: extended, estimator: extended, lam: *lam, label: extended lasso}
  scaling:
    model: "sparse:model"
    epsilon: 0.05
    N: {log: [16, 256, 9]}
    d: [64, 192, 576]
    k: "ceil(sqrt(d) / 2)"
    seeds: 50
    schemes: [{name: extended, estimator: extended, lam: *lam, label: extended lasso}]
  tuning:
    model: "sparse:model"
    epsilon: 0.1
    N: 128
    d: 64
    seeds: 30
    schemes:
      - {estimator: extended, lam: {log: [0.01, 1, 5]}}
      - {name: theory, estimator: extended, lam: *lam}
figures:
  phase: {studies: phase, metrics: recovered, kind: heatmap, axis: N, y_axis: epsilon, contour: 0.5, width: column}
  apart: {studies: scaling, metrics: recovered, curves: d, axis: N}
  collapsed: {studies: scaling, metrics: recovered, curves: d, axis: "N / (k * log(d))"}
tables:
  tuning: {study: tuning, statistic: rmse}
