"""Plan an ordinary patch of an object as its owner has it, while the stored one has the patch on it."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..._fields.document import Document
from ..._fields.paths import PathSet
from ..._fields.values import Object
from ..model import record
from ..model.edits import Edit
from ..model.live import Live
from ..ordinary.context import PatchContext
from ..ordinary.rehearse import Planner
from ..ordinary.targets import Target
from ..plan import dropped, warnings, writes
from ..plan.conflicts import Conflict
from ..plan.writes import Plan, Write
from ..policy import checks, collisions, kinds
from ..policy.findings import ItemFacts
from ..policy.owners_view import OwnersView

_NOT_THERE = "It has no {}. The patch only edits that item of its owner's, and does not add it."


@dataclass(frozen=True)
class Rehearsal:
    """A rehearsal holds what a policy is to make of one version of an object."""

    resource_version: str
    result: Object
    edits: list[Edit]
    conflicts: list[Conflict]
    warnings: list[str]
    why_inactive: str = ""


class UnpatchedPlanner(Planner):
    """Every write starts with the operations that lead from the stored object to the owner's view."""

    def __init__(
        self, context: PatchContext, target: Target, stored: Object, view: OwnersView, is_enforced: bool = False
    ) -> None:
        super().__init__(context, target, view.obj, collisions.guard_of(stored, target.patch.name, is_enforced))
        self._stored, self._view = stored, view
        self._already_on = set(view.patched_fields)

    def ordinary(self) -> Plan:
        """Plan the ordinary patch. Items keep their places, so that turning enforce off starts no rollout."""
        self._name_owners()
        plan = self._plan(self._live(), self._edits, order=self._stored)
        if self._view.note and self._draft:
            dropped.refuse_to_remake(self._view.note.header.missing_items(self._view.obj), self._draft.edits)
        return self._from_stored(plan)

    def roll_back(self, before: Object | None) -> Plan:
        return self._from_stored(super().roll_back(before))

    def rehearsal(self, findings: ItemFacts) -> Rehearsal:
        """Plan the patch as an ordinary one, and raise for what a policy cannot do exactly."""
        self._name_owners()
        live = self._live()
        plan = self._plan(
            live, lambda base: self._possible(findings.still_apply(self._edits(base), base), base), order=self._stored
        )
        draft, result = self._draft, plan.after or self._obj
        if not draft:
            raise AssertionError("every plan has a draft")
        kept = record.read(result, self._patch.name)
        checks.refuse_inexact(draft.edits, draft.planned.values, kept.steps if kept else (), result)
        # `plan.taken` is left out, as the owner goes on owning its fields.
        others = [*plan.warnings, *warnings.about({_NOT_THERE: findings.missing_from(live.values)})]
        return Rehearsal(self._stored["metadata"]["resourceVersion"], result, draft.edits, plan.conflicts, others)

    def _possible(self, edits: list[Edit], base: Document) -> list[Edit]:
        """Return the edits without those that no update can make, and those that the policy has stepped aside from."""
        facts, skipped = (
            kinds.facts_of(self._obj["apiVersion"], self._obj["kind"]),
            self._view.note.skipped if self._view.note else (),
        )
        changes = (edit for edit in edits if not (edit.leads_to_others and edit.holds(base)))
        ruled_out = PathSet((*skipped, *(it.path for it in changes if facts.cannot_change(self._obj, it.path))))
        return [edit for edit in edits if not ruled_out.around(edit.path)]

    def _live(self) -> Live:
        # An apply would act on the stored values, so this rules one out.
        return replace(super()._live(), is_misfiled=True)

    def _dry_run(self, write: Write) -> Object:
        return super()._dry_run(self._rebased(write))

    def _from_stored(self, plan: Plan) -> Plan:
        return replace(plan, write=self._rebased(plan.write)) if plan.write else plan

    def _rebased(self, write: Write) -> Write:
        if write.verb != writes.JSON_PATCH:
            return write
        return replace(write, body=[*self._view.write(self._stored, self._view.obj).body, *write.body])
