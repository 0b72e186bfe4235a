"""How a schema may spell dtypes."""

from .._runtime import dtypes

DTYPES = dtypes.NAMES
GROUPS = {
    group: tuple(each.name for each in dtypes.DTYPES if each.group == group)
    for group in ("integer", "floating", "complex")
}

_NAMES = {name: name for name in DTYPES} | {
    each.alias: each.name for each in dtypes.DTYPES if each.alias
}
SPELLINGS = _NAMES | {f"torch.{spelling}": name for spelling, name in _NAMES.items()}


def expand(words: tuple[str, ...]) -> tuple[str, ...]:
    """The dtypes that a list of names and groups stands for, in a fixed order."""
    chosen = {name for word in words for name in GROUPS.get(word, (word,))}
    return tuple(name for name in DTYPES if name in chosen)


def abbreviate(names: tuple[str, ...]) -> tuple[str, ...]:
    """The reverse of `expand`."""
    whole = {
        name: word for word, group in GROUPS.items() if set(group) <= set(names) for name in group
    }
    return tuple(dict.fromkeys(whole.get(name, name) for name in names))
