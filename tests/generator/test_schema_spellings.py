"""A schema as people really save it gives the same project as a clean one."""

import json
import re

import jsonschema
import pytest
import yaml

CLEAN = """\
schema_version: 1
backend:
  name: acme
  devices: 2
ops:
  sin:
    description: Größe, 大小
    expr: np.sin(self)
    dtypes: [float16, float32]
    widen: false
  cos:
    kernel: waves.cosine
    dtypes: [float16, float32]
    widen: false
  add.Tensor:
    expr: self + alpha * other
    inplace_safe: true
"""
ANCHORED = """\
schema_version: 1
vars:
  narrow: &narrow {dtypes: &dtypes [float16, float32], widen: false, expr: null}
  wide: &wide {widen: true}
backend: {name: acme, devices: 2}
ops:
  sin: {description: "Größe, 大小", expr: np.sin(self), <<: [*narrow, *wide]}
  cos: {kernel: waves.cosine, dtypes: *dtypes, widen: false}
  add.Tensor: {expr: self + alpha * other, inplace_safe: true}
"""
SPELLINGS = {
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-be"),
    "utf-16-le with no mark": CLEAN.encode("utf-16-le"),
    "utf-32": CLEAN.encode("utf-32"),
    "comments": "# top\n" + CLEAN.replace("\n", "  # why\n\n"),
    "document marks": f"%YAML 1.1\n---\n{CLEAN}...\n",
    "trailing document mark": f"---\n{CLEAN}---\n",
    "quoted numbers": CLEAN.replace(": 1\n", ': "1"\n').replace(": 2\n", ": '2'\n"),
    "yes and off": CLEAN.replace("true", "yes").replace("false", "Off"),
    "quoted truth": CLEAN.replace("true", '"on"'),
    "aten::": CLEAN.replace("  sin:", "  aten::sin.default:").replace("  add.", "  aten::add."),
    "other forms": CLEAN.replace("  sin:", "  sin.out:").replace("add.Tensor", "add_.Tensor"),
    "dtypes": CLEAN.replace("[float16, float32]", "[torch.float32, half, float]"),
    "block scalar": CLEAN.replace("expr: self + a", "expr: |\n      self +\n        a"),
    "anchors": ANCHORED,
    "json": json.dumps(yaml.safe_load(CLEAN), indent=2),
}


def without_line_numbers(files):
    del files["backendgen-manifest.json"]
    return {name: re.sub(rb"acme\.yaml:\d+", b"", data) for name, data in files.items()}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spelling_does_not_change_the_output(work, spelling):
    work.write("acme.yaml", CLEAN)
    work.generate()
    before = without_line_numbers(work.snapshot())
    work.write("acme.yaml", SPELLINGS[spelling])
    work.generate()
    assert without_line_numbers(work.snapshot()) == before


def test_the_folder_does_not_change_the_output(work):
    for folder, line_end in (("plain", "\n"), ("mes schémas (2)", "\r\n")):
        work.write(f"{folder}/acme.yaml", CLEAN)
        work.write(f"{folder}/kernels/waves.py", f"def cosine(x):{line_end}    ...".encode())
        assert work.run("generate", f"{folder}/acme.yaml", "-o", f"{folder}/out").status == 0
    assert "torch_acme/_kernels/local/waves.py" in work.snapshot("plain/out")
    assert work.snapshot("plain/out") == work.snapshot("mes schémas (2)/out")


@pytest.mark.parametrize(
    ("written", "size"), [("2GiB", 2**31), ("1.5 MB", 1_500_000), ("4_096", 4096), ("'7'", 7)]
)
def test_capacity(work, written, size):
    work.write("acme.yaml", f"schema_version: 1\nbackend: {{name: acme, capacity: {written}}}")
    context = json.loads(work.run("templates", "context", "acme.yaml").out)
    assert context["backend"]["capacity"] == size


def test_the_json_schema_knows_the_format(work, repository):
    assert work.run("init", "acme").status == 0
    link = work.read("acme.yaml").splitlines()[0].partition("$schema=")[2]
    described = json.loads(work.read(link))
    jsonschema.Draft7Validator.check_schema(described)
    validator = jsonschema.Draft7Validator(described)
    built_in = (*repository.glob("schemas/*.yaml"), *repository.glob("schemas/numpy/*.yaml"))
    for path in (work.root / "acme.yaml", *built_in):
        validator.validate(yaml.load(path.read_bytes(), yaml.CSafeLoader))
    for mistake in (CLEAN.replace("widen", "wide"), CLEAN.replace("float16", "float15")):
        assert not validator.is_valid(yaml.safe_load(mistake))
