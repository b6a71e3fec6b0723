"""From a recipe and a seed to a data set. Stored and redrawn samples both come from here."""

import random
from collections.abc import Callable
from importlib import import_module
from typing import Any, TypedDict

import numpy as np

from robustsweep.annotations import Array
from robustsweep.calling import bind
from robustsweep.handover import read_only, read_only_truth
from robustsweep.model import DataSet

TRUTH, CLEAN_ROWS, CONTAMINATION, ESTIMATOR = range(4)


class DataRecipe(TypedDict):
    source: str
    arrays: list[str]  # X, or X and y
    settings: dict[str, Any]
    table: str | None  # the digest of a user's table
    attack: str
    attack_options: dict[str, Any]


def stream(seed: int, purpose: int) -> np.random.Generator:
    """Nothing else enters the key, so all schemes see the same data and curves are paired."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose,)))


def seed_global_state(seed: int, purpose: int) -> None:
    """A user's function that calls `np.random.normal` must not depend on the trials before it."""
    np.random.seed([seed, purpose])
    random.seed(f"{seed}/{purpose}")


def is_builtin(path: str) -> bool:
    return path.startswith("robustsweep.")


def imported(path: str) -> Callable[..., Any]:
    module, _, name = path.partition(":")
    return getattr(import_module(module), name)


class Sampler:
    """Draws the data sets of one cell."""

    def __init__(self, recipe: DataRecipe, table: Array | None = None) -> None:
        self.recipe = recipe
        self.source: Any = import_module(recipe["source"])
        rows = {} if table is None else {"table": read_only(table)}
        self.settings = self.source.Settings(**recipe["settings"], **rows)
        self.attack = bind(imported(recipe["attack"]), recipe["attack_options"])

    def truth(self, seed: int) -> Any:
        return read_only_truth(self.source.draw_truth(self.settings, stream(seed, TRUTH)))

    def draw(self, seed: int, stored_truth: Any = None) -> DataSet:
        truth = self.truth(seed) if stored_truth is None else stored_truth
        arrays = self.source.draw_clean(self.settings, truth, stream(seed, CLEAN_ROWS))
        if not is_builtin(self.recipe["attack"]):
            seed_global_state(seed, CONTAMINATION)
        data = self.source.contaminate(self.settings, truth, arrays, self.attack, stream(seed, CONTAMINATION))
        return DataSet(truth, tuple(map(read_only, data.arrays)), data.clean)
