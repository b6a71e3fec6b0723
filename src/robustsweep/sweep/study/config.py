"""Reads a config file, and checks the keys that every model shares."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from annotated_types import Ge, Gt, Le, Lt
from pydantic import BaseModel, BeforeValidator, ByteSize, ConfigDict

from robustsweep.core.annotations import Count, Positive
from robustsweep.core.errors import UserError, error_context
from robustsweep.core.options import coerce, with_known_keys
from robustsweep.sweep.study.yaml_limits import within_limits

DEFAULT_CONFIG = Path("config/config.yaml")
_MAX_CONFIG_BYTES = 1_000_000
_SEED_LIMIT = 2**32  # what np.random.seed takes


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def nonempty(name: str, value: Any) -> list[Any]:
    values = as_list(value)
    if not values:
        raise UserError(f"{name} is an empty list. Give at least one value.")
    return values


Names = Annotated[list[str], BeforeValidator(as_list)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class StudyConfig(Section):
    """A study's keys, apart from its model's settings."""

    model: str
    schemes: Any
    seeds: Any
    attack: Any = None
    metrics: Names = []
    claims: Names | None = None
    delta: Annotated[float, Gt(0), Lt(1)] = 0.1
    target_error: Positive | None = None
    breakdown_error: Positive | None = None
    trace: bool = False
    keep_estimates: bool = False
    table: Any = None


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
    """Field by field, so that each message names its key and the value as typed."""
    fields = section.model_fields
    values = with_known_keys("key", require_mapping(given), fields)
    for name, field in fields.items():
        if name in values:
            values[name] = coerce(name, values[name], field.rebuild_annotation())
        elif field.is_required():
            raise UserError(f"the key {name!r} is missing. Add it.")
    return section.model_construct(**values)


def seed_range(given: Any) -> range:
    """From a count, or from `{start: 1000, count: 50}`."""
    if isinstance(given, list):
        raise UserError(
            "seeds is a list, but should be a count, or a range such as {start: 1000, count: 50}."
        )
    if not isinstance(given, Mapping):
        return range(coerce("seeds", given, Count))
    with error_context("seeds"):
        seeds = validated(SeedsConfig, given)
        if seeds.start + seeds.count > _SEED_LIMIT:
            raise UserError(f"the last seed should be below {_SEED_LIMIT:,}. Lower start.")
    return range(seeds.start, seeds.start + seeds.count)


class _Loader(yaml.SafeLoader):
    """PyYAML lets a repeated key silently replace the first, which would lose a study."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise UserError(
                        f"line {key.start_mark.line + 1}: {key.value!r} is given twice. Rename or remove one."
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


# No key takes a date, and 2024-01-31 is a fair name for a study or a folder.
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)


def read_config_file(path: Path) -> Mapping[Any, Any]:
    with error_context(path):
        return _read(path)


def _read(path: Path) -> Mapping[Any, Any]:
    try:
        if path.stat().st_size > _MAX_CONFIG_BYTES:
            raise UserError(f"a config may hold {_MAX_CONFIG_BYTES:,} bytes at most. Is this the right file?")
        return require_mapping(yaml.load(within_limits(path.read_bytes()), _Loader))
    except OSError as error:
        raise UserError(
            f"{error.strerror}. Name a config with --configfile, or run `robustsweep init`."
        ) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(
            f"line {line} is not valid YAML: {error.problem}. Check brackets, and indent with spaces."
        ) from None
    except yaml.YAMLError:
        raise UserError("this is not UTF-8 text. Save it as UTF-8.") from None


def _overlay(below: Any, above: Any) -> Any:
    if isinstance(below, Mapping) and isinstance(above, Mapping):
        return {**below, **{key: _overlay(below.get(key), value) for key, value in above.items()}}
    return above


def _retyped(override: Any) -> Any:
    """Snakemake's --config leaves nested values as text, and "false" is true in Python."""
    if isinstance(override, Mapping):
        return {key: _retyped(value) for key, value in override.items()}
    if isinstance(override, list):
        return list(map(_retyped, override))
    return {"true": True, "false": False, "null": None}.get(str(override).lower(), override)


def load_config(paths: Sequence[Path], overrides: Mapping[str, Any]) -> Config:
    """Later files overlay earlier ones, and `overrides` overlay all, as in Snakemake."""
    given: Any = {}
    for path in paths:
        given = _overlay(given, read_config_file(path))
    with error_context(paths[-1] if paths else "config"):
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
