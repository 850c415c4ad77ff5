"""This module keeps what each node has left beside its DRA devices: CPU, memory, pod slots, host ports and the rest."""

from __future__ import annotations

import collections
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..._fields.values import Object
from ..model import NodeInfo
from ..pod_requests import POD_SLOTS, format_amount, is_extended
from .model import Footprint, HostPort, read_footprint


class Resident(NamedTuple):
    """A resident is an unfinished pod on a node. It `repels` other pods if it has a required anti-affinity."""

    namespace: str
    name: str
    node: str
    footprint: Footprint
    priority: int = 0
    repels: bool = False


def read_resident(item: Object) -> Resident:
    metadata, spec = item["metadata"], item["spec"]
    against = (spec.get("affinity") or {}).get("podAntiAffinity") or {}
    return Resident(
        metadata["namespace"],
        metadata["name"],
        spec["nodeName"],
        read_footprint(item),
        spec.get("priority") or 0,
        bool(against.get("requiredDuringSchedulingIgnoredDuringExecution")),
    )


class Room:
    def __init__(self, nodes: Mapping[str, NodeInfo], residents: Sequence[Resident]) -> None:
        self._nodes = nodes
        self._residents: dict[str, list[Resident]] = collections.defaultdict(list)
        self._used: dict[tuple[str, str], int] = collections.defaultdict(int)
        self._full: dict[Footprint, frozenset[str]] = {}
        for resident in residents:
            self.add(resident)

    def add(self, resident: Resident) -> None:
        self._residents[resident.node].append(resident)
        self._charge(resident, 1)

    def remove_last(self, node: str) -> None:
        self._charge(self._residents[node].pop(), -1)

    def _charge(self, resident: Resident, sign: int) -> None:
        self._full.clear()
        for resource, amount in resident.footprint.requests:
            self._used[resident.node, resource] += sign * amount

    def used(self, node: str, resource: str) -> int:
        return self._used.get((node, resource), 0)

    def left(self, node: str, resource: str) -> int:
        info = self._nodes.get(node)
        return max(info.allocatable.get(resource, 0) - self.used(node, resource), 0) if info else 0

    def holders(self, node: str, resource: str) -> list[Resident]:
        return [one for one in self._residents.get(node, ()) if resource in dict(one.footprint.requests)]

    def is_full(self, node: str, footprint: Footprint) -> bool:
        """Return whether the node lacks something other than an extended resource."""
        return bool(self._short_of(node, footprint) or self._ports_in_use(node, footprint))

    def full_nodes(self, footprint: Footprint) -> frozenset[str]:
        if footprint not in self._full:
            self._full[footprint] = frozenset(node for node in self._nodes if self.is_full(node, footprint))
        return self._full[footprint]

    def lacks(self, node: str, footprint: Footprint) -> str:
        """Return the words that complete "node-a ..." for a node that is full."""
        clauses = [
            f"has no free pod slot (it allows {self._nodes[node].allocatable.get(POD_SLOTS, 0)})"
            if resource == POD_SLOTS
            else f"has {format_amount(resource, self.left(node, resource))} of {resource} left "
            f"where the pod needs {format_amount(resource, amount)}"
            for resource, amount in self._short_of(node, footprint)
        ]
        clauses += [f"has the host port {port.port} in use" for port in self._ports_in_use(node, footprint)]
        return ", and ".join(clauses)

    def _short_of(self, node: str, footprint: Footprint) -> list[tuple[str, int]]:
        return [
            (resource, amount)
            for resource, amount in footprint.requests
            if not is_extended(resource) and amount > self.left(node, resource)
        ]

    def _ports_in_use(self, node: str, footprint: Footprint) -> list[HostPort]:
        return [
            port
            for port in footprint.ports
            if any(port.clashes_with(other) for one in self._residents.get(node, ()) for other in one.footprint.ports)
        ]
