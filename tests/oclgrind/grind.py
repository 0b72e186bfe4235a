"""Run an OpenCL backend's kernels under Oclgrind: grind.py PROJECT [GLOB of OpInfo names ...]."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

# Oclgrind lacks some instructions that the optimizer and the inliner emit. Its check for
# uninitialized values gives false reports, so memory and variables are filled with junk instead.
# Reading one then makes the result differ from the CPU's.
BUILD_OPTIONS = (
    "-cl-opt-disable -Dalways_inline=unused -ftrivial-auto-var-init=pattern -fno-caret-diagnostics"
)
SWITCHES = {"TORCH_OCL_EXACT_MEMORY": "1", "TORCH_OCL_JUNK_MEMORY": "1"}


def grind(project, globs):
    with tempfile.NamedTemporaryFile() as log:
        command = [
            *("oclgrind", "--check-api", "--data-races", "--uniform-writes", "--num-threads", "1"),
            *("--build-options", BUILD_OPTIONS, "--log", log.name, "--max-errors", "100000"),
            *(sys.executable, Path(__file__).with_name("workload.py"), *globs),
        ]
        status = subprocess.call(command, env=os.environ | SWITCHES | {"PYTHONPATH": project})
        return status or bool(log.read())


if __name__ == "__main__":
    sys.exit(grind(sys.argv[1], sys.argv[2:]))
