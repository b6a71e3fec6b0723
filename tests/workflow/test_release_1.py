"""What users made with the first release keeps working. The fixtures were made by commit cfb49e0."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from robustsweep.core.draw import Sampler
from robustsweep.core.scoring import Scorer
from robustsweep.core.trial import Fitter
from robustsweep.sweep.study.sweep import load_sweep

FIXTURES = Path(__file__).parents[1] / "fixtures/release_1"


@pytest.mark.slow
def test_a_study_folder_runs_and_its_old_trials_stay_until_cleaned(study):
    shutil.rmtree(study.path)
    study.copy(FIXTURES / "study")
    before, old_files = study.cube("first"), study.trial_files()

    study.snakemake()
    published = {"scheme": ["oracle", "thresholding", "mine"]}
    after = study.cube("first").weight_error.sel(published).reset_coords(drop=True)
    xr.testing.assert_allclose(after, before.weight_error.sel(published).reset_coords(drop=True), rtol=1e-9)
    assert old_files.items() <= study.trial_files().items()

    study.main("clean", "--yes")
    assert old_files.keys().isdisjoint(study.trial_files())
    assert "To do: 0 trials in 0 jobs" in study.main("plan")


@pytest.mark.slow
def test_the_published_schemes_have_the_same_errors(monkeypatch):
    """On the machine that made the fixture they agree bit for bit. Other processors round differently."""
    monkeypatch.chdir(FIXTURES / "errors")
    expected = json.loads(Path("errors.json").read_text())
    for study in load_sweep([Path("config.yaml")]).studies:
        model, results = study.model.model, []
        for cell in study.cells:
            sampler = Sampler(model, cell.recipe, study.table)
            for scheme in study.schemes:
                fitter, scorer = Fitter(model, scheme.recipe), Scorer(model, scheme.recipe)
                for seed in study.seeds:
                    data = sampler.draw(seed)
                    results.append(scorer.result(sampler, data, fitter.attempt(sampler, data, seed), seed))
        for error, values in expected[study.name].items():
            found = np.reshape([result.values[error] for result in results], (*study.shape, -1))
            np.testing.assert_allclose(
                np.moveaxis(found, -1, 3).ravel(), values, rtol=1e-6, err_msg=study.name
            )
