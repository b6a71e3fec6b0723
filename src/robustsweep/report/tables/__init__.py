"""The tables, as CSV and LaTeX: the judge's results, the methods compared, and their ranking."""
