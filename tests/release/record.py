"""Have the release write checkpoint.pt and report.json, so that tests need not build it."""

import tempfile
from pathlib import Path

from old_project import HERE, Release, python, replace, write

SAVE = """
import sys, torch, torch_acme
weight = torch.arange(6.0).reshape(2, 3).to("acme")
torch.acme.set_metadata(weight, tiling="blocked", bank=3)
torch.manual_seed(7)
torch.rand(5, device="acme")
state = torch.acme.get_rng_state()
drawn_next = torch.rand(5, device="acme").cpu()
torch.save({"weight": weight, "state": state, "drawn_next": drawn_next}, sys.argv[1])
"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        release = Release(home / "release")
        release.make_overlay(home)
        # A custom header would change the C++ sources, and cost a second build of the bridge.
        write(home / "overlay/_partials/header.jinja", '{% include "builtin/_partials/header" %}')
        release.make_project(home, "--templates", "overlay")
        python("-c", SAVE, HERE / "checkpoint.pt", cwd=home, path=["acme"])
        # Break `neg`, so that the report has a failure that a later --rerun finds fixed.
        replace(home / "acme/torch_acme/driver/kernels.c", "= -values", "= values")
        selection = ("--op", "neg,tanh,cos,sin", "--check", "forward", "--jobs", "1")
        command = ("conform", "torch_acme", *selection, "--json", HERE / "report.json")
        release.run(*command, cwd=home, path=["acme"], status=1)
