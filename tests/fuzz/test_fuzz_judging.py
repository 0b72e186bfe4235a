"""What `fuzz` makes of given programs, with a kernel replaced for the length of a test."""

import contextlib
import warnings

import pytest
import torch
import torch_npy  # noqa: F401
from backendgen._runtime.ops.ways import Tolerance
from backendgen._tools.conform.model import Backend, Status
from backendgen._tools.conform.worker.device import Device
from backendgen._tools.fuzz.model import Kind
from backendgen._tools.fuzz.script import script
from backendgen._tools.fuzz.shrink import shrink
from backendgen._tools.fuzz.worker import lockstep
from backendgen._tools.fuzz.worker.compiled import judge_compiled
from backendgen._tools.fuzz.worker.literals import literals_of

BACKEND = Backend("torch_npy", "npy", torch.__version__, True, True)
VECTOR = "v0 = torch.tensor([0.001, -0.002, 0.003, 0.5]).to(device)"
MATRIX = "v0 = torch.arange(6.0).view(2, 3).to(device)"


def judge(*lines, skip=()):
    return lockstep.judge(lines, Device(BACKEND), skip, lambda activity: None)


@contextlib.contextmanager
def planted(name, kernel):
    with torch.library._scoped_library("aten", "IMPL") as library:
        with warnings.catch_warnings(action="ignore"):
            library.impl(name, kernel, "PrivateUse1", allow_override=True)
        yield


def on_host(function):
    return lambda x, *args: function(x.cpu(), *args).to("npy")


def run(fault):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TORCH_NPY_JUNK_MEMORY", "0")
        exec(script(fault, BACKEND, 1), {})


def raises(error):
    def kernel(*args):
        raise error

    return kernel


def scales_its_input(x):
    result = on_host(torch.exp)(x)
    x.mul_(1 + 2e-7)
    return result


FAULTS = {
    "too small for atol": (
        "sinh",
        on_host(lambda x: x.sinh() + 2e-6),
        "v1 = v0.sinh()",
        Kind.DIFFERS,
    ),
    "dtype": ("sinh", on_host(lambda x: x.sinh().double()), "v1 = v0.sinh()", Kind.DIFFERS),
    "shape": ("sinh", on_host(lambda x: x.sinh()[None]), "v1 = v0.sinh()", Kind.DIFFERS),
    "device": ("sinh", lambda x: x.cpu().sinh(), "v1 = v0.sinh()", Kind.DIFFERS),
    "a view for a copy": ("flip", lambda x, dims: x[:], "v1 = v0.flip([])", Kind.DIFFERS),
    "one bit of an input": ("exp", scales_its_input, "v1 = v0.exp()", Kind.STRAYS),
    "valid input refused": ("sinh", raises(RuntimeError()), "v1 = v0.sinh()", Kind.RAISES),
    "bad input taken": ("trace", on_host(torch.sum), "v0.trace()", Kind.ACCEPTS),
    "exception type": ("trace", raises(IndexError()), "v0.trace()", Kind.REFUSES_OTHERWISE),
}


@pytest.mark.parametrize(("name", "kernel", "line", "kind"), FAULTS.values(), ids=FAULTS)
def test_the_script_of_a_fault_fails_until_it_is_mended(name, kernel, line, kind):
    with planted(name, kernel):
        fault = judge(VECTOR, line).fault
        assert (fault.operator, fault.kind) == (name, kind)
        with pytest.raises(RuntimeError if kind is Kind.RAISES else AssertionError):
            run(fault)
    assert judge(VECTOR, line).fault is None
    run(fault)


def a_step_above_tanh(x):
    return x.tanh().nextafter(torch.tensor(9.0))


def test_rounding_does_not_flip_a_later_comparison():
    lines = (VECTOR, "v1 = v0.tanh()", "v2 = v0.cpu().tanh().to(device)", "v3 = v1 > v2")
    with planted("tanh", on_host(a_step_above_tanh)):
        verdict = judge(*lines, "v4 = v1.view(torch.int32)", "v1.copy_(v0.tanh())")
    assert verdict.fault is None and verdict.served[Status.NATIVE] == 6


