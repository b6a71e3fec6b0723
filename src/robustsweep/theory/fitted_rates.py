"""Each scheme's rate, found from its trials for a user who has no theorem yet."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import Any

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.cube.cells import Cell, Trials
from robustsweep.cube.statistics import quantile, resampled_mean, resampled_quantiles
from robustsweep.theory.power_laws import MOST_TERMS, Law, Measured, fit_laws
from robustsweep.theory.slope_test import NEGLIGIBLE
from robustsweep.theory.wording import exponent_text, listed, setting_text, symbol

CAP_LEVEL = 0.9
_FEWEST_SEEDS = 10
_WORST_MISFIT = 0.1
_WIDEST_REACH = 0.25
_LEAST_INDEPENDENCE = 0.05  # of a setting's logarithm from the others', as a share of its spread


@dataclass(frozen=True)
class FittedRate:
    """One scheme's law in `settings`, while the settings `fixed` keep their values.

    Attributes:
        law: The best one found, even if it does not fit, or None if none could be fitted.
        notes: Sentences on what limits it.
    """

    scheme: str
    metric: str
    fixed: dict[str, Any]
    settings: Sequence[str] = ()
    law: Law | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def subject(self) -> str:
        return ", ".join([self.scheme, *(f"{name} = {value}" for name, value in self.fixed.items())])

    @property
    def fits(self) -> bool:
        return self.law is not None and self.law.misfit <= _WORST_MISFIT

    @property
    def terms(self) -> list[dict[str, Any]]:
        """Each term's constant, and its exponents other than 0 with their 95% intervals."""
        return _terms(self.law, self.settings) if self.law and self.fits else []


def fitted_rates(trials: Trials) -> Iterator[FittedRate]:
    """Yield a rate for each scheme and error, and for each value of a setting that is not a size."""
    names = dict.fromkeys("epsilon" if name == "p" else name for cell in trials.cells for name in cell.place)
    values = {
        name: {cell.settings[name] for cell in trials.cells if cell.settings[name] == cell.settings[name]}
        for name in names
    }
    sizes = [
        name for name in names if name != "delta" and _is_size([cell.settings[name] for cell in trials.cells])
    ]
    others = [name for name in names if name not in sizes and len(values[name]) > 1]
    by_scheme: dict[str, list[Cell]] = defaultdict(list)
    for cell in trials.cells:
        if not cell.lacked_memory:
            by_scheme[cell.scheme.label].append(cell)
    for scheme, own in by_scheme.items():
        names_fixed = others
        if "delta" in others and _ignores_delta(own, trials.errors[0]):
            own = [cell for cell in own if cell.settings["delta"] == own[0].settings["delta"]]
            names_fixed = [name for name in others if name != "delta"]
        groups: dict[tuple[str, ...], list[Cell]] = defaultdict(list)
        for cell in own:
            groups[tuple(setting_text(cell.settings[name]) for name in names_fixed)].append(cell)
        for (fixed, cells), metric in product(groups.items(), trials.errors):
            yield _fit(FittedRate(scheme, metric, dict(zip(names_fixed, fixed, strict=True))), cells, sizes)


def _ignores_delta(cells: list[Cell], metric: str) -> bool:
    """Return whether every δ has the same trials."""
    by_delta = defaultdict(set)
    for cell in cells:
        by_delta[cell.settings["delta"]].add(cell.values(metric).tobytes())
    return all(first == second for first, second in pairwise(by_delta.values()))


def _is_size(values: list[Any]) -> bool:
    is_number = all(type(value) in (int, float) and 0 <= value < math.inf for value in values)
    return is_number and len({value for value in values if value}) > 1


def capped_rms(cell: Cell, metric: str) -> Array:
    """Return the root mean square of the errors, capped at their 0.9 quantile, and then its resamples.

    A quantile of a norm is no power of d over a usual range, whereas its root mean square is. The cap keeps
    heavy tails and a few failures from deciding it.
    """
    sizes = np.abs(cell.values(metric))
    cap = float(quantile(sizes, CAP_LEVEL))
    if len(sizes) < _FEWEST_SEEDS or not NEGLIGIBLE < cap < math.inf or np.isnan(sizes).any():
        return np.array([np.nan])
    squares = np.minimum(sizes / cap, 1) ** 2
    caps = np.minimum(resampled_quantiles(sizes, [CAP_LEVEL], cell.seeds)[0], sizes[np.isfinite(sizes)].max())
    resampled = resampled_mean(squares, cell.seeds) + (1 - CAP_LEVEL) * ((caps / cap) ** 2 - 1)
    return cap * np.sqrt(np.append(squares.mean(), np.maximum(resampled, NEGLIGIBLE)))


