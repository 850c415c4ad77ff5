"""Write a path as the pointer that a user would."""

from __future__ import annotations

from typing import Any

from .blocks import Block
from .flags import Flag, FlagName, ListEntry
from .paths import Path, Segment
from .segments import Key, UnkeyedItem, Value
from .text import Text
from .values import canonical, is_scalar


def escape(token: str) -> str:
    return token.replace("~", "~0").replace("/", "~1")


def render(path: Path) -> str:
    return "".join("/" + escape(_token(segment)) for segment in path if not isinstance(segment, Text))


def render_in(value: Any, path: Path) -> str:
    """Render a path of positions, calling list items by their names where they have them."""
    named: Path = ()
    for step in path:
        value = value[step]
        has_name = isinstance(step, int) and isinstance(value, dict) and value.get("name") and is_scalar(value["name"])
        named = (*named, Key.of(value, ["name"]) if has_name else step)
    return render(named)


def _token(segment: Segment) -> str:
    if isinstance(segment, Key):
        return ",".join(f"{name}={spelled(value)}" for name, value in segment.fields)
    if isinstance(segment, Value):
        return f"={spelled(segment.new_item())}"
    if isinstance(segment, Flag):
        return "=" + " ".join(segment.words)
    if isinstance(segment, FlagName):
        return f"flag={segment.name}"
    if isinstance(segment, ListEntry):
        return segment.key
    if isinstance(segment, Block):
        first, *more = filter(str.strip, segment.lines)
        return f"={first}{' ...' if more else ''}"
    return str(segment.at if isinstance(segment, UnkeyedItem) else segment)


def spelled(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else canonical(value)
