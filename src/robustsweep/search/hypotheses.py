"""A claim's hypotheses on the attack, checked on one trial at a time."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.core.claim import Claim
from robustsweep.core.status import CAPPED


class _NeedsAttack(Exception):
    """A hypothesis asked for the attack or the data, before there were any."""


class _Absent(AttributeError):
    """A hypothesis asked for what this trial does not have."""


@dataclass(frozen=True)
class TrialView:
    """One trial, with the attributes that the judge's view of a cell has."""

    coordinates: Mapping[str, Any]
    options: Mapping[str, Any]  # the scheme's
    attack: Mapping[str, Any] | None = None  # its name and options
    measured: Mapping[str, float] | None = None

    def __getattr__(self, name: str) -> Any:
        if name in self.coordinates:
            return self.coordinates[name]
        if name != "attack" and not name.startswith("attack_"):
            raise _Absent(name)
        if self.attack is None:
            raise _NeedsAttack
        # As in a cube, an option that this attack lacks is NaN.
        return self.attack.get("name" if name == "attack" else name.removeprefix("attack_"), math.nan)

    @property
    def capped(self) -> float:
        return float(self.median("status") == CAPPED)

    def values(self, metric: str) -> Array:
        if self.measured is None:
            raise _NeedsAttack
        if metric not in self.measured:
            raise _Absent(metric)
        return np.array([self.measured[metric]])

    def median(self, metric: str) -> float:
        return float(self.values(metric)[0])


def on_the_attack(claim: Claim, before_attack: TrialView) -> list[str]:
    """Return the hypotheses that the settings and the scheme do not decide."""
    found = []
    for wording, holds in claim.hypotheses.items():
        try:
            holds(before_attack)
        except _NeedsAttack:
            found.append(wording)
        except Exception:  # the judge reports a faulty hypothesis, with its line
            continue
    return found


def meets(hypothesis: Callable[[Any], bool], trial: TrialView) -> bool:
    """Check a hypothesis on a trial. One about what the scheme lacks puts no limit on the attack."""
    try:
        return bool(hypothesis(trial))
    except (_NeedsAttack, _Absent, KeyError):
        return True
