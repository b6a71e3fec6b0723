"""One study's rounds: judges what is stored, and grants each open claim its next trials within the budget."""

import math
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from robustsweep.core.errors import UserError
from robustsweep.core.model import find_claims, load_model
from robustsweep.cube.added import AddedRun, History, Step, times
from robustsweep.cube.added_trials import AddedTrials
from robustsweep.cube.cells import trials_of
from robustsweep.cube.reader import Cube, Missing, load_dataset
from robustsweep.cube.schema import CUBE_FILE
from robustsweep.sweep.store.added_trials import gather_added
from robustsweep.sweep.store.assembly import assemble_cube
from robustsweep.sweep.store.job_specs import AggregateSpec, StoredRun
from robustsweep.sweep.store.seeds import Seeds
from robustsweep.sweep.study.added_cells import AddedCells, grid_work, search_work, work_of
from robustsweep.sweep.study.config import SEED_LIMIT
from robustsweep.sweep.study.limits import MAX_TRIALS
from robustsweep.sweep.study.study import Study
from robustsweep.sweep.study.sweep import Additions, Sweep
from robustsweep.theory.claim_tables import blaming_the_claim, names_its_claims
from robustsweep.theory.looks import Look, first_looks, later_look
from robustsweep.theory.next_round import Proposal, Wish, optional_proposals, proposals

_MOST_STEPS = 12  # for one claim and scheme
_MOST_LINES_OF_NEWS = 8
Question = tuple[str, str]  # a claim and a scheme


@dataclass
class _Offer:
    """The part of a proposal that may be run."""

    proposal: Proposal
    runs: list[AddedRun] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)


