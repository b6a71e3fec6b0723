"""Plans which data sets are stored for schemes to share. Any other is drawn by each job that needs it."""

from collections import Counter, defaultdict
from functools import partial

from robustsweep.sweep.plan.backlog import Backlog
from robustsweep.sweep.plan.blocks import pack
from robustsweep.sweep.plan.costs import Costs
from robustsweep.sweep.plan.job import Job, Jobs
from robustsweep.sweep.store.index import ByCell, DataIndex, StoredData
from robustsweep.sweep.store.job_specs import GenerateSpec
from robustsweep.sweep.store.paths import unused_name
from robustsweep.sweep.store.seeds import NO_SEEDS, Piece, Seeds, count_trials
from robustsweep.sweep.study.limits import BLOCK_BYTES

# The seconds to read a stored data set: for each, and for each of its bytes. Writing takes twice as long.
_READ_SECONDS, _READ_SECONDS_A_BYTE = 2e-4, 1.5e-9


class DataPlan:
    """The jobs that store data sets.

    `index` has the sets that are stored, and those that `jobs` will store.
    """

    def __init__(self, backlog: Backlog, costs: Costs, job_seconds: float) -> None:
        self._sweep, self._costs, self._job_seconds = backlog.sweep, costs, job_seconds
        self.index = DataIndex(self._sweep.store, self._sweep.snapshot)
        self.jobs: Jobs = {}
        for (_, with_samples), new in self._to_store(backlog).items():
            for pieces in pack(new, partial(self._share, with_samples=with_samples)):
                self._add_job(pieces, with_samples)

    def _to_store(self, backlog: Backlog) -> dict[tuple[str, bool], ByCell]:
        """Choose the studies that keep their samples, in the config's order, while each fits the budget."""
        sweep = self._sweep
        readers = Counter(cell for each in backlog.schemes.values() for cell in each.missing)
        needed: ByCell = defaultdict(Seeds)
        for each in backlog.schemes.values():
            for cell, seeds in each.missing.items():
                if readers[cell] > 1 and not sweep.cells[cell].search:  # Each scheme has its own winner.
                    needed[cell] |= seeds
        for cell in needed:
            needed[cell] -= Seeds((each.start, each.stop) for each in self.index.runs.get(cell, ()))
        room: float = sweep.config.disk_budget - sum(
            path.stat().st_size for path in sweep.store.data.glob("*.npz")
        )
        kinds: dict[tuple[str, bool], ByCell] = defaultdict(dict)
        for study in sweep.parts:
            new = {cell.key: seeds for cell in study.cells if (seeds := needed.pop(cell.key, NO_SEEDS))}
            samples = {
                cell: seeds
                for cell, seeds in new.items()
                if self._pays(cell, readers[cell], with_samples=True)
            }
            size = sum(self._bytes(cell, with_samples=True) * len(seeds) for cell, seeds in samples.items())
            if size > room:
                samples, size = {}, 0
            room -= size
            truths = {
                cell: new[cell]
                for cell in new.keys() - samples.keys()
                if self._pays(cell, readers[cell], with_samples=False)
            }
            # A job imports one user's model at most, so that another's import cannot change its data.
            model = study.model.path if ":" in study.model.name else ""
            kinds[model, True] |= samples
            kinds[model, False] |= truths
        return kinds

    def _pays(self, cell: str, readers: int, with_samples: bool) -> bool:
        """Say whether storing a data set, or its truth alone, is quicker than drawing it for each reader."""
        reading = _READ_SECONDS + _READ_SECONDS_A_BYTE * self._bytes(cell, with_samples)
        return (readers - 1) * self._seconds(cell, with_samples) > (readers + 2) * reading

    def _bytes(self, cell: str, with_samples: bool) -> float:
        size = self._sweep.cells[cell].size
        return size.truth_bytes + (size.sample_bytes if with_samples else 0)

    def _seconds(self, cell: str, with_samples: bool) -> float:
        found = self._sweep.cells[cell]
        return self._costs.draw(found) if with_samples else found.size.truth_seconds

    def _share(self, cell: str, with_samples: bool) -> float:
        return max(
            self._seconds(cell, with_samples) / self._job_seconds,
            self._bytes(cell, with_samples) / BLOCK_BYTES,
        )

    def _add_job(self, pieces: list[Piece], with_samples: bool) -> None:
        sweep = self._sweep
        path, cells = (
            unused_name(sweep.store.data, [pieces, with_samples]),
            [sweep.cells[each.cell] for each in pieces],
        )
        for cell, start, stop in pieces:
            self.index.runs[cell].append(StoredData(str(path), start, stop, with_samples))
        spec = GenerateSpec(
            job=f"generate/{path.stem}",
            code=sweep.code_of(cells),
            inherited=sweep.inherited(cells),
            output=str(path),
            pieces=pieces,
            cells={cell.key: cell.recipe for cell in cells},
            with_samples=with_samples,
        )
        self.jobs[spec.job] = Job(
            spec,
            f"{count_trials(pieces):,} data sets" + ("" if with_samples else ", without their samples"),
            sum(self._seconds(piece.cell, with_samples) * len(piece.seeds) for piece in pieces),
            max(cell.size.job_bytes for cell in cells),
            sum(self._bytes(piece.cell, with_samples) * len(piece.seeds) for piece in pieces),
        )
