"""The model `neuron`. Estimators are named by path, so that a job imports only its own."""

from robustsweep import Estimator, Model
from robustsweep.models.neuron import attacks, data, families, metrics, stalling

_LEAST_SQUARES = "robustsweep.models.neuron.estimators.least_squares:least_squares"
_THRESHOLDING = "robustsweep.models.neuron.estimators.thresholding:thresholding"

model = Model(
    data.truth,
    data.sample,
    errors=[metrics.weight_error],
    attacks=[
        attacks.gross,
        attacks.leverage,
        attacks.rival,
        attacks.zero,
        attacks.in_band,
        attacks.in_band_tail,
        attacks.in_band_leverage,
        attacks.gradient_cancel,
        attacks.shifted_labels,
        attacks.rivals,
        families.mimic,
        families.tilted_cluster,
        families.tilted_labels,
        stalling.stall,
        stalling.stall_by_labels,
        stalling.barrier,
    ],
    limits=attacks.within_B,
    estimators={
        "oracle": Estimator(_LEAST_SQUARES, oracle=True, cost=1),
        "least_squares": Estimator(_LEAST_SQUARES, cost=1),
        "thresholding": Estimator(_THRESHOLDING, cost=10),
        "restarted_thresholding": Estimator(
            "robustsweep.models.neuron.estimators.restarts:restarted_thresholding", cost=100
        ),
        "random_start": Estimator(_THRESHOLDING, {"start": "random", "max_iterations": 0}, cost=0.1),
        "full_solve": Estimator("robustsweep.models.neuron.estimators.full_solve:full_solve", cost=5),
        "stochastic_thresholding": Estimator(
            "robustsweep.models.neuron.estimators.stochastic:stochastic_thresholding", cost=5
        ),
        "sever": Estimator("robustsweep.models.neuron.estimators.sever:sever", cost=5),
        "term": Estimator("robustsweep.models.neuron.estimators.term:term", cost=5),
        "mm": Estimator("robustsweep.models.neuron.estimators.mm:mm", cost=20),
        "lts": Estimator("robustsweep.models.neuron.estimators.lts:lts", cost=50),
        "censored": Estimator("robustsweep.models.neuron.estimators.censored:censored", cost=10),
        "crr": Estimator("robustsweep.models.neuron.estimators.crr:crr", cost=10),
        "stir": Estimator("robustsweep.models.neuron.estimators.stir:stir", cost=20),
        "robust": Estimator("robustsweep.models.neuron.robust.fit:robust", cost=5),
    },
    claims="robustsweep.models.neuron.claims",
    measures=[metrics.theorem_constants],
    known={"activation": data.activation_of, "population_lambda_max": "condition"},
    required=["p"],
    check=data.check,
    after_attack=data.restore_ones,
    arrays=["X", "y"],
    parts=metrics.parts,
    axes={"weights": ["covariate", "target"]},
    table="robustsweep.models.neuron.table:model",
    adapter="robustsweep.models.neuron.adapter:fit_regressor",
    check_class="robustsweep.models.neuron.adapter:check_regressor",
    floor=metrics.floor,
    papers={
        "Rathnashyam and Gittens, on single neurons": [
            "table_1_time",
            "faster_than_full_solve",
            "theorem_7",
            "theorem_7_printed",
            "run_time",
            "run_time_in_condition",
            "run_time_of_algorithms",
            "corollary_8_first",
            "corollary_8_first_printed",
            "corollary_8",
            "corollary_8_samples",
            "corollary_8_samples_printed",
            "corollary_8_amended",
            "theorem_12",
            "theorem_12_printed",
            "theorem_13",
            "theorem_13_printed",
            "lemma_14",
            "theorem_15",
            "theorem_15_printed",
            "theorem_15_samples",
            "theorem_15_samples_printed",
        ],
        "Gao, on the minimax floor of regression": ["gao_floor"],
    },
    description="A single neuron y = σ(w·x) + noise, with εN rows replaced by an adversary",
)
