"""Run a program on the CPU and on the backend that BACKEND names, and compare member by member."""

import importlib
import os

import torch
from torch.utils._pytree import tree_map_only

NAME = os.environ.get("BACKEND", "npy")
importlib.import_module(f"torch_{NAME}")
module = torch.get_device_module(NAME)
# The last device, so that it differs from the current device if there are several.
DEVICE = torch.device(NAME, module.device_count() - 1)
LAYOUTS = [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc, torch.sparse_bsr, torch.sparse_bsc]


def sparse(dense, layout):
    has_blocks = layout in (torch.sparse_bsr, torch.sparse_bsc)
    return dense.to_sparse(layout=layout, blocksize=(1, 1) if has_blocks else None)


def members(tensor):
    """The dense tensors that make up a tensor, with its values last."""
    if tensor.layout is torch.strided:
        return [tensor]
    if tensor.is_sparse:
        return [tensor._indices(), tensor._values()]
    if tensor.layout in (torch.sparse_csr, torch.sparse_bsr):
        return [tensor.crow_indices(), tensor.col_indices(), tensor.values()]
    return [tensor.ccol_indices(), tensor.row_indices(), tensor.values()]


def outcome(program, device):
    def described(tensor):
        parts = members(tensor.detach())
        assert {each.device for each in (tensor, *parts)} == {device}
        is_coalesced = tensor.is_sparse and tensor.is_coalesced()
        return {f"{tensor.layout} {tensor.shape} {is_coalesced}": [each.cpu() for each in parts]}

    torch.manual_seed(0)
    return tree_map_only(torch.Tensor, described, program(device))


def assert_as_on_cpu(program):
    """`program` takes a device, and returns any nest of tensors and numbers."""
    expected = outcome(program, torch.device("cpu"))
    torch.testing.assert_close(outcome(program, DEVICE), expected, equal_nan=True)
