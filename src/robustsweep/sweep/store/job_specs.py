"""What each job is told to do. An order is all that a job reads, apart from data."""

from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar

from robustsweep.core.recipes import DataRecipe, SchemeRecipe
from robustsweep.sweep.fingerprint.code import Code
from robustsweep.sweep.fingerprint.files import FileDigests
from robustsweep.sweep.store.seeds import Piece

if TYPE_CHECKING:
    from robustsweep.cube.layout import CubeLayout
    from robustsweep.search.space import Candidate, SearchSpace
    from robustsweep.sweep.store.paths import Store


@dataclass(frozen=True)
class StoredData:
    """A run of one cell's data sets in one file."""

    path: str
    start: int
    stop: int
    has_samples: bool


@dataclass(frozen=True, kw_only=True)
class JobSpec:
    runs: ClassVar[str]  # the function that carries it out, given the store and the order
    job: str  # its name, "<rule>/<name>"
    code: Code

    def run(self, store: "Store") -> None:
        module, _, name = self.runs.partition(":")
        getattr(import_module(module), name)(store, self)


@dataclass(frozen=True, kw_only=True)
class BlockSpec(JobSpec):
    output: str
    pieces: list[Piece]
    cells: dict[str, DataRecipe]
    timeout: float
    depends: FileDigests
    stored: dict[str, list[StoredData]] = field(default_factory=dict)
    # For cells that may have the same clean samples, the first cell of their group.
    shares_with: dict[str, str] = field(default_factory=dict)
    winner_file: str | None = None  # of the search that it starts from
    in_process: bool = False  # for `simulate`: no child process, timeout or watching of files


@dataclass(frozen=True, kw_only=True)
class SearchSpec(BlockSpec):
    """It has one cell, and seeds of its own in place of pieces."""

    runs = "robustsweep.sweep.jobs.search:search"
    scheme: SchemeRecipe
    space: "SearchSpace"
    starts: "tuple[Candidate, ...]"
    delta: float
    within: str | None  # the claim whose hypotheses the attack must meet
    view: tuple[dict[str, Any], dict[str, Any]]  # the scheme's coordinates and options, for those


@dataclass(frozen=True, kw_only=True)
class GenerateSpec(BlockSpec):
    runs = "robustsweep.sweep.jobs.generate:generate"
    with_samples: bool


@dataclass(frozen=True, kw_only=True)
class EstimateSpec(BlockSpec):
    runs = "robustsweep.sweep.jobs.estimate:estimate"
    scheme: SchemeRecipe
    fingerprints: FileDigests  # of the scheme and its metrics, for `plan` to say what changed
    draws: float  # the block's size, in the unit of cost
    fitted: dict[str, list[str]] = field(default_factory=dict)  # by cell, trial files that hold its fits
    checks_repeatability: bool = False
    label: str = ""
    # To stop early, the trials from across the grid that must fail too: (cell, its recipe, seed).
    probes: tuple[tuple[str, DataRecipe, int], ...] = ()


@dataclass(frozen=True, kw_only=True)
class StageSpec(JobSpec):
    """Of a stage whose files have fixed names. `key` is a digest of all that goes in."""

    folder: str
    key: str = ""
    after: dict[str, str] = field(default_factory=dict)  # the stages that it starts from, with their keys


@dataclass(frozen=True, kw_only=True)
class AggregateSpec(StageSpec):
    runs = "robustsweep.sweep.jobs.aggregate:aggregate"
    layout: "CubeLayout"
    cells: list[str]
    schemes: list[str]
    timeout: float
    files: list[list[str]] = field(default_factory=list)  # by scheme


@dataclass(frozen=True, kw_only=True)
class JudgeSpec(StageSpec):
    runs = "robustsweep.sweep.jobs.publish:judge"
    model: str
    model_schemes: list[str]  # a claim on one of these does not speak of another scheme with that label
    papers: list[list[str]]  # each with its claims; here so that a change to them makes the job due
    config_files: list[str]  # for the `replay` commands that it writes


@dataclass(frozen=True, kw_only=True)
class PlotSpec(StageSpec):
    runs = "robustsweep.sweep.jobs.publish:plot"
    model: str
    figures: list[str]
    styles: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class ReportSpec(StageSpec):
    runs = "robustsweep.sweep.jobs.publish:report"
    contents: str  # as `report.json` holds them
