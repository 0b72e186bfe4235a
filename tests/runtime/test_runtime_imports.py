from pathlib import Path

import pytest

SCRIPT = Path(__file__).parent / "scripts" / "import_runtime.py"


@pytest.mark.slow
def test_every_module_can_be_imported_first_and_with_no_backend(run_python):
    imported = run_python(SCRIPT, path="").stdout.splitlines()
    for name in ("compat", "bridge", "module", "startup", "compile.inductor"):
        assert f"backendgen._runtime.{name}" in imported
