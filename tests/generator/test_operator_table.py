import inspect
import re

import numpy as np
import pytest
from backendgen._installation import SCHEMAS
from backendgen._plan import releases
from backendgen._schema.load import BUILT_IN

FORMS = ("functional", "inplace", "out", "mutating")


def test_forms(work):
    expected = {
        "add.Tensor": {"functional": "add.Tensor", "inplace": "add_.Tensor", "out": "add.out"},
        "abs": {"out": "abs.out"},
        "arange.start_step": {"out": "arange.start_out"},
        "uniform": {"inplace": "uniform_"},
        "_fused_adam": {"mutating": "_fused_adam_"},
        "_native_batch_norm_legit_functional": {"mutating": "_native_batch_norm_legit"},
        "rrelu_with_noise_functional": {
            "functional": "rrelu_with_noise",
            "inplace": "rrelu_with_noise_",
            "out": "rrelu_with_noise.out",
        },
        "convolution_overrideable": {"functional": "convolution_overrideable"},
    }
    work.generate("ops:\n" + "".join(f"  {name}: {{expr: '0'}}\n" for name in expected))
    assert {
        name[6:]: {form: row[form][6:] for form in FORMS if form in row}
        for name, row in work.rows().items()
    } == expected
    assert work.rows()["aten::arange.start_step"]["arguments"] == "('start', 'end', 'step')"


def test_defaults_follow_the_operator(work):
    work.generate("""
        ops:
          where.self: {expr: "np.where(condition, self, other)"}
          clamp: {expr: self, dtypes: [floating, long]}
          mm: {fallback: error}
          sin: {expr: self, output: {like: self}}
          randperm.generator: {expr: n}
          cos: {description: Nothing serves it.}
    """)
    rows = work.rows()
    assert rows["aten::where.self"]["operands"] == "('self', 'other')"
    assert rows["aten::clamp"]["operands"] == "('self', 'min', 'max')"
    assert rows["aten::clamp"]["dtypes"] == "('int64', 'float16', 'bfloat16', 'float32', 'float64')"
    assert (rows["aten::clamp"]["promote"], rows["aten::clamp"]["out_dtype"]) == ("common", "cast")
    assert set(rows["aten::mm"]) == {"name", "arguments", "functional", "out", "ways"}
    assert rows["aten::mm"]["ways"] == "(Cpu(mode='error'),)"
    assert "pointwise" not in rows["aten::sin"]
    assert rows["aten::randperm.generator"]["out_dtype"] == "any"
    assert "aten::cos" not in rows


def test_expressions_become_functions(work):
    work.generate("""
        ops:
          add.Tensor: {expr: self + alpha * other}
          abs: {expr: abs(self)}
          neg: {expr: "np.negative(self, out=out)"}
          uniform_: {expr: "generator.uniform(from_, to, self.shape)"}
          flip:
            expr: |
              self[tuple(
                  slice(None, None, -1 if axis in dims else 1)  # every axis
                  for axis in range(self.ndim)
              )]
    """)
    module = work.load("_expressions.py")
    assert module["add_Tensor"](np.array(1), np.array(2), 3) == 7
    assert module["abs_"](np.array(-2)) == 2
    assert module["flip"](np.arange(3), (0,)).tolist() == [2, 1, 0]
    assert inspect.getfullargspec(module["neg"]).kwonlyargs == ["out"]
    assert inspect.getfullargspec(module["uniform"])[0] == ["self", "from_", "to", "generator"]


def test_output_rules(work):
    work.generate("""
        ops:
          f:
            signature: (Tensor x, Tensor? w, int n) -> (Tensor, Tensor, Tensor)
            kernel: k.f
            output:
              - {like: x, dtype: half, memory_format: [x, w]}
              - {broadcast: [x, w], dtype: w}
              - {shape: [n, x.size(0)], dtype: x.real.dtype}
    """)
    assert work.read("out/torch_acme/_outputs.py").endswith(
        "    return (\n"
        "        _rules.like(x, dtype=torch.float16, layout=_rules.suggested_format(x, w)),\n"
        "        _rules.broadcast(x, w, dtype=None if w is None else w.dtype),\n"
        "        _rules.Output(shape=[n, x.size(0)], dtype=x.real.dtype),\n"
        "    )\n"
    )


def test_extends_merges_by_field(work):
    work.write("lib/kernels/waves.py", "def wave(x): ...\n")
    work.write(
        "lib/first.yaml",
        """
        schema_version: 1
        backend: {name: other, devices: 9}
        ops:
          sin: {kernel: waves.wave, widen: false, inplace_safe: true, dtypes: float}
          cos: {kernel: waves.wave}
          tan: {expr: self}
          exp: {expr: self, promote: none}
        """,
    )
    work.write("lib/second.yaml", "schema_version: 1\nops: {exp: {promote: float}, tan: null}")
    work.generate("""
        extends: [lib/first.yaml, lib/second.yaml]
        ops:
          sin_: {expr: self}
          log: {kernel: waves.wave}
    """)
    rows = work.rows()
    assert rows["aten::sin"]["kernel"] == "_expressions.sin"
    assert rows["aten::sin"]["dtypes"] == "('float32',)"
    assert rows["aten::sin"].keys().isdisjoint({"widen", "inplace_safe"})
    assert (rows["aten::exp"]["kernel"], rows["aten::exp"]["promote"]) == (
        "_expressions.exp",
        "float",
    )
    assert "aten::tan" not in rows
    assert rows["aten::cos"]["kernel"] == "lib_waves.wave"
    assert rows["aten::log"]["kernel"] == "user_waves.wave"
    assert "DEVICE_COUNT = 1" in work.read("out/tests/test_device.py")


