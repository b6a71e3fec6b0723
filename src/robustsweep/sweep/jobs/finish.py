"""The last job of a run: checks each result against the plan, shows the answers, and sets the exit status."""

import sys
from pathlib import Path
from typing import Any

from robustsweep.core.terminal import tolerate_any_encoding
from robustsweep.sweep.fingerprint.files import Files
from robustsweep.sweep.jobs.terminal_summary import print_answers
from robustsweep.sweep.store.events import EventReader
from robustsweep.sweep.store.page_notice import mark_page_out_of_date
from robustsweep.sweep.store.paths import Store, read_json
from robustsweep.sweep.store.receipts import is_fresh, read_receipt
from robustsweep.sweep.store.saved_plan import saved_spec

_STAGES = {"cubes": ("aggregate",), "all": ("aggregate", "judge", "plot", "report")}


def hopeless_schemes(store: Store, study: str) -> list[dict[str, Any]]:
    """Those that failed every trial, unless it took a search to make them fail."""
    receipt = read_receipt(store.receipt(f"aggregate/{study}"))
    return [
        each
        for each in (receipt["schemes"] if receipt else ())
        if each["failed"] == each["trials"] and not each.get("finished_in_search")
    ]


def stale_stages(store: Store, target: str = "all") -> list[str]:
    stages = [job for job in read_json(store.plan)["jobs"] if job.partition("/")[0] in _STAGES[target]]
    files = Files()
    return [job for job in stages if not is_fresh(store, saved_spec(store, job), files)]


def close(store: Store, target: str = "all") -> int:
    plan = read_json(store.plan)
    if stale := stale_stages(store, target):
        mark_page_out_of_date(store)
        print(
            f"robustsweep: these results differ from the plan, so do not use them: {', '.join(stale)}.\n"
            "A file changed during the run, or Snakemake was told to skip a job. Run the command again.",
            file=sys.stderr,
        )
        return 1
    if target == "all":
        print_answers(store, plan["studies"])
    print(f"\nResults are in {store.results}/")
    for study in plan["studies"]:
        _describe(store, study, read_json(store.receipt(f"aggregate/{study}")))
    if target == "all":
        print(f"Open {store.results / 'report.html'}", flush=True)
    # Only this run's, since the line numbers of an earlier one may have moved.
    tracebacks = {each.subject: each.text for each in EventReader(store).new() if each.kind == "trial_failed"}
    hopeless = [(study, scheme) for study in plan["studies"] for scheme in hopeless_schemes(store, study)]
    for study, scheme in hopeless:
        shown = tracebacks.pop(scheme["key"], scheme["message"])
        print(f"\nrobustsweep: {scheme['label']} failed every trial of {study}.\n{shown}", file=sys.stderr)
    if hopeless:
        print(
            "`robustsweep replay STUDY SCHEME` runs one trial alone. If the cause was outside the study "
            "folder, `robustsweep clean --failed --yes` makes those trials run again.\n",
            file=sys.stderr,
        )
    return bool(hopeless)


def _describe(store: Store, study: str, receipt: dict[str, Any]) -> None:
    schemes = receipt["schemes"]
    trials, failed, capped = (
        sum(scheme[key] for scheme in schemes) for key in ("trials", "failed", "capped")
    )
    print(f"  {store.results / study}/  {trials:,} trials, {failed:,} failed, {capped:,} at their cap")
    for scheme in schemes:
        if scheme["failed"]:
            print("    {label} failed {failed:,} of {trials:,}: {message}".format_map(scheme))
    for warning in receipt["warnings"]:
        print(f"    {warning}")
    for library, versions in receipt["versions"].items():
        if len(versions) > 1:
            print(
                f"    Warning: this cube mixes {library} {' and '.join(versions)}. "
                f"Delete {store.trials} and {store.data} to compute it all again."
            )


if __name__ == "__main__":
    tolerate_any_encoding()
    sys.exit(close(Store(Path(sys.argv[1])), *sys.argv[2:]))
