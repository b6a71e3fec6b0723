import re

RESULTS = sweep.results
STORE = sweep.store


wildcard_constraints:
    study="|".join(map(re.escape, sweep.studies)),
    scheme="[^/]+",
    block="[0-9a-f]+",
    number="[0-9]+",


envvars:
    sweep.variable,


include: "replay.smk"
include: "search.smk"
include: "generate.smk"
include: "estimate.smk"
include: "aggregate.smk"
include: "judge.smk"
include: "report.smk"
