"""The libraries that a binary wheel brings, so that its users need no compiler."""

import json
import sysconfig
from pathlib import Path

import numpy as np
import torch

FOLDER = Path(__file__).parents[2] / "_prebuilt"
RECORD = FOLDER / "built_for.json"


def installed_releases() -> dict[str, str]:
    """What a compiled bridge is tied to. The CPU and GPU builds of a release share their ABI."""
    return {
        "PyTorch": str(torch.__version__).partition("+")[0],
        "PyTorch at commit": torch.version.git_version,
        "the Python ABI": sysconfig.get_config_var("SOABI"),
        "NumPy": np.__version__.partition(".")[0],
    }


def prebuilt(name: str) -> Path | None:
    """The wheel's own library `name`, or None if it is to be compiled or found elsewhere."""
    if not RECORD.exists():
        return None
    built_for = json.loads(RECORD.read_bytes())
    for what, installed in installed_releases().items():
        if built_for[what] != installed:
            package = FOLDER.parent.name
            raise ImportError(
                f"This binary wheel of {package} was built for {what} {built_for[what]}, and "
                f"cannot run with {installed}. Install {what} {built_for[what]}, or a wheel of "
                f"{package} that was built for {installed}, or {package} from source."
            )
    library = FOLDER / f"{name}.so"
    return library if library.exists() else None
