CUBE = RESULTS / "{study}/cube.nc"


rule aggregate:
    """A study's cube, from the trial files."""
    input:
        sweep.stage_inputs("aggregate/{study}", checkpoints),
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
        python=lambda _: sweep.python,
        arguments=sweep.arguments("aggregate/{study}"),
    message:
        "{params.summary}"
    shell:
        "{params.python} -m robustsweep.sweep.jobs.aggregate {params.arguments} 2>&1 | tee {log:q}"


if sweep.cubes_are_settled:

    rule cubes:
        """Stop at the cubes. Without a command, Snakemake says that nothing is to be done."""
        input:
            expand(CUBE, study=sweep.studies),

else:

    rule cubes:
        """Stop at the cubes, and check them against the plan."""
        input:
            expand(CUBE, study=sweep.studies),
        localrule: True
        params:
            command=lambda _: sweep.closing,
        message:
            "cubes done"
        shell:
            "{params.command} cubes"
