"""A backend made by `init --driver`, and what a user is told when their driver is wrong."""

import json
import subprocess
from pathlib import Path

import pytest

# Importing torch is the slow part, so each attempt is a fork of one process that has done it.
ATTEMPTS = """
import json, os, sys, torch
for environment in json.loads(sys.argv[1]):
    if os.fork() == 0:
        os.environ.update(environment)
        try:
            import torch_acme
            print("available", torch.acme.is_available())
            x = torch.ones(2, device="acme")
            print("result", (x + x).tolist(), torch.acme.staging_counts().get("aten::add.Tensor"))
        except (ImportError, RuntimeError) as error:
            print(error)
        print("---", flush=True)
        os._exit(0)
    os.wait()
"""
ENTRY = "  add.Tensor: {device_kernel: {function: acme_add, dtypes: [float32]}}\n"
ADD = """
  float* to = (float*)((char*)out->memory + out->offset);
  const float* a = (const float*)((char*)self->memory + self->offset);
  const float* b = (const float*)((char*)other->memory + other->offset);
  for (int64_t i = 0; i < out->numel; ++i) to[i] = a[i] + alpha.real * b[i];
  return BG_OK;
"""


@pytest.fixture
def project(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("init", "acme", "--driver")
    with open("acme.yaml", "a") as schema:
        schema.write(ENTRY)
    cli("generate", "acme.yaml", "-o", "acme")
    return tmp_path / "acme"


def test_the_skeleton_passes_the_generated_tests(project, run_checks):
    assert "warning:" not in run_checks(project, "acme", ["driver", "device", "kernels"], [])


def test_the_generated_tests_catch_a_copy_that_drops_an_offset(project, python):
    driver = project / "torch_acme" / "driver" / "driver.c"
    driver.write_text(driver.read_text().replace(" + request->source_offset", ""))
    output = python(project, "-m", "pytest", "-q", project / "tests" / "test_driver.py", status=1)
    assert "::test_a_copy_at_offsets_changes_only_its_bytes" in output and "9 failed" in output


def test_built_libraries_are_loaded_or_refused_with_a_reason(project, cli, python):
    folder = project / "torch_acme" / "driver"
    driver, stub = (folder / "driver.c").read_text(), (folder / "kernels.c").read_text()
    table = "  return &driver;"
    count = "static BgStatus none(int32_t* n) { *n = 0; return BG_OK; }\nconst BgDriver*"
    variants = {
        "[2.0, 2.0] 1": (driver, stub),
        "[2.0, 2.0] None": (driver, stub.replace("  return BG_DECLINED;\n", ADD)),
        "does not export the device kernel acme_add": (driver, ""),
        "does not export bg_driver()": ("", stub),
        "is for version 7": (driver.replace("BG_DRIVER_VERSION", "7"), stub),
        "must set size": (driver.replace("sizeof(BgDriver)", "0"), stub),
        "must set allocate, free and copy": (driver.replace("= copy;", "= NULL;"), stub),
        "sets 1 of the 9": (driver.replace(table, f"driver.event_query = release;{table}"), stub),
        "available False\nThere is no device acme:0": (
            driver.replace("const BgDriver*", count).replace(
                table, f"driver.device_count = none;{table}"
            ),
            stub,
        ),
    }
    for index, sources in enumerate(variants.values()):
        command = ["c++", "-xc", "-shared", "-fPIC", f"-I{folder.with_name('_driver')}", "-"]
        subprocess.run(
            [*command, "-o", folder / f"{index}.so"], input="".join(sources).encode(), check=True
        )
    schema = Path("acme.yaml")
    schema.write_text(schema.read_text().replace("sources: [driver.c, kernels.c]", "library: $LIB"))
    cli("generate", schema, "-o", project)

    attempts = {text: {"LIB": f"{index}.so"} for index, text in enumerate(variants)}
    attempts["Cannot load the driver: absent.so"] = {"LIB": "absent.so"}
    attempts["needs the environment variable LIB"] = {}
    output = python(project, "-c", ATTEMPTS, json.dumps(list(attempts.values())))
    for expected, printed in zip(attempts, output.split("---")[:-1], strict=True):
        assert expected in printed
