"""The one reader of cubes, from a file or from an xarray Dataset in memory."""

import json
import math
import mmap
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr

from robustsweep.core.annotations import Array, Indices
from robustsweep.core.errors import UserError, unknown_name_error
from robustsweep.core.options import format_value
from robustsweep.core.shares import complement
from robustsweep.core.status import FAILED, NOT_RUN
from robustsweep.cube.older_cubes import completed
from robustsweep.cube.records import AttackRecord, FoundAttack, SchemeRecord
from robustsweep.cube.schema import FORMAT_VERSION, OWN_SEED, option_of, tied_setting_of, value_coordinate
from robustsweep.cube.searches import from_attribute
from robustsweep.cube.statistics import bootstrap_numbers, over_run_trials, quantile

CHUNK_TRIALS = 250_000
_READ_WHOLE_BYTES = 4_000_000  # A smaller cube is read once, and a larger one a variable at a time.


class Missing(UserError, AttributeError):
    """A claim asks for something that this study does not have."""


@contextmanager
def _opened(path: Path) -> Iterator[xr.Dataset]:
    """Open the file through a memory map, because HDF5 would `flock` a file that it opened itself."""
    try:
        with path.open("rb") as file:
            image = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        store = xr.backends.NetCDF4DataStore(netCDF4.Dataset(path, memory=image))
    except (OSError, ValueError) as error:
        raise UserError(f"cannot read the cube {path} ({error}). Run the sweep again.") from None
    with closing(store):
        dataset = xr.open_dataset(store, engine=xr.backends.StoreBackendEntrypoint, cache=False)
        if dataset.attrs.get("format_version", FORMAT_VERSION + 1) > FORMAT_VERSION:
            raise UserError(f"{path} was written by a newer robustsweep, or by none. Upgrade robustsweep.")
        yield dataset


@contextmanager
def open_cube(path: Path, model_schemes: Collection[str] = ()) -> Iterator["Cube"]:
    """Open a cube, whose trials can be read until the context ends."""
    with _opened(path) as dataset:
        yield Cube(dataset.load() if dataset.nbytes <= _READ_WHOLE_BYTES else dataset, model_schemes)


def load_dataset(path: Path) -> xr.Dataset:
    """Read a whole cube into memory, as it is stored. The file is not locked, and is closed afterwards."""
    with _opened(path) as dataset:
        dataset.load().set_close(None)
        return dataset


