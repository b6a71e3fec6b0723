rule generate:
    """A block of data sets that several schemes share: their truths, and their samples while those fit."""
    output:
        STORE.data / "{block}.npz",
    log:
        STORE.logs / "generate/{block}.log",
    threads: 1
    resources:
        mem_mb=sweep.mem_mb("generate/{block}"),
        runtime=sweep.minutes("generate/{block}"),
    params:
        summary=sweep.summary("generate/{block}"),
        python=lambda _: sweep.python,
        arguments=sweep.arguments("generate/{block}"),
    message:
        "{params.summary}"
    shell:
        "{params.python} -m robustsweep.sweep.jobs.generate {params.arguments} 2>&1 | tee {log:q}"
