"""Turn the difference between two versions of an object into edits, each as small as it can be."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ..._errors import PatchworkError
from ..._fields import flags
from ..._fields.document import Document, get
from ..._fields.flags import Flag
from ..._fields.items import Items
from ..._fields.paths import ItemSegment, Path
from ..._fields.placement import item_name, new_index
from ..._fields.rendering import render
from ..._fields.segments import Key, Value
from ..._fields.shape import Form, Shape
from ..._fields.values import ABSENT, canonical, is_scalar, same
from .edits import Edit, EnsureItem, RemoveField, SetField

# This gives the edits that put a new value at a path, inside the atomic value that is its third argument.
EditsOfValue = Callable[[Any, Path, Path], Iterator[Edit]]
# The first two vanish with their last entry, though only that was named. A record may not hold a Secret's data whole.
_BY_ENTRY = (("metadata", "labels"), ("metadata", "annotations"), ("data",))


class Difference:
    def __init__(self, shape: Shape, edits_of_value: EditsOfValue) -> None:
        self._shape, self._edits_of_value = shape, edits_of_value

    def between(self, old: Any, new: Any, path: Path = (), atomic: Path = ()) -> Iterator[Edit]:
        if same(old, new):
            return
        if isinstance(old, dict) and (isinstance(new, dict) or (new is ABSENT and path in _BY_ENTRY)):
            yield from self._of_maps(old, new if isinstance(new, dict) else {}, path, atomic)
        elif isinstance(old, list) and isinstance(new, list):
            yield from self._of_lists(old, new, path, atomic)
        elif old is ABSENT and self._is_first_items(new, path, atomic):
            yield from self._of_lists([], new, path, atomic)
        elif old is ABSENT and self._is_first_entries(new, path):
            yield from self._of_maps({}, new, path, atomic)
        elif new is ABSENT:
            yield RemoveField(path, atomic=atomic, recreate_parent=self._shape.form(path[:-1], {}).open)
        else:
            yield from self._edits_of_value(new, path, atomic)

    def _is_first_items(self, new: Any, path: Path, atomic: Path) -> bool:
        """RFC 6902 can give a list its first items only by adding the list, where others may later add theirs.

        A new command line is one value, as it stands in place of the image's own.
        """
        is_list = isinstance(new, list) and bool(new) and path[-1] not in ("command", "args")
        return is_list and bool(atomic or self._shape.form(path, new).atomic)

    def _is_first_entries(self, new: Any, path: Path) -> bool:
        """The same holds for a map whose keys are free and that the server takes whole, such as a nodeSelector."""
        return isinstance(new, dict) and bool(new) and (form := self._shape.form(path, new)).open and form.atomic

    def _of_maps(self, old: dict[str, Any], new: dict[str, Any], path: Path, atomic: Path) -> Iterator[Edit]:
        atomic = atomic or (path if self._shape.form(path, old).atomic else ())
        for name in {**old, **new}:
            yield from self.between(get(old, (name,)), get(new, (name,)), (*path, name), atomic)

    def _of_lists(self, old: list[Any], new: list[Any], path: Path, atomic: Path) -> Iterator[Edit]:
        form = Form(atomic=True) if atomic else self._shape.form(path, old)
        if form.keys:
            yield from self._of_keyed_lists(old, [{**form.defaults, **_as_item(it, path)} for it in new], path, form)
            return
        inside = atomic or (path if form.atomic else ())
        for as_flags in (True, False) if flags.is_command_line(old + new) else (False,):
            edits = list(self._of_plain_lists(old, new, path, inside, as_flags))
            if not _moves_an_item(edits) and same(_after(edits, old, path), new):
                yield from edits
                return
        if not form.atomic:
            raise _cannot_arrange(path)
        yield SetField(path, new, atomic)

    def _of_keyed_lists(self, old: list[Any], new: list[Any], path: Path, form: Form) -> Iterator[Edit]:
        before, after = (_by_key(side, form.keys) for side in (old, new))
        if [key for key in before if key in after] != [key for key in after if key in before]:
            raise _cannot_arrange(path)
        order = list(after)
        for key in {**before, **after}:
            here, was, items = (*path, key), before.get(key, []), after.get(key, [])
            if same(was, items) or (len(was) == 1 and items and all(same(item, was[0]) for item in items)):
                continue
            if len(was) > 1 or len(items) > 1:
                raise PatchworkError(
                    f"json_patch meets or makes two items {render(here)}, and the server takes those for one. Change "
                    "the item that is there, as a definition does."
                )
            if not items:
                yield RemoveField(here, recreate_parent=True)
            elif self._shape.form(here, items[0]).atomic:
                yield SetField(here, items[0])
            else:
                follower = None if was else next((it for it in order[order.index(key) :] if it in before), None)
                yield EnsureItem(here, key.new_item(), before=follower)
                yield from self._of_maps(was[0] if was else key.new_item(), items[0], here, ())

    def _of_plain_lists(
        self, old: list[Any], new: list[Any], path: Path, atomic: Path, as_flags: bool
    ) -> Iterator[Edit]:
        """Yield the edits inside items first, then the removals from the last to the first, and then the new items."""
        blocks = _blocks(old, new)
        changed = [
            (tag, range(start, stop), range(first, last)) for tag, start, stop, first, last in blocks if tag != "equal"
        ]
        paired = [each for each in changed if atomic and _are_edited_in_place(old, new, *each[1:])]
        for _tag, positions, results in paired:
            for position, result in zip(positions, results):
                yield EnsureItem((*path, position), {}, atomic)
                yield from self.between(old[position], new[result], (*path, position), atomic)
        rest, left = [each for each in changed if each not in paired], Items(old)
        for position in sorted(
            (position for _tag, positions, _results in rest for position in positions), reverse=True
        ):
            yield RemoveField((*path, Value.at(left, position)), atomic=atomic, recreate_parent=True)
            left.splice(position, position + 1, [])
        for _tag, _positions, results in rest:
            # The list has none of the later new items yet.
            so_far = Items([*new[: results.start], *_kept(new, blocks, results.stop)])
            follower = Value.at(so_far, results.start) if so_far.values[results.start :] else None
            yield from (
                replace(edit, before=follower, atomic=atomic)
                for edit in _new_items(new[results.start : results.stop], so_far, results.start, path, as_flags)
            )


def _new_items(items: list[Any], so_far: Items, start: int, path: Path, as_flags: bool) -> Iterator[Edit]:
    segments: list[ItemSegment] = [Flag(entry) for entry in flags.entries(items)] if as_flags else []
    for position, item in enumerate(() if as_flags else items, start):
        so_far.splice(position, position, [item])
        segments.append(Value.at(so_far, position))
    return (EnsureItem((*path, segment), segment.new_item()) for segment in segments)


def _blocks(old: list[Any], new: list[Any]) -> list[tuple[Any, int, int, int, int]]:
    before, after = (list(map(canonical, side)) for side in (old, new))
    return list(difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes())


def _kept(new: list[Any], blocks: list[tuple[Any, int, int, int, int]], start: int) -> list[Any]:
    return [
        item
        for tag, _start, _stop, first, last in blocks
        if tag == "equal" and first >= start
        for item in new[first:last]
    ]


def _are_edited_in_place(old: list[Any], new: list[Any], positions: range, results: range) -> bool:
    items = [*(old[position] for position in positions), *(new[result] for result in results)]
    names = list(map(item_name, items))
    return names[: len(positions)] == names[len(positions) :] and all(isinstance(item, dict) for item in items)


def _moves_an_item(edits: list[Edit]) -> bool:
    """Say whether an item goes and comes again, which edits of single items cannot say."""
    removed = {
        edit.path[-1].text for edit in edits if isinstance(edit, RemoveField) and isinstance(edit.path[-1], Value)
    }
    added = (
        it
        for edit in edits
        if isinstance(edit, EnsureItem)
        for it in (edit.value if isinstance(edit.path[-1], Flag) else [edit.value])
    )
    return not removed.isdisjoint(map(canonical, added))


def _after(edits: list[Edit], old: list[Any], path: Path) -> Any:
    """Return what the edits would make of the list, as the planner places new items."""
    values = Document(old)
    for edit in (replace(edit, path=edit.path[len(path) :]) for edit in edits):
        if not (isinstance(edit, EnsureItem) and edit.holds(values)):
            if isinstance(edit, EnsureItem):
                values.insert(edit.path, new_index(values, edit.path, (), edit.before), edit.value)
            else:
                values.set(edit.path, edit.value)
    return values.root


def _as_item(item: Any, path: Path) -> dict[str, Any]:
    if not isinstance(item, dict):
        raise PatchworkError(f"json_patch gives {render(path)} an item that is not a map. Check the operation's value.")
    return item


def _by_key(items: list[Any], keys: tuple[str, ...]) -> dict[Key, list[Any]]:
    found: dict[Key, list[Any]] = {}
    for item in items:
        found.setdefault(Key.of({key: it for key, it in item.items() if is_scalar(it)}, keys), []).append(item)
    return found


def _cannot_arrange(path: Path) -> PatchworkError:
    return PatchworkError(
        f"json_patch reorders or repeats the items of {render(path)}, which the server merges one by one, so no undo "
        "could bring that back. Change the order through the object's owner."
    )