def test_a_fault_that_needs_the_bits_of_the_cpu_gets_them_in_its_script():
    lines = (VECTOR, "v1 = v0.tanh()", "v2 = v0.cpu().tanh().to(device)", "v3 = v1 > v2")
    wrong_at_a_tie = on_host(lambda x, y: x >= y.cpu())
    with planted("tanh", on_host(a_step_above_tanh)):
        with planted("gt.Tensor", wrong_at_a_tie):
            fault = judge(*lines).fault
            with pytest.raises(AssertionError):
                run(fault)
        run(fault)


def test_a_write_shows_through_an_alias():
    def clears_whole_rows(x):
        x.as_strided((2, 3), (3, 1), 0).fill_(0)
        return x

    with planted("zero_", clears_whole_rows):
        fault = judge(MATRIX, "v1 = v0[:, 1]", "v1.zero_()").fault
    assert (fault.kind, fault.shown_by) == (Kind.STRAYS, "v0")


def test_shrinking_leaves_the_operands_as_literals():
    lines = (MATRIX, "v1 = v0 * 2", "v2 = v0.sum()", "v1 += v2", "v3 = v0.t()", "v4 = v1.sqrt()")
    with planted("sqrt", on_host(lambda x: x.sqrt().clamp(max=4))):
        fault = shrink(judge(*lines).fault, lambda each: judge(*each).fault, literals_of, 50)
    values = "[[15.0, 17.0, 19.0], [21.0, 23.0, 25.0]]"
    literal = f"v1 = torch.tensor({values}, dtype=torch.float32).to(device)"
    assert fault.program == (literal, "v4 = v1.sqrt()")


def test_any_value_may_stay_where_an_index_repeats_but_not_where_none_does():
    def backwards(x, index, source, accumulate=False):
        return x.copy_(x.cpu().put_(index.cpu(), source.cpu().flip(0)))

    def verdict(index):
        lines = (
            f"v1 = torch.tensor({index}).to(device)",
            "v2 = torch.tensor([7.0, 8.0]).to(device)",
        )
        return judge(VECTOR, *lines, "v0.put_(v1, v2)", "v3 = v0 + 1")

    with planted("put_", backwards):
        assert verdict([1, 2]).fault.operator == "put"
        repeated = verdict([1, -3])
    assert repeated.fault is None and repeated.served.total() == 4
    assert repeated.left_out == {"an index names one place twice": 1}


def test_an_overlap_that_the_cpu_overlooks_is_not_judged():
    verdict = judge(MATRIX, "v1 = v0[:, :2]", "v2 = v0[:, 1:]", "v2.add_(v1)")
    assert verdict.fault is None and "overlaps" in next(iter(verdict.left_out))


def test_the_cpu_does_not_mislead_where_it_mishandles_strides():
    verdict = judge(
        "v0 = torch.arange(70.0).sin().view(2, 5, 7, 1).clone().to(device).requires_grad_()",
        "v1 = F.batch_norm(v0, None, None, None, None, True)",
        "v2 = torch.arange(70.0).cos().view(2, 7, 5, 1).to(device)",
        "v3 = v2.permute([0, 2, 1, 3])",
        "v4, = torch.autograd.grad(v1, [v0], v3)",
    )
    assert verdict.fault is None and verdict.served.total() == 5


@pytest.mark.parametrize("judging", [lockstep.judge, judge_compiled])
@pytest.mark.parametrize(("rtol", "is_right"), [(1e-2, True), (1e-4, False)])
def test_a_stated_accuracy_is_heeded(monkeypatch, judging, rtol, is_right):
    @contextlib.contextmanager
    def noting_accuracy(device, stated):
        yield
        stated.append(Tolerance(rtol=rtol))

    monkeypatch.setattr(Device, "noting_accuracy", noting_accuracy)
    # Only the judging is under test, and compiling would take seconds.
    monkeypatch.setattr(torch, "compile", lambda **options: lambda function: function)
    with planted("sinh", on_host(lambda x: x.sinh() * 1.001)):
        verdict = judging((VECTOR, "v1 = v0.sinh()"), Device(BACKEND), (), lambda activity: None)
    assert (verdict.fault is None) == is_right


def test_a_skipped_operator_is_not_called():
    with planted("sinh", raises(RuntimeError())):
        assert judge(VECTOR, "v1 = v0.sinh()", skip=("sin*",)).fault is None
