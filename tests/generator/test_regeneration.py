import errno
import fcntl
import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

OLD = "ops:\n  sin: {expr: np.sin(self)}\n  cos: {kernel: waves.cosine}\n"
NEW = "ops:\n  tan: {kernel: waves.tangent, output: {like: self}}\n"
THIRD = "fallback: error\nops:\n  exp: {expr: np.exp(self)}\n"
TABLE = "out/torch_acme/_operators.py"
WAVES = "out/torch_acme/kernels/waves.py"
MANIFEST = "out/backendgen-manifest.json"
COMMAND = [sys.executable, "-c", "from backendgen._cli import main; main()"]


def check(work):
    return work.run("check", "acme.yaml", "-o", "out")


def edit(work, name):
    work.write(name, (work.read(name) + "# mine\n").encode())


def test_only_changed_files_are_written(work):
    def inodes():
        return {name: os.stat(f"out/{name}").st_ino for name in work.snapshot()}

    work.generate(OLD)
    before = inodes()
    assert work.generate().out == "out: up to date\n"
    assert inodes() == before
    work.generate(OLD.replace("np.sin(self)", "-self"))
    changed = {name for name, inode in inodes().items() if inode != before[name]}
    assert changed == {"torch_acme/_expressions.py", "backendgen-manifest.json"}


def test_output_is_the_same_in_every_process(work):
    work.schema("extends: numpy\n")
    for seed in "12":
        arguments = [*COMMAND, "generate", "acme.yaml", "-o", seed]
        subprocess.run(arguments, check=True, env=os.environ | {"PYTHONHASHSEED": seed})
    assert work.snapshot("1") == work.snapshot("2")


def test_files_no_longer_generated_go_and_others_stay(work):
    work.write("kernels/lib.py", "def sine(x): ...\n")
    work.generate(OLD + "  tan: {kernel: lib.sine}\n")
    work.write("out/torch_acme/notes.txt", "mine")
    work.generate("", "--force")
    assert not os.path.exists("out/torch_acme/_expressions.py")
    assert not os.path.exists("out/torch_acme/_kernels/local")
    assert work.read("out/torch_acme/notes.txt") == "mine"
    assert "def cosine" in work.read(WAVES)


def test_dry_run_shows_the_plan(work):
    assert "create torch_acme/_operators.py" in work.generate(OLD, "--dry-run").out
    assert not os.path.exists("out")
    work.generate()
    before = work.snapshot()
    assert set(work.generate(NEW, "--dry-run").out.splitlines()) >= {
        "remove torch_acme/_expressions.py",
        "update torch_acme/_operators.py",
        "create torch_acme/_outputs.py",
        "append torch_acme/kernels/waves.py",
    }
    assert work.snapshot() == before


@pytest.mark.parametrize("name", [TABLE, "out/torch_acme/_expressions.py"])
def test_a_hand_edit_stops_the_run_and_force_keeps_a_copy(work, name):
    work.generate(OLD)
    edit(work, name)
    edited = work.read(name)
    errors = work.refused(NEW)
    assert f"{name}: edited by hand" in errors
    assert "-# mine" in errors
    assert "--force" in errors
    assert "out/.backendgen/backups/1" in work.generate(None, "--force").out
    assert check(work).status == 0

    edit(work, TABLE)
    work.generate(None, "--force")
    assert work.read(name.replace("out/", "out/.backendgen/backups/1/")) == edited


def test_an_edit_moved_into_the_schema_needs_no_force(work):
    work.generate(OLD)
    name = "out/torch_acme/_expressions.py"
    work.write(name, work.read(name).replace("np.sin(self)", "np.cos(self)"))
    work.generate(OLD.replace("np.sin", "np.cos"))
    assert check(work).status == 0


def test_a_file_that_was_not_generated_is_never_replaced(work):
    work.write("out/README.md", "mine")
    assert "README.md: backendgen did not write this file" in work.refused(OLD, "--force")


@pytest.mark.parametrize("link", ["out/torch_acme", "out/README.md", "out/.backendgen"])
def test_nothing_is_written_through_a_link(work, link):
    work.write("elsewhere/keep", "mine")
    os.mkdir("out")
    os.symlink(work.root / "elsewhere" / ("gone" if link.endswith(".md") else ""), link)
    assert "symbolic link" in work.refused(OLD, "--force")
    assert work.snapshot("elsewhere") == {"keep": b"mine"}


