import sys
from pathlib import Path

import pytest
import yaml

from robustsweep.sweep.study.sweep import load_sweep

LOCATION = (Path(__file__).parents[2] / "examples/mean/location.py").read_text()


@pytest.fixture
def own_study(tmp_path, monkeypatch):
    """Plans one study of the mean example, with `edits` to its file and these keys changed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def load(*edits, **keys):
        text = LOCATION
        for old, new in zip(edits[::2], edits[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        Path("location.py").write_text(text)
        study = {"model": "location:model", "epsilon": 0.1, "N": 50, "d": 2, "seeds": 2, "schemes": "median"}
        study = {key: value for key, value in (study | keys).items() if value is not ...}
        Path("c.yaml").write_text(yaml.safe_dump({"studies": {"s": study}}, sort_keys=False))
        return load_sweep([Path("c.yaml")]).studies[0]

    return load
