"""docs/chip/opencl.md counts the real files."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/chip/opencl.md").read_text()


def test_the_line_counts_are_true():
    files = [ROOT / "schemas" / "ocl.yaml", *(ROOT / "schemas" / "ocl").iterdir()]
    counts = {f"`{path.relative_to(ROOT)}`": len(path.read_text().splitlines()) for path in files}
    counts["all that the backend's owner wrote"] = sum(counts.values())
    for name, count in counts.items():
        assert f"| {name} | {count} |" in PAGE
