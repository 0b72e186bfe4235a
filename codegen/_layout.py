"""Which paths of a project are the generator's, which the user's, and which nobody's."""

import re

MANIFEST = "backendgen-manifest.json"
STATE = ".backendgen"
"""The folder for backups, and for the files of a run in progress."""

_USERS = re.compile(r"torch_[a-z_]+/(kernels|driver)(/|$)")


def is_users(name: str) -> bool:
    """Whether a path lies where the generator creates a file once, and then leaves it."""
    return bool(_USERS.match(name))


def may_write(name: str) -> bool:
    """Whether a path stays inside the project, and clear of Git's records and our own."""
    parts = name.lower().split("/")
    reserved = parts[0] in (MANIFEST, STATE) or any(p in ("", ".", "..", ".git") for p in parts)
    return not reserved and name.isprintable() and "\\" not in name
