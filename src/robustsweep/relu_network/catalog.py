"""What can be named in a `relu_network` study."""

from robustsweep.registry import Data, Estimator, Model

_HERE = "robustsweep.relu_network"
_GD = f"{_HERE}.estimators.gd:gd"
_SGD = f"{_HERE}.estimators.sgd:sgd"
_CENSORED = f"{_HERE}.estimators.censored:censored"
_ATTACKS = ("gaussian", "far", "zeros", "point_mass", "shift", "correlated", "cauchy")
_AXES = {"covariance": ("row", "column"), "bias": ("column",)}

MODEL = Model(
    summary="A one-layer network x = ReLU(Wz + b), each row clean with probability p",
    synthetic=Data(
        source=f"{_HERE}.model",
        metrics=f"{_HERE}.metrics",
        errors={"covariance_error": "Covariance error", "bias_error": "Bias error"},
        axes=_AXES,
    ),
    table=Data(
        source=f"{_HERE}.table",
        metrics=f"{_HERE}.table",
        errors={"heldout_error": "Held-out error"},
        axes=_AXES,
    ),
    estimators={
        "gd_oracle": Estimator(_GD, {"filter": "mean"}, oracle=True, cost=2),
        "gd_unfiltered": Estimator(_GD, {"filter": "mean"}, cost=2),
        "gd_median": Estimator(_GD, {"filter": "median"}, cost=2),
        "gd_trimmed": Estimator(_GD, {"filter": "trimmed"}, cost=2),
        "gd_median_printed": Estimator(
            _GD, {"filter": "median", "standardise": False, "step": "newton"}, cost=1
        ),
        "gd_median_metered": Estimator(f"{_HERE}.estimators.metered:gd_median_metered", cost=5),
        "sgd_oracle": Estimator(_SGD, {"filter": "mean"}, oracle=True, cost=20),
        "sgd_unfiltered": Estimator(_SGD, {"filter": "mean"}, cost=20),
        "sgd_median": Estimator(_SGD, {"filter": "median"}, cost=20),
        "sgd_trimmed": Estimator(_SGD, {"filter": "trimmed"}, cost=20),
        "censored": Estimator(_CENSORED, cost=1),
        "censored_oracle": Estimator(_CENSORED, oracle=True, cost=1),
        "robust": Estimator(f"{_HERE}.estimators.robust:robust", cost=8),
    },
    attacks={name: f"{_HERE}.attacks:{name}" for name in _ATTACKS},
    claims=f"{_HERE}.theorems",
    figures=(f"{_HERE}.figures:batch_window",),
)
