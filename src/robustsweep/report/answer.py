"""Says which scheme of a study is best, where and by how much, for the page and the terminal."""

import json
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from robustsweep.core.annotations import Mask
from robustsweep.core.status import CAPPED
from robustsweep.report.answer_file import Answer
from robustsweep.report.chosen_styles import chosen_in, label_of
from robustsweep.report.design import as_configured, ascending, metric_label
from robustsweep.report.labels import counted, number, setting, settings, uncapitalised
from robustsweep.report.mathematics import as_plain_text
from robustsweep.report.ranking import Ranking, ratio
from robustsweep.report.slices import evenly_spaced

MOST_NAMED = 3
MOST_LISTED_VALUES = 4
TERMINAL_ROWS, TERMINAL_COLUMNS = 12, 6
FEWEST_SEEDS = 6  # for a sign test at 5%
LEVEL = 1.02  # Largest ratios this close to the recommended scheme's make no practical difference.
WORTH_A_GUESS = 2.0  # A scheme that is told ε is recommended only if it is this many times better.


def answer_of(cube: xr.Dataset, rankings: Sequence[Ranking]) -> Answer:
    """There is a ranking for each error."""
    wordings = [_Wording(cube, ranking) for ranking in rankings]
    is_table_study = bool(json.loads(cube.attrs["config"]).get("table"))
    return Answer(
        findings=[[as_plain_text(sentence) for sentence in each.findings()] for each in wordings],
        recommendation=as_plain_text(" ".join(wordings[0].recommendation())) if is_table_study else "",
        terminal_tables=[as_plain_text(each.terminal_table()) for each in wordings],
    )


def _factor(value: float) -> str:
    return f"{value:.2f}" if value < 1.995 else number(value, 2, zeros=True)


def _upper_factor(value: float) -> str:
    """Rounded up, so that "never more than" is true."""
    step = 0.01 if value < 2 else 10 ** (np.floor(np.log10(value)) - 1)
    return _factor(np.ceil(round(value / step, 9)) * step)