class Cube:
    """A study's trials, with its design as records.

    A cell is one scheme at one point of the grid. Cells are numbered in C order over `sizes`. In a cube of
    trials that were run elsewhere, a cell may have only some of the `seeds`, or none.

    Args:
        dataset: A cube of any release, or a part of one that keeps the dimensions p, N, d, scheme and seed.
        model_schemes: The names of the model's own estimators, for `SchemeRecord.is_named`.
    """

    def __init__(self, dataset: xr.Dataset, model_schemes: Collection[str] = ()) -> None:
        self.dataset, self.model_schemes = completed(dataset), model_schemes
        self.study: str = self.dataset.attrs.get("study", "STUDY")
        self.model: str = self.dataset.attrs.get("model", "")
        self.config: dict[str, Any] = self._attribute("config")
        self.errors: list[str] = self._attribute("errors")
        # These may be signed or 0/1, and are NaN where undefined.
        self.further_metrics: list[str] = self._attribute("metrics")
        self.is_of_table = bool(self.config.get("table"))
        self.is_from_outside = "trials" in self.config  # whether the trials were run elsewhere
        # A cube always has these, but such trials may say nothing of them.
        self.absent: list[str] = json.loads(self.dataset.attrs.get("absent", "[]"))
        self.is_by_epsilon = "epsilon" in self.config  # whether the config gave ε in place of p

        status = self.dataset["status"]
        self.seeds: int = status.sizes["seed"]
        self.sizes = {str(dim): size for dim, size in status.sizes.items() if dim != "seed"}
        self.variables = [
            str(name) for name in self.dataset.data_vars if self.dataset.variables[name].dims == status.dims
        ]
        coordinates = [str(name) for name in status.coords if name != "seed"]
        # The settings that a formula gives.
        self.tied = [name for name in map(tied_setting_of, coordinates) if name]
        self.settings = {*coordinates, *self.tied}

        self.column = cache(self._column)
        self.varies_along = cache(self._varies_along)
        self.moved = lru_cache(100)(self._moved)
        self.values = cache(self._values)
        self.quantiles = cache(self._quantiles)

    def select(self, positions: Mapping[str, Sequence[int] | slice]) -> "Cube":
        """Return the part of the cube at these positions along some dimensions."""
        return Cube(self.dataset.isel(positions), self.model_schemes) if positions else self

    # The design

    def coordinate(self, name: str) -> list[Any]:
        """Return a coordinate's values, flattened."""
        return self.dataset.variables[name].values.ravel().tolist()

    def _attribute(self, name: str) -> Any:
        return json.loads(self.dataset.attrs[name])

    @cached_property
    def _labels(self) -> dict[str, Any]:
        return self._attribute("labels")

    @cached_property
    def schemes(self) -> dict[str, SchemeRecord]:
        """The schemes in the cube's order, by label."""
        estimators, oracles = self.coordinate("estimator"), self._flags("oracle")
        told = self._flags("told_clean_fraction")
        records = (
            SchemeRecord(*variant, estimators[place], oracles[place], told[place])
            for place, variant in enumerate(self._variants("scheme"))
        )
        return dict(zip(self.coordinate("scheme"), records, strict=True))

    @cached_property
    def attacks(self) -> dict[str, AttackRecord]:
        """The attacks in the cube's order, by label."""
        records = (AttackRecord(*variant) for variant in self._variants("attack"))
        return dict(zip(self.coordinate("attack"), records, strict=True))

    def _flags(self, name: str) -> list[bool]:
        if name not in self.settings:
            return [False] * self.sizes["scheme"]
        return list(map(bool, self.coordinate(name)))

    def _variants(self, owner: str) -> Iterator[tuple[str, dict[str, str], dict[str, Any], dict[str, Any]]]:
        """Yield the fields that schemes and attacks have in common."""
        columns = {option: self.coordinate(name) for name, option in self.option_coordinates(owner).items()}
        texts = self.coordinate(f"{owner}_options") if f"{owner}_options" in self.settings else None
        for place, label in enumerate(self.coordinate(owner)):
            options = json.loads(texts[place]) if texts else {}
            given = {
                option: options.get(option, values[place])
                for option, values in columns.items()
                if not is_unset(values[place])
            }
            base_name, shown = self._labels[owner][label]
            yield base_name, shown, given, options

    def option_coordinates(self, owner: str) -> dict[str, str]:
        """Return each option that the config sets on a scheme, or on an attack, by its coordinate's name."""
        held = {name: option_of(name) for name in sorted(self.settings)}
        return {name: found[1] for name, found in held.items() if found and found[0] == owner}

    def epsilon_of(self, p: float | str) -> float | str:
        """Return ε at a value of the coordinate p. For a tied ε, that is what the config gave."""
        return self._labels["epsilon"][p] if isinstance(p, str) else complement(p)

    def long_name(self, name: str) -> str:
        """Return a variable's or a coordinate's name for a reader."""
        attributes = self.dataset.variables[name].attrs if name in self.dataset.variables else {}
        owner, option = option_of(name) or ("", name)
        return attributes.get("long_name", (option if owner == "scheme" else name).replace("_", " "))

    def key_columns(self, without: Collection[str] = ()) -> list[str]:
        """Return the columns that name a table's row: the dimensions, and the tied values that they fix."""
        tied = [
            value_coordinate(name) for name in self.tied if set(self.varies_along(name)).isdisjoint(without)
        ]
        return [dim for dim in self.sizes if dim not in without] + tied

    def _varies_along(self, setting: str) -> list[str]:
        """Return the dimensions along which a setting's value changes."""
        variable = self.dataset.variables[value_coordinate(setting) if setting in self.tied else setting]
        values = variable.values
        return [
            str(dim) for axis, dim in enumerate(variable.dims) if (values != values.take([0], axis)).any()
        ]

    # How the cube was made

    @cached_property
    def notes(self) -> list[str]:
        return self._attribute("notes")

    @cached_property
    def versions(self) -> dict[str, list[str]]:
        return self._attribute("versions")

    @cached_property
    def fingerprints(self) -> dict[str, Any]:
        return self._attribute("fingerprints")

    @cached_property
    def failure_messages(self) -> list[str]:
        return self._attribute("failure_messages")

    @cached_property
    def searches(self) -> list[FoundAttack]:
        return from_attribute(self.dataset.attrs.get("searches", "[]"), self.errors[0])

    @cached_property
    def found_attacks(self) -> dict[int, FoundAttack]:
        """The winners by cell. They are matched by value, since the dataset may be a part of a cube."""
        if not self.searches:
            return {}

        def key(values: Sequence[Any]) -> tuple[str, ...]:
            return tuple(format_value(None if is_unset(value) else value) for value in values)

        names = list(self.searches[0].cell)
        winners = {key([each.scheme, *map(each.cell.get, names)]): each for each in self.searches}
        keys = map(key, zip(*map(self.setting_column, ["scheme", *names]), strict=True))
        return {number: winners[each] for number, each in enumerate(keys) if each in winners}

    @cached_property
    def searched_metrics(self) -> dict[str, str]:
        """The metric that each search maximised, by the attack's label."""
        return {self.column("attack")[number]: each.metric for number, each in self.found_attacks.items()}

    @cached_property
    def ranked_errors(self) -> list[str]:
        """The errors that have a worst case. An attack that was chosen for one error may spare another."""
        searched = self.searched_metrics.values()
        return [error for error in self.errors if not searched or error in searched]

    def aimed_at(self, error: str) -> "Cube":
        """Return the part of the cube without the searches that maximised another metric."""
        attacks = enumerate(self.attacks)
        kept = [place for place, label in attacks if self.searched_metrics.get(label, error) == error]
        return self.select({"attack": kept} if len(kept) < len(self.attacks) else {})

    # The cells

    @cached_property
    def _numbers(self) -> xr.Variable:
        shape = tuple(self.sizes.values())
        return xr.Variable(list(self.sizes), np.arange(math.prod(shape)).reshape(shape))

    def sorted_numbers(self) -> list[int]:
        """Return the numbers of the cells that were run, in the same order for any config."""
        order = {dim: np.argsort(self.dataset.variables[dim].values) for dim in self.sizes}
        numbers = self._numbers.isel(order).values.ravel()
        return numbers[self.trial_counts[numbers] > 0].tolist()

    def _over_cells(self, variable: xr.Variable) -> list[Any]:
        return variable.set_dims(self.sizes).values.ravel().tolist()

    def _column(self, name: str) -> list[Any]:
        """Return a coordinate's value in each cell."""
        return self._over_cells(self.dataset.variables[name])

    def setting_column(self, name: str) -> list[Any]:
        """Return a setting's value in each cell. A tied setting gives its numbers, and not its formula."""
        if name not in self.settings:
            raise Missing(str(unknown_name_error("setting", name, self.settings)))
        return self.column(value_coordinate(name) if name in self.tied else name)

    @cached_property
    def deltas(self) -> list[float]:
        """Each cell's δ, which is a dimension only where the config lists its values."""
        if "delta" in self.settings:
            return self.setting_column("delta")
        return [self.config.get("delta") or 0.1] * math.prod(self.sizes.values())

    def _moved(self, dim: str, position: int) -> list[int]:
        """Return, for each cell, the one that has this position along `dim` and is otherwise the same."""
        return self._over_cells(self._numbers.isel({dim: position}))

    # The trials

    def by_cell(self, name: str) -> Any:
        """Return a variable as it is stored, with shape (cells, seeds)."""
        return self.dataset.variables[name].transpose(..., "seed").values.reshape(-1, self.seeds)

    @cached_property
    def status(self) -> Any:
        return self.by_cell("status")

    @cached_property
    def was_run(self) -> Any:
        return self.status != NOT_RUN

    @cached_property
    def trial_counts(self) -> Indices:
        """The number of trials that were run in each cell."""
        return self.was_run.sum(axis=1)

    def on_grid(self, by_cell: Any) -> xr.Variable:
        """Return one value for each cell, laid out along the cube's dimensions."""
        return xr.Variable(list(self.sizes), np.reshape(by_cell, tuple(self.sizes.values())))

    def seeds_of(self, cell: int) -> Indices:
        """Return a number for each of a cell's seeds. A seed has the same number in every cell."""
        return self._seed_numbers[cell, self._run_in(cell)]

    def values_of(self, cell: int, metric: str) -> Array:
        """Return `values` for the trials that were run in one cell."""
        return self.values(metric)[cell, self._run_in(cell)]

    def _run_in(self, cell: int) -> Any:
        return slice(None) if self.trial_counts[cell] == self.seeds else self.was_run[cell]

    @cached_property
    def _seed_numbers(self) -> Any:
        if self.was_run.all() and not self.is_from_outside:
            return np.broadcast_to(self.dataset.variables["seed"].values, self.status.shape)
        seeds = self.dataset.variables[OWN_SEED if OWN_SEED in self.dataset else "seed"]
        laid_out = seeds.set_dims({**self.sizes, "seed": self.seeds}).values
        numbers = np.zeros(self.status.shape, np.int32)
        numbers[self.was_run] = bootstrap_numbers(laid_out[self.was_run.reshape(laid_out.shape)])
        return numbers

    @cached_property
    def lacked_memory(self) -> set[int]:
        """The cells in which a trial ran out of memory, which says nothing about the scheme's error."""
        failures = json.loads(self.dataset.attrs.get("memory_failures", "[]"))
        return (
            set(np.flatnonzero(np.isin(self.by_cell("failure"), failures).any(axis=1)).tolist())
            if failures
            else set()
        )

    def _values(self, metric: str) -> Array:
        """Return a metric with shape (cells, seeds). A failed trial is infinite, and one not run is NaN."""
        if metric not in self.variables:
            raise Missing(str(unknown_name_error("metric", metric, self.variables)))
        return np.where(self.status == FAILED, np.inf, self.by_cell(metric))

    def reduce(self, metric: str, function: Callable[[Array], Array]) -> Array:
        """Apply a `function` from (..., seeds) to (..., k) to `values`, and return shape (cells, k).

        The function sees only trials that were run. A large, full cube is read in chunks.
        """
        if not self.was_run.all():
            return over_run_trials(function, self.was_run, self._values(metric))
        if self.status.size <= CHUNK_TRIALS:
            return function(self.values(metric))
        from dask.array.core import normalize_chunks

        data = self.dataset[[metric, "status"]]
        free = tuple(-1 if dim == "seed" else "auto" for dim in data["status"].dims)
        chunks = normalize_chunks(free, data["status"].shape, limit=8 * CHUNK_TRIALS, dtype=float)
        data = data.chunk(dict(zip(data["status"].dims, chunks, strict=True)))
        width = function(np.ones((1, 1))).shape[-1]
        reduced = xr.apply_ufunc(
            function,
            data[metric].variable.where(data["status"].variable != FAILED, np.inf),
            input_core_dims=[["seed"]],
            output_core_dims=[["result"]],
            dask="parallelized",
            output_dtypes=[float],
            dask_gufunc_kwargs={"output_sizes": {"result": width}},
        )
        # netCDF4 is not thread-safe.
        return reduced.compute(scheduler="synchronous").values.reshape(-1, width)

    def _quantiles(self, metric: str) -> Array:
        """Return each cell's (1 − δ) quantile of the metric's size, since the metric may be signed."""
        deltas, place = np.unique(self.deltas, return_inverse=True)
        table = self.reduce(
            metric, lambda values: np.stack([quantile(np.abs(values), 1 - each) for each in deltas], axis=-1)
        )
        return table[np.arange(len(table)), place]


def is_unset(value: Any) -> bool:
    """Return whether a value stands for None, which a coordinate stores as NaN or as empty text."""
    return value is None or value != value or value == ""
