"""Where in its list an item goes when it is added or brought back."""

from __future__ import annotations

import difflib
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import flags
from .blocks import Block
from .document import Document, span
from .flags import Flag, FlagName
from .items import Items
from .paths import ITEM_SEGMENTS, ItemSegment, Path
from .segments import Key, Value, by_fields, segment_like
from .values import canonical


class Position(NamedTuple):
    """Where a removed item stood: its index, its neighbours, and how many others had its name or flag."""

    at: int
    after: Key | Value | None = None
    before: Key | Value | None = None  # The first item of a list needs neither neighbour.
    namesakes: int | None = None


def position_of(document: Document, path: Path) -> Position | None:
    segment = path[-1]
    if not isinstance(segment, ITEM_SEGMENTS):
        return None
    items = document.items_at(path[:-1])
    place = span(document.find(items.values, segment))
    after = segment_like(segment, items.values[place.start - 1]) if place.start else None
    before = segment_like(segment, items.values[place.stop]) if after and place.stop < len(items.values) else None
    count = namesakes(items, items.values[place.start])
    return Position(place.start, after, before, count - 1 if count else None)


def namesakes(items: Items, item: Any) -> int:
    """How many items are this one's flag, or have its name or key, whatever their values."""
    name = item_name(item)
    return len(items.positions(item_name, name)) if name else 0


def item_name(item: Any) -> str | None:
    """Return the item's name, key or flag, if it has one."""
    name = item.get("name", item.get("key")) if isinstance(item, dict) else flags.flag_name(item)
    return name if isinstance(name, str) else None


def former_index(items: Items, position: Position) -> int:
    """After the item that a removed one followed, or else ahead of the one that followed it, or at its old index."""
    if position.after is None:
        return position.at
    followers = position.before.matches(items) if position.before else []
    # A flag's value that stands past the follower only looks like the old neighbour.
    behind = [
        index + 1
        for index in position.after.matches(items)
        if not (followers and index > followers[-1] and flags.is_value(items.values, index))
    ]
    if places := behind or [index for index in followers if not flags.is_value(items.values, index)]:
        return min(places, key=lambda index: abs(index - position.at))
    return _between_entries(items.values, min(position.at, len(items.values)))


def new_index(
    document: Document, path: Path, references: Sequence[Document], before: ItemSegment | None, is_first: bool = False
) -> int:
    """Where the first reference to hold the item has it. Else ahead of the item `before`, or first or last."""
    items, segment = document.items_at(path[:-1]), path[-1]
    for reference in references:
        others = reference.items_at(path[:-1])
        if (place := reference.find(others.values, segment)) is not None:
            index = _index_as_in(others, span(place).start, items, segment)
            keeps_its_follower = items.values[index : index + 1] == others.values[span(place).stop :][:1]
            return index if keeps_its_follower else _between_entries(items.values, index)
    if before and (place := before.find(items)) is not None:
        return int(span(place).start)
    if is_first:
        return 0
    if isinstance(segment, Block):
        return segment.new_index(items)
    return flags.end_of_flags(items) if isinstance(segment, (Flag, FlagName)) else len(items.values)


def _index_as_in(reference: Items, start: int, items: Items, segment: object) -> int:
    """Behind all that stands before `start` in the reference, and behind items that the reference does not have."""
    naming = by_fields(segment.names) if isinstance(segment, Key) else canonical
    places_of_last = reference.positions(naming, naming(items.values[-1])) if items.values else []
    if places_of_last and places_of_last[-1] < start:
        return len(items.values)
    index = landmark = 0
    for candidate in range(start - 1, -1, -1):
        name = naming(reference.values[candidate])
        if len(found := items.positions(naming, name)) == 1 == len(reference.positions(naming, name)):
            index, landmark = found[0] + 1, candidate + 1
            break

    if any(items.positions(naming, naming(item)) for item in reference.values[landmark:start]):
        # Repeated items cannot be landmarks, so the rest of the two lists is aligned.
        theirs, ours = (list(map(naming, rest)) for rest in (reference.values[landmark:], items.values[index:]))
        theirs[start - landmark] = None
        blocks = difflib.SequenceMatcher(None, theirs, ours, autojunk=False).get_matching_blocks()
        index += max((block.b + block.size for block in blocks if block.a < start - landmark), default=0)
    while index < len(items.values) and not reference.positions(naming, naming(items.values[index])):
        index += 1
    return index


def _between_entries(values: list[Any], index: int) -> int:
    """A guessed index must not part a flag from its value."""
    return index + flags.is_value(values, index)
