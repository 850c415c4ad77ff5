"""Gather from records and `managedFields` what `owner_asks` needs to know of an ordinary patch's steps."""

from __future__ import annotations

from collections.abc import Iterable

from ..._fields import ownership
from ..._fields.document import Document
from ..._fields.ownership import Owner
from ..._fields.paths import RUNS, Path
from ..._fields.segments import UnkeyedItem, Value
from ..._fields.values import HIDDEN
from ..model.edits import Edit, EnsureItem, RemoveField
from ..model.record import Record
from ..model.steps import Changed, Step
from . import compare
from .owner_intent import Asks, Displacement, owner_asks
from .state import State


def owners_asks(state: State, name: str) -> dict[int, Asks]:
    """Return what the owner asks for at each change that still holds, by the index of its step."""
    names, live = list(state.records), state.live
    below = [state.records[other] for other in names[: names.index(name)]]
    taken: dict[Path, dict[Owner, bool]] = {}
    for kept in (*below, state.records[name]):
        # Whoever has written a value between two patches has replaced the owners that the first one met.
        taken.update(_atomic_values_taken(state, kept))
    asks = {}
    for index, step in state.records[name].changes.items():
        edit = step.edit
        if edit.holds(state.values) and (edit.value is not HIDDEN or live.owns(name, edit.path)):
            then = taken.get(edit.atomic, {}) if edit.atomic else _have_written(state, state.records[name], step)
            now = {field.owner for field in state.foreign.at(edit.owned_path)}
            has_it = {owner.writer for owner in now} | {field.owner.writer for field in state.foreign.under(edit.path)}
            left_by = [owner for owner, has_written in then.items() if has_written and owner.writer not in has_it]
            place = Displacement(edit, step.was, now or set(then), now, left_by)
            # What another patch has put there, or taken away, is that patch's to give back.
            is_anothers = live.manifests and (
                any(_has_changed(kept, edit.path) or _has_edited_removed_item(kept, step) for kept in below)
                or _is_like_a_removed_item(edit, [*below, state.records[name]], state)
            )
            asks[index] = owner_asks(place, state.values, () if is_anothers else live.manifests)
    return asks


def _atomic_values_taken(state: State, kept: Record) -> dict[Path, dict[Owner, bool]]:
    """Return whom the patch took each atomic value from, and whether they have written the object since."""
    taken: dict[Path, dict[Owner, bool]] = {}
    for step in kept.changes.values():
        if step.taken_from and step.edit.atomic:
            taken.setdefault(step.edit.atomic, {}).update(_have_written(state, kept, step))
    return taken


def _has_changed(kept: Record, path: Path) -> bool:
    return kept.changed_paths.overlaps(path) or any(_took_item_of(path, step) for step in kept.changes.values())


def _has_edited_removed_item(kept: Record, removal: Changed) -> bool:
    """Say whether the patch has made or changed the item that a later one removes by its value."""
    *parent, item = removal.edit.path
    if not (isinstance(removal.edit, RemoveField) and isinstance(item, Value)):
        return False
    paths = (step.edit.path for step in kept.changes.values() if step.position is None)
    picks = (path[len(parent)] for path in paths if list(path[: len(parent)]) == parent and path[len(parent) :])
    return any(isinstance(pick, (int, UnkeyedItem)) or Document([removal.was]).has((pick,)) for pick in picks)


def _is_like_a_removed_item(edit: Edit, records: list[Record], state: State) -> bool:
    """Say whether a manifest's item that a patch has removed could pass for this new one, but for its defaults."""
    manifests, item = state.live.manifests, state.values.get(edit.path)
    if not isinstance(edit, EnsureItem) or any(each.values and each.values.has(edit.path) for each in manifests):
        return False
    removals = (step for kept in records for step in kept.changes.values() if step.position)
    return any(step.edit.path[:-1] == edit.path[:-1] and compare.may_be_stored_as(step.was, item) for step in removals)


def _took_item_of(path: Path, step: Changed) -> bool:
    """Say whether the step has removed the list item that the path picks, perhaps in another way."""
    *parent, item = step.edit.path
    if not isinstance(step.edit, RemoveField) or isinstance(item, str) or list(path[: len(parent)]) != parent:
        return False
    return Document(step.was if isinstance(item, RUNS) else [step.was]).has(path[len(parent) :][:1])


def seen_times(steps: Iterable[Step], state: State, earlier: Record | None, is_unsure: bool) -> dict[str, str]:
    """Return the times for a new record. A doubt about the old values stays for as long as those values do."""
    times = ownership.write_times(state.live.obj)
    owners = {field.owner for step in steps if isinstance(step, Changed) for field in step.taken_from}
    doubted = {} if not (earlier and is_unsure) else earlier.seen or {}
    return {
        owner.writer: times.get(owner.writer, "")
        if owner.applies
        else doubted.get(owner.writer, times.get(owner.writer, ""))
        for owner in sorted(owners)
    }


def _have_written(state: State, kept: Record, step: Changed) -> dict[Owner, bool]:
    """Say of each manager that the step took from whether it has written the object since."""
    versions = {owner.writer: owner.api_version for owner in state.live.foreign.fields}
    found = {}
    for owner in {field.owner for field in step.taken_from}:
        time = state.live.write_times.get(owner.writer)
        is_comparable = kept.api_version == owner.api_version == versions.get(owner.writer, owner.api_version)
        if kept.seen is not None and owner.writer in kept.seen and is_comparable:
            found[owner] = time not in (None, kept.seen[owner.writer])
        else:
            # The record's time is from another clock, so this raises a doubt, and never counts as an apply.
            found[owner._replace(operation="Update")] = bool(time and kept.stamp.at and time > kept.stamp.at)
    return found
