"""Cases for the built-in claims: a synthetic cube, and the verdict that the claim's statement implies."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pytest
import xarray as xr

from robustsweep.core.claim import Rate
from robustsweep.core.model import find_claims, load_model
from robustsweep.core.status import DONE
from robustsweep.cube.reader import Cube, Missing
from robustsweep.theory.judge import verdicts_on


@dataclass(frozen=True)
class Case:
    """One claim on one cube. `metrics` and `measures` give each variable as a number or a function of a grid.

    The grid has the settings, `epsilon`, `seed`, and the scheme option that varies. No noise is added, so
    a `tight` case must have exactly the claimed exponent, and a lost logarithm fails it.
    """

    claim: str
    # A verdict, or `out_of_scope` if the claim should pass over the whole cube. A claim that no study could
    # refute is only `measured`, or `attained` if the exponent should be the claimed one. One that fails
    # under a choice of ours is `not_reproduced`.
    expected: str
    metrics: dict  # the variables that the claim should judge
    settings: dict  # a list is a dimension of the cube, also among the scheme's `options`
    measures: dict  # the further variables that it reads
    lacks: tuple = ()  # the hypotheses that the cube misses
    only_slice: str = ""  # if given, the verdicts on other slices are ignored

    def __str__(self):
        return "-".join([self.claim, self.expected, *self.lacks])

    def but(self, expected, value=None, *, measures=None, options=None, **settings):
        """The same case with these changes. `value` replaces every metric."""
        return replace(
            self,
            expected=expected,
            metrics=self.metrics if value is None else dict.fromkeys(self.metrics, value),
            settings=self.settings | settings | {"options": self.settings["options"] | (options or {})},
            measures=self.measures | (measures or {}),
        )

    def without(self, *hypotheses, **changes):
        """The same case, changed so that every cell misses these hypotheses and no other."""
        return replace(self.but("not_applicable", **changes), lacks=hypotheses)

    def dataset(self):
        """The cube, in memory: writing and opening a file would take most of these tests' time."""
        settings = dict(self.settings)
        model, options, schemes = (settings.pop(name) for name in ("model", "options", "scheme"))
        seeds, delta = settings.pop("seeds", 20), settings.pop("delta", 0.1)
        each_options, varied = [options] * len(schemes), {}
        for name, values in options.items():
            if isinstance(values, list):
                schemes = [f"{schemes[0]}[{name}={value}]" for value in values]
                each_options = [options | {name: value} for value in values]
                varied[name] = "scheme", values
        settings |= {"scheme": schemes, "seed": list(range(seeds)), "attack": "gross"}
        # ε is kept above 0, so that a rate is finite, and tiny, at p = 1.
        epsilon = "p", np.maximum(1 - np.array(settings["p"]), 1e-20)
        grid = xr.Dataset(coords=settings | varied | {"epsilon": epsilon})
        errors = list(load_model(model).scoring.errors)
        variables = dict.fromkeys(errors, 1.0) | {"status": DONE} | self.measures | self.metrics
        return xr.Dataset(
            {
                name: (value(grid).variable if callable(value) else xr.Variable((), value)).set_dims(
                    grid.sizes
                )
                for name, value in variables.items()
            },
            coords=settings
            | {f"scheme_{name}": values for name, values in varied.items()}
            | {
                "estimator": ("scheme", [name.split("[")[0] for name in schemes]),
                "oracle": ("scheme", ["oracle" in name for name in schemes]),
                "scheme_options": ("scheme", [json.dumps(each) for each in each_options]),
            },
            attrs={"errors": json.dumps(errors), "config": json.dumps({"delta": delta})},
        )

    def verdicts(self):
        model = self.settings["model"]
        cube = Cube(self.dataset(), load_model(model).schemes.estimators)
        verdicts = verdicts_on(cube, claims_of(model)[self.claim])
        return [verdict for verdict in verdicts if self.only_slice in ("", verdict.slice)]

    def check(self):
        if self.expected == "out_of_scope":
            with pytest.raises(Missing, match=r"it speaks of|it needs a pair"):
                self.verdicts()
            return
        verdicts = self.verdicts()
        assert {verdict.metric for verdict in verdicts} == self.metrics.keys()
        hypotheses = claims_of(self.settings["model"])[self.claim].hypotheses
        for verdict in verdicts:
            if self.expected == "attained":
                assert verdict.verdict == "not_applicable", verdict.reason
                assert verdict.measured == pytest.approx(verdict.predicted, abs=1e-4)
                continue
            if self.expected == "measured":
                assert (verdict.verdict, "as measured" in verdict.reason) == ("not_applicable", True)
                continue
            if self.expected == "not_reproduced":
                assert (verdict.verdict, "our choice of" in verdict.reason) == ("not_applicable", True)
                continue
            assert verdict.verdict == self.expected, verdict.reason
            if self.expected == "tight":
                assert verdict.measured == pytest.approx(verdict.predicted, abs=1e-4)
            if self.expected == "not_applicable":
                assert {wording for wording in hypotheses if wording in verdict.reason} == {*self.lacks}


def claims_of(model):
    return find_claims(load_model(model), None)


def missing_cases(model, cases):
    """A claim needs a case for it, one against it and one outside it. A hypothesis needs one without it."""
    missing = []
    for name, claim in claims_of(model).items():
        if claim.untestable:
            needed = {"attained" if isinstance(claim, Rate) else "measured"}
        else:
            against = "not_reproduced" if getattr(claim, "left_open", None) else "violated"
            needed = {"tight" if isinstance(claim, Rate) else "holds", against}
        needed.add("not_applicable" if claim.hypotheses else "out_of_scope")
        needed -= {case.expected for case in cases if case.claim == name}
        needed |= claim.hypotheses.keys() - {wording for case in cases for wording in case.lacks}
        missing += [f"{name}: {each}" for each in sorted(needed)]
    return missing
