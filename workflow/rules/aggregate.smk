CUBE = RESULTS / "{study}/cube.nc"


rule aggregate:
    """A study's cube, from the trial files."""
    input:
        sweep.inputs("aggregate/{study}", CUBE),
    output:
        CUBE,
    log:
        STORE.logs / "aggregate/{study}.log",
    threads: 1
    resources:
        mem_mb=sweep.mem_mb("aggregate/{study}"),
        runtime=sweep.minutes("aggregate/{study}"),
    params:
        summary=sweep.summary("aggregate/{study}"),
    message:
        "{params.summary}"
    shell:
        "{sweep.command} aggregate/{wildcards.study} 2>&1 | tee {log:q}"


rule cubes:
    """Stop at the cubes."""
    input:
        expand(CUBE, study=sweep.studies),
