"""The array type that most of the mathematics takes and gives."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
