from robustsweep.sweep.run import Run

# Checks config/config.yaml, or the file given with --configfile, and plans what is due.
sweep = Run(workflow)


rule all:
    input:
        sweep.results / "report.html",
    localrule: True
    message:
        "all done"
    shell:
        "{sweep.closing}"


include: sweep.rules / "main.smk"
