"""How a trial ended, as the cube's `status` records it."""

# Only a table of trials that were run elsewhere has places in its grid that were not run.
DONE, CAPPED, FAILED, NOT_RUN = range(4)

# The variables that a model's cube has beside its metrics.
TRIAL_VARIABLES = ("seconds", "iterations", "status", "failure")