def test_a_shared_base_does_not_undo_an_earlier_one(work):
    work.write("base.yaml", "schema_version: 1\nops: {sin: {expr: '0'}, cos: {expr: '0'}}")
    for name in ("sin", "cos"):
        work.write(
            f"{name}.yaml", f"schema_version: 1\nextends: base.yaml\nops: {{{name}: {{expr: '1'}}}}"
        )
    work.generate("extends: [sin.yaml, cos.yaml]")
    module = work.load("_expressions.py")
    assert (module["sin"](None), module["cos"](None)) == (1, 1)


@pytest.mark.parametrize("way", ["decompose: true", "dispatch: {PrivateUse1: self}"])
def test_an_override_that_an_inherited_kernel_would_hide(work, way):
    work.write("base.yaml", "schema_version: 1\nops: {silu: {expr: self}}")
    assert "'kernel: null'" in work.refused(f"extends: base.yaml\nops: {{silu: {{{way}}}}}")
    work.generate(f"extends: base.yaml\nops: {{silu: {{{way}, kernel: null}}}}")
    assert "kernel" not in work.rows()["aten::silu"]


def test_another_release_costs_only_the_built_in_entries_that_no_longer_fit(work, monkeypatch):
    work.write("set/kernels/lib.py", "def one(x): ...\n")
    entries = (
        "{gone: {expr: self}, sin: {kernel: lib.one}, mm: {kernel: lib.one}, cos: {expr: old}}"
    )
    monkeypatch.setitem(
        BUILT_IN, "numpy", work.write("set/all.yaml", f"schema_version: 1\nops: {entries}")
    )
    monkeypatch.setattr(releases, "torch_version", lambda: "2.13.0")
    assert work.refused("extends: numpy").count("all.yaml:2:") == 3
    monkeypatch.setattr(releases, "torch_version", lambda: "2.16.0")
    assert work.generate().err.endswith("left out: gone, mm, cos\n")
    assert list(work.rows()) == ["aten::sin"]
    assert "unknown operator 'gone'" in work.refused("extends: numpy\nops: {gone: {expr: self}}")


def test_a_custom_operator_and_atens_may_share_a_name(work):
    work.generate("""
        ops:
          aten::sin: {expr: "1"}
          sin: {signature: (Tensor x) -> Tensor, expr: "2", output: {like: x}}
    """)
    module = work.load("_expressions.py")
    kernels = {name: module[row["kernel"].split(".")[1]] for name, row in work.rows().items()}
    assert {name: kernel(None) for name, kernel in kernels.items()} == {
        "aten::sin": 1,
        "acme::sin": 2,
    }


def test_a_stub_is_typed_and_says_what_to_do(work):
    work.generate("ops:\n  gelu: {kernel: activations.gelu, description: Smooth ReLU.}\n")
    stub = work.load("kernels/activations.py")["gelu"]
    assert "def gelu(self: Array, approximate: str) -> Array:" in work.read(
        "out/torch_acme/kernels/activations.py"
    )
    assert stub.__doc__.startswith("Smooth ReLU.")
    with pytest.raises(
        NotImplementedError, match=r"aten::gelu is not written yet.*activations\.py"
    ):
        stub(None, "none")


def test_the_table_is_split_by_source_and_says_where_each_entry_is(work):
    work.write(
        "lib/Base Set.yaml", "schema_version: 1\nops:\n  tan: {expr: self}\n  cos: {expr: self}"
    )
    work.write(
        "acme.yaml",
        "schema_version: 1\nbackend: {name: acme}\nextends: [numpy, lib/Base Set.yaml]\nops:\n"
        "  cos: {autocast: fp32}\n  linear: {autocast: fp32}\n",
    )
    work.generate()

    def places(name):
        return re.findall(r"# (.*yaml:.*)", work.read(f"out/torch_acme/{name}.py"))

    assert places("_operators") == [
        "acme.yaml:5: aten::cos, for PrivateUse1, AutocastPrivateUse1",
        "acme.yaml:6: aten::linear, for AutocastPrivateUse1",
    ]
    assert places("_inherited/lib_base_set") == ["lib/Base Set.yaml:3: aten::tan, for PrivateUse1"]
    place, name = places("_inherited/numpy_fft")[0].partition(", ")[0].split(": ")
    file, line = place.split(":")
    lines = (SCHEMAS / file).read_text().splitlines()
    assert lines[int(line) - 1].startswith(f"  {name.removeprefix('aten::')}:")
