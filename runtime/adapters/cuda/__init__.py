"""Running code that was written for CUDA on the device. There are three rules:

- `arguments`: wherever PyTorch is given CUDA as a device, it gets this device.
- `namespace`: `torch.cuda` does what `torch.<name>` does.
- `answers`: a program is told that CUDA is there, and PyTorch's own code is told the truth.

`parallel` supplies the transfers that DataParallel needs. `refusals` raises clear errors for the
functions that need real CUDA.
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
    # Dynamo builds its table of tracing rules on first use, by looking up torch.cuda's functions by
    # name. Build it before they are replaced, so that CUDA's rules are not applied to the device's.
    compat.dynamo_rules()
    arguments.rename_cuda()
    namespace.lend_the_device_module()
    answers.claim_cuda()
    parallel.serve_data_parallel()
    refusals.refuse_the_rest()
    # PyTorch calls the adapter's functions in compiled programs too. Dynamo must not trace them.
    hide_kernels_from_dynamo()
    _pass_on_to_children()


def _pass_on_to_children() -> None:
    """Switch the adapter on in child processes, which would otherwise train on the CPU."""
    folder = str(Path(__file__).with_name("for_children"))
    paths = [each for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each]
    if folder not in paths:
        os.environ["PYTHONPATH"] = os.pathsep.join([*paths, folder])
    # multiprocessing replaces a child's sys.path with the parent's, so PYTHONPATH is not enough.
    if folder not in sys.path:
        sys.path.append(folder)
