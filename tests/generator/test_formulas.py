import json
import re

import pytest
from backendgen._formula.reader import listed
from backendgen._plan.backend import plan_backend

SIGNATURE = "(Tensor x, Scalar a, float f, bool b, str s, int[] dims, Tensor? t, int? n) -> Tensor"
IN_C = "driver: {language: c, sources: [driver.c]}\n"


def own(formula, signature=SIGNATURE):
    return f"ops:\n  op:\n    signature: {signature}\n    formula: {formula}\n"


def underlined(errors):
    """The source text that each error underlines."""
    pairs = re.findall(r"^ +\d+ \| (.*)\n +\| ( *)(\^+)$", errors, re.MULTILINE)
    return [line[len(indent) :][: len(marks)] for line, indent, marks in pairs]


@pytest.mark.parametrize(
    ("formula", "part", "message"),
    [
        ("x + tahn(x)", "tahn", "unknown function 'tahn'"),
        ("1 + pii * x", "pii", "unknown name 'pii'"),
        ("x * exp", "exp", "unknown name 'exp'"),
        ("2 * np.tanh(x)", "np.tanh", "Did you mean 'tanh'"),
        ("2 * hypot(x)", "hypot(x)", "takes 2 argument(s), and is given 1"),
        ("2 * exp(x=x)", "exp(x=x)", "no keyword arguments"),
        ("1 if x + 1 else 0", "x + 1", "expected a Boolean"),
        ("b and a", "a", "expected a Boolean"),
        ("x + t", "t", "may be None here"),
        ("n if n is None else x", "n", "may be None here"),
        ("n if n is not None or b else x", "n", "may be None here"),
        ("1 if x is None else 0", "x is None", "never None"),
        ("1 if a == 'x' else 0", "a == 'x'", "not text"),
        ("1 if s < 'x' else 0", "s < 'x'", "cannot make this comparison"),
        ("1 if x in dims else 0", "x in dims", "cannot make this comparison"),
        ("x * s", "s", "Compare it"),
        ("x * dims", "dims", "not a number"),
        ("1 + x[0]", "x[0]", "cannot hold"),
        ("x * 2j", "2j", "cannot hold"),
        ("x @ x", "x @ x", "cannot hold"),
        ("x + 18446744073709551616", "18446744073709551616", "fits no dtype"),
        ("f * (x & 1)", "x & 1", "'&' is not defined for floating"),
        ("x, x", "x, x", "gives 2 result(s), and the operator 1"),
        ("{integer: x + 0.5}", "0.5", "not defined for integer"),
        ("{integer: x + 200}", "200", "not defined for int8"),
        ("{flaoting: x}", "flaoting", "Did you mean 'floating'"),
        ("{complex64: x}", "complex64", "cannot compute in complex64"),
        ("{floating: x, half: x}", "half", "earlier keys have taken float16"),
        ("{integer, bool: x}", "integer", "has no value"),
    ],
)
def test_a_mistake_is_underlined(work, formula, part, message):
    errors = work.refused(own(formula))
    assert message in errors
    assert underlined(errors) == [part]


@pytest.mark.parametrize(
    "written",
    [
        '"x if s == \\"é\\" else x + oops"',
        "'x if s == ''a'' else x + oops'",
        "x +\n      oops",
        ">-\n      -x +\n      oops * 2",
        "|\n      (x +  # a comment\n        oops)\n",
        "&shared x + oops",
    ],
)
def test_the_place_is_found_however_yaml_spells_the_text(work, written):
    assert underlined(work.refused(own(written))) == ["oops"]


@pytest.mark.parametrize(
    "formula",
    [
        " and ".join(["b"] * 900),
        "(a < " * 30 + "x" + " < a)" * 30,
        "sigmoid(" * 90 + "x" + ")" * 90,
    ],
    ids=["long chain", "doubling", "deep"],
)
def test_a_formula_that_is_too_large_is_refused(work, formula):
    assert "too large for a formula" in work.refused(own(formula))


