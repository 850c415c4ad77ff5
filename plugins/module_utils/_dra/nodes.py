"""Nodes, and the selectors and tolerations that choose among them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from .._fields.values import Object
from .model import NodeInfo, NodeRequirement, NodeSelector, Reach, Taint, Toleration
from .pod_requests import in_units, is_extended, nanos

CORDONED = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")
NOT_READY = Taint("node.kubernetes.io/not-ready", "", "NoSchedule")
_UNREADY_KEYS = (NOT_READY.key, "node.kubernetes.io/unreachable")


def read_node(item: Object) -> NodeInfo:
    spec, status = item.get("spec") or {}, item.get("status") or {}
    taints = [Taint(entry["key"], entry.get("value", ""), entry["effect"]) for entry in spec.get("taints") or ()]
    if spec.get("unschedulable") and CORDONED not in taints:
        taints.insert(0, CORDONED)
    reports_unready = any(
        condition["type"] == "Ready" and condition["status"] != "True" for condition in status.get("conditions") or ()
    )
    return NodeInfo(
        name=item["metadata"]["name"],
        labels=item["metadata"].get("labels") or {},
        taints=tuple(taints),
        ready=not reports_unready and not any(taint.key in _UNREADY_KEYS for taint in taints),
        capacity={name: size for name, size in _amounts(status.get("capacity") or {}).items() if is_extended(name)},
        allocatable=_amounts(status.get("allocatable") or {}),
    )


def _amounts(resources: Mapping[str, str]) -> dict[str, int]:
    return {name: in_units(name, nanos(amount)) for name, amount in resources.items()}


def read_selector(selector: Object) -> NodeSelector:
    return tuple(
        tuple(
            NodeRequirement(entry["key"], entry["operator"], tuple(entry.get("values") or ()), part == "matchFields")
            for part in ("matchFields", "matchExpressions")
            for entry in term.get(part) or ()
        )
        for term in selector.get("nodeSelectorTerms") or ()
    )


def read_tolerations(owner: Object) -> tuple[Toleration, ...]:
    return tuple(
        Toleration(
            entry.get("key", ""), entry.get("operator") or "Equal", entry.get("value", ""), entry.get("effect", "")
        )
        for entry in owner.get("tolerations") or ()
    )


def selects(selector: NodeSelector, node: NodeInfo) -> bool:
    """An empty term matches no node."""
    return any(term and all(_meets(node, requirement) for requirement in term) for term in selector)


def _meets(node: NodeInfo, requirement: NodeRequirement) -> bool:
    value = node.name if requirement.on_name else node.labels.get(requirement.key)
    if requirement.operator in ("In", "NotIn"):
        return (value in requirement.values) == (requirement.operator == "In")
    if requirement.operator in ("Exists", "DoesNotExist"):
        return (value is not None) == (requirement.operator == "Exists")
    return value is not None and _compares(value, requirement.operator, requirement.values[0])


def _compares(one: str, operator: str, other: str) -> bool:
    if not all(re.fullmatch("[+-]?[0-9]+", text) for text in (one, other)):
        return False
    return int(one) > int(other) if operator == "Gt" else int(one) < int(other)


def untolerated(taints: Iterable[Taint], tolerations: tuple[Toleration, ...]) -> list[Taint]:
    """The taints that stand in the way. Nodes and devices follow the same rules."""
    return [taint for taint in taints if taint.blocks and not any(_tolerates(one, taint) for one in tolerations)]


def _tolerates(toleration: Toleration, taint: Taint) -> bool:
    if toleration.key not in ("", taint.key) or toleration.effect not in ("", taint.effect):
        return False
    if toleration.operator in ("Gt", "Lt"):
        return _compares(taint.value, toleration.operator, toleration.value)
    return toleration.operator == "Exists" or toleration.value == taint.value


def out_of_service(node: NodeInfo | None) -> tuple[Taint, ...]:
    """Why a node takes no new pods, as the taints that Kubernetes has for it. One that is gone is not ready."""
    if node is None:
        return (NOT_READY,)
    return (CORDONED,) * (CORDONED in node.taints) + (NOT_READY,) * (not node.ready)


class NodeIndex:
    """Finds the nodes that can use a device. Thousands of devices share a few selectors."""

    def __init__(self, nodes: Iterable[NodeInfo]) -> None:
        self.by_name = {node.name: node for node in nodes}
        self._all = tuple(self.by_name)
        self._selected: dict[NodeSelector, tuple[str, ...]] = {}

    def reached(self, reach: Reach) -> tuple[str, ...]:
        if reach.terms is None:
            return self._all if reach.everywhere else reach.nodes
        if reach.terms not in self._selected:
            self._selected[reach.terms] = tuple(
                name for name, node in self.by_name.items() if selects(reach.terms, node)
            )
        return self._selected[reach.terms]
