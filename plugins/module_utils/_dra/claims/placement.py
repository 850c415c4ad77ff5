"""This module finds the nodes that a pod may use, and says why it may not use the others."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..model import NodeInfo
from ..nodes import CORDONED, selects, untolerated
from .model import Claim, Placement


@dataclass(frozen=True, eq=False)
class EligibleNodes:
    """`excluded` completes "node-a, which ..." for each other node. `pinned_by` are claims that exclude some."""

    allowed: tuple[str, ...]
    excluded: Mapping[str, str]
    pinned_by: tuple[Claim, ...] = ()


def eligible_nodes(
    nodes: Mapping[str, NodeInfo | None], placement: Placement | None, allocated: Sequence[Claim]
) -> EligibleNodes:
    """A claim that has no pod yet has no `placement`. A node is None where only a slice names it."""
    allowed, excluded, pinned_by = [], {}, {}
    for name, node in nodes.items():
        if node is None:
            excluded[name] = "does not exist as a Node"
        elif placement and (cause := _refusal(node, placement)):
            excluded[name] = cause
        elif claim := next((one for one in allocated if one.usable_on and not selects(one.usable_on, node)), None):
            excluded[name] = f"cannot use the devices of the pod's allocated claim {claim.name}"
            pinned_by[claim.name] = claim
        else:
            allowed.append(name)
    return EligibleNodes(tuple(allowed), excluded, tuple(pinned_by.values()))


def _refusal(node: NodeInfo, placement: Placement) -> str | None:
    if placement.node_name not in (None, node.name):
        return "is not the pod's nodeName"
    for key, value in placement.labels:
        if node.labels.get(key) != value:
            return f"lacks the label {key}={value} of the pod's nodeSelector"
    if placement.affinity is not None and not selects(placement.affinity, node):
        return "is outside the pod's node affinity"
    # A pod with a nodeName bypasses the scheduler, and the kubelet minds only the taints that evict.
    minded = [taint for taint in node.taints if taint.effect == "NoExecute"] if placement.node_name else node.taints
    if minded and (taints := untolerated(minded, placement.tolerations)):
        return "is cordoned" if CORDONED in taints else f"has the taint {taints[0]} that the pod does not tolerate"
    return None
