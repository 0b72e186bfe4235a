"""Keep facts about the installed PyTorch, which take seconds to work out, between runs."""

import contextlib
import hashlib
import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ._installation import torch_version
from ._write.files import write_atomically


def cached(name: str, sources: Iterable[Path], compute: Callable[[], Any]) -> Any:
    """The JSON data that `compute` returns, kept for as long as `sources` stay the same."""
    digest = hashlib.sha256(torch_version().encode())
    for source in sources:
        digest.update(source.read_bytes())
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    path = Path(home, "backendgen", f"{name}-{digest.hexdigest()[:16]}.json")
    with contextlib.suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    data = compute()
    # With no cache that can be written, the next run is only slower.
    with contextlib.suppress(OSError):
        write_atomically(path, json.dumps(data, separators=(",", ":")).encode())
    return data
