"""The _patch_scan task, which reads a cluster for the playbook patch_report."""

from __future__ import annotations

from .._errors import PatchworkError, abbreviate
from .._kube.client import Client
from .._patch.patcher import Patcher
from .._sets import drift
from .._sets.scan import Scan, Scanned
from .base import Params, Result, Run, Task


def _run(params: Params, client: Client, run: Run) -> Result:
    scan = Scan(Patcher(client))
    scan.run(params["inventory_namespace"])
    patches = [_entry(name, scan.patches[name]) for name in sorted(scan.patches)]
    if unread := scan.unread_but(params["optional_kinds"]):
        kind, why = next(iter(unread.items()))
        message = f"These kinds could not be read, so their patches are not shown: {abbreviate(unread, 3)}."
        raise PatchworkError(f"{message} {kind}: {why}", patches=patches)
    if scan.problems:
        raise PatchworkError(" ".join(scan.problems), patches=patches)
    return {
        "in_sync": not any(patch["drifted"] for patch in patches),
        "patches": patches,
        "unread_kinds": sorted(scan.unread),
    }


def _entry(name: str, patch: Scanned) -> Result:
    return {
        "patch_name": name,
        "set": patch.set_name,
        "status": drift.most_urgent(patch.findings),
        "msg": drift.message_of(patch.findings),
        "drifted": drift.has_drift(patch.findings),
        "held_back": patch.held_back,
        "objects": [{"kind": each.kind, "namespace": each.namespace, "name": each.name} for each in patch.stamps],
        **drift.stamp_of(patch.stamps.values()),
    }


TASK = Task(
    name="_patch_scan",
    argument_spec={
        "inventory_namespace": {"type": "str", "default": "kube-system"},
        "optional_kinds": {"type": "list", "elements": "str", "default": []},
    },
    run=_run,
    returns={"in_sync": False, "patches": [], "unread_kinds": []},
)
