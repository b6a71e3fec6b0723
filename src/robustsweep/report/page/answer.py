"""Says which scheme of a study is best, where and by how much, for the page and the terminal."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from tabulate import tabulate

from robustsweep.core.annotations import Mask
from robustsweep.core.status import CAPPED, FAILED
from robustsweep.cube.statistics import quantile
from robustsweep.report.labels import counted, number, setting, settings, uncapitalised
from robustsweep.report.mathematics import as_plain_text
from robustsweep.report.page.answer_file import Answer
from robustsweep.report.page.what_broke import what_broke
from robustsweep.report.slices import evenly_spaced
from robustsweep.report.study_view import StudyView
from robustsweep.report.tables.ranking import Ranking, ratio

MOST_NAMED = 3
MOST_LISTED_VALUES = 4
TERMINAL_ROWS, TERMINAL_COLUMNS = 12, 6
FEWEST_SEEDS = 6  # for a sign test at 5%
LEVEL = 1.02  # Largest ratios this close to the recommended scheme's make no practical difference.
WORTH_A_GUESS = 2.0  # A scheme that is told ε is recommended only if it is this many times better.


def answer_of(study: StudyView, rankings: Sequence[Ranking]) -> Answer:
    """Put the ranking of each error into words."""
    wordings = [_Wording(replace(study, cube=study.cube.aimed_at(each.metric)), each) for each in rankings]
    recommendation = wordings[0].recommendation() if wordings and study.cube.is_of_table else ()
    return Answer(
        findings=[[as_plain_text(sentence) for sentence in each.findings()] for each in wordings],
        recommendation=as_plain_text(" ".join(recommendation)),
        terminal_tables=[as_plain_text(each.terminal_table()) for each in wordings],
        searches=list(map(as_plain_text, what_broke(study))),
    )


def _factor(value: float) -> str:
    return f"{value:.2f}" if value < 1.995 else number(value, 2, zeros=True)


def _upper_factor(value: float) -> str:
    """Format a factor rounded up, so that "never more than" is true."""
    step = 0.01 if value < 2 else 10 ** (np.floor(np.log10(value)) - 1)
    return _factor(np.ceil(round(value / step, 9)) * step)


class _Wording:
    def __init__(self, study: StudyView, ranking: Ranking) -> None:
        self.study, self.cube, self.ranking = study, study.cube, ranking
        self.schemes = list(self.cube.schemes.values())
        self.names = [study.label("scheme", name) for name in ranking.schemes]
        self.error = uncapitalised(self.cube.long_name(ranking.metric))
        self.axes = {dim: study.shown_values(dim) for dim in ranking.dims}
        self.shape = [len(values) for values in self.axes.values()]
        self.cells = len(ranking.cells)
        self._failures = self._by_scheme((self.cube.status == FAILED).sum(axis=1))

    def at(self, cell: int) -> str:
        """Return a phrase such as ` at N = 100`, or nothing in a study of one cell."""
        places = zip(self.axes.items(), np.unravel_index(self.ranking.cells[cell], self.shape), strict=True)
        shown = {self.study.shown_name(dim): values[at] for (dim, values), at in places if len(values) > 1}
        return f" at {settings(shown)}" if shown else ""

    def where(self, cells: Mask) -> str:
        """Return a phrase such as `in 4 of 8 cells (attack = rival)`, with the settings if they say which."""
        if cells.all():
            return "in both cells" if self.cells == 2 else f"in all {self.cells:,} cells"
        grid = np.zeros(self.shape, dtype=bool)
        grid.flat[self.ranking.cells[cells]] = True
        kept = [np.unique(places) for places in np.nonzero(grid)]
        narrowed = {
            dim: self.study.ascending(dim, [setting(values[each]) for each in places])
            for (dim, values), places in zip(self.axes.items(), kept, strict=True)
            if len(places) < len(values)
        }
        text = f"in {cells.sum():,} of {self.cells:,} cells"
        is_box = cells.any() and grid[np.ix_(*kept)].all()
        if not is_box or any(len(values) > MOST_LISTED_VALUES for values in narrowed.values()):
            return text
        listed = {self.study.shown_name(dim): " or ".join(values) for dim, values in narrowed.items()}
        return f"{text} ({settings(listed)})"

    def findings(self) -> Iterator[str]:
        """Yield the sentences on which scheme is best. The first can stand alone."""
        if self.cells:
            yield from self._ranked()
        else:
            yield "No cell has trials of every scheme, so they are not ranked."
        run = int((self._by_scheme(self.cube.trial_counts) > 0).any(axis=0).sum())
        if 0 < self.cells < run:
            yield f"The ranking leaves out {run - self.cells:,} of {run:,} cells, which lack some scheme."
        failures = self._failures.sum(axis=1)
        if counts := [f"{failures[each]:,} of {self.names[each]}" for each in np.flatnonzero(failures)]:
            listed = ", ".join(counts if len(counts) <= MOST_NAMED else [*counts[:MOST_NAMED], "and more"])
            yield f"Some trials failed, and count as infinite errors: {listed}."

    def _by_scheme(self, by_cell: np.ndarray) -> np.ndarray:
        """Return a value for each of the cube's cells with a row for each scheme, whether ranked or not."""
        return self.cube.on_grid(by_cell).transpose("scheme", ...).values.reshape(len(self.names), -1)

    def _ranked(self) -> Iterator[str]:
        ranking = self.ranking
        first, *others = ranking.order
        if np.isinf(ranking.medians[ranking.order]).all():
            yield f"No scheme has a finite median {self.error}."
        elif others:
            yield from self._comparison(first, others)
        else:
            yield self._alone(first)
        if others and self.schemes[first].told_clean_fraction:
            yield f"{self.names[first]} was told the share of outliers."
        status = self.cube.dataset.variables["status"].isel(scheme=first).values
        if capped := int((status == CAPPED).sum()):
            yield f"{self.names[first]} did not converge in {counted(capped, 'trial')}."

    def _alone(self, scheme: int) -> str:
        medians = self.ranking.medians
        text = f"{self.names[scheme]} has a median {self.error} of {_span(medians[scheme], number)}"
        if self.ranking.is_oracle.any():
            oracle = int(self.ranking.is_oracle.argmax())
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
            where = self.where(won) if won.all() else f"{self.where(won)}, and {self._at_worst(first)}"
            yield f"{name} ranks first: its median {self.error} is the smallest {where}.{doubt}"
            if (cell := self._largest_lead(first)) is not None:
                yield f"Its largest lead is{self.at(cell)}: {self._lead(first, cell)}."
        leads = [(other, cell) for other in others if (cell := self._largest_lead(other)) is not None]
        for other, cell in leads[: MOST_NAMED - 1]:
            clear = ranking.is_clear & (ranking.places[0] == other)
            where = f"{self.where(clear)}, most{self.at(cell)}" if clear.sum() > 1 else self.where(clear)
            yield f"{self.names[other]} is clearly the best {where}: {self._lead(other, cell)}."
        # The user's own estimators are named by their import paths.
        own = min((each for each in ranking.order if ":" in self.schemes[each].estimator), default=first)
        if own != first and (ratios := ranking.ratios[own]).max() > 1:
            where = f",{self.at(int(ratios.argmax()))}" if self.cells > 1 else ""
            size = (
                "infinite" if np.isinf(ratios.max()) else f"up to {_factor(ratios.max())} times the smallest"
            )
            place = f"{ranking.order.index(own) + 1} of {len(ranking.order)}"
            yield f"{self.names[own]} ranks {place}. Its error is {size}{where}."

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
        if (seeds := int(ranking.was_run[[first, second]].sum(axis=-1).min(axis=0).max())) < FEWEST_SEEDS:
            return f" With {counted(seeds, 'seed')}, that may be chance."
        return f" Its lead over {self.names[second]} is within Monte Carlo error."

    def _largest_lead(self, scheme: int) -> int | None:
        """Return the cell of a scheme's largest lead, among those in which it is clearly the best."""
        ranking = self.ranking
        clear = ranking.is_clear & (ranking.places[0] == scheme)
        return int(np.where(clear, ranking.margins, 0).argmax()) if clear.any() else None

    def _lead(self, scheme: int, cell: int) -> str:
        ranking = self.ranking
        second = next(each for each in ranking.places[:, cell] if each != scheme)
        own, other = (number(ranking.medians[each, cell], zeros=True) for each in (scheme, second))
        factor = ranking.ratios[second, cell]
        lead = f"{own} against {other} for {self.names[second]}"
        return f"{lead}, a factor of {_factor(factor)}" if np.isfinite(factor) else lead

    def recommendation(self) -> Iterator[str]:
        """Recommend a scheme. A real table's ε is unknown, so a scheme that is told it must win by far."""
        ranking, told = self.ranking, [scheme.told_clean_fraction for scheme in self.schemes]
        usable = [
            each for each in ranking.order if not (ranking.failed[each].any() or self.schemes[each].oracle)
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
        behind = usable[usable.index(choice) + 1 :]
        if level := [each for each in behind if largest[each] <= LEVEL * largest[choice]]:
            yield f"{self.names[level[0]]} does about as well."
        yield "This holds for the attacks and the shares of outliers that were tried."

    def _entry(self, scheme: int, median: float) -> str:
        is_breakdown = np.isinf(median) and not self._failures[scheme].any()
        return "breaks down" if is_breakdown else number(median, zeros=True)

    def terminal_table(self) -> str:
        """Tabulate the schemes along the longest axis, each at its worst over the other settings."""
        ranking, study = self.ranking, self.study
        dim = max(
            self.axes, key=lambda each: (len(self.axes[each]) > 1, each != "attack", len(self.axes[each]))
        )
        values = self.axes[dim]
        medians = self._by_scheme(
            self.cube.reduce(ranking.metric, lambda own: quantile(np.abs(own), 0.5)[..., None])
        )
        by_axis = np.moveaxis(medians.reshape(-1, *self.shape), ranking.dims.index(dim) + 1, 1)
        largest = np.fmax.reduce(by_axis.reshape(*by_axis.shape[:2], -1), axis=2)
        columns = study.ascending(dim, evenly_spaced(len(values), min(len(values), TERMINAL_COLUMNS)))
        order = [*ranking.order, *np.flatnonzero(ranking.is_oracle)] if self.cells else range(len(self.names))
        rows = sorted(order[:TERMINAL_ROWS])
        table = tabulate(
            [
                [
                    as_plain_text(self.names[row]),
                    *(self._entry(row, each) for each in largest[row, columns]),
                ]
                for row in rows
            ],
            []
            if dim in self.cube.absent
            else [study.shown_name(dim), *(as_plain_text(setting(values[column])) for column in columns)],
            tablefmt="plain",
            disable_numparse=True,
            colalign=["left", *["right"] * len(columns)],
        )
        others = [
            f"{len(each)} attacks"
            if other == "attack"
            else f"{len(each)} values of {study.shown_name(other)}"
            for other, each in self.axes.items()
            if other != dim and len(each) > 1
        ]
        title = f"Median {self.error}"
        if others:
            title += f", under the worst of the {' and '.join(others)}"
            if not self.cube.trial_counts.all():
                title += ", as far as they were run"
        if len(rows) < len(self.names):
            title += f"; the {'best' if self.cells else 'first'} {len(rows)} of {len(self.names)} schemes"
        return f"{title}\n{table}"


def _span(values: np.ndarray, format_number: Callable[[float], str]) -> str:
    return " to ".join(dict.fromkeys(format_number(each) for each in (values.min(), values.max())))
