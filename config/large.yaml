# A million trials: 5 values of p × 4 of N × 2 of d × 12,500 seeds × 2 schemes.
# Small samples and many seeds, to see the tails of the error.
results: results/large
disk_budget: 0 # redrawing a small sample costs no more than reading it

studies:
  tails:
    model: neuron
    p: [0.6, 0.8, 0.92, 0.96, 1.0]
    N: [25, 50, 100, 200]
    d: [2, 5]
    seeds: 12500
    attack: rival
    schemes: [oracle, least_squares]
