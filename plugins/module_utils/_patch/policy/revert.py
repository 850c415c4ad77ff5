"""Read a note back: the object as its owner last asked for it."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..._fields import ownership
from ..._fields.content import content
from ..._fields.document import Document
from ..._fields.flags import Flag, FlagName
from ..._fields.paths import Path, PathSet, prefixes, within
from ..._fields.placement import Position, former_index
from ..._fields.segments import Key, UnkeyedItem, Value
from ..._fields.values import ABSENT, Object, canonical, is_hollow, same
from ..model import parts
from ..model.edits import Digest, SetField
from ..model.manifests import Manifest
from ..plan import compare
from ..plan.owner_intent import Asks, HeldBack, states_whole_values, with_lost_ports
from . import kinds
from .evidence import Evidence
from .note import MAKE, REMOVE, SET, Line, Note, key
from .patterns import Every


@dataclass
class RevertedNote:
    values: Object
    held_back: list[HeldBack] = field(default_factory=list)  # These are the owner's values, where it gives any.
    overwritten: list[Path] = field(default_factory=list)  # Someone changed these while no policy was in force.
    kept_items: list[Path] = field(default_factory=list)  # The patch added these, and someone has changed them.
    rounded: list[Path] = field(default_factory=list)
    unchangeable: list[Path] = field(default_factory=list)  # No update can take the patch's values from these.
    adopted: list[Path] = field(default_factory=list)
    unsure: list[tuple[Path, Any, Any]] = field(default_factory=list)  # Each has the owner's value and the patch's.
    unknown: list[Path] = field(default_factory=list)  # Nothing tells what these should be without the patch.


def revert(obj: Object, name: str, note: Note, manifests: Sequence[Manifest], as_new: bool = False) -> RevertedNote:
    """Revert the lines whose place the owner does not now want as the patch has it.

    Unless the result is to be created `as_new`, what no update can change stays as it is.
    """
    patched, facts = Document(content(obj)), kinds.facts_of(obj["apiVersion"], obj["kind"])
    # Any other image than a rule's result is the owner's own, or that of a patch which sets it.
    noted = [line for line in note.lines if not line.is_rewritten_image or _holds(line, patched)]
    fixed = [] if as_new else [line for line in noted if facts.cannot_change(obj, line.path)]
    in_fixed = PathSet(line.path for line in fixed if line.mutation.op == MAKE).around
    lines = [_on_last_namesake(line, patched) for line in noted if line not in fixed and not in_fixed(line.path)]
    lines = [_as_its_manifest_has_it(line, manifests) for line in lines]
    result = _NoteReverter(obj, name, lines).run()
    evidence = Evidence(obj, name, note, Document(result.values), manifests)
    judged = [(line, evidence.asks(line)) for line in lines]
    adopted = [line for line, asks in judged if asks is Asks.THE_SAME and _is_a_change(line, patched)]
    if adopted:
        result = _NoteReverter(obj, name, lines, adopted).run()
        result.adopted = [line.path for line in adopted]
    result.unchangeable = [line.path for line in fixed if not _is_owners_value(line, patched)]
    doubted = {line.path for line, asks in judged if asks is Asks.UNKNOWN}
    result.held_back = [each._replace(is_certain=each.path not in doubted) for each in result.held_back]
    for path, value, is_certain in result.held_back:
        result.unsure += (
            [] if is_certain else [(path, value, ABSENT if isinstance(path[-1], Every) else patched.get(path))]
        )
    held = {each.path for each in result.held_back}
    for line in (line for line in lines if line.path in held):
        is_derived = line.mutation.op == SET and parts.has_any(line.found[0], note.header.own_parts)
        is_guess = is_derived and not states_whole_values(evidence.owners(line), manifests)
        result.unknown += [line.path] if is_guess or (line.is_rounded and line.writers is not None) else []
    return result


def _is_owners_value(line: Line, patched: Document) -> bool:
    return line.mutation.op == SET and bool(line.found) and same(line.found[0], patched.get(line.path))


def _is_a_change(line: Line, patched: Document) -> bool:
    """Say whether the line stands for a difference from the owner that is still on the object."""
    if line.mutation.op == REMOVE:
        return True
    if line.mutation.op == MAKE:
        return not isinstance(line.path[-1], str) and patched.has(line.path)
    return patched.has(line.path) and (isinstance(line.path[-1], FlagName) or _holds(line, patched))


def _as_its_manifest_has_it(line: Line, manifests: Sequence[Manifest]) -> Line:
    if line.mutation.op != REMOVE or _removes_items(line):
        return line
    return replace(line, found=[with_lost_ports(line.path, line.found[0], manifests)])


def _on_last_namesake(line: Line, patched: Document) -> Line:
    """Return the line with the flag or variable that it is about. From format 2, that is the last of its name."""
    if line.writers is None or (line.mutation.op == REMOVE and not isinstance(line.path[-1], str)):
        return line
    path: Path = ()
    for segment in line.path:
        if isinstance(segment, FlagName):
            segment = segment._replace(nth=max(len(segment.starts(patched.items_at(path))) - 1, 0))
        elif isinstance(segment, Key) and path[-1] == "env" and (places := segment.matches(patched.items_at(path)))[1:]:
            segment = UnkeyedItem(canonical(segment.new_item()), len(places) - 1, len(places), places[-1])
        path = (*path, segment)
    return replace(line, path=path)


class _NoteReverter:
    def __init__(self, obj: Object, name: str, lines: list[Line], adopted: Sequence[Line] = ()) -> None:
        self._lines, self._live = [line for line in lines if line not in adopted], Document(content(obj))
        self._adopted = {line.path for line in adopted}
        self._values, self._result = self._live.copy(), RevertedNote({})
        self._made = {line.path: line for line in self._lines if line.mutation.op == MAKE}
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
        if item in self._adopted or (not line.mutation.is_entry and self._place(item) in self._applied):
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
        if (words := self._values.get(line.path)) is not ABSENT and "=".join(words) == "=".join(line.mutation.value):
            entry = line.path  # An earlier one of the owner's may have the same value.
        if self._values.get(entry) is ABSENT:
            self._result.overwritten.append(line.path)
            return
        if line.found and line.found != self._values.get(entry):
            self._result.held_back.append(HeldBack(line.path, line.found, True))
        self._values.set(entry, line.found or ABSENT)

    def _restore(self, line: Line, value: Any) -> None:
        if not same(value, self._values.get(line.path)):
            self._result.held_back += [] if value is ABSENT else [HeldBack(line.path, value, True)]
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
            items = [item for _at, _neighbours, item, *_own in line.found]
            is_one_item = isinstance(line.path[-1], (Key, Value)) and len(items) == 1
            self._result.held_back.append(HeldBack(line.path, items[0] if is_one_item else items, True))
            self._result.rounded += [line.path] if line.is_rounded else []
        rows = [(line.path, row) for line in lines for row in line.found]
        for path, (at, neighbours, item, *own) in sorted(rows, key=lambda pair: pair[1][0]):
            present = self._values.items_at(path[:-1])
            after, before = _neighbour(path[-1], neighbours[:1]), _neighbour(path[-1], neighbours[1:])
            if (adopted := _neighbour(path[-1], own)) and adopted.matches(present):
                after = adopted
            # The item before it may have been another patch's, whose undo has moved the rest up.
            has_moved_up = isinstance(after, Key) and not after.matches(present)
            index = former_index(present, Position(at - has_moved_up, after, before))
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
        elif any(within(path, line.path) for path in self._adopted):
            return  # What the owner asks for in it has no manager until the owner changes it.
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


def _neighbour(removed: object, noted: list[Any]) -> Key | Value | None:
    """Return the item beside a removed one, which is noted by the same fields."""
    if not noted:
        return None
    return Key(tuple(zip(removed.names, noted[0]))) if isinstance(removed, Key) else Value.of(noted[0])


def _holds(line: Line, values: Document) -> bool:
    """Say whether the line's value holds, allowing for the server's defaults and spellings."""
    edit = SetField(line.path, line.mutation.value)
    if isinstance(edit.value, Digest):
        return edit.holds(values)
    asked = values.copy()
    asked.set(edit.path, edit.value)
    return not any(each.asked or each.stored is not ABSENT for each in compare.differences([edit], asked, values))
