"""Blocks of lines in a text. A line has no key, so a block is known by its lines and by where it stands."""

from __future__ import annotations

import re
from typing import NamedTuple

from .._text import braces
from .items import Items


class Block(NamedTuple):
    """The `nth` of the `copies` of these lines. Where that number has changed, the line that it comes `after` decides.

    A block that `replaces` a line stands for that line while the block itself is not there.
    """

    lines: tuple[str, ...]
    after: str | None = None
    replaces: str | None = None  # a regular expression
    nth: int = 0
    copies: int = 1

    def find(self, items: Items) -> slice | None:
        starts = self.matches(items)
        if len(starts) == self.copies:
            return self._span(starts[self.nth])
        if len(starts) < self.copies and self.replaces:
            replaced = matching(self.replaces, items)
            return self._replaced(items, replaced[0]) if len(replaced) == 1 else None
        following = self._following(starts, items)
        if following is None and len(starts) > self.copies:
            following = starts[self.nth]
        return None if following is None else self._span(following)

    def new_item(self) -> list[str]:
        return list(self.lines)

    def matches(self, items: Items) -> list[int]:
        return [
            start for start in items.positions(str, self.lines[0]) if items.values[self._span(start)] == [*self.lines]
        ]

    def new_index(self, items: Items) -> int:
        anchors = [] if self.after is None else items.positions(str, self.after)
        return anchors[0] + 1 if anchors else len(items.values)

    def counted(self, items: Items) -> Block:
        """As it is to be found in these lines, once it is there."""
        starts = self.matches(items)
        if self.replaces:
            replaced = matching(self.replaces, items)
            holding = [start for start in starts if all(start <= line < self._span(start).stop for line in replaced)]
            present, index = min(holding, default=None), min(replaced, default=len(items.values))
        else:
            present = max(starts, default=None) if self.after is None else self._following(starts, items)
            index = self.new_index(items)
        if present is not None:
            return self._replace(nth=starts.index(present), copies=len(starts))
        return self._replace(nth=sum(start < index for start in starts), copies=len(starts) + 1)

    def _following(self, starts: list[int], items: Items) -> int | None:
        """The copy right behind the line `after`, or further down in the same indented section."""
        indent = _indent(next(filter(str.strip, self.lines), ""))
        for anchor in [] if self.after is None else items.positions(str, self.after):
            start = min((start for start in starts if start > anchor), default=None)
            between = items.values[anchor + 1 : start]
            if start is not None and all(0 < indent <= _indent(line) or not line.strip() for line in between):
                return start
        return None

    def _replaced(self, items: Items, line: int) -> slice:
        """Lines that leave no block open take the place of the whole block that this line opens."""
        return braces.block_at(items.values, line) if braces.are_balanced(self.lines) else slice(line, line + 1)

    def _span(self, start: int) -> slice:
        return slice(start, start + len(self.lines))


def matching(expression: str, items: Items) -> list[int]:
    search = re.compile(expression).search
    return [position for position, line in enumerate(items.values) if isinstance(line, str) and search(line)]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
