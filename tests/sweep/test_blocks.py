import operator
import random

import pytest

from robustsweep.sweep.plan.blocks import JobSizing, pack
from robustsweep.sweep.store.seeds import Seeds


def random_set(rng):
    return {seed for seed in range(40) if rng.random() < 0.6}


def as_seeds(seeds):
    return Seeds((seed, seed + 1) for seed in seeds)


def test_runs_of_seeds_behave_as_sets():
    assert as_seeds({0, 1, 2, 5}).runs == ((0, 3), (5, 6))
    rng = random.Random(0)
    for _ in range(100):
        a, b = random_set(rng), random_set(rng)
        for operation in (operator.or_, operator.sub, operator.and_):
            found = operation(as_seeds(a), as_seeds(b))
            assert (found.runs, len(found)) == (as_seeds(operation(a, b)).runs, len(operation(a, b)))


@pytest.mark.parametrize("seed", range(20))
def test_blocks_hold_each_wanted_trial_once_and_are_not_overfull(seed):
    rng = random.Random(seed)
    wanted = {f"cell{number}": random_set(rng) for number in range(rng.randint(1, 6))}
    shares = {cell: 10 ** rng.uniform(-3, 0.5) for cell in wanted}
    blocks = pack({cell: as_seeds(seeds) for cell, seeds in wanted.items()}, shares.get)
    packed = [(cell, one) for block in blocks for cell, start, stop in block for one in range(start, stop)]
    assert packed == [(cell, one) for cell in wanted for one in sorted(wanted[cell])]
    for block in blocks:
        assert sum(shares[cell] * (stop - start) for cell, start, stop in block) - shares[block[-1][0]] <= 1


def test_jobs_last_a_minute_at_most_until_there_would_be_too_many():
    assert JobSizing().job_seconds(10_000) == 60
    assert 1e7 / JobSizing().job_seconds(1e7) <= 1000


def test_more_workers_get_more_jobs_but_none_too_short_to_repay_its_start():
    assert [JobSizing(workers).job_seconds(300) for workers in (1, 2, 100)] == [60, 50, 20]
