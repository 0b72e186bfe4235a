"""The functions and operators of formulas, with their spelling in NumPy, torch and C."""

import ast
import sys
from dataclasses import KW_ONLY, dataclass

from .._schema.dtypes import GROUPS

FLOATING = frozenset(GROUPS["floating"])
INTEGER = frozenset(GROUPS["integer"])
NUMERIC = FLOATING | INTEGER
BITS = INTEGER | {"bool"}
EVERY = NUMERIC | BITS

PARAMETERS = ("x", "y", "z")
"""How the spellings and the derivatives below name a function's arguments."""


_LARGEST = {
    "float16": (2 - 2**-10) * 2**15,
    "bfloat16": (2 - 2**-7) * 2**127,
    "float32": (2 - 2**-23) * 2**127,
    "float64": sys.float_info.max,
}


def limits(dtype: str) -> tuple[float, float]:
    """The lowest and the highest finite value."""
    if dtype in FLOATING:
        return -_LARGEST[dtype], _LARGEST[dtype]
    count = 2 if dtype == "bool" else 2 ** int(dtype.partition("int")[2])
    lowest = -count // 2 if dtype.startswith("int") else 0
    return lowest, lowest + count - 1


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    numpy: str
    """An expression that may use `np`, `scipy`, and `_integers` from the runtime."""
    torch: str
    derivatives: tuple[str, ...] | None
    """A formula for the derivative by each parameter, or None if they are not known."""
    _: KW_ONLY
    arity: int = 1
    domain: frozenset[str] = FLOATING
    gives_truth: bool = False
    c: str = ""
    """Its name or operator symbol in C. The default is `name`."""
    macros: tuple[str, ...] = ()
    """The Jinja macros of kernels/_arithmetic.jinja or _special.jinja that define it, in order."""
    integers: "OnIntegers | None" = None


@dataclass(frozen=True)
class OnIntegers:
    """The implementation of a `Function` for dtypes that are not floating."""

    macro: str
    """A Jinja macro of kernels/_arithmetic.jinja, which defines a C function of the same name."""
    numpy: str = ""
    divides: bool = False
    """True if the second argument is a divisor, and so must not be zero."""


def _unary(name: str, derivative: str, numpy: str = "") -> Function:
    return Function(name, f"np.{numpy or name}(x)", f"torch.{name}(x)", (derivative,))


def _binary(name: str, *derivatives: str, numpy: str = "") -> Function:
    spellings = f"np.{numpy or name}(x, y)", f"torch.{name}(x, y)"
    return Function(name, *spellings, derivatives, arity=2)


def _predicate(name: str) -> Function:
    return Function(name, f"np.{name}(x)", f"torch.{name}(x)", None, gives_truth=True)


def _extreme(name: str, wins: str, loses: str) -> Function:
    # As in PyTorch, equal arguments share the gradient.
    derivatives = (
        f"0 if x {loses} y else 0.5 if x == y else 1",
        f"0 if x {wins} y else 0.5 if x == y else 1",
    )
    spellings = f"np.{name}(x, y)", f"torch.{name}(x, y)"
    return Function(name, *spellings, derivatives, arity=2, domain=EVERY, c=f"T_{name}")


def _operator(
    symbol: str,
    domain: frozenset[str],
    derivatives: tuple[str, str] | None = None,
    integers: OnIntegers | None = None,
    macro: str = "",
    torch: str = "",
) -> Function:
    return Function(
        symbol,
        f"x {symbol} y",
        torch or f"x {symbol} y",
        derivatives,
        arity=2,
        domain=domain,
        c=macro,
        macros=(macro,) if macro else (),
        integers=integers,
    )


def _comparison(symbol: str) -> Function:
    spelling = f"x {symbol} y"
    return Function(symbol, spelling, spelling, None, arity=2, domain=EVERY, gives_truth=True)


def _division(macro: str, numpy: str = "") -> OnIntegers:
    return OnIntegers(macro, numpy, divides=True)


