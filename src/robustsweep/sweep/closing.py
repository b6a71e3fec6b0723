"""The last job of a run: says where the results are and what failed, and sets the exit status."""

import sys
from pathlib import Path

from robustsweep.sweep.store import Store, read_json


def close(store: Store) -> int:
    plan = read_json(store.plan)
    hopeless = []
    print(f"\nResults are in {store.results}/")
    for study in plan["studies"]:
        receipt = read_json(store.receipt(f"aggregate/{study}"))
        schemes = receipt["schemes"]
        trials, failed, capped = (
            sum(scheme[key] for scheme in schemes) for key in ("trials", "failed", "capped")
        )
        print(f"  {store.results / study}/  {trials:,} trials, {failed:,} failed, {capped:,} at their cap")
        for scheme in schemes:
            if scheme["failed"]:
                print("    {label} failed {failed:,} of {trials:,}: {message}".format_map(scheme))
            if scheme["failed"] == scheme["trials"]:
                hopeless.append(f"{scheme['label']} failed every trial of {study}.")
        for library, versions in receipt["versions"].items():
            if len(versions) > 1:
                print(
                    f"    Warning: this cube mixes {library} {' and '.join(versions)}. "
                    f"Delete {store.trials} and {store.data} to compute it all again."
                )
    print(f"Each holds cube.nc, summary.csv, verdicts.csv and figures/. Open {store.results / 'report.html'}")
    if hopeless:
        print(
            "",
            *hopeless,
            "`robustsweep replay STUDY SCHEME` shows the traceback.\n",
            sep="\n",
            file=sys.stderr,
        )
    return bool(hopeless)


if __name__ == "__main__":
    sys.exit(close(Store(Path(sys.argv[1]))))
