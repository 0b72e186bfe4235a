"""No kernel can change what its operator's contract fixes. Select a family with -k."""

import collections
import contextlib
import itertools
import random
import runpy
import warnings
from pathlib import Path

import pytest
import torch
from backendgen._plan.backend import plan_backend
from backendgen._plan.releases import WRITTEN_FOR
from torch.utils._pytree import tree_leaves, tree_map_only
from torch_careless import spoiling
from torch_careless._runtime.bridge import native
from torch_careless._runtime.ops.registration import operator_of
from torch_careless._runtime.ops.signature import signature_of

DEVICE = "careless"
HERE = Path(__file__).parent
BACKEND = plan_backend(HERE / "schema.yaml")
CALLS_KEPT = 3
SAMPLES_TRIED = 24

# Each file has what PyTorch's database lacks for the families that it names:
#   CALLS          functions of a device, which reach the remaining kernels
#   BAD_CALLS      the same, with arguments that the CPU refuses without reading any value
#   NEEDS_VALUES   the operators whose kernels raise for the database's bad input, and why
#   NO_RESULT_TO_SPOIL   optional: the operators whose kernels only raise, and why
EXTRAS = [runpy.run_path(str(path)) for path in sorted((HERE / "calls").glob("*.py"))]
NEEDS_VALUES = {f"aten::{name}" for extras in EXTRAS for name in extras["NEEDS_VALUES"]}
ONLY_RAISE = {name for extras in EXTRAS for name in extras.get("NO_RESULT_TO_SPOIL", ())}

WITH_RESULTS = [
    pytest.param(each, id=f"{each.entry.where().source.path.stem}-{each.key}")
    for each in BACKEND.operators
    if (each.expr or each.kernel) and each.results and each.key not in ONLY_RAISE
]


def on_device(values):
    moved = tree_map_only(
        torch.Tensor, lambda t: t.detach().to(DEVICE).requires_grad_(t.requires_grad), values
    )
    return tree_map_only(str, lambda text: DEVICE if text == "cpu" else text, moved)


def copied(values):
    return tree_map_only(torch.Tensor, lambda t: t if t.is_cpu else t.detach().clone(), values)


@pytest.fixture(scope="module")
def database():
    with warnings.catch_warnings(action="ignore"):
        from torch.testing._internal.common_methods_invocations import op_db

        yield op_db


def run_sample(entry, sample):
    args, kwargs = on_device(((sample.input, *sample.args), sample.kwargs))
    results = tree_leaves(entry.op(*args, **kwargs))
    results = [each for each in results if torch.is_tensor(each) and each.requires_grad]
    torch.autograd.backward(results, [torch.ones_like(each) for each in results])


@pytest.fixture(scope="module")
def calls(database):
    """Some valid calls of each operator, with the results that its true kernel gives."""
    found = collections.defaultdict(list)

    def observe(name, arguments, written, draws):
        operator = operator_of(name)
        if operator is None or len(found[operator.name]) >= CALLS_KEPT:
            return None
        before = copied(arguments)

        def finish(results, way):
            tensors = [each for each in tree_leaves(results) if torch.is_tensor(each)]
            if way.kind == "kernel" and (not tensors or tensors[0].numel()):
                found[operator.name].append((name, before, described(results)))

        return finish

    native.set_observer(observe)
    try:
        for call in (call for extras in EXTRAS for call in extras["CALLS"]):
            call(DEVICE)
        for entry in database:
            supported = entry.supported_dtypes("cpu")
            dtype = next(
                (d for d in (torch.float32, torch.int64, torch.cfloat) if d in supported), None
            )
            wants_grad = dtype in entry.supported_backward_dtypes("cpu")
            with contextlib.suppress(Exception):
                samples = list(entry.sample_inputs_func(entry, "cpu", dtype, wants_grad))
                for sample in random.Random(0).sample(samples, min(len(samples), SAMPLES_TRIED)):
                    with contextlib.suppress(Exception):
                        run_sample(entry, sample)
    finally:
        native.set_observer(None)
    return found


def described(results):
    return [
        (each.dtype, each.shape) if torch.is_tensor(each) else type(each)
        for each in tree_leaves(results)
    ]


@pytest.mark.parametrize("operator", WITH_RESULTS)
def test_a_spoiled_result_is_mended_or_refused(operator, calls, monkeypatch):
    assert calls[operator.name], "No call reaches this kernel. Add one under calls/."
    contract = BACKEND.contracts.get(operator.name)
    rules = contract.output if contract else ()
    for position, spoiler in itertools.product(range(len(operator.results)), spoiling.SPOILERS):
        # A contract cannot check a size that depends on the data.
        if "longer" in spoiler and any(r.depends_on_data for r in rules[position : position + 1]):
            continue
        monkeypatch.setattr(spoiling, "spoil", (operator.name, position, spoiler))
        for name, arguments, expected in calls[operator.name]:
            signature = signature_of(name)
            try:
                with torch.no_grad():
                    returned = signature.call(
                        dict(zip(signature.names, copied(arguments), strict=True))
                    )
            except RuntimeError:
                continue
            assert described(signature.unpack(returned)) == expected, (
                f"result {position}: {spoiler}"
            )


def test_the_databases_bad_input_is_refused_before_any_kernel(database):
    checked_by_kernels = {}
    for entry in database:
        for bad in entry.error_inputs_func(entry, "cpu") if entry.error_inputs_func else ():
            spoiling.raised_in.clear()
            sample = bad.sample_input
            try:
                args, kwargs = on_device(((sample.input, *sample.args), sample.kwargs))
                entry.op(*args, **kwargs)
            except Exception as error:
                checked_by_kernels |= dict.fromkeys(spoiling.raised_in, str(error))
    assert {
        name: text for name, text in checked_by_kernels.items() if name not in NEEDS_VALUES
    } == {}


@pytest.mark.parametrize(
    "call",
    [
        pytest.param(call, id=f"{Path(extras['__file__']).stem}-line{call.__code__.co_firstlineno}")
        for extras in EXTRAS
        for call in extras["BAD_CALLS"]
    ],
)
def test_a_bad_call_is_refused_before_its_kernel(call):
    refusal = (RuntimeError, IndexError, ValueError, TypeError)
    # Later PyTorch releases accept a few of these calls, or raise other types of exception.
    if torch.__version__.startswith(WRITTEN_FOR):
        with pytest.raises(refusal) as on_cpu:
            call("cpu")
        refusal = on_cpu.type
    spoiling.raised_in.clear()
    with pytest.raises(refusal), torch.careless.fallback("error"):
        call(DEVICE)
    assert spoiling.raised_in == []
