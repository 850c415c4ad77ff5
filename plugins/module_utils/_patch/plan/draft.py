"""Decide what to write. No I/O: a live object and a patch go in, and requests come out.

Deciding has two steps, because only the server knows its defaults and webhooks. A `Draft` gives the request to try
as a dry run. `outcome.finish` takes the reply and gives the `Plan`, whose write has the undo record in it.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any

from ..._errors import PatchworkError
from ..._fields.document import Document
from ..._fields.paths import Path, PathSet, prefixes, texts_on
from ..._fields.pointer import is_position
from ..._fields.rendering import render
from ..._fields.values import ABSENT, HIDDEN, Object
from ..model import old_secrets
from ..model.edits import NAMED, Edit, EnsureItem, RemoveField, Retype, SetField, SideEffect
from ..model.intent import Patch
from ..model.live import Live
from ..model.positions import has_position, without_positions
from ..model.record import record_path
from ..model.steps import AlreadyThere, Changed, Step
from ..model.stored_items import StoredItems, with_stored_items
from ..model.texts import check_braces
from . import doubts, dropped, inheritance, writes
from .apply_edits import apply_edits
from .body import apply_body
from .owner_intent import cannot_tell
from .revert import revert
from .stack import remove_patch
from .state import State
from .writes import Write

# Gives a patch's edits from the object as it would be without the patch. With none, the draft is an undo.
Wanted = Callable[[Document], list[Edit]]


@dataclass(frozen=True)
class RetryHints:
    """Hints hold what the server has said about earlier drafts of the same plan."""

    stored_as: StoredItems = field(default_factory=dict)
    keep_structures: bool = False  # that another patch builds on
    keep_side_effects: bool = False
    keep_removals: bool = False  # The server takes a removed item for a duplicate of one that a patch has added.
    restore_dropped: bool = False  # The object is invalid without a field that its owner no longer applies.


class Draft:
    """A draft is a plan before its dry run. New list items go where `order` has them, if it is given.

    `already_on` has what the patch has done to the object in another way than its record shows.
    """

    def __init__(
        self,
        live: Live,
        patch: Patch,
        wanted: Wanted,
        hints: RetryHints,
        order: Object | None = None,
        already_on: Collection[Path] = (),
    ) -> None:
        live = replace(live, write_times={}) if hints.restore_dropped else live
        self.live, self.patch, self.old = live, patch, live.records.get(patch.name)
        self.unpatched = State.of(live)
        self.reverted = remove_patch(self.unpatched, patch.name)
        if self.reverted.unknown:
            raise cannot_tell(self.reverted.unknown)
        edits = self._wanted_edits(wanted, hints)
        self._check_texts(edits)
        self._check_backup(edits)
        dropped.refuse_to_remake(dropped.dropped_containers(live.obj, self.old) if self.old else (), edits)
        self.heirs = self._heirs({edit.path for edit in edits}, hints)
        if self.heirs:
            self.unpatched = State.of(live)
            self.reverted = remove_patch(self.unpatched, patch.name, self.heirs)

        self.planned = self.unpatched.copy()
        steps = self.apply(self.planned, edits, [Document(order)] if order else [])
        check_braces(edits, self.unpatched.values, self.planned.values)
        if writes.exists(live.obj) and not (self.old and self.old.created):
            known = {*(edit.path for edit in live.named(patch.name)), *already_on}
            doubts.refuse_doubtful(edits, patch, self.unpatched.values, self.planned.values, known)
        self.edits = [step.edit for step in steps if isinstance(step.edit, NAMED)]
        self._changes_a_type = any(isinstance(step.edit, Retype) and not step.edit.holds(live.values) for step in steps)
        named = {edit.identity for edit in self.edits}
        self.dropped = [
            step for step in self.reverted.steps if isinstance(step.edit, NAMED) and step.edit.identity not in named
        ]
        # The server may have dropped a value because of something that the patch no longer asks for.
        self.gives_up_a_cause = bool(self.dropped) or self._has_new_value_and_lost_one()
        self.changed_records = self.unpatched.changed_records()
        self.apply(self.planned, self._lasting_side_effects(hints.keep_side_effects), [])
        self.planned.keep_hidden_values()

    def _heirs(self, still_named: Collection[Path], hints: RetryHints) -> inheritance.Heirs:
        live, name = self.live, self.patch.name
        of_items = inheritance.heirs_of(live, name, still_named, hints.keep_structures)
        of_removals = inheritance.heirs_of_removals(live, name, still_named) if hints.keep_removals else {}
        return {heir: [*of_items.get(heir, ()), *of_removals.get(heir, ())] for heir in {**of_items, **of_removals}}

    def _has_new_value_and_lost_one(self) -> bool:
        changes = [step for step in self.reverted.steps if isinstance(step, Changed)]
        has_lost_one = any(isinstance(step.edit, SideEffect) and step.was is not ABSENT for step in changes)
        return has_lost_one and any(
            isinstance(it.edit, SetField) and not it.edit.holds(self.planned.values) for it in changes
        )

    def _wanted_edits(self, wanted: Wanted, hints: RetryHints) -> list[Edit]:
        inherited = [edit for step in self.reverted.steps if (edit := step.edit).inherited and isinstance(edit, NAMED)]
        base = self.unpatched.copy() if inherited else self.unpatched
        apply_edits(base, inherited)
        of_others = (step.edit for kept in base.records.values() for step in kept.steps)
        # Of several copies the last goes first, and it is the last ones that seem removed already.
        edits = [*self._shared_removals(wanted), *without_positions(wanted(base.values), base.values, of_others)]
        edits = [with_stored_items(edit, hints.stored_as) for edit in edits]
        if not inherited or any(edit.inherited for edit in edits):
            return edits
        return [*inheritance.still_used(inherited, edits, base.values, hints.keep_removals), *edits]

    def _shared_removals(self, wanted: Wanted) -> list[Edit]:
        """Return the removals that another patch has made already, and that must outlast its undo."""
        state, pointers = self.unpatched.copy(), self.patch.removes
        has_removed = any(isinstance(edit, RemoveField) for kept in state.records.values() for edit in kept.named)
        if not (pointers and has_removed) or any(is_position(token) for each in pointers for token in each.tokens):
            return []
        with contextlib.suppress(PatchworkError):  # The patch may build on what the others have added.
            for name in reversed(state.records):
                revert(state, name)
            removals = (edit for edit in wanted(state.values) if isinstance(edit, RemoveField))
            return [edit for edit in removals if edit.holds(self.unpatched.values) and not has_position(edit.path)]
        return []

    def _check_backup(self, edits: list[Edit]) -> None:
        """Raise if a Secret's old value is to come back, and its backup no longer has it."""
        named, backed_up = {edit.path for edit in edits}, (self.old and self.old.backup) or ()
        lost = [path for path in self.unpatched.hidden if path not in named and old_secrets.key_of(path) in backed_up]
        if lost := [path for path in lost if self.unpatched.values.get(path) is HIDDEN]:
            raise PatchworkError(
                f"The backup of {', '.join(map(render, lost))} is gone. Restore the Secret of the type "
                "patchwork.kube/backup that this one owned, or run the task with state: released, which keeps "
                "the values."
            )

    def _check_texts(self, edits: list[Edit]) -> None:
        """Raise if an entry is in a text that no longer parses, where it could only be forgotten."""
        replaced = PathSet(edit.path for edit in edits if not edit.leads_to_others)
        for edit in self.old.named if self.old else ():
            if texts_on(edit.path) and not replaced.around(edit.path):
                try:
                    self.live.values.check_texts(edit.path)
                except PatchworkError as error:
                    error.msg += " To give the patch up and leave the text as it is, use state: released."
                    raise

    def apply(self, state: State, edits: list[Edit], order: list[Document]) -> list[Step]:
        """Return the steps of these edits. An item that the patch once added is still known as its own."""
        introduced = set(inheritance.introduced_items(self.old.steps if self.old else ()))

        def marked(step: Step) -> Step:
            is_found_item = isinstance(step, AlreadyThere) and not step.shared_with
            if is_found_item and isinstance(step.edit, EnsureItem) and step.edit.path in introduced:
                return replace(step, edit=replace(step.edit, introduced=True))
            return step

        return list(map(marked, apply_edits(state, edits, order, self.reverted.steps)))

    def _lasting_side_effects(self, must_keep: bool) -> list[Edit]:
        """Return what the server did last time, as a port that it allocated must not be allocated anew.

        When a part of the patch is undone, nothing tells which of them that part caused. They all go, and the server
        does again those that still apply. Only if it refuses that are they kept.
        """
        if self.gives_up_a_cause and not must_keep and not (self.old and self.old.created):
            return []
        named = PathSet(edit.path for edit in self.edits if not isinstance(edit, EnsureItem))
        # An undo may leave a default behind, with a warning. It gives up a value that it should restore only if
        # another record has it, or if a field that may have caused its loss stays.
        may_give_up_values = bool(self.edits or self.changed_records) or self._leaves_a_change_in_place
        return [
            step.edit
            for step in self.reverted.steps
            if isinstance(step, Changed) and isinstance(step.edit, SideEffect) and not named.around(step.edit.path)
            # A later patch can have made the server drop what it had filled in.
            if (self.live.values.has(step.edit.path) if step.was is ABSENT else may_give_up_values)
        ]

    @property
    def _leaves_a_change_in_place(self) -> bool:
        """Say whether a field stays as the patch made it, or as someone else has since."""
        changes = self.old.changes.items() if self.old else ()
        return any(at not in self.reverted.in_force or step.edit.holds(self.unpatched.values) for at, step in changes)

    @property
    def can_apply(self) -> bool:
        """Say whether one server-side apply does it. That cannot delete another's field or hand one back."""
        live, name = self.live, self.patch.name
        if not writes.exists(live.obj):
            return True
        to_own = [record_path(name), *(path for edit in self.edits for path in edit.owned_fields())]
        gives_up_fields = not live.ours.get(name, set()) <= {prefix for path in to_own for prefix in prefixes(path)}
        removes = any(isinstance(edit, RemoveField) and not edit.holds(live.values) for edit in self.edits)
        undoes = not self.edits or self.gives_up_a_cause or gives_up_fields
        # An apply places a new item only by the other items that it names.
        places = any(not edit.atomic and not edit.holds(live.values) for edit in self._placed_edits)
        return not (undoes or removes or places or self._changes_a_type or self.changed_records or live.is_misfiled)

    @property
    def _placed_edits(self) -> list[Edit]:
        """Return the edits whose place in a list is given by an item that the patch does not name."""
        named = {edit.path for edit in self.edits}
        return [edit for edit in self.edits if edit.before and (*edit.path[:-1], edit.before) not in named]

    def dry_run_request(self, by_apply: bool, overlay: tuple[Path, Any] | None = None) -> Write:
        """Return the request for the dry run, with one more value set if `overlay` is given."""
        live, name, values = self.live, self.patch.name, self.planned.values
        if overlay:
            values = values.copy()
            values.set(*overlay)
        if by_apply:
            return writes.apply(live.obj, apply_body(self.edits, values), {name: self.patch.dry_run_record})
        texts = {**dict.fromkeys(live.obsolete), name: self.patch.dry_run_record if self.edits else None}
        owners = live.ownership_for(values, self.planned.records, self.planned.foreign)
        return writes.rewrite(live.obj, writes.compose(live.obj, values.root, texts), owners)
