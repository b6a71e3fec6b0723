rule estimate:
    """One scheme on a block of data sets, or new metrics on the fits that `keep_estimates` kept."""
    input:
        sweep.inputs("estimate/{scheme}/{block}"),
    output:
        STORE.trials / "{scheme}/{block}.npz",
    log:
        STORE.logs / "estimate/{scheme}/{block}.log",
    threads: 1
    resources:
        mem_mb=sweep.mem_mb("estimate/{scheme}/{block}"),
        runtime=sweep.minutes("estimate/{scheme}/{block}"),
    params:
        summary=sweep.summary("estimate/{scheme}/{block}"),
        python=lambda _: sweep.python,
        arguments=sweep.arguments("estimate/{scheme}/{block}"),
    message:
        "{params.summary}"
    shell:
        "{params.python} -m robustsweep.sweep.jobs.estimate {params.arguments} 2>&1 | tee {log:q}"
