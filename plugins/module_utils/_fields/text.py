"""A file inside a string, which a path goes through as it does through a map or a list."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

from .._collector import collector_paused
from .._text import json_text, line_text, yaml_text
from .._text.errors import TextError
from .._text.nodes import CACHED_TEXTS
from . import flags
from .values import ABSENT, UNREADABLE

LINES = "lines"
# This is no file, but the value of a flag, which a path enters from the flag's words.
COMMAS = "commas"
FORMATS: dict[str, Any] = {"yaml": yaml_text, "json": json_text, LINES: line_text}


class Text(NamedTuple):
    """The segment that leads from a string to what it says. A text with no content says nothing, and is ABSENT."""

    format: str
    kind: str = "text"  # keeps it unequal to other segments, as tuples compare by content

    @property
    def holder(self) -> type:
        """Return the type of the value that has the text."""
        return list if self.format == COMMAS else str

    @property
    def is_nested(self) -> bool:
        """Say whether the text can have maps and lists in it."""
        return self.format not in (LINES, COMMAS)

    def read(self, text: Any) -> Any:
        if self.format == COMMAS:
            return flags.list_entries(text) or ABSENT
        value = _read_again(self.format, id(text), text)
        return UNREADABLE if isinstance(value, TextError) else ABSENT if value is None else value

    def problem(self, text: str) -> TextError | None:
        """Why a text is UNREADABLE."""
        value = _read(self.format, text)
        return value if isinstance(value, TextError) else None

    def write(self, text: Any, value: Any) -> Any:
        if self.format == COMMAS:
            return flags.with_list_entries(text, [] if value is ABSENT else value)
        with collector_paused():
            return str(FORMATS[self.format].rewrite(text, None if value is ABSENT else value))


@functools.lru_cache(maxsize=CACHED_TEXTS)
def _read_again(format_name: str, _identity: int, text: str) -> Any:
    """Know a string by its identity, as comparing it with an equal one takes as long as it is."""
    return _read(format_name, text)


@functools.lru_cache(maxsize=CACHED_TEXTS)
def _read(format_name: str, text: str) -> Any:
    try:
        with collector_paused():
            return FORMATS[format_name].read(text)
    except TextError as error:
        return error
