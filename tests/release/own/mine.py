from ..kernel_types import Array, Shape
from .helpers import FACTOR


def doubled(x: Array) -> Array:
    shape: Shape = x.shape
    return (FACTOR * x).reshape(shape)
