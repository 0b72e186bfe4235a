"""Seeded random schemas: a valid one compiles, and a damaged one gets a located error."""

import ast
import json
import random
import re
import sys
import tracemalloc

import pytest
import yaml
from backendgen._aten.catalog import installed_aten
from backendgen._aten.forms import aten_forms, why_no_kernel
from backendgen._emit.project import render
from backendgen._errors import InputError
from backendgen._plan.backend import plan_backend

NAMES = ("x", "self", "from", "lambda", "min", "list", "input", "out", "generator", "Array", "no")
TYPES = ("Tensor", "Tensor?", "Tensor[]", "int", "int[2]", "float?", "bool", "str", "Scalar")
TEXTS = ('"', "'''", '"""', "\\", "\n", "{{", "%}", "é", "\0", "\u2028", "#", " ", "word")
RICH = """\
schema_version: 1
backend: {name: acme, devices: 2, capacity: 1GiB}
extends: [base.yaml]
fallback: warn
autograd_fallback: warn
vars: {shared: &shared {widen: false}}
ops:
  add.Tensor: {expr: self + alpha * other, dtypes: [floating], operands: [self, other]}
  gelu: {kernel: activations.gelu, <<: *shared}
  sign: {expr: np.sign(self), derivatives: {self: grad}}
  silu: {dispatch: {PrivateUse1: self * self.sigmoid()}, fallback: error}
  scaled:
    signature: (Tensor x, Tensor? w=None, int[] dims=[0], *, float scale=1.0) -> (Tensor, Tensor)
    description: Scales.
    expr: (scale * x, x)
    output: [{like: x}, {shape: [1, 2], dtype: x, memory_format: [x]}]
    derivatives: {x: "grads[0] * scale", w: non_differentiable}
    examples: [{x: torch.ones(2)}]
    autocast: fp32
    method: true
    module: Scaled
tensor_metadata:
  tiling: {type: str, default: dense}
"""
JUNK = (
    *"\t\n:,-[]{}&*!|>'\"%@`#?()=.\\\0é",
    "<<",
    "null",
    ": ",
    "\n  ",
    "---\n",
    "*shared",
    "1e999",
)
VALUES = (
    None,
    "",
    "x",
    "a b",
    "é",
    -1,
    10**40,
    1.5,
    True,
    [],
    [[]],
    [None],
    {},
    {"x": {}},
    {"": 1},
)


def assert_compiles(path):
    project = render(plan_backend(path), ())
    for name, data in project.files.items():
        if name.endswith((".py", ".pyi")) and name.count("/") == 1:
            compile(data, name, "exec")


def random_entry(rng, arguments):
    expr = rng.choice(
        ["{}", "np.abs({})", "[v for v in {}]", "{}, 1", "(\n{} # why\n)", "'\"', {}"]
    )
    return {
        "expr": expr.format(rng.choice([*arguments, "0"])),
        "description": "".join(rng.choices(TEXTS, k=rng.randrange(6))),
        "dtypes": rng.choice([None, "floating", ["half", "bool"]]),
        "widen": rng.choice([None, True, False]),
        "promote": rng.choice([None, "float", "none"]),
    }


def servable_groups():
    aten = installed_aten()
    for key in aten.keys():  # noqa: SIM118
        forms, signature = aten_forms(aten.group(key))
        if not why_no_kernel(aten.group(key), forms):
            yield key, [argument.identifier for argument in signature.arguments]


def test_every_aten_operator_that_can_have_a_kernel_compiles(work):
    rng = random.Random(0)
    ops = {key: random_entry(rng, arguments) for key, arguments in servable_groups()}
    assert len(ops) > 800
    assert_compiles(work.schema(f"ops: {json.dumps(ops)}"))


@pytest.mark.parametrize("seed", range(3))
def test_random_custom_operators_compile(work, seed):
    rng = random.Random(seed)
    ops = {}
    for index in range(40):
        names = rng.sample(NAMES, rng.randint(1, 6))
        types = ["Tensor", *rng.choices(TYPES, k=len(names) - 1)]
        declared = ", ".join(f"{type_} {name}" for type_, name in zip(types, names, strict=True))
        results = rng.randint(1, 3)
        identifiers = [name + "_" * (name in ("from", "lambda")) for name in names]
        ops[("abs", "Array", "np", "F", "f")[index] if index < 5 else f"op{index}"] = {
            **random_entry(rng, identifiers),
            "signature": f"({declared}) -> ({', '.join(['Tensor'] * results)})",
            "output": [{"like": names[0]}] * results,
        }
    assert_compiles(work.schema(f"ops: {json.dumps(ops)}"))


def damage_text(rng):
    text = RICH
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(("", *JUNK)) + text[at + rng.choice((0, 0, 1, 3, 20)) :]
    return text


def damage_values(rng):
    def places(parent):
        for key in list(parent) if isinstance(parent, dict) else range(len(parent)):
            yield parent, key
            if isinstance(parent[key], dict | list):
                yield from places(parent[key])

    document = yaml.load(RICH, yaml.CSafeLoader)
    every = list(places(document))
    for parent, key in rng.sample(every, rng.randint(1, 2)):
        donor, name = rng.choice(every)
        parent[key] = rng.choice((rng.choice(VALUES), ast.literal_eval(repr(donor[name]))))
    return json.dumps(document, indent=1)


@pytest.mark.slow
@pytest.mark.parametrize("damage", [damage_text, damage_values])
def test_a_damaged_schema_is_valid_or_gets_a_located_error(work, damage):
    work.write("base.yaml", "schema_version: 1\nops: {sin: {expr: np.sin(self)}}\n")
    assert_compiles(work.write("acme.yaml", RICH))
    refused = 0
    for seed in range(400):
        text = damage(random.Random(seed))
        try:
            assert_compiles(work.write("acme.yaml", text.encode()))
        except InputError as error:
            refused += 1
            for problem in error.problems:
                assert re.match(r".*acme\.yaml:\d+:\d+: ", str(problem)), text
                assert problem.location.line <= text.count("\n") + 1, text
                assert problem.fix, text
        except Exception as error:
            pytest.fail(f"{error!r} for seed {seed}:\n{text}")
    assert refused > 250


def test_work_and_memory_grow_in_proportion(work):
    def cost(count):
        entry = "{signature: (Tensor x) -> Tensor, expr: x + %d, output: {like: x}}"
        work.schema("ops:\n" + "".join(f"  op{n}: {entry % n}\n" for n in range(count)))
        calls = 0

        def count_call(frame, event, argument):
            nonlocal calls
            calls += 1

        tracemalloc.start()
        sys.settrace(count_call)
        try:
            work.generate()
            return calls, tracemalloc.get_traced_memory()[1]
        finally:
            sys.settrace(None)
            tracemalloc.stop()

    work.generate("")
    small, large = cost(50), cost(500)
    assert large[0] < 11 * small[0]
    assert large[1] < 11 * small[1]
