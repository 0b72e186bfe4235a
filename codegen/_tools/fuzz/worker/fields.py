"""Filling in the fields of a recipe, such as "torch.gather({x:1+}, {dim}, {index:@})".

A field is a method of `Fields`, and its arguments follow the colon. The others are made to fit
`x`, so one with needs comes first. A shape is written with a character for each part:

    0 to 9   that size                      *   all of x's shape
    a to e   x's sizes, from the front      @   x's shape, with k along `dim`
    y, z     x's last two sizes             #   all of x's shape but the last two sizes
    n        x's size along `dim`           any other letter is a random size, drawn once
"""

from __future__ import annotations

import functools
import math
import re
import string
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from ...._runtime.checking.reference import is_inexact
from . import literals
from .draft import DTYPES, MOST_ELEMENTS, Draft, Dropped
from .memory import extent, share_storage

_KINDS: dict[str, Callable[[torch.dtype], bool]] = {
    "float": lambda dtype: dtype.is_floating_point,
    "complex": lambda dtype: dtype.is_complex,
    "inexact": is_inexact,
    "exact": lambda dtype: not is_inexact(dtype),
    "real": lambda dtype: not dtype.is_complex,
    "number": lambda dtype: dtype is not torch.bool,
    "lapack": lambda dtype: is_inexact(dtype) and dtype.itemsize > 2,
}
_SMALL = 1500


