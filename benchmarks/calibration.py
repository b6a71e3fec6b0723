"""How often the judge's conclusion is wrong, on the synthetic studies of tests/calibration_studies.py.

    python benchmarks/calibration.py [REPEATS] [SEED]

Exits with 1 if a true claim is `violated`, or a false one passes, more than 5% of the time.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from calibration_studies import FALSE, SUBTLY_FALSE, TRUE

VERDICTS = ("violated", "tight", "holds", "inconclusive")


def main(repeats: int = 200, seed: int = 1) -> bool:
    missed = False
    kinds = {"A true claim": TRUE, "An exponent wrong by 0.25": FALSE, "A subtler fault": SUBTLY_FALSE}
    for title, studies in kinds.items():
        print(f"\n| {title} |", " | ".join(f"`{verdict}`" for verdict in VERDICTS), "|\n" + "|---" * 5 + "|")
        for name, study in studies.items():
            found = study.conclusions(repeats, seed)
            print(f"| {name} |", " | ".join(f"{found[verdict]:.1%}" for verdict in VERDICTS), "|", flush=True)
            missed |= (found["violated"] if studies is TRUE else found["tight"] + found["holds"]) > 0.05
    return missed


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
