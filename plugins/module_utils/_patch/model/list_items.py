"""Apply the rules that hold for the items of any list in a definition."""

from __future__ import annotations

from collections.abc import Container

from ..._errors import PatchworkError
from ..._fields.items import Items
from ..._fields.paths import ItemSegment, Path
from ..._fields.rendering import render


def followers(segments: list[ItemSegment], landmarks: Container[object], present: Items) -> list[ItemSegment | None]:
    """Return, for each segment, the next of the `landmarks` that the object has."""
    found: list[ItemSegment | None] = [None]
    for segment in reversed(segments[1:]):
        is_there = segment in landmarks and segment.find(present) is not None
        found.append(segment if is_there else found[-1])
    return found[::-1]


def refuse_repeats(segments: list[ItemSegment], path: Path, atomic: Path) -> None:
    seen = set()
    for segment in segments:
        if segment in seen:
            advice = "Name it once" + (", or leave out merge and give the whole list." if atomic else ".")
            raise PatchworkError(f"The definition names {render((*path, segment))} twice. {advice}")
        seen.add(segment)
