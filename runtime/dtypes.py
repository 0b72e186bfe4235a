"""The dtypes that a backend knows. Every other table of them is derived from this list.

It imports nothing, so that the generator can read it too.
"""

from typing import Literal, NamedTuple


class DType(NamedTuple):
    name: str
    """The dtype's attribute in torch."""
    group: Literal["bool", "integer", "floating", "complex", "float8"]
    library: Literal["numpy", "ml_dtypes"] | None
    """Where its NumPy dtype of the same name comes from."""
    alias: str | None = None


DTYPES = (
    DType("bool", "bool", "numpy"),
    DType("uint8", "integer", "numpy"),
    DType("int8", "integer", "numpy"),
    DType("int16", "integer", "numpy", "short"),
    DType("int32", "integer", "numpy", "int"),
    DType("int64", "integer", "numpy", "long"),
    DType("uint16", "integer", "numpy"),
    DType("uint32", "integer", "numpy"),
    DType("uint64", "integer", "numpy"),
    DType("float16", "floating", "numpy", "half"),
    DType("bfloat16", "floating", "ml_dtypes"),
    DType("float32", "floating", "numpy", "float"),
    DType("float64", "floating", "numpy", "double"),
    DType("complex32", "complex", None, "chalf"),
    DType("complex64", "complex", "numpy", "cfloat"),
    DType("complex128", "complex", "numpy", "cdouble"),
    DType("float8_e4m3fn", "float8", "ml_dtypes"),
    DType("float8_e4m3fnuz", "float8", "ml_dtypes"),
    DType("float8_e5m2", "float8", "ml_dtypes"),
    DType("float8_e5m2fnuz", "float8", "ml_dtypes"),
    DType("float8_e8m0fnu", "float8", "ml_dtypes"),
)
NAMES = tuple(each.name for each in DTYPES)
# Few operators compute with the float8 types.
COMPUTED = tuple(each.name for each in DTYPES if each.group != "float8")
IN_AUTOCAST = ("float16", "bfloat16")
"""The dtypes of autocast. A device's default is the first of these that it has."""
IN_KERNELS = tuple(each.name for each in DTYPES if each.group in ("bool", "integer", "floating"))
"""The dtypes that generated kernels compute with."""


def name_of(dtype: object) -> str:
    """The name of a `torch.dtype`, such as "float32"."""
    return str(dtype).removeprefix("torch.")
