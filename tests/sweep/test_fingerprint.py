import importlib.metadata
import subprocess
import sys
from pathlib import Path

import pytest

from robustsweep.errors import UserError
from robustsweep.registry import find_model, model_names
from robustsweep.sweep.fingerprint import code_behind, package_version, source_digest


def digest_of(text):
    return source_digest(text.encode(), Path("module.py"))


def test_only_what_code_does_counts():
    plain = digest_of("def f(x):\n    return x + 1\n")
    assert digest_of('"""Doc."""\ndef f( x ):\n  "Doc."\n  return (x+1)  # why\n') == plain
    assert digest_of("def f(x):\n    return x + 2\n") != plain


def test_imports_are_followed_through_packages_functions_and_lazy_names(tmp_path, monkeypatch):
    files = {
        "fp_root.py": "import fp_pack.inner\nfrom robustsweep import Fit\ndef f():\n    import fp_late, yaml",
        "fp_pack/__init__.py": "",
        "fp_pack/inner.py": "import numpy\nfrom . import sibling\nif TYPE_CHECKING:\n    import fp_unused",
        "fp_pack/sibling.py": "from fp_pack.inner import name",
        "fp_pack/other.py": "",
        "fp_late.py": "",
        "fp_unused.py": "",
    }
    (tmp_path / "fp_pack").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    code = code_behind("fp_root")
    assert set(code["modules"]) == {
        *("fp_root", "fp_pack", "fp_pack.inner", "fp_pack.sibling", "fp_late"),
        *("robustsweep.fit", "robustsweep.annotations"),
    }
    assert code["packages"] == {"PyYAML": importlib.metadata.version("PyYAML")}


def test_an_outside_estimator_is_named_by_its_package_version():
    assert code_behind("sklearn.linear_model")["packages"] == {
        "scikit-learn": importlib.metadata.version("scikit-learn")
    }


@pytest.mark.parametrize("name", model_names())
def test_trial_jobs_load_no_heavy_library_and_no_module_outside_their_fingerprint(name):
    model = find_model(name)
    paths = [estimator.path for estimator in model.estimators.values()] + list(model.attacks.values())
    modules = {"robustsweep.sweep.trial", model.synthetic.source, model.synthetic.metrics}
    modules |= {path.partition(":")[0] for path in paths}
    script = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"pandas", "xarray", "sklearn", "pydantic", "scipy.stats", "matplotlib"}
    assert {module for module in loaded if module.startswith("robustsweep.")} <= set(
        code_behind(*modules)["modules"]
    )


def test_a_local_module_named_like_one_of_pythons_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "fp_user.py").write_text("import colorsys")
    (tmp_path / "colorsys.py").write_text("")
    with pytest.raises(UserError, match="hides Python's own module colorsys"):
        code_behind("fp_user")


def test_a_package_reinstalled_from_a_folder_is_named_by_its_files(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    info = tmp_path / "fp_own-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: fp_own\nVersion: 1.0\n")
    (info / "direct_url.json").write_text("{}")
    (tmp_path / "fp_own.py").touch()
    versions = set()
    for checksum in ("before", "after"):
        (info / "RECORD").write_text(f"fp_own.py,sha256={checksum},0\n")
        versions.add(package_version.__wrapped__("fp_own"))
    assert len(versions) == 2
