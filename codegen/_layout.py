"""Which paths in a generated project belong to the generator, and which to the user."""

import re

MANIFEST = "backendgen-manifest.json"
STATE = ".backendgen"
"""The folder for backups, and for the files of a run in progress."""

C_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx", ".inc")
"""The suffixes of C and C++ sources and headers."""

_USERS = re.compile(r"torch_[a-z_]+/(kernels|driver)(/|$)")


def is_users(name: str) -> bool:
    """Whether a path is in a folder whose files are created once, and never overwritten."""
    return bool(_USERS.match(name))


def may_write(name: str) -> bool:
    """Whether a path stays inside the project, and outside .git, `STATE` and the manifest."""
    parts = name.lower().split("/")
    reserved = parts[0] in (MANIFEST, STATE) or any(p in ("", ".", "..", ".git") for p in parts)
    return not reserved and name.isprintable() and "\\" not in name
