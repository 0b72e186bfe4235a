"""Running several NumPy kernels in one trip through the dispatcher and the bridge."""

import weakref
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.fx import Node

from ..ops.numpy_support import COMMON_DTYPES, Array
from ..ops.operator import Operator
from ..ops.registration import register_operators
from ..ops.ways import NumpyKernel
from .library import LIBRARY, NAMESPACE
from .steps import Step

# An operator cannot take a Python object, so it takes the program's id.
_programs: "weakref.WeakValueDictionary[int, Program]" = weakref.WeakValueDictionary()


class Program:
    """Steps whose results all have the layout of the first input."""

    def __init__(self, steps: list[Step], inputs: list[Node], outputs: list[Node]) -> None:
        buffers, dtypes = _assign_buffers(steps, outputs)
        self._output_dtypes = dtypes[: len(outputs)]
        self._scratch_dtypes = [COMMON_DTYPES[dtype] for dtype in dtypes[len(outputs) :]]
        self._run = _straight_line(steps, inputs, buffers)
        _programs[id(self)] = self

    def __call__(self, inputs: Sequence[Any]) -> list[torch.Tensor]:
        outputs = [torch.empty_like(inputs[0], dtype=dtype) for dtype in self._output_dtypes]
        _FUSED(inputs, outputs, id(self))
        return outputs

    def compute(self, inputs: list[Array], outputs: list[Array]) -> None:
        buffers = outputs + [np.empty_like(outputs[0], dtype) for dtype in self._scratch_dtypes]
        read_only = [buffer.view() for buffer in buffers]
        for view in read_only:
            view.setflags(write=False)
        self._run(inputs, buffers, read_only)


def _straight_line(
    steps: list[Step], inputs: list[Node], buffers: dict[Node, int]
) -> Callable[[list[Array], list[Array], list[Array]], None]:
    """A function with a line for each step. A loop over the steps would take a fifth longer.

    The source holds only names that are generated here, so no value is ever quoted. Kernels and
    constants are bound to those names as globals.
    """
    bound: dict[str, Any] = {}

    def name_of(value: Any) -> str:
        if isinstance(value, Node):
            is_result = value in buffers
            return f"read_only[{buffers[value]}]" if is_result else f"inputs[{inputs.index(value)}]"
        name = f"bound{len(bound)}"
        bound[name] = value
        return name

    lines = ["def fused_steps(inputs, buffers, read_only):"]
    for step in steps:
        call = f"{name_of(step.kernel)}({', '.join(map(name_of, step.arguments))}"
        out = f"buffers[{buffers[step.node]}]"
        lines.append(f"{call}, out={out})" if step.takes_out else f"{out}[...] = {call})")
    exec(compile("\n    ".join(lines), "<fused pointwise operators>", "exec"), bound)
    return bound["fused_steps"]


def _assign_buffers(
    steps: list[Step], outputs: list[Node]
) -> tuple[dict[Node, int], list[torch.dtype]]:
    """Give each step a buffer that holds none of its arguments. Also return the buffers' dtypes.

    The outputs are the first buffers. The others are scratch, and are reused.
    """
    buffers = {node: index for index, node in enumerate(outputs)}
    dtypes = [node.meta["val"].dtype for node in outputs]
    last_reader = {read: step.node for step in steps for read in step.node.all_input_nodes}
    free: defaultdict[torch.dtype, list[int]] = defaultdict(list)
    for node in (step.node for step in steps):
        dtype = node.meta["val"].dtype
        if node not in buffers:
            if not free[dtype]:
                free[dtype].append(len(dtypes))
                dtypes.append(dtype)
            buffers[node] = free[dtype].pop()
        for read in node.all_input_nodes:
            if last_reader[read] is node and buffers.get(read, -1) >= len(outputs):
                free[dtypes[buffers[read]]].append(buffers[read])
    return buffers, dtypes


def _kernel(inputs: list[Array], outputs: list[Array], program: int) -> None:
    _programs[program].compute(inputs, outputs)


def _define() -> Callable[..., None]:
    LIBRARY.define("fused_pointwise(Tensor[] inputs, Tensor(a!)[] outputs, int program) -> ()")
    LIBRARY.impl("fused_pointwise", torch.library.fallthrough_kernel, "Autograd")
    name = f"{NAMESPACE}::fused_pointwise"
    operator = Operator(
        name, ("inputs", "outputs", "program"), (NumpyKernel(_kernel),), mutating=name
    )
    register_operators([operator])
    return getattr(torch.ops, NAMESPACE).fused_pointwise.default


_FUSED = _define()
