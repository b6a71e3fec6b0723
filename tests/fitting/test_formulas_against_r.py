"""Each formula gives the fit of R's lm, or is refused."""

import json
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from robustsweep.core.errors import UserError

pytestmark = pytest.mark.install

# x and z are positive, w is signed, m has gaps, g and h are text, k is a code and t is logical.
SAME = """
y ~ x; y ~ x + z; y ~ x * z; y ~ x:z; y ~ x + g; y ~ x * g; y ~ x:g; y ~ g / x; y ~ g / h; y ~ g * h; y ~ g:h
y ~ x + x:g; y ~ g + h:g; y ~ (x + z + g)^2; y ~ (x + z + w)**3; y ~ x * z * g - x:z:g; y ~ g * h - g
y ~ (x + z):(g + h); y ~ (g + h) / x; y ~ x + z - (z + w); y ~ x + x; y ~ x:x; y ~ x:g + z:g; y ~ g:h + g:t
y ~ 0 + x; y ~ x - 1; y ~ -1 + g; y ~ 0 + g + h; y ~ 0 + x:g + h; y ~ 0 + g:h; y ~ x + 0 + 1; y ~ x - 0
y ~ x + -1; y ~ round(x, 1); y ~ round(5 - z, digits = 1); y ~ round(10 * x); y ~ round(100 * z, -1)
y ~ .; y ~ . - k; log(x) ~ . - g; y - x ~ .; y ~ .:x
y ~ scale(x, 5); y ~ scale(x, TRUE, 2); y ~ scale(x, FALSE)
y - x ~ g; y + x ~ z; y / x ~ z; y * 2 ~ x; y^2 ~ x; -y ~ x; (y - x) / z ~ w; log(x / z) ~ w; y - x ~ x + g
y > 0 ~ x; I(y - x) ~ g; scale(y) ~ x; sqrt(abs(y)) ~ x; y - 1 ~ x; y - mean(y) ~ x; y - x - z ~ w
y ~ I((x > 5) + (z > 5) + (w > 0)); y ~ I((x > 5) - (z > 5)); y ~ I((x > 5) * z); y ~ I(-(x > 5))
y ~ I(x > 5); y ~ 0 + I(x > 5); y ~ I(x > 5):z; y ~ I(x > 5) * g; y ~ I(x > 5 & z > 5); y ~ I(x > 5 | w > 0)
y ~ I(!x > 5); y ~ I(x > 5 | z > 5 & w > 0); y ~ I(g == 'a'); y ~ I(g != "b" & t); y ~ I((g == 'a') + t)
y ~ I(log(w) > 0); y ~ I(log(w) > 0 & x > 5); y ~ I(log(w) > 0 | x > 5); y ~ t; y ~ 0 + t; y ~ t:x; y ~ I(!t)
y ~ I(x^2); y ~ I(-x^2); y ~ I(2^w); y ~ I(x^-1); y ~ I(x^0.5^2); y ~ I(x / z / 2); y ~ I(1e-1 * x - .5)
y ~ log(x); y ~ log(w); y ~ log(x, 2); y ~ log(x, z); y ~ log(x, base = 10); y ~ log1p(x) + exp(w)
y ~ pmax(x, z, w); y ~ pmin(x, 5); y ~ round(x); y ~ round(w, 1); y ~ ifelse(x > 5, z, 0); y ~ sin(2 * pi * x)
y ~ ifelse(x > 5, 'high', 'low'); y ~ ifelse(log(w) > 0, 1, 2); y ~ I(x - mean(x)); y ~ I(x / sd(x))
y ~ factor(k); y ~ k; y ~ factor(k):x; y ~ factor(k) + k; y ~ factor(floor(x / 4)); y ~ factor(x > 5)
y ~ factor(log(w) > 0); y ~ C(factor(k), contr.sum); y ~ C(g, contr.helmert); y ~ C(g, contr.poly) * x
y ~ poly(x, 3); y ~ poly(x, 2, raw = TRUE); y ~ poly(x, degree = 2):g; y ~ scale(x)
y ~ scale(x, FALSE, FALSE)
y ~ scale(x, scale = FALSE); y ~ bs(x, df = 5); y ~ bs(x, 4, degree = 1) + g; y ~ bs(m, df = 5)
y ~ m; y ~ m + bs(x, df = 6); y ~ m + scale(x); m ~ I(x > mean(x)); m ~ poly(x, 2); y ~ scale(m)
y ~ x + I(2 * x) + z; y ~ g + I(g == 'b') + x; y ~ `x` + `g`; y ~ factor(k) * I(k > 1 & h == 'p')
"""
REFUSED = """
y ~ x^2; y ~ log(x)^2; y ~ 2 * x; y ~ x / 2; y ~ x + 2; y ~ x > 5; y ~ (x > 5); y ~ x | g; y ~ 1; y ~ x ~ z
y ~ x + offset(z); cbind(y, z) ~ x; y ~ ns(x, 3); y ~ cut(x, 3); y ~ poly(x, z); y ~ poly(x, z, degree = 2)
y ~ max(x, z); y ~ sqrt(x, z); y ~ exp(x, z); y ~ abs(x, z); y ~ I(x, z); y ~ mean(x); y ~ scale(x, z)
y ~ I(x[1]); y ~ I(k %% 2); y ~ I(k %/% 2); y ~ I(k %in% 1); y ~ I(1 < x < 5); y ~ I(g * 2); y ~ I(g > 1)
y ~ factor(k, c(2, 1, 10)); y ~ factor(k, 2); y ~ relevel(g, 'b'); y ~ as.numeric(g); y ~ x # + z; y ~ I(x
y ~ h %in% g; y ~ x:g + h:g; y ~ (x - 1); y ~ g * (x - 1); y ~ x + (0); y ~ z - -x; y ~ x + z + -z
y ~ I(1:60); y ~ I(k == '1'); y ~ C(g, contr.sum, 1); g ~ x
"""
SCRIPT = """
library(splines)
d <- read.csv("d.csv", stringsAsFactors = TRUE)
for (text in readLines("formulas.txt")) {
  fit <- suppressWarnings(lm(as.formula(text), d))
  listed <- function(values) paste0("[", paste(sprintf("%.15g", values), collapse = ","), "]")
  slopes <- na.omit(coef(fit)[names(coef(fit)) != "(Intercept)"])
  cat("[", listed(as.integer(names(fitted(fit)))), ",", listed(fitted(fit)), ",", listed(slopes), "]\\n")
}
"""
# R reports these with other contrasts or in another basis, so only the fitted values agree.
OTHER_BASIS = {"y ~ g:h", "y ~ g:h + g:t", "y ~ g * h - g"}


