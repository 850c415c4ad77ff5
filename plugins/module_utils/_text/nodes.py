"""A parsed text: each value with its place. Positions count characters, and an end is exclusive."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

from .._documents import MAX_DEPTH
from .errors import TextError, refusal

BOM = "\ufeff"
MERGE_KEY = "<<"
# A task reads and rewrites the same text several times.
CACHED_TEXTS = 4

_FILLER = re.compile(r"(?:[ \t\r\n]+|#[^\r\n]*)*")


class Notation(Enum):
    """How a value is written. A scalar's form has its YAML indicator as value."""

    PLAIN = ""
    SINGLE_QUOTED = "'"
    DOUBLE_QUOTED = '"'
    LITERAL = "|"
    FOLDED = ">"
    ALIAS = "*"
    FLOW = "flow"
    BLOCK = "block"


QUOTED = (Notation.SINGLE_QUOTED, Notation.DOUBLE_QUOTED)
BLOCK_SCALARS = (Notation.LITERAL, Notation.FOLDED)


@dataclass
class TextNode:
    """A value. It starts after its anchor and tag, and ends before any comment or line break."""

    value: Any
    form: Notation
    start: int
    end: int
    entries: Sequence[Entry] = ()
    tag: str | None = None
    has_alias: bool = False
    # What a map's merge key offers, including the keys that the map overrides.
    merged: dict[str, Any] | None = None

    @property
    def is_omitted(self) -> bool:
        return self.start == self.end

    def walk(self) -> Iterator[TextNode]:
        """This node, and all keys and values inside it, in the text's order."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            for entry in reversed(node.entries):
                waiting += [entry.node, entry.key] if entry.key else [entry.node]


class Entry(NamedTuple):
    """A key with its value, or a list item. `indicator_end` is just after the colon or the dash."""

    start: int
    indicator_end: int
    key: TextNode | None
    node: TextNode


def split_bom(text: str) -> tuple[str, str]:
    body = text.lstrip(BOM)
    return text[: len(text) - len(body)], body


def newline_of(text: str) -> str:
    return "\r\n" if text[: text.find("\n") + 1].endswith("\r\n") else "\n"


def line_start(text: str, position: int) -> int:
    return text.rfind("\n", 0, position) + 1


def next_line(text: str, position: int) -> int:
    return text.find("\n", position) + 1 or len(text)


def column_of(text: str, position: int) -> int:
    return position - line_start(text, position)


def match_end(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def skip_filler(text: str, position: int) -> int:
    """The next position that is neither white space nor a comment."""
    return match_end(_FILLER, text, position)


def too_deep(text: str, position: int) -> TextError:
    return refusal(text, position, f"is nested more than {MAX_DEPTH} levels deep", "Flatten the text")


def repeated_key(text: str, position: int) -> TextError:
    return refusal(text, position, "repeats a key", "Keep one of the two")
