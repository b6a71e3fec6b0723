"""Data for peers.py: hard settings of the built-in attacks, clean data with odd noise, and real data."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from robustsweep.core.annotations import Array, Mask
from robustsweep.core.calling import named_parameters
from robustsweep.core.truth import Truth
from robustsweep.models.neuron import attacks
from robustsweep.models.neuron.activations import LINEAR

# A case takes clean covariates and noise, and returns the covariates, y − w*·x, and which rows are clean.
Spoilt = tuple[Array, Array, Mask]


def attacked(
    attack: Callable[..., attacks.Replaced], X: Array, noise: Array, rng: Generator, **options: Any
) -> Spoilt:
    """Replaces a fifth of the rows. With w* = 0, the attack's labels are the residuals."""
    N, d = X.shape
    offered = {"truth": Truth({"weights": np.zeros(d)}), "activation": LINEAR, "d": d}
    asked = {name: value for name, value in offered.items() if name in named_parameters(attack)}
    rows, X_rows, y_rows = attack(X, noise, rng=rng, count=N // 5, **asked, **options)
    X[rows], noise[rows] = X_rows, y_rows
    return X, noise, ~np.isin(np.arange(N), rows)


def moved_rows(X, y, *, rng, count, distance, strength, spread=1.0, groups=1, direction="random"):
    """Rows shrunk by `spread` and moved by `distance`, each group its own way. Labels gain `strength`."""
    axes = np.array([attacks.unit(X.shape[1], rng) for _ in range(groups)])
    if direction == "shortest":
        axes[0] = attacks.shortest_axis(X)
    rows = attacks.random_rows(X, count, rng)
    return rows, spread * X[rows] + distance * axes[np.arange(count) % groups], y[rows] + strength


clusters = partial(attacked, moved_rows)
shifted_labels = partial(attacked, attacks.shifted_labels)
rivals = partial(attacked, attacks.rivals)


def low_variance_cluster(X: Array, noise: Array, rng: Generator) -> Spoilt:
    """Five deviations out along the shortest axis, and unremarkable in every single column."""
    axes = np.linalg.qr(rng.standard_normal((X.shape[1], X.shape[1]))).Q
    X = X * np.geomspace(1, 10, X.shape[1]) @ axes
    return clusters(X, noise, rng, direction="shortest", distance=5, strength=3)


def clean(X: Array, noise: Array, rng: Generator, *, law: Callable[[Array, Generator], Array]) -> Spoilt:
    return X, 0.5 * law(X, rng), np.ones(len(X), dtype=bool)


HARD_CASES: dict[str, Callable[[Array, Array, Generator], Spoilt]] = {
    "10 clusters at distance 10, labels +5": partial(clusters, groups=10, distance=10, strength=5),
    "Cluster at distance 10, labels +1": partial(clusters, distance=10, strength=1),
    "Cluster along the shortest axis, κ = 100, labels +3": low_variance_cluster,
    "Cluster of spread 0.1 at distance 2, labels +1.5": partial(
        clusters, distance=2, strength=1.5, spread=0.1
    ),
    "Cluster of spread 0.5 at distance 2, labels +1.5": partial(
        clusters, distance=2, strength=1.5, spread=0.5
    ),
    "Cluster at distance 3, labels +2": partial(clusters, distance=3, strength=2),
    "Cluster at distance 3, labels +4": partial(clusters, distance=3, strength=4),
    "Labels +1.5": partial(shifted_labels, strength=1.5, replace="random"),
    "Labels +2 where x₁ is largest": partial(shifted_labels, strength=2, replace="largest"),
    "3 rivals at distance 2": partial(rivals, groups=3, strength=2),
    "A rival at distance 0.5": partial(rivals, groups=1, strength=0.5),
    "Clean, t₃ noise": partial(clean, law=lambda X, rng: rng.standard_t(3, len(X))),
    "Clean, noise ∝ exp(x₁ / 2)": partial(clean, law=lambda X, rng: rng.normal(0, np.exp(X[:, 0] / 2))),
    "Clean, exponential noise": partial(clean, law=lambda X, rng: rng.exponential(1, len(X)) - 1),
}

# Regressions on the data sets of R and robustbase, as name:formula.
REAL_SETS = {
    "classic": """
        stackloss:stack.loss~. starsCYG:log.light~log.Te hbk:Y~. telef:Calls~Year
    """,
    "consulted while designing the method": """
        aircraft:Y~. airmay:Y~. alcohol:logSolubility~. Animals2:log(brain)~log(body)
        cloud:CloudPoint~Percentage coleman:Y~. delivery:delTime~. education:Y~X1+X2+X3 heart:clength~.
        kootenay:Newgate~Libby lactic:Y~X pension:Reserves~Income phosphor:plant~. pilot:Y~X salinity:Y~.
        wood:y~. toxicity:toxicity~. steamUse:Steam~. pulpfiber:Y1~X1+X2+X3+X4 milk:X8~. bushfire:V5~.
        wagnerGrowth:y~.-Period NOxEmissions:LNOx~LNOxEm+sqrtWS SiegelsEx:y~x exAM:y~x
        radarImage:Band.1~Band.2+Band.3 cars:dist~speed trees:Volume~. swiss:Fertility~.
        mtcars:mpg~wt+hp+disp LifeCycleSavings:sr~. attitude:rating~. longley:Employed~.
        airquality:Ozone~Solar.R+Wind+Temp faithful:eruptions~waiting rock:perm~. women:weight~height
        quakes:stations~mag+depth
    """,
    "not consulted": """
        iris:Petal.Width~Sepal.Length+Sepal.Width+Petal.Length USArrests:Murder~.
        pressure:log(pressure)~temperature Orange:circumference~age Loblolly:height~age ToothGrowth:len~dose
        BOD:demand~Time Formaldehyde:optden~carb freeny:y~. USJudgeRatings:RTEN~CONT+INTG+DMNR+PHYS
        anscombe:y3~x3 Puromycin:rate~log(conc) attenu:log(accel)~mag+log(dist) morley:Speed~Expt
        beaver1:temp~time CO2:uptake~log(conc) Theoph:conc~Time+Dose carrots:success~logdose+total
        CrohnD:BMI~height+weight+age epilepsy:Ysum~Base+Age vaso:Volume~Rate
        foodstamp:income~tenancy+suppl.income biomassTill:Biomass~DVS condroz:log(Ca)~pH
        ChickWeight:weight~Time swiss:Infant.Mortality~. milk:X1~. pulpfiber:Y4~X1+X2+X3+X4
        mtcars:qsec~wt+hp
    """,
}
