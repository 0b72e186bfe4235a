import json
import os
import shutil
import subprocess
import sys

import pytest
from backendgen._emit import templates

OPS = """
templates: mine
vars: {owner: Acme, items: [1, 2.5, yes, "3"]}
ops:
  sin: {expr: np.sin(self), vars: {unit: vector}}
  add.Tensor: {expr: self + alpha * other}
"""
EXTENDS = '{% extends "builtin/README.md.jinja" %}\n'


def test_an_override_replaces_one_block(work):
    work.write(
        "mine/README.md.jinja",
        EXTENDS + "{% block introduction %}By {{ vars.owner }}.{% endblock %}",
    )
    work.generate(OPS)
    assert work.read("out/README.md").startswith("# torch\\_acme\n\nBy Acme.")
    assert "## What is here" in work.read("out/README.md")


def test_the_option_wins_over_the_schema(work):
    work.write("mine/README.md", "schema")
    work.write("option/README.md.jinja", "option")
    work.generate(OPS, "--templates", "option")
    assert work.read("out/README.md") == "option"
    assert work.run("check", "acme.yaml", "-o", "out", "--templates", "option").status == 0


def test_a_copied_file_can_be_wrapped_or_dropped(work):
    work.write(
        "mine/package/kernel_types.py.jinja",
        '{% include "builtin/package/kernel_types.py" %}X = 1\n',
    )
    work.write("mine/README.md.jinja", "")
    work.write("out/README.md", "my own")
    work.generate(OPS)
    built_in = (templates.TEMPLATES / "package/kernel_types.py").read_text()
    assert work.read("out/torch_acme/kernel_types.py").endswith(built_in + "X = 1\n")
    assert work.read("out/README.md") == "my own"


def test_new_templates_add_files(work):
    work.write("mine/new/package/about.txt.jinja", "{{ vars.items | python }}")
    work.write("mine/new/units/__operator__.txt.jinja", "{{ operator.vars.unit | default('') }}")
    work.write("mine/new/logo.png", b"\x89PNG\r\n\0")
    work.write("mine/.DS_Store", "litter")
    work.generate(OPS)
    assert work.read("out/torch_acme/about.txt") == '(1, 2.5, True, "3")'
    assert work.snapshot("out/units") == {"sin.txt": b"vector"}
    assert work.snapshot()["logo.png"] == b"\x89PNG\r\n\0"


def test_a_file_may_become_a_folder_and_back(work):
    for name in ("docs", "docs/deep/page", "docs"):
        shutil.rmtree("mine", ignore_errors=True)
        work.write(f"mine/new/{name}", name)
        work.generate(OPS)
        assert work.read(f"out/{name}") == name


def test_a_template_under_kernels_is_written_once(work):
    work.write("mine/new/package/kernels/helpers.py", "first = 1\n")
    work.generate(OPS)
    work.write("mine/new/package/kernels/helpers.py", "second = 2\n")
    work.generate(OPS, "--force")
    assert work.read("out/torch_acme/kernels/helpers.py") == "first = 1\n"


@pytest.mark.parametrize(
    ("name", "content", "line", "message"),
    [
        ("new/a.jinja", "\n{{ backend.nmae }}", 2, "nmae"),
        ("new/a.jinja", "\n\n{{ vars.missing | python }}", 3, "missing"),
        ("new/a.jinja", "\n{{ oops }}".encode("utf-16"), 2, "2 | {{ oops }}"),
        ("new/a.jinja", "\n{% if %}", 2, "Expected an expression"),
        ("new/a.jinja", "\n{{ 1 | nofilter }}", 2, "nofilter"),
        ("new/a.jinja", "\n{{ 1 // 0 }}", 2, "ZeroDivisionError"),
        ("new/a.jinja", "\n{% include 'new/a.jinja' %}", 2, "RecursionError"),
        ("new/a.jinja", "\n{% include '../acme.yaml' %}", 2, "no template"),
        ("new/a.jinja", b"\ncaf\xe9", 2, "UTF-8"),
        ("new/a.jinja", "{{ backend.where().source.path.unlink() }}", 1, "unsafe"),
        ("new/a.jinja", "{{ cycler.__init__.__globals__.os.getcwd() }}", 1, "unsafe"),
        ("new/a.py.jinja", "x = {{ vars.owner }} {{ vars.owner }}", 1, "not valid Python"),
        (
            "README.md.jinja",
            EXTENDS + "{% block intorduction %}{% endblock %}",
            2,
            "'introduction'",
        ),
        ("README.md.jinja", EXTENDS + "{% block introduction %}\n{{ x }}{% endblock %}", 3, "'x'"),
        ("README.md.jinja", '{% extends "README.md.jinja" %}', 1, "builtin/README.md.jinja"),
        ("README.md.jinja", '{% extends "builtin/READM.md.jinja" %}', 1, "Did you mean"),
        ("package/_operator.py.jinja", "", 1, "Did you mean 'package/_operators.py.jinja'?"),
        ("_operators.py.jinja", "", 1, "Did you mean 'package/_operators.py.jinja'?"),
        ("docs/index.md", "", 1, "move this to new/docs/index.md"),
        ("new/README.md", "x", 1, "a built-in template gives this file"),
        ("new/torch_acme/_operators.py", "x", 1, "gives torch_acme/_operators.py"),
        ("new/README.md/inside", "x", 1, "makes a file of its folder"),
        ("new/backendgen-manifest.json", "x", 1, "cannot write"),
        ("new/.backendgen/journal.json", "x", 1, "cannot write"),
        ("new/...jinja", "x", 1, "cannot write"),
    ],
)
def test_a_bad_template_is_named_with_its_line(work, name, content, line, message):
    work.write(f"mine/{name}", content)
    errors = work.refused(OPS)
    assert errors.startswith(f"mine/{name}:{line}:")
    assert message in errors


