"""Formulas compute alike in NumPy and in C, and their gradients are right."""

import json
import runpy
from pathlib import Path

import pytest
from backendgen._formula.functions import FUNCTIONS, PARAMETERS

FOLDER = Path(__file__).resolve().parent / "formulas"
RANDOM = runpy.run_path(str(FOLDER / "random_formulas.py"))


def write_schema(path, language, count):
    """The folder's schema, with random formulas and an operator for each function."""
    ops = {}
    for name, (group, text, _) in RANDOM["formulas"](count).items():
        # Finite differences fail at discontinuities, so check_random_formulas.py uses autograd.
        ops[name] = {"signature": RANDOM["SIGNATURE"], "formula": {group: text}, "gradcheck": False}
    for name, function in FUNCTIONS.items():
        names = PARAMETERS[: function.arity]
        ops[f"apply_{name}"] = {
            "signature": f"({', '.join(f'Tensor {each}' for each in names)}) -> Tensor",
            "formula": f"{name}({', '.join(names)})",
        }
    schema = {"schema_version": 1, "backend": {"name": "acme"}, "ops": ops}
    schema["extends"] = [*["numpy", "portable"] * bool(language), str(FOLDER / "schema.yaml")]
    if language:
        schema["driver"] = {"language": language, "sources": ["driver.c"]}
    path.write_text(json.dumps(schema, indent=1))
    return path


@pytest.mark.parametrize(
    ("language", "count", "left_out"),
    [
        pytest.param("", 6, "compiles or opcheck or apply_", id="brief"),
        pytest.param("", 100, "opcheck and random_", id="numpy", marks=pytest.mark.slow),
        # Gradients are the same torch code in every language.
        pytest.param("c", 30, "test_gradients or compiles", id="c", marks=pytest.mark.conformance),
    ],
)
def test_formulas(run_on_backend, tmp_path, language, count, left_out):
    failed, passed, _ = run_on_backend(
        "formulas",
        with_generated_tests=not language,
        schema=write_schema(tmp_path / "acme.yaml", language, count),
        LANGUAGE_OF_KERNELS=language,
        RANDOM_FORMULAS=str(count),
        PYTEST_ADDOPTS=f"-k 'not ({left_out})'",
    )
    assert not failed, "\n\n".join(f"{name}\n{report}" for name, report in failed.items())
    assert "test_values[random_integer_0]" in passed
    assert language or "test_backward_formula_passes_gradcheck[acme::affine-bias]" in passed
