"""What you claim of your estimator. Edit it, and the next run judges it again without repeating a trial.

`robustsweep.claim` states a rate, and `robustsweep.with_probability` a bound or a coverage.
"""

from robustsweep import beats

beats_least_squares = beats(
    "mine", "least_squares", hypotheses={"ε ≥ 0.05": lambda cell: cell.epsilon >= 0.05}
)
