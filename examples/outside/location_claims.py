"""Claims on three estimates of the centre of Student's t with 2 degrees of freedom."""

import math

from robustsweep import beats, claim


@claim(schemes="median", axes={"N": math.inf})
def root_n(cell):
    """The median has the parametric rate."""
    return cell.N**-0.5


median_wins = beats("median", "mean")
