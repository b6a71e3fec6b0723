"""The figures, as PNG and PDF: of claims, of metrics, of searches, and those that the config requests."""
