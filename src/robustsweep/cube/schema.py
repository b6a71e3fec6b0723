"""The names of a cube's dimensions, coordinates and variables, in format version 1."""

FORMAT_VERSION = 1
CUBE_FILE = "cube.nc"
RATE_FIGURE = "fitted_rates"  # the stem of the files that `robustsweep rate` draws beside a cube
LEADING_DIMENSIONS = ("p", "N", "d", "scheme", "seed")
OWNERS = ("scheme", "attack")  # the dimensions whose entries have options
OWN_SEED = "own_seed"  # the variable that holds the seeds, where each point of the grid has its own
_NOT_OPTIONS = ("scheme_options", "attack_options", "attack_name")


def option_coordinate(owner: str, option: str) -> str:
    """Return the name of the coordinate that holds an option of the schemes, or of the attacks."""
    return f"{owner}_{option}"


def option_of(coordinate: str) -> tuple[str, str] | None:
    """Return the owner and the option that a coordinate holds, or None if it holds no option.

    >>> option_of("scheme_batch_size"), option_of("noise_law")
    (('scheme', 'batch_size'), None)
    """
    owner, _, option = coordinate.partition("_")
    return (owner, option) if owner in OWNERS and option and coordinate not in _NOT_OPTIONS else None


def value_coordinate(setting: str) -> str:
    """Return the name of the coordinate that holds a tied setting's number in each cell."""
    return f"{setting}_value"


def tied_setting_of(coordinate: str) -> str | None:
    """Return the tied setting whose numbers a coordinate holds, or None if it holds something else."""
    setting = coordinate.removesuffix("_value")
    return setting if setting != coordinate and not option_of(coordinate) else None


def trace_variable(error: str) -> str:
    return f"{error}_trace"
