"""The problems of benchmarks/worst_case.py."""
