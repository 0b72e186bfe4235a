"""The OpenCL driver's launches, and the hand-written kernel that stands before a generated one."""

import pytest
import torch
from chosen_backend import DEVICE, assert_same, module

VALUES = torch.tensor([float("nan"), float("inf"), -float("inf"), -2, 0, 3]).repeat(2000)


@pytest.mark.parametrize(
    ("view", "kernel"),
    [
        (lambda x: x, "ocl_relu"),
        (lambda x: x[5:4106], "ocl_relu"),
        (lambda x: x[5], "ocl_relu"),
        (lambda x: x[::5], "formulas/relu.map"),
        (lambda x: x.view(-1, 3).t(), "formulas/relu.map"),
    ],
)
@pytest.mark.parametrize("relu", [torch.relu, torch.relu_])
def test_the_generated_relu_takes_what_the_hand_written_one_declines(view, kernel, relu):
    expected, actual = VALUES.clone(), VALUES.to(DEVICE)
    with module.staging("error"), torch.profiler.profile() as profile:
        result = relu(view(actual))
        module.synchronize()
    assert_same(result, relu(view(expected)))
    assert_same(actual, expected)
    kernels = [event.name for event in profile.events() if event.name.startswith("ocl kernel ")]
    assert kernels[-1] == f"ocl kernel {kernel}"


def test_each_device_builds_its_own_kernels():
    for index in (1, 0):
        x = VALUES.to(f"{DEVICE}:{index}")
        assert_same(x.relu() + x, VALUES.relu() + VALUES)
