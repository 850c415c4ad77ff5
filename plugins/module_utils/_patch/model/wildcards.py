"""Expand `*`, which as a container's name or in a pointer stands for every item that the object has."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ..._fields.paths import Path, PathSet
from ..._fields.pointer import CONTAINER_LISTS, EVERY, EVERY_NAME, Pointer, is_container_list
from ..._fields.values import Object, walk
from .edits import Edit


def is_every_container(place: Path, item: Any) -> bool:
    return is_container_list(place[:-1]) and isinstance(item, dict) and item.get("name") == EVERY


def container_places(body: Any) -> list[Path]:
    """Return where a definition has a container named `*`."""
    return [place for place, item in walk(body) if is_every_container(place, item)]


def list_names(body: Object, pointers: Iterable[Pointer]) -> set[str]:
    """Return the names of the lists that a `*` ranges over."""
    pairs = (pair for pointer in pointers for pair in zip(pointer.tokens, pointer.tokens[1:]))
    names = {name for name, token in pairs if token in (EVERY, EVERY_NAME)}
    return names.union(CONTAINER_LISTS) if container_places(body) else names


def count_items(obj: Object, names: set[str]) -> int:
    fields = walk({name: value for name, value in obj.items() if name not in ("metadata", "status")})
    return sum(len(value) for path, value in fields if path[-1] in names and isinstance(value, list))


def not_overruled(general: Iterable[Edit], outright: Iterable[Edit]) -> list[Edit]:
    """Return the edits that remain, as what the task names outright wins over what it asks of every item."""
    outright = list(outright)
    named = PathSet(edit.path for edit in outright)
    settled_whole = PathSet(edit.path for edit in outright if not edit.leads_to_others)

    def is_overruled(edit: Edit) -> bool:
        covers_named_field = not edit.leads_to_others and named.under(edit.path)
        return bool(covers_named_field or edit.path in named or settled_whole.around(edit.path))

    return [edit for edit in general if not is_overruled(edit)]
