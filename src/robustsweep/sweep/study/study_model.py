"""A model as the planner sees it: its settings, the shape of its samples, and the roots of its code."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from robustsweep.core.annotations import Array
from robustsweep.core.array_checks import as_numbers
from robustsweep.core.calling import bind, name_of, required_by
from robustsweep.core.contamination import budget
from robustsweep.core.draw import OFFERED_TO_ATTACKS, Sampler, offered_settings
from robustsweep.core.errors import UserError, describe_with_line, error_context, unknown_name_error
from robustsweep.core.model import ON_TABLE, Model, load_model, model_path
from robustsweep.core.model_parts import FunctionRef
from robustsweep.core.recipes import DataRecipe
from robustsweep.core.row_order import ROWS_TESTED, dependent_array
from robustsweep.core.scheme import OFFERED_TO_ESTIMATORS
from robustsweep.core.scoring import OFFERED_TO_METRICS, TAKEN_NAMES
from robustsweep.core.settings import settings_of
from robustsweep.sweep.fingerprint.roots import locate
from robustsweep.sweep.study.config import StudyConfig
from robustsweep.sweep.study.limits import Size

# For the test of serial dependence.
_ENOUGH_ROWS = 100
_MOST_CELLS_TESTED = 20


@dataclass(frozen=True)
class SampleShape:
    """What one drawn sample shows of a model."""

    arrays: tuple[str, ...]
    row_factor: float = 1.0
    truth_bytes: int = 0

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


class StudyModel:
    def __init__(self, name: object, *, on_table: bool = False) -> None:
        self._home = model_path(name)
        self._located: dict[int, tuple[Any, tuple[str, Any]]] = {}
        # As cubes and messages show it.
        self.name = self._home if ":" in str(name) else self._home.split(".")[2]
        self.module = self._home.partition(":")[0]
        self.on_table = on_table
        self.path = self._home + ON_TABLE * on_table
        self.model: Model = load_model(self.path)
        with error_context(f"model {self.name}"):
            self.settings = settings_of(self.model)
            taken = {*StudyConfig.model_fields, *TAKEN_NAMES, *OFFERED_TO_METRICS, *OFFERED_TO_ATTACKS}
            for setting in (name for name in self.settings if name in taken or name.endswith("_value")):
                owner = self.settings[setting].declared_by
                raise UserError(f"{owner} has the setting {setting!r}, a name that studies use. Rename it.")
            if on_table and not self.model.data.arrays:
                raise UserError("its `table` model should list its `arrays`: with two, a table has a target.")
            self._check_functions_of_settings()
        self.shape = SampleShape(self.model.data.arrays)

    @property
    def arrays(self) -> tuple[str, ...]:
        return self.shape.arrays

    def _check_functions_of_settings(self) -> None:
        offered = [*self.settings, "epsilon", "settings", *(["table"] if self.on_table else [])]
        data = self.model.data
        for entry in filter(None, [data.check, *data.known_functions.values()]):
            function = entry.load()
            if unknown := required_by(function).difference(offered):
                error = unknown_name_error("setting", min(unknown), offered)
                raise UserError(f"{name_of(function)} asks for an {error}")

    def check(self, cells: Iterable[Mapping[str, Any]], table: Array | None) -> None:
        """Refuse an impossible combination of settings."""
        if self.model.data.check is None:
            return
        function = self.model.data.check.load()
        call = bind(function)
        for settings in cells:
            try:
                call(**offered_settings(settings, table))
            except ValueError as error:
                raise UserError(str(error)) from error
            except Exception as error:
                raise UserError(f"{name_of(function)} failed: {describe_with_line(error)}") from error

    def draw_shape(self, settings: dict[str, Any]) -> SampleShape:
        """Draw one sample to learn its shape, for a model that does not list its `arrays`."""
        with error_context(f"model {self.name}"):
            recipe = DataRecipe(model=self.path, arrays=(), settings=settings, attack_options={})
            sampler = Sampler(self.model, recipe)
            truth = sampler.truth(0)
            sample = sampler.clean_sample(truth, 0)
            taken = {*sampler.settings, *OFFERED_TO_METRICS, *OFFERED_TO_ATTACKS, *OFFERED_TO_ESTIMATORS}
            for name in taken.intersection(sample):
                source = name_of(self.model.data.sample.load())
                raise UserError(f"{source} returns an array named {name!r}, which is taken. Rename it.")
        usual = Size(settings["N"], settings["d"]).sample_bytes
        return SampleShape(
            tuple(sample),
            max(sum(array.nbytes for array in sample.values()) / usual, 1.0),
            sum(array.nbytes for array in map(as_numbers, truth) if array is not None),
        )

    def cells_shuffled_by_default(self, cells: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
        """Return some small cells whose rows are shuffled although the user's model does not ask for it."""
        data = self.model.data
        if data.shuffle is not None or data.contamination == "huber" or ":" not in self.name:
            return []
        smallest: dict[str, dict[str, Any]] = {}
        for cell in sorted(cells, key=lambda cell: (cell["N"] < _ENOUGH_ROWS, cell["N"] * cell["d"])):
            if budget(1 - cell["p"], cell["N"]):
                smallest.setdefault(repr([cell[name] for name in cell if name not in ("p", "N", "d")]), cell)
        return list(smallest.values())[:: -1 - len(smallest) // _MOST_CELLS_TESTED]

    def require_independent_rows(self, cells: Iterable[dict[str, Any]]) -> None:
        with error_context(f"model {self.name}"):
            for settings in cells:
                recipe = DataRecipe(model=self.path, arrays=self.arrays, settings=settings, attack_options={})
                sampler, count = (
                    Sampler(self.model, recipe),
                    math.ceil(ROWS_TESTED / max(settings["N"], _ENOUGH_ROWS)),
                )
                if name := dependent_array(
                    [sampler.clean_sample(sampler.truth(seed), seed) for seed in range(count)]
                ):
                    raise UserError(
                        f"neighbouring rows of {name} depend on each other, but rows are shuffled after "
                        "an attack. Write Model(..., shuffle=False) to keep their order, or shuffle=True if "
                        "it does not matter."
                    )

    def roots(self, functions: Mapping[str, FunctionRef | None]) -> dict[str, tuple[str, Any]]:
        """Find where each function's fingerprint starts, and what `functools.partial` gave it."""
        located = {name: self._locate(each.function) for name, each in functions.items() if each}
        return {"import": (self.module, None), **located}

    def root_of(self, entry: Any) -> str:
        return self._locate(entry)[0]

    def _locate(self, entry: Any) -> tuple[str, Any]:
        """Locate an entry once, since its module is no longer imported when the study adds a cell."""
        if id(entry) not in self._located:
            self._located[id(entry)] = entry, locate(entry, self._home)
        return self._located[id(entry)][1]
