"""Run by test_faults_are_found.py, in a process that has the faulty backend."""

import re
import runpy
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch_acme  # noqa: F401

ops = torch.ops.acme


def on(*values, **options):
    return torch.tensor(values, device="acme:1", **options)


def grid():
    return torch.arange(1.0, 13).reshape(3, 4).to("acme")


def in_a_thread():
    with ThreadPoolExecutor() as pool:
        pool.submit(on(0.5).tanh).result()


FAULTS = {
    "functional": (lambda: on(0.5).tanh(), r"aten::tanh on acme.*\n.*an error of 0.00046"),
    "in place": (lambda: on(0.5).tanh_(), "aten::tanh_ "),
    "out": (lambda: torch.tanh(on(0.5), out=on()), "aten::tanh.out "),
    "tiny values": (lambda: on(1e-20).tanh(), "differs in 1 of 1"),
    "beside an outlier": (lambda: on(3.0, 1e30, 1).mul(2), r"At \[0\] it is nan, not 6"),
    "another thread": (in_a_thread, "aten::tanh "),
    "a number": (lambda: on(-1.0).fmod(0.75), "other=0.75"),
    "half": (lambda: on(-1.0, dtype=torch.bfloat16).fmod(0.75), "it is 0.5, not -0.25"),
    "strides": (lambda: grid()[1:].T.neg(), r"float32\[4, 2\] with strides \(1, 4\)"),
    "lost precision": (lambda: on(1000.2, -1000).sum(0), "it is 0, not 0.2"),
    "the first maximum": (lambda: on(1, 1).argmax(), "it is 1, not 0"),
    "shape": (lambda: on(1, -1).nonzero(), r"has shape \[1, 1\], not \[2, 1\]"),
    "out of range": (lambda: on(1.0).index_select(0, on(5)), "arguments that the CPU refuses"),
    "dropout's scale": (lambda: torch.dropout(on(1.0), 0.5, True), "it is 1, not 2"),
    "a factory": (lambda: torch.arange(3, device="acme"), "differs in 3 of 3"),
    "an unstable sort": (lambda: on(1, 1).sort(stable=True), "result 1 differs"),
    "an index used twice": (lambda: on(5.0, 5).topk(2), "result 1"),
    "a device kernel": (lambda: on(-1.0, 2)[1:].relu(), "it is 0, not 2"),
    "a spoiled input": (lambda: on(2.0).reciprocal(), "it wrote to its input 'self'"),
    "beyond its accuracy": (lambda: on(3.0).exp2(), "it is 8.08, not 8"),
    "the driver's copy": (lambda: grid().to(torch.int16), r"aten::copy_ on.*\n.*it is 0, not 12"),
    "custom": (lambda: ops.twice(on(1.0)), "acme::twice on acme"),
    "mutating": (lambda: ops.bump(on(1.0), on(2.0)), "counter differs .* it is 2, not 3"),
}


@pytest.mark.parametrize(("run", "message"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_found_and_reproduced(run, message, tmp_path):
    with (
        pytest.raises(torch.acme.VerificationError, match=message) as found,
        torch.acme.verify(save_to=tmp_path / "it's here"),
    ):
        run()
    script = re.search("to reproduce it, run (.*)", str(found.value))[1]
    with pytest.raises(torch.acme.VerificationError) as again:
        runpy.run_path(script)
    assert str(again.value).splitlines()[:3] == str(found.value).splitlines()[:3]


def test_the_line_of_the_call_is_named():
    x = on(0.5)
    with (
        pytest.raises(AssertionError, match=r"check_faults.py:\d+\n +torch.nn.Tanh\(\)\(x\)$"),
        torch.acme.verify(save_to=None),
    ):
        torch.nn.Tanh()(x)


def test_a_folder_that_cannot_be_written_does_not_hide_the_fault(tmp_path):
    (tmp_path / "file").touch()
    with (
        pytest.raises(torch.acme.VerificationError, match="could not be saved"),
        torch.acme.verify(save_to=tmp_path / "file"),
    ):
        on(0.5).tanh()


@pytest.mark.parametrize("settings", [{"rtol": 1e-3}, {"atol": 1e-3}, {"skip": ["tanh"]}])
def test_a_known_error_can_be_let_pass(settings):
    with torch.acme.verify(**settings, save_to=None):
        assert on(0.5).tanh_().item() == pytest.approx(0.46258, abs=1e-5)


def test_an_accuracy_from_the_schema_is_honoured_also_by_the_callers_of_its_kernel():
    with torch.acme.verify(save_to=None) as session:
        assert on(0.0).cosh().item() == pytest.approx(1.001)
    assert (session.checked["aten::exp"], session.checked["aten::cosh"]) == (2, 1)


def test_ties_may_be_ordered_in_any_way():
    with torch.acme.verify(save_to=None) as session:
        assert on(1, 1).sort().indices.tolist() == [1, 0]
    assert session.checked == {"aten::sort.stable": 1}


def test_what_the_cpu_cannot_judge_is_counted_and_leaves_its_generator_alone():
    state = torch.get_rng_state()
    with torch.acme.verify(save_to=None) as session:
        ops.noisy(on(1.0)), ops.unique_to_the_device(on(1.0))
    assert set(session.unchecked) == {"acme::noisy", "acme::unique_to_the_device", "aten::uniform_"}
    assert torch.equal(torch.get_rng_state(), state)
