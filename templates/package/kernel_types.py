"""Types for annotating a kernel's parameters."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._runtime.descriptions import DeviceTensor

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]
Generator: TypeAlias = np.random.Generator
Scalar: TypeAlias = Any
"""A Python bool, int, float or complex; which one depends on the call."""

Allocate: TypeAlias = Callable[[Sequence[int]], DeviceTensor]
"""The function with which a device kernel allocates a result whose sizes depend on the data."""
