"""Keep a long text as its differences from another, so that a record need not hold a whole file."""

from __future__ import annotations

import difflib
import itertools
from dataclasses import dataclass

from ..._text.line_text import shared_ends


@dataclass(frozen=True)
class Splices:
    """Each part replaces the characters from a start to a stop."""

    parts: tuple[tuple[int, int, str], ...]

    @classmethod
    def between(cls, source: str, result: str) -> Splices:
        old, new = source.splitlines(keepends=True), result.splitlines(keepends=True)
        offsets = [0, *itertools.accumulate(map(len, old))]
        parts = []
        for tag, start, stop, new_start, new_stop in difflib.SequenceMatcher(None, old, new).get_opcodes():
            if tag != "equal":
                parts.append(_trimmed(offsets[start], "".join(old[start:stop]), "".join(new[new_start:new_stop])))
        return cls(tuple(parts))

    def applied_to(self, source: str) -> str:
        for start, stop, text in reversed(self.parts):
            source = source[:start] + text + source[stop:]
        return source


def _trimmed(offset: int, old: str, new: str) -> tuple[int, int, str]:
    """Cut off what both sides share, since a whole file can be one line."""
    head, tail = shared_ends(old, new)
    return offset + head, offset + len(old) - tail, new[head : len(new) - tail]
