"""The last job of a run: checks each result against the plan, shows the answers, and sets the exit status."""

import sys
from pathlib import Path
from typing import Any

from robustsweep.core.errors import UserError
from robustsweep.core.terminal import failure, tolerate_any_encoding
from robustsweep.cube.added import times
from robustsweep.report.labels import counted
from robustsweep.sweep.fingerprint.snapshot import Snapshot
from robustsweep.sweep.jobs.terminal_summary import print_answers
from robustsweep.sweep.store.events import EventReader
from robustsweep.sweep.store.page_notice import mark_page_out_of_date
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.receipts import intact_receipt, read_receipt
from robustsweep.sweep.store.saved_plan import JobOutline, saved_outline

_STAGES = {"cubes": ("aggregate",), "all": ("aggregate", "judge", "plot", "report")}


def scheme_counts(store: Store, study: str) -> list[dict[str, Any]]:
    receipt = read_receipt(store, f"aggregate/{study}")
    return receipt.facts.get("schemes", []) if receipt else []


def hopeless_schemes(store: Store, study: str) -> list[dict[str, Any]]:
    """Find the schemes that failed every trial, unless it took a search to make them fail."""
    counts = scheme_counts(store, study)
    return [each for each in counts if each["failed"] == each["trials"] and not each["finished_in_search"]]


def stale_stages(store: Store, target: str = "all") -> list[str]:
    outline = saved_outline(store)
    if not outline.is_last:
        return ["the rounds before the report"]
    snapshot = Snapshot(store.own_files, run=outline.run)

    def is_as_planned(job: JobOutline) -> bool:
        receipt = intact_receipt(store, job.receipt or "", job.key)
        if receipt is None or (job.due and receipt.dependencies.run != outline.run):
            return False
        try:
            snapshot.require_unchanged(receipt.dependencies)
        except UserError:
            return False
        return True

    stages = {name: job for name, job in outline.jobs.items() if name.partition("/")[0] in _STAGES[target]}
    return [name for name, job in stages.items() if not is_as_planned(job)]


def finish(store: Store, target: str = "all") -> int:
    studies = saved_outline(store).studies
    if stale := stale_stages(store, target):
        mark_page_out_of_date(store)
        cause = (
            f"these results differ from the plan, so do not use them: {', '.join(stale)}.\n"
            "A file changed during the run, or Snakemake was told to skip a job. Run the command again."
        )
        print(failure(cause), file=sys.stderr)
        return 1
    if target == "all":
        print_answers(store, studies)
    print(f"\nResults are in {store.results}/")
    for study in studies:
        _describe(store, study)
    if target == "all":
        print(f"Open {store.page}", flush=True)
    # Only this run's, since the line numbers of an earlier one may have moved.
    tracebacks = {each.subject: each.text for each in EventReader(store).new() if each.kind == "trial_failed"}
    hopeless = [(study, scheme) for study in studies for scheme in hopeless_schemes(store, study)]
    for study, scheme in hopeless:
        shown = tracebacks.pop(scheme["key"], scheme["message"])
        print("\n" + failure(f"{scheme['label']} failed every trial of {study}.\n{shown}"), file=sys.stderr)
    if any(scheme["key"] for _, scheme in hopeless):
        print("`robustsweep replay STUDY SCHEME` runs one trial alone.\n", file=sys.stderr)
    return bool(hopeless)


def _describe(store: Store, study: str) -> None:
    schemes = scheme_counts(store, study)
    trials, failed, capped = (sum(each[key] for each in schemes) for key in ("trials", "failed", "capped"))
    at_limit = f", {capped:,} stopped at the iteration limit" if capped else ""
    print(f"  {store.results / study}/  {counted(trials, 'trial')}, {failed:,} failed{at_limit}")
    if (receipt := read_receipt(store, f"aggregate/{study}")) and (added := receipt.facts.get("added")):
        rounds = f"{counted(added['rounds'], 'round')} added {added['trials']:,} more"
        print(
            f"    {rounds}, {times(added['work'])} times the grid's work"
            if added["rounds"]
            else "    No round was added."
        )
    for scheme in schemes:
        if scheme["failed"] > scheme["out_of_memory"]:
            print("    {label} failed {failed:,} of {trials:,}: {message}".format_map(scheme))
        if scheme["out_of_memory"]:
            print(f"    {scheme['memory_note']}")
    if any(scheme["out_of_memory"] for scheme in schemes):
        print(
            "    Those trials run again on a machine with other memory, or after `robustsweep clean --failed "
            "--yes`. Fewer cores leave each job more. On a cluster, ask for more with "
            "`--set-resources estimate:mem_mb=8000`."
        )


if __name__ == "__main__":
    tolerate_any_encoding()
    sys.exit(finish(Store(Path(sys.argv[1])), *sys.argv[2:]))