@pytest.mark.parametrize("name", ["../victim", "/etc/victim", ".git/config"])
def test_a_manifest_cannot_name_a_file_outside(work, name):
    work.generate(OLD)
    manifest = json.loads(work.read(MANIFEST))
    manifest["files"][name] = "0"
    work.write(MANIFEST, json.dumps(manifest))
    assert "not a manifest" in work.refused(None, "--force")


@pytest.mark.parametrize(
    ("content", "message"),
    [("<<<<<<< HEAD", "merge conflict"), ('{"manifest_version": 2}', "Upgrade backendgen")],
)
def test_an_unreadable_manifest(work, content, message):
    work.generate(OLD)
    work.write(MANIFEST, content)
    assert message in work.refused(NEW, "--force")


def test_a_crlf_checkout_is_not_an_edit(work):
    work.generate(OLD)
    for name, data in work.snapshot().items():
        work.write(f"out/{name}", data.replace(b"\n", b"\r\n"))
    assert check(work).status == 0
    assert work.generate().out == "out: up to date\n"
    work.generate(NEW)
    waves = work.snapshot()["torch_acme/kernels/waves.py"]
    assert b"def tangent" in waves
    assert waves.count(b"\n") == waves.count(b"\r\n")


def test_a_new_kernel_gets_a_stub_after_the_users_code(work):
    work.generate(OLD)
    mine = b"# coding: latin-1\n# caf\xe9\ndef cosine(x):\n    return 1"
    work.write(WAVES, mine).chmod(0o750)
    work.generate(OLD + "  tan: {kernel: waves.tangent, description: é 大}\n", "--force")
    after = work.snapshot()["torch_acme/kernels/waves.py"]
    assert after.startswith(mine + b"\n")
    assert after.count(b"def cosine") == 1
    assert b"from ..kernel_types import Array" in after
    assert b"\xe9 \\u5927" in after
    assert os.stat(WAVES).st_mode & 0o777 == 0o750
    compile(after, WAVES, "exec")


@pytest.mark.parametrize(
    ("mine", "warning"),
    [
        ("def cosine(:\n", "waves.py:1:12"),
        ("from fast import *\n", "no stub for cosine"),
        ("def cosine(x, y): ...\n", "does not take the arguments"),
        ("from numpy import cos as cosine\n", ""),
    ],
)
def test_a_users_file_that_needs_no_stub_or_cannot_take_one(work, mine, warning):
    work.write(WAVES, mine)
    result = work.generate(OLD)
    assert warning in result.err
    assert bool(warning) == bool(result.err)
    assert work.read(WAVES) == mine


def test_renaming_the_backend_points_to_the_old_kernels(work):
    work.generate(OLD)
    work.write("acme.yaml", work.read("acme.yaml").replace("acme", "zenith"))
    assert "Move your kernels to out/torch_zenith/kernels" in work.generate().err
    assert os.listdir("out/torch_acme") == ["kernels"]


def test_check(work):
    work.generate(OLD)
    work.write(WAVES, "# emptied\n")
    manifest = json.loads(work.read(MANIFEST))
    assert manifest["backendgen"] == work.run("--version").out.split()[1]
    work.write(MANIFEST, json.dumps(manifest | {"torch": "2.0.0"}))
    assert check(work).status == 0

    work.schema(OLD.replace("np.sin", "np.cos"))
    os.remove("out/README.md")
    before = work.snapshot()
    result = check(work)
    assert result.status == 1
    assert "-    return np.sin(self)\n+    return np.cos(self)" in result.out
    assert "README.md is missing" in result.out
    assert work.snapshot() == before


