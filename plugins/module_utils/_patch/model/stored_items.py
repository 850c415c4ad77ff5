"""A task and the server can spell one list item differently: the server adds defaults, and drops most zero values."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ..._fields.document import Document
from ..._fields.paths import Path, Segment
from ..._fields.segments import Key, UnkeyedItem, Value, segment_like
from ..._fields.values import ABSENT, canonical
from .edits import Edit, EnsureItem

# The server's segment for an item, by the path that the task gives it.
StoredItems = Mapping[Path, Segment]


def with_stored_items(edit: Edit, stored_as: StoredItems) -> Edit:
    if not stored_as:
        return edit
    path: Path = ()
    for segment in edit.path:
        path = (*path, stored_as.get((*path, segment), segment))
    if edit.before and (before := stored_as.get((*path[:-1], edit.before))):
        return replace(edit, path=path, before=before)  # type: ignore[arg-type]
    return replace(edit, path=path)


def as_stored(edits: Iterable[Edit], planned: Document, stored: Document) -> StoredItems:
    """For each item that the server's reply lacks, find the one in its place, or else one that contains it."""
    stored_as = {}
    for edit in _unmatched_entries(edits, stored):
        asked, answered = (side.items_at(edit.path[:-1]).values for side in (planned, stored))
        if len(asked) == len(answered) and (position := planned.find(asked, edit.path[-1])) is not None:
            stored_as[edit.path] = segment_like(edit.path[-1], answered[position])
        elif len(found := UnkeyedItem(_without_zeros(edit.path[-1]), 0, 1, 0).matches(stored.items(answered))) == 1:
            stored_as[edit.path] = segment_like(edit.path[-1], answered[found[0]])
    return stored_as


def but_for_zeros(edits: Iterable[Edit], values: Document) -> StoredItems:
    """For each item that `values` lacks, find the one that differs from it only in zero values."""
    stored_as = {}
    for edit in _unmatched_entries(edits, values):
        segment = edit.path[-1]
        for item in values.items_at(edit.path[:-1]).values:
            if _without_zeros(other := segment_like(segment, item)) == _without_zeros(segment):
                stored_as[edit.path] = other
                break
    return stored_as


def _unmatched_entries(edits: Iterable[Edit], values: Document) -> list[Edit]:
    return [
        edit
        for edit in edits
        if isinstance(edit, EnsureItem) and edit.atomic and isinstance(edit.path[-1], (Key, Value))
        if values.get(edit.path) is ABSENT
    ]


def _without_zeros(segment: Any) -> str:
    item = segment.new_item()
    return canonical({name: value for name, value in item.items() if value} if isinstance(item, dict) else item)