def wide(tensors=10, numbers=16, tests=16):
    counts = {"Tensor": tensors, "Scalar": numbers, "bool": tests}
    arguments = [(kind, f"{kind.lower()}{n}") for kind in counts for n in range(counts[kind])]
    signature = f"({', '.join(map(' '.join, arguments))}) -> Tensor"
    return IN_C + own(" // ".join(name for _, name in arguments), signature)


def test_the_widest_formula_fits_a_kernel(work):
    work.generate(wide())
    assert "more than 11 tensors and results" in work.refused(wide(tensors=11))
    assert "more than 16 numbers and more than 16 tests" in work.refused(wide(10, 17, 17))


def test_a_gradient_that_is_too_large_must_be_stated(work):
    entry = own("x * sin(" * 30 + "x" + ")" * 30)
    assert "State it under 'derivatives'" in work.refused(entry)
    work.generate(entry + "    derivatives: {x: grad}\n")


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        ("sum.dim_IntList: {formula: self, pointwise: true}", "is a reduction"),
        ("cumsum: {formula: self}", "is not known to be pointwise"),
        ("_foreach_neg: {formula: -self}", "has a list of tensors"),
        ("equal: {formula: self == other}", "not a tensor"),
        ('op: {signature: "(Tensor(a!) x) -> Tensor(a!)", formula: x}', "writes to its arguments"),
        ('op: {signature: "(Tensor(a) x) -> Tensor(a)", formula: x}', "returns a view"),
        ('op: {signature: "(int n) -> Tensor", formula: n}', "has no tensor argument"),
        ("exp: {formula: {}}", "at least one key"),
        ("exp: {formula: exp(self), dtypes: [int32]}", "none of these is listed"),
    ],
)
def test_an_operator_that_a_formula_cannot_serve(work, entry, reason):
    assert reason in work.refused(f"ops:\n  {entry}\n")


@pytest.mark.parametrize(
    ("formula", "dtypes"),
    [
        ("x + a * b", "bool, integer, floating"),
        ("x - a", "integer, floating"),
        ("x * f", "floating"),
        ("x / 2", "floating"),
        ("x & a", "bool, integer"),
        ("(x > 0) & b", "bool, integer, floating"),
        ("x << 1", "integer"),
        ("max(x, -129)", "int16, int32, int64, floating"),
        ("{'half, torch.int8': x}", "int8, float16"),
        ("x\n    dtypes: [float32, complex]", "float32"),
    ],
)
def test_the_dtypes_follow_from_the_types(work, formula, dtypes):
    assert listed(plan_backend(work.schema(own(formula))).formulas["acme::op"].dtypes) == dtypes


def test_the_device_kernel_reads_like_the_formula(work):
    work.generate(IN_C + "ops:\n  silu: {formula: self / (1 + exp(-self))}\n")
    assert (
        "// aten::silu, from acme.yaml:5\n"
        "INLINE T formula(T self) {\n"
        "  return self / (1 + exp(-self));\n"
        "}\n"
    ) in work.read("out/torch_acme/_sources/formulas/silu.c")


def test_neither_text_nor_a_name_that_c_uses_reaches_the_kernel(work):
    signature = "(Tensor half, Tensor T, Scalar exp, Tensor real_exp, str _1) -> Tensor"
    formula = json.dumps("exp(exp) * half * real_exp if _1 == 'SECRET */' else T")
    work.generate(IN_C + own(formula, signature))
    source = work.read("out/torch_acme/_sources/formulas/op.c")
    assert "return ARG_1_IS_TEXT_0 ? exp(exp_) * half_ * real_exp_ : arg_T;" in source
    assert "SECRET" not in source


def test_explain_names_what_the_formula_gives(work):
    work.schema(own("x * f"))
    text = work.run("explain", "acme.yaml", "op").out
    assert "the formula, in NumPy" in text and "derived from the formula" in text
