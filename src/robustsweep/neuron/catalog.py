"""What can be named in a `neuron` study."""

from robustsweep.registry import Data, Estimator, Model

_HERE = "robustsweep.neuron"
_THRESHOLDING = f"{_HERE}.estimators.thresholding:thresholding"
_LEAST_SQUARES = f"{_HERE}.estimators.least_squares:least_squares"
_ATTACKS = (
    "gross",
    "leverage",
    "rival",
    "zero",
    "in_band",
    "in_band_tail",
    "in_band_leverage",
    "gradient_cancel",
)
_AXES = {"weights": ("covariate", "target")}

MODEL = Model(
    summary="A single neuron y = σ(w·x) + noise, with εN rows replaced by an adversary who sees everything",
    synthetic=Data(
        source=f"{_HERE}.model",
        metrics=f"{_HERE}.metrics",
        errors={"weight_error": "Weight error"},
        axes=_AXES,
    ),
    table=Data(
        source=f"{_HERE}.table",
        metrics=f"{_HERE}.table",
        errors={"heldout_error": "Held-out error"},
        axes=_AXES,
    ),
    estimators={
        "oracle": Estimator(_LEAST_SQUARES, oracle=True, cost=1),
        "least_squares": Estimator(_LEAST_SQUARES, cost=1),
        "thresholding": Estimator(_THRESHOLDING, cost=10),
        "random_start": Estimator(_THRESHOLDING, {"start": "random", "max_iterations": 0}, cost=0.1),
        "full_solve": Estimator(f"{_HERE}.estimators.full_solve:full_solve", cost=5),
        "stochastic_thresholding": Estimator(
            f"{_HERE}.estimators.stochastic:stochastic_thresholding", cost=5
        ),
        "sever": Estimator(f"{_HERE}.estimators.sever:sever", cost=5),
        "term": Estimator(f"{_HERE}.estimators.term:term", cost=5),
        "robust": Estimator(f"{_HERE}.estimators.robust:robust", cost=5),
    },
    attacks={name: f"{_HERE}.attacks:{name}" for name in _ATTACKS},
    claims=f"{_HERE}.theorems",
    arrays=("X", "y"),
    adapter=f"{_HERE}.adapter:fit_regressor",
)
