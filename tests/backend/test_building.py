"""The first import. The cache is tested with a quick stand-in for the compiler's work."""

import errno
import fcntl
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import torch_npy
from torch_npy._runtime.bridge import native
from torch_npy._runtime.ops.operator import Operator
from torch_npy._runtime.ops.registration import register_operators
from torch_npy._runtime.ops.ways import NumpyKernel
from torch_npy._runtime.toolchain import cache, compiler

BUILD = """
import importlib.util, sys
spec = importlib.util.spec_from_file_location("cache", sys.argv[1])
cache = importlib.util.module_from_spec(spec)
spec.loader.exec_module(cache)

def make(path):
    path.write_text("half")
    print("building", flush=True)
    path.write_text(input())

print("started", flush=True)
print(cache.cached("library", make).read_text())
"""


@pytest.fixture
def start_build(tmp_path, monkeypatch):
    monkeypatch.setenv("BACKENDGEN_CACHE", str(tmp_path))

    def start():
        process = subprocess.Popen(
            [sys.executable, "-c", BUILD, cache.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert process.stdout.readline() == "started\n"
        return process

    return start


def test_two_processes_build_once(start_build):
    first = start_build()
    assert first.stdout.readline() == "building\n"
    second = start_build()
    assert first.communicate("first\n")[0] == "first\n"
    assert second.communicate("second\n")[0] == "first\n"


def test_a_killed_build_leaves_a_working_cache(start_build, tmp_path):
    killed = start_build()
    assert killed.stdout.readline() == "building\n"
    killed.kill()
    killed.communicate()
    assert start_build().communicate("whole\n")[0] == "building\nwhole\n"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["library", "library.lock"]


def test_an_unwritable_cache_names_the_way_out(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("BACKENDGEN_CACHE", str(tmp_path / "file" / "cache"))
    with pytest.raises(ImportError, match="Set BACKENDGEN_CACHE"):
        cache.cached("library", print)


@pytest.mark.parametrize("damaged", [b"", b"who", b"whale"], ids=["empty", "short", "changed"])
def test_a_damaged_file_is_built_again(tmp_path, monkeypatch, damaged):
    monkeypatch.setenv("BACKENDGEN_CACHE", str(tmp_path))
    cache.cached("library", lambda path: path.write_text("whole")).write_bytes(damaged)
    assert cache.cached("library", lambda path: path.write_text("again")).read_text() == "again"
    assert cache.cached("library", pytest.fail).read_text() == "again"


def test_truncated_libraries_heal_at_import(python, tmp_path):
    for cached in cache.cache_folder().glob("*.o*"):
        (tmp_path / cached.name).symlink_to(cached)
    for library in (native.__file__, torch_npy._driver.DRIVER.library):
        damaged = Path(shutil.copy(library, tmp_path))
        shutil.copy(f"{library}.lock", tmp_path)
        os.truncate(damaged, damaged.stat().st_size // 2)
    script = "import torch, torch_npy; print(torch.ones(3, device='npy').sum().item())"
    assert python(script, BACKENDGEN_CACHE=str(tmp_path)).stdout == "3.0\n"


def test_a_build_is_for_one_compiler_and_one_c_library(tmp_path, monkeypatch):
    program = tmp_path / "compiler"
    program.touch(0o755)
    monkeypatch.setenv("BACKENDGEN_CACHE", str(tmp_path))
    monkeypatch.setenv("CXX", str(program))

    def build():
        return compiler.compiled("library", ".so", Path.touch)

    first = build()
    assert build() == first
    program.write_text("a later release")
    second = build()
    monkeypatch.setattr(platform, "libc_ver", lambda: ("glibc", "2.17"))
    third = build()
    assert len({first, second, third}) == 3
    program.unlink()
    assert build() == third


def fail_with(error):
    def fail(*arguments):
        raise error

    return fail


@pytest.mark.parametrize(
    ("owner", "name", "error"),
    [
        (Path, "home", RuntimeError("Could not determine home directory.")),
        (os, "mkdir", PermissionError(errno.EACCES, "Permission denied")),
        (fcntl, "flock", OSError(errno.ENOSYS, "Function not implemented")),
    ],
    ids=["no home", "unreadable home", "no flock"],
)
def test_a_home_that_cannot_hold_the_cache(tmp_path, monkeypatch, owner, name, error):
    monkeypatch.setenv("HOME", str(tmp_path))
    for variable in ("BACKENDGEN_CACHE", "XDG_CACHE_HOME"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(owner, name, fail_with(error))
    with pytest.raises(ImportError, match="Set BACKENDGEN_CACHE"):
        cache.cached("library", print)


def test_another_accelerator_is_warned_of(python):
    script = "import torch; torch.cuda.is_available = lambda: True; import torch_npy"
    assert "a backward pass on cuda will fail" in python(script).stderr


def test_no_compiler_says_what_to_install(python, tmp_path):
    finished = python(
        "import torch_npy", check=False, BACKENDGEN_CACHE=str(tmp_path), PATH=str(tmp_path), CXX=""
    )
    assert "found no C++ compiler" in finished.stderr
    assert "apt install g++" in finished.stderr


def test_an_operator_that_pytorch_lost_or_changed_costs_only_itself():
    ways = (NumpyKernel(abs),)
    gone = Operator("aten::gone", ("self",), ways, functional="aten::gone")
    changed = Operator("aten::sin", ("self", "extra"), ways, functional="aten::sin")
    with pytest.warns(UserWarning, match="not used: aten::gone, aten::sin") as caught:
        register_operators([gone, changed])
    assert len(caught) == 1
    assert torch.tensor(-1.0, device="npy").sin().item() == pytest.approx(-0.841471)


def test_the_import_leaves_slow_modules_for_first_use(python):
    python(
        """
        import sys, torch, torch_npy
        slow = {"ml_dtypes", "scipy.special", "scipy.linalg", "sympy", "torch._dynamo", "yaml"}
        assert not slow & set(sys.modules), slow & set(sys.modules)
        x = torch.ones(2, dtype=torch.bfloat16, device="npy")
        assert torch.cat([x, x]).uniform_(2, 2).tolist() == [2] * 4
        """
    )
