"""Settings for running scripts/. An adapter cannot be switched off, so each gets a process."""

import importlib.util
import os
from pathlib import Path

SCRIPTS = Path(__file__).with_name("scripts")
NPY = Path(importlib.util.find_spec("torch_npy").origin).parents[1]
PYTEST = ("-m", "pytest", "-q", "-p", "no:cacheprovider", "-c", os.devnull, "--noconftest")


def variables(name="npy"):
    return {
        "BACKEND": name,
        f"TORCH_{name.upper()}_FALLBACK": "error",
        "MASTER_ADDR": "127.0.0.1",
        "HF_HUB_OFFLINE": "1",
    }
