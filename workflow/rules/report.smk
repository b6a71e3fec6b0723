FIGURES = STORE.receipts / "plot/{study}.done"


rule plot:
    """A study's figures and tables. Their names depend on the study, so a flag stands for them."""
    input:
        VERDICTS,
        sweep.stage_inputs("plot/{study}", checkpoints),
    output:
        FIGURES,
    log:
        STORE.logs / "plot/{study}.log",
    threads: 1
    resources:
        mem_mb=sweep.mem_mb("plot/{study}"),
        runtime=sweep.minutes("plot/{study}"),
    params:
        summary=sweep.summary("plot/{study}"),
        python=lambda _: sweep.python,
        arguments=sweep.arguments("plot/{study}"),
    message:
        "{params.summary}"
    shell:
        "{params.python} -m robustsweep.sweep.jobs.plot {params.arguments} 2>&1 | tee {log:q}"


rule report:
    """The page, and the figures and tables that the config asks for."""
    input:
        expand(FIGURES, study=sweep.studies),
        sweep.stage_inputs("report", checkpoints),
        sweep.figures_to_report(report),
    output:
        STORE.page,
    log:
        STORE.logs / "report.log",
    threads: 1
    resources:
        mem_mb=sweep.mem_mb("report"),
        runtime=sweep.minutes("report"),
    params:
        summary=sweep.summary("report"),
        python=lambda _: sweep.python,
        arguments=sweep.arguments("report"),
    message:
        "{params.summary}"
    shell:
        "{params.python} -m robustsweep.sweep.jobs.report {params.arguments} 2>&1 | tee {log:q}"
