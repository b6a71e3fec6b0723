"""The trials that are wanted, less those that are stored, as jobs."""
