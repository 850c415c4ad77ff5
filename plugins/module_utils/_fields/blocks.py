"""Blocks of lines in a text. A line has no key, so a block is known by its lines and by where it stands."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from .._text import braces
from . import expressions
from .items import Items
from .sections import TOP, AmbiguousSection, Outline, Section, indent_of, outline_of, plain


class Block(NamedTuple):
    """This is the `nth` of the `copies` of these lines. If their number changes, the line it comes `after` decides.

    A block that `replaces` a line stands for that line while the block itself is not there. One that has `within` is
    looked for only in that section, whatever its white space. One that has a line to stand `before` is to be removed.
    """

    lines: tuple[str, ...]
    after: str | None = None
    replaces: str | None = None  # This is a regular expression.
    nth: int = 0
    copies: int = 1
    within: tuple[Section, ...] | None = None
    before: str | None = None

    def find(self, items: Items) -> slice | None:
        starts = self.matches(items)
        if len(starts) == self.copies:
            return self._span(starts[self.nth])
        if len(starts) < self.copies and self.replaces:
            replaced = self._replaceable(items)
            return self._replaced(items, replaced[0]) if len(replaced) == 1 else None
        following = None if self.before is not None else self._following(starts, items)
        if following is None and len(starts) > self.copies:
            following = starts[self.nth]
        return None if following is None else self._span(following)

    def new_item(self) -> list[str]:
        return list(self.lines)

    def matches(self, items: Items) -> list[int]:
        if self.within is None:
            starts = items.positions(str, self.lines[0])
            return [start for start in starts if items.values[self._span(start)] == [*self.lines]]
        outline, opener, wanted = _outline(items), self.opener(items), list(map(plain, self.lines))
        starts = [] if opener is None else [line for line in outline.body(opener) if outline.parents[line] == opener]
        return [start for start in starts if outline.lines[self._span(start)] == wanted]

    def reads_as(self, lines: Any) -> bool:
        return isinstance(lines, list) and list(map(plain, lines)) == list(map(plain, self.lines))

    def opener(self, items: Items) -> int | None:
        """Return the line that opens the block's section, or None if that is gone or cannot be told."""
        with contextlib.suppress(AmbiguousSection):
            return _outline(items).locate(self.within or ())
        return None

    def is_ambiguous(self, items: Items) -> bool:
        try:
            _outline(items).locate(self.within or ())
        except AmbiguousSection:
            return True
        return False

    def new_index(self, items: Items) -> int:
        if anchors := self._positions(self.after, items):
            return anchors[0] + 1
        reach = self._reach(items)
        if not (self.within and reach):
            return len(items.values)
        if plain(items.values[reach[-1]]).startswith("}"):
            return reach[-1]
        # The blank lines and comments at the end of a section lead up to the next one.
        return 1 + max(line for line in reach if line == reach.start or items.values[line].strip()[:1] not in "#;")

    def counted(self, items: Items) -> Block:
        """Return the block as it is to be found in these lines, once it is there."""
        return self._placed(items)[0]

    def in_its_section(self, items: Items) -> Block:
        """Return the block with the sections around the place that it has in these lines, or is to have."""
        place, lines = self._placed(items)[1], list(items.values)
        lines[place] = self.lines
        return self.at(Items(lines), place.start)

    def at(self, items: Items, start: int) -> Block:
        """Return the block as the copy that starts at this line."""
        block = self._replace(within=_outline(items).sections_around(self._span(start)))
        starts = block.matches(items)
        return block._replace(nth=starts.index(start), copies=len(starts))

    def without_marks(self, lines: Collection[str]) -> Block:
        """Return the block for a file that has lost these lines, which then no longer tell its sections apart."""
        gone = set(map(plain, lines))
        kept = (
            each._replace(marks=tuple(mark for mark in each.marks if mark not in gone)) for each in self.within or ()
        )
        return self._replace(within=tuple(kept)) if self.within else self

    def with_neighbours(self, items: Items) -> Block:
        """Return a block that is about to be removed, with the lines around it."""
        if self.within is None or not (place := self.find(items)):
            return self
        after = items.values[place.start - 1] if place.start else None
        return self._replace(after=after, before=next(iter(items.values[place.stop :]), ""))

    def former_index(self, items: Items, at: int) -> int:
        """Return where a removed block belongs: between its neighbours, or beside one, and near its old index."""
        behind = {line + 1 for line in self._positions(self.after, items)} if self.after is not None else {0}
        ahead = set(self._positions(self.before, items))
        gaps = [gaps for gaps in (behind & ahead, behind, ahead) if gaps]
        # A line that stands once says more than one that repeats, such as a closing brace.
        fewest = sorted(gaps, key=len)[0] if gaps else {self.new_index(items)}
        return min(fewest, key=lambda gap: abs(gap - at))

    def as_indented_now(self, lines: Sequence[str], items: Items) -> list[str]:
        """Return lines that the block has displaced, indented anew if the owner has done that to the file."""
        then, place = indent_of(next(filter(str.strip, lines), "")), self.find(items)
        pairs = [(self.lines[0], items.values[place.start])] if place else []
        for old in () if place else filter(None, (self.after, self.before)):
            pairs += [(old, items.values[line]) for line in self._positions(old, items)[:1]]
        changes = {indent_of(old): indent_of(new) for old, new in pairs if old.strip()}
        old = min(changes, key=lambda indent: (indent != then, -len(indent)), default="")
        if changes.get(old, old) == old:
            return list(lines)
        return [changes[old] + line[len(old) :] if line.strip() and line.startswith(old) else line for line in lines]

    def _placed(self, items: Items) -> tuple[Block, slice]:
        """Return the counted block, and the lines that it has, or is to take the place of."""
        starts = self.matches(items)
        if self.replaces:
            replaced = self._replaceable(items)
            holding = [start for start in starts if all(start <= line < self._span(start).stop for line in replaced)]
            present, end = min(holding, default=None), len(items.values)
            place = self._replaced(items, replaced[0]) if replaced else slice(end, end)
        else:
            present = max(starts, default=None) if self.after is None else self._following(starts, items)
            place = slice(self.new_index(items), self.new_index(items))
        if present is not None:
            return self._replace(nth=starts.index(present), copies=len(starts)), self._span(present)
        return self._replace(nth=sum(start < place.start for start in starts), copies=len(starts) + 1), place

    def _reach(self, items: Items) -> range:
        """Return the lines of the block's section, with the one that opens it."""
        if not self.within:
            return range(len(items.values))
        opener = self.opener(items)
        return range(0) if opener in (None, TOP) else range(opener or 0, _outline(items).body(opener or 0).stop)

    def _positions(self, line: str | None, items: Items) -> list[int]:
        if line is None or self.within is None:
            return [] if line is None else items.positions(str, line)
        reach = self._reach(items)
        return [position for position in items.positions(plain, plain(line)) if position in reach]

    def _replaceable(self, items: Items) -> list[int]:
        reach = self._reach(items)
        with contextlib.suppress(expressions.SlowExpression):  # A task that names the block says so.
            return [line for line in expressions.matching(str(self.replaces), items.values) if line in reach]
        return []

    def _following(self, starts: list[int], items: Items) -> int | None:
        """Return the copy right behind the line `after`, or further down in the same indented section."""
        for anchor in self._positions(self.after, items):
            if (start := min((start for start in starts if start > anchor), default=None)) is not None:
                indent = len(indent_of(next(filter(str.strip, items.values[self._span(start)]), "")))
                between = items.values[anchor + 1 : start]
                if all(0 < indent <= len(indent_of(line)) or not line.strip() for line in between):
                    return start
        return None

    def _replaced(self, items: Items, line: int) -> slice:
        """Return the whole block that this line opens, unless the new lines leave one open themselves."""
        return braces.block_at(items.values, line) if braces.are_balanced(self.lines) else slice(line, line + 1)

    def _span(self, start: int) -> slice:
        return slice(start, start + len(self.lines))


def _outline(items: Items) -> Outline:
    return outline_of(tuple(items.values))
