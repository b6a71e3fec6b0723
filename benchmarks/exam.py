"""Marks the judge on an exam of statements whose truth is known, over several sets of seeds.

    python benchmarks/exam.py FOLDER [--sets 5] [--first-set 1] [--every 1] [--config FILE] [--key FILE]

An exam is a folder with a config.yaml, the modules that it names, and a key.csv with the columns `claim`,
`truth` (true or false) and `study`. A further column `scheme` picks one of a claim's schemes.
benchmarks/exams holds some. Set k uses the seeds from k·100,000 on. `--every 5` runs only
every fifth study, as `make test-exams` does.

Exits with 1 if over 1% of the verdicts are wrong, one statement is wrong twice, or the share of right
verdicts is below `--least-right`.
"""

import argparse
import csv
import sys
import warnings
from collections import defaultdict
from contextlib import chdir
from pathlib import Path

import robustsweep
from robustsweep.core.model import find_claims, load_model
from robustsweep.sweep.study.config import load_config, seed_range

SEEDS_PER_SET = 100_000
RIGHT, UNDECIDED, WRONG = "right", "undecided", "WRONG"


def mark(verdicts: set[str], is_true: bool) -> str:
    """Mark a statement by its schemes' verdicts. One violation refutes it, but a pass needs them all."""
    if "violated" in verdicts:
        return WRONG if is_true else RIGHT
    if "inconclusive" in verdicts or verdicts <= {"not_applicable"}:
        return UNDECIDED
    return RIGHT if is_true else WRONG


def sit(folder: Path, number: int, config: str, key: str, every: int) -> dict[str, str]:
    """Run an exam on one set of seeds, and return each statement's mark."""
    with chdir(folder), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        statements = defaultdict(list)
        for row in csv.DictReader(Path(key).read_text(encoding="utf-8-sig").splitlines()):
            statements[row["study"]].append(row)
        studies, marks = load_config([Path(config)]).studies, {}
        for name, rows in list(statements.items())[::every]:
            study = studies[name]
            seeds = {"start": number * SEEDS_PER_SET, "count": len(seed_range(study["seeds"]))}
            cube = robustsweep.simulate(**{**study, "seeds": seeds})
            named = study.get("claims")
            claims = find_claims(load_model(study["model"]), [named] if isinstance(named, str) else named)
            conclusions = robustsweep.judge(cube, claims)
            for row in rows:
                own = conclusions[conclusions["claim"].map(_bare) == _bare(row["claim"])]
                own = own[own["scheme"] == row["scheme"]] if row.get("scheme") else own
                if own.empty:
                    sys.exit(f"{folder / key}: the study {name} has no conclusion on {row['claim']}.")
                statement = " ".join(filter(None, [name, row["claim"], row.get("scheme")]))
                is_true = {"true": True, "false": False}[row["truth"].lower()]
                marks[f"{statement} ({str(is_true).lower()})"] = mark(set(own["verdict"]), is_true)
    return marks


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
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--least-right", type=float, default=0.0)
    parser.add_argument("--config", default="config.yaml")
    parser.add_argument("--key", default="key.csv")
    arguments = parser.parse_args()
    numbers = range(arguments.first_set, arguments.first_set + arguments.sets)
    sittings = [
        sit(arguments.folder, number, arguments.config, arguments.key, arguments.every) for number in numbers
    ]
    return report(arguments.folder.name, sittings, arguments.least_right)


if __name__ == "__main__":
    sys.exit(not main())
