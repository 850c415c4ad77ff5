"""Plan one object's write where the patch is, or is to be, enforced."""

from __future__ import annotations

from dataclasses import replace

from ..._errors import PatchworkError
from ..._fields.content import annotations_of, content, is_being_deleted
from ..._fields.values import Object, same
from ..model import record
from ..ordinary.rehearse import Planner
from ..ordinary.targets import Target, key
from ..plan import writes
from ..plan.writes import Plan
from ..policy import checks, collisions, note
from ..policy.note import Header
from ..policy.owners_view import OwnersView, describe_skipped, with_note
from ..policy.rules import NotEnforceable
from ..spec import PatchSpec
from . import prepare, probe
from .enforcement import Enforcement
from .prepare import Prepared
from .unpatched import UnpatchedPlanner


class PlannerChoice:
    """The choice gives each object an ordinary planner, unless a policy has a part in its write."""

    def __init__(self, enforcement: Enforcement, spec: PatchSpec) -> None:
        self._enforcement, self._spec = enforcement, spec

    def for_write(self, target: Target, obj: Object) -> Planner:
        if prepared := self._enforcement.prepared_for(target):
            return EnforcingPlanner(self._enforcement, target, obj, prepared)
        return self.for_rollback(target, obj, None)

    def for_rollback(self, target: Target, obj: Object, before: Object | None) -> Planner:
        if any(note.is_on(each, self._spec.name) for each in (obj, before) if each):
            return NotedPlanner(self._enforcement, target, obj)
        return Planner(self._enforcement.context, target, obj, collisions.guard_of(obj, self._spec.name))

    def api_version_of(self, obj: Object) -> str | None:
        kept = note.read(obj, self._spec.name) if self._spec.state == "absent" else None
        return kept.header.api_version if kept else None


class NotedPlanner(Planner):
    """This planner is for an object that has the patch's note, where the task does not enforce the patch."""

    def __init__(self, enforcement: Enforcement, target: Target, obj: Object) -> None:
        super().__init__(enforcement.context, target, obj, collisions.guard_of(obj, target.patch.name))
        self._enforcement, self._name = enforcement, target.patch.name

    def apply(self) -> Plan:
        view = self._view()
        view.refuse_unknown()
        planner = UnpatchedPlanner(self._context, self._target, self._obj, view)
        with planner.explaining_refusals():
            plan = planner.ordinary()
        self._end_policies()
        return plan if plan.write else self._write_exactly(view, view.obj)

    def undo(self) -> Plan:
        view = self._view()
        view.refuse_unknown()
        self._end_policies()
        return replace(
            self._write_exactly(view, view.obj), warnings=view.warnings + view.what_stays, msg="".join(view.what_stays)
        )

    def release(self) -> Plan:
        self._end_policies()
        released = with_note(self._obj, self._name, None)
        return self._rehearsed(Plan(writes.rewrite(self._obj, released, OwnersView(self._obj).owners), released))

    def roll_back(self, before: Object | None) -> Plan:
        was_enforced = before is not None and note.is_on(before, self._name)
        header, view = self._enforcement.restore_for(self._target, self._obj), self._view()
        was_ordinary = before is not None and not was_enforced and record.read(before, self._name) is not None
        if header and not was_ordinary:
            return self._write_exactly(
                view, self._enforcement.probe.dry_run_with_policy(self._target, self._obj, view, header)
            )
        if view.note and not header:
            self._enforcement.await_inactive(self._target, self._obj, view.note.header.policy)
        plan = UnpatchedPlanner(self._context, self._target, self._obj, view).roll_back(before)
        return plan if plan.write else self._write_exactly(view, view.obj)

    def _view(self) -> OwnersView:
        return OwnersView.of(self._obj, self._name, self._context.releases.read)

    def _end_policies(self) -> None:
        self._enforcement.remove_for(self._target, self._obj)
        self._enforcement.await_inactive(self._target, self._obj, note.policy_of(self._obj, self._name))

    def _write_exactly(self, view: OwnersView, values: Object) -> Plan:
        """Plan a write of these values and this note, with the owners that the object has without the patch."""
        text = annotations_of(values).get(note.key(self._name))
        wanted = with_note(writes.compose(view.obj, content(values), {}), self._name, text)
        reply = self._dry_run(view.write(self._obj, wanted))
        after = view.with_handover(reply, self._name, reply)
        return Plan(view.write(self._obj, view.with_handover(wanted, self._name, reply)), after)


