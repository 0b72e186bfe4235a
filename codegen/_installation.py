"""Where the built-in files and the installed PyTorch are, found without importing PyTorch."""

import importlib.util
import re
from functools import cache
from pathlib import Path

from ._errors import BackendgenError

VERSION = "0.2.0"


def _data_folder(name: str) -> Path:
    # A wheel holds these folders inside the package, and a checkout beside it.
    package = Path(__file__).resolve().parent
    packaged = package / f"_{name}"
    return (packaged if packaged.is_dir() else package.parent / name).resolve()


TEMPLATES = _data_folder("templates")
RUNTIME = _data_folder("runtime")
SCHEMAS = _data_folder("schemas")


def package_folder(name: str) -> Path:
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin is None:
        raise BackendgenError(f"cannot find {name}. Install PyTorch: pip install torch")
    return Path(spec.origin).parent


@cache
def torch_version() -> str:
    """The installed release, without a build suffix such as ``+cpu``."""
    text = (package_folder("torch") / "version.py").read_text(encoding="utf-8")
    match = re.search(r"^__version__\b.*?['\"]([^'\"+]+)", text, re.MULTILINE)
    return match[1] if match else "unknown"


def files_under(folder: Path) -> dict[str, Path]:
    """The files under `folder` by relative path, sorted, without caches and editor backups."""
    found = {}
    for path in folder.rglob("*"):
        relative = path.relative_to(folder)
        if path.is_file() and not any(map(_LITTER.fullmatch, relative.parts)):
            found[relative.as_posix()] = path
    return dict(sorted(found.items()))


_LITTER = re.compile(r"__pycache__|\.git|\.\w+_cache|\.DS_Store|Thumbs\.db|\.#.*|.*(~|\.sw[op])")
