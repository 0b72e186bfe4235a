"""Mistakes in keys such as `signature` and `derivatives`. Each message names the place and fix."""

import pytest
from backendgen._plan.backend import plan_backend

UNARY = "signature: (Tensor x) -> Tensor; expr: x"
PAIR = "signature: (Tensor x, Tensor y, int n) -> (Tensor, Tensor); expr: (x, y)"
MANY = ", ".join(f"Tensor x{index}" for index in range(65))
IMPLICIT = "CompositeImplicitAutograd: x"

# An entry's name, its fields with semicolons between them, and a part of the message.
REFUSED = [
    ("name", UNARY, "torch.ops uses the name 'name'"),
    ("f.default", UNARY, "torch.ops uses the name 'default'"),
    ("f", "signature: (Tensor x) -> Tensor", "nothing computes acme::f"),
    ("f", "signature: (Tensor x, int n=1.5) -> Tensor; expr: x", "1.5 is no default for int n"),
    ("f", "signature: (Tensor x, int n=0x10) -> Tensor; expr: x", "0x10 is no default"),
    ("f", "signature: (Tensor x, Scalar[] s=[1j]) -> Tensor; expr: x", "[1j] is no default"),
    ("f", "signature: (Tensor in) -> Tensor; expr: in_", "reserves the word 'in'"),
    ("f", "signature: (Tensor x=None) -> Tensor; expr: x", "make it optional"),
    ("f", "signature: (Tensor x) -> Tensor(a); expr: x", "no argument has the result's"),
    ("f", "signature: (Tensor(a!) x, Tensor(a!) y) -> (); expr: x", "the same annotation"),
    ("f", "signature: (Tensor x, Tensor(a) y) -> Tensor(a); expr: y", "only of the first"),
    ("f", "signature: (Tensor(a!)[] x) -> Tensor(a!)[]; expr: x", "only a plain Tensor"),
    ("f", "signature: (Tensor(a!) x) -> (Tensor(a!), Tensor); expr: x", "cannot trace"),
    ("f", "signature: (Tensor! x) -> Tensor!; expr: x", "must name its argument"),
    ("f", f"signature: ({MANY}) -> Tensor; expr: x0", "65 arguments, and PyTorch takes at most 64"),
    ("linear", "expr: input", "Give aten::linear_backward an entry"),
    ("max_pool2d", "decompose: true", "Give aten::max_pool2d_backward an entry"),
    ("f", f"{UNARY}; mutates: [x]", "Say it in the signature"),
    ("f", f"{UNARY}; output: {{shape: x.shape}}", "needs a dtype too"),
    ("f", f"{UNARY}; derivatives: {{x: gard}}", "Did you mean 'grad'?"),
    ("f", f"{UNARY}; derivatives: {{x: np.sign(x)}}", "unknown name 'np'"),
    ("f", f"{UNARY}; derivatives: {{y: grad}}", "unknown argument 'y'"),
    ("f", f"{UNARY}; derivatives: {{x: x_t}}", "unknown name 'x_t'"),
    ("f", f"{UNARY}; derivatives: {{result: grad}}", "unknown name 'grad'"),
    ("f", f"{UNARY}; derivatives: {{x: non_differentiable, result: x_t}}", "unknown name 'x_t'"),
    ("f", f"{UNARY}; derivatives: {{x: [true]}}", "expected a formula"),
    ("f", f"{PAIR}; derivatives: {{n: grad}}", "only a tensor has a gradient"),
    ("f", f"{PAIR}; derivatives: {{x: grad, 'x, y': grad}}", "a second formula for 'x'"),
    ("f", f"{PAIR}; derivatives: {{x: grad, y: 'grads[1]'}}", "'grad' is ambiguous"),
    ("f", f"{PAIR}; derivatives: {{x: grad, result1: y_t}}", "'result1' is not differentiable"),
    ("f", f"{PAIR}; derivatives: {{output_differentiability: [true]}}", "each of 2 result(s)"),
    ("f", f"{PAIR}; derivatives: {{x: grad, result0: auto_linear}}", "needs one result"),
    ("f", "signature: (Tensor grad) -> Tensor; expr: grad; derivatives: {grad: grad}", "Rename"),
    ("f", "signature: (Tensor(a!) x) -> (); expr: x; derivatives: {x: grad}", "not returned"),
    ("sign", "derivatives: {x: grad}", "unknown argument 'x'"),
    ("t", "derivatives: {self: grad}", "returns a view"),
    ("sign", "autograd_fallback: error", "no fallback is used"),
    ("f", f"{UNARY}; dispatch: {{CUDA: x}}", "unknown dispatch key 'CUDA'"),
    ("f", f"{UNARY}; dispatch: {{CPU: y}}", "unknown name 'y'"),
    ("sign", "dispatch: {CPU: self}", "on other devices"),
    ("f", f"{UNARY}; dispatch: {{{IMPLICIT}, CompositeExplicitAutograd: x}}", "is ambiguous"),
    ("f", f"{UNARY}; dispatch: {{{IMPLICIT}, Meta: x}}", "is ambiguous"),
    ("f", f"{UNARY}; dispatch: {{Autograd: x}}; derivatives: {{x: grad}}", "is ambiguous"),
    ("f", f"{UNARY}; dispatch: {{AutocastPrivateUse1: x}}; autocast: fp32", "is ambiguous"),
    (
        "f",
        f"signature: (Tensor x) -> Tensor; dispatch: {{{IMPLICIT}}}; derivatives: {{x: grad}}",
        "the composite takes precedence",
    ),
    ("f", "signature: (Tensor(a!) x) -> (); expr: x; autocast: fp32", "write to a copy"),
    ("tanh", f"{UNARY}; method: true", "would shadow torch.Tensor.tanh"),
    ("f", f"{UNARY}; method: shape", "would shadow torch.Tensor.shape"),
    ("f", f"{UNARY}; method: is_acme", "would shadow torch.Tensor.is_acme"),
    ("f", f"{UNARY}; method: two words", "cannot name a method"),
    ("f", "signature: (int n) -> Tensor; expr: n; method: true", "needs a Tensor"),
    ("f", f"{UNARY}; module: RMSNorm", "would shadow torch.nn.RMSNorm"),
    ("f", "signature: (Tensor x, bool training) -> Tensor; expr: x; module: F", "Module.training"),
    ("f", f"{UNARY}; examples: [{{x: torch.ones(2), y: 1}}]", "unknown argument 'y'"),
    ("f", f"{PAIR}; examples: [{{n: 1}}]", "no value for 'x'"),
]


