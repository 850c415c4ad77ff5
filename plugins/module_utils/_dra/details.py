"""This module reads what a count can do without: the workloads of the holders, and the state of the nodes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from .._errors import ApiError
from .._kube.client import Client
from .count import Count
from .fetch import NODES
from .model import Holder, NodeInfo
from .nodes import read_node
from .workloads import PodKey, Workload, WorkloadFinder


@dataclass(frozen=True)
class Details:
    """`nodes` and `workloads` are None unless they were asked for. `not_read` has the kinds that were forbidden."""

    nodes: Mapping[str, NodeInfo] | None = None
    workloads: Mapping[PodKey, Workload] | None = None
    not_read: tuple[str, ...] = ()

    def workloads_of(self, holder: Holder) -> list[Workload]:
        known = self.workloads or {}
        return sorted({known[holder.namespace, pod] for pod in holder.pods if (holder.namespace, pod) in known})


def read_details(
    client: Client, count: Count, *, with_nodes: bool, with_workloads: bool, warn: Callable[[str], None]
) -> Details:
    """Read as much as the user may. Counting needs none of these rights, so their lack does not fail it."""
    nodes, workloads, finder = None, None, WorkloadFinder(client, warn)
    not_read = set()
    if with_nodes:
        try:
            nodes = {node.name: node for node in count.nodes or client.list(NODES, keep=read_node)}
        except ApiError as error:
            if not error.is_rbac:
                raise
            not_read.add(NODES.kind)
    if with_workloads:
        workloads = finder.workloads({(hold.holder.namespace, pod) for hold in count.holds for pod in hold.holder.pods})
    return Details(nodes, workloads, tuple(sorted(not_read | finder.not_read)))
