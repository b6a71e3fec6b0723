"""Refuses YAML that is short to write but would take too long, or too much memory, to load.

The check reads the parser's events, so it builds no value, follows no alias and never recurses.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import yaml
from ruamel.yaml import YAML
from ruamel.yaml import events as ruamel_events
from ruamel.yaml.error import YAMLError

from robustsweep.core.errors import UserError

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 100
MAX_DIGITS = 100

_NUMBER = re.compile(r"[-+]?(0x[\da-fA-F_]+|0b[01_]+|\d[\d_:.]*)")


@dataclass
class _Extent:
    """The size of a value, with its aliases written out."""

    characters: int = 1
    depth: int = 0
    is_open: bool = False


def within_limits(text: bytes) -> bytes:
    """Return the same text, unless it is past a limit."""
    try:
        # libyaml reads a megabyte in a fraction of a second, and a parser in Python takes ten.
        _check(yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
    except yaml.YAMLError:
        # The parser that loads the config accepts a little more, and later explains what it does not.
        with suppress(YAMLError, AssertionError):
            _check(YAML(typ="safe", pure=True).parse(text))
    return text


def _check(events: Iterable[Any]) -> None:
    anchors: dict[str | None, _Extent] = {}
    parents = [_Extent()]
    characters = 0
    for event in events:
        if isinstance(event, yaml.CollectionEndEvent | ruamel_events.CollectionEndEvent):
            value = parents.pop()
            value.is_open = False
        elif isinstance(event, yaml.NodeEvent | ruamel_events.NodeEvent):
            value = _extent(event, anchors)
            anchors[event.anchor] = value
            characters += value.characters
            if characters > MAX_CHARACTERS:
                raise _refusal(
                    event,
                    f"with its aliases written out, the config has more than {MAX_CHARACTERS:,} characters. "
                    "Use fewer aliases of aliases.",
                )
            if len(parents) - 1 + value.depth > MAX_DEPTH:
                raise _refusal(event, f"values are nested more than {MAX_DEPTH} deep. Check the brackets.")
        else:
            continue
        if value.is_open:
            parents.append(value)
        else:
            parents[-1].characters += value.characters
            parents[-1].depth = max(parents[-1].depth, value.depth + 1)


def _extent(event: Any, anchors: dict[str | None, _Extent]) -> _Extent:
    if isinstance(event, yaml.ScalarEvent | ruamel_events.ScalarEvent):
        text = event.value
        if len(text) > MAX_DIGITS and (_NUMBER.fullmatch(text) or event.tag == "tag:yaml.org,2002:int"):
            raise _refusal(event, f"a number has more than {MAX_DIGITS} digits. Shorten it.")
        return _Extent(characters=len(text) + 1)
    if isinstance(event, yaml.AliasEvent | ruamel_events.AliasEvent):
        value = anchors.get(event.anchor, _Extent())  # loading names an undefined alias
        if value.is_open:
            raise _refusal(event, f"the alias *{event.anchor} stands inside the value it names. Remove it.")
        return value
    return _Extent(depth=1, is_open=True)


def _refusal(event: Any, reason: str) -> UserError:
    return UserError(f"line {event.start_mark.line + 1 if event.start_mark else 1}: {reason}")