def listed(text):
    return [formula.strip() for formula in text.strip().replace("\n", ";").split(";")]


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    """The table, and for each formula R's rows, fitted values and slopes."""
    folder, rng = tmp_path_factory.mktemp("lm"), np.random.default_rng(0)
    table = pd.DataFrame({name: rng.uniform(1.5, 10, 120).round(2) for name in "xzm"})
    table["m"] = table.m.mask(table.x > 8.5)
    table["w"], table["y"] = rng.normal(1, 1, (2, 120)).round(3)
    for name, levels in {"g": list("abc"), "h": list("pq"), "k": [1, 2, 10], "t": ["TRUE", "FALSE"]}.items():
        table[name] = rng.choice(levels, 120)
    table.to_csv(folder / "d.csv", index=False)
    (folder / "formulas.txt").write_text("\n".join(listed(SAME)) + "\n")
    lines = subprocess.check_output(["Rscript", "-"], input=SCRIPT, cwd=folder, text=True).splitlines()
    return folder / "d.csv", dict(zip(listed(SAME), map(json.loads, lines), strict=True))


def fitted(fit, path, formula):
    return fit(f"neuron {path} --scheme least_squares --json --rows r.csv --formula={shlex.quote(formula)}")


@pytest.mark.parametrize("formula", listed(SAME))
def test_the_fit_is_that_of_lm(fit, answers, formula):
    result, (rows, values, slopes) = fitted(fit, answers[0], formula), answers[1][formula]
    ours = pd.read_csv("r.csv")
    assert ours.data_row.tolist() == rows
    assert ours.fitted.tolist() == pytest.approx(values, abs=1e-7)
    estimated = [coef for coef, error in zip(result["coef"], result["stderr"], strict=True) if error]
    assert len(estimated) == len(slopes)
    if formula not in OTHER_BASIS:
        assert sorted(estimated) == pytest.approx(sorted(slopes), abs=1e-6)


@pytest.mark.parametrize("formula", listed(REFUSED))
def test_any_other_formula_is_refused(fit, answers, formula):
    with pytest.raises(UserError):
        fitted(fit, answers[0], formula)
    assert not Path("r.csv").exists()
