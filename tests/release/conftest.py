import os
import subprocess

import pytest
from old_project import RELEASE, Release


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    try:
        return Release(tmp_path_factory.mktemp("release"))
    except (FileNotFoundError, subprocess.CalledProcessError):
        reason = f"Git does not have the commit {RELEASE} here"
        if os.environ.get("BACKENDGEN_REQUIRE_HISTORY") == "1":
            pytest.fail(f"BACKENDGEN_REQUIRE_HISTORY is set, but {reason}")
        pytest.skip(f"{reason}: use a clone with its whole history")
