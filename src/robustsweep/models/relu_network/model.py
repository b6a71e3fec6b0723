"""The model `relu_network`. Estimators are named by path, so that a job imports only its own."""

from robustsweep import Estimator, Model
from robustsweep.models.relu_network import attacks, data, metrics, mimic

_GD = "robustsweep.models.relu_network.estimators.gd:gd"
_SGD = "robustsweep.models.relu_network.estimators.sgd:sgd"
_CENSORED = "robustsweep.models.relu_network.estimators.censored:censored"

model = Model(
    data.truth,
    data.sample,
    errors=[metrics.covariance_error, metrics.bias_error],
    attacks=[
        attacks.gaussian,
        attacks.far,
        attacks.zeros,
        attacks.point_mass,
        attacks.shift,
        attacks.correlated,
        attacks.cauchy,
        attacks.jittered,
        attacks.one_column,
        attacks.two_clusters,
        attacks.rescaled,
        attacks.sparse_shift,
        mimic.mimic,
    ],
    estimators={
        "gd_oracle": Estimator(_GD, {"filter": "mean"}, oracle=True, cost=2),
        "gd_unfiltered": Estimator(_GD, {"filter": "mean"}, cost=2),
        "gd_median": Estimator(_GD, {"filter": "median"}, cost=2),
        "gd_trimmed": Estimator(_GD, {"filter": "trimmed"}, cost=2),
        "gd_median_printed": Estimator(
            _GD, {"filter": "median", "standardise": False, "step": "newton"}, cost=1
        ),
        "gd_median_metered": Estimator(
            "robustsweep.models.relu_network.estimators.metered:gd_median_metered", cost=5
        ),
        "sgd_oracle": Estimator(_SGD, {"filter": "mean"}, oracle=True, cost=20),
        "sgd_unfiltered": Estimator(_SGD, {"filter": "mean"}, cost=20),
        "sgd_median": Estimator(_SGD, {"filter": "median"}, cost=20),
        "sgd_trimmed": Estimator(_SGD, {"filter": "trimmed"}, cost=20),
        "censored": Estimator(_CENSORED, cost=1),
        "censored_oracle": Estimator(_CENSORED, oracle=True, cost=1),
        "robust": Estimator("robustsweep.models.relu_network.robust.fit:robust", cost=8),
    },
    claims="robustsweep.models.relu_network.claims",
    measures=[metrics.latent_total_variation, metrics.r_needed, metrics.natural_parameter_error],
    contamination="huber",
    required=["p"],
    check=data.check,
    arrays=["X"],
    parts=metrics.parts,
    axes={"covariance": ["row", "column"], "bias": ["column"], "W": ["row", "latent"], "b": ["column"]},
    table="robustsweep.models.relu_network.table:model",
    figures=["robustsweep.models.relu_network.figures:batch_window"],
    papers={
        "Bulusu, Joseph, Gursoy and Varshney, on ReLU networks": [
            "abstract_rate",
            "proposition_1_smoothness",
            "proposition_1_convexity",
            "proposition_2",
            "proposition_2_error",
            "theorem_1",
            "theorem_1_printed",
            "theorem_1_batch",
            "theorem_1_time",
            "theorem_1_space",
            "corollary_1",
            "theorem_2",
            "gd_beats_sgd",
            "filters_help",
            "median_beats_trimmed",
            "errors_fall_with_p",
            "errors_fall_with_N",
            "errors_rise_with_d",
            "sgd_is_faster",
        ],
    },
    description="A one-layer network x = ReLU(Wz + b), each row clean with probability p",
)
