"""Remove a patch's policies and leave its objects as they are, for a successor to take over."""

from __future__ import annotations

from ..enforced import task as enforced
from ..enforced.enforcement import Enforcement
from ..ordinary.context import PatchContext, Warn
from ..ordinary.targets import key, read_all
from ..spec import PatchSpec
from .change_set import ChangeSet
from .resolve import resolve


def lift(context: PatchContext, spec: PatchSpec, warn: Warn) -> ChangeSet:
    enforcement = Enforcement(context, spec.name, resolve(context, spec, warn))
    with enforced.reporting_changes(enforcement):
        enforcement.remove_all()
        targets, known = read_all(context.client, enforcement.target_sets)
        objects = ((each, known.get(key(each)) or each.read(context.client)) for each in targets)
        enforced.wait_until_policies_inactive(enforcement, ((target, obj) for target, obj in objects if obj))
    return ChangeSet(policies=enforcement.policies.changes)
