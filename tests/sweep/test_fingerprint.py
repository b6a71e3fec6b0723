"""A fingerprint changes with all that a function can reach, and with nothing else."""

import importlib
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from robustsweep.core.errors import UserError
from robustsweep.core.model import builtin_models
from robustsweep.sweep.fingerprint.codebase import Codebase

SHARED_FILE = """
import functools, math
import numpy as np
from robustsweep import Model, claim
from helper import shrink, unrelated

SCALE = 2
OTHER_SCALE = math.sqrt(7)

def truth(rng):
    return {"mean": 0.5}

def sample(N, rng):
    return {"X": rng.normal(size=N)}

def error(estimate, truth):
    return abs(estimate - truth.mean)

def f(X, bias=0):
    model = [other for other in X]
    return shrink(np.median(model)) * SCALE + bias

@functools.cache
def other(X):
    return unrelated(X) * OTHER_SCALE

@claim(schemes="f", hypotheses={"large": lambda cell: cell.N > 30})
def bias(cell):
    return cell.epsilon

model = Model(truth, sample, errors=[error], estimators=[f, other], claims=[bias])

if __name__ == "__main__":
    print(f([11]))
"""
HELPER = "def shrink(x):\n    return x / 3\n\ndef unrelated(x):\n    return x / 4\n"


