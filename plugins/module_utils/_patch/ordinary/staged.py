"""Plan a patch on top of others that are planned and not yet stored, so that one write can store them all."""

from __future__ import annotations

from dataclasses import replace

from ..._fields.values import Object
from ..plan import writes
from ..plan.draft import Draft
from ..plan.writes import Plan, Write
from .context import PatchContext
from .rehearse import Guard, Planner
from .targets import Target


class StagedPlanner(Planner):
    """This planner plans on `staged`, which is `stored` as the patches before it would leave it.

    Each dry run carries their changes too. So the server judges the very object that the write will store, and the
    undo is proven on its reply. That reply shows what all of them take from other owners, so this patch's handover
    serves them all.
    """

    def __init__(self, context: PatchContext, target: Target, stored: Object, staged: Object, guard: Guard) -> None:
        super().__init__(context, target, staged, guard)
        self._stored, self._is_first = stored, staged is stored

    def with_earlier_patches(self, plan: Plan) -> Plan:
        """Return the plan with a write that also stores the patches before it."""
        return replace(plan, write=plan.write and self._from_stored(plan.write))

    def _can_apply(self, draft: Draft) -> bool:
        """Allow an apply only for the first patch, because the server merges it into what is stored."""
        return self._is_first and draft.can_apply

    def _dry_run(self, write: Write) -> Object:
        return super()._dry_run(self._from_stored(write))

    def _from_stored(self, write: Write) -> Write:
        if self._is_first or write.verb != writes.JSON_PATCH:  # An apply only asks for the shape of the patch.
            return write
        return writes.after_changes(self._stored, self._obj, write)
