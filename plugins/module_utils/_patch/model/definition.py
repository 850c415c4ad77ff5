"""Break a patch into edits."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from ..._errors import PatchworkError
from ..._fields import flags
from ..._fields.document import Document
from ..._fields.paths import ItemSegment, Path, PathSet, texts_on
from ..._fields.rendering import render
from ..._fields.segments import Key, Value, segment_like
from ..._fields.shape import Shape
from ..._fields.text import LINES, Text
from ..._fields.values import ABSENT, Object, is_scalar
from ..._text.values import same as reads_the_same
from . import command_lines, operations, texts, wildcards
from .difference import Difference
from .edits import Edit, EnsureEmpty, EnsureItem, SetField
from .intent import Patch
from .layout import Layout
from .list_items import followers, refuse_repeats
from .merges import BY_FLAG, Merge
from .removals import removals_of


def edits_of(patch: Patch, base: Document, shape: Shape) -> list[Edit]:
    """Return the patch's edits. `base` is the object as it would be without this patch."""
    removals, removals_from_every_item = removals_of(patch, base, shape)
    rest = base.copy()
    for removal in (*removals, *removals_from_every_item):
        rest.set(removal.path, ABSENT)
    reader = _Reader(Layout(patch), base, rest, shape)
    named = list(reader.children(patch.body, _Cursor()))
    if patch.operations:
        result = operations.applied(patch.operations, base.root)
        changes = list(Difference(shape, reader.new_value).between(base.root, result))
        return [*changes, *wildcards.not_overruled(patch.images.edits(base), changes)]
    outright = [*removals, *named]
    removals = [*removals, *wildcards.not_overruled(removals_from_every_item, outright)]
    named += wildcards.not_overruled(reader.for_every_item, outright)
    named += wildcards.not_overruled(patch.images.edits(rest), [*removals, *named])

    paths, values = (PathSet(edit.path for edit in named if isinstance(edit, kind)) for kind in (Edit, SetField))
    for removal in removals:
        if paths.under(removal.path) or values.around(removal.path):
            raise PatchworkError(f"The task both sets and removes {render(removal.path)}. Keep one of the two.")
    command_lines.refuse_removed_flags(removals, named)
    return [*removals, *named]


@dataclass(frozen=True)
class _Cursor:
    """A cursor has a `path` in the object, and its `place` in the definition, where items go by position."""

    path: Path = ()
    place: Path = ()
    atomic: Path = ()

    def child(self, segment: str | int | ItemSegment, step: str | int) -> _Cursor:
        return _Cursor((*self.path, segment), (*self.place, step), self.atomic)


