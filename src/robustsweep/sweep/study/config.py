"""Reads a config file, and checks the keys that every model shares."""

from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, TypeVar

from annotated_types import Ge, Gt, Le, Lt
from pydantic import BaseModel, BeforeValidator, ByteSize, ConfigDict

from robustsweep.core.annotations import Count, Positive
from robustsweep.core.errors import UserError, error_context
from robustsweep.core.options import coerce, with_known_keys
from robustsweep.core.yaml_text import parse_yaml
from robustsweep.sweep.fingerprint.digests import digest
from robustsweep.sweep.study.yaml_limits import within_limits

DEFAULT_CONFIG = Path("config/config.yaml")
_MAX_CONFIG_BYTES = 1_000_000
SEED_LIMIT = 2**32  # what np.random.seed takes


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def nonempty(name: str, value: Any) -> list[Any]:
    values = as_list(value)
    if not values:
        raise UserError(f"{name} is an empty list. Give at least one value.")
    return values


Names = Annotated[list[str], BeforeValidator(as_list)]
Delta = Annotated[float, Gt(0), Lt(1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class UntilDecided(Section):
    # Older versions of pydantic cannot dump an unbuilt model that stands in a field of type Any.
    model_config = ConfigDict(defer_build=False)

    budget: Positive = 100.0  # the most work to add, as a multiple of the grid's
    max: dict[str, Any] = {}  # by setting, the largest value of an added cell


class StudyConfig(Section):
    """A study's keys, apart from its model's settings."""

    model: str
    schemes: Any
    seeds: Any
    attack: Any = None
    metrics: Names = []
    claims: Names | None = None
    delta: Delta = 0.1  # A list of values is an axis of the grid instead.
    target_error: Positive | None = None
    breakdown_error: Positive | None = None
    trace: bool = False
    keep_estimates: bool = False
    table: Any = None
    until_decided: Any = None  # as it is typed, and in a `Study` an `UntilDecided` or None


class SeedsConfig(Section):
    start: Annotated[int, Ge(0)] = 0
    count: Count


class Config(Section):
    studies: dict[Any, Any]
    results: str = "results"
    figures: dict[Any, Any] = {}
    tables: dict[Any, Any] = {}
    disk_budget: ByteSize = ByteSize(2_000_000_000)
    memory_limit: ByteSize | None = None
    trial_timeout: Annotated[float, Gt(0), Le(1e6)] = 600.0
    block_size: Count | None = None
    lock: bool = True


SectionType = TypeVar("SectionType", bound=Section)


def require_mapping(value: Any) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        found = "nothing" if value is None else repr(value)[:60]
        raise UserError(f"expected indented `key: value` lines here, but found {found}.")
    return value


def validated(section: type[SectionType], given: Any) -> SectionType:
    """Check a section field by field, so that each message names its key and the value as typed."""
    fields = section.model_fields
    values = with_known_keys("key", require_mapping(given), fields)
    for name, field in fields.items():
        if name in values:
            values[name] = coerce(name, values[name], field.rebuild_annotation())
        elif field.is_required():
            raise UserError(f"the key {name!r} is missing. Add it.")
    return section.model_construct(**values)


def seed_range(given: Any) -> range:
    """Read a count, or a range such as `{start: 1000, count: 50}`."""
    if isinstance(given, list):
        raise UserError(
            "seeds is a list, but should be a count, or a range such as {start: 1000, count: 50}."
        )
    if not isinstance(given, Mapping):
        return range(coerce("seeds", given, Count))
    with error_context("seeds"):
        seeds = validated(SeedsConfig, given)
        if seeds.start + seeds.count > SEED_LIMIT:
            raise UserError(f"the last seed should be below {SEED_LIMIT:,}. Lower start.")
    return range(seeds.start, seeds.start + seeds.count)


def read_config_file(path: Path) -> Mapping[Any, Any]:
    with error_context(path):
        try:
            if path.stat().st_size > _MAX_CONFIG_BYTES:
                raise UserError(
                    f"a config may hold {_MAX_CONFIG_BYTES:,} bytes at most. Is this the right file?"
                )
            return require_mapping(parse_yaml(within_limits(path.read_bytes())))
        except OSError as error:
            raise UserError(
                f"{error.strerror}. Name a config with --configfile, or run `robustsweep init`."
            ) from None


def read_configs(paths: Sequence[Path]) -> Mapping[Any, Any]:
    """Read and merge config files. Later files overlay earlier ones, as in Snakemake."""
    return reduce(_overlay, map(read_config_file, paths), {})


def contents_digest(given: Mapping[Any, Any]) -> str:
    return digest(repr(given))


def named_results(paths: Sequence[Path]) -> Path:
    """Find the results folder of a config that may be faulty, from its own line."""
    lines = [
        line
        for path in paths
        for line in path.read_bytes().splitlines()
        if line.lower().startswith(b"results:")
    ]
    try:
        given = read_configs(paths)
    except UserError:
        given = require_mapping(parse_yaml(within_limits(lines[-1]))) if lines else {}
    named = (value for key, value in given.items() if str(key).lower() == "results")
    return Path(str(next(named, Config.model_fields["results"].default))).expanduser()


def _overlay(below: Any, above: Any) -> Any:
    if isinstance(below, Mapping) and isinstance(above, Mapping):
        return {**below, **{key: _overlay(below.get(key), value) for key, value in above.items()}}
    return above


def _retyped(override: Any) -> Any:
    """Parse the nested values that Snakemake's --config leaves as text, since "false" is true in Python."""
    if isinstance(override, Mapping):
        return {key: _retyped(value) for key, value in override.items()}
    if isinstance(override, list):
        return list(map(_retyped, override))
    return {"true": True, "false": False, "null": None}.get(str(override).lower(), override)


def load_config(paths: Sequence[Path]) -> Config:
    return checked_config(read_configs(paths), {}, paths[-1])


def checked_config(given: Any, overrides: Mapping[str, Any], source: object) -> Config:
    with error_context(source):
        given = _overlay(given, _retyped(overrides))
        # Keys that start with x- only hold YAML anchors.
        config = validated(Config, {key: given[key] for key in given if not str(key).startswith("x-")})
        if not config.studies:
            raise UserError("`studies` is empty. Add a study.")
        if not config.results.strip() or set(config.results) & set("{}"):
            raise UserError(
                f"results is {config.results!r}, but should be a folder with no braces in its name."
            )
    return config
