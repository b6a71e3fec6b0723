"""Resolves one study of a config into its cells and schemes."""

import hashlib
import math
import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from robustsweep.core.annotations import Array, Count
from robustsweep.core.errors import UserError, error_context
from robustsweep.core.model import builtin_models, find_claims
from robustsweep.core.options import coerce, format_value, with_known_keys
from robustsweep.sweep.fingerprint.codebase import Codebase
from robustsweep.sweep.fingerprint.dependencies import Dependencies, Dependency
from robustsweep.sweep.fingerprint.digests import digest
from robustsweep.sweep.fingerprint.files import file_digest
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.seeds import Seeds
from robustsweep.sweep.store.writing import read_json
from robustsweep.sweep.study.config import (
    Config,
    StudyConfig,
    as_list,
    require_mapping,
    seed_range,
    validated,
)
from robustsweep.sweep.study.grid import LEADING_AXES, Grid
from robustsweep.sweep.study.keys import Cell, Keys, Scheme
from robustsweep.sweep.study.limits import Size, check_cell_fits, check_size
from robustsweep.sweep.study.search_cells import searched_cells, with_searches_for_claims
from robustsweep.sweep.study.signatures import check_metrics
from robustsweep.sweep.study.study_model import SampleShape, StudyModel
from robustsweep.sweep.study.styles import chosen_styles
from robustsweep.sweep.study.until_decided import until_decided
from robustsweep.sweep.study.variants import (
    NO_ATTACK,
    AttackVariant,
    SchemeVariant,
    attack_variants,
    scheme_variants,
)


@dataclass(frozen=True, kw_only=True)
class Study:
    name: str
    digest: str  # of the study as it is written
    config: StudyConfig
    model: StudyModel
    grid: Grid
    attacks: list[AttackVariant]
    axes: list[str]  # p, N, d, then what was given as a list
    cells: list[Cell]  # in C order over those
    deltas: list[float]  # each cell's
    variants: list[SchemeVariant]  # the cube's schemes
    schemes: list[Scheme]  # those that run; a variant that is given δ has one for each value
    seeds: range
    table: Array | None
    table_file: Dependencies
    notes: list[str]
    claim_roots: dict[str, str]
    figure_roots: dict[str, tuple[str, Any]]
    keys: Keys
    held_roots: dict[str, str]  # of the claims whose hypotheses hold a search

    def scheme_for(self, variant: SchemeVariant) -> Scheme:
        return _scheme(self.keys, self.config, variant)

    def labels(self, axis: str) -> list[Any]:
        return [attack.label for attack in self.attacks] if axis == "attack" else self.grid.labels(axis)

    @property
    def shape(self) -> list[int]:
        return [len(self.labels(axis)) for axis in self.axes]

    @property
    def trials(self) -> int:
        return sum(len(self.cells_of(scheme)) for scheme in self.schemes) * len(self.seeds)

    def cells_of(self, scheme: Scheme) -> list[Cell]:
        """Return the distinct cells in which a scheme runs. Cells that differ only in δ have one key."""
        return self._cells_by_delta[scheme.variant.passed["delta"] if scheme.variant.is_given_delta else None]

    @cached_property
    def _cells_by_delta(self) -> dict[float | None, list[Cell]]:
        by_delta: dict[float | None, dict[str, Cell]] = defaultdict(dict)
        for cell, delta in zip(self.cells, self.deltas, strict=True):
            by_delta[None][cell.key] = by_delta[delta][cell.key] = cell
        return {delta: list(cells.values()) for delta, cells in by_delta.items()}

    @property
    def searched(self) -> list[tuple[Scheme, Cell]]:
        """Each scheme, with each cell in which its attack is searched for."""
        return [(scheme, cell) for scheme in self.schemes for cell in self.cells_of(scheme) if cell.search]

    def runs_in(self, scheme: Scheme, number: int) -> bool:
        """Return whether this is the scheme that runs for its variant in the cell with this number."""
        return not scheme.variant.is_given_delta or scheme.variant.passed["delta"] == self.deltas[number]

    @property
    def styles(self) -> dict[str, Any]:
        """Return the labels and colours that the config chooses."""
        return {
            "scheme": chosen_styles((each.variant.record, each.variant.style) for each in self.schemes),
            "attack": chosen_styles((each.record, each.style) for each in self.attacks),
        }

    @property
    def seed_set(self) -> Seeds:
        return Seeds([(self.seeds.start, self.seeds.stop)])


