import random

import pytest

from robustsweep.sweep.blocks import job_seconds, pack
from robustsweep.sweep.coverage import runs, seed_range


def test_runs_of_seeds():
    assert list(runs(seed_range(0, 3) | seed_range(5, 6))) == [(0, 3), (5, 6)]
    assert list(runs(0)) == []


@pytest.mark.parametrize("seed", range(20))
def test_blocks_hold_each_wanted_trial_once_and_are_not_overfull(seed):
    rng = random.Random(seed)
    wanted = {f"cell{number}": rng.getrandbits(40) for number in range(rng.randint(1, 6))}
    shares = {cell: 10 ** rng.uniform(-3, 0.5) for cell in wanted}
    blocks = pack(wanted, shares.get)
    packed = [(cell, one) for block in blocks for cell, start, stop in block for one in range(start, stop)]
    assert packed == [(cell, one) for cell in wanted for one in range(40) if wanted[cell] >> one & 1]
    for block in blocks:
        assert sum(shares[cell] * (stop - start) for cell, start, stop in block) - shares[block[-1][0]] <= 1


def test_jobs_last_a_minute_at_most_until_there_would_be_too_many():
    assert job_seconds(10_000) == 60
    assert 1e7 / job_seconds(1e7) <= 1000