@pytest.fixture
def code(tmp_path, monkeypatch):
    """Writes files, and fingerprints `mine:f`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def write(files):
        for name, text in files.items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(dedent(text))
        return Codebase().code(["mine:f"])

    return write


def changes(code, files, old, new):
    assert any(old in text for text in files.values())
    return code(files).digest != code({name: text.replace(old, new) for name, text in files.items()}).digest


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("cell.epsilon", "math.log(cell.epsilon)"),
        ("cell.N > 30", "cell.N > 31"),
        ("* OTHER_SCALE", "+ OTHER_SCALE"),
        ("sqrt(7)", "sqrt(8)"),
        ("x / 4", "x / 5"),
        ("0.5", "0.6"),
        ("[11]", "[12]"),
        ("estimators=[f, other]", "estimators=[f]"),
        ("model = Model", "import json\ndef appended(X):\n    return json.dumps(X)\nmodel = Model"),
        ("model = Model", "class Appended:\n    k: int = 1\n    def fit(self): ...\nmodel = Model"),
        ("model = Model", "short = functools.partial(other, k=1)\nmodel = Model"),
        ("def f(X, bias=0):", 'def f( X, bias = (0) ):  # why\n    """A docstring."""'),
        ("import functools, math", "import math\nimport functools"),
    ],
)
def test_an_edit_elsewhere_in_the_file_does_not_count(code, old, new):
    assert not changes(code, {"mine.py": SHARED_FILE, "helper.py": HELPER}, old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("SCALE = 2", "SCALE = 2.0"),
        ("bias=0", "bias=1"),
        ("x / 3", "x / 2"),
        ("import numpy as np", "import numpy.ma as np"),
        ("import shrink, unrelated", "import unrelated as shrink, unrelated"),
        ("model = Model", "SCALE = 3\nmodel = Model"),
        ("model = Model", "def f(X): ...\nmodel = Model"),
        ("model = Model", "np.seterr(all='raise')\nmodel = Model"),
    ],
)
def test_an_edit_to_what_it_uses_counts(code, old, new):
    assert changes(code, {"mine.py": SHARED_FILE, "helper.py": HELPER}, old, new)


# In each, f() returns 1, and 2 once the 1 is edited.
INDIRECT = {
    "a mutated table": "T = {}\nT['k'] = 1\ndef f(): return T['k']",
    "an alias": "A = []\nB = A\nB += [1]\ndef f(): return A[0]",
    "a call for its effect": "A = []\n_ = A.append(1)\ndef f(): return A[0]",
    "a global set on import": "def set():\n    global K\n    K = 1\nset()\ndef f(): return K",
    "a default that has an effect": "A = []\ndef g(x=A.append(1)): ...\ndef f(): return A[0]",
    "a registry": "R = []\ndef reg(g): R.append(g)\n@reg\ndef g(): return 1\ndef f(): return R[0]()",
    "single dispatch": """
        from functools import singledispatch
        @singledispatch
        def g(x): ...
        @g.register
        def _(x: int): return 1
        def f(): return g(0)""",
    "subclasses": "class A: ...\nclass B(A): k = 1\ndef f(): return A.__subclasses__()[0].k",
    "a class body": "K = 1\nclass A: K = K\ndef f(): return A.K",
    "a method": "K = 1\nclass A:\n    K = 5\n    def m(self): return K\ndef f(): return A().m()",
    "a comprehension": "K = [1]\ndef f(): return [K for K in K][0]",
    "a comprehension's variable": "k = 1\ndef f():\n    [k for k in ()]\n    return k",
    "a default": "K = 1\ndef f(K=K): return K",
    "a global beside a local": "K = 1\ndef f(K=5):\n def g():\n  global K\n  return K\n return g()",
    "a shadowed built-in": "def len(x): return 1\ndef f(): return len([])",
    "a condition": "try:\n    K = 1\nexcept Exception:\n    K = 0\ndef f(): return K",
    "globals": "def g(): return 1\ndef f(): return globals()['g']()",
    "eval": "def g(): return 1\ndef f(): return eval('g()')",
    "its own module": "import sys\ndef g(): return 1\ndef f(): return getattr(sys.modules[__name__], 'g')()",
    "an attribute of a function": "def f(): return f.k\nf.k = 1",
    "a name made on import": "globals()['f'] = lambda: 1",
    "a closure": "def make(k): return lambda: k\nf = make(1)",
    "an f-string": "K = 1\ndef f(): return int(f'{K:d}')",
    "getattr on a module": ("import helper\ndef f(): return getattr(helper, 'g')()", "def g(): return 1"),
    "a star import": ("from helper import *\ndef f(): return g()", "def g(): return 1"),
    "a late import": ("def f():\n    import helper as h\n    return h.g()", "def g(): return 1"),
    "a late name": ("def f():\n    from helper import K\n    return K", "K = 1"),
    "a guarded import": (
        "try:\n    from helper import K\nexcept ImportError: ...\ndef f(): return K",
        "K = 1",
    ),
    "a re-export": ("from helper import f", "def f(): return 1"),
    "a patch by another module": ("import math, helper\ndef f(): return math.k", "import math\nmath.k = 1"),
    "a module's __getattr__": ("import helper\ndef f(): return helper.k", "def __getattr__(name): return 1"),
}


@pytest.mark.parametrize("name", INDIRECT)
def test_whatever_changes_a_result_changes_its_fingerprint(code, name):
    texts = INDIRECT[name] if isinstance(INDIRECT[name], tuple) else (INDIRECT[name], "")
    results, digests = [], set()
    for value in "12":
        files = {
            file: text.replace("1", value) for file, text in zip(["mine.py", "helper.py"], texts, strict=True)
        }
        digests.add(code(files).digest)
        with Codebase().sources.importing_afresh():
            results.append(importlib.import_module("mine").f())
    assert (results, len(digests)) == ([1, 2], 2)


def test_names_are_followed_through_packages(code):
    found = code(
        {
            "mine.py": """
                import pack.inner, space.leaf
                from robustsweep import Fit
                def f():
                    import yaml
                    return Fit(pack.inner.g() + space.leaf.K)
                def other():
                    import pandas
                """,
            "pack/__init__.py": "",
            "pack/inner.py": "from . import sibling\nif TYPE_CHECKING: import unused\ndef g(): sibling.h()",
            "pack/sibling.py": "import numpy\ndef h(): numpy.pi",
            "pack/other.py": "",
            "space/leaf.py": "K = 1",
            "unused.py": "print(1)",
        }
    )
    assert set(dict(found.reached)) == {"mine", "pack.inner", "pack.sibling", "space.leaf"}
    assert found.libraries == ("numpy", "yaml")
    assert not found.calls_builtin_methods


def test_a_scheme_that_a_class_runs_by_name_is_followed(code):
    mine = "import robustsweep\ndef f(X, y): robustsweep.NeuronRegressor(scheme=%s)\ndef g(X, y): return 1"
    assert code({"mine.py": mine % "'robust'"}).calls_builtin_methods
    for path in ("'mine:g'", "f'{__name__}:g'"):
        assert changes(code, {"mine.py": mine % path}, "return 1", "return 2")


def test_digests_are_the_same_in_every_python_version(code):
    """Python 3.11 to 3.15 parse or unparse these lines differently. The digest is release 0.2's on 3.11."""
    text = """
        class A:
            def m(self, *a, k=(), **b) -> None: return lambda: 1e999, -0.0, 1j, b"\\xff", u"é🫨", ...
        def f(x, /, y=None):
            for (a, b), c in x[1:2, ::3]: print(f"{a!r:>{b}} {c['k']}" "text" f'{a=}{{}}{b:{c}}', f"")
            import os.path; from . import b
            with A() as a, A(): yield [i async for i in y] if (n := 1) else {**x}
            match x:
                case {"k": [1, *rest], **more} | A(z=rest, w=more) if not more: pass
            try: raise A from None
            except* (KeyError, OSError) as error: del error
        """
    assert dict(code({"mine.py": text}).reached) == {"mine": "704c7f29e2dd27ab"}


@pytest.mark.parametrize("name", builtin_models())
def test_trial_jobs_load_no_heavy_library(name):
    script = (
        "import sys, robustsweep.sweep.jobs.estimate\n"
        f"model = robustsweep.core.model.load_model({name!r})\n"
        "for scheme in model.schemes.estimators.values(): scheme.load()\n"
        "print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"pandas", "xarray", "sklearn", "pydantic", "scipy.stats", "matplotlib"}


def test_a_local_module_named_like_one_of_pythons_is_refused(code):
    with pytest.raises(UserError, match="hides Python's own module colorsys"):
        code({"mine.py": "import colorsys\ndef f(): ...", "colorsys.py": ""})
