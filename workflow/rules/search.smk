rule search:
    """The worst attack on one scheme in one cell."""
    input:
        sweep.inputs("search/{scheme}/{block}"),
    output:
        STORE.searches / "{scheme}/{block}.npz",
    log:
        STORE.logs / "search/{scheme}/{block}.log",
    threads: 1
    resources:
        mem_mb=sweep.mem_mb("search/{scheme}/{block}"),
        runtime=sweep.minutes("search/{scheme}/{block}"),
    params:
        summary=sweep.summary("search/{scheme}/{block}"),
        python=lambda _: sweep.python,
        arguments=sweep.arguments("search/{scheme}/{block}"),
    message:
        "{params.summary}"
    shell:
        "{params.python} -m robustsweep.sweep.jobs.search {params.arguments} 2>&1 | tee {log:q}"
