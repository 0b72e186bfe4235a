"""Import each module of the runtime as the first of its process, and print those that load."""

import importlib
import os
import sys
import traceback
from pathlib import Path

import backendgen._runtime as runtime
import torch


def loads(name):
    try:
        importlib.import_module(name)
        assert torch._C._get_privateuse1_backend_name() == "privateuseone", "It took the slot."
    except Exception:
        traceback.print_exc()
        return False
    return True


# Imported once here, since the modules of compile/ need Inductor, which takes seconds.
importlib.import_module("torch._inductor.compile_fx")
root = Path(runtime.__file__).parent
for path in sorted(root.rglob("*.py")):
    parts = path.relative_to(root).with_suffix("").parts
    name = ".".join((runtime.__name__, *parts)).removesuffix(".__init__")
    if not (child := os.fork()):
        os._exit(0 if loads(name) else 1)
    if os.waitpid(child, 0)[1]:
        sys.exit(f"{name} cannot be imported.")
    print(name, flush=True)
