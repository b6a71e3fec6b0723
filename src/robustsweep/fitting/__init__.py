"""Fits a model to a user's data: the command `robustsweep fit`, and the scikit-learn classes."""
