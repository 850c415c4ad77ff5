"""Find the section of a file that some lines stand in, also after its owner has moved, indented or added to it.

A section is a block in braces, or else what follows a [header], or else the lines that are indented below another.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

from .._text import braces

TOP = -1
_MARKS = 4
_HEADER = re.compile(r"\[[^,]+\]( [#;].*)?")


class Section(NamedTuple):
    """This is the `nth` of the `copies` that start with the line `opener`. Its `marks` are lines that set it apart."""

    opener: str
    marks: tuple[str, ...]
    nth: int
    copies: int


class AmbiguousSection(Exception):
    """Nothing tells which of several sections is meant."""


def plain(line: str) -> str:
    """Return what a line says, whatever its white space."""
    return " ".join(line.split())


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


class Outline:
    """An outline knows, for each line of a file, the line that opens its section."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.lines, levels = list(map(plain, lines)), _levels(lines)
        self.parents: list[int] = []
        self._ends, openers = {TOP: len(lines)}, [TOP]
        for position, level in enumerate(levels):
            while len(openers) > 1 and levels[openers[-1]] >= level:
                self._ends[openers.pop()] = position
            self.parents.append(openers[-1])
            openers.append(position)
        self._ends.update(dict.fromkeys(openers, len(lines)))

    def body(self, opener: int) -> range:
        return range(opener + 1, self._ends[opener])

    def opens_section(self, line: int) -> bool:
        return bool(self.body(line)) or bool(_HEADER.fullmatch(self.lines[line]))

    def sections_around(self, own: slice) -> tuple[Section, ...]:
        """Return the sections that these lines stand in, the outermost first."""
        return self.sections_to(self.parents[own.start], own)

    def sections_to(self, opener: int, own: slice = slice(0, 0)) -> tuple[Section, ...]:
        """Return the sections down to the one that this line opens. The lines `own` set none of them apart."""
        found = []
        while opener != TOP:
            alike = self._opening(self.lines[opener], self.parents[opener])
            theirs = {self.lines[line] for other in alike if other != opener for line in self.body(other)}
            inside = (self.lines[line] for line in self.body(opener) if not own.start <= line < own.stop)
            marks = [line for line in dict.fromkeys(inside) if line not in theirs and re.search(r"\w", line)]
            found.append(Section(self.lines[opener], tuple(marks[:_MARKS]), alike.index(opener), len(alike)))
            opener = self.parents[opener]
        return tuple(reversed(found))

    def locate(self, sections: Sequence[Section]) -> int | None:
        """Return the line that opens the innermost section, or None if that is gone."""
        opener: int | None = TOP
        for section in sections:
            opener = None if opener is None else self._inside(opener, section)
        return opener

    def _inside(self, parent: int, section: Section) -> int | None:
        alike = self._opening(section.opener, parent)
        if len(alike) == section.copies == 1:
            return alike[0]
        # A section whose first line has changed is still known by most of its marks.
        candidates = alike or [line for line in self.body(parent) if self.parents[line] == parent]
        marks = set(section.marks)
        hits = {each: len(marks.intersection(self.lines[line] for line in self.body(each))) for each in candidates}
        most = max(hits.values(), default=0)
        best = [each for each in candidates if hits[each] == most]
        has_no_newcomer = len(alike) == section.copies
        if len(best) == 1 and most and (has_no_newcomer or 2 * most >= len(marks)):
            return best[0]
        if has_no_newcomer and alike[section.nth] in best:
            return alike[section.nth]
        if not alike or (marks and not most and len(alike) < section.copies):
            return None
        raise AmbiguousSection

    def _opening(self, text: str, parent: int) -> list[int]:
        return [line for line in self.body(parent) if self.lines[line] == text and self.parents[line] == parent]


@functools.lru_cache(maxsize=8)
def outline_of(lines: tuple[str, ...]) -> Outline:
    return Outline(lines)


def _levels(lines: Sequence[str]) -> list[int]:
    """Return a number for each line, which is higher than that of the line that opens its section."""
    depths = [0, *braces.depths(lines)]
    if any(depths) and min(depths) == depths[-1] == 0:
        return depths[:-1]
    headers = [bool(_HEADER.fullmatch(plain(line))) for line in lines]
    if any(headers):
        return [int(not is_header and position > headers.index(True)) for position, is_header in enumerate(headers)]
    levels = [0]
    for line in reversed(lines):  # A blank line or a comment goes with the line below it.
        levels.append(len(indent_of(line)) if line.strip()[:1] not in ("", "#") else levels[-1])
    return levels[:0:-1]
