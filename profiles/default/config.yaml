# Applies to every run and overrides --profile, so cores, jobs, retries and resources do not belong here.
scheduler: greedy # the default solver doubles the time to plan a thousand jobs
rerun-triggers: [mtime] # fingerprints decide what is due
keep-going: true
# Snakemake's lock outlives a killed run. robustsweep holds one that does not.
nolock: true
rerun-incomplete: true
