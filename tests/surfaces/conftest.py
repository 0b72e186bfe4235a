import os
import subprocess
import sys
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest
from backendgen._errors import InputError
from backendgen._plan.backend import plan_backend

HERE = Path(__file__).parent
HEADER = "schema_version: 1\nbackend: {name: acme}\n"


@pytest.fixture
def errors_in(tmp_path):
    """Give the message with which a schema is refused."""

    def check(body, header=HEADER):
        path = tmp_path / "acme.yaml"
        path.write_text(header + body)
        with pytest.raises(InputError) as caught:
            plan_backend(path)
        return str(caught.value).replace(f"{tmp_path}/", "")

    return check


@pytest.fixture(scope="session")
def run_on_backend(tmp_path_factory):
    """Generate a folder's schema, and run its checks and its generated tests in one process.

    A process can hold one backend only. The result maps each test that failed to its report, and
    lists those that passed and those that were skipped.
    """

    def run(name, with_generated_tests=True, schema=None, **variables):
        project = tmp_path_factory.mktemp(name)
        generate = "from backendgen._cli import main; main()"
        schema = schema or HERE / name / "schema.yaml"
        command = [sys.executable, "-c", generate, "generate", schema]
        subprocess.run([*command, "-o", project], check=True, capture_output=True)
        report = project / "report.xml"
        checks = sorted((HERE / name).glob("check_*.py"))
        if with_generated_tests:
            checks.insert(0, project / "tests" / "test_schema_operators.py")
        finished = subprocess.run(
            [
                *(sys.executable, "-m", "pytest", "-q", "--noconftest", "-p", "no:cacheprovider"),
                *("--rootdir", project, "-c", os.devnull, f"--junitxml={report}"),
                *checks,
            ],
            env={**os.environ, "PYTHONPATH": str(project), **variables},
            capture_output=True,
            text=True,
        )
        assert finished.returncode in (0, 1) and report.exists(), finished.stdout + finished.stderr
        failed, passed, skipped = {}, [], []
        for case in ElementTree.parse(report).iter("testcase"):
            faults = [*case.iter("failure"), *case.iter("error")]
            if faults:
                failed[case.get("name")] = faults[0].text
            else:
                (passed if case.find("skipped") is None else skipped).append(case.get("name"))
        return failed, passed, skipped

    return run
