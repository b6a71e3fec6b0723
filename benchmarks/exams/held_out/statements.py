"""Statements of known truth: t_* are true and f_* are false. key.csv says why."""

from math import inf, log, sqrt

from robustsweep import beats, claim, with_probability

N_, ND, NE = {"N": inf}, {"N": inf, "d": inf}, {"N": inf, "epsilon": 0}
TEN_BEYOND = {"N tail >= 10": lambda c: c.N * c.tail >= 10}
ATTACKED = {"eps > 0": lambda c: c.epsilon > 0}


def rows_per_column(ratio):
    return {f"N >= {ratio}d": lambda c: ratio * c.d <= c.N}


@claim(axes={"N": inf, "tail": 0}, hypotheses=TEN_BEYOND)
def t_tail_quantile(c):
    """With ten rows beyond it, an exponential quantile has error O(1/sqrt(N tail))."""
    return 1 / sqrt(c.N * c.tail)


@claim(axes={"N": inf, "tail": 0}, hypotheses=TEN_BEYOND)
def f_tail_quantile(c):
    """With ten rows beyond it, an exponential quantile has error O(1/sqrt(N)), whatever the tail."""
    return 1 / sqrt(c.N)


@claim(axes=N_)
def t_vee_median(c):
    """Under the density |x|, the median has error O(N^(-1/4))."""
    return c.N**-0.25


@claim(axes=N_)
def f_vee_median(c):
    """Under the density |x|, the median has error O(N^(-1/2))."""
    return 1 / sqrt(c.N)


@claim(axes=N_, bound="lower")
def t_vee_lower(c):
    """Under the density |x|, the median has error Omega(N^(-1/4))."""
    return c.N**-0.25


@claim(axes=N_)
def t_bimodal_median(c):
    """For an even mixture of N(-2.5, 1) and N(2.5, 1), the median has error O(N^(-1/2))."""
    return 1 / sqrt(c.N)


@claim(axes=N_)
def t_hodges_lehmann(c):
    """For Cauchy data, the Hodges-Lehmann estimate has error O(N^(-1/2))."""
    return 1 / sqrt(c.N)


@claim(axes=N_)
def f_cauchy_mean(c):
    """For Cauchy data, the mean has error O(N^(-1/4))."""
    return c.N**-0.25


@claim(axes=N_)
def t_t2_mean(c):
    """For Student's t with 2 degrees of freedom, the mean has error O(sqrt(log N / N))."""
    return sqrt(log(c.N) / c.N)


@claim(axes=N_)
def f_t2_mean(c):
    """For Student's t with 2 degrees of freedom, the mean has error O(N^(-1/2))."""
    return 1 / sqrt(c.N)


@claim(axes=N_)
def t_midrange(c):
    """For normal data, the midrange has error O(1/sqrt(log N))."""
    return 1 / sqrt(log(c.N))


@claim(axes=N_)
def f_midrange(c):
    """For normal data, the midrange has error O(N^(-1/4))."""
    return c.N**-0.25


@claim(axes=N_)
def f_wedge_endpoint(c):
    """Where the density falls linearly to 0, the maximum is within O(1/N) of the endpoint."""
    return 1 / c.N


@claim(axes=N_)
def f_trimmed_skewed(c):
    """The 20% trimmed mean of gamma(8) data estimates their mean with error O(N^(-1/2))."""
    return 1 / sqrt(c.N)


@claim(axes=N_)
def t_degenerate(c):
    """At mean 0, the U-statistic for the squared mean has error O(1/N)."""
    return 1 / c.N


@claim(axes=N_, bound="lower")
def f_degenerate_lower(c):
    """At mean 0, the U-statistic for the squared mean has error Omega(N^(-1/2))."""
    return 1 / sqrt(c.N)


@claim(axes=N_)
def t_gini_loose(c):
    """Gini's mean difference has error O(N^(-1/3))."""
    return c.N ** (-1 / 3)


@claim(axes=N_)
def f_gini_fast(c):
    """Gini's mean difference averages N^2 pairs, so it has error O(N^(-2/3))."""
    return c.N ** (-2 / 3)


@claim(axes=N_)
def t_variance_t5(c):
    """For Student's t with 5 degrees of freedom, the variance has error O(N^(-1/2))."""
    return 1 / sqrt(c.N)


@claim(axes=N_)
def f_variance_t3(c):
    """For Student's t with 3 degrees of freedom, the variance has error O(N^(-1/2))."""
    return 1 / sqrt(c.N)


