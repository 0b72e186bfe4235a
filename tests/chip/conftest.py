import shutil
from pathlib import Path

import pytest
from backendgen._cli import app
from backendgen._cli.generate import generate
from typer.testing import CliRunner

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[1] / "examples" / "npu"


@pytest.fixture(scope="session")
def example():
    return EXAMPLE


@pytest.fixture(scope="session")
def pebble(tmp_path_factory):
    project = tmp_path_factory.mktemp("pebble")
    generate(EXAMPLE / "pebble.yaml", project)
    return project


@pytest.fixture(scope="session")
def slate(tmp_path_factory):
    project = tmp_path_factory.mktemp("slate")
    generate(HERE / "slate" / "schema.yaml", project)
    return project


@pytest.fixture
def faulty_pebble(pebble, tmp_path):
    """A copy of the project, with one piece of one file replaced."""

    def plant(file, right, wrong):
        project = shutil.copytree(pebble, tmp_path / "faulty")
        path = project / "torch_pebble" / file
        assert path.read_text().count(right) == 1
        path.write_text(path.read_text().replace(right, wrong))
        return project

    return plant


@pytest.fixture
def cli():
    def run(*arguments, status=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run
