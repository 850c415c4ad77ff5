"""Make the record and the write from a draft and the server's reply to its dry run."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

from ..._fields import ownership
from ..._fields.content import content
from ..._fields.document import Document
from ..._fields.ownership import OwnedField, Ownership
from ..._fields.paths import Path, PathSet, leaves
from ..._fields.values import ABSENT, Object, is_hollow, same
from ..._redact import is_secret
from ..model import old_secrets, record
from ..model.displaced_text import displaced_by
from ..model.edits import NAMED, Edit, Ensure, RemoveField, SideEffect
from ..model.record import Record, record_path
from ..model.steps import Changed, Step
from ..model.terms import Stamp
from . import compare, conflicts, proof, warnings, writes
from .apply_edits import apply_edits
from .body import apply_body
from .draft import Draft
from .evidence import seen_times
from .inheritance import nearest_patch
from .owner_intent import Asks
from .settled import is_owned
from .side_effects import side_effects
from .writes import Plan

_FOLLOWED = (Asks.THE_SAME, Asks.NOTHING)


def finish(draft: Draft, by_apply: bool, reply: Object, stamp: Callable[[], Stamp] = Stamp) -> Plan | None:
    """Return the plan, or None where an apply would leave ownership or order wrong.

    `stamp` is asked only if a record is written.
    """
    return _Outcome(draft, reply, stamp).plan(by_apply)


class _Outcome:
    def __init__(self, draft: Draft, reply: Object, stamp: Callable[[], Stamp]) -> None:
        self._stamp = stamp
        self._draft, self._live, self._name, self._reply = draft, draft.live, draft.patch.name, reply
        touched = [step.edit.path for step in draft.reverted.steps] + [edit.path for edit in draft.edits]
        self._result = Document(compare.with_status_of(draft.planned.values.root, content(reply), touched))
        self._state, self._seen = draft.unpatched.copy(), Ownership(ownership.read(reply))
        self._undone = draft.unpatched  # An undo of the new record must lead here.
        self._defaulted_again: list[Path] = []
        self._not_as_before: list[Path] = []

    def plan(self, by_apply: bool) -> Plan | None:
        draft, live, state = self._draft, self._live, self._state
        steps = draft.apply(state, self._as_stored(), [self._result])
        state.keep_hidden_values()
        if self._changes_nothing([step.edit for step in steps if isinstance(step.edit, NAMED)]):
            return Plan(None, live.obj, warnings=warnings.about({warnings.DEFAULTED_AGAIN: self._defaulted_again}))

        steps = self._with_other_api_versions(steps)
        found = conflicts.find(draft.unpatched, steps, state.values)
        replaced = warnings.replaced_whole(live, steps)
        conflicts.check(found, draft.patch, mergeable=bool(replaced) and not draft.patch.operations)

        effects = self._side_effects()
        unnameable = self._remaining_differences()
        effects += unnameable
        handover = self._lost_owners()
        drops_owned_fields = any(isinstance(step, Changed) and step.taken_from for step in effects)
        if by_apply and (handover or unnameable or drops_owned_fields) and writes.exists(live.obj):
            return None
        if steps:
            steps += [step for step in effects if not self._pass_on(step)]
        else:
            self._after_undo(effects)

        differences = compare.differences(draft.edits, draft.planned.values, self._result)
        rewritten = [difference.path for difference in differences if difference.stored is not ABSENT]
        own = self._record(steps, handover, is_exact=not rewritten)
        write, after = self._write(own, by_apply)
        can_enforce = not (draft.patch.operations or any(merge.opens_texts for merge in draft.patch.merges))
        taken_fields = warnings.taken_fields(live.obj, found, expected=draft.patch.force_from, can_enforce=can_enforce)
        records = {**state.records, **({self._name: own} if own else {})}
        backups = {name: old_secrets.old_values(kept, live.obj) for name, kept in records.items() if kept.backup}
        return Plan(write, after, found, self._warnings(steps, replaced, rewritten), list(taken_fields), backups)

    def _as_stored(self) -> list[Edit]:
        """Return the edits with the values that the server would store."""
        edits = []
        for edit in self._draft.edits:
            stored = self._result.get(edit.path)
            if isinstance(edit, Ensure) and stored is ABSENT and edit.holds(self._draft.planned.values):
                continue
            if isinstance(edit, Ensure) or same(stored, self._draft.planned.values.get(edit.path)):
                edits.append(edit)
                continue
            if isinstance(edit, RemoveField):
                self._defaulted_again.append(edit.path)
            edits.append(replace(edit, value=stored))
        return edits

    def _changes_nothing(self, edits: list[Edit]) -> bool:
        live, old, patch = self._live, self._draft.old, self._draft.patch
        owned = live.ours.get(self._name, set())
        if old is None:
            # The handover sees to a record that is only left to be removed.
            return not edits and writes.exists(live.obj) and (not owned or self._name in live.obsolete)
        is_undo = patch.is_empty and not (edits or old.created)
        names_the_same = {edit.identity for edit in edits if not edit.inherited} == {
            edit.identity for edit in old.named
        }
        return (
            not is_undo
            and names_the_same
            and old.stamp.terms == patch.terms
            and old.api_version == live.api_version
            and all(edit.holds(live.values) and is_owned(edit, owned) for edit in edits if not edit.inherited)
            and all(edit.holds(live.values) or edit.path in owned for edit in old.named)
        )

    def _lost_owners(self) -> list[OwnedField]:
        lost = self._state.foreign.missing_from(self._seen)
        return [field for field in lost if field.path != record_path(self._name)]

    def _with_other_api_versions(self, steps: list[Step]) -> list[Step]:
        """Note what the dry run took from owners who use another API version, whose paths differ from ours."""
        live = self._live
        lost = [
            each for each in self._lost_owners() if each.owner.api_version != live.api_version and each in live.foreign
        ]
        changes = (step for step in steps if isinstance(step, Changed) and not step.edit.holds(live.values))
        if not lost or not (first := next(changes, None)):
            return steps
        self._state.foreign.remove(lost)
        return [replace(first, taken_from=(*first.taken_from, *lost)) if step is first else step for step in steps]

    def _side_effects(self) -> list[Step]:
        owned = (path for paths in self._seen.fields.values() for path in paths)
        effects = side_effects(self._state.values.root, self._result.root, self._draft.edits, owned)
        return apply_edits(self._state, effects, [self._result])

    def _remaining_differences(self) -> list[Step]:
        """Return lists that the server has put in another order."""
        differences = compare.replacements(self._state.values.root, self._result.root)
        return apply_edits(self._state, [SideEffect(path, stored) for path, _planned, stored in differences])

    def _successors(self, are_new: bool = True) -> dict[str, Record]:
        """Return the patches that now hold a field which this one no longer names, and so cause what goes with it."""

        def changed_by(steps: Iterable[Step]) -> set[Path]:
            return {step.edit.path for step in steps if isinstance(step, Changed)}

        given_up = changed_by(self._draft.dropped)
        return {
            name: kept
            for name, kept in self._state.records.items()
            if given_up & changed_by(kept.steps) - changed_by(self._live.records[name].steps if are_new else ())
        }

    def _pass_on(self, effect: Step) -> bool:
        """Give a value that the server dropped to the patch that now holds what this one no longer names."""
        is_lost_value = (
            isinstance(effect, Changed) and effect.was is not ABSENT and effect.edit.holds(self._live.values)
        )
        if heir := nearest_patch(effect.edit.path, self._successors() if is_lost_value else {}):
            self._add_step(heir, effect)
            self._undone = self._undone.copy()
            apply_edits(self._undone, [effect.edit])
        return bool(heir)

    def _add_step(self, patch_name: str, step: Step) -> None:
        kept = self._state.records[patch_name]
        self._state.records[patch_name] = replace(kept, steps=(*kept.steps, step))

    def _after_undo(self, effects: list[Step]) -> None:
        """Pass a side effect that the server keeps up to the patch that also causes it, for its undo."""
        records, draft = self._state.records, self._draft
        old = draft.old.steps if draft.old else ()
        left_to_owner = PathSet(
            old[index].edit.path for index, asks in draft.reverted.asks.items() if asks in _FOLLOWED
        )
        for step in effects:
            if isinstance(step, Changed) and not (is_hollow(step.was) and is_hollow(step.edit.value)):
                if step.edit.holds(self._live.values):
                    heir = nearest_patch(step.edit.path, self._successors() or records)
                else:  # The undo has uncovered an earlier patch's value, for which the server drops this one.
                    heir = nearest_patch(step.edit.path, {} if step.was is ABSENT else self._successors(are_new=False))
                if heir:
                    self._add_step(heir, step)
                if heir not in self._draft.changed_records and not left_to_owner.around(step.edit.path):
                    self._not_as_before.append(step.edit.path)

    def _record(self, steps: list[Step], handover: list[OwnedField], is_exact: bool) -> Record | None:
        draft, live = self._draft, self._live
        created = not writes.exists(live.obj) or bool(draft.old and draft.old.created)
        if not steps and not created and not handover:
            return None
        is_repeatable = is_exact and steps and not draft.patch.is_empty and not is_secret(live.obj)
        own = Record(
            api_version=live.api_version,
            order=1 + max((kept.order for kept in draft.unpatched.records.values()), default=0),
            steps=tuple(steps),
            digest=(is_repeatable and draft.patch.digest_on(self._reply)) or "",
            created=created,
            handover=tuple(handover),
            undone=not steps and not created,
            notes=draft.old.notes if draft.old else {},
            seen=seen_times(steps, self._state, draft.old, is_unsure=bool(draft.reverted.unsure)) if steps else None,
            displaced=displaced_by(steps, draft.unpatched.values, self._state.values),
            backup=((draft.old and draft.old.backup) or ())
            if is_secret(live.obj) and draft.patch.secret_backup
            else None,
        )
        own = old_secrets.with_backup_keys(own, live.obj)
        own = own if own.undone else own.stamped(self._stamp())
        # The undo of an object that the patch created is to delete it.
        return proof.proven(own, self._name, self._stored_with, self._undone) if steps and not created else own

    def _texts(self, own: Record | None) -> dict[str, str | None]:
        obj = self._live.obj
        others = {name: record.dump(self._state.records[name], obj) for name in self._state.changed_records()}
        return {**dict.fromkeys(self._live.obsolete), **others, self._name: record.dump(own, obj) if own else None}

    def _stored_with(self, own: Record) -> Object:
        return writes.compose(self._reply, content(self._reply), self._texts(own))

    def _write(self, own: Record | None, by_apply: bool) -> tuple[writes.Write, Object]:
        draft, live, texts = self._draft, self._live, self._texts(own)
        after = writes.compose(self._reply, content(self._reply), texts)
        writes.check_fit(after, own.steps if own else ())
        if by_apply:
            body = apply_body(draft.edits, draft.planned.values)
            return writes.apply(live.obj, body, {self._name: texts[self._name] or ""}), after
        records = {**self._state.records, **({self._name: own} if own else {})}
        owners = live.ownership_for(self._result, records, self._state.foreign)
        return writes.rewrite(live.obj, writes.compose(live.obj, draft.planned.values.root, texts), owners), after

    def _warnings(self, steps: list[Step], replaced: list[Path], rewritten: list[Path]) -> list[str]:
        draft, live = self._draft, self._live
        unrecorded = [] if draft.old or steps else leaves(live.ours.get(self._name, ()))
        fields = {
            warnings.DEFAULTED_AGAIN: self._defaulted_again,
            warnings.REPLACES_WHOLE: [] if draft.patch.operations else replaced,
            warnings.REPLACES_ENTRIES: warnings.replaced_entries(live, steps),
            warnings.REWRITTEN: rewritten,
            warnings.SECRET_LOST: [] if draft.patch.secret_backup else warnings.lost_secrets(live, steps),
            warnings.NOT_AS_BEFORE: self._not_as_before,
            warnings.RECORD_LOST: sorted(unrecorded, key=repr),
        }
        return [
            *warnings.undoing(draft, [step.edit for step in steps], self._state),
            *warnings.misspelt_containers(draft.edits, live.values),
            *warnings.about(fields),
        ]