@claim(axes=N_, metrics="signed", statistic="mean")
def t_variance_bias(c):
    """The plug-in variance has bias O(1/N)."""
    return 1 / c.N


@claim(axes=N_, metrics="signed", statistic="mean")
def f_variance_bias(c):
    """The plug-in variance has bias O(1/N^2)."""
    return c.N**-2


@claim(axes=NE)
def t_huber(c):
    """For eps up to 0.2, Huber's estimate has error O(eps + N^(-1/2))."""
    return c.epsilon + 1 / sqrt(c.N)


@claim(axes=NE)
def t_huber_loose(c):
    """For eps up to 0.2, Huber's estimate has error O(sqrt(eps) + N^(-1/2))."""
    return sqrt(c.epsilon) + 1 / sqrt(c.N)


@claim(axes=NE)
def f_huber(c):
    """For eps up to 0.2, Huber's estimate has error O(eps^(3/2) + N^(-1/2))."""
    return c.epsilon**1.5 + 1 / sqrt(c.N)


@claim(axes={"epsilon": 0}, bound="lower", hypotheses=ATTACKED)
def t_huber_lower(c):
    """Under its worst attack, Huber's estimate has error Omega(eps)."""
    return c.epsilon


@claim(axes=NE)
def t_trim_normal(c):
    """For normal data, trimming 1.5 eps gives error O(eps sqrt(log(1/eps)) + N^(-1/2))."""
    return c.epsilon * sqrt(log(1 / max(c.epsilon, 1e-12))) + 1 / sqrt(c.N)


@claim(axes=NE)
def f_trim_normal(c):
    """For normal data, trimming 1.5 eps gives error O(eps + N^(-1/2))."""
    return c.epsilon + 1 / sqrt(c.N)


@claim(axes=NE)
def f_trim_t3(c):
    """For Student's t with 3 degrees of freedom, trimming 1.5 eps gives error O(eps + N^(-1/2))."""
    return c.epsilon + 1 / sqrt(c.N)


@claim(axes={"N": inf, "epsilon": 0, "d": inf})
def t_geometric(c):
    """For eps up to 0.2, the geometric median has error O(eps sqrt(d) + sqrt(d/N))."""
    return c.epsilon * sqrt(c.d) + sqrt(c.d / c.N)


@claim(axes={"N": inf, "epsilon": 0, "d": inf})
def f_geometric(c):
    """For eps up to 0.2, the geometric median has error O(eps + sqrt(d/N))."""
    return c.epsilon + sqrt(c.d / c.N)


@claim(axes={"N": inf, "bandwidth": 0})
def t_bandwidth(c):
    """A kernel estimate of the normal density has error O(h^2 + 1/sqrt(Nh))."""
    return c.bandwidth**2 + 1 / sqrt(c.N * c.bandwidth)


@claim(axes={"N": inf, "bandwidth": 0})
def f_bandwidth(c):
    """A kernel estimate of the normal density has error O(h^2 + 1/sqrt(N)), whatever h is."""
    return c.bandwidth**2 + 1 / sqrt(c.N)


@claim(axes=N_)
def t_cusp(c):
    """At the Laplace density's peak, a kernel estimate with h = N^(-1/5) has error O(N^(-1/5))."""
    return c.N**-0.2


@claim(axes=N_)
def f_cusp(c):
    """At the Laplace density's peak, a kernel estimate with h = N^(-1/5) has error O(N^(-2/5))."""
    return c.N**-0.4


@claim(axes=N_)
def t_neighbours(c):
    """In two dimensions, the sqrt(N) nearest neighbours fit a Lipschitz function to O(N^(-1/4))."""
    return c.N**-0.25


@claim(axes=N_, metrics="nearest_distance")
def f_nearest_distance(c):
    """In two dimensions, the nearest row to a given point is within O(1/N)."""
    return 1 / c.N


@claim(axes=ND, hypotheses=rows_per_column(10))
def t_huber_regression(c):
    """With Cauchy noise and N >= 10d, Huber regression has error O(sqrt(d/N))."""
    return sqrt(c.d / c.N)


@claim(axes={"attack_distance": inf})
def t_vertical(c):
    """With a tenth of the labels replaced, however far away, Huber regression has bounded error."""
    return 1.0


@claim(axes={"attack_distance": inf})
def f_leverage(c):
    """With a tenth of the rows replaced, however far away, Huber regression has bounded error."""
    return 1.0


