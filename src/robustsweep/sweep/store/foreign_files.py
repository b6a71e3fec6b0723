"""Refuses a first run that would overwrite files that robustsweep did not write."""

from collections.abc import Iterator
from pathlib import Path

from robustsweep.core.errors import UserError
from robustsweep.sweep.store.config_records import ConfigRecord, read_records
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.receipts import all_receipts
from robustsweep.sweep.store.writing import read_json

_OF_A_STUDY = (
    *("cube.nc", "added.nc", "rounds.csv", "fitted_rates.p*", "claims.json", "figures/*", "tables/*"),
    *(f"{name}.csv" for name in ("summary", "conclusions", "verdicts", "curves", "attacks", "breakdown")),
    *(f"{name}.csv" for name in ("sample_size", "differences", "worst_case")),
)
_OF_THE_REPORT = ("report.html", "report.json", "figures/captions.json")
_OF_A_STORE = ("lock", "plan.json", "receipts", "trials", "configs", "run")


def require_no_foreign_files(store: Store, own: ConfigRecord) -> None:
    require_own_store(store)
    _refuse(sorted(set(_foreign_files(store, own))))


def require_own_store(store: Store) -> None:
    if store.root.exists() and not any((store.root / name).exists() for name in _OF_A_STORE):
        _refuse(sorted(store.root.glob("*")) if store.root.is_dir() else [store.root])


def _refuse(found: list[Path]) -> None:
    if found:
        more = f" and {len(found) - 3} more" if len(found) > 3 else ""
        raise UserError(
            f"this could overwrite {', '.join(map(str, found[:3]))}{more}, which robustsweep did not write, "
            "so nothing was written. Move what is in the way, or set `results` to another folder."
        )


def _foreign_files(store: Store, own: ConfigRecord) -> Iterator[Path]:
    results, records = store.results, read_records(store).values()
    # The names that a config has run with are known to be free, even if that run was killed.
    studies = own.studies.keys() - {name for record in records for name in record.studies}
    outputs = {*own.output_files, *_OF_THE_REPORT}
    for record in records:
        outputs -= {*record.output_files, *_OF_THE_REPORT}
    taken = [results / name for name in outputs if (results / name).exists()]
    for folder in (results / name for name in studies if not _has_our_cube(results / name)):
        taken += (
            [folder] if folder.is_file() else [path for each in _OF_A_STUDY for path in folder.glob(each)]
        )
    if taken:
        ours = {name for receipt in all_receipts(store).values() for name in receipt.files}
        ours.update(_files_of_our_report(store))
        yield from (path for path in taken if path.relative_to(results).as_posix() not in ours)


# A folder that was cloned or handed over may lack its store, and so its receipts.


def _has_our_cube(folder: Path) -> bool:
    if not (folder / "cube.nc").is_file():
        return False
    from robustsweep.cube.reader import open_cube  # It imports xarray, which most plans never need.

    try:
        with open_cube(folder / "cube.nc"):
            return True
    except (UserError, KeyError):
        return False


def _files_of_our_report(store: Store) -> Iterator[str]:
    if store.page.is_file() and b"<title>robustsweep" in store.page.read_bytes()[:2000]:
        yield "report.html"
    contents = read_json(store.results / "report.json")
    if isinstance(contents, dict) and {"studies", "figures", "tables", "styles"} <= contents.keys():
        yield "report.json"
        yield from (f"tables/{name}.{kind}" for name in contents["tables"] for kind in ("csv", "tex"))
    index = read_json(store.results / "figures/captions.json")
    if isinstance(index, list) and all(
        isinstance(each, dict) and {"stem", "inches"} <= each.keys() for each in index
    ):
        yield "figures/captions.json"
        yield from (f"figures/{each['stem']}.{kind}" for each in index for kind in ("png", "pdf"))
