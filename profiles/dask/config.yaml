# snakemake --profile profiles/dask: jobs run on dask workers, by default on this machine.
executor: dask
jobs: 100
# Each rule estimates its memory, and asks for more on a retry.
retries: 2
# A shared file system may show a node's files late.
latency-wait: 60

# To start workers on a queue, sized by jobqueue.slurm in dask's config, and to wait a day for the first:
# dask-cluster: slurm
# dask-worker-timeout: 86400

# Or, to use a scheduler that is already running:
# dask-address: tls://scheduler.example.org:8786
