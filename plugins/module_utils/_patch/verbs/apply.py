"""Put a patch on its targets, or bring it up to date there."""

from __future__ import annotations

from ..enforced import task as enforced
from ..enforced.enforcement import Enforcement
from ..ordinary.context import PatchContext, Warn
from ..ordinary.targets import read_all
from ..ordinary.wait import Waiter
from ..spec import PatchSpec
from .change_set import ChangeSet, change_set, run_targets, selected
from .resolve import resolve


def apply(context: PatchContext, spec: PatchSpec, warn: Warn) -> ChangeSet:
    enforcement = Enforcement(context, spec.name, resolve(context, spec, warn))
    with enforced.reporting_changes(enforcement):
        found = _find(enforcement, spec)
        if not (outcomes := enforced.begin(enforcement, spec, found, warn) if spec.enforce else []):
            outcomes = run_targets(enforcement, spec, found, lambda it: it.status() if spec.subresource else it.apply())
            enforced.finish(enforcement, outcomes, spec)
        return change_set(enforcement, spec, outcomes, warn)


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
