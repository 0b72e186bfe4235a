"""An overlay written for the last release either takes effect, or is refused with its new path."""

import re

import pytest

SCHEMA = "extends: numpy\ntemplates: mine\n"
# These paths still give a file, but not the one that they gave in the last release.
REUSED = (
    "package/_compile/__init__.py",
    "package/_compile/fusion.py",
    "package/_distributed/__init__.py",
    "package/_distributed/transfers.py",
    "package/_driver/__init__.py",
    "package/_driver/driver.h",
    "package/_runtime/__init__.py",
)


def listed(work, *options):
    result = work.run("templates", "list", *options)
    assert result.status == 0, result.err
    return {line.split()[0]: line for line in result.out.splitlines()}


def test_each_template_of_the_release_overrides_or_names_its_successor(work, repository):
    """If this fails after you have moved or removed a file, say so in codegen/_emit/moves.py."""
    old = (repository / "tests/release/templates.txt").read_text().split()
    paths = {name: work.write(f"mine/{name}", "") for name in old}
    errors = work.run("templates", "list", "--templates", "mine").err
    refused = dict(re.findall(r"^mine/(\S+?):1:1: (.*)", errors, re.MULTILINE))
    today = listed(work)
    assert {name: why for name, why in refused.items() if why.split()[-1] not in today} == {}
    assert refused.keys() >= set(REUSED)

    for name in refused:
        paths.pop(name).unlink()
    overridden = re.findall(
        r"overridden by mine/(\S+)", "\n".join(listed(work, "--templates", "mine").values())
    )
    assert sorted(overridden) == sorted(paths)
    assert {"package/_compile/backend.py", "package/_distributed/process_group.py"} <= paths.keys()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("package/_bridge/build.py", "package/_runtime/toolchain/bridge.py"),
        ("package/_bridge/csrc/device/guard.cpp", "package/_runtime/csrc/device/guard.cpp"),
        ("package/_compile/fusion.py", "package/_runtime/compile/fusion.py"),
        ("package/_driver/driver.h.jinja", "package/_runtime/csrc/driver/driver.h"),
        ("package/_driver/settings.py.jinja", "package/_driver/location.py.jinja"),
    ],
)
def test_every_use_of_an_old_path_names_the_new_one(work, old, new):
    exported = work.run("templates", "export", old, "-o", "mine")
    assert exported.status == 1 and f"has moved to {new}" in exported.err

    override = work.write(f"mine/{old}", "")
    assert work.refused(SCHEMA).startswith(
        f"mine/{old}:1:1: the template that this overrides has moved to {new}\n"
    )
    override.unlink()
    for tag in ("include", "extends"):
        work.write("mine/new/a.jinja", f'\n{{% {tag} "builtin/{old}" %}}')
        assert f"a.jinja:2:1: builtin/{old} has moved to builtin/{new}\n" in work.refused()


def test_an_override_at_the_new_path_reaches_the_file_at_the_old_one(work):
    name = "package/_runtime/csrc/driver/driver.h"
    work.write(f"mine/{name}.jinja", f'{{% include "builtin/{name}" %}}// mine\n')
    work.generate(SCHEMA)
    assert work.read("out/torch_acme/_driver/driver.h").endswith("// mine\n")


def test_a_source_added_to_the_bridge_is_not_left_out_of_the_build(work):
    work.write("mine/new/package/_bridge/csrc/runtime/extra.cpp", "")
    assert "Move this to new/package/_runtime/csrc/ops/extra.cpp" in work.refused(SCHEMA)
