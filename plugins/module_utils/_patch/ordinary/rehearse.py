"""Ask the server what a plan needs to know: dry runs, and the schema where those do not tell."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from ..._errors import ApiError, PatchworkError
from ..._fields import ownership
from ..._fields.content import content
from ..._fields.document import Document, get
from ..._fields.paths import Path
from ..._fields.rendering import render
from ..._fields.shape import LearnedShape, ShapeUnknown, can_be_learned
from ..._fields.values import ABSENT, Object, same
from ..model import record, stored_items, wildcards
from ..model.conditions import Condition
from ..model.definition import edits_of
from ..model.edits import Edit
from ..model.intent import Patch
from ..model.live import Live
from ..model.terms import Stamp
from ..plan import compare, created, handover, outcome, proof, release, rollback, settled, writes
from ..plan import subresource as status_patch
from ..plan.body import apply_body
from ..plan.draft import Draft, RetryHints, Wanted
from ..plan.owner_intent import Asks
from ..plan.writes import Plan, Write
from . import refusals
from .context import PatchContext
from .secret_backups import SecretBackups
from .send import send
from .targets import Target

# Each draft after the first has learned something, and items lie only so deep in one another.
_DRAFTS = 8
# Gives a dry run's request with one value replaced.
Overlay = Callable[[tuple[Path, object]], Write]
# A guard raises for edits that must not be made, for a reason that the planner does not know.
Guard = Callable[[list[Edit]], None]


class Planner:
    """A planner plans one write on one version of one object."""

    def __init__(self, context: PatchContext, target: Target, obj: Object, guard: Guard) -> None:
        self._guard, self.backups = guard, SecretBackups(context, obj)
        self._context, self._target, self._patch, self._obj = context, target, target.patch, obj
        self._last_dry_run: tuple[Write, Object] | None = None
        self._draft: Draft | None = None
        self._already_on: Collection[Path] = ()
        self._stamp: Callable[[], Stamp] = functools.cache(lambda: context.stamp(self._patch.terms))

    @property
    def obj(self) -> Object:
        return self._obj

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return self._patch.terms.only_while

    def with_patch(self, patch: Patch) -> Planner:
        """Plan another patch of the same name, for a caller that chooses it by what the object has."""
        self._patch = patch
        return self

    def step_aside(self, why: str) -> Plan:
        """Plan the undo of a patch whose conditions do not hold on this object."""
        plan = self.with_patch(Patch(self._patch.name, {}, secret_backup=self._patch.secret_backup)).undo()
        return replace(plan, msg=f"{why} {plan.msg}".strip(), is_inactive=True)

    def apply(self) -> Plan:
        if settled.is_settled(self._obj, self._patch):
            return Plan(None, self._obj)
        self._name_owners()
        return self._plan(self._live(), self._edits)

    def undo(self) -> Plan:
        if not settled.is_present(self._obj, self._patch):
            return Plan(None, self._obj)
        live, name = self._live(), self._patch.name
        if name not in live.records and handover.is_due(self._obj, name):
            return Plan(None, self._obj)  # The undo's first write is made.
        if name in live.obsolete:
            return Plan(handover.write(live), writes.compose(live.obj, live.values.root, dict.fromkeys(live.obsolete)))
        if name in live.records and live.records[name].created:
            return self._rehearsed(created.plan_undo(live, name))
        if name not in live.records:
            release.refuse_undo_without_record(live, name)
        return self._plan(live, lambda _base: [])

    def release(self) -> Plan:
        if not settled.is_present(self._obj, self._patch):
            return Plan(None, self._obj)
        return self._rehearsed(release.plan_release(self._live(), self._patch.name))

    def roll_back(self, before: Object | None) -> Plan:
        edits = rollback.earlier_edits(before, self._obj, self._patch.name) if before else []
        earlier = record.read(before, self._patch.name) if before else None
        if not (edits and earlier):
            return self.undo()
        self._patch, self._stamp = replace(self._patch, terms=earlier.stamp.terms), lambda: earlier.stamp
        self._already_on = {edit.path for edit in edits}
        return self._plan(self._live(), lambda _base: edits, order=before)

    def status(self) -> Plan:
        if not self._patch.body and not status_patch.owned(self._obj, self._patch):
            return Plan(None, self._obj)
        edits = self._edits(Document(self._obj), "status") if self._patch.body else []
        write, planned = status_patch.draft(self._obj, self._patch, edits)
        reply = self._dry_run(write)
        self._refuse_drops(edits, planned, reply, None)
        return status_patch.finish(self._obj, self._patch, write, reply)

    def release_status(self) -> Plan:
        if not status_patch.owned(self._obj, self._patch):
            return Plan(None, self._obj)
        return self._rehearsed(release.plan_status_release(self._live(), self._patch.name))

    def amendment(self, plan: Plan, stored: Object) -> Plan | None:
        """Return a corrected record, where the server did more in the write than in its dry run."""
        draft, name = self._draft, self._patch.name
        if not (draft and draft.edits and plan.after) or same(content(stored), content(plan.after)):
            return None
        self._refuse_drops(draft.edits, draft.planned.values, stored, None)
        kept = record.read(stored, name)
        if not kept or kept.created or not proof.faults(stored, name, draft.unpatched):
            return None
        amended = outcome.finish(draft, False, stored, self._stamp)
        if not (amended and amended.write and amended.after):
            return None
        return replace(amended, write=writes.replace_record(stored, name, get(amended.after, record.record_path(name))))

    @contextlib.contextmanager
    def explaining_refusals(self) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            if not refusals.is_about_content(error, self._obj):
                raise
            draft, body = self._draft, self._patch.outline
            body = apply_body(draft.edits, draft.planned.values) if draft and self._patch.operations else body
            if error.status != 403 and body and (schema := self._context.schema(self._target.resource)):
                schema.check(body)
            refusals.check_owners_versions(error, self._obj)
            raise refusals.explained(error, self._target.resource.kind, self._draft) from None

    def _name_owners(self) -> None:
        if writes.exists(self._obj) and not ownership.entries(self._obj):
            # The server names an owner for such an object's fields only at its first apply.
            owners = ownership.entries(self._dry_run(writes.apply(self._obj, {})))
            self._obj = {**self._obj, "metadata": {**self._obj["metadata"], "managedFields": owners}}

    def _live(self) -> Live:
        return self.backups.read_into(Live.read(self._obj, self._patch.name).with_evidence(self._context.releases.read))

    def _rehearsed(self, plan: Plan) -> Plan:
        """Try the plan's write as a dry run, so that check mode meets the refusal that the write would."""
        if plan.write:
            self._dry_run(plan.write)
        return plan

    def _plan(self, live: Live, wanted: Wanted, order: Object | None = None) -> Plan:
        hints, refusal = RetryHints(), None
        for _number in range(_DRAFTS):
            draft = self._draft = Draft(live, self._patch, wanted, hints, order, self._already_on)
            try:
                answer = self._rehearse(draft)
            except ApiError as error:
                if not refusals.is_invalid(error, self._obj):
                    raise
                refusal = refusal or error
                if not (next_hints := _after_refusal(hints, draft, error)):
                    raise refusal from None
                hints = next_hints
                continue
            if isinstance(answer, Plan):
                return answer
            hints = replace(hints, stored_as={**hints.stored_as, **answer})
        raise PatchworkError(
            "The server stores a merged item differently each time, so it could not be found again for an undo. "
            "Name the fields that identify it in merge's by."
        )

    def _rehearse(self, draft: Draft) -> Plan | stored_items.StoredItems:
        """Return the plan, or else the server's own spelling of items, for another draft."""
        for by_apply in (True, False) if self._can_apply(draft) else (False,):

            def request(overlay: tuple[Path, object] | None = None, by_apply: bool = by_apply) -> Write:
                return draft.dry_run_request(by_apply, overlay)

            reply = self._dry_run(request())
            if stored_as := stored_items.as_stored(draft.edits, draft.planned.values, Document(reply)):
                return stored_as
            self._refuse_drops(draft.edits, draft.planned.values, reply, request)
            if plan := outcome.finish(draft, by_apply, reply, self._stamp):
                return plan
        raise AssertionError("a JSON Patch can write any plan")

    def _can_apply(self, draft: Draft) -> bool:
        return draft.can_apply

    def _edits(self, base: Document, subresource: str | None = None) -> list[Edit]:
        edits = self._edits_by_shape(base, subresource)
        self._guard(edits)
        return edits

    def _edits_by_shape(self, base: Document, subresource: str | None) -> list[Edit]:
        patch, resource = self._patch.on(self._obj), self._target.resource
        if patch.has_only_images:
            return edits_of(patch, base, LearnedShape())
        if (
            not (patch.removes or patch.operations)
            and can_be_learned(patch.outline)
            and not wildcards.container_places(patch.body)
        ):
            shape = self._context.shapes.get((resource, patch.digest)) or self._learn(subresource)
            with contextlib.suppress(ShapeUnknown):
                return edits_of(patch, base, shape)
        schema = self._context.schema(resource)
        if not schema:
            self._dry_run(writes.apply(self._obj, patch.outline, subresource=subresource))  # for its complaint
            raise PatchworkError(
                f"This patch needs the schema of {resource.kind}, which the server does not give at /openapi/v3. "
                "If the kind is new, run the task again. Otherwise do without remove, json_patch, * and empty values."
            )
        schema.check(patch.outline)
        for pointer in (*patch.removes, *(each for operation in patch.operations for each in operation.changed)):
            schema.check_pointer(patch.outside_texts(pointer))
        return edits_of(patch, base, schema)

    def _learn(self, subresource: str | None) -> LearnedShape:
        """Learn the shape from a dry run, which usually is also the one that the draft will ask for."""
        patch, shape = self._patch, LearnedShape()
        records = {} if subresource else {patch.name: patch.dry_run_record}
        try:
            reply = self._dry_run(writes.apply(self._obj, patch.outline, records, subresource))
        except ApiError as error:
            # The definition alone can be invalid where the whole plan is not.
            if not refusals.is_about_content(error, self._obj):
                raise
            return shape
        for owner, paths in ownership.read(reply, patch.manager).items():
            if (owner.operation, owner.subresource) == ("Apply", subresource or ""):
                shape.learn(paths)
        self._context.shapes[self._target.resource, patch.digest] = shape
        return shape

    def _dry_run(self, write: Write) -> Object:
        if not self._last_dry_run or not same(vars(self._last_dry_run[0]), vars(write)):
            self._last_dry_run = write, send(self._context.client, self._target, write, dry_run=True) or {}
        return self._last_dry_run[1]

    def _refuse_drops(self, edits: list[Edit], planned: Document, reply: Object, overlay: Overlay | None) -> None:
        def is_discarded(path: Path, asked: object) -> bool:
            is_zero_that_counts = overlay is not None and asked != "" and planned.get(path) is not ABSENT
            return bool(asked) or (is_zero_that_counts and not self._is_honoured(path, asked, overlay))

        dropped = [
            render(path)
            for path, asked, stored in compare.differences(edits, planned, Document(reply))
            if stored is ABSENT and is_discarded(path, asked)
        ]
        if dropped:
            raise PatchworkError(
                f"The server would discard {', '.join(dropped)}. "
                "Turn on the feature gate for it, check the admission webhooks, or leave it out."
            )

    def _is_honoured(self, path: Path, zero: object, overlay: Overlay | None) -> bool:
        """Say whether the server stores `false` or 0 here. Both vanish from a reply, so this tries another value."""
        if overlay and (self._target.resource, path) not in self._context.honoured:
            try:
                if get(self._dry_run(overlay((path, True if zero is False else 1))), path) is ABSENT:
                    return False
            except ApiError as error:
                if not refusals.is_about_content(error, self._obj):
                    raise
            self._context.honoured.add((self._target.resource, path))
        return True


def _after_refusal(hints: RetryHints, draft: Draft, error: ApiError) -> RetryHints | None:
    """Return what to try after an invalid draft, as the fault may lie in the way and not in the result."""
    if refusals.has_duplicate(error) and (stored_as := stored_items.but_for_zeros(draft.edits, draft.unpatched.values)):
        return replace(hints, stored_as={**hints.stored_as, **stored_as})
    if not draft.gives_up_a_cause:
        return None
    if refusals.has_duplicate(error) and not hints.keep_removals:
        return replace(hints, keep_removals=True)
    if not hints.restore_dropped and Asks.NOTHING in draft.reverted.asks.values():
        return replace(hints, restore_dropped=True)
    if not hints.keep_structures and len(draft.live.records) > 1:
        return replace(hints, keep_structures=True)
    return None if hints.keep_side_effects else replace(hints, keep_side_effects=True)