def test_a_missing_overlay(work):
    assert work.refused(OPS).startswith("acme.yaml:3:12: no folder 'mine'")
    assert "typo: no such folder" in work.refused("", "--templates", "typo")


def test_a_mistyped_partial_is_reported(work):
    work.write("mine/_partials/heder.jinja", "Licence")
    assert "heder.jinja overrides nothing" in work.generate(OPS).err


def test_a_change_under_an_override_is_reported(work, monkeypatch):
    shutil.copytree(templates.TEMPLATES, "next_release")
    monkeypatch.setattr(templates, "TEMPLATES", work.root / "next_release")
    work.write("mine/README.md.jinja", "mine")
    assert work.generate(OPS).err == ""
    work.write("next_release/README.md.jinja", "better")
    assert "built-in template README.md.jinja has changed" in work.generate().err
    assert work.generate().err == ""


def test_list_export_and_diff(work):
    assert "blocks: imports, kernel" in work.run("templates", "list").out
    assert work.run("templates", "export", "torch_acme/_operators.py", "-o", "mine").status == 0
    name = "mine/package/_operators.py.jinja"
    work.write(name, (work.read(name) + "# mine\n").encode())
    assert "already exists" in work.run("templates", "export", "-o", "mine").err
    assert os.listdir("mine") == ["package"]
    work.schema(OPS)
    assert f"overridden by {name}" in work.run("templates", "list", "acme.yaml").out
    assert work.run("templates", "diff", "acme.yaml").out.endswith("\n+# mine\n")
    assert "Did you mean 'README.md'" in work.run("templates", "export", "READM.md", "-o", "x").err


@pytest.mark.parametrize("body", ["", "extends: numpy\n"])
def test_exporting_everything_changes_nothing(work, body):
    work.generate(body)
    assert work.run("templates", "export", "-o", "mine").status == 0
    assert work.generate(None, "--templates", "mine").out == "out: up to date\n"


def test_the_printed_context_is_the_documented_one(work, repository):
    work.write("mine/new/x", "")
    work.schema(OPS)
    context = json.loads(work.run("templates", "context", "acme.yaml").out)
    operator = context["operators"][1]
    assert operator["forms"]["inplace"] == "aten::add_.Tensor"
    assert operator["arguments"][2]["default"] == "1"
    page = (repository / "docs/chip/project.md").read_text()
    names = {
        *context,
        *context["backend"],
        *operator,
        *operator["forms"],
        *operator["arguments"][0],
    }
    assert [name for name in sorted(names) if f"`{name}`" not in page] == []


def test_the_example_overlay(work, repository):
    example = repository / "examples/overlay"
    result = work.run("generate", example / "schema.yaml", "-o", "out")
    assert (result.status, result.err) == (0, "")
    for name, data in work.snapshot().items():
        if name.endswith((".py", ".cpp", ".h")) and data and "/kernels/" not in name:
            assert b"SPDX-License-Identifier: Apache-2.0" in data[:200], name
    assert sorted(os.listdir("out/docs")) == ["add_Tensor.md", "mm.md", "scaled_tanh.md"]
    assert "Runs on the matrix unit." in work.read("out/docs/mm.md")

    # The overlay's header changes every C++ source, which would rebuild the bridge. Restore the
    # built-in header, so that the cached build is used.
    work.write("usual/_partials/header.jinja", '{% include "builtin/_partials/header.jinja" %}')
    assert (
        work.run("generate", example / "schema.yaml", "-o", "out", "--templates", "usual").status
        == 0
    )
    demo = subprocess.run(
        [sys.executable, example / "demo.py"],
        env=os.environ | {"PYTHONPATH": "out"},
        capture_output=True,
        text=True,
    )
    assert [line for line in demo.stderr.splitlines() if line.startswith(("aten::", "acme::"))] == [
        "aten::mm[(2, 2), (2, 2)]",
        "aten::add.Tensor[(2, 2), (2, 2), 1]",
        "acme::scaled_tanh[(2, 2), 2.0]",
    ], demo.stderr
    assert "1.9901" in demo.stdout
