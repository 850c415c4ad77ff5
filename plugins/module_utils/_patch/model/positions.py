"""Replace the positions in paths by what the items are, so that an edit follows its item when the list shifts."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ..._fields.document import Document
from ..._fields.paths import Path, texts_on
from ..._fields.segments import UnkeyedItem
from ..._fields.values import ABSENT, canonical, is_hollow, is_scalar
from .edits import Edit, Ensure


def without_positions(edits: list[Edit], base: Document, of_other_patches: Iterable[Edit]) -> list[Edit]:
    """Return the edits with their items named. They come ahead of any that add or remove whole items."""
    positional = [edit for edit in edits if has_position(edit.path)]
    if not positional:
        return edits
    touched = {place for edit in (*edits, *of_other_patches) for place in _places(edit, base)}
    known: dict[Path, UnkeyedItem] = {}

    def named(path: Path) -> Path:
        for length, segment in enumerate(path):
            if isinstance(segment, int) and path[: length + 1] not in known:
                known[path[: length + 1]] = _like(base, path[:length], segment, touched)
        return tuple(known.get(path[: length + 1], segment) for length, segment in enumerate(path))

    renamed = [replace(edit, path=named(edit.path)) for edit in positional]
    return renamed + [edit for edit in edits if not has_position(edit.path)]


def has_position(path: Path) -> bool:
    return any(isinstance(segment, int) for segment in path)


def _places(edit: Edit, base: Document) -> list[Path]:
    """Return what an edit may change in `base`, by position."""
    places = base.follow(edit.path)[0]
    strings = [path for text in texts_on(edit.path) for path in _by_position(places[: len(text) - 1])]
    only_leads_to_other_edits = isinstance(edit, Ensure) and isinstance(edit.path[-1], (int, UnkeyedItem))
    if len(places) < len(edit.path) or only_leads_to_other_edits:
        return strings
    return [*strings, *_by_position(places)]


def _by_position(places: list[Any]) -> list[Path]:
    """Return the path of these places. Where it comes to a run of items, such as a flag's words, return each item's."""
    for length, place in enumerate(places):
        if isinstance(place, slice):
            return [(*places[:length], position) for position in range(place.start, place.stop)]
    return [tuple(places)]


def _like(base: Document, list_path: Path, position: int, touched: set[Path]) -> UnkeyedItem:
    items = base.items_at(list_path)
    is_new = position == len(items.values)
    place = (*base.follow(list_path)[0], position)
    pattern = canonical({} if is_new else _untouched(items.values[position], place, touched))
    matches = UnkeyedItem(pattern, 0, 1, position).matches(items) + [position] * is_new
    return UnkeyedItem(pattern, matches.index(position), len(matches), position)


def _untouched(value: Any, place: Path, touched: set[Path]) -> Any:
    if is_scalar(value):
        return value
    children = {
        step: ABSENT if (*place, step) in touched else _untouched(child, (*place, step), touched)
        for step, child in (value.items() if isinstance(value, dict) else enumerate(value))
    }
    kept = {step: child for step, child in children.items() if not is_hollow(child)}
    return kept if isinstance(value, dict) else list(kept.values())
