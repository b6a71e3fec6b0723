FIGURES = STORE.receipts / "plot/{study}.done"
REPORT = RESULTS / "report.html"


rule plot:
    """A study's figures and tables. Their names depend on the study, so a flag stands for them."""
    input:
        VERDICTS,
        sweep.stage_inputs("plot/{study}"),
    output:
        touch(FIGURES),
    log:
        STORE.logs / "plot/{study}.log",
    threads: 1
    resources:
        mem_mb=sweep.mem_mb("plot/{study}"),
        runtime=sweep.minutes("plot/{study}"),
    params:
        summary=sweep.summary("plot/{study}"),
        command=sweep.shell("plot/{study}"),
    message:
        "{params.summary}"
    shell:
        "{params.command} 2>&1 | tee {log:q}"


rule report:
    """The page, and the figures and tables that the config asks for."""
    input:
        expand(FIGURES, study=sweep.studies),
        sweep.stage_inputs("report"),
        sweep.figures_to_report(report),
    output:
        REPORT,
    log:
        STORE.logs / "report.log",
    threads: 1
    resources:
        mem_mb=sweep.mem_mb("report"),
        runtime=sweep.minutes("report"),
    params:
        summary=sweep.summary("report"),
        command=sweep.shell("report"),
    message:
        "{params.summary}"
    shell:
        "{params.command} 2>&1 | tee {log:q}"
