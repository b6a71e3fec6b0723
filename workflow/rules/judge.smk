VERDICTS = RESULTS / "{study}/verdicts.csv"


rule judge:
    """A study's summary and verdicts, from its cube."""
    input:
        CUBE,
        sweep.stage_inputs("judge/{study}", checkpoints),
    output:
        VERDICTS,
        RESULTS / "{study}/summary.csv",
        RESULTS / "{study}/conclusions.csv",
    log:
        STORE.logs / "judge/{study}.log",
    threads: 1
    resources:
        mem_mb=sweep.mem_mb("judge/{study}"),
        runtime=sweep.minutes("judge/{study}"),
    params:
        summary=sweep.summary("judge/{study}"),
        python=lambda _: sweep.python,
        arguments=sweep.arguments("judge/{study}"),
    message:
        "{params.summary}"
    shell:
        "{params.python} -m robustsweep.sweep.jobs.judge {params.arguments} 2>&1 | tee {log:q}"
