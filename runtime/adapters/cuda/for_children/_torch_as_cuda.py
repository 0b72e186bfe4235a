"""Switches the CUDA adapter on in a child process, when the child imports torch.

The adapter puts this folder on PYTHONPATH, where PyTorch finds the entry point beside this file.
"""

import importlib
import sys
from pathlib import Path


def load() -> None:
    package = Path(__file__).parents[4]
    if str(package.parent) not in sys.path:
        sys.path.append(str(package.parent))
    # Without `ops`, the backend's package is itself in the middle of importing torch. Its
    # __init__.py then switches the adapter on as its last step.
    if hasattr(importlib.import_module(package.name), "ops"):
        importlib.import_module(f"{package.name}.adapters.cuda")
