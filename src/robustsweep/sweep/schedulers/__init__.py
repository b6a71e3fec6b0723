"""The two ways to run a plan: through Snakemake, and in forks of one process."""
