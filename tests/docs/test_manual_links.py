from urllib.parse import unquote, urlsplit

import pytest
from manual_pages import PAGES, ROOT, anchors, links


def broken_links(page):
    broken = []
    for link in links(page):
        url = urlsplit(link)
        target = page.parent / unquote(url.path) if url.path else page
        if url.scheme:
            continue
        if not target.exists() or (url.fragment and url.fragment not in anchors(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    assert broken_links(ROOT / page) == []


def test_the_readme_lists_every_page():
    listed = {urlsplit(link).path for link in links(ROOT / "README.md")}
    assert [page for page in PAGES if page.startswith("docs/") and page not in listed] == []


def test_a_broken_link_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# The `a.b` key\n[1](#the-ab-key) [2](page.md#key) ![3](gone.png)\n")
    assert broken_links(page) == ["page.md#key", "gone.png"]
