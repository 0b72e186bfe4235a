from pathlib import Path

import pytest

TARDY = Path(__file__).with_name("tardy") / "schema.yaml"
# Uncaptured, so that the stacks of a deadlock are shown.
CALLS_PYTHON = {"TARDY_CALLS_PYTHON": "1", "PYTEST_ADDOPTS": "-s"}


@pytest.mark.parametrize(
    ("capacity", "memory"),
    [("", {"TARDY_SHARES_MEMORY": "1"}), (", capacity: 32MiB", {})],
    ids=["shared memory that the driver limits", "hidden memory that the schema limits"],
)
def test_a_driver_whose_functions_run_python(cli, run_checks, tmp_path, capacity, memory):
    schema = tmp_path / "schema.yaml"
    schema.write_text(
        f"schema_version: 1\nbackend: {{name: tardy, devices: 2{capacity}}}\nextends: {TARDY}\n"
    )
    cli("generate", schema, "-o", tmp_path / "project")
    run_checks(tmp_path / "project", "tardy", [], ["locks"], **CALLS_PYTHON, **memory)
