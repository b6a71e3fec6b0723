rule replay:
    """Runs a sample of stored trials again, after a change that may or may not matter."""
    output:
        STORE.replays / "{scheme}/{block}.json",
    log:
        STORE.logs / "replay/{scheme}/{block}.log",
    threads: 1
    resources:
        mem_mb=sweep.mem_mb("replay/{scheme}/{block}"),
        runtime=sweep.minutes("replay/{scheme}/{block}"),
    params:
        summary=sweep.summary("replay/{scheme}/{block}"),
        python=lambda _: sweep.python,
        arguments=sweep.arguments("replay/{scheme}/{block}"),
    message:
        "{params.summary}"
    shell:
        "{params.python} -m robustsweep.sweep.jobs.replay {params.arguments} 2>&1 | tee {log:q}"


checkpoint check:
    """Ends a round of replays or of trials. Their outcome decides what the next round holds."""
    input:
        sweep.round_inputs,
    output:
        touch(STORE.scratch / "round-{number}.done"),
    localrule: True
    message:
        "round {wildcards.number} done"
