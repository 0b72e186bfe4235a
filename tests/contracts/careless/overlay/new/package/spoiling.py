import functools

import numpy as np

SPOILERS = {
    "another width": lambda x: x.astype({"f": "f8", "c": "c16", "b": "u1"}.get(x.dtype.kind, "i2")),
    "another kind": lambda x: np.zeros(x.shape, "i8" if x.dtype.kind in "fcV" else "f4"),
    "another dimension": lambda x: np.stack([x, x]),
    "a longer first dimension": lambda x: np.zeros([1 + n for n in x.shape[:1]] + [*x.shape[1:]]),
    "a longer last dimension": lambda x: np.zeros([*x.shape[:-1]] + [1 + n for n in x.shape[-1:]]),
}

spoil = None
"""An operator's name, the position of a result, and a key of SPOILERS."""
raised_in = []


def wrapped(name, kernel):
    @functools.wraps(kernel)
    def wrapper(*args, **kwargs):
        try:
            returned = kernel(*args, **kwargs)
        except Exception:
            raised_in.append(name)
            raise
        if spoil is None or spoil[0] != name:
            return returned
        returned = kwargs.get("out") if returned is None else returned
        if not isinstance(returned, tuple):
            return _spoiled(returned)
        return tuple(_spoiled(each) if at == spoil[1] else each for at, each in enumerate(returned))

    return wrapper


def _spoiled(result):
    if isinstance(result, list):
        return [_spoiled(each) for each in result]
    return None if result is None else SPOILERS[spoil[2]](np.asarray(result))
