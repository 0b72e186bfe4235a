"""The key `tensor_metadata`."""

import keyword
from collections.abc import Mapping

from .._errors import Problems, quoted
from .._schema.model import MetadataField, Schema

_TYPES: dict[str, type] = {"str": str, "int": int, "float": float, "bool": bool}


def plan_metadata(schema: Schema, problems: Problems) -> Mapping[str, object]:
    defaults = {}
    for name, field in schema.tensor_metadata.items():
        if not (name.isascii() and name.isidentifier()) or keyword.iskeyword(name):
            fix = "It becomes a keyword argument: use letters, digits and underscores."
            problems.add(field.where_key(), f"{quoted(name)} cannot name a field", fix)
        defaults[name] = _default(field, problems)
    return defaults


def _default(field: MetadataField, problems: Problems) -> object:
    kind, value = _TYPES[field.type], field.default
    if value is None:
        return kind()
    if kind is float and type(value) is int:
        return float(field.default)
    if type(value) is kind:
        return value
    fix = "Put it in quotes." if kind is str else "Change the default or the type."
    problems.add(field.where("default"), f"the default is not of type {field.type}", fix)
    return kind()