class EnforcingPlanner(NotedPlanner):
    """This planner stores the policy, and plans the write that lets it act on one object."""

    def __init__(self, enforcement: Enforcement, target: Target, obj: Object, prepared: Prepared) -> None:
        super().__init__(enforcement, target, obj)
        self._prepared = prepared
        self._touched_for: Header | None = None

    def apply(self) -> Plan:
        prepared = self._prepared
        enforcement, source, view = self._enforcement, prepared.policy.source, self._view()
        if prepared.refusal:
            raise PatchworkError("Not touched, because the policy was refused on another target.")
        if is_being_deleted(self._obj):
            return Plan(None, self._obj, msg="It is being deleted, so the policy leaves it alone.")
        rehearsal = prepared.rehearsals.get(key(self._target))
        is_current = view.is_current(source.header)
        if not is_current and (not rehearsal or rehearsal.resource_version != self._obj["metadata"]["resourceVersion"]):
            rehearsal = prepare.rehearse(self._context, self._target, self._obj, source.findings)
        enforcement.policies.store(prepared.policy)
        is_new_policy = prepared.policy.name in enforcement.policies.changes
        why_inactive = view.why_inactive if is_current or not rehearsal else rehearsal.why_inactive
        if is_current and (enforcement.check_mode or not is_new_policy):
            return Plan(None, self._obj, msg=why_inactive, is_inactive=bool(why_inactive))
        if enforcement.check_mode and rehearsal:
            plan = Plan(probe.touch(self._obj, self._name), writes.compose(view.obj, content(rehearsal.result), {}))
        else:
            plan = self._through_policy(prepared, view, None if is_current or not rehearsal else rehearsal.result)
        if is_current or why_inactive or not rehearsal:
            return replace(plan, msg=why_inactive, is_inactive=bool(why_inactive))
        noted = note.read(plan.after or self._obj, self._name) or view.note
        left_out = [*view.too_old_for(source), *filter(None, [describe_skipped(noted) if noted else None])]
        said = [*view.no_longer_named(source.header), *rehearsal.warnings, *left_out]
        return replace(plan, conflicts=rehearsal.conflicts, warnings=said, msg=" ".join(left_out))

    def _through_policy(self, prepared: Prepared, view: OwnersView, planned: Object | None) -> Plan:
        header = prepared.policy.source.header
        try:
            patched = self._enforcement.probe.dry_run_with_policy(self._target, self._obj, view, header)
            checks.prove(patched, self._name, planned, view.obj)
            if prepared.creation:
                prepared.creation.prove(self._enforcement.probe, header)
        except (NotEnforceable, probe.NoEffect) as error:
            if not prepared.is_proven:
                prepared.refusal = error
                self._enforcement.restore_for(self._target, self._obj)
                self._enforcement.policies.await_refresh()
            raise
        prepared.is_proven = True
        if view.is_current(header) and same(content(patched), content(self._obj)):
            return Plan(None, self._obj)
        if view.obj is not self._obj:
            return self._write_exactly(view, patched)
        self._touched_for = header
        return Plan(probe.touch(self._obj, self._name), patched)

    def amendment(self, plan: Plan, stored: Object) -> Plan | None:
        """Write again if the first write went to an API server that did not have the policy yet."""
        header = self._touched_for
        if not header or self._enforcement.check_mode:
            return None
        if probe.has_header(stored, self._name, header):
            return None
        self._enforcement.policies.await_refresh()
        again = self._enforcement.probe.dry_run_with_policy(self._target, stored, OwnersView(stored), header)
        return replace(self._write_exactly(OwnersView(stored), again), warnings=plan.warnings)
