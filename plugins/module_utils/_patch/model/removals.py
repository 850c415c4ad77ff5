"""Turn the pointers of `remove` into edits."""

from __future__ import annotations

from collections.abc import Iterator

from ..._errors import PatchworkError
from ..._fields.blocks import Block
from ..._fields.document import Document, child_at
from ..._fields.flags import FlagName
from ..._fields.items import Items
from ..._fields.paths import Path, Segment
from ..._fields.pointer import EVERY, Pointer, selector
from ..._fields.segments import Key, Value
from ..._fields.shape import Shape
from ..._fields.text import Text
from ..._fields.values import is_scalar
from . import texts
from .edits import Edit, RemoveField
from .intent import Patch


def places_of(patch: Patch, values: Document) -> list[tuple[Pointer, Path]]:
    """Return all that the patch's `remove` finds in an object."""
    opened = texts.located(patch.merges, values) if patch.removes else {}
    return [(pointer, place) for pointer in patch.removes for place in pointer.locate_all(values, opened)]


def removals_of(patch: Patch, base: Document, shape: Shape) -> tuple[list[Edit], list[Edit]]:
    """Return the removals that are named outright, and those that a `*` gives."""
    outright: dict[Path, Edit] = {}
    general: dict[Path, Edit] = {}
    places = places_of(patch, base)
    in_blocks = {
        (*place[:-1], line)
        for _pointer, place in places
        if isinstance(start := place[-1], int) and (block := texts.block_at(place, base.items_at(place[:-1])))
        for line in range(start + 1, start + len(block.lines))
    }
    for pointer, place in places:
        for removal in () if place in in_blocks else _removals(pointer, place, base, shape):
            (general if pointer.has_wildcard else outright)[removal.path] = removal
    return sorted(outright.values(), key=_last_copy_first), sorted(general.values(), key=_last_copy_first)


def _last_copy_first(removal: Edit) -> int:
    """Order the removals so that the other copies of an item keep their numbers."""
    return -removal.path[-1].nth if isinstance(removal.path[-1], (Value, FlagName, Block)) else 0


def _removals(pointer: Pointer, place: Path, base: Document, shape: Shape) -> Iterator[RemoveField]:
    path: Path = ()
    atomic: Path = ()
    parent = value = base.root
    tokens = list(pointer.tokens)
    for step in place:
        if isinstance(step, Text):
            atomic, path, value = atomic or path, (*path, step), child_at(value, step)
            continue
        token = tokens.pop(0)
        form = shape.form(path, value)
        atomic = atomic or (path if form.atomic else ())
        if path and isinstance(path[-1], Key) and step in path[-1].names:
            raise PatchworkError(f"{pointer.text} is what identifies its item. Remove the whole item.")
        parent, value = value, child_at(value, base.find(value, step))
        segment: Segment = step
        if isinstance(step, int):
            items, is_last = base.items(parent), len(path) + 1 == len(place)
            keys = () if atomic else form.keys
            if keys and len(Key.of(value, keys).matches(items)) > 1:
                # To the server, items that repeat a key are one value.
                atomic, keys = (*path, Key.of(value, keys)), ()
            block = texts.block_at(place, items) if is_last else None
            segment = block or _item_segment(items, step, keys or _keys_in(token, value), is_last)
        path = (*path, segment)
    yield RemoveField(path, atomic=atomic, recreate_parent=form.open or isinstance(parent, list))
    # The server would fill the field in again from its old alias.
    if path[-1] == "serviceAccountName" and parent.get("serviceAccount") == value:
        yield RemoveField((*path[:-1], "serviceAccount"), atomic=atomic)


def _keys_in(token: str, item: object) -> tuple[str, ...]:
    has_name = isinstance(item, dict) and is_scalar(item.get("name", []))
    return ("name",) if token == EVERY and has_name else tuple(selector(token))


def _item_segment(items: Items, position: int, keys: tuple[str, ...], is_removed_whole: bool) -> Segment:
    if keys and len((key := Key.of(items.values[position], keys)).matches(items)) == 1:
        return key
    # An item's whole content cannot name it while a field inside it is being removed.
    return Value.at(items, position) if is_removed_whole else position