@pytest.mark.parametrize("force", [False, True])
def test_a_run_may_stop_at_any_point(work, monkeypatch, force):
    work.generate(OLD)
    if force:
        edit(work, TABLE)
    old = work.snapshot()
    states = []

    def after_copying_the_folder(function):
        def wrapper(*args, **kwargs):
            states.append(work.snapshot())
            return function(*args, **kwargs)

        return wrapper

    with monkeypatch.context() as patch:
        for name in ("replace", "unlink"):
            patch.setattr(os, name, after_copying_the_folder(getattr(os, name)))
        work.generate(NEW, *["--force"] * force)
    new = work.snapshot()
    assert len(states) >= 7

    for state in states:
        shutil.rmtree("out")
        for name, data in state.items():
            work.write(f"out/{name}", data)
            assert name.startswith(".backendgen") or data in (old.get(name), new.get(name))
        # A forced run that has changed nothing yet leaves the edit to be forced again.
        work.generate(THIRD, *["--force"] * (force and ".backendgen/journal.json" not in state))
        assert check(work).status == 0
        assert not os.path.exists("out/torch_acme/_outputs.py")
        kept = [data for name, data in work.snapshot().items() if name.startswith(".backendgen")]
        assert set(kept) == ({old["torch_acme/_operators.py"]} if force else set())


def test_a_killed_first_run_holds_no_lock_and_is_finished_by_the_next(work):
    work.schema(OLD)
    die_midway = """
import os, signal
replace = os.replace
def dying(source, target):
    if str(target).endswith("_operators.py"):
        os.kill(os.getpid(), signal.SIGKILL)
    replace(source, target)
os.replace = dying
"""
    arguments = [*COMMAND[:2], die_midway + COMMAND[2], "generate", "acme.yaml", "-o", "out"]
    assert subprocess.run(arguments).returncode == -signal.SIGKILL
    assert "torch_acme/_expressions.py" in work.snapshot()
    work.generate(NEW)
    assert work.run("generate", "acme.yaml", "-o", "fresh").status == 0
    assert work.snapshot() == work.snapshot("fresh")


@pytest.mark.parametrize("files_that_fit", [0, 3])
def test_a_full_disk_changes_nothing(work, monkeypatch, files_that_fit):
    work.generate(OLD)
    room = iter(range(files_that_fit))

    def fsync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        assert "No space left on device" in work.refused(NEW)
    work.generate()
    assert check(work).status == 0


def test_runs_that_race_take_turns(work):
    for index, body in enumerate((OLD, NEW, THIRD)):
        os.rename(work.schema(body), f"{index}.yaml")
    runs = [subprocess.Popen([*COMMAND, "generate", f"{n}.yaml", "-o", "out"]) for n in range(3)]
    assert [run.wait() for run in runs] == [0, 0, 0]
    statuses = [work.run("check", f"{n}.yaml", "-o", "out").status for n in range(3)]
    assert sorted(statuses) == [0, 1, 1]
    assert work.read(WAVES).count("def ") == 2


def test_the_folder_is_locked_while_it_changes(work):
    work.generate(OLD)
    seen = []

    def replace(source, target, replace=os.replace):
        descriptor = os.open("out", os.O_RDONLY)
        with pytest.raises(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
        os.close(descriptor)
        seen.append(target)
        replace(source, target)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "replace", replace)
        work.generate(NEW)
    assert seen


def test_the_gitignore_is_the_users_once_it_is_created(work):
    work.generate("")
    assert {"__pycache__/", "/.backendgen/"} <= set(work.read("out/.gitignore").split())
    work.write("out/.gitignore", "mine\n")
    assert work.generate(None, "--force").out == "out: up to date\n"
    assert work.run("check", "acme.yaml", "-o", "out").status == 0
    assert work.read("out/.gitignore") == "mine\n"


def test_a_gitignore_that_was_there_first_stays(work):
    work.write("out/.gitignore", "mine\n")
    work.generate("")
    work.write("overlay/new/.gitignore", "other\n")
    assert "did not write this file" in work.refused(None, "--templates", "overlay")
    assert work.read("out/.gitignore") == "mine\n"


def test_a_gitignore_that_an_overlay_adds_is_generated_like_any_file(work):
    work.generate("")
    usual = work.read("out/.gitignore")
    for text in ("first\n", "second\n"):
        work.write("overlay/new/.gitignore", text)
        work.generate(None, "--templates", "overlay")
        assert work.read("out/.gitignore") == text
    work.write("out/.gitignore", "edited\n")
    assert "edited by hand" in work.refused(None, "--templates", "overlay")
    work.generate(None, "--force")
    assert work.read("out/.gitignore") == usual
    assert work.generate().out == "out: up to date\n"


def test_an_empty_override_gives_no_gitignore(work):
    work.write("overlay/.gitignore.jinja", "")
    work.generate("", "--templates", "overlay")
    assert ".gitignore" not in work.snapshot()
