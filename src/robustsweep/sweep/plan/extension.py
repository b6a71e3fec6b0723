"""Extends the studies that run until their claims are decided.

Each round follows from the stored trials alone. So every executor gives the same rounds, and a run that
was killed finds its way back through them without running a trial again.
"""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from robustsweep.core.errors import UserError
from robustsweep.cube.added import ADDED_FILE, History
from robustsweep.sweep.plan.backlog import Backlog
from robustsweep.sweep.plan.stages import StagePlan, aggregate_spec
from robustsweep.sweep.store.index import runs_within
from robustsweep.sweep.store.seeds import NO_SEEDS
from robustsweep.sweep.study.added_cells import AddedCells
from robustsweep.sweep.study.study import Study
from robustsweep.sweep.study.sweep import Additions, Sweep

if TYPE_CHECKING:
    from robustsweep.sweep.plan.inquiry import Inquiry


class Extension:
    """The rounds of one run's studies.

    Attributes:
        news: A description of each round that was planned since the list was last emptied.
    """

    def __init__(self, sweep: Sweep) -> None:
        self._studies = [study for study in sweep.studies if study.config.until_decided]
        self.of_last_run = {
            study.name: found for study in self._studies if (found := _last_run(sweep, study))
        }
        self._inquiries: dict[str, Inquiry] = {}
        self._files_judged: dict[str, set[str]] = {}
        self._fresh: dict[str, Additions] | None = None
        self.news: list[str] = []

    @property
    def is_finished(self) -> bool:
        return all(map(self.has_finished, self._studies))

    def has_finished(self, study: Study) -> bool:
        inquiry = self._inquiries.get(study.name)
        return study.name in (self._fresh or ()) or bool(inquiry and inquiry.is_finished)

    def backlog(self, sweep: Sweep) -> Backlog:
        """Go through as many rounds as the stored trials allow, and return what is due after them."""
        if self._fresh is None:
            backlog = Backlog(replace(sweep, additions=self.of_last_run))
            if any(own.pending for own in backlog.schemes.values()):
                return backlog  # so that one round of replays covers all the last run's rounds
            self._fresh = self._still_fresh(backlog)
            if self._fresh.keys() == self.of_last_run.keys() and self.is_finished:
                return backlog
        while True:
            additions = self._fresh | {name: each.additions for name, each in self._inquiries.items()}
            backlog = Backlog(replace(sweep, additions=additions))
            if not [study for study in self._studies if self._advance(backlog, study)]:
                return backlog

    def _still_fresh(self, backlog: Backlog) -> dict[str, Additions]:
        """Return the last run's additions to each study whose verdicts need not be made again."""
        jobs = StagePlan(backlog, {}).jobs if self.of_last_run else {}
        return {
            study.name: self.of_last_run[study.name]
            for study in self._studies
            if study.name in self.of_last_run
            if _is_stored(backlog, study) and not jobs[f"judge/{study.name}"].due
        }

    def _advance(self, backlog: Backlog, study: Study) -> bool:
        """Plan a study's next round if its trials are all stored. Returns whether its additions changed."""
        from robustsweep.sweep.plan.inquiry import Inquiry  # It loads xarray and the judge.

        assert self._fresh is not None
        name = study.name
        if name in self._fresh:
            if _is_stored(backlog, study):
                return False
            del self._fresh[name]
            return True
        files = _files_of(backlog, study)
        if name in self._inquiries and not self._files_judged[name] <= files:
            del self._inquiries[name]  # A file that those trials read was edited during the run.
            return True
        if not _is_stored(backlog, study) or self.has_finished(study):
            return False
        spec, self._files_judged[name] = aggregate_spec(backlog, {}, study), files
        with backlog.sweep.codebase.sources.importing_afresh():
            if name not in self._inquiries:
                self._inquiries[name] = Inquiry(backlog.sweep, study, spec)
            self.news += self._inquiries[name].plan_round(spec.added_runs)
        return True


def with_all_additions(sweep: Sweep) -> Sweep:
    """Return the sweep with each added cell that its next run may use.

    Those are the cells that the stored trials lead to, and until these decide the study, the last run's.
    """
    extension = Extension(sweep)
    additions = dict(extension.backlog(sweep).sweep.additions)
    for name, last in extension.of_last_run.items() if not extension.is_finished else ():
        additions[name] = last._replace(studies=[*last.studies, *additions.get(name, last).studies])
    return replace(sweep, additions=additions)


def _is_stored(backlog: Backlog, study: Study) -> bool:
    return not any(
        part.seed_set - backlog.schemes[scheme.key].index.seeds.get(cell.key, NO_SEEDS)
        for part in (study, *backlog.sweep.added_by(study))
        for scheme in part.schemes
        for cell in part.cells_of(scheme)
    )


def _files_of(backlog: Backlog, study: Study) -> set[str]:
    return {
        run.path
        for part in (study, *backlog.sweep.added_by(study))
        for scheme in part.schemes
        for runs in runs_within(
            backlog.schemes[scheme.key].index.runs, [cell.key for cell in part.cells], part.seeds
        ).values()
        for run in runs
    }


def _last_run(sweep: Sweep, study: Study) -> Additions | None:
    """Read what the last run added, unless the config no longer allows it or the file is damaged."""
    path = sweep.store.results / study.name / ADDED_FILE
    if not path.is_file():
        return None
    from robustsweep.cube.reader import load_dataset

    cells = AddedCells(study, sweep.config.memory_limit)
    with suppress(UserError, LookupError, TypeError, ValueError), sweep.codebase.sources.importing_afresh():
        history = History.from_text(load_dataset(path).attrs["history"])
        return Additions(history, list(map(cells.study, history.runs)))
    return None
