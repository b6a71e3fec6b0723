"""Defines the model `mean` as a user's own model would be, with only the names that `robustsweep` exports."""

from robustsweep import Estimator, Model
from robustsweep.models.mean import attacks, data, metrics

_COORDINATEWISE = "robustsweep.models.mean.estimators.coordinatewise"
_CONFIDENCE = "robustsweep.models.mean.estimators.confidence"

model = Model(
    data.truth,
    data.sample,
    errors=[metrics.mean_error],
    attacks=[attacks.shell, attacks.shift, attacks.mimic],
    estimators={
        "oracle": Estimator(f"{_COORDINATEWISE}:sample_mean", oracle=True, cost=0.2),
        "sample_mean": Estimator(f"{_COORDINATEWISE}:sample_mean", cost=0.2),
        "median": Estimator(f"{_COORDINATEWISE}:median", cost=1),
        "trimmed_mean": Estimator(f"{_COORDINATEWISE}:trimmed_mean", cost=1),
        "geometric_median": Estimator(
            "robustsweep.models.mean.estimators.geometric_median:geometric_median", cost=5
        ),
        "median_of_means": Estimator(f"{_COORDINATEWISE}:median_of_means", cost=0.2),
        "tuned_median_of_means": Estimator(f"{_CONFIDENCE}:tuned_median_of_means", cost=0.5),
        "catoni": Estimator(f"{_CONFIDENCE}:catoni", cost=10),
        "filter": Estimator("robustsweep.models.mean.estimators.spectral_filter:spectral_filter", cost=3),
        "que": Estimator("robustsweep.models.mean.estimators.que:que", cost=5),
    },
    claims="robustsweep.models.mean.claims",
    known=["sigma"],
    required=["p"],
    arrays=["X"],
    parts=metrics.parts,
    axes={"mean": ["column"]},
    labels={"mean_error": "Distance from the true mean"},
    floor=metrics.floor,
    papers={
        "Known rates of robust mean estimation": [
            "median_rate",
            "filter_rate",
            "filter_dimension",
            "minimax_floor",
            "sub_gaussian",
        ],
    },
    description="The mean of normal or heavy-tailed rows, with εN rows replaced by an adversary",
)
