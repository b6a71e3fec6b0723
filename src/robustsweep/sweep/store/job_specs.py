"""What each job is told to compute. How it is run is in `saved_plan.RunSettings`."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from robustsweep.core.recipes import DataRecipe, SchemeRecipe
from robustsweep.sweep.fingerprint.code import Code
from robustsweep.sweep.fingerprint.dependencies import Dependencies
from robustsweep.sweep.store.index import StoredData, TrialRun
from robustsweep.sweep.store.replays import Covered
from robustsweep.sweep.store.seeds import Piece, Trial

if TYPE_CHECKING:
    from robustsweep.cube.layout import CubeLayout
    from robustsweep.cube.outside import OutsideCube
    from robustsweep.search.cell_search import SearchTask
    from robustsweep.search.space import Candidate

MOST_SHARING = 8  # cells that share clean samples. More would save little, and each adds a piece to a file.
FIRST_TRIALS, PROBES = 3, 7  # A scheme is stopped if a job's first trials fail, and then all the probes.


@dataclass(frozen=True, kw_only=True)
class JobSpec:
    job: str  # its name, "<rule>/<name>"
    code: Code
    # Of the stored results that it starts from, and of the files that the config declares.
    inherited: Dependencies = field(default_factory=Dependencies)
    awaited: list[str] = field(default_factory=list)  # the files that it needs from other jobs of this run

    @property
    def rule(self) -> str:
        """Return the Snakemake rule that runs the job, which is also the name of its module in `jobs/`."""
        return self.job.partition("/")[0]


@dataclass(frozen=True, kw_only=True)
class BlockSpec(JobSpec):
    output: str
    pieces: list[Piece]
    cells: dict[str, DataRecipe]
    stored: dict[str, list[StoredData]] = field(default_factory=dict)
    # For cells that may have the same clean samples, the first cell of their group.
    shares_with: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class GenerateSpec(BlockSpec):
    with_samples: bool


@dataclass(frozen=True, kw_only=True)
class SchemeSpec(BlockSpec):
    scheme: SchemeRecipe
    label: str
    fitted: dict[str, list[TrialRun]] = field(default_factory=dict)  # by cell, kept fits to score again
    winner_file: str | None = None  # of the search that it starts from
    searches: "dict[str, SearchTask]" = field(default_factory=dict)  # by cell
    winners: dict[str, dict[str, Any]] = field(default_factory=dict)  # of those searches, once they are known

    @property
    def fits_a_trial(self) -> int:
        return max((task.fits_a_trial for task in self.searches.values()), default=1)


@dataclass(frozen=True, kw_only=True)
class EstimateSpec(SchemeSpec):
    fingerprints: dict[str, str | None]  # of the scheme and its metrics, for `plan` to say what changed
    sizes: dict[str, float]  # of each cell's data sets
    places: dict[str, str]  # each cell in words, for messages
    checks_repeatability: bool = False
    # To stop early, the trials from across the grid that must fail too: (cell, its recipe, seed).
    probes: tuple[tuple[str, DataRecipe, int], ...] = ()


@dataclass(frozen=True, kw_only=True)
class ReplaySpec(SchemeSpec):
    expected: list[tuple[Trial, str]]  # each with the file that holds it
    covered: list[Covered]
    batch: str
    batch_jobs: int


@dataclass(frozen=True, kw_only=True)
class SearchSpec(SchemeSpec):
    """The job of one search. It has one cell, and seeds of its own in place of pieces."""

    starts: "tuple[Candidate, ...]"
    delta: float
    earlier: list[str]  # checkpoints and unconfirmed searches. The first whose errors reproduce is used.


@dataclass(frozen=True, kw_only=True)
class StageSpec(JobSpec):
    """The job of a stage whose files have fixed names. `key` is a digest of all that goes in."""

    folder: str
    receipt: str
    key: str = ""
    after: dict[str, str] = field(default_factory=dict)  # the stages that it starts from, with their keys


class StoredRun(NamedTuple):
    """Where the trials of one `AddedRun` are."""

    cell: str
    runs: list[TrialRun]


@dataclass(frozen=True, kw_only=True)
class AggregateSpec(StageSpec):
    layout: "CubeLayout"
    cells: list[str]
    places: list[str]  # each cell in words, for messages
    schemes: list[list[str]]  # for each of the cube's schemes its key, or one for each δ that it is given
    libraries: list[str]  # that the user's code names
    runs: list[list[list[TrialRun]]] = field(default_factory=list)  # by the cube's scheme and cell
    history: str = ""  # of a study that ran until its claims were decided, as text
    limits: list[Any] = field(default_factory=list)  # that shaped the history, apart from the study's own
    added_runs: list[StoredRun] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class OutsideSpec(StageSpec):
    """The `aggregate` job of a study whose trials were run elsewhere."""

    config: dict[str, Any]  # the study's keys that its cube records
    files: dict[str, str]  # the table's digest, by its path
    cube: "OutsideCube | None"  # if the plan has read the table


@dataclass(frozen=True, kw_only=True)
class JudgeSpec(StageSpec):
    model: str  # or nothing, for trials that were run elsewhere
    model_schemes: list[str]  # a claim on one of these does not speak of another scheme with that label
    papers: list[list[str]]  # each with its claims; here so that a change to them makes the job due
    config_files: list[str]  # for the `replay` commands that it writes


@dataclass(frozen=True, kw_only=True)
class PlotSpec(StageSpec):
    model: str
    figures: list[str]
    styles: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class ReportSpec(StageSpec):
    contents: str  # as `report.json` holds them
    others_files: list[str] = field(default_factory=list)  # which other configs ask for, and which must stay