class Fields:
    def __init__(self, draft: Draft) -> None:
        self._draft, self._rng = draft, draft.rng
        self._sizes: dict[str, int] = {}
        self.subject = ""
        self.must_be_refused = False
        """Whether the line has a mistake. If the CPU overlooks it, the line is dropped."""

    def fill(self, recipe: str) -> str:
        parts = []
        for text, field, arguments, _ in string.Formatter().parse(recipe):
            parts.append(text)
            if field == "one":
                parts.append(self.fill(self._rng.choice(_alternatives(arguments or ""))))
            elif field:
                parts.append(str(getattr(self, field)(*filter(None, (arguments or "").split(",")))))
        return "".join(parts)

    # Tensors

    def x(self, *needs: str) -> str:
        """Each need is one of `_KINDS`, "small", a rank such as 2, or a least rank such as 2+."""
        if self.subject:
            return self.subject
        kinds = [_KINDS[need] for need in needs if need in _KINDS and not self._errs()]
        rank = next((need for need in needs if need[0].isdigit()), "0+")
        ranks = range(int(rank[0]), 65 if rank.endswith("+") else int(rank) + 1)
        most = _SMALL if "small" in needs else MOST_ELEMENTS

        def suits(dtype: torch.dtype) -> bool:
            return all(kind(dtype) for kind in kinds)

        name = self._live(lambda t: suits(t.dtype) and t.dim() in ranks and t.numel() <= most, 0.85)
        if name is None:
            dtypes = [*filter(suits, self._draft.dtypes)] or [*filter(suits, DTYPES)][:3]
            shape = self._draft.shape(may_be_large=most > _SMALL)
            if len(shape) not in ranks:
                shape = self._draft.shape(ranks[0], may_be_large=most > _SMALL)
            name = self._draft.tensor(shape, self._rng.choice(dtypes))
        self.subject = name
        self.must_be_refused |= not all(_KINDS[n](self._x.dtype) for n in needs if n in _KINDS)
        return name

    def like(self, shape: str = "") -> str:
        """A tensor of x's dtype."""
        dtype = self._any_dtype() if self._errs() else self._x.dtype
        self.must_be_refused |= dtype is not self._x.dtype
        return self.fitting(self._shape(shape), dtype)

    def mixed(self, shape: str = "") -> str:
        """A tensor that may have another dtype."""
        return self.fitting(self._shape(shape), self._some_dtype())

    def y(self) -> str:
        """A tensor that broadcasts with x, and may have another dtype."""
        return self.fitting(self._broadcast(self._x.shape, may_grow=True), self._some_dtype())

    def z(self) -> str:
        """A tensor of x's dtype that broadcasts to x."""
        return self.fitting(self._broadcast(self._x.shape), self._x.dtype)

    def mask(self, shape: str = "") -> str:
        return self.fitting(
            self._shape(shape) if shape else self._broadcast(self._x.shape), torch.bool
        )

    def index(self, shape: str = "", bound: str = "n", *options: str) -> str:
        """Indices below a size. Options are "negative", "distinct", "int32" and "host"."""
        sizes, high = self._shape(shape), math.prod(self._shape(bound))
        dtype = torch.int32 if "int32" in options and self._draft.chance(0.2) else torch.int64
        low = -high if "negative" in options else 0
        count = math.prod(sizes)
        if count > MOST_ELEMENTS:
            raise Dropped
        if "distinct" in options and count <= min(high, 36):
            literal = literals.spelled(self._rng.sample(range(high), count), sizes, dtype)
        else:
            limit = max(high + self._errs(), 1)
            self.must_be_refused |= limit > high and count > 0
            literal = literals.integers(self._rng, sizes, low, limit, dtype)
        on_host = "host" in options and self._draft.chance(0.2)
        name = self._draft.made(literal, dtype, on_host)
        if len(sizes) > 1 and self._draft.chance(0.2):
            return self._draft.add(f"{name}.mT.contiguous().mT", on_host)[0]
        return name

    def host(self, shape: str = "") -> str:
        return self._draft.tensor(self._shape(shape), self._some_dtype(), on_host=True)

    def other(self) -> str:
        """The second operand of arithmetic."""
        return self._rng.choices((self.y, self.number, self.host), (6, 3, 1))[0]()

    def fitting(self, shape: Sequence[int], dtype: torch.dtype) -> str:
        name = self._live(lambda t: t.dtype is dtype and list(t.shape) == list(shape), 0.5)
        return name or self._draft.tensor(shape, dtype)

    # Numbers

    def number(self) -> str:
        dtype = self._some_dtype()
        dtype = torch.float32 if dtype.is_complex and not self._x.is_complex() else dtype
        text = literals.source(literals.number(self._rng, dtype, self._draft.special))
        return f"({text})" if text.startswith("-") else text

    def between(self, low: str, high: str) -> int:
        """Each bound is a number, or a size such as n, -n or n-1."""
        least, most = (self._bound(each) for each in (low, high))
        return self._rng.randint(least, max(least, most)) + self._errs()

    def size(self, shape: str) -> int:
        return math.prod(self._shape(shape))

    def sizes(self, shape: str) -> list[int]:
        return self._shape(shape)

    def flag(self) -> bool:
        return self._draft.chance(0.5)

    def dtype(self, *kinds: str) -> torch.dtype:
        dtype = self._any_dtype()
        return dtype if all(_KINDS[kind](dtype) for kind in kinds) else self.dtype(*kinds)

    # Dimensions and shapes

    def dim(self) -> int:
        return self._dim

    def other_dim(self) -> int:
        rank = max(self._x.dim(), 1)
        return self._rng.choice([d for d in range(-rank, rank) if (d - self._dim) % rank] or [0])

    def dims(self) -> list[int]:
        rank = self._x.dim()
        chosen = self._rng.sample(range(rank), self._rng.randint(min(rank, 1), rank))
        return [dim - rank * self.flag() for dim in chosen]

    def permutation(self) -> list[int]:
        return self._rng.sample(range(self._x.dim()), self._x.dim())

    def reshaped(self) -> list[int]:
        """Another shape with as many elements."""
        shape = list(self._x.shape)
        for _ in range(self._rng.randint(1, 2)):
            at = self._rng.randint(0, len(shape))
            size = math.prod(shape[at : at + 2])
            factor = self._rng.choice([each for each in (1, 2, 3) if size % each == 0])
            shape[at : at + 2] = self._rng.choice(([size], [factor, size // factor]))
        return shape

    def expanded(self) -> list[int]:
        grown = [self._rng.choice(self._draft.sizes) if s == 1 else s for s in self._x.shape]
        return self._rng.choices(self._draft.sizes, k=self._rng.randint(0, 1)) + grown

    def strided(self) -> str:
        """Sizes, strides and an offset within x's storage."""
        shape = self._draft.shape(self._rng.randint(0, 3), may_be_large=False)
        strides = [self._rng.randint(0, 5) for _ in shape]
        span = sum(max(size - 1, 0) * step for size, step in zip(shape, strides, strict=True))
        sharing = [t for t in self._draft.cpu.tensors.values() if share_storage(t, self._x)]
        room = extent(sharing) // self._x.element_size() - span
        self.must_be_refused |= room < 1
        return f"{shape}, {strides}, {self._rng.randrange(max(room, 1))}"

    # Subscripts

    def basic(self) -> str:
        return self._subscript(0)

    def advanced(self) -> str:
        return self._subscript(0.6)

    def assignment(self) -> str:
        """What follows x in `x[1:, index] = value`."""
        subscript = self._subscript(self._rng.choice((0, 0.6)), "distinct")
        shape = self._draft.attempt(
            f"_ = {self.subject}[{subscript}]", f"{self.subject}[{subscript}] = 0"
        ).shape
        sign = self._rng.choice(("=", "=", "=", "+=", "*="))
        if self._draft.chance(0.4):
            return (
                f"[{subscript}] {sign} {self.number() if self._draft.chance(0.8) else self.host()}"
            )
        dtype = self._x.dtype if self._draft.chance(0.8) else self._some_dtype()
        return f"[{subscript}] {sign} {self.fitting(self._broadcast(shape), dtype)}"

    def indices_and_values(self) -> str:
        """The arguments of `index_put`."""
        letters = "abcde"[: self._rng.randint(1, min(self._x.dim(), 5))]
        shapes = ("k", "k", "jk", "1", "j1", "")
        indices = [self.index(self._rng.choice(shapes), c, "negative", "int32") for c in letters]
        text = f"({', '.join(indices)},)"
        shape = self._draft.attempt(f"_ = {self.subject}[{text}]", f"{self.subject}[{text}]").shape
        return f"{text}, {self.fitting(self._broadcast(shape), self._x.dtype)}"

    def _subscript(self, advanced: float, *options: str) -> str:
        letters = "abcde"[: self._x.dim()]
        items: list[str] = []
        while letters and (not items or self._draft.chance(0.75)):
            taken = 1
            if not self._draft.chance(advanced):
                items.append(self._simple_item(letters[0]))
            elif self._draft.chance(0.3):
                taken = self._rng.randint(1, len(letters))
                items.append(self.mask(letters[:taken]))
            else:
                shape = self._rng.choice(("k", "k", "k", "jk", "1", "j1", ""))
                items.append(self.index(shape, letters[0], "negative", "int32", "host", *options))
            letters = letters[taken:]
            if self._draft.chance(0.1):
                items.append("None")
            if letters and "..." not in items and self._draft.chance(0.1):
                items.append("...")
                letters = letters[self._rng.randint(0, len(letters)) :]
                items += map(self._simple_item, letters)
                break
        return ", ".join(items) or self._rng.choice(("...", "None", "()", "True"))

    def _simple_item(self, letter: str) -> str:
        if self.size(letter) and self._draft.chance(0.25):
            return str(self.between(f"-{letter}", f"{letter}-1"))
        start, stop = (self.between(f"-{letter}", letter) for _ in range(2))
        return self._rng.choice(
            (":", ":", "1:", ":-1", "::2", "1::2", f"{start}:", f"{start}:{stop}:3")
        )

    @property
    def _x(self) -> Tensor:
        name = self.x()
        return self._draft.cpu.tensors[name]

    @functools.cached_property
    def _dim(self) -> int:
        rank = max(self._x.dim(), 1)
        return self._rng.randrange(-rank, rank)

    def _errs(self) -> bool:
        """Whether to make this argument invalid on purpose, which only a last line may do."""
        return self._draft.may_end and self._draft.chance(0.15)

    def _live(self, suits: Callable[[Tensor], bool], probability: float) -> str | None:
        """A tensor that the program already has. Later ones are likelier, so that chains form."""
        names = [n for n, t in self._draft.cpu.tensors.items() if n[0] == "v" and suits(t)]
        if not (names and self._draft.chance(probability)):
            return None
        return self._rng.choices(names, range(1, len(names) + 1))[0]

    def _any_dtype(self) -> torch.dtype:
        return self._rng.choices([*self._draft.weights], [*self._draft.weights.values()])[0]

    def _some_dtype(self) -> torch.dtype:
        return self._x.dtype if self._draft.chance(0.5) else self._rng.choice(self._draft.dtypes)

    def _broadcast(self, shape: Sequence[int], may_grow: bool = False) -> list[int]:
        if self._draft.chance(0.5):
            return list(shape)
        sizes = [1 if self._draft.chance(0.3) else size + self._errs() for size in shape]
        if may_grow and math.prod(shape) < _SMALL and self._draft.chance(0.3):
            return [self._rng.choice(self._draft.sizes), *sizes]
        return sizes[self._rng.randint(0, len(sizes)) :]

    def _bound(self, text: str) -> int:
        if not (match := re.fullmatch(r"(-?)([a-z])(-1)?", text)):
            return int(text)
        return (-1 if match[1] else 1) * self.size(match[2]) - bool(match[3])

    def _shape(self, text: str) -> list[int]:
        x = list(self._x.shape)
        known = dict(zip("abcde", x, strict=False)) | dict(zip("zy", reversed(x), strict=False))
        known["n"] = x[self._dim] if x else 1
        shape = []
        for part in text:
            if part in "*#":
                shape += x if part == "*" else x[:-2]
            elif part == "@":
                shape += [
                    self.size("k") if (d - self._dim) % len(x) == 0 else s for d, s in enumerate(x)
                ]
            elif part.isdigit() or part in known:
                shape.append(known[part] if part in known else int(part))
            else:
                shape.append(self._sizes.setdefault(part, self._rng.choice(self._draft.sizes)))
        return shape


def _alternatives(text: str) -> list[str]:
    """Split at the bars that are outside any braces."""
    return re.split(r"\|(?![^{]*\})", text)