class _Wording:
    def __init__(self, cube: xr.Dataset, ranking: Ranking) -> None:
        self.cube, self.ranking = cube, ranking
        self.names = [label_of(chosen_in(cube), "scheme", name) for name in ranking.schemes]
        self.error = uncapitalised(metric_label(cube, ranking.metric))
        self.shape = [cube.sizes[dim] for dim in ranking.dims]
        self.axes = [as_configured(cube, dim) for dim in ranking.dims]
        self.cells = ranking.medians.shape[1]

    def cell(self, index: int) -> str:
        places = zip(self.axes, np.unravel_index(index, self.shape), strict=True)
        return settings({name: values[place] for (name, values), place in places if len(values) > 1})

    def at(self, index: int) -> str:
        return f" at {self.cell(index)}" * (self.cells > 1)

    def where(self, cells: Mask) -> str:
        """Such as `in 4 of 8 cells (attack = rival)`. The settings are named if they pick out those cells."""
        if cells.all():
            return f"in all {self.cells:,} cells"
        grid = cells.reshape(self.shape)
        kept = [np.unique(places) for places in np.nonzero(grid)]
        narrowed = [
            (*axis, places)
            for axis, places in zip(self.axes, kept, strict=True)
            if len(places) < len(axis[1])
        ]
        text = f"in {cells.sum():,} of {self.cells:,} cells"
        if (
            not cells.any()
            or not grid[np.ix_(*kept)].all()
            or any(len(each[2]) > MOST_LISTED_VALUES for each in narrowed)
        ):
            return text
        listed = (
            f"{name} = {' or '.join(ascending(name, [setting(values[each]) for each in places]))}"
            for name, values, places in narrowed
        )
        return f"{text} ({', '.join(listed)})"

    def findings(self) -> Iterator[str]:
        """The first sentence can stand alone."""
        ranking = self.ranking
        first, *others = ranking.order
        if np.isinf(ranking.medians[ranking.order]).all():
            yield f"No scheme has a finite median {self.error}."
        elif others:
            yield from self._comparison(first, others)
        else:
            yield self._alone(first)
        if others and self.cube["told_clean_fraction"].values[first]:
            yield f"{self.names[first]} was told the share of outliers."
        if capped := int((self.cube["status"].variable.isel(scheme=first) == CAPPED).sum()):
            yield f"{self.names[first]} did not converge in {counted(capped, 'trial')}."
        failures = ranking.failed.sum(axis=1)
        if counts := [f"{failures[each]:,} of {self.names[each]}" for each in np.flatnonzero(failures)]:
            listed = ", ".join(counts[:MOST_NAMED]) + ", and more" * (len(counts) > MOST_NAMED)
            yield f"Some trials failed, and count as infinite errors: {listed}."

    def _alone(self, scheme: int) -> str:
        medians = self.ranking.medians
        text = f"{self.names[scheme]} has a median {self.error} of {_span(medians[scheme], number)}"
        for oracle in np.flatnonzero(self.ranking.is_oracle)[:1]:
            factors = _span(ratio(medians[scheme], medians[oracle]), _factor)
            text += f", which is {factors} times that of {self.names[oracle]}"
        return f"{text}."

    def _comparison(self, first: int, others: list[int]) -> Iterator[str]:
        ranking, name = self.ranking, self.names[first]
        won = ranking.smallest_in(first)
        doubt = self._doubt(first, others[0])
        if self.cells == 1 and won[0]:
            yield f"{name} has the smallest median {self.error}: {self._lead(first, 0)}.{doubt}"
        else:
            where = self.where(won) + f", and {self._at_worst(first)}" * (not won.all())
            yield f"{name} ranks first: its median {self.error} is the smallest {where}.{doubt}"
            if (cell := self._largest_lead(first)) is not None:
                yield f"Its largest lead is{self.at(cell)}: {self._lead(first, cell)}."
        leads = [(other, cell) for other in others if (cell := self._largest_lead(other)) is not None]
        for other, cell in leads[: MOST_NAMED - 1]:
            clear = ranking.is_clear & (ranking.places[0] == other)
            where = self.where(clear) + f", most{self.at(cell)}" * bool(clear.sum() > 1)
            yield f"{self.names[other]} is clearly the best {where}: {self._lead(other, cell)}."
        estimators = self.cube["estimator"].values.tolist()
        own = min((each for each in ranking.order if ":" in estimators[each]), default=first)  # the user's
        if own != first and (ratios := ranking.ratios[own]).max() > 1:
            yield (
                f"{self.names[own]} ranks {ranking.order.index(own) + 1} of "
                f"{len(ranking.order)}. Its error is up to {_factor(ratios.max())} times the smallest"
                f"{',' * (self.cells > 1)}{self.at(int(ratios.argmax()))}."
            )

    def _at_worst(self, scheme: int) -> str:
        ratios = self.ranking.ratios[scheme]
        if np.isinf(ratios.max()):
            return f"infinitely larger than the smallest{self.at(int(ratios.argmax()))}"
        return f"never more than {_upper_factor(ratios.max())} times the smallest"

    def _doubt(self, first: int, second: int) -> str:
        ranking = self.ranking
        own, other = ranking.medians[[first, second]]
        if np.allclose(own, other, rtol=1e-9, atol=0):
            return f" It ties with {self.names[second]}."
        if ranking.is_ahead(first, second).any() or (np.isfinite(own) & np.isinf(other)).any():
            return ""
        if self.cube.sizes["seed"] < FEWEST_SEEDS:
            return f" With {counted(self.cube.sizes['seed'], 'seed')}, that may be chance."
        return f" Its lead over {self.names[second]} is within Monte Carlo error."

    def _largest_lead(self, scheme: int) -> int | None:
        """The cell, among those in which it is clearly the best."""
        ranking = self.ranking
        clear = ranking.is_clear & (ranking.places[0] == scheme)
        return int(np.where(clear, ranking.margins, 0).argmax()) if clear.any() else None

    def _lead(self, scheme: int, cell: int) -> str:
        ranking = self.ranking
        second = next(each for each in ranking.places[:, cell] if each != scheme)
        own, other = (number(ranking.medians[each, cell], zeros=True) for each in (scheme, second))
        factor = ranking.ratios[second, cell]
        return f"{own} against {other} for {self.names[second]}" + f", a factor of {_factor(factor)}" * bool(
            np.isfinite(factor)
        )

    def recommendation(self) -> Iterator[str]:
        """On a real table the share of outliers is unknown, so a scheme that is told it must win by far."""
        ranking, told = self.ranking, self.cube["told_clean_fraction"].values
        usable = [
            each
            for each in ranking.order
            if not (ranking.failed[each].any() or self.cube["oracle"].values[each])
        ]
        if not usable or len(ranking.order) < 2:
            yield "No scheme is recommended: that takes two to compare, and one that finishes every trial."
            return
        largest = ranking.ratios.max(axis=1)
        untold = next((each for each in usable if not told[each]), usable[0])
        choice = untold if largest[untold] <= WORTH_A_GUESS * largest[usable[0]] else usable[0]
        yield f"Use {self.names[choice]} for this table."
        worst = "the smallest in every cell" if largest[choice] == 1 else self._at_worst(choice)
        yield f"Its median {self.error} is {worst}."
        if told[choice]:
            yield "It was told the share of outliers, which you would have to guess."
        if untold != choice:
            name, factor = self.names[untold], _factor(largest[untold])
            yield f"The best that needs no guess, {name}, has errors up to {factor} times the smallest."
        for ahead in ranking.order[: ranking.order.index(choice)][:MOST_NAMED]:
            cause = "failed some trials" if ranking.failed[ahead].any() else "was told the share of outliers"
            yield f"{self.names[ahead]} ranks higher, but {cause}."
        for level in [
            each for each in usable[usable.index(choice) + 1 :] if largest[each] <= LEVEL * largest[choice]
        ][:1]:
            yield f"{self.names[level]} does about as well."
        yield "This holds for the attacks and the shares of outliers that were tried."

    def terminal_table(self) -> str:
        """Schemes by the values of the longest axis. An entry is the largest over the other settings."""
        ranking = self.ranking
        axis = max(
            range(len(self.shape)),
            key=lambda each: (self.shape[each] > 1, ranking.dims[each] != "attack", self.shape[each]),
        )
        by_axis = np.moveaxis(ranking.medians.reshape(-1, *self.shape), axis + 1, 1)
        largest = by_axis.reshape(*by_axis.shape[:2], -1).max(axis=2)
        (name, values), count = self.axes[axis], self.shape[axis]
        columns = ascending(name, evenly_spaced(count, min(count, TERMINAL_COLUMNS)))
        rows = sorted([*ranking.order, *np.flatnonzero(ranking.is_oracle)][:TERMINAL_ROWS])
        table = pd.DataFrame(
            [[number(largest[row, column], zeros=True) for column in columns] for row in rows],
            [as_plain_text(self.names[row]) for row in rows],
            pd.Index([as_plain_text(setting(values[column])) for column in columns], name=name),
        )
        others = [
            each for number, (each, values) in enumerate(self.axes) if number != axis and len(values) > 1
        ]
        title = f"Median {self.error}" + f", at its largest over {' and '.join(others)}" * bool(others)
        if len(rows) < len(self.names):
            title += f"; the best {len(rows)} of {len(self.names)} schemes"
        return f"{title}\n{table.to_string()}"


def _span(values: np.ndarray, spell: Callable[[float], str]) -> str:
    return " to ".join(dict.fromkeys(spell(each) for each in (values.min(), values.max())))
