"""Tells whether a robust estimator does what its theorem says."""

import lazy_loader

from robustsweep import aliases

# The names of __init__.pyi are imported on first use, so that trial jobs never load scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

aliases.install()
