"""Random sequences of edits to code, config, files, variables and libraries. Each must end as a fresh run.

python benchmarks/staleness.py [--count 1000] [--first 1000] [--snakemake]
"""

import argparse
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from edit_sequences import check_sequence, directly, through_snakemake


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--first", type=int, default=1000, help="the first seed; the tests use those below")
    parser.add_argument("--snakemake", action="store_true", help="start the jobs through Snakemake: slower")
    arguments = parser.parse_args()
    start = through_snakemake if arguments.snakemake else directly
    totals = Counter()
    for seed in range(arguments.first, arguments.first + arguments.count):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            try:
                totals += check_sequence(Path(folder), seed, start)
                totals["sequences equal to a fresh run"] += 1
            except AssertionError as error:
                totals["sequences that differ or fail"] += 1
                print(f"seed {seed}: {error}", flush=True)
        if (seed + 1) % 50 == 0:
            print(dict(totals), flush=True)
    print(dict(totals))
    return bool(totals["sequences that differ or fail"])


if __name__ == "__main__":
    sys.exit(main())
