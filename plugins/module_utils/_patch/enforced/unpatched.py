"""Plan an ordinary patch of an object as its owner has it, while the stored one has the patch on it."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..._fields.document import Document
from ..._fields.values import Object
from ..model import record
from ..model.edits import Edit
from ..model.live import Live
from ..ordinary.cache import TaskCache
from ..ordinary.rehearse import Planner
from ..ordinary.targets import Target
from ..plan import warnings, writes
from ..plan.conflicts import Conflict
from ..plan.writes import Plan, Write
from ..policy import checks
from ..policy.findings import ItemFacts
from ..policy.owners_view import OwnersView

_NOT_THERE = "It has no {}. The patch only edits that item of its owner's, and does not add it."


@dataclass(frozen=True)
class Rehearsal:
    """What a policy is to make of one version of an object."""

    resource_version: str
    result: Object
    edits: list[Edit]
    conflicts: list[Conflict]
    warnings: list[str]


class UnpatchedPlanner(Planner):
    """Every write starts with the operations that lead from the stored object to the owner's view."""

    def __init__(self, cache: TaskCache, target: Target, stored: Object, view: OwnersView) -> None:
        super().__init__(cache, target, view.obj)
        self._stored, self._view = stored, view

    def ordinary(self) -> Plan:
        """Items keep the places that they have now, so that turning enforce off starts no rollout."""
        self._name_owners()
        return self._from_stored(self._plan(self._live(), self._edits, order=self._stored))

    def roll_back(self, before: Object | None) -> Plan:
        return self._from_stored(super().roll_back(before))

    def rehearsal(self, findings: ItemFacts) -> Rehearsal:
        """It raises what an ordinary patch would, and for what a policy cannot do exactly."""
        self._name_owners()
        live = self._live()
        plan = self._plan(live, lambda base: findings.still_apply(self._edits(base), base), order=self._stored)
        draft, result = self._draft, plan.after or self._obj
        if not draft:
            raise AssertionError("every plan has a draft")
        kept = record.read(result, self._patch.name)
        checks.refuse_inexact(draft.edits, draft.planned.values, kept.steps if kept else (), result)
        # Nothing is taken: the owner goes on owning its fields.
        taken_fields = set(warnings.taken_fields(live.obj, plan.conflicts, expected=(), can_enforce=True))
        others = [warning for warning in plan.warnings if warning not in taken_fields]
        others += warnings.about({_NOT_THERE: findings.missing_from(live.values)})
        return Rehearsal(self._stored["metadata"]["resourceVersion"], result, draft.edits, plan.conflicts, others)

    def _live(self) -> Live:
        # An apply would act on the stored values, so this rules one out.
        return replace(super()._live(), is_misfiled=True)

    def _edits(self, base: Document, subresource: str | None = None) -> list[Edit]:
        edits = super()._edits(base, subresource)
        checks.refuse_enforced_fields(self._stored, self._patch.name, edits)
        return edits

    def _dry_run(self, write: Write) -> Object:
        return super()._dry_run(self._rebased(write))

    def _from_stored(self, plan: Plan) -> Plan:
        return replace(plan, write=self._rebased(plan.write)) if plan.write else plan

    def _rebased(self, write: Write) -> Write:
        if write.verb != writes.JSON_PATCH:
            return write
        return replace(write, body=[*self._view.write(self._stored, self._view.obj).body, *write.body])
