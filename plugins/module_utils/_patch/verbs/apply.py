"""Put a patch on its targets, or bring it up to date there."""

from __future__ import annotations

from ..enforced import task as enforced
from ..enforced.enforcement import Enforcement
from ..ordinary.context import PatchContext, Warn
from ..ordinary.execute import Outcome
from ..ordinary.rehearse import Planner
from ..ordinary.targets import read_all
from ..ordinary.wait import Waiter
from ..plan.writes import Plan
from ..policy.activity import why_not_wanted
from ..spec import PatchSpec
from .change_set import ChangeSet, change_set, run_targets, selected
from .resolve import resolve
from .restart import Restart


def apply(context: PatchContext, spec: PatchSpec, warn: Warn) -> ChangeSet:
    enforcement = Enforcement(context, spec.name, resolve(context, spec, warn))
    with enforced.reporting_changes(enforcement):
        found = _find(enforcement, spec)
        restart = Restart(context, spec, found)

        def patch(enforcement: Enforcement, spec: PatchSpec) -> list[Outcome]:
            if not (outcomes := enforced.begin(enforcement, spec, found, warn) if spec.enforce else []):
                outcomes = run_targets(enforcement, spec, found, lambda planner: plan_patch(planner, context, spec))
                enforced.finish(enforcement, outcomes, spec)
            return outcomes

        return change_set(enforcement, spec, restart.around_patch(enforcement, patch), warn)


def plan_patch(planner: Planner, context: PatchContext, spec: PatchSpec) -> Plan:
    if spec.subresource:
        return planner.status()
    conditions = () if spec.enforce else planner.conditions  # A policy judges them itself.
    why = why_not_wanted(planner.obj, spec.name, conditions, context.releases.read)
    return planner.step_aside(why) if why else planner.apply()


def _find(enforcement: Enforcement, spec: PatchSpec) -> enforced.Found:
    context = enforcement.context

    def any_match() -> enforced.Found | None:
        found = read_all(context.client, enforcement.target_sets)
        return found if found[0] else None

    if not (found := any_match()) and enforcement.target_sets and spec.if_missing == "wait" and not context.check_mode:
        return Waiter(spec.wait, context.progress).until_found(
            any_match, f"An object that matches {selected(enforcement)}"
        )
    return found or ([], {})
