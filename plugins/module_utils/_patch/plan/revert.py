"""Revert one patch in memory, last step first. No other patch may lie above it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ..._fields.paths import Path, PathSet, within
from ..._fields.placement import former_index, namesakes
from ..._fields.values import ABSENT, HIDDEN, is_hollow, is_scalar
from ..model.edits import Correction, Edit, Ensure, EnsureItem, RemoveField, Retype, SetField, SideEffect
from ..model.splices import Splices
from ..model.steps import AlreadyThere, Changed, Step
from .state import State


@dataclass
class Reverted:
    """This says what a revert did. Both fields go by a step's index in its record."""

    in_force: dict[int, Step] = field(default_factory=dict)  # each edit with the value that stood on the object
    restored: set[int] = field(default_factory=set)

    @property
    def steps(self) -> list[Step]:
        return [self.in_force[index] for index in sorted(self.in_force)]


def revert(state: State, name: str) -> Reverted:
    return _Reverter(state, name).run()


class _Reverter:
    def __init__(self, state: State, name: str) -> None:
        self._state, self._values, self._foreign = state, state.values, state.foreign
        self._name, self._steps = name, state.records[name].steps

    def run(self) -> Reverted:
        reverted, altered_items, superseded = Reverted(), self._altered_items(), self._superseded_removals()
        for index, step in reversed(list(enumerate(self._steps))):
            edit = step.edit
            if index not in superseded and not altered_items.around(edit.path) and self._is_in_force(step):
                has_value = not isinstance(edit, (Ensure, Retype))
                found = replace(edit, value=self._values.get(edit.path)) if has_value else edit
                reverted.in_force[index] = replace(step, edit=found)
            if isinstance(step, AlreadyThere):
                continue
            if index in reverted.in_force and self._can_restore(step):
                self._restore(step)
                reverted.restored.add(index)
            if index in reverted.restored or (edit.atomic and self._values.get(edit.atomic) is not ABSENT):
                self._foreign.give_back(step.taken_from)
            self._prune(edit.path, step.existing_depth)
        for step in reverted.steps:
            if isinstance(step, AlreadyThere) and self._stays_only_for_us(step):
                path = step.edit.owned_path
                self._values.set(path, ABSENT)
                self._state.disown(path)
                self._prune(path, max(len(path) - 2, 1))
        return reverted

    def _altered_items(self) -> PathSet:
        """Return the added items that someone has changed. They stay whole, as half an item is no use."""
        changed = PathSet(
            step.edit.path
            for step in self._steps
            if isinstance(step.edit, SetField) and step.edit.atomic and not step.edit.holds(self._values)
        )

        def is_altered(item: Edit) -> bool:
            if item.atomic:
                return bool(changed.under(item.path))
            # A manager who owns the item itself has said all that belongs in it, and the rest can go.
            return bool(self._foreign.under(item.path)) and not self._foreign.at(item.path)

        added = (step.edit for step in self._steps if isinstance(step, Changed) and isinstance(step.edit, EnsureItem))
        return PathSet(item.path for item in added if is_altered(item))

    def _superseded_removals(self) -> set[int]:
        """Return the entries that must not come back, because the owner has restated their atomic value."""
        additions_hold: dict[Path, bool] = {}
        for step in self._steps:
            if isinstance(step, Changed) and isinstance(edit := step.edit, (SetField, EnsureItem)) and edit.atomic:
                additions_hold[edit.atomic] = additions_hold.get(edit.atomic, False) or edit.holds(self._values)

        def is_superseded(step: Changed) -> bool:
            owners = [field.owner for field in self._foreign.at(step.edit.atomic)]
            if not owners:
                return False
            # An apply states the whole value. An update may only have added to what it read.
            is_restated = any(owner.operation == "Apply" for owner in owners)
            return is_restated or not additions_hold.get(step.edit.atomic, True) or self._has_successor(step)

        return {
            index
            for index, step in enumerate(self._steps)
            if isinstance(step, Changed) and isinstance(step.edit, RemoveField) and step.edit.atomic
            if is_superseded(step)
        }

    def _has_successor(self, removal: Changed) -> bool:
        """Say whether someone else has added an item with the removed one's name or flag."""
        if removal.position is None or removal.position.namesakes is None:
            return False
        list_path = removal.edit.path[:-1]
        without_ours = self._values.copy()
        for step in self._steps:
            is_added_here = isinstance(step.edit, EnsureItem) and step.edit.path[:-1] == list_path
            if is_added_here and isinstance(step, Changed):
                without_ours.set(step.edit.path, ABSENT)
        item = removal.was[0] if isinstance(removal.was, list) and removal.was else removal.was
        return namesakes(without_ours.items_at(list_path), item) > removal.position.namesakes

    def _is_in_force(self, step: Step) -> bool:
        edit, values = step.edit, self._values
        if edit.atomic or isinstance(step, AlreadyThere) or isinstance(edit, (Ensure, Correction)):
            return edit.holds(values)
        # Another manager who owns the field wants it as it is now.
        is_wanted_by_another, current = bool(self._foreign.at(edit.path)), values.get(edit.path)
        if isinstance(edit, SideEffect):
            if step.was is not ABSENT:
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
            if not is_hollow(value) or (value and self._foreign.under(parent)):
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
        names = list(self._state.records)
        below = (other for patch in names[: names.index(self._name)] for other in self._state.records[patch].named)
        return not any(within(other.path, path) and other.holds(self._values) for other in below)
