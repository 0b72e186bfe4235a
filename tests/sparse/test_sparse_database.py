"""The samples that PyTorch's operator database has for sparse layouts."""

import functools
import unittest
import warnings
from collections import Counter

import pytest
import torch
from sparse_parity import DEVICE, LAYOUTS, members, module, outcome, sparse
from torch.utils._pytree import tree_leaves, tree_map_only

# The samples of these operators already hold sparse tensors.
OF_ANY_LAYOUT = ("to_sparse", "sparse.sampled_addmm", "sparse.mm")
SAMPLES_KEPT = 8


def samples_of(info, dtype):
    if info.name in OF_ANY_LAYOUT:
        yield list(info.sample_inputs("cpu", dtype))
    for layout in filter(info.supports_sparse_layout, LAYOUTS):
        try:
            yield list(info.sample_inputs_sparse(layout, "cpu", dtype))
        except (NotImplementedError, unittest.SkipTest):
            dense = info.sample_inputs_func(info, "cpu", dtype, False)
            matrices = [each for each in dense if each.input.dim() == 2]
            for each in matrices:
                each.input = sparse(each.input, layout)
            yield matrices


def run(info, sample, form, device):
    values = ((sample.input, *sample.args), sample.kwargs)
    args, kwargs = tree_map_only(torch.Tensor, lambda t: t.to(device, copy=True), values)
    if "device" in kwargs:
        kwargs["device"] = device
    tensors = [each for each in tree_leaves((args, kwargs)) if torch.is_tensor(each)]
    if form == "gradient":
        leaves = [each.requires_grad_() for each in tensors if each.is_floating_point()]
        result = info(*args, **kwargs)
        found = torch.autograd.grad(result, leaves, result.detach(), allow_unused=True)
    elif form == "in place":
        found = members(args[0])[-1], info.inplace_variant(*args, **kwargs)
    elif form == "out":
        out = info(*args, **kwargs)
        members(out)[-1].zero_()
        found = out, info(*args, **kwargs, out=out)
    else:
        found = info(*args, **kwargs)
    return found, tensors


def compare_database(dtype, kept):
    """Count the calls that agree with the CPU's, and list the others."""
    from torch.testing._internal.common_methods_invocations import op_db

    agreed, faults = Counter(), []
    for info in op_db:
        if dtype not in info.supported_dtypes("cpu") or info.name in ("empty_like", "randn_like"):
            continue
        forms = {
            "forward": True,
            "gradient": info.supports_autograd and dtype.is_floating_point,
            "in place": info.inplace_variant,
            "out": info.supports_out,
        }
        for samples in samples_of(info, dtype):
            for sample in samples[:: max(len(samples) // kept, 1)]:
                for form in filter(forms.get, forms):
                    program = functools.partial(run, info, sample, form)
                    try:
                        expected = outcome(program, torch.device("cpu"))
                    except Exception:
                        continue
                    try:
                        actual = outcome(program, DEVICE)
                        torch.testing.assert_close(actual, expected, equal_nan=True)
                        agreed[form] += 1
                    except Exception as error:
                        faults.append(f"{info.name}, {sample.input.layout}, {form}: {error}")
    return agreed, faults


@pytest.mark.slow
def test_the_device_agrees_with_the_cpu():
    with module.fallback("allow"), warnings.catch_warnings(action="ignore"):
        agreed, faults = compare_database(torch.float32, SAMPLES_KEPT)
    assert faults == []
    # Calls that the CPU refuses are left out, and that must not be most of them.
    assert len(agreed) == 4 and agreed.total() > 600
