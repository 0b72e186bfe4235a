import errno
import fcntl
from pathlib import Path

import pytest
from backendgen._cache import cached
from backendgen._errors import BackendgenError
from backendgen._project.commit import locked


def test_with_no_home_nothing_is_kept(tmp_path, monkeypatch):
    for variable in ("BACKENDGEN_CACHE", "XDG_CACHE_HOME"):
        monkeypatch.delenv(variable, raising=False)
    # os.path.expanduser returns its argument unchanged for a user who has no home.
    monkeypatch.setattr("os.path.expanduser", lambda path: path)
    monkeypatch.chdir(tmp_path)
    assert cached("answer", [], lambda: 42) == 42
    assert not list(Path().iterdir())


def test_a_folder_that_cannot_be_locked_is_named(tmp_path, monkeypatch):
    def flock(descriptor, operation):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", flock)
    with (
        pytest.raises(BackendgenError, match="local disk") as raised,
        locked(tmp_path, writing=True),
    ):
        pass
    assert str(tmp_path) in str(raised.value)
