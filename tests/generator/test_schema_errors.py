import keyword
import re

import pytest
from backendgen._aten.names import why_refused

CUSTOM = 'signature: "(Tensor x, int n) -> Tensor", expr: x'


def test_an_error_shows_the_place_and_the_nearest_word(work):
    assert work.refused("ops:\n  sigmiod: {expr: self}\n") == (
        "acme.yaml:4:3: unknown operator 'sigmiod'\n"
        "    4 |   sigmiod: {expr: self}\n"
        "      |   ^^^^^^^\n"
        "Did you mean 'sigmoid'? To define a new operator, give it a signature.\n"
    )


def test_every_error_comes_at_once_in_order(work):
    work.write("base.yaml", "schema_version: 1\nops:\n  cos: {widen: maybe}\n")
    errors = work.refused("""
        extends: base.yaml
        fallback: never
        ops:
          add: {expr: self}
          sin: {expr: np.sin(slef), promote: flaot}
          tan: {expr: self, expr: self}
          exp: {exprr: self}
    """)
    assert re.findall(r"^(\w+)\.yaml:(\d+):(\d+):", errors, re.MULTILINE) == [
        ("acme", "4", "11"),
        ("acme", "6", "3"),
        ("acme", "7", "22"),
        ("acme", "7", "38"),
        ("acme", "8", "21"),
        ("acme", "9", "9"),
        ("base", "3", "16"),
    ]
    assert errors.endswith("7 errors.\n")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("add: {expr: self}", "Name one of: add.Tensor, add.Scalar"),
        ("add.Tensr: {expr: self}", "no such overload"),
        ("linear: {expr: input}", "CompositeImplicitAutograd"),
        ("linear: {fallback: error}", "CompositeImplicitAutograd"),
        ("copy_: {expr: src}", "served by the bridge"),
        ("expand: {expr: self}", "is a view"),
        ("sin: {expr: self, kernel: a.b}", "both 'expr' and 'kernel'"),
        ("sin: {kernel: sin}", "module.function"),
        ("sin: {kernel: a.class}", "Python reserves"),
        ("sin: {expr: self +}", "not a valid expression"),
        ("sin: {expr: torch.sin(self)}", "unknown name 'torch'"),
        ("sin: {expr: open(self)}", "unknown name 'open'"),
        ("sin: {expr: '(y := self)'}", "not allowed"),
        ("sin: {expr: 'np.sin(x=1, x=2)'}", "repeated"),
        ("sin: {expr: '[x for x in x]'}", "unknown name 'x'"),
        ('sin: {expr: "self) + (self # "}', "not a valid expression"),
        ("sin: {expr: self, dtypes: [flaot32]}", "Did you mean 'float32'?"),
        ("sin: {expr: self, dtypes: []}", "no dtype"),
        ("sin: {expr: self, operands: [other]}", "unknown argument 'other'"),
        ("sin: {expr: self, output: [{}, {}]}", "2 output rule(s) for 1 result(s)"),
        ("sin: np.sin(self)", "expected a mapping"),
        ("sin: {expr:self}", "no space after the colon"),
        ("sin: {expr: !!python/name:os.system x}", "Remove the tag"),
        ("sin: *nowhere", "unknown anchor"),
        ("aten::sin: {signature: (Tensor x) -> Tensor}", "come from PyTorch"),
        ("my-op: {signature: (Tensor x) -> Tensor}", "cannot name an operator"),
        ("f: {signature: f(Tensor x) -> Tensor}", "no name in front"),
        ("f: {signature: (Tensr x) -> Tensor}", "not a valid signature"),
        ("f: {signature: (Tensor np) -> Tensor}", "reserved"),
        ("f: {signature: '(Tensor x, int x) -> Tensor'}", "two arguments"),
        ("f: {signature: '(int n=1, Tensor x) -> Tensor'}", "has no default"),
        (f"f: {{{CUSTOM}, output: {{like: n}}}}", "not a tensor"),
        (f"f: {{{CUSTOM}, output: {{like: x, dtype: n}}}}", "gives no dtype"),
        (f"f: {{{CUSTOM}, output: {{like: x, broadcast: [x]}}}}", "in one way"),
        ("hypot: {expr: np.hypot(self, other)}", "in quotes"),
        ("hypot: {expr: np.f(self, other, other, 1)}", "in quotes"),
        ("hypot: {expr: self, other}", "in quotes"),
        ("hypot: {expr: self[0]}", "in quotes"),
        ("hypot: {expr: (lambda a: a)(self)}", "in quotes"),
        ("f: {signature: (Tensor x, int n) -> Tensor}", "in quotes"),
    ],
)
def test_a_bad_entry(work, entry, message):
    errors = work.refused(f"ops:\n  {entry}\n")
    assert errors.startswith("acme.yaml:4:")
    assert message in errors


def test_a_cut_expression_is_one_error(work):
    assert work.refused("ops:\n  hypot: {expr: np.hypot(self, other)}\n").count("acme.yaml") == 1


