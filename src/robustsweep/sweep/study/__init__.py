"""From a config to its cells and schemes, with everything checked before a job runs."""