@pytest.mark.parametrize(("name", "fields", "message"), REFUSED)
def test_an_entry_is_refused(errors_in, name, fields, message):
    body = "".join(f"    {field}\n" for field in fields.split("; "))
    errors = errors_in(f"ops:\n  {name}:\n{body}")
    assert message in errors
    assert errors.startswith("acme.yaml:")


@pytest.mark.parametrize(
    ("signature", "expr", "message"),
    [
        ("(Tensor[][] x) -> Tensor", "x", "a list of lists"),
        ("(Tensor x) -> ScalarType", "x.dtype", "cannot return a ScalarType"),
        ("(Tensor x) -> Tensor", "np.exp(x, out=out)", "shape is not known"),
        ("(Tensor x) -> Tensor[]", "out", "no 'out' for a view, a list"),
    ],
)
def test_a_kernel_that_cannot_be_called_gets_a_warning(tmp_path, signature, expr, message):
    path = tmp_path / "acme.yaml"
    entry = f"  f:\n    signature: {signature}\n    expr: {expr}\n"
    path.write_text(f"schema_version: 1\nbackend: {{name: acme}}\nops:\n{entry}")
    (notice,) = plan_backend(path).notices
    assert notice.startswith(f"{path}:") and message in notice


def test_an_error_points_at_the_name_in_the_formula(errors_in):
    errors = errors_in("ops:\n  sign:\n    derivatives: {self: 2 * gard}\n")
    assert errors.startswith("acme.yaml:5:29: unknown name 'gard'")


@pytest.mark.parametrize("key", ["method: same", "module: Same"])
def test_two_operators_cannot_share_a_name(errors_in, key):
    entry = f"{{signature: (Tensor x) -> Tensor, expr: x, {key}}}"
    assert "another operator has" in errors_in(f"ops:\n  f: {entry}\n  g: {entry}\n")


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ("bank: {type: int, default: many}", "not of type int"),
        ("bank: {type: int, default: true}", "not of type int"),
        ("tiling: {type: str, default: 8}", "Put it in quotes"),
        ("two words: {type: str}", "cannot name a field"),
    ],
)
def test_a_metadata_field_is_refused(errors_in, field, message):
    assert message in errors_in(f"tensor_metadata:\n  {field}\n")
