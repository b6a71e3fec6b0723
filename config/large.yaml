# A million trials: 5 values of p × 4 of N × 2 of d × 5,000 seeds × 5 schemes.
# Small samples and many seeds, to see the tails of the error.
results: results/large
disk_budget: 0 # redrawing a small sample costs no more than reading it

studies:
  tails:
    model: neuron
    p: [0.8, 0.9, 0.95, 0.98, 0.99]
    N: [100, 200, 400, 800]
    d: [2, 5]
    seeds: 5000
    attack: rival
    schemes:
      - oracle
      - least_squares
      - {estimator: full_solve, epsilon: [0.05, 0.1, 0.2]}
