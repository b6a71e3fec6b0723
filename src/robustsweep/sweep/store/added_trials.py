"""Gathers the trials that a study added to its grid, from their trial files."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import xarray as xr

from robustsweep.cube.added import AddedRun, History, grid_digest
from robustsweep.cube.added_trials import CellTrials, added_dataset
from robustsweep.sweep.store.job_specs import StoredRun
from robustsweep.sweep.store.trial_files import TrialFile


def gather_added(history: History, stored: Sequence[StoredRun], cube: xr.Dataset) -> xr.Dataset:
    """Return the Dataset of `added.nc`. `stored` says where each of the history's runs is."""
    opened = lru_cache(maxsize=32)(TrialFile.planned)
    by_cell: dict[str, list[tuple[AddedRun, StoredRun]]] = defaultdict(list)
    for run, files in zip(history.runs, stored, strict=True):
        by_cell[run.cell_name].append((run, files))

    def trials_of(runs: list[tuple[AddedRun, StoredRun]]) -> CellTrials:
        seeds = np.unique(np.concatenate([np.arange(run.start, run.stop) for run, _ in runs]))
        values: dict[str, np.ndarray] = defaultdict(lambda: np.full(len(seeds), np.nan))
        winner, cell = None, runs[0][1].cell
        for path, start, stop in (each for _, files in runs for each in files.runs):
            file = opened(path)
            winner = file.header.winner
            stopped = [
                seed for key, seed in (*file.header.stopped, *file.header.out_of_memory) if key == cell
            ]
            for _, own, _, in_file in file.locate(cell, start, stop):
                rows = np.searchsorted(seeds, own)
                values["stopped"][rows] = np.isin(own, stopped)
                for column, name in enumerate(file.header.variables):
                    values[name][rows] = file.table[0][in_file, column]
        won = winner and {name: winner[name] for name in ("attack", "all_options")}
        return CellTrials(runs[0][0], seeds, dict(values), won or None)

    return added_dataset(history, [trials_of(runs) for runs in by_cell.values()], grid_digest(cube))
