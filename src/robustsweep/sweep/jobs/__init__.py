"""What the jobs of each Snakemake rule do."""
