"""Running code that was written for CUDA on the device. There are three rules:

- `arguments`: wherever PyTorch is given CUDA as a device, it gets this device.
- `namespace`: `torch.cuda` does what `torch.<name>` does.
- `answers`: a program is told that CUDA is there, and PyTorch's own code is told the truth.

`parallel` supplies what DataParallel lacks, and `refusals` has what nothing can serve.
"""

import functools
import os
import sys
from pathlib import Path

from ... import compat
from ...compile.frames import hide_kernels_from_dynamo
from . import answers, arguments, namespace, parallel, refusals


@functools.cache
def switch_on() -> None:
    # Dynamo has rules for the functions of torch.cuda, which it finds by name on first use. They
    # must stay with those functions, and not pass to the device's.
    compat.dynamo_rules()
    arguments.rename_cuda()
    namespace.lend_the_device_module()
    answers.claim_cuda()
    parallel.serve_data_parallel()
    refusals.refuse_the_rest()
    # PyTorch now calls the adapter's functions, in compiled programs too.
    hide_kernels_from_dynamo()
    _pass_on_to_children()


def _pass_on_to_children() -> None:
    """A rank that a script starts would otherwise hear of no CUDA, and train on the CPU."""
    folder = str(Path(__file__).with_name("for_children"))
    paths = [each for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each]
    if folder not in paths:
        os.environ["PYTHONPATH"] = os.pathsep.join([*paths, folder])
    # multiprocessing gives its children this list, in place of their own.
    if folder not in sys.path:
        sys.path.append(folder)
