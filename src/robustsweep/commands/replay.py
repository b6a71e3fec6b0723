"""`robustsweep replay`: one trial from its coordinates, in this process, with nothing caught."""

import argparse
import sys
import traceback

import numpy as np
from threadpoolctl import threadpool_limits

from robustsweep.errors import UserError, match
from robustsweep.options import coerce, with_known_keys
from robustsweep.sweep.draw import Sampler
from robustsweep.sweep.studies import Study, load_sweep, setting_fields
from robustsweep.sweep.trial import Runner
from robustsweep.sweep.variants import spell


def run(arguments: argparse.Namespace) -> None:
    sweep = load_sweep(arguments.configfile)
    studies = {study.name: study for study in sweep.studies}
    study = studies[match("study", arguments.study, studies)]
    schemes = {scheme.variant.label: scheme for scheme in study.schemes}
    scheme = schemes[match("scheme", arguments.scheme, schemes)]
    place = _place(study, arguments.coordinates)
    seed = place["seed"]
    cell = sweep.cells[study.name][np.ravel_multi_index([place[axis] for axis in study.axes], study.shape)]
    if arguments.save and arguments.save.exists():
        raise UserError(f"{arguments.save} exists. Choose another name.")

    shown = " ".join(f"{axis}={spell(study.values(axis)[place[axis]])}" for axis in study.axes)
    print(f"{study.name} {scheme.variant.label} {shown} seed={seed}", flush=True)
    sampler, runner = Sampler(cell.recipe, study.table), Runner(scheme.recipe)
    try:
        with threadpool_limits(1):  # as in a job, so that the sums round alike
            data = sampler.draw(seed)
            if arguments.save:
                arrays = dict(zip(study.model.arrays, data.arrays, strict=True))
                truth = {f"true_{name}": value for name, value in data.truth._asdict().items()}
                with arguments.save.open("wb") as file:
                    np.savez(file, allow_pickle=False, **arrays, clean=data.clean, **truth)
                print(f"Saved {', '.join([*arrays, 'clean', *truth])} to {arguments.save}", flush=True)
            outcome = runner.run(sampler, data, seed)
    except UserError:  # the command line would show only the message
        traceback.print_exc()
        sys.exit(1)
    for name, value in outcome.values.items():
        print(f"{name}: {spell(value)}")


def _place(study: Study, coordinates: list[str]) -> dict[str, int]:
    """An index along each axis, and the seed."""
    pairs = [coordinate.partition("=") for coordinate in coordinates]
    if not all(equals for _, equals, _ in pairs):
        raise UserError("write each coordinate as NAME=VALUE, such as p=0.9 seed=3.")
    fields = setting_fields(study.data.source)
    given = with_known_keys(
        "coordinate", {name: text for name, _, text in pairs}, [*fields, "attack", "seed"]
    )
    place = dict.fromkeys(study.axes, 0) | {"seed": coerce("seed", given.pop("seed", 0), int)}
    if not 0 <= place["seed"] < study.config.seeds:
        raise UserError(f"{study.name} has the seeds 0 to {study.config.seeds - 1}.")
    for axis, text in given.items():
        values = study.values(axis)
        value = text if axis == "attack" else coerce(axis, None if text == "null" else text, fields[axis][0])
        if value not in values:
            raise UserError(
                f"{study.name} has no {axis}={text}. Choose from: {', '.join(map(spell, values))}."
            )
        place[axis] = values.index(value)
    return place
