"""All that is promised to users is in the manual."""

import dataclasses
import re

import pytest
import torch
import torch_npy  # noqa: F401
import typer
from backendgen._cli import app
from backendgen._formula.functions import FUNCTIONS
from backendgen._formula.reader import CONSTANTS
from backendgen._schema import model
from manual_pages import PAGES, ROOT


def unmentioned(names, *pages):
    text = "".join((ROOT / page).read_text(encoding="utf-8") for page in pages)
    code = " | ".join(re.findall(r"```.*?```|`.*?`", text, re.DOTALL))
    assert names
    return [name for name in names if not re.search(rf"(?<![\w-]){name}(?![\w-])", code)]


@pytest.mark.parametrize(
    "record",
    [
        *(model.Schema, model.Backend, model.Driver, model.Layout, model.Hooks, model.Collectives),
        *(model.Entry, model.DeviceKernel, model.Fused, model.OutputRule),
    ],
)
def test_every_schema_key(record):
    keys = [field.name for field in dataclasses.fields(record) if field.metadata]
    assert unmentioned(keys, "docs/chip/schema.md") == []


def test_all_that_a_formula_can_name():
    assert unmentioned([*FUNCTIONS, *CONSTANTS], "docs/chip/generated-kernels.md") == []


def test_every_name_of_the_device_module():
    assert unmentioned(torch.npy.__all__, "docs/device.md") == []


def words_of(command):
    """Each subcommand, and each option as a pattern for any of its spellings."""
    for parameter in command.params:
        if parameter.param_type_name == "option":
            yield f"({'|'.join(parameter.opts)})"
    for name, subcommand in getattr(command, "commands", {}).items():
        yield f"{command.name or 'backendgen'} {name}"
        yield from words_of(subcommand)


def test_every_command_and_option():
    assert unmentioned(list(words_of(typer.main.get_command(app))), *PAGES) == []
