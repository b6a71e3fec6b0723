"""Reading a table of trials that were run elsewhere."""

import numpy as np
import pytest

from robustsweep.core.errors import UserError
from robustsweep.datafile.trials import read_trials

TABLE = "method,rep,n,b\nols,1,10,0.75\nols,2,10,0.25\nlts,1,10,NA\nlts,2,20,1.5\n"
ENTRY = {"scheme": "method", "seed": "rep", "settings": {"N": "n"}, "errors": {"error": "abs(b - 0.5)"}}


@pytest.fixture
def read(tmp_path):
    def read(text=TABLE, **keys):
        (tmp_path / "trials.csv").write_text(text)
        return read_trials(tmp_path / "trials.csv", ENTRY | keys)

    return read


@pytest.mark.parametrize("text", [TABLE, "Run 3\n\n" + TABLE.replace(",", ";").replace(".", ",")])
def test_errors_and_metrics_are_formulas_that_keep_their_gaps(read, text):
    rows = read(text, metrics={"near": "b > 0.5 & method == 'ols'", "square": "b^2", "b": "B"})
    assert [scheme.label for scheme in rows.schemes.levels] == ["ols", "lts"]
    assert rows.settings["N"].levels == [10, 20]
    np.testing.assert_equal(rows.errors["error"], [0.25, 0.25, np.nan, 1])
    np.testing.assert_equal(rows.metrics["near"], [1, 0, 0, 0])
    np.testing.assert_equal(rows.metrics["square"], [0.5625, 0.0625, np.nan, 2.25])


def test_values_that_a_program_wrote(read):
    rows = read(
        "method,lam,rep,eps,b\n"
        "none,NA,18446744073709551614,0.3,Inf\n"
        "lasso,0.1,18446744073709551615,0.30000000000000004,-Inf\n"
        "lasso,0.1,18446744073709551614,0.3,1\n",
        scheme=["method", "lam"],
        settings={"epsilon": "eps"},
        metrics="b",
    )
    assert [scheme.label for scheme in rows.schemes.levels] == ["none", "lasso[lam=0.1]"]
    assert rows.seeds.tolist() == [0, 1, 0]
    assert rows.settings["epsilon"].levels == [0.3]
    assert rows.metrics["b"].tolist() == [np.inf, -np.inf, 1]


@pytest.mark.parametrize(
    ("old", "new", "keys", "message"),
    [
        ("ols,2", "ols,1", {}, "data row 2 repeats .* of data row 1"),
        ("lts,2", "lts,1", {"settings": {}}, "data row 4 repeats .* data row 3.* differ in 'n'"),
        ("0.25", "diverged", {}, "'diverged' in data row 2.*`missing:`"),
        (",20,", ",many,", {}, "'many' in data row 4"),
        (",20,", ",,", {}, "setting N is empty in data row 4"),
        (",20,", ",-20,", {}, "N is -20 in data row 4"),
        ("ols,2", "ols,", {}, "seed is empty in data row 2"),
        ("ols,2", ",2", {}, "scheme is empty in data row 2"),
        ("ols,2", "OLS,2", {}, "'ols' is spelt 'OLS' in data row 2"),
        ("ols,2", "=1+1,2", {}, "starts with =.* in data row 2"),
        ("rep,", "reps,", {}, "seed: unknown column 'rep'. Did you mean 'reps'"),
        (",b", ",beta", {}, "errors, error: unknown column 'b'"),
        ("", "", {"settings": {"p": "n"}}, "p is 10 in data row 1.*Call a dimension d"),
        ("", "", {"metrics": {"centred": "b - mean(b)"}}, "one trial at a time"),
        ("", "", {"metrics": {"status": "b"}}, "'status' is used for something else"),
        ("", "", {"metrics": {"x": "__import__('os')"}}, "unknown function"),
        ("", "", {"errors": {}}, "name the error"),
        ("", "", {"setings": {}}, "Did you mean 'settings'"),
    ],
)
def test_a_mistake_is_named_with_its_row(read, old, new, keys, message):
    with pytest.raises(UserError, match=message):
        read(TABLE.replace(old, new), **keys)
