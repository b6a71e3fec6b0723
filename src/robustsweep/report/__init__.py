"""Figures, tables and the report page. Reads cubes and verdicts only."""
