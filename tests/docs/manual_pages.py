"""The manual's pages, parsed into code blocks, links and anchors."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted(
    path.relative_to(ROOT).as_posix()
    for pattern in ("README.md", "docs/**/*.md", "examples/*/README.md")
    for path in ROOT.glob(pattern)
)

_MARKER = re.compile(r"<!-- ([a-z ]+?)(?:: (.+))? -->\s*", re.DOTALL)
_FILE_NAME = re.compile(r"(?:#|//|/\*|\{#) ([\w./-]+\.\w+)(?: \*/| #\})?\n")


@dataclass(frozen=True)
class Block:
    line: int
    language: str
    text: str
    marker: str | None
    argument: str | None

    @property
    def file_name(self):
        match = _FILE_NAME.match(self.text)
        return match and match[1]


def blocks(page):
    found = []
    for before, token in pairwise([None, *_tokens(page)]):
        if token.type in ("fence", "code_block"):
            match = before and before.type == "html_block" and _MARKER.fullmatch(before.content)
            marker, argument = match.groups() if match else (None, None)
            found.append(Block(token.map[0] + 1, token.info, token.content, marker, argument))
    return found


def links(page):
    return [
        child.attrs["href" if child.type == "link_open" else "src"]
        for token in _tokens(page)
        for child in token.children or ()
        if child.type in ("link_open", "image")
    ]


def anchors(page):
    """The anchors that GitHub gives the headings."""
    titles = Counter(
        "".join(child.content for child in inline.children)
        for opening, inline in pairwise(_tokens(page))
        if opening.type == "heading_open"
    )
    return {
        re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") + (f"-{index}" if index else "")
        for title, count in titles.items()
        for index in range(count)
    }


def _tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))
