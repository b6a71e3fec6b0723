"""What a config's request leaves to search, and which requests are refused."""

import json
import subprocess
import sys
from dataclasses import asdict, replace
from typing import Annotated, Literal

import numpy as np
import pytest
from annotated_types import Ge, Gt, Interval, Le, Lt
from pydantic import Field

from robustsweep.core.errors import UserError
from robustsweep.core.model import builtin_models, load_model
from robustsweep.core.options import coerce
from robustsweep.core.settings import settings_of
from robustsweep.search.ranges import Choice, Range, annotated_values
from robustsweep.search.space import Candidate, asks_for_search, search_space

NEURON = load_model("neuron")


def space_of(request, model=NEURON):
    return search_space(model, request, settings_of(model))


@pytest.mark.parametrize(
    ("annotation", "values"),
    [
        (Annotated[float, Ge(0), Le(2)], Range(0, 2)),
        (Annotated[float, Interval(ge=-1, le=1)], Range(-1, 1)),
        (Annotated[float, Field(ge=1, le=5)] | None, Range(1, 5)),
        (Annotated[int, Gt(0), Lt(10)], Range(1, 9, True)),
        (Annotated[float, Gt(0), Le(1)], Range(1e-4, 1)),
        (Literal["a", "b"], Choice(("a", "b"))),
        (bool, Choice((False, True))),
        (Annotated[float, Ge(0)], None),
        (float, None),
        (np.ndarray, None),
    ],
)
def test_an_annotation_gives_the_values(annotation, values):
    assert annotated_values(annotation) == values


@pytest.mark.parametrize("ends", [(0.01, 100), (-100, -0.01), (-1e6, 1e6), (0, 1), (1000, 1000.001)])
def test_positions_cover_a_range_in_order(ends):
    positions, own = np.linspace(0, 1, 51), Range(*ends)
    values = [own.value(position) for position in positions]
    assert (values[0], values[-1]) == ends
    assert np.all(np.diff(values) > 0)
    assert [own.position(value) for value in values] == pytest.approx(positions, abs=1e-3)


def test_a_wide_range_is_on_a_log_scale():
    assert [Range(0.01, 100).value(position) for position in (0.25, 0.5, 0.75)] == [0.1, 1, 10]


@pytest.mark.parametrize("name", builtin_models())
def test_worst_starts_from_every_attack_at_its_defaults(name):
    model = load_model(name)
    space = space_of("worst", model)
    assert [each.fixed.entry for each in space.attacks.values()] == [
        {"name": n} for n in [*model.data.attacks, "general"]
    ]
    assert space.fits <= 3000
    assert json.loads(json.dumps(asdict(space)))["fits"] == space.fits


def test_a_searched_range_does_not_limit_a_config():
    annotation = NEURON.data.attacks["gradient_cancel"].load().__annotations__["strength"]
    assert coerce("strength", 1e6, annotation) > annotated_values(annotation).high


def test_an_option_of_worst_is_held_wherever_it_exists():
    space = space_of({"name": "Worst", "B": 9, "fits": "5e2"})
    assert space.fits == 500
    assert space.attacks["tilted_cluster"].fixed.options == {"B": 9}
    assert space.attacks["general"].fixed.options == {"B": 9}
    assert space.attacks["rival"].fixed.options == {}


def test_only_the_chosen_options_of_one_attack_are_searched():
    request = {"name": "leverage", "strength": {"search": ["1e-1", 10]}, "distance": 4}
    (own,) = space_of(request).attacks.values()
    assert own.ranges == {"strength": Range(0.1, 10)}
    assert own.fixed.options == {"strength": 1, "distance": 4}  # the default, 20, is outside the range


def test_which_entries_are_searches():
    searches = ["worst", {"name": "worst", "fits": 60}, {"name": "rival", "strength": {"search": [1, 2]}}]
    assert all(asks_for_search(NEURON, entry) for entry in searches)
    assert not any(
        asks_for_search(NEURON, entry) for entry in ["rival", {"name": "rival", "strength": [1, 2]}]
    )
    assert not asks_for_search(replace(NEURON, attacks={"worst": lambda X, y: 0}), "worst")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"name": "rival", "strength": {"search": [2, 1]}}, "strength is .2, 1., but should be finite, with"),
        ({"name": "rival", "strength": {"search": [1, np.inf]}}, "strength .* should be finite"),
        ({"name": "rival", "strength": {"search": [1]}}, "strength is .* written as"),
        ({"name": "rival", "strength": {"search": ["a", 2]}}, "strength is .* written as"),
        ({"name": "rival", "strenght": {"search": [1, 2]}}, "Did you mean 'strength'"),
        ({"name": "gross", "spread": {"search": [-1, 2]}}, "range of spread is -1"),
        ({"name": "rivals", "groups": {"search": [1, 2.5]}}, "range of groups is 2.5"),
        ({"name": "tilted_cluster", "sides": {"search": [1, 2]}}, "sides is a choice"),
        ({"name": "worst", "fits": 20}, "fits is 20, but this search needs at least"),
        ({"name": "worst", "fit": 100}, "Did you mean 'fits'"),
        ({"name": "worst", "budget_share": 2}, "budget_share is 2"),
    ],
)
def test_a_bad_request_is_refused_by_name(entry, message):
    with pytest.raises(UserError, match=message):
        space_of(entry)


def test_a_model_without_bounds_gets_the_general_search():
    def shift(X, y, count, size: float = 3.0): ...
    def needy(X, y, count, size): ...

    for attacks in ([], [shift]):
        assert space_of("worst", replace(NEURON, attacks=attacks)).attacks["general"].size > 10
    with pytest.raises(UserError, match="'size' of needy has no default"):
        space_of("worst", replace(NEURON, attacks=[needy]))


def test_a_list_in_an_entry_stays_one_value():
    assert Candidate("mine:f", {"centre": [1, 2]}).entry == {"name": "mine:f", "centre": [[1, 2]]}


def test_planning_imports_no_optimiser():
    code = "import sys, robustsweep.search.space; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