class StudyReader:
    def __init__(self, config: Config, store: Store, codebase: Codebase) -> None:
        self.config, self.store, self.codebase = config, store, codebase
        self.shapes: dict[str, dict[str, Any]] = {}

    def study(self, name: str, given: Any) -> Study:
        lowered = {str(key).lower(): value for key, value in require_mapping(given).items()}
        if "model" not in lowered:
            raise UserError(
                f"the key 'model' is missing. Choose from: {', '.join(builtin_models())}, or name your own. "
                "Trials that were run elsewhere go in a config's `trials`, or to `robustsweep.judge`."
            )
        model = StudyModel(lowered["model"], on_table=lowered.get("table") is not None)
        grid_keys = [*model.settings, "epsilon"]
        given = with_known_keys("key", given, [*grid_keys, *StudyConfig.model_fields]) | {"model": model.name}
        if isinstance(given.get("delta"), list | Mapping):
            grid_keys.append("delta")
        config = validated(StudyConfig, {key: value for key, value in given.items() if key not in grid_keys})
        seeds = seed_range(config.seeds)
        table_file = _table_file(config.table)
        table, notes = _read_table(config.table, model, given) if model.on_table else (None, [])
        grid = Grid(model.settings, {key: given[key] for key in given if key in grid_keys}, config.delta)
        keys = Keys(self.codebase, model)
        sizes = self._sizes(keys, grid, table)

        attacks = _attacks(
            model, config.attack, grid, has_share=not given.keys().isdisjoint({"p", "epsilon"})
        )
        if table is None:
            self._check_row_order(keys, grid)
        variants = scheme_variants(model, config.schemes, grid)
        with error_context("metrics"):
            if bare := [metric for metric in config.metrics if ":" not in metric]:
                raise UserError(
                    f"name {bare[0]!r} as module:function. The model's own metrics are always recorded."
                )
            check_metrics(model, config.metrics)
        with error_context("claims"):
            attacks, search_notes = with_searches_for_claims(model, config, grid, attacks, variants)
        held = [each.search.within for each in attacks if each.search and each.search.within]
        count = len(grid.cells) * len(attacks)
        check_size(count * len(variants) * (seeds.stop - seeds.start), count)

        listed = set(grid.axes)
        if _is_swept(config.attack) or len(attacks) > 1:
            listed.add("attack")
        axes = [*LEADING_AXES, *(key for key in given if key in listed and key not in LEADING_AXES)]
        held_roots = _claim_roots(model, held)
        cells, deltas = _cells(keys, grid, sizes, attacks, axes, table, held_roots)
        with error_context("until_decided"):
            config = config.model_copy(
                update={"until_decided": until_decided(config, model, variants, attacks)}
            )
        running = [
            variant.at_delta(delta)
            for variant in variants
            for delta in (dict.fromkeys(deltas) if variant.is_given_delta else deltas[:1])
        ]
        return Study(
            name=name,
            digest=digest(repr(given)),
            config=config,
            model=model,
            grid=grid,
            attacks=attacks,
            axes=axes,
            cells=cells,
            deltas=deltas,
            variants=variants,
            schemes=[_scheme(keys, config, variant) for variant in running],
            seeds=seeds,
            table=table,
            table_file=table_file,
            notes=notes + search_notes + _notes(model, attacks) + _delta_notes(grid, variants),
            claim_roots=_claim_roots(model, config.claims),
            figure_roots=model.roots(model.model.presentation.figures),
            keys=keys,
            held_roots=held_roots,
        )

    def _sizes(self, keys: Keys, grid: Grid, table: Array | None) -> list[Size]:
        """Check each cell, and return the size of its data sets."""
        model = keys.model

        def sizes() -> list[Size]:
            extra = model.shape.truth_bytes + (0 if table is None else 8 * len(table))
            found = [
                Size(cell["N"], cell["d"], model.shape.row_factor, extra, ":" not in model.name)
                for cell in grid.cells
            ]
            check_cell_fits(max(found, key=lambda size: size.trial_bytes), self.config.memory_limit)
            return found

        found = sizes()
        model.check(grid.cells, table)
        if model.arrays:
            return found
        model.shape = self._shape(keys, min(grid.cells, key=lambda cell: cell["N"] * cell["d"]))
        return sizes()

    def _check_row_order(self, keys: Keys, grid: Grid) -> None:
        """Refuse to shuffle dependent rows, unless the model asks for that. The store remembers a pass."""
        model = keys.model
        if cells := model.cells_shuffled_by_default(grid.cells):
            key = digest(["row order", model.path, keys.data_code(None).digest, cells])
            if key not in self.shapes and not read_json(self.store.shape(key)):
                model.require_independent_rows(cells)
            self.shapes[key] = {"has_independent_rows": True}

    def _shape(self, keys: Keys, settings: dict[str, Any]) -> SampleShape:
        """Return the shape of the model's samples.

        It is stored, so that an idle plan runs no user's function.
        """
        key = digest([keys.model.path, keys.data_code(None).digest, settings])
        if key not in self.shapes:
            self.shapes[key] = read_json(self.store.shape(key)) or keys.model.draw_shape(settings).as_json()
        shape = SampleShape(**self.shapes[key])
        return replace(shape, arrays=tuple(shape.arrays))


