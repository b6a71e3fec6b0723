"""The labels and colours that a config gives its schemes and attacks."""

from collections.abc import Mapping
from typing import TypeAlias

from robustsweep.report.mathematics import marked

# By `scheme` or `attack`, and then by the label in the cube: a `label`, a `color`, or both.
ChosenStyles: TypeAlias = Mapping[str, Mapping[str, Mapping[str, str]]]


def label_of(styles: ChosenStyles, owner: str, name: str) -> str:
    label = styles.get(owner, {}).get(name, {}).get("label")
    return name if label is None else marked(label)


def colour_of(styles: ChosenStyles, owner: str, name: str) -> str | None:
    return styles.get(owner, {}).get(name, {}).get("color")
