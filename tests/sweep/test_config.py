import re
from pathlib import Path

import pytest

from robustsweep.core.errors import UserError
from robustsweep.core.model import builtin_models, load_model
from robustsweep.core.settings import settings_of
from robustsweep.sweep.plan.blocks import JobSizing
from robustsweep.sweep.plan.rounds import Rounds
from robustsweep.sweep.study.config import Config, StudyConfig
from robustsweep.sweep.study.output_requests import FigureConfig, TableConfig
from robustsweep.sweep.study.sweep import load_sweep

REPOSITORY = Path(__file__).parents[2]
CLEAN = """\
studies:
  one:
    model: relu_network
    p: [0.9, 1]
    N: 20000
    d: 5
    seeds: 3
    attack: gaussian
    schemes: [gd_median]
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(old="", new=""):
        assert old in CLEAN
        Path("c.yaml").write_text(CLEAN.replace(old, new, 1), newline="")
        return load_sweep([Path("c.yaml")])

    return load


def keys(sweep):
    return [cell.key for cell in sweep.studies[0].cells], [scheme.key for scheme in sweep.studies[0].schemes]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("20000", "2e4"),
        ("20000", "20_000"),
        ("20000", "2.0E+4"),
        ("20000", "'20000'"),
        ("20000", "[20000]"),
        ("[0.9, 1]", "[1.0, 9e-1]"),
        ("[gd_median]", "gd_median"),
        ("[gd_median]", "GD_Median"),
        ("[gd_median]", "{name: gd_median}"),
        ("[gd_median]", "{name: other, estimator: gd_median}"),
        ("gaussian", "{name: Gaussian, mean: 5}"),
        ("    attack: gaussian\n", ""),
        ("N:", "n:"),
        ("[gd_median]", "{estimator: gd_median, batch_size: None}"),
        ("studies:\n  one:\n", "x-shared: &shared {delta: 0.1}\nstudies:\n  one:\n    <<: *shared\n"),
        ("model: relu_network", "Model: ReLU_network"),
        ("studies:\n", "\ufeff# A title\r\n\r\nStudies:\r\n"),
        ("d: 5", "d: 5\n    bias: Rectified\n    condition: 1"),
    ],
)
def test_spellings_of_one_study_name_the_same_trials(load, old, new):
    assert keys(load(old, new)) == keys(load())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds:", "seed:", "c.yaml: study one: unknown key 'seed'. Did you mean 'seeds'?"),
        ("studies:", "studys:", "Did you mean 'studies'?"),
        ("relu_network", "relu", "unknown model 'relu'"),
        ("[0.9, 1]", "[0.9, 1.5]", "p is 1.5, but should be less than or equal to 1"),
        ("[0.9, 1]", "0", "p is 0, but should be greater than 0"),
        ("[0.9, 1]", ".nan", "p is nan"),
        ("[0.9, 1]", "0,9", "Write numbers as 0.9"),
        ("[0.9, 1]", "[]", "p is an empty list"),
        ("20000", "0", "N is 0, but should be greater than or equal to 1"),
        ("20000", "2.5", "N is 2.5"),
        ("20000", "true", "N is True, but should be a number"),
        ("20000", "", "N is empty"),
        ("20000", "20,000", "Write numbers as"),
        ("20000", "[2e4, 20000]", "N lists 20000 twice"),
        ("    d: 5\n", "", "the key 'd' is missing"),
        ("d: 5", "d: 5\n    d: 6", "line 7 repeats a key"),
        ("d: 5", "d: 5\n    D: 6", "'d' is given twice"),
        ("d: 5", "d: 5\n    m: 6", "m is 6, but cannot exceed d"),
        ("d: 5", "d: [5", "is not valid YAML"),
        ("d: 5", "d:\N{NO-BREAK SPACE}5", "no-break spaces"),
        ("d: 5", "d: 5\n    claims: nonsense", "unknown claim 'nonsense'"),
        ("[gd_median]", "[]", "schemes is an empty list"),
        ("[gd_median]", "[gd_median, gd_median]", "the scheme 'gd_median' is listed twice"),
        ("[gd_median]", "{estimator: gd_median, batchsize: 2}", "Did you mean 'batch_size'?"),
        ("[gd_median]", "{estimator: gd_median, batch_size: 0}", "batch_size is 0"),
        ("[gd_median]", "{estimator: gd_median, filter: mean}", "already fixes 'filter'"),
        ("[gd_median]", "{estimatr: gd_median, name: x}", "Did you mean 'estimator'?"),
        ("[gd_median]", "{estimator: gd_median, name: '=1+1'}", "spreadsheet"),
        ("[gd_median]", "'nowhere:fit'", "cannot import 'nowhere'"),
        ("[gd_median]", "'json:lods'", "Did you mean 'loads'?"),
        ("gaussian", "{name: gaussian, men: 1}", "Did you mean 'mean'?"),
        ("one:", "../one:", "becomes a file name"),
        ("[gd_median]", "mine.huber", "Did you mean 'mine:huber'"),
        ("[gd_median]", "{estimator: gd_median, name: false}", "Put it in quotes"),
        ("one:", "store:", "Rename the study"),
        ("seeds: 3", "seeds: 1e9", "2,000,000,000 trials, and the limit is 10,000,000"),
        ("20000", "1e12", "a trial at N = 1,000,000,000,000, d = 5 needs about"),
        ("studies:", "figures: {f: {studies: two}}\nstudies:", "figure f: unknown study 'two'"),
        ("studies:", "disk_budget: lots\nstudies:", "disk_budget is 'lots'"),
    ],
)
def test_a_mistake_is_named(load, old, new, message):
    with pytest.raises(UserError, match=re.escape(message)):
        load(old, new)


def test_listed_options_become_labels_and_listed_settings_become_axes(load):
    (study,) = load(
        "attack: gaussian\n    schemes: [gd_median]",
        """attack: {name: gaussian, mean: [1, 2.5]}
    condition: [4]
    schemes:
      - {estimator: gd_median, batch_size: [2, 5]}
      - {name: mine, estimator: gd_median, batch_size: 7}
      - {estimator: censored, oracle: true}""",
    ).studies
    assert study.axes == ["p", "N", "d", "attack", "condition"]
    assert study.labels("attack") == ["gaussian[mean=1]", "gaussian[mean=2.5]"]
    assert [scheme.variant.label for scheme in study.schemes] == [
        "gd_median[batch_size=2]",
        "gd_median[batch_size=5]",
        "mine",
        "censored[oracle=true]",
    ]


def test_the_reference_names_every_key_and_setting():
    reference = (REPOSITORY / "config/README.md").read_text()
    settings = [key for name in builtin_models() for key in settings_of(load_model(name))]
    for key in [*Config.model_fields, *StudyConfig.model_fields, *settings]:
        assert f"`{key}`" in reference
    for key in [*FigureConfig.model_fields, *TableConfig.model_fields]:
        assert f"`{key}`" in (REPOSITORY / "docs/figures-and-tables.md").read_text()


@pytest.mark.parametrize(
    "path",
    [*REPOSITORY.glob("config/*.yaml"), *REPOSITORY.glob("benchmarks/*.yaml")],
    ids=lambda path: path.name,
)
def test_shipped_configs_plan_in_at_most_2000_jobs(path, tmp_path):
    sweep = load_sweep([path], {"results": str(tmp_path), "memory_limit": "64 GB"})
    assert 0 < len(Rounds(sweep, JobSizing()).preview().jobs) <= 2000
    assert not list(tmp_path.iterdir())


def test_numbers_and_yes_or_no_mean_what_they_look_like(own_study):
    fit = "def fit(X, steps=1, centre=True, mode='fast'): ...\nmodel = Model"
    own_study("model = Model", fit)
    scheme = "{name: no, estimator: 'location:fit', steps: 1e3, centre: no, mode: off}"
    study = (
        f"{{model: 'location:model', p: 1, N: [050, 1e2], d: 010, seeds: 2, trace: no, schemes: [{scheme}]}}"
    )
    Path("c.yaml").write_text(f"studies: {{s: {study}}}")
    (study,) = load_sweep([Path("c.yaml")]).studies
    assert (study.grid.values["N"], study.grid.values["d"], study.config.trace) == ([50, 100], [10], False)
    assert repr(study.schemes[0].recipe.options) == "{'steps': 1000, 'centre': False, 'mode': 'off'}"
