"""This module builds the values that dra_claim_info returns."""

from __future__ import annotations

import collections
from collections.abc import Sequence

from ..._errors import abbreviate
from ..expressions import Unsupported
from ..model import Holder
from ..results import Entry, Warn
from ..wording import users_of
from .fetch import Snapshot, lacking_claims
from .inventory import DeviceInventory
from .judge import Judge
from .model import Claim, DeviceRequest, Pod
from .shortage import SHOWN, best_node, on_nodes
from .verdict import ALLOCATABLE, ALLOCATED, BLOCKED, UNKNOWN, Verdict, unknown

# Any one of a claim's pods can get it allocated.
_MOST_HOPEFUL_FIRST = (ALLOCATABLE, UNKNOWN, BLOCKED)


def claim_entries(snapshot: Snapshot, warn: Warn) -> list[Entry]:
    judge = Judge(snapshot.cluster, snapshot.scheduler)
    pods_of: dict[tuple[str, str], list[Pod]] = collections.defaultdict(list)
    for pod in sorted(snapshot.pods, key=lambda pod: pod.name):
        for name in pod.claims:
            pods_of[pod.namespace, name].append(pod)
    entries = []
    for claim in sorted(snapshot.asked, key=lambda claim: (claim.namespace, claim.name)):
        pods = pods_of[claim.namespace, claim.name]
        if claim.holder:
            verdict, nodes = _allocated(claim.holder, snapshot), judge.eligible(None, ()).allowed
        else:
            verdict, nodes = _pending(claim, pods, snapshot, judge)
        is_about_another = verdict.about not in (None, claim.name)
        entries.append(
            {
                "namespace": claim.namespace,
                "name": claim.name,
                "pods": sorted({*(pod.name for pod in pods), *(claim.holder.pods if claim.holder else ())}),
                "state": verdict.state,
                "reason": verdict.reason,
                "message": f"It waits for the pod's claim {verdict.about}. " * is_about_another + verdict.message,
                "nodes": list(verdict.nodes),
                "requests": [_request(request, nodes, judge.inventory) for request in claim.every_request],
            }
        )
    for warning in judge.inventory.tainter.warnings.values():
        warn(warning)
    return entries


def _allocated(holder: Holder, snapshot: Snapshot) -> Verdict:
    held = [f"{hold.driver}/{hold.pool}/{hold.device}" for hold in snapshot.cluster.holds if hold.holder == holder]
    users = abbreviate(users_of(holder), SHOWN) or "no pod"
    return Verdict(
        ALLOCATED,
        f"It holds {abbreviate(held, SHOWN) or 'no device'}, and is reserved for {users}.",
        nodes=holder.nodes,
    )


def _pending(claim: Claim, pods: Sequence[Pod], snapshot: Snapshot, judge: Judge) -> tuple[Verdict, tuple[str, ...]]:
    """Return the verdict on a pending claim, and the nodes that it was judged on."""
    if not pods:
        return judge.verdict(None, [claim]), judge.eligible(None, ()).allowed
    found = {}
    for pod in pods:
        # The replicas of a workload would all get the same answer.
        if (key := (pod.claims, pod.pending_templates, pod.placement, pod.node_name)) not in found:
            claims = [
                snapshot.claims[pod.namespace, name] for name in pod.claims if (pod.namespace, name) in snapshot.claims
            ]
            lack = lacking_claims(pod, snapshot.claims)
            found[key] = unknown(lack) if lack else judge.verdict(pod, claims), judge.eligible(pod, claims).allowed
    return min(found.values(), key=lambda pair: _MOST_HOPEFUL_FIRST.index(pair[0].state))


def _request(request: DeviceRequest, nodes: Sequence[str], inventory: DeviceInventory) -> Entry:
    entry = {"name": request.name, "device_class": request.device_class, "needed": request.count}
    not_counted = {**entry, **dict.fromkeys(("published", "matching", "free", "best_node"))}
    if request.device_class not in inventory.classes:
        return not_counted
    try:
        selection = inventory.selection(request)
    except Unsupported:
        return not_counted
    return {
        **entry,
        "published": len(inventory.published(request)),
        "matching": len(selection.matching),
        "free": len(on_nodes(selection.free_on, nodes)),
        "best_node": best_node(selection.free_on, nodes),
    }
