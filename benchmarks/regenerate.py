"""Time regenerating the reference backend against torchgen's gen_backend_stubs.

Both get the same operators and a folder that is already up to date, and run in turn.
"""

import functools
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from backendgen._plan.backend import plan_backend

SCHEMA = Path(__file__).parents[1] / "schemas" / "npy.yaml"
ROUNDS = 5


def processor_seconds(command: list[str], **environment: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=os.environ | environment)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def stubs_input() -> str:
    operators = [each for each in plan_backend(SCHEMA).operators if not each.is_custom]
    names = [name.removeprefix("aten::") for each in operators for name in each.forms.names]
    listing = "".join(f"  - {name}\n" for name in names)
    return f"backend: PrivateUse1\ncpp_namespace: npy\nsupported:\n{listing}"


@functools.cache
def measure() -> tuple[float, float, float]:
    """Seconds for gen_backend_stubs, for regenerating, and for a run with an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "stubs.yaml").write_text(stubs_input())
        theirs = [sys.executable, "-m", "torchgen.gen_backend_stubs"]
        theirs += ["-s", f"{folder}/stubs.yaml", "-o", f"{folder}/stubs"]
        ours = [sys.executable, "-c", "from backendgen._cli import main; main()"]
        ours += ["generate", str(SCHEMA), "-o", f"{folder}/npy"]
        cache = f"{folder}/cache"
        first = processor_seconds(ours, BACKENDGEN_CACHE=cache)
        processor_seconds(theirs)
        rounds = [
            (processor_seconds(ours, BACKENDGEN_CACHE=cache), processor_seconds(theirs))
            for _ in range(ROUNDS)
        ]
    again, reference = map(statistics.median, zip(*rounds, strict=True))
    return reference, again, first