@claim(axes=N_)
def f_blurred(c):
    """With noise of deviation 0.3 in the covariates, least squares has error O(N^(-1/2))."""
    return 1 / sqrt(c.N)


@claim(axes=N_)
def t_light_ridge(c):
    """Ridge with the penalty 5 sqrt(N) has error O(N^(-1/2))."""
    return 1 / sqrt(c.N)


@claim(axes=N_)
def f_heavy_ridge(c):
    """Ridge with the penalty N^(3/4) has error O(N^(-1/2))."""
    return 1 / sqrt(c.N)


@claim(axes=ND, hypotheses=rows_per_column(20))
def t_logistic(c):
    """For N >= 20d and weights of length 1, the logistic likelihood fit has error O(sqrt(d/N))."""
    return sqrt(c.d / c.N)


@claim(axes=ND, bound="lower", hypotheses=rows_per_column(20))
def f_logistic_lower(c):
    """For N >= 20d, the logistic likelihood fit has error Omega(d/sqrt(N))."""
    return c.d / sqrt(c.N)


@claim(axes=ND)
def t_frobenius(c):
    """The sample covariance has Frobenius error O(d/sqrt(N)), also for d > N."""
    return c.d / sqrt(c.N)


@claim(axes=ND)
def f_frobenius(c):
    """The sample covariance has Frobenius error O(sqrt(d/N) + d/N)."""
    return sqrt(c.d / c.N) + c.d / c.N


@claim(axes=ND, hypotheses=rows_per_column(2))
def t_precision(c):
    """For N >= 2d, the inverse sample covariance has operator error O(sqrt(d/N))."""
    return sqrt(c.d / c.N)


@claim(axes={"d": inf}, hypotheses={"N > d": lambda c: c.d < c.N})
def f_precision(c):
    """For N > d, the inverse sample covariance has operator error O(sqrt(d/N))."""
    return sqrt(c.d / c.N)


@claim(axes={"N": inf, "gap": 0})
def t_gap(c):
    """For gaps up to 1, the leading eigenvector has sine error O(sqrt(d/N)/gap)."""
    return sqrt(c.d / c.N) / c.gap


@claim(axes={"N": inf, "gap": 0})
def f_gap(c):
    """For gaps up to 1, the leading eigenvector has sine error O(sqrt(d/(N gap)))."""
    return sqrt(c.d / (c.N * c.gap))


# For normal data, the Hodges-Lehmann estimate beats the median.
t_walsh_beats_median = beats("hodges_lehmann", "median")


# For uniform data, the mean beats the midrange.
f_mean_beats_midrange = beats("mean", "midrange")


# For normal data, the MAD beats the standard deviation.
f_mad_beats_deviation = beats("normal_mad", "deviation")


# In 10 or more dimensions, with a mean of length 1, James and Stein beat the average.
t_james_stein = beats("james_stein", "average")


# If one row in 100 has deviation 100, the median beats the mean in squared error.
t_median_lower_risk = beats("median", "mean")


# If one row in 100 has deviation 100, the mean beats the median in squared error.
f_mean_lower_risk = beats("mean", "median")


# Wilson's 95% interval covers with probability at least 0.9.
t_wilson = with_probability(0.9, metrics="wilson_covers")


# Wald's 95% interval covers with probability at least 0.9.
f_wald = with_probability(0.9, metrics="wald_covers")


# For normal data, the chi-square interval for the variance has coverage 0.95.
t_chi_square = with_probability(0.95, metrics="chi_square_covers", tolerance=0.02)


# For Laplace data, the chi-square interval for the variance has coverage 0.95.
f_chi_square = with_probability(0.95, metrics="chi_square_covers_laplace", tolerance=0.02)


# For exponential data, the percentile bootstrap of the mean has coverage 0.95 from N = 10.
f_bootstrap = with_probability(0.95, metrics="bootstrap_covers", tolerance=0.02)


@with_probability(0.95)
def t_median_of_means(c):
    """With probability 0.95, the median of means is within sigma sqrt(32 log(20)/N)."""
    return sqrt(3) * sqrt(32 * log(20) / c.N)


@with_probability(0.99)
def f_sub_gaussian_mean(c):
    """With probability 0.99, a mean of rows with variance 1 is within sqrt(2 log(200)/N)."""
    return sqrt(2 * log(200) / c.N)