class Inquiry:
    def __init__(self, sweep: Sweep, study: Study, spec: AggregateSpec) -> None:
        assert study.config.until_decided
        self._study, self._limits = study, study.config.until_decided
        self._cells, self._grid_work = AddedCells(study, sweep.config.memory_limit), grid_work(study)
        model = load_model(study.model.path)
        with tempfile.TemporaryDirectory() as folder:
            assemble_cube(Path(folder), spec, {})
            self._dataset = load_dataset(Path(folder, CUBE_FILE))
        cube = Cube(self._dataset, model.schemes.estimators)
        self._grid, self._adds_lines = trials_of(cube), names_its_claims(cube)
        self._claims = dict(sorted(find_claims(model, study.config.claims).items()))
        self._history = History({name: claim.name for name, claim in self._claims.items()})
        self._parts: list[Study] = []
        # By scheme and cell, the seeds that the grid has or that have been paid for.
        self._paid: dict[tuple[str, str], Seeds] = defaultdict(Seeds)
        for scheme in study.schemes:
            self._paid |= {(scheme.key, cell.key): study.seed_set for cell in study.cells_of(scheme)}
        self._too_large: dict[str, float] = {}  # by scheme, the least work of a trial that was stopped
        self._open: dict[Question, list[_Offer]] = {}  # what each open claim could run next
        self.is_finished = False

    @property
    def additions(self) -> Additions:
        return Additions(self._history, list(self._parts))

    def plan_round(self, stored: Sequence[StoredRun]) -> list[str]:
        """Add the next round, given where the earlier ones' trials are. Returns lines that describe it."""
        history, number = self._history, self._history.rounds + 1
        looks = self._later_looks(stored) if history.steps else self._first_looks()
        for question, look in looks:
            if proposed := self._proposals(question, look):
                self._open[question] = self._offers(question, look, proposed)

        def price(question: Question) -> float:
            return self._price(next((offer.runs for offer in self._open[question] if offer.runs), []))[1]

        # A dear step waits while cheap ones go on, so that a hopeless claim cannot starve the others.
        fair_share = (self._limits.budget - history.work) / (2 * len(self._open) or 1)
        for question in sorted(self._open, key=price):
            if history.rounds == number and price(question) > fair_share:
                continue
            if ending := self._grant(question, self._open.pop(question), number):
                history.endings.setdefault(question[0], {})[question[1]] = ending
        steps = [step for step in history.steps if step.round == number]
        self.is_finished = not steps
        return _news(self._study.name, steps) if steps else []

    def _first_looks(self) -> Iterator[tuple[Question, Look]]:
        for name, claim in self._claims.items():
            try:
                with blaming_the_claim(name, claim):
                    looks = first_looks(claim, self._grid, adds_lines=self._adds_lines)
            except Missing:
                continue
            yield from (((name, look.conclusion.scheme), look) for look in looks)

    def _later_looks(self, stored: Sequence[StoredRun]) -> Iterator[tuple[Question, Look]]:
        history = self._history
        added = AddedTrials(gather_added(history, stored, self._dataset))
        for step in [step for step in history.steps if step.round == history.rounds]:
            for run in (run for run in step.runs if added.cell(run) is None):
                label = run.scheme.base_name
                self._too_large[label] = min(self._too_large.get(label, math.inf), self._trial_work(run))
            claim = self._claims[step.claim]
            with blaming_the_claim(step.claim, claim):
                look = later_look(claim, self._grid, added, history.steps_of(step.claim, step.scheme))
            yield (step.claim, step.scheme), look

    def _proposals(self, question: Question, look: Look) -> list[Proposal]:
        claim, verdict, most = self._claims[question[0]], look.conclusion.verdict, self._limits.max
        with blaming_the_claim(question[0], claim):
            if verdict == "inconclusive":
                return list(proposals(claim, look, len(self._history.steps_of(*question)), most))
            if verdict in ("holds", "tight") and self._adds_lines:
                return list(optional_proposals(claim, look, self._grid, most))
        return []

    def _offers(self, question: Question, look: Look, proposed: list[Proposal]) -> list[_Offer]:
        earlier, offers = self._history.steps_of(*question), []
        has = {cell.name: cell.seeds for cell in look.trials.cells}
        for proposal in proposed if len(earlier) < _MOST_STEPS else ():
            offer, runs = _Offer(proposal), dict[str, AddedRun]()
            attempt = 1 + sum(step.confirms for step in earlier) if proposal.confirms else 0
            for wish in proposal.wishes:
                try:
                    run = self._run_for(wish, has, attempt)
                except UserError as refusal:
                    offer.refusals.append(str(refusal))
                else:
                    if run.stop > runs.get(run.cell_name, run._replace(stop=run.start)).stop:
                        runs[run.cell_name] = run
            offer.runs = list(runs.values())
            offers.append(offer)
        return offers

    def _run_for(self, wish: Wish, has: dict[str, np.ndarray], attempt: int) -> AddedRun:
        """Return the trials that a wish lacks. Each attempt to confirm has seeds that no other trial has."""
        cell, first = wish.cell, self._study.seeds.start
        run = self._cells.completed(
            AddedRun(cell.scheme, cell.attack, dict(cell.place), dict(cell.settings), 0, 0)
        )
        if self._trial_work(run) >= self._too_large.get(run.scheme.base_name, math.inf):
            raise UserError("trials of that size ran out of time or memory, which is no evidence.")
        if attempt:
            start, count = (first + attempt * MAX_TRIALS) % (SEED_LIMIT - MAX_TRIALS), wish.seeds
        else:
            seeds = has.get(run.cell_name, np.empty(0))
            start = first + int(np.sum((first <= seeds) & (seeds < first + MAX_TRIALS)))
            count = max(wish.seeds - len(seeds), 0)
        if start + count > SEED_LIMIT:
            raise UserError("there are no seeds left above the study's.")
        return run._replace(start=start, stop=start + count)

    def _trial_work(self, run: AddedRun) -> float:
        part = self._cells.study(run)
        return work_of(part.schemes[0], part.cells[0])

    def _price(self, runs: Sequence[AddedRun]) -> tuple[int, float]:
        """Return the trials that are not yet paid for, and their work as a multiple of the grid's."""
        trials, work = 0, 0.0
        for part in map(self._cells.study, runs):
            scheme, cell = part.schemes[0], part.cells[0]
            paid = self._paid[scheme.key, cell.key]
            count = len(part.seed_set - paid)
            trials += count
            work += count * work_of(scheme, cell) + (0 if paid else search_work(scheme, cell))
        return trials, work / self._grid_work

    def _grant(self, question: Question, offers: Sequence[_Offer], number: int) -> str | None:
        """Take the first offer that the budget allows, or else return why the claim stays open."""
        steps = self._history.steps
        spent, room = self._history.work, MAX_TRIALS - self._history.trials
        priced = [(offer, *self._price(offer.runs)) for offer in offers if offer.runs]
        for offer, trials, work in priced:
            # An optional step may reopen its claim, so it leaves as much as it takes.
            reserve = work if offer.proposal.is_optional else 0
            if spent + work + reserve <= self._limits.budget and trials <= room:
                confirms, reason = offer.proposal.confirms, offer.proposal.reason
                steps.append(Step(number, *question, confirms, reason, offer.runs, trials, work))
                for part in map(self._cells.study, offer.runs):
                    self._parts.append(part)
                    self._paid[part.schemes[0].key, part.cells[0].key] |= part.seed_set
                return None
        if priced:
            _, trials, work = priced[0]
            if trials > room:
                return f"The next round would pass the limit of {MAX_TRIALS:,} trials."
            return (
                f"The next round needs {trials:,} trials, or {times(work)} times the grid's work: "
                f"set `until_decided: {{budget: {math.ceil(1.1 * (spent + work))}}}` or more."
            )
        if refusals := [refusal for offer in offers for refusal in offer.refusals]:
            return f"The next cell was not added: {refusals[0]}"
        if len(self._history.steps_of(*question)) >= _MOST_STEPS:
            return f"{_MOST_STEPS} rounds did not settle it."
        return None


def _news(study: str, steps: Sequence[Step]) -> list[str]:
    trials, work = sum(step.trials for step in steps), sum(step.work for step in steps)
    lines = [f"  {step.claim} for {step.scheme}: {step.reason}" for step in steps[:_MOST_LINES_OF_NEWS]]
    if len(steps) > len(lines):
        lines.append(f"  and {len(steps) - len(lines)} more, which rounds.csv will list")
    return [
        f"{study}, round {steps[0].round}: {trials:,} trials, {times(work)} times the grid's work",
        *lines,
    ]