POWER = Function(
    "**",
    "x ** y",
    "x ** y",
    ("0 if y == 0 else y * x ** (y - 1)", "0 if x == 0 and y >= 0 else x ** y * log(x)"),
    arity=2,
    domain=NUMERIC,
    c="pow",
    integers=OnIntegers("integer_power", "_integers.power(x, y)"),
)

OPERATORS: dict[type[ast.AST], Function] = {
    ast.Add: _operator("+", EVERY, ("1", "1"), OnIntegers("wrapping_add")),
    ast.Sub: _operator("-", NUMERIC, ("1", "-1"), OnIntegers("wrapping_subtract")),
    ast.Mult: _operator("*", EVERY, ("y", "x"), OnIntegers("wrapping_multiply")),
    ast.Div: _operator("/", FLOATING, ("1 / y", "-(x / y / y)")),
    ast.FloorDiv: _operator(
        "//",
        NUMERIC,
        ("0", "0"),
        _division("integer_floor_divide"),
        "floor_divide",
        "torch.div(x, y, rounding_mode='floor')",
    ),
    ast.Mod: _operator("%", NUMERIC, ("1", "-(x // y)"), _division("integer_modulo"), "modulo"),
    ast.Pow: POWER,
    ast.LShift: _operator("<<", INTEGER, macro="shift_left"),
    ast.RShift: _operator(">>", INTEGER, macro="shift_right"),
    ast.BitAnd: _operator("&", BITS),
    ast.BitOr: _operator("|", BITS),
    ast.BitXor: _operator("^", BITS),
    ast.USub: Function(
        "-", "-x", "-x", ("-1",), domain=NUMERIC, integers=OnIntegers("wrapping_negate")
    ),
    ast.Invert: Function("~", "~x", "~x", None, domain=BITS, integers=OnIntegers("invert")),
    ast.Eq: _comparison("=="),
    ast.NotEq: _comparison("!="),
    ast.Lt: _comparison("<"),
    ast.LtE: _comparison("<="),
    ast.Gt: _comparison(">"),
    ast.GtE: _comparison(">="),
}

ADD, SUBTRACT, MULTIPLY, DIVIDE, NEGATE = (
    OPERATORS[each] for each in (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.USub)
)

