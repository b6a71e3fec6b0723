"""Standard errors, intervals and p-values, from an estimate and its covariance."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from robustsweep.core.annotations import Array
from robustsweep.core.errors import UserError


@dataclass(frozen=True)
class Inference:
    """Wald inference with Student's t. Whatever the data or the scheme leave unknown is NaN."""

    estimate: Array  # the coefficients, then the intercept if there is one
    covariance: Array
    degrees_of_freedom: int

    @property
    def stderr(self) -> Array:
        return np.sqrt(np.diag(self.covariance))

    @property
    def p_values(self) -> Array:
        """Two-sided p-values for the hypothesis that a weight is 0. An exact fit has none."""
        ratio = np.abs(self.estimate) / np.where(self.stderr > 0, self.stderr, np.nan)
        return 2 * stdtr(self.degrees_of_freedom, -ratio)

    def interval(self, level: float) -> Array:
        """Return the lower and upper end of each weight's confidence interval."""
        check_level(level)
        reach = stdtrit(self.degrees_of_freedom, (1 + level) / 2) * self.stderr
        return np.column_stack([self.estimate - reach, self.estimate + reach])


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise UserError(f"the level is {level:g}, but should be between 0 and 1, such as 0.95.")
