"""What `import torch` calls in a process that was started by one with the CUDA adapter.

The adapter puts this folder on PYTHONPATH, where PyTorch finds the entry point beside this file.
"""

import importlib
import sys
from pathlib import Path


def load() -> None:
    package = Path(__file__).parents[4]
    if str(package.parent) not in sys.path:
        sys.path.append(str(package.parent))
    # If it is the package that imports torch, it switches the adapter on when it has loaded.
    if hasattr(importlib.import_module(package.name), "ops"):
        importlib.import_module(f"{package.name}.adapters.cuda")