_NAMED = (
    Function(
        "abs",
        "np.abs(x)",
        "torch.abs(x)",
        ("(x > 0) - (x < 0)",),
        domain=NUMERIC,
        c="fabs",
        integers=OnIntegers("wrapping_abs"),
    ),
    _extreme("minimum", "<", ">"),
    _extreme("maximum", ">", "<"),
    _binary("fmin", "x <= y or isnan(y)", "not (x <= y or isnan(y))"),
    _binary("fmax", "x >= y or isnan(y)", "not (x >= y or isnan(y))"),
    _binary("copysign", "copysign(x != 0, x) * copysign(1, y)", "0"),
    Function(
        "nextafter",
        "np.nextafter(x, y)",
        "torch.nextafter(x, y)",
        ("1", "0"),
        arity=2,
        # Half types compute in float32, and a float32 step would be lost in rounding back.
        domain=frozenset({"float32", "float64"}),
    ),
    # Division and rounding
    Function(
        "fmod",
        "np.fmod(x, y)",
        "torch.fmod(x, y)",
        ("1", "-trunc_divide(x, y)"),
        arity=2,
        domain=NUMERIC,
        integers=_division("integer_fmod"),
    ),
    Function(
        "trunc_divide",
        "np.trunc(x / y)",
        "torch.div(x, y, rounding_mode='trunc')",
        ("0", "0"),
        arity=2,
        domain=NUMERIC,
        macros=("trunc_divide",),
        integers=_division("integer_trunc_divide", "_integers.trunc_divide(x, y)"),
    ),
    _unary("floor", "0"),
    _unary("ceil", "0"),
    _unary("trunc", "0"),
    Function("rint", "np.rint(x)", "torch.round(x)", ("0",)),
    Function("fma", "x * y + z", "x * y + z", ("y", "x", "1"), arity=3),
    # Powers and logarithms
    _unary("sqrt", "0.5 / sqrt(x)"),
    Function(
        "rsqrt",
        "1 / np.sqrt(x)",
        "torch.rsqrt(x)",
        ("-0.5 * rsqrt(x) ** 3",),
        c="reciprocal_sqrt",
        macros=("reciprocal_sqrt",),
    ),
    Function(
        "cbrt",
        "np.cbrt(x)",
        "torch.copysign(torch.abs(x) ** (1 / 3), x)",
        ("1 / (3 * cbrt(x) ** 2)",),
    ),
    _binary("hypot", "x / hypot(x, y)", "y / hypot(x, y)"),
    _unary("exp", "exp(x)"),
    _unary("exp2", "exp2(x) * 0.6931471805599453"),
    _unary("expm1", "exp(x)"),
    _unary("log", "1 / x"),
    _unary("log2", "1.4426950408889634 / x"),
    _unary("log10", "0.4342944819032518 / x"),
    _unary("log1p", "1 / (1 + x)"),
    Function(
        "sigmoid",
        "1 / (1 + np.exp(-x))",
        "torch.sigmoid(x)",
        ("sigmoid(x) * sigmoid(-x)",),
        macros=("sigmoid",),
    ),
    # Trigonometry
    _unary("sin", "cos(x)"),
    _unary("cos", "-sin(x)"),
    _unary("tan", "1 + tan(x) ** 2"),
    _unary("asin", "rsqrt(1 - x ** 2)", numpy="arcsin"),
    _unary("acos", "-rsqrt(1 - x ** 2)", numpy="arccos"),
    _unary("atan", "1 / (1 + x ** 2)", numpy="arctan"),
    _binary("atan2", "y / (x ** 2 + y ** 2)", "-(x / (x ** 2 + y ** 2))", numpy="arctan2"),
    _unary("sinh", "cosh(x)"),
    _unary("cosh", "sinh(x)"),
    _unary("tanh", "1 - tanh(x) ** 2"),
    _unary("asinh", "1 / hypot(x, 1)", numpy="arcsinh"),
    _unary("acosh", "rsqrt(x - 1) * rsqrt(x + 1)", numpy="arccosh"),
    _unary("atanh", "1 / (1 - x ** 2)", numpy="arctanh"),
    # Tests of a number
    _predicate("isnan"),
    _predicate("isinf"),
    _predicate("isfinite"),
    _predicate("signbit"),
    # Special functions
    Function("erf", "scipy.special.erf(x)", "torch.erf(x)", ("1.1283791670955126 * exp(-x ** 2)",)),
    Function(
        "erfc", "scipy.special.erfc(x)", "torch.erfc(x)", ("-1.1283791670955126 * exp(-x ** 2)",)
    ),
    Function(
        "erfcx",
        "scipy.special.erfcx(x)",
        "torch.special.erfcx(x)",
        ("2 * x * erfcx(x) - 1.1283791670955126",),
        macros=("erfcx",),
    ),
    Function(
        "erfinv",
        "scipy.special.erfinv(x)",
        "torch.erfinv(x)",
        ("0.886226925452758 * exp(erfinv(x) ** 2)",),
        macros=("erfcx", "erfinv"),
    ),
    Function("lgamma", "scipy.special.gammaln(x)", "torch.lgamma(x)", ("digamma(x)",)),
    Function("digamma", "scipy.special.digamma(x)", "torch.digamma(x)", None, macros=("digamma",)),
)

FUNCTIONS = {each.name: each for each in _NAMED}
FUNCTIONS |= {"min": FUNCTIONS["minimum"], "max": FUNCTIONS["maximum"], "pow": POWER}
