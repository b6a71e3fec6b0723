"""What a sweep wants, less what its store holds."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from robustsweep.sweep.plan.older_formats import EarlierTrials, convert, earlier_trials
from robustsweep.sweep.plan.record import config_record
from robustsweep.sweep.plan.searches import SearchPlan
from robustsweep.sweep.store.config_records import ConfigRecord
from robustsweep.sweep.store.index import ByCell, Conditions, TrialIndex, Unconfirmed
from robustsweep.sweep.store.seeds import NO_SEEDS, Seeds
from robustsweep.sweep.store.trial_files import seeds_by_cell
from robustsweep.sweep.study.keys import Scheme, fit_of
from robustsweep.sweep.study.sweep import Sweep


class SchemeBacklog:
    """
    Attributes:
        wanted: The trials that any of the config's studies asks of the scheme.
        to_replay: Stored trials that are wanted, but that a replay must first confirm.
        earlier: The same, in the files of an earlier release. A run converts those before it plans.
        pending: The seeds of both.
        missing: The wanted trials that are neither stored nor pending.
        kept: The trials whose fits are stored, with whichever metrics.
    """

    def __init__(self, sweep: Sweep, scheme: Scheme, wanted: ByCell, conditions: Conditions) -> None:
        self.scheme, self.wanted = scheme, wanted
        store = sweep.store
        self.index = TrialIndex(store, [store.trials / scheme.key], conditions)
        self.missing = _without(wanted, self.index.seeds)
        self.pending: ByCell = defaultdict(Seeds)
        self.to_replay: list[Unconfirmed] = []
        self.earlier: list[EarlierTrials] = []
        self._set_aside([each for each in self.index.unconfirmed if not each.was_refuted])
        # Trials that failed one replay get another in a new context, unless others can take their place.
        self._set_aside([each for each in self.index.unconfirmed if each.was_refuted])
        if self.missing:
            self.earlier = earlier_trials(sweep, scheme, [sweep.cells[cell] for cell in self.missing])
            for each in self.earlier:
                stored = seeds_by_cell(each.file.header.pieces)
                self._hold_back({cell.key: stored[key] for key, cell in each.cells.items()})
        with_fits: Iterable[Path] = ()
        if self.missing and scheme.recipe.keep_estimates:
            with_fits = store.trials.glob(f"{fit_of(scheme.key)}-*")
        self.kept = TrialIndex(store, with_fits, conditions, only_with_fits=True)

    def _set_aside(self, unconfirmed: list[Unconfirmed]) -> None:
        needed = [each for each in unconfirmed if each.seeds & self.missing.get(each.cell, NO_SEEDS)]
        self.to_replay += needed
        for each in needed:
            self._hold_back({each.cell: each.seeds})

    def _hold_back(self, stored: ByCell) -> None:
        for cell, seeds in stored.items():
            if held := seeds & self.missing.get(cell, NO_SEEDS):
                self.pending[cell] |= held
                self.missing[cell] -= held
                if not self.missing[cell]:
                    del self.missing[cell]

    @cached_property
    def to_fit(self) -> ByCell:
        return _without(self.missing, self.kept.seeds)

    @cached_property
    def to_score(self) -> ByCell:
        return _without(self.missing, self.to_fit)


class Backlog:
    def __init__(self, sweep: Sweep) -> None:
        self.sweep = sweep
        self.searches = SearchPlan(sweep)
        self.conditions = Conditions(
            sweep.snapshot, sweep.config.trial_timeout, sweep.memory, self.searches.winners
        )
        wanted: dict[str, ByCell] = defaultdict(lambda: defaultdict(Seeds))
        for study in sweep.parts:
            for scheme in study.schemes:
                for cell in study.cells_of(scheme):
                    wanted[scheme.key][cell.key] |= study.seed_set
        schemes = {scheme.key: scheme for study in sweep.parts for scheme in study.schemes}
        self.schemes = {
            key: SchemeBacklog(sweep, each, wanted[key], self.conditions) for key, each in schemes.items()
        }

    def with_earlier_trials_converted(self) -> "Backlog":
        """Convert the trials of an older format. This writes, so the caller holds the lock."""
        earlier = [own for own in self.schemes.values() if own.earlier]
        for own in earlier:
            convert(self.sweep, own.scheme, [cell for found in own.earlier for cell in found.cells.values()])
        return Backlog(self.sweep) if earlier else self

    @cached_property
    def record(self) -> ConfigRecord:
        return config_record(self.sweep)

    @cached_property
    def searches_come_first(self) -> bool:
        """Say whether a search that is due may find again the winner under which trials are stored."""
        return any(
            self.searches.of(each.scheme, self.sweep.cells[cell]).winner is None
            for each in self.schemes.values()
            for cell in each.index.superseded.intersection(each.missing)
        )


def _without(seeds: ByCell, others: ByCell) -> ByCell:
    return {cell: left for cell in seeds if (left := seeds[cell] - others.get(cell, NO_SEEDS))}
