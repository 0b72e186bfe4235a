"""Names for what a kernel receives."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]
Generator: TypeAlias = np.random.Generator
Scalar: TypeAlias = Any
"""A Python bool, int, float or complex; which one depends on the call."""
