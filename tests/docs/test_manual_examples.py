import pytest
from manual_pages import PAGES, ROOT, blocks
from manual_reader import Reader

# These load the operator database, compile, or start several processes.
SLOW = {
    "docs/chip/conformance.md",
    "docs/chip/npu.md",
    "docs/chip/start.md",
    "docs/chip/tools.md",
    "docs/library/start.md",
    "docs/training.md",
}


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.slow] * (page in SLOW))
        for page in PAGES
        if any(block.marker != "not run" for block in blocks(ROOT / page))
    ],
)
def test_examples_work(page, tmp_path):
    Reader(tmp_path).follow(ROOT / page)
