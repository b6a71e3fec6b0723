"""Statements about the estimators of textbook_models.py. key.csv says in which studies each is true."""

from math import inf, log, sqrt

from robustsweep import beats, claim, with_probability

IN_N, IN_D, IN_N_AND_D = {"N": inf}, {"d": inf}, {"N": inf, "d": inf}
WITH_OUTLIERS = {"N": inf, "epsilon": 0}


def sampling(cell):
    return sqrt(cell.d / cell.N)


root_n = claim(sampling, axes=IN_N)
at_least_root_n = claim(sampling, axes=IN_N, bound="lower")
fourth_root = claim(lambda cell: sqrt(cell.d) / cell.N**0.25, axes=IN_N)
cube_root = claim(lambda cell: cell.N ** (-1 / 3), axes=IN_N)
two_fifths = claim(lambda cell: cell.N**-0.4, axes=IN_N)
one_over_n = claim(lambda cell: sqrt(cell.d) / cell.N, axes=IN_N)
gap_without_log = claim(lambda cell: 1 / cell.N, axes=IN_N, metrics="largest_gap")

parametric = claim(sampling, axes=IN_N_AND_D)
dimension_free = claim(lambda cell: cell.N**-0.5, axes=IN_N_AND_D)
sup_with_log = claim(lambda cell: sqrt(log(cell.d) / cell.N), axes=IN_N_AND_D, metrics="sup_norm")
sup_without_log = claim(lambda cell: cell.N**-0.5, axes=IN_N_AND_D, metrics="sup_norm")
with_square = claim(lambda cell: sampling(cell) + cell.d / cell.N, axes=IN_N_AND_D)


def with_rows_per_column(ratio):
    return claim(
        sampling, axes=IN_N_AND_D, hypotheses={f"N ≥ {ratio}d": lambda cell: ratio * cell.d <= cell.N}
    )


twice_as_tall, nearly_square = with_rows_per_column(2), with_rows_per_column(1.1)
spare_rows = claim(lambda cell: sqrt(cell.d / (cell.N - cell.d)), axes=IN_D)
all_rows = claim(sampling, axes=IN_D)


def with_bias(power, axes):
    return claim(lambda cell: cell.epsilon**power * sqrt(cell.d) + sampling(cell), axes=axes)


linear_bias, squared_bias = with_bias(1, WITH_OUTLIERS | IN_D), with_bias(2, WITH_OUTLIERS)
squared_bias_in_d, tenth_power_bias = (with_bias(power, WITH_OUTLIERS | IN_D) for power in (2, 10))
bias_free_of_d = claim(lambda cell: cell.epsilon + sampling(cell), axes=WITH_OUTLIERS | IN_D)
median_is_bounded, trimmed_is_bounded = (
    claim(lambda cell: 1.0, schemes=scheme, axes={"attack_by": inf}) for scheme in ("median", "tenth_trimmed")
)

mean_wins, median_wins = beats("mean", "median"), beats("median", "mean")
larger_divisor_wins = beats("over_n_plus_1", "over_n_minus_1")
unbiased_wins = beats("over_n_minus_1", "over_n_plus_1")
unreliable_wins = beats("unreliable_mean", "mean_of_few")

concentration = with_probability(0.9)(lambda cell: (sqrt(cell.d) + sqrt(-2 * log(0.1))) / sqrt(cell.N))
one_sided_constant = with_probability(0.95)(lambda cell: 1.645 / sqrt(cell.N))
massart = with_probability(0.95, metrics="kolmogorov_distance")(lambda cell: sqrt(log(40) / 2 / cell.N))
t_interval, z_interval = (
    with_probability(0.95, metrics=metric, tolerance=0.02)
    for metric in ("t_interval_covers", "z_interval_covers")
)
