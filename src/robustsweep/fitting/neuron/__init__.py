"""Fits a neuron to a file with `robustsweep fit`, or to arrays as a scikit-learn estimator."""
