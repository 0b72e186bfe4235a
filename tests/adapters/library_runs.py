"""How the tests of the libraries start scripts/. An adapter stays on, so each needs a process."""

import importlib.util
import os
import sys
from pathlib import Path

SCRIPTS = Path(__file__).with_name("scripts")
NPY = Path(importlib.util.find_spec("torch_npy").origin).parents[1]
PYTEST = ("-m", "pytest", "-q", "-p", "no:cacheprovider", "-c", os.devnull, "--noconftest")
TWO_RANKS = (
    *("-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"),
    *("--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"),
)


def variables(name="npy"):
    return {
        "BACKEND": name,
        f"TORCH_{name.upper()}_FALLBACK": "error",
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "MASTER_ADDR": "127.0.0.1",
        "HF_HUB_OFFLINE": "1",
        "OMP_NUM_THREADS": "1",
    }
