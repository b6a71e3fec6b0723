"""The neuron of Rathnashyam and Gittens: y = σ(w·x) + noise, with ⌊εN⌋ rows replaced by an adversary."""
