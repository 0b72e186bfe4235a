import os
import subprocess
import sys
from pathlib import Path

import pytest

LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"


@pytest.fixture
def run_script():
    """Run one of scripts/ in a fresh interpreter, and give the lines that it printed."""

    def run(name, *arguments, path=""):
        script = Path(__file__).with_name("scripts") / name
        done = subprocess.run(
            [sys.executable, script, *arguments],
            env={**os.environ, "PYTHONPATH": str(path), "GLOO_SOCKET_IFNAME": LOOPBACK},
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.splitlines()

    return run
