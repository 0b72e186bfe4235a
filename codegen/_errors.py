"""Errors in a user's input, with their source locations and suggested fixes."""

import difflib
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

_EXCERPT_WIDTH = 120
# A suggestion compares the word with every operator, which takes milliseconds. Past this many
# problems, no more suggestions are made.
_MOST_SUGGESTIONS = 100


class BackendgenError(Exception):
    """Bad input. The command line prints the message and exits with status 1."""


@dataclass(frozen=True, eq=False)
class Source:
    """A file that was read."""

    path: Path
    lines: tuple[str, ...] = field(repr=False)


class Location(NamedTuple):
    """A span within one line. Lines and columns count from 1."""

    source: Source
    line: int = 1
    column: int = 1
    width: int = 1

    def __str__(self) -> str:
        return f"{self.source.path}:{self.line}:{self.column}"

    def excerpt(self) -> str:
        """The source line, with this span underlined."""
        if self.line > len(self.source.lines):
            return ""
        start = max(0, self.column - _EXCERPT_WIDTH + 20)
        text = self.source.lines[self.line - 1][start : start + _EXCERPT_WIDTH]
        text = "".join(char if char.isprintable() else " " for char in text).rstrip()
        indent = self.column - 1 - start
        marks = "^" * max(1, min(self.width, len(text) - indent))
        return f"{self.line:5} | {text}\n      | {' ' * indent}{marks}"


@dataclass(frozen=True)
class Problem:
    location: Location
    what: str
    fix: str

    def __str__(self) -> str:
        parts = (f"{self.location}: {self.what}", self.location.excerpt(), self.fix)
        return "\n".join(part for part in parts if part)


class InputError(BackendgenError):
    """One or more located problems in a schema or a template."""

    def __init__(self, *problems: Problem) -> None:
        self.problems = problems
        count = [f"{len(problems)} errors."] if len(problems) > 1 else []
        super().__init__("\n\n".join([*map(str, problems), *count]))


class Problems:
    """Collects problems, so that a user sees all of them in one run."""

    def __init__(self) -> None:
        self._found: dict[Problem, None] = {}

    def __len__(self) -> int:
        return len(self._found)

    def __iter__(self) -> Iterator[Problem]:
        return iter(sorted(self._found, key=_reading_order))

    def add(self, location: Location, what: str, fix: str) -> None:
        self._found[Problem(location, what, fix)] = None

    def extend(self, error: InputError) -> None:
        self._found.update(dict.fromkeys(error.problems))

    def unknown(
        self, location: Location, noun: str, word: str, known: Iterable[str], home: str = ""
    ) -> None:
        """Report a word that is not in `known`, and suggest the nearest one or list them all.

        `home` is the schema key under which the user can define such words.
        """
        choices = list(known)
        no_choice = f"Define it under '{home}'." if home else "Remove it."
        listing = f"Choose from: {', '.join(choices)}." if choices else no_choice
        self.add(location, f"unknown {noun} {quoted(word)}", self.nearest(word, choices) or listing)

    def nearest(self, word: str, known: Iterable[str]) -> str:
        return did_you_mean(word, known) if len(self) < _MOST_SUGGESTIONS else ""

    def raise_if_any(self) -> None:
        if self._found:
            raise InputError(*self)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or nothing if none is near."""
    spellings = {choice.lower(): choice for choice in known}
    word = unicodedata.normalize("NFKC", word[:200]).lower()
    matches = difflib.get_close_matches(word, spellings, n=1, cutoff=0.7)
    return f"Did you mean '{spellings[matches[0]]}'?" if matches else ""


def quoted(text: str) -> str:
    """A user's text, cut to a length that suits a message."""
    return repr(text if len(text) <= 80 else text[:77] + "...")


def _reading_order(problem: Problem) -> tuple[str, int, int]:
    return str(problem.location.source.path), problem.location.line, problem.location.column
