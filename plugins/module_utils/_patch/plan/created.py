"""Undo a patch that created its object."""

from __future__ import annotations

from dataclasses import replace

from ..._fields.content import is_bookkeeping
from ..._fields.ownership import Owner
from ..._fields.paths import Path
from ..model.live import Live
from . import writes
from .release import plan_release
from .writes import Plan

# Deleting one of these deletes everything in it.
_CONTAINERS = (("", "Namespace"), ("apiextensions.k8s.io", "CustomResourceDefinition"))


def plan_undo(live: Live, name: str) -> Plan:
    obj = live.obj
    if obj["metadata"].get("deletionTimestamp"):
        return Plan(None, obj)
    others = {
        owner.manager
        for owner, paths in live.foreign.fields.items()
        if not all(_is_incidental(owner, path) for path in paths)
    }
    others |= {f"the patch {other}" for other in live.records if other != name}
    if (live.api_version.rpartition("/")[0], obj["kind"]) in _CONTAINERS:
        reason = f"deleting a {obj['kind']} deletes all that it holds"
    elif others:
        reason = f"it has fields from {', '.join(sorted(others))}"
    else:
        return Plan(writes.delete(obj), None)
    warning = f"The patch created this object, but {reason}. It stays as it is, without the patch's record."
    return replace(plan_release(live, name), warnings=[warning])


def _is_incidental(owner: Owner, path: Path) -> bool:
    """Say whether the field is the status, or something that controllers note on any object."""
    if owner.subresource == "status" or path[0] == "status" or path[:2] == ("metadata", "finalizers"):
        return True
    if path[:2] != ("metadata", "annotations"):
        return False
    return len(path) == 2 or is_bookkeeping(str(path[2])) or owner.manager == "kube-controller-manager"
