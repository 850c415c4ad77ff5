"""Cut the bytes of entries out of a YAML or JSON text, and put them back after its owner has changed the rest."""

from __future__ import annotations

import bisect
import itertools
import re
from collections.abc import Mapping
from typing import NamedTuple, Union

from . import yaml_text
from .errors import TextError
from .nodes import BLOCK_SCALARS, Entry, Notation, TextNode, column_of, line_start, newline_of, next_line, split_bom
from .values import same
from .yaml_block import entry_end

# These are the keys and positions that lead to an entry.
EntryPath = tuple[Union[str, int], ...]
_LINE_BREAK = re.compile(r"\r?\n")


class Excerpt(NamedTuple):
    """An excerpt holds an entry as its owner wrote it. Only one that was removed has the last three fields."""

    entry: str
    indent: int  # Its later lines are indented from this column.
    value: tuple[int, int] | None  # This is where a value that is no block stands in `entry`, with its tag.
    after: str | None = None  # This is the key before it in its map.
    before: str | None = None  # This is the key after it.
    above: str | None = None  # This is the comment or blank line above it, which stayed in the text.


class Source:
    """A source is a parsed text whose entries can be cut or put back."""

    def __init__(self, text: str) -> None:
        self._bom, self._text = split_bom(text)
        self._root = yaml_text.root_of(self._text)
        self._keys: dict[int, dict[str, int]] = {}

    def cut(self, path: EntryPath, is_removed: bool) -> Excerpt | None:
        """Return the entry, or None if it comes from a merge key or an alias, and so has no bytes here."""
        if not (found := self._find(path)):
            return None
        (parent, position), text = found, self._text
        entry = parent.entries[position]
        value = (entry.indicator_end - entry.start, entry.node.end - entry.start) if _is_inline(entry) else None
        excerpt = Excerpt(text[entry.start : self._end(parent, entry, is_removed)], self._indent(parent, entry), value)
        if not is_removed:
            return excerpt
        start = line_start(text, entry.start)
        above = text[line_start(text, start - 1) : start] if start else "none"
        after, before = (_key_at(parent, position + step) for step in (-1, 1))
        return excerpt._replace(after=after, before=before, above=above.strip() if _is_filler(above) else None)

    def pasted(self, excerpts: Mapping[EntryPath, tuple[Excerpt, bool]]) -> str:
        """Return the text with these entries in their old bytes. Each comes with whether it had been removed."""
        found = [(*place, *excerpts[path]) for path in excerpts if (place := self._find(path))]
        pieces, done = [], 0
        for parent, position, excerpt, was_removed in sorted(found, key=lambda each: each[0].entries[each[1]].start):
            entry = parent.entries[position]
            if excerpt.value and _is_inline(entry) and not was_removed:  # The owner's comment on its line stays.
                start, end, old = entry.indicator_end, entry.node.end, excerpt.entry[slice(*excerpt.value)]
            else:
                start, end, old = entry.start, self._end(parent, entry, was_removed), excerpt.entry
            pieces += [self._text[done:start], self._shifted(old, self._indent(parent, entry) - excerpt.indent)]
            done = end
        text = "".join([*pieces, self._text[done:]])
        removed = {path: excerpt.above for path, (excerpt, was_removed) in excerpts.items() if was_removed}
        text = Source(text)._among_comments(removed) if removed else text
        if not same(yaml_text.root_of(text).value, self._root.value):
            raise TextError("would read as another value with its old bytes")
        return self._bom + text

    def _among_comments(self, above: Mapping[EntryPath, str | None]) -> str:
        """Move each entry that has come back below the line that stood above it, or else above all comments."""
        text, moves = self._text, []
        lines = re.findall(r"[^\n]*\n|[^\n]+", text)
        starts = [0, *itertools.accumulate(map(len, lines[:-1]))]
        for path in above:
            if (found := self._find(path)) and found[0].form is Notation.BLOCK:
                parent, position = found
                entry = parent.entries[position]
                if not text[line_start(text, entry.start) : entry.start].strip():
                    floor = parent.entries[position - 1].node.end if position else entry.start
                    top, first, last = (bisect.bisect(starts, at) - 1 for at in (floor, entry.start, entry.node.end))
                    moves.append((first, last + 1, min(top + 1, first), above[path]))
        for first, stop, top, line_above in sorted(moves, key=lambda move: -move[0]):
            bottom = stop
            while bottom < len(lines) and _is_filler(lines[bottom]) and lines[bottom].endswith("\n"):
                bottom += 1
            gap = [*lines[top:first], *lines[stop:bottom]]
            index = next((at for at, line in enumerate(gap, 1) if line.strip() == line_above), 0)
            if lines[stop - 1].endswith("\n") and all(map(_is_filler, gap)):
                lines[top:bottom] = [*gap[:index], *lines[first:stop], *gap[index:]]
        return "".join(lines)

    def _find(self, path: EntryPath) -> tuple[TextNode, int] | None:
        node, found = self._root, None
        for step in path:
            if id(node) not in self._keys:
                self._keys[id(node)] = {entry.key.value: at for at, entry in enumerate(node.entries) if entry.key}
            position = self._keys[id(node)].get(step) if isinstance(step, str) else step
            if position is None or position >= len(node.entries):
                return None
            found, node = (node, position), node.entries[position].node
        return found

    def _end(self, parent: TextNode, entry: Entry, is_removed: bool) -> int:
        """Return where an entry ends, before its last line break. A removal leaves the comments below it behind."""
        if parent.form is not Notation.BLOCK:
            return entry.node.end
        text = self._text
        end = next_line(text, entry.node.end) if is_removed else entry_end(text, entry, column_of(text, entry.start))
        return end - (2 if text.endswith("\r\n", 0, end) else text.endswith("\n", 0, end))

    def _indent(self, parent: TextNode, entry: Entry) -> int:
        lead = self._text[line_start(self._text, entry.start) : entry.start]
        return len(lead) if parent.form is Notation.BLOCK else len(lead) - len(lead.lstrip())

    def _shifted(self, old: str, columns: int) -> str:
        first, *rest = _LINE_BREAK.split(old)
        moved = (
            line and (" " * columns + line if columns >= 0 else line.removeprefix(" " * -columns)) for line in rest
        )
        is_as_it_was = not columns and newline_of(old) == newline_of(self._text)
        return old if is_as_it_was else newline_of(self._text).join([first, *moved])


def _key_at(node: TextNode, position: int) -> str | None:
    key = node.entries[position].key if 0 <= position < len(node.entries) else None
    return key.value if key else None


def _is_inline(entry: Entry) -> bool:
    return entry.node.form not in (Notation.BLOCK, *BLOCK_SCALARS)


def _is_filler(line: str) -> bool:
    return line.strip()[:1] in ("", "#")
