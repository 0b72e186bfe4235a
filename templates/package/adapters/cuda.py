"""Importing this module makes code that was written for CUDA run on the device.

To run a script unchanged, use `python -m <this module> script.py arguments`.
"""

import os
import runpy
import sys

from .._runtime.adapters.cuda import switch_on

switch_on()

if __name__ == "__main__":
    del sys.argv[0]
    if not sys.argv or not os.path.isfile(sys.argv[0]):
        sys.exit(f"Give it a script: python -m {__package__}.cuda SCRIPT.py [ARGUMENTS]")
    sys.path.insert(0, os.path.dirname(os.path.realpath(sys.argv[0])))
    runpy.run_path(sys.argv[0], run_name="__main__")
