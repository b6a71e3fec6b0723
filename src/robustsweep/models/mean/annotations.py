"""Types, and the ranges against which a study's options are checked."""

from typing import Annotated

import numpy as np
from annotated_types import Ge, Gt, Le, Lt
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]

Count = Annotated[int, Ge(1)]
Positive = Annotated[float, Gt(0)]
Epsilon = Annotated[float, Ge(0), Lt(1)]
Delta = Annotated[float, Gt(0), Lt(1)]
TailIndex = Annotated[float, Gt(2)]
Slack = Annotated[float, Ge(0), Le(1000)]
