from pathlib import Path

import pytest
from backendgen._cli.generate import generate


@pytest.fixture(scope="session")
def cdev_project(tmp_path_factory):
    project = tmp_path_factory.mktemp("cdev")
    generate(Path(__file__).with_name("cdev.yaml"), project)
    return project
