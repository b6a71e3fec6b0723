"""The `estimate` job: one scheme on a block of data sets, written as one immutable trial file."""

import itertools
import os
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from robustsweep.sweep import archive
from robustsweep.sweep.fingerprint import RECORDED_LIBRARIES
from robustsweep.sweep.frozen import ImportWatch
from robustsweep.sweep.generate import DataSets
from robustsweep.sweep.store import Store
from robustsweep.sweep.supervise import Stopped, supervise
from robustsweep.sweep.trial import Outcome, Runner, failure


def estimate(store: Store, order: dict[str, Any]) -> None:
    watch = ImportWatch(order["code"])
    runner = Runner(order["scheme"])
    data_sets = DataSets(store, order)

    def run(wanted: tuple[str, int]) -> Outcome:
        cell, seed = wanted
        outcome = runner.attempt(data_sets.sampler(cell), data_sets.get(cell, seed), seed)
        watch.check()
        return outcome

    wanted = data_sets.wanted()
    with closing(supervise(run, wanted, order["timeout"])) as running:
        results = list(running)
    outcomes = [failure(result.message) if isinstance(result, Stopped) else result for result in results]
    times = os.times()
    with archive.writing(Path(order["output"])) as writer:
        writer.header |= {key: order[key] for key in ("pieces", "scheme", "code", "timeout", "draws")}
        writer.header |= {
            "cpu_seconds": times.children_user + times.children_system,
            "stopped": [
                trial for trial, result in zip(wanted, results, strict=True) if isinstance(result, Stopped)
            ],
            "versions": {name: import_module(name).__version__ for name in RECORDED_LIBRARIES},
        }
        _write_values(writer, outcomes)
        remaining = iter(outcomes)
        writer.header["extras"] = [
            _write_extras(writer, number, list(itertools.islice(remaining, stop - start)))
            for number, (_, start, stop) in enumerate(order["pieces"])
        ]


def _write_values(writer: archive.Writer, outcomes: list[Outcome]) -> None:
    names = list(dict.fromkeys(name for outcome in outcomes for name in outcome.values))
    messages = list(dict.fromkeys(outcome.message for outcome in outcomes if outcome.message is not None))
    numbers: dict[str | None, int] = {message: number for number, message in enumerate(messages)}
    writer.header |= {"variables": names, "messages": messages}
    writer.add("values", [[outcome.values.get(name, np.nan) for name in names] for outcome in outcomes])
    writer.add("failure", [numbers.get(outcome.message, -1) for outcome in outcomes])


def _write_extras(writer: archive.Writer, number: int, outcomes: list[Outcome]) -> dict[str, list[int]]:
    """One piece's traces and estimates, stacked over seeds. Returns their shapes."""
    length = max(len(outcome.trace) for outcome in outcomes)
    extras = [{f"estimate_{name}": part for name, part in outcome.estimate.items()} for outcome in outcomes]
    for extra, outcome in zip(extras, outcomes, strict=True):
        if outcome.trace:
            extra["trace"] = np.array(outcome.trace + outcome.trace[-1:] * (length - len(outcome.trace)))
    shapes = {name: list(array.shape) for extra in extras for name, array in extra.items()}
    for name, shape in shapes.items():
        missing = np.full(shape, np.nan)
        writer.add(f"{number}/{name}", np.stack([extra.get(name, missing) for extra in extras]))
    return shapes
