"""A model as the planner sees it: its settings, the shape of its samples, and the roots of its code."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from robustsweep.core.annotations import Array
from robustsweep.core.array_checks import as_numbers
from robustsweep.core.calling import bind, name_of, required_by
from robustsweep.core.draw import OFFERED_TO_ATTACKS, Sampler, offered_settings
from robustsweep.core.errors import UserError, describe_with_line, error_context, unknown_name_error
from robustsweep.core.model import ON_TABLE, Model, load_model, model_path
from robustsweep.core.model_parts import FunctionRef
from robustsweep.core.recipes import DataRecipe
from robustsweep.core.scheme import OFFERED_TO_ESTIMATORS
from robustsweep.core.scoring import OFFERED_TO_METRICS, TAKEN_NAMES
from robustsweep.core.settings import settings_of
from robustsweep.sweep.fingerprint.roots import locate
from robustsweep.sweep.study.config import StudyConfig
from robustsweep.sweep.study.limits import Size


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

    def roots(self, functions: Mapping[str, FunctionRef | None]) -> dict[str, tuple[str, Any]]:
        """Find where each function's fingerprint starts, and what `functools.partial` gave it."""
        located = {name: locate(each.function, self._home) for name, each in functions.items() if each}
        return {"import": (self.module, None), **located}

    def root_of(self, entry: Any) -> str:
        return locate(entry, self._home)[0]
