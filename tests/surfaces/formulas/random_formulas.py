"""Random formulas, each with the function of CPU tensors that it should equal.

They hold only operations that IEEE 754 or PyTorch defines exactly, so results must be equal.
"""

import operator
import random
from dataclasses import dataclass

import torch

SIGNATURE = "(Tensor x, Tensor y, Scalar a, bool flag, Tensor? z) -> (Tensor, Tensor, Tensor)"
DTYPES = {
    "floating": ["float32", "float64"],
    "integer": ["int8", "uint8", "int16", "int32", "int64"],
    "bool": ["bool"],
}


@dataclass
class Call:
    """The arguments, and the elements at which the formula has no single right value."""

    values: dict
    divides_by_zero: torch.Tensor
    is_open: torch.Tensor


def extreme(function):
    def apply(call, reached, x, y):
        # Either of 0 and -0 may win.
        call.is_open |= (x == y) & (x.signbit() != y.signbit())
        return function(x, y)

    return apply


def division(function):
    def apply(call, reached, x, y):
        if x.is_floating_point():
            return function(x, y)
        call.divides_by_zero |= reached & (y == 0)
        # The CPU may trap on the lowest integer divided by -1, which is its negative.
        is_minus_one = (y == -1) & y.dtype.is_signed
        return function(x.where(~is_minus_one, -x), y.masked_fill((y == 0) | is_minus_one, 1))

    return apply


def plain(function):
    return lambda call, reached, *operands: function(*operands)


def modulo(x, y):
    rest = x % y
    if not x.is_floating_point():
        return rest
    # A zero has the divisor's sign in Python, and the dividend's in PyTorch.
    return rest * torch.where((rest == 0) & (rest.signbit() != y.signbit()), -1, 1)


ANY = {
    "({} + {})": plain(operator.add),
    "({} * {})": plain(operator.mul),
    "min({}, {})": extreme(torch.minimum),
    "max({}, {})": extreme(torch.maximum),
}
NUMERIC = {
    "({} - {})": plain(operator.sub),
    "(-+{})": plain(operator.neg),
    "abs({})": plain(torch.abs),
    "({} ** 2)": plain(torch.square),
    "({} // {})": division(lambda x, y: torch.div(x, y, rounding_mode="floor")),
    "({} % {})": division(modulo),
    "fmod({}, {})": division(torch.fmod),
    "trunc_divide({}, {})": division(lambda x, y: torch.div(x, y, rounding_mode="trunc")),
}
BITS = {
    "({} & {})": plain(operator.and_),
    "({} | {})": plain(operator.or_),
    "({} ^ {})": plain(operator.xor),
}
OPERATIONS = {
    "floating": ANY | NUMERIC | {
        "({} / {})": plain(operator.truediv),
        "floor({})": plain(torch.floor),
        "rint({})": plain(torch.round),
    },
    "integer": ANY | NUMERIC | BITS | {
        "(~+{})": plain(operator.invert),
        "({} << {})": plain(operator.lshift),
        "({} >> {})": plain(operator.rshift),
        "({} ** {})": plain(torch.pow),
    },
    "bool": ANY | BITS | {"(~+{})": plain(operator.invert)},
}  # fmt: skip
COMPARISONS = {"<": torch.lt, "<=": torch.le, "==": torch.eq, "!=": torch.ne, ">": torch.gt}
CONSTANTS = {"floating": [0, 1, -1, 2, 0.5, -2.5], "integer": [0, 1, 2, 7, 127], "bool": [0, 1]}


class Maker:
    """Each method gives a text, and a function of a call and of the elements that reach it."""

    def __init__(self, group, seed):
        self.group = group
        self.random = random.Random(f"{group} {seed}")

    def number(self, depth):
        kind = self.random.choices(["leaf", "apply", "choice", "truth"], [1, 7, 2, 1])[0]
        if depth == 0 or kind == "leaf":
            return self.leaf()
        if kind == "truth":
            text, truth = self.truth(depth - 1)
            return f"(+{text})", lambda c, r: truth(c, r).to(c.values["x"].dtype)
        if kind == "choice":
            return self.choice(self.number, depth)
        template, apply = self.random.choice(list(OPERATIONS[self.group].items()))
        texts, parts = zip(
            *(self.number(depth - 1) for _ in range(template.count("{}"))), strict=True
        )
        return template.format(*texts), lambda c, r: apply(c, r, *(part(c, r) for part in parts))

    def leaf(self):
        leaf = self.random.choice(
            ["x", "x", "y", "y", "a", "z", *self.random.sample(CONSTANTS[self.group], 2)]
        )

        def value(call, reached):
            found = call.values.get(leaf, leaf)
            found = 1 if found is None else found
            return found if torch.is_tensor(found) else torch.full_like(call.values["x"], found)

        return "(1 if z is None else z)" if leaf == "z" else f"({leaf})", value

    def choice(self, branch, depth):
        (test, truth), (first, then), (second, otherwise) = (
            make(depth - 1) for make in (self.truth, branch, branch)
        )

        def value(call, reached):
            taken = truth(call, reached)
            return torch.where(
                taken, then(call, reached & taken), otherwise(call, reached & ~taken)
            )

        return f"({first} if {test} else {second})", value

    def truth(self, depth):
        kinds = ["flag", "compare", "compare", *["not", "and", "or", "choice"] * (depth > 0)]
        kind = self.random.choice(kinds)
        if kind == "flag":
            return "flag", lambda c, r: torch.full_like(r, c.values["flag"])
        if kind == "choice":
            return self.choice(self.truth, depth)
        if kind == "compare":
            symbol, compare = self.random.choice(list(COMPARISONS.items()))
            (first, x), (second, y) = self.number(depth), self.number(max(depth - 1, 0))
            return f"({first} {symbol} {second})", lambda c, r: compare(x(c, r), y(c, r))
        first, left = self.truth(depth - 1)
        if kind == "not":
            return f"(not {first})", lambda c, r: ~left(c, r)
        second, right = self.truth(depth - 1)

        def value(call, reached):
            goes_on = left(call, reached) == (kind == "and")
            return torch.where(goes_on, right(call, reached & goes_on), kind == "or")

        return f"({first} {kind} {second})", value


def formulas(count):
    """By an operator's name: its group of dtypes, its text, and a function for each result."""
    found = {}
    for group in DTYPES:
        for seed in range(count if group != "bool" else -(-count // 3)):
            maker = Maker(group, seed)
            texts, functions = zip(maker.number(3), maker.number(3), maker.truth(2), strict=True)
            found[f"random_{group}_{seed}"] = group, ", ".join(texts), functions
    return found
