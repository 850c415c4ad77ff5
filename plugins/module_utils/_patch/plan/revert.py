"""Revert one patch in memory, last step first. No other patch may lie above it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ..._fields import flags
from ..._fields.blocks import Block
from ..._fields.ownership import OwnedField
from ..._fields.paths import ITEM_SEGMENTS, RUNS, Path, PathSet, prefixes, within
from ..._fields.placement import former_index, item_name, namesakes
from ..._fields.pointer import is_container_list
from ..._fields.text import Text
from ..._fields.values import ABSENT, HIDDEN, is_hollow, is_scalar
from ..model import parts
from ..model.displaced_text import put_back
from ..model.edits import Correction, Digest, Edit, Ensure, EnsureItem, RemoveField, Retype, SetField, SideEffect
from ..model.splices import Splices
from ..model.steps import AlreadyThere, Changed, Step
from .dropped import dropped_containers
from .evidence import owners_asks
from .owner_intent import Asks, states_whole_values, with_lost_ports
from .state import State


@dataclass
class Reverted:
    """This says what a revert did. The steps go by their index in the record."""

    in_force: dict[int, Step] = field(default_factory=dict)  # Each edit has the value that stood on the object.
    restored: set[int] = field(default_factory=set)
    asks: dict[int, Asks] = field(default_factory=dict)
    dropped: list[Path] = field(
        default_factory=list
    )  # The owner has dropped these, and only the patch still held them.
    derived: list[Path] = field(default_factory=list)  # The patch's part was taken out of these values.
    unknown: list[Path] = field(default_factory=list)  # Nothing tells what these should be without the patch.

    @property
    def steps(self) -> list[Step]:
        return [self.in_force[index] for index in sorted(self.in_force)]

    @property
    def unsure(self) -> list[Step]:
        """Return the steps whose old values are back although the owner may no longer want them."""
        return [self.in_force[index] for index in sorted(self.restored) if self.asks.get(index) is Asks.UNKNOWN]


def revert(state: State, name: str, is_for_good: bool = False) -> Reverted:
    """Revert the patch. Unless that `is_for_good`, it is about to be applied again, and no more than it may change."""
    return _Reverter(state, name).run(is_for_good, PathSet(()))


def set_aside(state: State, name: str) -> Reverted:
    """Revert a patch that is to stay. A container that only it still holds is left, as it cannot be made again."""
    held = filter(state.values.has, dropped_containers(state.live.obj, state.live.records[name]))
    return _Reverter(state, name).run(False, PathSet(held))


class _Reverter:
    def __init__(self, state: State, name: str) -> None:
        self._state, self._values, self._foreign = state, state.values, state.foreign
        self._name, self._steps = name, state.records[name].steps
        self._reverted = Reverted(asks=owners_asks(state, name))

    def run(self, is_for_good: bool, spared: PathSet) -> Reverted:
        reverted, patched, live = self._reverted, self._values.copy(), self._state.live
        altered_items, superseded = self._altered_items(), self._superseded_removals()
        is_adopted_whole = set(reverted.asks.values()) == {Asks.THE_SAME}
        displaced = self._state.records[self._name].displaced
        steps = [(index, step) for index, step in enumerate(self._steps) if not spared.around(step.edit.path)]
        for index, step in reversed(steps):
            edit, asks = step.edit, reverted.asks.get(index)
            if isinstance(edit, Correction):  # These come first in a record, and go by the bytes that are back.
                reverted.unknown += put_back(displaced, patched, self._values)
                displaced = ()
            is_left = altered_items.around(edit.path) or (index in superseded and asks is not Asks.THE_SAME)
            if not is_left and self._is_in_force(step):
                reverted.in_force[index] = replace(step, edit=self._as_found(edit))
            if isinstance(step, AlreadyThere):
                continue
            if asks is Asks.THE_SAME or (is_adopted_whole and isinstance(edit, SideEffect)):
                self._leave_to_owner(step)
            elif asks is Asks.NOTHING and not edit.atomic and index in reverted.in_force:
                self._drop(edit.path)
                reverted.restored.add(index)
            else:
                self._revert_step(index, step, is_for_good)
        reverted.unknown += put_back(displaced, patched, self._values)
        for index, step in steps:
            if reverted.asks.get(index) is Asks.NOTHING and isinstance(step, Changed) and step.taken_from:
                self._drop(step.edit.owned_path)
        for step in reverted.steps:
            if isinstance(step, AlreadyThere) and self._stays_only_for_us(step):
                self._drop(step.edit.owned_path)
        # A container that its owner has dropped is not made again, by this patch or for it.
        gone = PathSet(
            path for path in dropped_containers(live.obj, live.records[self._name]) if not self._values.has(path)
        )
        reverted.in_force = {at: step for at, step in reverted.in_force.items() if not gone.around(step.edit.path)}
        reverted.restored &= set(reverted.in_force)
        return reverted

    def _revert_step(self, index: int, step: Changed, is_for_good: bool) -> None:
        reverted, edit = self._reverted, step.edit
        if index in reverted.in_force and self._can_restore(step):
            self._restore(step)
            reverted.restored.add(index)
        elif is_for_good and index not in reverted.in_force:
            self._take_out_of_derived(step)
            self._bring_lost_ports_back(step)
        if index in reverted.restored or (edit.atomic and self._values.has(edit.atomic)):
            self._foreign.give_back(step.taken_from)
        self._prune(edit.path, step.existing_depth)

    def _as_found(self, edit: Edit) -> Edit:
        """Return the edit with the value that stands on the object, which its owner may have indented anew."""
        value, last = self._values.get(edit.path), edit.path[-1]
        if isinstance(last, Block) and isinstance(value, list):
            edit = replace(edit, path=(*edit.path[:-1], last._replace(lines=tuple(value))))
        return edit if isinstance(edit, (Ensure, Retype)) else replace(edit, value=value)

    def _leave_to_owner(self, step: Changed) -> None:
        """Keep a value that the owner asks for too, and make it the owner's."""
        edit, manifests = step.edit, self._state.live.manifests
        if self._values.has(edit.owned_path):
            self._foreign.give_back(each for each in step.taken_from if edit.atomic or self._values.has(each.path))
            tools = [owner for owner in self._foreign.fields if states_whole_values([owner], manifests)]
            for owner in [each for each in tools if not each.applies][:1]:
                self._foreign.give_back(OwnedField(owner, path) for path in edit.owned_fields())
        elif not isinstance(edit, SideEffect):  # An owner that applies an empty map has it, though it is not there.
            self._drop(edit.owned_path)

    def _drop(self, path: Path) -> None:
        """Remove what the owner has dropped, with the maps and lists that only led to it."""
        self._reverted.dropped += [path] if self._values.has(path) else []
        self._values.set(path, ABSENT)
        self._state.disown(path)
        for parent in reversed(list(prefixes(path[:-1]))[1:]):
            if not is_hollow(self._values.get(parent)) or self._foreign.under(parent):
                return
            self._values.set(parent, ABSENT)

    def _take_out_of_derived(self, step: Changed) -> None:
        """Undo a whole value that someone has read, changed and written back with the patch's part in it."""
        edit, current = step.edit, self._values.get(step.edit.path)
        if not isinstance(edit, SetField) or isinstance(edit.path[-1], RUNS) or edit.holds(self._values):
            return
        own = edit.value.own_parts if isinstance(edit.value, Digest) else parts.own_parts(edit.value, step.was)
        if not self._foreign.at(edit.owned_path) or self._is_restated(edit) or not parts.has_any(current, own):
            return
        if (merged := parts.without_patch(current, edit.value, step.was)) is None:
            self._reverted.unknown.append(edit.path)
        else:
            self._values.set(edit.path, merged)
            self._reverted.derived.append(edit.path)

    def _bring_lost_ports_back(self, step: Changed) -> None:
        path, written = step.edit.path, self._values.get(step.edit.path)
        asked = with_lost_ports(path, written, self._state.live.manifests)
        if isinstance(step.edit, RemoveField) and asked is not written:
            self._values.set(path, asked)
            self._reverted.derived.append(path)

    def _altered_items(self) -> PathSet:
        """Return the added items that someone has changed. They stay whole, as half an item is no use."""
        edits = [step.edit for step in self._steps]
        lost = (edit for edit in edits if isinstance(edit, SetField) and edit.atomic and not edit.holds(self._values))
        changed = PathSet(edit.path for edit in lost if not (edit.inherited and self._has_replaced(edit)))

        def is_altered(item: Edit) -> bool:
            if item.atomic:
                return bool(changed.under(item.path))
            # A manager who owns the item itself has said all that belongs in it, and the rest can go.
            return bool(self._foreign.under(item.path)) and not self._foreign.at(item.path)

        added = (step.edit for step in self._steps if isinstance(step, Changed) and isinstance(step.edit, EnsureItem))
        return PathSet(item.path for item in added if is_altered(item))

    def _has_replaced(self, inherited: Edit) -> bool:
        """Say whether it is the patch itself that has changed a value which it has inherited."""
        place, own = self._values.by_position(inherited.path), self._state.records[self._name].named
        in_force = (edit for edit in own if not isinstance(edit, Ensure) and edit.holds(self._values))
        return PathSet(self._values.by_position(edit.path) for edit in in_force).overlaps(place)

    def _superseded_removals(self) -> set[int]:
        """Return the entries that must not come back, because the owner has restated their atomic value."""

        def is_superseded(step: Changed) -> bool:
            # kubectl and Helm write a list or a text whole, but merge a map. An update may only add to what it read.
            is_restated = self._is_restated(step.edit) and not isinstance(
                self._state.live.values.get(step.edit.atomic), dict
            )
            is_given_up = is_restated or self._has_successor(step) or self._has_lost_replacement(step)
            return bool(self._foreign.at(step.edit.atomic)) and is_given_up

        return {
            index
            for index, step in enumerate(self._steps)
            if isinstance(step, Changed) and isinstance(step.edit, RemoveField) and step.edit.atomic
            if is_superseded(step)
        }

    def _is_restated(self, edit: Edit) -> bool:
        """Say whether the field now has a manager that writes only what it wants."""
        return states_whole_values(
            [each.owner for each in self._foreign.at(edit.owned_path)], self._state.live.manifests
        )

    def _has_successor(self, removal: Changed) -> bool:
        """Say whether someone else has added an item with the removed one's name or flag."""
        if removal.position is None or removal.position.namesakes is None:
            return False
        list_path = removal.edit.path[:-1]
        without_ours = self._values.copy()
        for path in self._added_to(list_path):
            without_ours.set(path, ABSENT)
        return namesakes(without_ours.items_at(list_path), _head(removal.was)) > removal.position.namesakes

    def _has_lost_replacement(self, removal: Changed) -> bool:
        """Say whether someone has dropped the item that the patch added under the removed one's name or flag."""
        gone = (path[-1] for path in self._added_to(removal.edit.path[:-1]) if not self._values.has(path))
        names = {item_name(_head(item.new_item())) for item in gone if isinstance(item, ITEM_SEGMENTS)}
        return item_name(_head(removal.was)) in names - {None}

    def _added_to(self, list_path: Path) -> list[Path]:
        added = (step.edit for step in self._steps if isinstance(step, Changed) and isinstance(step.edit, EnsureItem))
        return [item.path for item in added if item.path[:-1] == list_path]

    def _is_in_force(self, step: Step) -> bool:
        edit, values = step.edit, self._values
        if isinstance(block := edit.path[-1], Block) and block.is_ambiguous(values.items_at(edit.path[:-1])):
            self._reverted.unknown += [] if self._is_restated(edit) else [edit.path]
            return False
        if edit.atomic or isinstance(step, AlreadyThere) or isinstance(edit, (Ensure, Correction)):
            return edit.holds(values)
        # Another manager who owns the field wants it as it is now.
        is_wanted_by_another, current = bool(self._foreign.at(edit.path)), values.get(edit.path)
        if isinstance(edit, SideEffect):
            if step.was is not ABSENT and (edit.value is ABSENT or edit.holds(values)):
                return edit.holds(values)
            # A port or a uid that the server hands out is not the one that its dry run showed.
            is_servers_choice = current is not ABSENT and is_scalar(current)
            return (is_servers_choice or edit.holds(values)) and not is_wanted_by_another
        # A field that is still ours has the value that we wrote, whatever a webhook has made of it.
        is_ours = isinstance(edit, SetField) and current is not ABSENT and self._state.live.owns(self._name, edit.path)
        return (is_ours or edit.holds(values)) and not is_wanted_by_another

    def _can_restore(self, step: Changed) -> bool:
        edit, values = step.edit, self._values
        if isinstance(edit, (Ensure, Retype)):
            is_used_by_others = not edit.atomic and bool(self._foreign.under(edit.path))
            return not is_used_by_others and (isinstance(edit, EnsureItem) or is_hollow(values.get(edit.path)))
        if step.was is ABSENT or values.get(edit.path) is not ABSENT:
            return True
        if isinstance(block := edit.path[-1], Block) and block.opener(values.items_at(edit.path[:-1])) is None:
            return False
        # What stood around the field may be gone for good, and a part of it alone would be invalid.
        if isinstance(edit, (SideEffect, Correction)):
            return values.can_hold(edit.path)
        parents_to_make = int(isinstance(edit, RemoveField) and edit.recreate_parent)
        return values.depth(edit.path) >= len(edit.path) - 1 - parents_to_make and values.can_hold(edit.path)

    def _restore(self, step: Changed) -> None:
        values, path = self._values, step.edit.path
        if step.was is HIDDEN:
            self._state.hidden.append(path)
        if isinstance(step.was, Splices):
            values.set(path, step.was.applied_to(str(values.get(path))))
        elif isinstance(block := path[-1], Block) and block.within is not None and step.was is not ABSENT:
            items = values.items_at(path[:-1])
            lines = block.as_indented_now(step.was, items)
            if values.has(path):
                values.set(path, lines)
            else:
                values.insert(path, block.former_index(items, step.position.at if step.position else 0), lines)
        elif step.position and values.get(path) is ABSENT:
            values.insert(path, former_index(values.items_at(path[:-1]), step.position), step.was)
        else:
            values.set(path, step.was)
        if step.was is ABSENT and not step.edit.atomic:
            self._state.disown(path)

    def _prune(self, path: Path, existing_depth: int) -> None:
        """Drop the maps and lists that an edit made, where nothing is left in them."""
        for length in range(len(path) - 1, existing_depth, -1):
            parent = path[:length]
            value = self._values.get(parent)
            is_empty_text = isinstance(path[length], Text) and _is_empty_text(value)
            if not (is_hollow(value) or is_empty_text) or (value and self._foreign.under(parent)):
                return
            if value is not ABSENT:
                self._values.set(parent, ABSENT)
                # The annotations only look empty here: the server's own and our records are out of sight.
                if parent != ("metadata", "annotations"):
                    self._state.disown(parent)

    def _stays_only_for_us(self, step: AlreadyThere) -> bool:
        """Say whether the owner of a shared field has dropped it."""
        edit, path, live = step.edit, step.edit.owned_path, self._state.live
        if not step.shared_with or (isinstance(edit, Ensure) and not isinstance(edit, EnsureItem)):
            return False
        if self._foreign.at(path) or live.foreign.under(path):
            return False
        # In another API version, an owner may hold the field under a path that we cannot recognise.
        if any(owner.api_version != live.api_version and not owner.subresource for owner in live.foreign.fields):
            return False
        if not any(live.owns(patch, path) for patch in live.ours):
            return False
        if is_container_list(path[:-1]):
            return True  # What the patches below have in it is no container without its owner's part.
        names = list(self._state.records)
        below = (other for patch in names[: names.index(self._name)] for other in self._state.records[patch].named)
        return not any(within(other.path, path) and other.holds(self._values) for other in below)


def _head(entry: object) -> object:
    """Return the part of a list's entry that has its name, which is the first of a flag's words."""
    return entry[0] if isinstance(entry, list) and entry else entry


def _is_empty_text(value: object) -> bool:
    """Say whether this is an empty string, or the words of a flag whose list has no entry."""
    return not flags.list_entries(value) if isinstance(value, list) else value == ""