def _fit(rate: FittedRate, cells: list[Cell], sizes: list[str]) -> FittedRate:
    under_attacks: dict[tuple[float, ...], list[Array]] = defaultdict(list)
    for cell in cells:
        under_attacks[tuple(cell.settings[name] for name in sizes)].append(capped_rms(cell, rate.metric))
    worst = {
        point: max(errors, key=lambda error: error[0])
        for point, errors in under_attacks.items()
        if not any(np.isnan(error[0]) for error in errors)
    }
    notes = []
    if len({cell.attack.label for cell in cells}) > 1:
        notes.append("Each cell has the error under its worst attack.")
    if left_out := len(under_attacks) - len(worst):
        notes.append(
            f"{left_out} of {len(under_attacks)} cells are left out, since they have under {_FEWEST_SEEDS} "
            "seeds, or an error that is zero, infinite or undefined."
        )
    settings = np.array(list(worst), dtype=float).reshape(len(worst), len(sizes))
    free, tied = _independent(settings, sizes, cells[0])
    if tied:
        notes.append(
            f"The grid cannot tell {listed(map(symbol, tied))} from {listed(map(symbol, free))}, "
            "since they move together. The exponents hold only along that path."
        )
    columns = [sizes.index(name) for name in free]
    laws = fit_laws(Measured(settings[:, columns], np.log(list(worst.values())))) if free else []
    if not laws:
        notes = notes[: -1 if tied else None]
        notes.append("No rate can be fitted: that needs three or more values of a setting such as N.")
        return FittedRate(rate.scheme, rate.metric, rate.fixed, notes=notes)
    return FittedRate(rate.scheme, rate.metric, rate.fixed, free, laws[0], [*_doubts(laws, free), *notes])


def _independent(settings: Array, sizes: list[str], cell: Cell) -> tuple[list[str], list[str]]:
    """Split the settings that vary into some that move freely, and the rest, which follow from those."""
    free, tied, basis = [], [], np.ones((len(settings), 1))
    for name in sorted(sizes, key=lambda name: isinstance(cell.place.get(name), str)):
        column = settings[:, sizes.index(name)]
        if len(np.unique(column[column > 0])) < 2:
            continue
        inside = column > 0
        logs = np.log(np.where(inside, column, 1))
        rest = logs[inside] - basis[inside] @ np.linalg.lstsq(basis[inside], logs[inside])[0]
        if rest.std() < _LEAST_INDEPENDENCE * logs[inside].std():
            tied.append(name)
        else:
            free.append(name)
            basis = np.column_stack([basis, logs])
    return sorted(free, key=sizes.index), tied


def _doubts(laws: list[Law], names: list[str]) -> Iterator[str]:
    law = laws[0]
    if law.misfit > _WORST_MISFIT:
        worst = int(np.argmax(np.abs(law.residuals) - 2 * law.measured.noise))
        place = ", ".join(
            f"{symbol(name)} = {setting_text(float(value))}"
            for name, value in zip(names, law.measured.settings[worst], strict=True)
        )
        yield (
            f"No sum of up to {MOST_TERMS} power laws fits. The best is off by a factor of "
            f"{math.exp(abs(law.residuals[worst])):.2g} at {place}."
        )
        return
    for rival in laws[1:]:
        yield f"The grid cannot tell this from {as_formula(_terms(rival, names))}. Widen it, or add seeds."
    if unsure := [
        symbol(name)
        for name, reach in zip(names, law.reach.T[1:], strict=True)
        if reach.max() > _WIDEST_REACH
    ]:
        yield f"The grid cannot tell nearby exponents of {listed(unsure)} apart. Widen it, or add seeds."


def _terms(law: Law, names: Sequence[str]) -> list[dict[str, Any]]:
    """Return the terms, with the one that leads in most cells first."""
    terms = []
    for term in np.argsort(-law.shares.mean(axis=0)):
        rows = zip(names, law.terms[term, 1:].tolist(), law.reach[term, 1:].tolist(), strict=True)
        used = [(name, value, reach) for name, value, reach in rows if reach]
        terms.append(
            {
                "exponents": {name: round(value, 3) for name, value, _ in used},
                "intervals": {
                    name: [round(value - reach, 3), round(value + reach, 3)] for name, value, reach in used
                },
                "constant": float(f"{law.constants[term]:.3g}"),
            }
        )
    return terms


def as_formula(terms: list[dict[str, Any]]) -> str:
    """Return terms as text, such as `1.2·N^−0.50·d^0.50 + 0.9·ε^1.00`."""
    return " + ".join(
        "·".join(
            [
                f"{term['constant']:.3g}",
                *(f"{symbol(name)}^{exponent_text(value)}" for name, value in term["exponents"].items()),
            ]
        )
        for term in terms
    )
