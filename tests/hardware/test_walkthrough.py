"""docs/hardware.md quotes the real files."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "hardware.md").read_text()


def test_each_quotation_is_in_its_file(ocl_project):
    quotations = re.findall(r"<!-- quotes: (\S+) -->\n```\w+\n(.*?)```", PAGE, re.DOTALL)
    assert len(quotations) == PAGE.count("<!-- quotes") > 0
    for name, text in quotations:
        assert text in (ROOT / name.replace("build/ocl", str(ocl_project))).read_text(), name


def test_the_line_counts_are_true():
    files = [ROOT / "schemas" / "ocl.yaml", *(ROOT / "schemas" / "ocl").iterdir()]
    counts = {f"`{path.relative_to(ROOT)}`": len(path.read_text().splitlines()) for path in files}
    counts["all that the backend's owner wrote"] = sum(counts.values())
    for name, count in counts.items():
        assert f"| {name} | {count} |" in PAGE


def test_the_example_prints_what_its_comment_says(ocl_project, python):
    (example,) = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    assert example.rpartition("# ")[2] in python(ocl_project, "-c", example)
