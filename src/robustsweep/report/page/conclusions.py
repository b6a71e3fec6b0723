"""The judged claims of all studies, grouped by paper and in each paper's order."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from robustsweep.report.chosen_styles import ChosenStyles, label_of
from robustsweep.report.labels import file_stem
from robustsweep.report.verdict_tables import most_decisive, read_table
from robustsweep.theory.claim_index import Listing, read_index

MOST_VERDICTS, MOST_CONCLUSIONS = 50, 12  # for each claim in a study


@dataclass(frozen=True)
class JudgedClaim:
    """One claim in one study."""

    study: str
    listing: Listing
    anchor: str
    rows: list[dict[Any, Any]]
    total: int
    conclusions: list[dict[Any, Any]]  # the most decisive
    counts: Counter[str]  # of all its conclusions
    figure: str  # its anchor, if there is one


def judged_claims(folder: Path, figure_stems: Collection[str], styles: ChosenStyles) -> list[JudgedClaim]:
    verdicts, conclusions = (read_table(folder / f"{name}.csv") for name in ("verdicts", "conclusions"))
    for table in (verdicts, conclusions):
        table["scheme"] = [label_of(styles, "scheme", name) for name in table["scheme"]]
    index, study, claims = read_index(folder), file_stem(folder.name), []
    for name, own in conclusions.groupby("claim", sort=False):
        rows, stem = verdicts[verdicts["claim"] == name], file_stem(f"claim_{name}")
        claims.append(
            JudgedClaim(
                study=folder.name,
                listing=index.get(str(name)) or Listing(next(iter(rows["title"]), str(name))),
                anchor=f"verdicts.{study}.{stem}",
                rows=most_decisive(rows, MOST_VERDICTS).to_dict("records"),
                total=len(rows),
                conclusions=most_decisive(own, MOST_CONCLUSIONS).to_dict("records"),
                counts=Counter(own["verdict"]),
                figure=f"{study}.{stem}" if stem in figure_stems else "",
            )
        )
    return claims


def by_paper(claims: Iterable[JudgedClaim]) -> dict[str, list[JudgedClaim]]:
    """Group the claims by paper, after the user's own, which have none. A claim's studies stay together."""
    groups: dict[str, list[JudgedClaim]] = defaultdict(list, {"": []})
    for claim in sorted(claims, key=lambda claim: (claim.listing.place, claim.listing.title)):
        groups[claim.listing.paper].append(claim)
    return {paper: group for paper, group in groups.items() if group}
