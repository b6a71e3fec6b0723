# snakemake --profile profiles/slurm: one Slurm job for each job of the sweep.
executor: slurm
jobs: 100
# Each rule estimates its memory and run time, and asks for more on a retry.
retries: 2
# A shared file system may show a node's files late.
latency-wait: 60
slurm-init-seconds-before-status-checks: 10

# Where the cluster keeps no accounting, so that sacct fails:
# slurm-status-command: squeue

# Where the cluster's defaults do not suit:
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition
