"""Marks the judge on an exam of statements whose truth is known, over several sets of seeds.

    python benchmarks/exam.py FOLDER [--sets 5] [--until-decided | --scale 3] [--every 1] [--why]

An exam is a folder with a config.yaml, the modules that it names, and a key.csv with the columns `claim`,
`truth` (true or false) and `study`. A further column `scheme` picks one of a claim's schemes, and `right`
may list the only verdicts that are right, as in `holds|tight`. benchmarks/exams holds some.

Set k uses the seeds from k·100,000 on. `--every 5` runs only every fifth study, as `make test-exams` does.
`--scale 3` is the rival of `--until-decided`: every study gets three times the seeds, and each axis of its
claims three times the range. Work is the count of numbers drawn.

Exits with 1 if over 1% of the verdicts are wrong, one statement is wrong twice, or the share of right
verdicts is below `--least-right`.
"""

import argparse
import csv
import math
import sys
import warnings
from collections import defaultdict
from contextlib import chdir
from pathlib import Path

import numpy as np

import robustsweep
from robustsweep.core.model import find_claims, load_model
from robustsweep.sweep.study.config import as_list, load_config, seed_range

SEEDS_PER_SET = 100_000
RIGHT, UNDECIDED, WRONG = "right", "undecided", "WRONG"


def mark(verdicts: set[str], is_true: bool, right: str | None) -> str:
    """Mark a statement by its schemes' verdicts. One violation refutes it, but a pass needs them all."""
    if "violated" in verdicts:
        return WRONG if is_true else RIGHT
    if "inconclusive" in verdicts or verdicts <= {"not_applicable"}:
        return UNDECIDED
    return RIGHT if is_true and (not right or verdicts <= {*right.split("|")}) else WRONG


def scaled(study: dict, claims: dict, scale: float) -> dict:
    """Continue each listed axis of the rates by `scale` toward its limit, in steps of about √10."""
    steps = np.geomspace(1, scale, 1 + round(2 * math.log10(scale)))[1:]
    limits = {
        axis: limit
        for claim in claims.values()
        if hasattr(claim, "rate")
        for axis, limit in claim.axes.items()
    }
    longer = dict(study)
    for axis, limit in limits.items():
        if isinstance(values := study.get(axis), list):
            last = max(values) if limit else min(filter(None, values))
            more = last * steps ** (1 if limit else -1)
            longer[axis] = [*values, *(type(last)(float(f"{value:.2g}")) for value in more)]
    return longer


def numbers_drawn(cube) -> tuple[float, float]:
    """Return N·d summed over the grid's trials, and over the added ones."""
    N, d = (cube[f"{name}_value" if f"{name}_value" in cube.coords else name] for name in ("N", "d"))
    added = cube.encoding.get("added")
    more = 0 if added is None else (added.N * added.d).values[added.cell_index.values].sum()
    return float((N * d).broadcast_like(cube.status).sum()), float(more)


def sit(folder: Path, number: int, arguments: argparse.Namespace) -> tuple[dict[str, str], float]:
    """Run an exam on one set of seeds, and return each statement's mark and the numbers drawn."""
    with chdir(folder), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        statements = defaultdict(list)
        for row in csv.DictReader(Path(arguments.key).read_text(encoding="utf-8-sig").splitlines()):
            if not arguments.only or row["study"] in arguments.only:
                statements[row["study"]].append(row)
        studies, marks, work = load_config([Path(arguments.config)]).studies, {}, 0.0
        for name, rows in list(statements.items())[:: arguments.every]:
            study = studies[name]
            named = study.get("claims")
            claims = find_claims(load_model(study["model"]), named and as_list(named))
            count = round(arguments.scale * len(seed_range(study["seeds"])))
            cube = robustsweep.simulate(
                **scaled(study, claims, arguments.scale)
                | {"seeds": {"start": number * SEEDS_PER_SET, "count": count}}
                | {"until_decided": arguments.until_decided}
            )
            work += sum(numbers_drawn(cube))
            conclusions = robustsweep.judge(cube, claims)
            for row in rows:
                own = conclusions[conclusions["claim"].map(_bare) == _bare(row["claim"])]
                own = own[own["scheme"] == row["scheme"]] if row.get("scheme") else own
                if own.empty:
                    sys.exit(
                        f"{folder / arguments.key}: the study {name} has no conclusion on {row['claim']}."
                    )
                is_true = {"true": True, "false": False}[row["truth"].lower()]
                words = filter(None, [name, row["claim"], row.get("scheme"), f"({str(is_true).lower()})"])
                statement = " ".join(words)
                marks[statement] = mark(set(own["verdict"]), is_true, row.get("right"))
                if arguments.why and marks[statement] != RIGHT:
                    print(f"{statement}: {marks[statement]}", *own["reason"], sep="\n    ", flush=True)
    return marks, work


def _bare(claim: str) -> str:
    return claim.rpartition(":")[2]


def report(name: str, sittings: list[dict[str, str]], least_right: float) -> bool:
    """Print an exam's scores and the statements that were not always right. Return whether it is passed."""
    by_statement = {statement: [marks[statement] for marks in sittings] for statement in sittings[0]}
    print(f"\n{name}: {len(by_statement)} statements")
    for statement, marks in by_statement.items():
        if set(marks) != {RIGHT}:
            print(f"  {statement:<62}{' '.join(marks)}")
    for kind in (RIGHT, UNDECIDED, WRONG):
        counts = [list(marks.values()).count(kind) for marks in sittings]
        print(f"  {kind:<10}{counts}, mean {sum(counts) / len(counts):.1f}", flush=True)
    wrong = [marks.count(WRONG) for marks in by_statement.values()]
    right, total = sum(marks.count(RIGHT) for marks in by_statement.values()), len(wrong) * len(sittings)
    return max(wrong) < 2 and sum(wrong) <= 0.01 * total and right >= least_right * total


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", type=int, default=5)
    parser.add_argument("--first-set", type=int, default=1)
    parser.add_argument("--until-decided", action="store_true")
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--only", nargs="+", metavar="STUDY")
    parser.add_argument("--why", action="store_true", help="print each conclusion that is not right")
    parser.add_argument("--least-right", type=float, default=0.0)
    parser.add_argument("--config", default="config.yaml")
    parser.add_argument("--key", default="key.csv")
    arguments = parser.parse_args()
    numbers = range(arguments.first_set, arguments.first_set + arguments.sets)
    sittings, work = zip(*(sit(arguments.folder, number, arguments) for number in numbers), strict=True)
    is_passed = report(arguments.folder.name, list(sittings), arguments.least_right)
    print(f"  numbers drawn in a set: {np.mean(work):.3g}")
    return is_passed


if __name__ == "__main__":
    sys.exit(not main())