def _scheme(keys: Keys, config: StudyConfig, variant: SchemeVariant) -> Scheme:
    return keys.scheme(
        variant, trace=config.trace, keep_estimates=config.keep_estimates, metrics=config.metrics
    )


def _table_file(entry: Any) -> Dependencies:
    """Return the table's file, by which `report` and `--watch` see an edit.

    The cells' keys hold its numbers.
    """
    path = entry.get("path") if isinstance(entry, Mapping) else entry
    names = [os.path.expanduser(path)] if isinstance(path, str) else []  # noqa: PTH111
    return Dependencies({Dependency("file", name): file_digest(name) for name in names})


def _read_table(entry: Any, model: StudyModel, given: dict[str, Any]) -> tuple[Array, list[str]]:
    """Read the study's table, and set d in `given`."""
    from robustsweep.datafile.study import read_study_table  # pandas is slow to import

    has_target = len(model.arrays) > 1
    table, notes = read_study_table(entry, needs_target=has_target)
    d = table.shape[1] - has_target
    if [coerce("d", value, Count) for value in as_list(given.setdefault("d", d))] != [d]:
        raise UserError(f"d is {given['d']}, but the table gives d = {d}. Leave d out.")
    return table, notes


def _attacks(model: StudyModel, entries: Any, grid: Grid, *, has_share: bool) -> list[AttackVariant]:
    if entries is not None and not has_share:
        raise UserError("an attack is named, but no share of outliers. Add the key 'epsilon' or 'p'.")
    default = next(iter(model.model.data.attacks), None)
    if entries is not None or (default and has_share):
        return attack_variants(model, default if entries is None else entries, grid)
    if any(cell["p"] < 1 for cell in grid.cells):
        raise UserError(
            "some rows are to be outliers, but there is no attack. Add `attack: worst` to search for one, "
            "or name your own as `attack: module:function`."
        )
    return [NO_ATTACK]


def _notes(model: StudyModel, attacks: list[AttackVariant]) -> list[str]:
    notes = [
        f"The option {option} of the attack {attack.name} is {format_value(value)}, and does not follow the "
        "setting of that name. Without a default, the attack would be given the setting."
        for attack in attacks
        for option, value in attack.resolved.items()
        if option in (*model.settings, "epsilon") and option not in attack.given and not attack.search
    ]
    if attacks == [NO_ATTACK] and model.model.data.attacks:
        notes.append("Neither epsilon nor p is given, so no row is attacked.")
    return list(dict.fromkeys(notes))


def _delta_notes(grid: Grid, variants: list[SchemeVariant]) -> list[str]:
    once = ", ".join(variant.label for variant in variants if not variant.is_given_delta)
    if len(set(grid.deltas)) == 1 or not once:
        return []
    return [f"δ is not given to {once}, so the cube repeats the same trials wherever only δ differs."]


def _is_swept(attack: Any) -> bool:
    values = attack.values() if isinstance(attack, Mapping) else [attack]
    return any(isinstance(value, list) for value in values)


def _cells(
    keys: Keys,
    grid: Grid,
    sizes: list[Size],
    attacks: list[AttackVariant],
    axes: list[str],
    table: Array | None,
    claim_roots: dict[str, str],
) -> tuple[list[Cell], list[float]]:
    """Return the cells in C order over the axes, and each one's δ."""
    table_key = None if table is None else digest([table.shape, hashlib.sha256(table.tobytes()).hexdigest()])

    def under(attack: AttackVariant) -> list[Cell]:
        if attack.search:
            return searched_cells(keys, grid, under(NO_ATTACK), attack, attacks, claim_roots)
        return [
            keys.cell(each, attack, table_key, size) for each, size in zip(grid.cells, sizes, strict=True)
        ]

    cells = [cell for same_settings in zip(*map(under, attacks), strict=True) for cell in same_settings]
    order = np.arange(math.prod(grid.shape) * len(attacks)).reshape(*grid.shape, len(attacks))
    indices = np.moveaxis(order, -1, [*axes, "attack"].index("attack")).ravel().tolist()
    return [cells[index] for index in indices], [grid.deltas[index // len(attacks)] for index in indices]


def _claim_roots(model: StudyModel, names: list[str] | None) -> dict[str, str]:
    with error_context("claims"):
        # sample_size.csv has a column for each claim that gives a sample size, whether or not it is judged.
        sized = {
            name: each for name, each in model.model.theory.claims().items() if getattr(each, "samples", None)
        }
        claims = sized | find_claims(model.model, names)
    home = model.model.theory.claim_source

    def root(name: str) -> str:
        if ":" in name:
            return name
        return f"{home}:{name}" if isinstance(home, str) else model.root_of(claims[name])

    return {"": model.module} | {name: root(name) for name in claims}
