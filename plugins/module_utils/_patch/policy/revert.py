"""Read a note back: the object as its owner last asked for it."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ..._fields import ownership
from ..._fields.content import content
from ..._fields.document import Document
from ..._fields.flags import Flag, FlagName
from ..._fields.paths import Path, PathSet, prefixes
from ..._fields.placement import Position, former_index
from ..._fields.segments import Key, Value
from ..._fields.values import ABSENT, Object, is_hollow, same
from ..model.edits import Digest, SetField
from ..plan import compare
from .note import MAKE, REMOVE, SET, Line, Note, key
from .patterns import Every


@dataclass
class RevertedNote:
    values: Object
    held_back: list[tuple[Path, Any]] = field(default_factory=list)  # the owner's values, where it gives any
    overwritten: list[Path] = field(default_factory=list)  # while no policy was in force
    kept_items: list[Path] = field(default_factory=list)  # that the patch added and someone has changed
    rounded: list[Path] = field(default_factory=list)


def revert(obj: Object, name: str, note: Note) -> RevertedNote:
    return _NoteReverter(obj, name, note).run()


class _NoteReverter:
    def __init__(self, obj: Object, name: str, note: Note) -> None:
        self._lines, self._live = note.lines, Document(content(obj))
        self._values, self._result = self._live.copy(), RevertedNote({})
        self._made = {line.path: line for line in note.lines if line.mutation.op == MAKE}
        # Whoever owns the note has copied the object with the patch on it, as a restore from a backup does.
        owners = {
            owner: paths
            for owner, paths in ownership.read(obj).items()
            if ("metadata", "annotations", key(name)) not in paths or owner.operation == "Update"
        }
        self._has_owners = bool(owners)
        self._owned = self._candidates(path for paths in owners.values() for path in paths)
        self._applied = self._candidates(
            path for owner, paths in owners.items() if owner.operation == "Apply" for path in paths
        )

    def run(self) -> RevertedNote:
        for removes_items, lines in itertools.groupby(reversed(self._lines), _removes_items):
            if removes_items:
                self._bring_items_back([line for line in lines if self._is_still_removed(line)])
                continue
            for line in lines:
                if not self._is_in_kept_item(line):
                    {SET: self._unset, REMOVE: self._bring_field_back, MAKE: self._unmake}[line.mutation.op](line)
        self._result.values = self._values.root
        return self._result

    def _candidates(self, paths: Iterable[Path]) -> PathSet:
        return PathSet(place for path in paths if (place := self._place(path)))

    def _place(self, path: Path) -> Path:
        """Return the path with items by position, since a pointer need not use their keys. It is empty if gone."""
        return self._live.by_position(path) if self._live.depth(path) == len(path) else ()

    def _is_applied(self, line: Line) -> bool:
        """Say whether someone now applies what the patch added."""
        return not line.mutation.is_entry and self._place(line.path) in self._applied

    def _is_in_kept_item(self, line: Line) -> bool:
        """Say whether the line is in an item that is no longer the patch's alone, which stays whole."""
        if not line.is_in_new_item:
            return False
        is_item_itself = line.mutation.op == SET and isinstance(line.path[-1], Key)
        around = line.path if is_item_itself else line.path[:-1]
        item = max((prefix for prefix in prefixes(around) if isinstance(prefix[-1], Key)), key=len, default=around)
        if item in self._made:
            return self._is_in_kept_item(self._made[item])
        if not line.mutation.is_entry and self._place(item) in self._applied:
            return False  # Whoever applies the item has said all that belongs in it.
        self._result.kept_items.append(item)
        return True

    def _unset(self, line: Line) -> None:
        if isinstance(line.path[-1], FlagName):
            self._unset_flag(line)
        elif not _holds(line, self._values):
            self._result.overwritten.append(line.path)
        elif line.found:
            self._restore(line, line.found[0])
        elif not self._is_applied(line) and (isinstance(line.path[-1], str) or line.path not in self._made):
            self._values.set(line.path, ABSENT)

    def _unset_flag(self, line: Line) -> None:
        entry = (*line.path[:-1], Flag(tuple(line.mutation.value)))
        if self._values.get(entry) is ABSENT:
            self._result.overwritten.append(line.path)
            return
        if line.found and "=".join(line.found) != "=".join(line.mutation.value):
            self._result.held_back.append((line.path, line.found))
        self._values.set(entry, line.found or ABSENT)

    def _restore(self, line: Line, value: Any) -> None:
        if not same(value, self._values.get(line.path)):
            self._result.held_back += [] if value is ABSENT else [(line.path, value)]
            self._result.rounded += [line.path] if line.is_rounded else []
            self._values.set(line.path, value)

    def _can_hold(self, path: Path) -> bool:
        """Say whether a value can go back. A map or list may vanish with its last entry, but no more than that."""
        return self._values.depth(path) >= len(path) - 2 and self._values.can_hold(path)

    def _bring_field_back(self, line: Line) -> None:
        if self._values.get(line.path) is not ABSENT:
            self._result.overwritten.append(line.path)
        elif self._can_hold(line.path):
            self._restore(line, line.found[0])

    def _is_still_removed(self, line: Line) -> bool:
        any_match = (*line.path[:-1], 0) if isinstance(line.path[-1], Every) else line.path
        if self._values.get(any_match) is not ABSENT:
            self._result.overwritten.append(line.path)
            return False
        return self._can_hold((*line.path[:-1], Value.of(None)))

    def _bring_items_back(self, lines: list[Line]) -> None:
        for line in lines:
            items = [item for _at, _after, item in line.found]
            is_one_item = isinstance(line.path[-1], (Key, Value)) and len(items) == 1
            self._result.held_back.append((line.path, items[0] if is_one_item else items))
            self._result.rounded += [line.path] if line.is_rounded else []
        rows = [(line.path, row) for line in lines for row in line.found]
        for path, (at, after, item) in sorted(rows, key=lambda pair: pair[1][0]):
            index = former_index(self._values.items_at(path[:-1]), Position(at, _item_before(path[-1], after)))
            self._values.insert((*path[:-1], Value.of(item)), index, item)

    def _unmake(self, line: Line) -> None:
        value, is_item = self._values.get(line.path), not isinstance(line.path[-1], str)
        if value is ABSENT:
            self._result.overwritten += [line.path] if is_item else []
            if line.found and self._can_hold(line.path):
                self._restore(line, line.found[0])
        elif is_item:
            if not self._is_applied(line):
                self._values.set(line.path, ABSENT)
        elif self._has_only_defaults(line, value) and (line.found or not self._is_applied(line)):
            self._restore(line, line.found[0] if line.found else ABSENT)

    def _has_only_defaults(self, line: Line, value: Any) -> bool:
        """Say whether a map or list that the patch made holds only what the server filled in, which has no owner."""
        if is_hollow(value) and not (value and self._owned.under(self._place(line.path))):
            return True
        is_structure = isinstance(value, dict) and line.path[-1] not in ("labels", "annotations")
        has_no_owner = self._has_owners and not line.mutation.is_entry and not self._owned.under(self._place(line.path))
        return is_structure and has_no_owner


def _removes_items(line: Line) -> bool:
    return line.mutation.op == REMOVE and not isinstance(line.path[-1], str)


def _item_before(removed: object, after: list[Any]) -> Key | Value | None:
    """Return the item before a removed one, which is noted by the same fields."""
    if not after:
        return None
    return Key(tuple(zip(removed.names, after[0]))) if isinstance(removed, Key) else Value.of(after[0])


def _holds(line: Line, values: Document) -> bool:
    """Say whether the line's value holds, allowing for the server's defaults and spellings."""
    edit = SetField(line.path, line.mutation.value)
    if isinstance(edit.value, Digest):
        return edit.holds(values)
    asked = values.copy()
    asked.set(edit.path, edit.value)
    return not any(each.asked or each.stored is not ABSENT for each in compare.differences([edit], asked, values))
