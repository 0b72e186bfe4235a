"""The names of dtypes."""

GROUPS = {
    "integer": ("uint8", "int8", "int16", "int32", "int64", "uint16", "uint32", "uint64"),
    "floating": ("float16", "bfloat16", "float32", "float64"),
    "complex": ("complex32", "complex64", "complex128"),
}
_FLOAT8 = ("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz")
DTYPES = ("bool", *(name for group in GROUPS.values() for name in group), *_FLOAT8)

_NAMES = {name: name for name in DTYPES} | {
    "short": "int16",
    "int": "int32",
    "long": "int64",
    "half": "float16",
    "float": "float32",
    "double": "float64",
    "chalf": "complex32",
    "cfloat": "complex64",
    "cdouble": "complex128",
}
SPELLINGS = _NAMES | {f"torch.{spelling}": name for spelling, name in _NAMES.items()}


def expand(words: tuple[str, ...]) -> tuple[str, ...]:
    """The dtypes that a list of names and groups stands for, in a fixed order."""
    chosen = {name for word in words for name in GROUPS.get(word, (word,))}
    return tuple(name for name in DTYPES if name in chosen)
