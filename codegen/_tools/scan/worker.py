"""The process that runs the user's program. Its argument is the file that holds its job."""

import functools
import os
import pickle
import pkgutil
import runpy
import sys
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.optim import optimizer as optimizers

from ..._runtime.compat import keyed_call_of, lookup_op, tree_leaves
from .calls import Call
from .model import Outcome, Program, Recording
from .recorder import Recorder


class _EnoughSteps(BaseException):
    """Not an Exception, which a training loop might catch."""


def main(job: Path) -> None:
    program, routes = pickle.loads(job.read_bytes())
    recorder = Recorder(routes)
    library = _choose_operators_as_a_device_does(recorder, routes.fused)
    _watch_optimizers(recorder, program.steps)
    finished = True
    try:
        (_run_model if program.is_model else _run_script)(program, recorder)
    except _EnoughSteps:
        pass
    except SystemExit as stop:
        finished = stop.code in (0, None)
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
        finished = False
    del library
    # A program that uses a device has itself decided what stays on the CPU.
    device = next((each for each in recorder.recordings if each != "cpu"), "cpu")
    outcome = Outcome(recorder.recordings.get(device, Recording()), device, finished)
    job.with_name("outcome").write_bytes(pickle.dumps(outcome))


def _choose_operators_as_a_device_does(
    recorder: Recorder, fused: Iterable[str]
) -> torch.library.Library:
    """Where PyTorch picks other operators on the CPU than on accelerators, pick the latter's."""
    torch.backends.mkldnn.enabled = False  # type: ignore[assignment]
    torch.backends.cuda.enable_flash_sdp(False)
    torch.compiler.set_stance("force_eager")
    kernels: dict[str, Callable[..., Any]] = {"aten::dropout": _dropout}
    for name in fused:
        composite = kernels.get(name, functools.partial(_composite, name))
        kernels[name] = functools.partial(_fuse, recorder, name, composite)
    library = torch.library.Library("aten", "IMPL")
    for name, kernel in kernels.items():
        library.impl(lookup_op(name), kernel, "AutogradCPU")
    return library


def _composite(name: str, /, *args: Any, **kwargs: Any) -> Any:
    key = torch.DispatchKey.CompositeImplicitAutograd
    return keyed_call_of(lookup_op(name))(key, *args, **kwargs)


def _dropout(input: Tensor, p: float, train: bool) -> Tensor:
    if train and 0 < p < 1 and input.numel():
        return torch.native_dropout(input, p, train)[0]
    return _composite("aten::dropout", input, p, train)


def _fuse(
    recorder: Recorder, name: str, composite: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Any:
    """Intercept a fused composite, which a dispatch mode sees whole only in inference mode."""
    call = Call(lookup_op(name), args, kwargs)
    is_fused = recorder.is_recording and recorder.is_fused(call)
    return recorder.run_fused(call, composite) if is_fused else composite(*args, **kwargs)


def _watch_optimizers(recorder: Recorder, most_steps: int | None) -> None:
    steps = 0

    def before(*_: Any) -> None:
        recorder.in_optimizer = True

    def after(*_: Any) -> None:
        nonlocal steps
        recorder.in_optimizer = False
        steps += 1
        if steps == most_steps:
            raise _EnoughSteps

    optimizers.register_optimizer_step_pre_hook(before)
    optimizers.register_optimizer_step_post_hook(after)


def _run_script(program: Program, recorder: Recorder) -> None:
    sys.argv = [program.target, *program.arguments]
    sys.path.insert(0, str(Path(program.target).resolve().parent))
    recorder.is_recording = True
    with recorder:
        runpy.run_path(program.target, run_name="__main__")


def _run_model(program: Program, recorder: Recorder) -> None:
    made = _find_function(program.target)()
    model, inputs = made if isinstance(made, tuple) and len(made) == 2 else (made, None)
    if not isinstance(model, torch.nn.Module):
        sys.exit(f"{program.target} must return a torch.nn.Module, or one and its inputs.")
    parameters = list(model.parameters())
    if program.inputs:
        device = parameters[0].device if parameters else "cpu"
        inputs = [_example(shape, dtype).to(device) for shape, dtype in program.inputs]
    if inputs is None:
        sys.exit(f"{program.target} gives no inputs. Describe each, as in: --input 8,3,224,224")
    keywords = inputs if isinstance(inputs, dict) else {}
    positional = () if keywords else [inputs] if isinstance(inputs, Tensor) else inputs
    optimizer = torch.optim.AdamW(parameters) if parameters else None

    def forward_and_backward() -> None:
        leaves = tree_leaves(model(*positional, **keywords))
        outputs = [each for each in leaves if isinstance(each, Tensor) and each.requires_grad]
        if model.training and outputs:
            torch.autograd.backward(outputs, [torch.ones_like(each) for each in outputs])

    # The first calls also load libraries and start threads, which is not the operators' time.
    forward_and_backward()
    recorder.is_recording = True
    with recorder:
        for _ in range(program.steps or 1):
            model.zero_grad()
            forward_and_backward()
            if optimizer:
                optimizer.step()


def _find_function(target: str) -> Callable[[], Any]:
    place, _, name = target.rpartition(":")
    is_file = place.endswith(".py")
    sys.argv = [place]
    sys.path.insert(0, str(Path(place).resolve().parent) if is_file else os.getcwd())
    function = runpy.run_path(place).get(name) if is_file else pkgutil.resolve_name(target)
    if not callable(function):
        sys.exit(f"{place} has no function or class {name!r}.")
    return function


def _example(shape: tuple[int, ...], name: str) -> Tensor:
    dtype = getattr(torch, name)
    # An integer input may be an index, and zero is valid for any size.
    is_inexact = dtype.is_floating_point or dtype.is_complex
    return torch.randn(shape).to(dtype) if is_inexact else torch.zeros(shape, dtype=dtype)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
