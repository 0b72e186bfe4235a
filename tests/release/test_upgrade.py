"""A project of the last release regenerates without --force, and all that its user made works."""

import compileall
import json
import shutil
import subprocess
import tomllib

import pytest
from backendgen._cli.generate import generate
from old_project import BACKENDGEN, HERE, OWN, block, python, replace, write

USERS = ("torch_acme/kernels", "torch_acme/driver")


def generated(project):
    return set(json.loads((project / "backendgen-manifest.json").read_text())["files"])


def users_files(project):
    return {path: path.read_bytes() for each in USERS for path in (project / each).glob("*.*")}


def regenerate(home, *overlays):
    generate(home / "acme.yaml", home / "acme", [home / each for each in overlays])


def make_runnable(home):
    """Regenerate with the built-in header. A custom one changes the C++, and forces a rebuild."""
    write(home / "usual/_partials/header.jinja", '{% include "builtin/_partials/header.jinja" %}')
    regenerate(home, "overlay", "usual")


def use(home, *steps):
    return python(OWN / "use.py", *steps, cwd=home, path=["acme"]).stdout.splitlines()


@pytest.fixture(scope="module")
def original(release, tmp_path_factory):
    home = tmp_path_factory.mktemp("original")
    release.make_overlay(home)
    release.make_project(home, "--templates", "overlay")
    # As if it had been imported.
    assert compileall.compile_dir(home / "acme/torch_acme", quiet=1)
    return home


@pytest.fixture
def home(original, tmp_path):
    return shutil.copytree(original, tmp_path / "home")


def test_only_the_users_files_remain_of_the_release(home):
    project = home / "acme"
    before, own = generated(project), users_files(project)
    regenerate(home, "overlay")
    now = generated(project)
    assert "torch_acme/_bridge/build.py" in before - now
    assert users_files(project) == own

    found = {path.relative_to(project).as_posix(): path for path in project.rglob("*")}
    for name, path in found.items():
        if path.suffix == ".pyc":
            assert (path.parents[1] / f"{path.name.partition('.')[0]}.py").exists(), name
        elif path.is_dir():
            assert any(path.iterdir()), name
        elif name not in now and path not in own:
            assert name in ("backendgen-manifest.json", "known_failures.yaml")


def test_each_overlay_still_shapes_the_files(home):
    project = home / "acme"
    # Delete the release's files, so that everything checked below comes from this generator.
    for name in generated(project):
        (project / name).unlink()
    with (home / "acme.yaml").open("a") as schema:
        schema.write("  sin: {kernel: mine.sine}\n")
        schema.write("  exp: {device_kernel: {function: acme_exp, dtypes: [float32]}}\n")
    regenerate(home, "overlay")

    def read(name):
        return (project / name).read_text()

    for name in generated(project):
        if name.endswith((".py", ".toml", ".cpp", ".h")) and read(name):
            assert "Copyright Acme Devices." in read(name).partition("\n")[0], name
    settings = tomllib.loads(read("pyproject.toml"))
    assert settings["project"]["name"] == "acme-torch"
    assert settings["project"]["dependencies"][-1] == "acme-runtime>=2"
    assert settings["tool"]["acme"] == {"fast": True}
    assert "| `scale` | `float` |" in read("docs/affine.md")
    assert read("OWNERS") == "acme's team"
    assert read(".gitignore") == "*.bin\n"
    assert "# To do: aten::sin\ndef sine(" in read("torch_acme/kernels/mine.py")
    assert "// To do, in C\n// aten::exp" in read("torch_acme/driver/kernels.c")


def test_kernels_checkpoint_and_overlays_run(home):
    make_runnable(home)
    printed = use(home, "kernels", "checkpoint", "overlays")
    assert printed == ["own compiler", "own transport: allgather", "acme::doubled[(3,)]"]


def test_a_library_built_against_the_old_header_runs(release, home):
    package = home / "acme/torch_acme"
    sources = sorted((package / "driver").glob("*.c"))
    options = ("-shared", "-fPIC", f"-I{package / '_driver'}", "-o", package / "driver/libacme.so")
    subprocess.run(["c++", *options, "-xc", *sources], check=True)
    for source in sources:
        source.unlink()
    replace(home / "acme.yaml", "sources: [driver.c, kernels.c]", "library: libacme.so")
    release.run("generate", "acme.yaml", "-o", "acme", "--templates", "overlay", cwd=home)
    make_runnable(home)
    use(home, "kernels")


def test_conform_goes_on_from_the_old_report(home):
    def results(path):
        return {each["operator"]: each for each in json.loads(path.read_text())["results"]}

    make_runnable(home)
    options = ("--rerun", HERE / "report.json", "--json", "new.json", "--jobs", "1")
    python(*BACKENDGEN, "conform", "torch_acme", *options, cwd=home, path=["acme"])
    old, new = results(HERE / "report.json"), results(home / "new.json")
    assert new.keys() == old.keys()
    assert (old["neg"]["status"], new["neg"]["status"]) == ("wrong", "native")
    assert (new["tanh"]["status"], new["tanh"]["known"]) == ("wrong", "The hardware clips.")
    assert new["cos"]["status"] == "fallback"
    assert new["sin"] == old["sin"]


@pytest.mark.parametrize("kind", ["exported", "blocks", "empty"])
def test_an_overlay_of_the_readme(release, tmp_path, kind):
    template, readme = tmp_path / "overlay/README.md.jinja", tmp_path / "acme/README.md"
    if kind == "exported":
        release.run("templates", "export", "README.md", "-o", "overlay", cwd=tmp_path)
        replace(template, "## What is here", "## By Acme")
    elif kind == "blocks":
        write(template, block("README.md.jinja", introduction="By ", operators="Acme"))
    else:
        write(template, "")
        write(readme, "By Acme")
    write(tmp_path / "acme.yaml", "schema_version: 1\nbackend: {name: acme}\n")
    release.run("generate", "acme.yaml", "-o", "acme", "--templates", "overlay", cwd=tmp_path)
    regenerate(tmp_path, "overlay")
    assert "By " in readme.read_text() and "Acme" in readme.read_text()