class _Reader:
    def __init__(self, layout: Layout, base: Document, after_removals: Document, shape: Shape) -> None:
        self._layout, self._base, self._after_removals, self._shape = layout, base, after_removals, shape
        self.for_every_item: list[Edit] = []  # the edits that a `*` gives, which are not yielded

    def children(self, value: Object, at: _Cursor) -> Iterator[Edit]:
        keys = at.path[-1].names if at.path and isinstance(at.path[-1], Key) else ()
        for name, child in value.items():
            if name not in keys:
                yield from self._field(child, at.child(name, name))

    def new_value(self, value: Any, path: Path, atomic: Path) -> Iterator[Edit]:
        """Yield the edits of a value that is no part of the definition."""
        return self._value(value, _Cursor(path, ("",), atomic))

    def _field(self, value: Any, at: _Cursor) -> Iterator[Edit]:
        merge = self._layout.texts.get(at.place)
        return self._text(value, merge, at) if merge else self._value(value, at)

    def _text(self, value: Any, merge: Merge, at: _Cursor) -> Iterator[Edit]:
        path = texts.opened(at.path, Text(str(merge.format)), value, self._base)
        inside = _Cursor(path, at.place, atomic=at.atomic or at.path)
        if merge.format == LINES:
            yield texts.block_edit(value, merge, path, inside.atomic, self._after_removals)
        else:
            yield from self._value(value, inside)

    def _value(self, value: Any, at: _Cursor) -> Iterator[Edit]:
        is_merged = at.place in self._layout.merged
        form = None if at.atomic or is_scalar(value) else self._shape.form(at.path, value)
        is_one_value = form.atomic if form else not isinstance(value, dict)
        if is_scalar(value) or (is_one_value and not is_merged):
            # In a text, 1.0 is not written over with 1.
            is_in_text_already = texts_on(at.path) and reads_the_same(self._base.get(at.path), value)
            yield SetField(at.path, self._base.get(at.path) if is_in_text_already else value, at.atomic)
            return
        if not value:
            if not is_merged:
                yield EnsureEmpty(at.path, value, at.atomic)
            return
        if form and form.atomic:
            at = _Cursor(at.path, at.place, atomic=at.path)
        if isinstance(value, dict):
            yield from self.children(value, at)
        elif form and not form.atomic:
            items = [{**form.defaults, **item} if isinstance(item, dict) else item for item in value]
            yield from self._items(items, form.keys, at)
        else:
            yield from self._merged_list(value, self._layout.merged[at.place], at)

    def _merged_list(self, items: list[Any], keys: tuple[str, ...], at: _Cursor) -> Iterator[Edit]:
        by_flag = keys == BY_FLAG and all(map(is_scalar, items))
        if by_flag or (not keys and flags.is_command_line(items + self._base.items_at(at.path).values)):
            present = self._after_removals.items_at(at.path)
            merge = self._layout.lists.get(at.place)
            edits = command_lines.edits_of(
                items, by_flag, present, at.path, at.atomic, merge.list_flags if merge else ()
            )
            yield from self._placed(edits, at)
        elif keys or at.place not in self._layout.for_every_item:
            yield from self._items(items, keys, at)
        elif all(_has_keys(item, ("name",)) for item in items):
            yield from self._items(items, ("name",), at)
        else:
            self._every_position(items, at)

    def _items(self, items: list[Any], keys: tuple[str, ...], at: _Cursor) -> Iterator[Edit]:
        positions = set() if keys else self._layout.by_position.get(at.place, set())
        for position in sorted(positions):
            yield from self._item_by_position(items[position], position, at.child(position, position))
        # Beside items that go by position, {} only fills a place.
        indexes = [index for index, item in enumerate(items) if not positions or (index not in positions and item)]
        segments = [self._segment(items[index], index, keys, at) for index in indexes]
        refuse_repeats(segments, at.path, at.atomic)
        present = self._after_removals.items_at(at.path)
        edits: list[Edit] = []
        for index, segment, before in zip(indexes, segments, followers(segments, set(segments), present)):
            if wildcards.is_every_container((*at.place, index), items[index]):
                self._every_container(items[index], index, at)
            else:
                edits += self._item(items[index], at.child(segment, index), before)
        yield from self._placed(edits, at)

    def _placed(self, edits: Iterable[Edit], at: _Cursor) -> Iterator[Edit]:
        """With `at: start`, have each new item of this list go ahead of the first that it has."""
        merge, present = self._layout.lists.get(at.place), self._after_removals.items_at(at.path)
        if not (merge and merge.is_at_start):
            return iter(edits)
        edits, length = list(edits), len(at.path)
        model = edits[0].path[length] if edits else None
        first = segment_like(model, present.values[0]) if present.values else None
        is_item = (len(edit.path) == length + 1 or isinstance(edit.path[length + 1], Text) for edit in edits)
        return (replace(edit, before=first, is_first=True) if flag else edit for edit, flag in zip(edits, is_item))

    def _item(self, item: Any, at: _Cursor, before: ItemSegment | None = None) -> Iterator[Edit]:
        segment = at.path[-1]
        if not isinstance(segment, Key):
            if wildcards.container_places(item):
                raise PatchworkError(
                    f"The items of {render(at.path[:-1])} have no key, so a container named * in one of them stands "
                    f"for nothing. List {render(at.path[:-1])}/* in merge, or name the fields of an item in by."
                )
            yield EnsureItem(at.path, item, at.atomic, before=before)
        elif not at.atomic and self._shape.form(at.path, item).atomic:
            yield SetField(at.path, item)
        else:
            yield EnsureItem(at.path, segment.new_item(), at.atomic, before=before)
            yield from self.children(item, at)

    def _every_container(self, item: Object, index: int, at: _Cursor) -> None:
        for container in self._after_removals.items_at(at.path).values:
            if _has_keys(container, ("name",)):
                named = {**item, "name": container["name"]}
                self.for_every_item.extend(self._item(named, at.child(Key.of(named, ["name"]), index)))

    def _every_position(self, items: list[Any], at: _Cursor) -> None:
        if len(items) > 1:
            raise PatchworkError(
                f"merge has * for the items of {render(at.path)}, and the definition gives {len(items)} that have no "
                "key. Give one item, which is laid on each of the object's, or write a position in place of the *."
            )
        for position in range(len(self._base.items_at(at.path).values)):
            self.for_every_item.extend(self._item_by_position(items[0], position, at.child(position, 0)))

    def _segment(self, item: Any, index: int, keys: tuple[str, ...], at: _Cursor) -> ItemSegment:
        if not keys:
            return Value.of(item)
        if not _has_keys(item, keys):
            raise PatchworkError(
                f"Item {index} of {render(at.path)} has no single value for {' or '.join(keys)}, "
                "which identify its items. Add one" + (", or correct merge's by." if at.atomic else ".")
            )
        segment = Key.of(item, keys)
        if len(segment.matches(self._after_removals.items_at(at.path))) > 1:
            positions = segment.matches(self._base.items_at(at.path))
            spare = ", ".join(render((*at.path, position)) for position in positions[:-1])
            advice = "Add fields to merge's by" if at.atomic else f"List {spare} in remove, to keep only the last"
            raise PatchworkError(f"{render((*at.path, segment))} matches several items of the object. {advice}.")
        return segment

    def _item_by_position(self, item: Any, position: int, here: _Cursor) -> Iterator[Edit]:
        count = len(self._base.items_at(here.path[:-1]).values)
        if position > count:
            raise PatchworkError(
                f"merge names {render(here.path)}, but the object has {count} items there. Count them from 0."
            )
        name = self._base.get((*here.path, "name"))
        if isinstance(item, dict) and name is not ABSENT and item.get("name", name) != name:
            raise PatchworkError(
                f"{render(here.path)} is {item['name']} in the definition and {name} in the object. "
                f"In merge, write name={item['name']} in place of the position."
            )
        yield EnsureItem(here.path, type(item)(), here.atomic)
        yield from self._field(item, here)


def _has_keys(item: Any, keys: tuple[str, ...]) -> bool:
    return isinstance(item, dict) and any(key in item for key in keys) and all(is_scalar(item.get(key)) for key in keys)
