"""Statements about the estimators of varied_models.py. key.csv says which are true."""

from math import inf, log, sqrt

from robustsweep import beats, claim, with_probability

IN_N, IN_N_AND_D = {"N": inf}, {"N": inf, "d": inf}


def power_of_n(power, **arguments):
    return claim(lambda cell: cell.N**power, axes=IN_N, formula=f"error ≍ N^{power:.2g}", **arguments)


cube_root, fourth_root, fifth_root, sixth_root = (power_of_n(-1 / k) for k in (3, 4, 5, 6))
root_n, one_over_n = power_of_n(-1 / 2), power_of_n(-1)
at_least_root_n, at_least_one_over_n = (power_of_n(k, bound="lower") for k in (-1 / 2, -1))
at_least_cube_root = power_of_n(-1 / 3, bound="lower")
bounded = power_of_n(0)

bias_one_over_n, bias_one_over_n_squared = (
    power_of_n(k, metrics="signed", statistic="mean") for k in (-1, -2)
)
peak_root_n = power_of_n(-1 / 2, metrics="running_peak")
wasserstein_root_n = power_of_n(-1 / 2, metrics="wasserstein")
covering_without_log = power_of_n(-1, metrics="covering_radius")
histogram_without_log = power_of_n(-1 / 3, metrics="histogram_error")
covering_with_log = claim(lambda cell: log(cell.N) / cell.N, axes=IN_N, metrics="covering_radius")
histogram_with_log = claim(
    lambda cell: sqrt(log(cell.N)) / cell.N ** (1 / 3), axes=IN_N, metrics="histogram_error"
)
over_root_log = claim(lambda cell: 1 / sqrt(log(cell.N)), axes=IN_N)
spare_log = claim(lambda cell: sqrt(log(cell.N) / cell.N), axes=IN_N)

parametric = claim(lambda cell: sqrt(cell.d / cell.N), axes=IN_N_AND_D)
parametric_in_n = claim(lambda cell: sqrt(cell.d / cell.N), axes=IN_N)
dimension_free = claim(lambda cell: 1 / sqrt(cell.N), axes=IN_N_AND_D)
sparse_rate = claim(lambda cell: sqrt(log(cell.d) / cell.N), axes=IN_N_AND_D)
entries_without_log = claim(lambda cell: 1 / sqrt(cell.N), axes=IN_N_AND_D, metrics="largest_entry")

TALL = {"N ≥ 4d": lambda cell: 4 * cell.d <= cell.N}
tall_parametric = claim(lambda cell: sqrt(cell.d / cell.N), axes=IN_N_AND_D, hypotheses=TALL)
tall_dimension_free = claim(lambda cell: 1 / sqrt(cell.N), axes=IN_N_AND_D, hypotheses=TALL)
tall_fourth_root = claim(lambda cell: (cell.d / cell.N) ** 0.25, axes=IN_N_AND_D, hypotheses=TALL)
linear_in_noise = claim(lambda cell: cell.noise * sqrt(cell.d / cell.N), axes={"N": inf, "noise": 0})
quadratic_in_noise = claim(lambda cell: cell.noise**2 * sqrt(cell.d / cell.N), axes={"N": inf, "noise": 0})

linear_bias = claim(lambda cell: cell.epsilon + 1 / sqrt(cell.N))
root_bias = claim(lambda cell: sqrt(cell.epsilon) + 1 / sqrt(cell.N))
bias_to_three_halves = claim(lambda cell: cell.epsilon**1.5 + 1 / sqrt(cell.N))
cubic_bias = claim(lambda cell: cell.epsilon**3 + 1 / sqrt(cell.N))
fast_sampling_term = claim(lambda cell: cell.epsilon + 1 / cell.N)
bias_alone = claim(lambda cell: cell.epsilon, axes={"epsilon": 0})
squared_bias_alone = claim(lambda cell: cell.epsilon**2, axes={"epsilon": 0})
at_least_epsilon = claim(lambda cell: cell.epsilon, axes={"epsilon": 0}, bound="lower")
free_of_size = claim(lambda cell: 1.0, axes={"attack_size": inf})

median_wins, mean_wins = beats("median", "mean"), beats("mean", "median")
midrange_wins, mean_beats_midrange = beats("midrange", "mean"), beats("mean", "midrange")
stein_wins, mean_beats_stein = beats("james_stein", "mean"), beats("mean", "james_stein")
failing_fit_wins = beats("sometimes_fails", "first_rows")

t_interval = with_probability(0.9, metrics="t_interval_covers", tolerance=0.03)
chebyshev = with_probability(0.9)(lambda cell: sqrt(3 / (0.1 * cell.N)))
hoeffding = with_probability(0.95)(lambda cell: sqrt(2 * log(2 / 0.05) / cell.N))
one_standard_error = with_probability(0.8)(lambda cell: 1 / sqrt(cell.N))
