"""Launch every kernel of torch_ocl at small sizes, and compare each call with the CPU.

It runs under Oclgrind, and says which OpInfo caused each report. Its arguments are globs of OpInfo
names.
"""

import os
import sys
import warnings
from fnmatch import fnmatchcase
from pathlib import Path

import torch
import torch_ocl._sources
from backendgen._tools.conform.worker import database
from other_calls import CALLS
from torch.utils._pytree import tree_leaves, tree_map_only

SOURCES = torch_ocl._sources.SOURCES
LOG = Path(os.environ["OCLGRIND_LOG"])
MOST_ELEMENTS = 600
SAMPLES_PER_ENTRY = 4


def record_kernels():
    """Return a set to which each kernel's name is added when it is first compiled."""
    compiled, program = set(), type(SOURCES).program

    def recording(self, kernel, variant):
        compiled.add(kernel)
        return program(self, kernel, variant)

    type(SOURCES).program = recording
    return compiled


def tensors_in(tree):
    return [leaf for leaf in tree_leaves(tree) if torch.is_tensor(leaf)]


def small_calls(name):
    """A spread of an OpInfo's samples, from the first to the last, in one dtype."""
    if name in CALLS:
        function, *args = CALLS[name]
        yield function, args, {}
        return
    info = database.INFOS[name]
    supported = info.supported_dtypes("cpu")
    for dtype in [d for d in (torch.float32, torch.int64, torch.bool) if d in supported][:1]:
        needs_grad = dtype in info.supported_backward_dtypes("cpu") and dtype.is_floating_point
        calls = [
            (info.op, (sample.input, *sample.args), sample.kwargs)
            for sample in database.samples(name, dtype, needs_grad)
        ]
        sizes = [sum(tensor.numel() for tensor in tensors_in(call)) for call in calls]
        calls = [call for call, size in zip(calls, sizes, strict=True) if size <= MOST_ELEMENTS]
        yield from calls[:: -max(1, len(calls) // SAMPLES_PER_ENTRY)][:SAMPLES_PER_ENTRY]


def run(function, args, kwargs):
    def moved(tensor):
        return tensor.detach().to("ocl").requires_grad_(tensor.requires_grad)

    args, kwargs = tree_map_only(torch.Tensor, moved, (args, kwargs))
    kwargs = kwargs | ({"device": "ocl"} if "device" in kwargs else {})
    results = [each for each in tensors_in(function(*args, **kwargs)) if each.requires_grad]
    torch.autograd.backward(results, [torch.randn_like(each) for each in results])
    torch.ocl.synchronize()


def wrong_values(name):
    for call in small_calls(name):
        try:
            run(*call)
        except torch.ocl.VerificationError as error:
            yield str(error)
        except Exception as error:
            # Whether a sample may raise is for `conform` to judge, but a build failure is always an
            # error.
            if name in CALLS or "does not compile" in str(error) or "driver failed" in str(error):
                yield str(error)


def main(globs):
    warnings.simplefilter("ignore")
    # Oclgrind takes calls from one thread only.
    torch.autograd.set_multithreading_enabled(False)
    compiled, failures = record_kernels(), 0
    torch.ocl.staging("error"), torch.ocl.fallback("error"), torch.ocl.verify(save_to=None)
    names = [name for name, info in database.INFOS.items() if hasattr(info, "op")]
    with LOG.open() as log:
        for name in [*names, *CALLS]:
            if any(fnmatchcase(name, glob) for glob in globs or ["*"]):
                complaints = [*wrong_values(name), log.read()[:3000]]
                if any(complaints):
                    failures += 1
                    print(f"--- {name}", *complaints, sep="\n", flush=True)
    every = list(SOURCES.kernels())
    print(f"{len(compiled)} of {len(every)} kernels ran, with runs of {SOURCES.run}.")
    if not globs and (missed := [kernel for kernel in every if kernel not in compiled]):
        print("Never launched, so add a call to other_calls.py:", *missed)
        return True
    return failures > 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