@pytest.mark.parametrize(
    ("content", "place", "message"),
    [
        (b"", "1:1", "the file is empty"),
        (b"# nothing\n---\n", "1:1", "the file is empty"),
        (b"- a\n", "1:1", "mapping of keys"),
        (b"backend: {name: acme}\n", "1:1", "missing key 'schema_version'"),
        (b"schema_version: 1\n", "1:1", "missing key 'backend'"),
        (b"schema_version: 1\nbackend: {devices: 2}\n", "2:1", "missing key 'name'"),
        (b"schema_version: 2\nfuture: 1\n", "1:17", "Upgrade backendgen"),
        (b"schema_version: 1\nbackend:\n\tname: acme\n", "3:1", "Indent with spaces"),
        (b"schema_version: 1\n# caf\xe9\n", "2:6", "Save the file as UTF-8"),
        (b"\xef\xbb\xbf# caf\xe9\n", "1:6", "byte 0xE9 is not UTF-8 text"),
        ("schema_version: 1\n# ab".encode("utf-16")[:-1], "2:4", "is not UTF-16"),
        (b"schema_version: 1\n# \x07\n", "2:3", "control character"),
        (b"```yaml\nschema_version: 1\n```\n", "1:1", "Markdown fence"),
        (b"schema_version:\xc2\xa01\nbackend: {}\n", "1:16", "U+00A0"),
        (b"schema_version: 1\n---\nops: {}\n", "3:1", "second YAML document"),
        (b"schema_version: 1\nbackend: {name: acme\n\nops: {}\n", "2:10", "not valid YAML"),
        (b"schema_version: 1\nbackend: {name: a, devices: 0}\n", "2:29", "from 1 to 127"),
        (b"schema_version: 1\nbackend: {name: a, capacity: lots}\n", "2:30", "512MiB"),
        (b"backend: XLA\nsupported: [abs]\n", "1:1", "backendgen import"),
    ],
)
def test_a_bad_file(work, content, place, message):
    work.write("acme.yaml", content)
    errors = work.refused()
    assert errors.startswith(f"acme.yaml:{place}: ")
    assert errors.count("acme.yaml:") == 1
    assert message in errors


def test_a_missing_schema(work):
    assert work.refused() == "acme.yaml: cannot read it: No such file or directory\n"


def test_two_forms_of_one_operator(work):
    errors = work.refused("ops:\n  sin: {expr: self}\n  sin_: {expr: self}\n")
    assert errors.startswith("acme.yaml:5:3: a second entry for 'aten::sin'")


def test_an_extends_cycle(work):
    work.write("b.yaml", "schema_version: 1\nextends: acme.yaml\n")
    errors = work.refused("extends: b.yaml\n")
    assert errors.startswith("b.yaml:2:10: 'extends' forms a cycle: acme.yaml -> b.yaml -> acme")


def test_an_unknown_base(work):
    assert "Did you mean 'numpy'?" in work.refused("extends: nunpy\n")


def test_a_library_kernel_must_exist_and_fit(work):
    work.write("kernels/lib.py", "def sine(x, y): ...\ndef cosine(x, *, out): ...\n")
    errors = work.refused("""
        ops:
          sin: {kernel: lib.sine}
          cos: {kernel: lib.cosine}
          tan: {kernel: lib.cosin}
    """)
    assert "4:17: lib.sine does not take the arguments of aten::sin" in errors
    assert "6:17: kernels/lib.py has no 'cosin'" in errors
    assert errors.endswith("2 errors.\n")


BOMB = "vars:\n  a0: &a0 [x, x]\n" + "".join(
    f"  a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}, *a{n}]\n" for n in range(40)
)
CHAIN = "vars:\n  a0: &a0 [x]\n" + "".join(f"  a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(900))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (BOMB, "1,000,000 values"),
        (CHAIN, "nested more than 64"),
        ("vars: " + "[" * 100_000, "nested more than 64"),
        ("vars: &a {b: *a}", "unknown anchor"),
        (f"vars: {{a: &a {'x' * 10**6}, b: [{'*a, ' * 100}]}}", "characters"),
        (f"ops:\n  sin:\n    expr: {'-' * 5000}self", "nested more than 100"),
        (f"ops:\n  sin:\n    expr: {'self+' * 1500}1", "nested more than 100"),
        (f"ops:\n  sin:\n    expr: {'self+' * 5000}1", "longer than 10,000"),
        ("#" * (16 * 2**20), "larger than 16 MiB"),
    ],
    ids=lambda value: value[:20],
)
def test_limits(work, body, message):
    errors = work.refused(body)
    assert re.match(r"acme.yaml:\d+:\d+: ", errors)
    assert message in errors
    assert len(errors) < 1000


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("acme2", "lowercase letters"),
        ("Acme", "lowercase letters"),
        ("class", "keyword"),
        ("cudax", "'cpu' or 'cuda'"),
        ("xla", "device type"),
        ("prim", "operator namespace"),
        ("eager", "torch.compile backend"),
        ("gloo", "torch.distributed backend"),
        ("sum", "torch.sum already exists"),
        ("leaf", "Tensor.is_leaf already exists"),
        ("train", "Module.train already exists"),
    ],
)
def test_a_name_that_pytorch_cannot_take(work, name, reason):
    work.write("acme.yaml", f"schema_version: 1\nbackend: {{name: {name}}}\n")
    errors = work.refused()
    assert errors.startswith("acme.yaml:2:17:")
    assert reason in errors


def test_ordinary_names_are_free():
    names = ("acme", "npy", "ocl", "test", "my_chip", "tpu", "npu", "x", "no", "lib")
    assert {name: why_refused(name) for name in names if why_refused(name)} == {}


def test_every_name_in_the_running_pytorch_is_refused():
    import torch
    import torch.distributed

    owners = (torch, torch.Tensor, torch.nn.Module(), torch.UntypedStorage, torch.TypedStorage)
    names = {name for owner in owners for name in dir(owner)}
    names |= {name.partition("::")[0] for name in torch._C._dispatch_get_all_op_names()}
    names |= {*torch.distributed.Backend.backend_list, *keyword.kwlist}
    # Another test may have loaded the reference backend into this process.
    added = {name for name in names if "npy" in name} | {"fused_rms_norm", "swiglu"}
    assert sorted(name for name in names - added if not why_refused(name)) == []
