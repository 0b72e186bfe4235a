"""Follow a page as its reader would: each code block in turn, in a folder of its own.

| Block                               | What is done                                           |
|-------------------------------------|--------------------------------------------------------|
| first line is a comment with a path | written to that file                                   |
| sh                                  | run; `cd` and `export` last for the page               |
| python                              | run alone; `print(...)  # text` must print that line   |
| yaml                                | checked as a schema, or as the rest of `SCHEMA_HEADER` |

A comment on the line above a block, which a reader does not see, says otherwise:

| Marker                   | Meaning                                           |
|--------------------------|---------------------------------------------------|
| <!-- output -->          | the block is part of what the last one printed    |
| <!-- quotes: PATH -->    | the block is part of that file                    |
| <!-- fails -->           | the sh or python block must exit with status 1    |
| <!-- not run: REASON --> | the block is left alone                           |

In a quotation or an output, `...` stands for any text, and the amount of white space is ignored.
"""

import importlib.util
import multiprocessing
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

from backendgen._cli.check import check
from manual_pages import ROOT, blocks

SCHEMA_HEADER = "schema_version: 1\nbackend: {name: acme}\nextends: numpy\n"

# `pip install` must leave the test environment alone; tests/packaging runs the real one. Without
# -e the package is copied, so a page cannot count on later edits that pip would not pick up.
_SHELL_PRELUDE = """\
trap 'env -0 > "$READER_STATE/environment"' EXIT
pip() {
  local project="${@: -1}"
  test "$1" = install
  test -f "$project/pyproject.toml"
  if [ "$2" = -e ]; then
    export PYTHONPATH="$(realpath "$project"):$PYTHONPATH"
  else
    cp -R "$project"/torch_* "$READER_STATE/site"
  fi
}
"""

# A process holds one backend, and importing PyTorch takes longer than most blocks. So each block
# is forked from a process that has imported PyTorch and no backend.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["torch", "torch._dynamo", "backendgen._cli.generate"])


class Reader:
    def __init__(self, scratch):
        self.state, self.folder = scratch / "state", scratch / "clone"
        self.output = ""
        (self.state / "site").mkdir(parents=True)
        for name in ("examples", "schemas"):
            shutil.copytree(ROOT / name, self.folder / name)
        (self.folder / "generated").symlink_to(ROOT / "generated")
        reference = Path(importlib.util.find_spec("torch_npy").origin).resolve().parents[1]
        self.environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PYTHONPATH": f"{self.state / 'site'}:{reference}",
            "READER_STATE": str(self.state),
        }

    def follow(self, page):
        found = blocks(page)
        commands = "".join(b.text for b in found if b.language == "sh" and b.marker != "not run")
        for block in found:
            try:
                self._take(block, commands)
            except Exception as error:
                error.add_note(f"In the block at {page}:{block.line}")
                raise

    def _take(self, block, commands):
        if block.marker == "not run":
            assert block.argument, "Say why the block is not run."
        elif block.marker == "output":
            _assert_part_of(block.text, self.output)
        elif block.marker == "quotes":
            _assert_part_of(block.text, (self.folder / block.argument).read_text(encoding="utf-8"))
        elif block.marker not in (None, "fails"):
            raise AssertionError(f"Unknown marker {block.marker!r}.")
        elif block.file_name:
            path = self.folder / block.file_name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(block.text, encoding="utf-8")
            if "schema_version" in block.text and block.file_name not in commands:
                check(path)
        elif block.language == "yaml":
            path = self.folder / "unnamed.yaml"
            header = "" if "schema_version" in block.text else SCHEMA_HEADER
            path.write_text(header + block.text, encoding="utf-8")
            check(path)
        else:
            self._run(block)

    def _run(self, block):
        runners = {"sh": self._run_shell, "python": self._run_python}
        assert block.language in runners, "Nothing checks this block. Give it a marker."
        status = runners[block.language](block.text)
        assert status == (1 if block.marker == "fails" else 0), f"Status {status}:\n{self.output}"
        printed = iter(self.output.splitlines())
        for line in re.findall(r"^ *print\(.*\)  # (.*)$", block.text, re.MULTILINE):
            assert line in printed, f"Did not print {line!r}:\n{self.output}"

    def _run_shell(self, text):
        finished = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", _SHELL_PRELUDE + text],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        self.output = finished.stdout
        variables = os.fsdecode((self.state / "environment").read_bytes()).split("\0")[:-1]
        self.environment = dict(variable.split("=", 1) for variable in variables)
        self.folder = Path(self.environment["PWD"])
        return finished.returncode

    def _run_python(self, text):
        script, log = self.state / "block.py", self.state / "output"
        script.write_text(text, encoding="utf-8")
        process = _PROCESSES.Process(
            target=_run_script, args=(script, log, self.folder, self.environment)
        )
        process.start()
        process.join()
        self.output = log.read_text(encoding="utf-8")
        return process.exitcode


def _run_script(script, log, folder, environment):
    os.chdir(folder)
    os.environ.update(environment)
    sys.path[:0] = [str(folder / entry) for entry in ["", *environment["PYTHONPATH"].split(":")]]
    with log.open("wb") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    multiprocessing.set_start_method(None, force=True)  # The default, as in a script.
    runpy.run_path(str(script), run_name="__main__")


def _assert_part_of(part, whole):
    pattern = ".*".join(re.escape(" ".join(piece.split())) for piece in part.split("..."))
    assert re.search(pattern, " ".join(whole.split())), f"Expected:\n{part}\nin:\n{whole}"
