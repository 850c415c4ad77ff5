"""Make a patch's edits in memory, and note what each of them meets."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

from ..._fields import flags
from ..._fields.blocks import Block
from ..._fields.document import Document, container_for
from ..._fields.flags import ListEntry
from ..._fields.ownership import OwnedField
from ..._fields.paths import ITEM_SEGMENTS, Path, Segment, texts_on
from ..._fields.placement import new_index, position_of
from ..._fields.segments import UnkeyedItem, Value
from ..._fields.values import ABSENT, is_scalar, same
from ..model.edits import Edit, EnsureItem, RemoveField, Retype, SideEffect
from ..model.steps import AlreadyThere, Changed, Step
from .state import State


def apply_edits(
    state: State, edits: Iterable[Edit], order: Sequence[Document] = (), earlier: Iterable[Step] = ()
) -> list[Step]:
    """Make the edits and return their steps. `earlier` has the steps that the same patch made last time."""
    edits, by_identity = list(edits), {step.edit.identity: step for step in earlier}
    moved = (
        {edit.path for edit in edits if (type(edit), edit.path, not edit.is_first) in by_identity}
        if by_identity
        else set()
    )
    applier = Applier(state, order, moved)
    steps = [step for edit in edits for step in applier.apply(edit, by_identity.get(edit.identity))]
    applier.keep_live_bytes()
    return steps


class Applier:
    """An applier makes one patch's edits. A new item goes where the live object, or else `order`, has it.

    The items that are `moved` have another place in the task than they had when they were added.
    """

    def __init__(self, state: State, order: Sequence[Document] = (), moved: Collection[Path] = ()) -> None:
        self._state, self._values, self._order, self._moved = state, state.values, order, moved
        self._recounted: dict[Path, UnkeyedItem] = {}
        self._edited_texts: dict[Path, None] = {}

    def apply(self, edit: Edit, earlier: Step | None = None) -> list[Step]:
        edit = self._with_present_counts(edit, earlier)
        if edit.holds(self._values):
            shared_with = () if isinstance(edit, RemoveField) else self._appliers(edit)
            is_refilled = isinstance(edit, RemoveField) and edit.value is not ABSENT
            return [] if is_refilled or isinstance(edit, SideEffect) else [AlreadyThere(edit, shared_with)]
        if isinstance(edit, RemoveField) and self._values.get(edit.path) is ABSENT:
            return []
        if isinstance(edit, SideEffect) and not self._would_happen_again(edit, earlier):
            return []
        return [*self._make_way(edit), self._change(edit, earlier)]

    def _appliers(self, edit: Edit) -> tuple[OwnedField, ...]:
        return tuple(field for field in self._state.foreign.at(edit.owned_path) if field.owner.operation == "Apply")

    def _would_happen_again(self, effect: SideEffect, earlier: Step | None) -> bool:
        """Say whether the server would do this again, which it would not in a part that is gone or changed."""
        if not isinstance(earlier, Changed):
            return self._values.can_hold(effect.path)
        current = self._values.get(effect.path)
        is_in_same_place = self._values.depth(effect.path) >= earlier.existing_depth
        meets_the_same = (is_scalar(current) and is_scalar(earlier.was)) or same(current, earlier.was)
        return is_in_same_place and meets_the_same and self._values.can_hold(effect.path)

    def _make_way(self, edit: Edit) -> list[Step]:
        if (depth := self._values.blocked_at(edit.path)) is None:
            return []
        container = container_for(edit.path[depth])()
        atomic = edit.atomic if len(edit.atomic) < depth else ()
        return [self._change(Retype(edit.path[:depth], container, atomic), None)]

    def _change(self, edit: Edit, earlier: Step | None) -> Changed:
        values, path, last = self._values, edit.path, edit.path[-1]
        was, existing_depth = values.get(path), min(values.depth(path), len(path) - 1)
        value = last.new_item() if isinstance(edit, EnsureItem) and isinstance(last, ITEM_SEGMENTS) else edit.value
        position = position_of(values, path) if value is ABSENT else None
        if isinstance(last, ListEntry) and was is ABSENT:
            if not values.has(flag := path[:-2]):
                self._insert(edit, flag, flags.with_list_entries(flag[-1].new_item(), []), earlier)  # type: ignore[union-attr]
            self._insert(replace(edit, before=None, is_first=False), path, value, earlier)
        elif isinstance(last, ITEM_SEGMENTS) and was is ABSENT:
            self._insert(edit, path, value, earlier)
        else:
            values.set(path, value)
        self._edited_texts.update(dict.fromkeys(texts_on(path)[:1]))
        taken = self._taken(edit, was, earlier)
        self._state.foreign.remove(taken)
        return Changed(edit, was, existing_depth, position, tuple(taken))

    def _insert(self, edit: Edit, path: Path, value: Any, earlier: Step | None) -> None:
        references = [*(() if edit.path in self._moved else [self._state.live.values]), *self._order]
        # The same lines may stand elsewhere in the live text, from when the task gave them another place.
        references = [] if isinstance(path[-1], Block) and not earlier else references
        is_first = edit.is_first and isinstance(path[-1], Block)  # Any other first item has one to go `before`.
        self._values.insert(path, new_index(self._values, path, references, edit.before, is_first), value)

    def keep_live_bytes(self) -> None:
        """Keep the bytes of the live text if the edited one says the same, however its owner has laid it out."""
        live = self._state.live.values
        for text in self._edited_texts:
            if same(self._values.get(text), live.get(text)):
                self._values.set(text[:-1], live.get(text[:-1]))

    def _taken(self, edit: Edit, was: Any, earlier: Step | None) -> list[OwnedField]:
        live, foreign = self._state.live, self._state.foreign
        if isinstance(edit, SideEffect):
            # The server leaves a field that it drops with its owner, who would then own whatever comes there next.
            return foreign.under(edit.path) if edit.value is ABSENT else []
        # Only a dry run shows which paths an owner in another API version loses.
        noted = [field for field in earlier.taken_from if field in foreign] if isinstance(earlier, Changed) else []
        taken = foreign.under(edit.owned_path) if edit.atomic or not is_scalar(was) else foreign.at(edit.path)
        taken += [field for field in noted if field.owner.api_version != live.api_version and field not in taken]
        if taken and edit.holds(live.values):
            # Nothing changes on the cluster, so whoever owns the field there goes on owning it.
            return [field for field in taken if field not in live.foreign]
        return taken

    def _with_present_counts(self, edit: Edit, earlier: Step | None) -> Edit:
        """Count anew the items that have no key, since other edits may have changed how many are alike."""
        path: Path = ()
        for segment in edit.path:
            is_last = len(path) + 1 == len(edit.path)
            if isinstance(segment, UnkeyedItem):
                is_new = is_last and isinstance(edit, EnsureItem) and not isinstance(earlier, AlreadyThere)
                segment = self._unkeyed(path, segment, may_be_new=is_new, was_new=is_new and earlier is not None)
            elif isinstance(segment, (Value, Block)) and is_last and isinstance(edit, RemoveField):
                segment = segment if isinstance(earlier, AlreadyThere) else self._copy(path, segment)
            elif isinstance(segment, Block):
                segment = segment.counted(self._values.items_at(path))
            path = (*path, segment)
        return edit if path == edit.path else replace(edit, path=path)

    def _unkeyed(self, list_path: Path, given: UnkeyedItem, may_be_new: bool, was_new: bool) -> Segment:
        items, item = self._values.items_at(list_path), self._recounted.get((*list_path, given), given)
        matches = item.matches(items)
        if was_new or not matches or (may_be_new and item.nth == len(matches) == item.copies - 1):
            item = item._replace(nth=len(matches), copies=len(matches) + 1)
        elif len(matches) != item.copies:
            nearest = min(matches, key=lambda position: abs(position - item.at))
            item = item._replace(nth=matches.index(nearest), copies=len(matches))
        self._recounted[(*list_path, given)] = item
        return item

    def _copy(self, list_path: Path, given: Value | Block) -> Segment:
        copies = len(given.matches(self._values.items_at(list_path)))
        if not copies:
            return given
        counted = given._replace(nth=min(given.nth, copies - 1), copies=copies)
        return counted.with_neighbours(self._values.items_at(list_path)) if isinstance(counted, Block) else counted
