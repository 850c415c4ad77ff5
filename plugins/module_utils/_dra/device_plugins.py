"""Extended resources: what device plugins offer on each node, and what each pod holds of them."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from .._errors import abbreviate, did_you_mean
from .._fields.values import Object
from .model import ClusterState, Hold, Holder, NodeInfo, Reach, ResourceSlice
from .pod_requests import every_container, pod_requests, requests_of, served_by_claim
from .pools import Pool

# The pods that the scheduler counts against a node. One that is being deleted still counts.
UNFINISHED_PODS = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"


def read_pod_holds(resources: Collection[str], pod: Object) -> list[Hold] | None:
    """Return None for the many pods that hold nothing. Where DRA has served a resource, the holder names the claim."""
    metadata, spec = pod["metadata"], pod["spec"]
    lists = [*map(requests_of, every_container(spec)), spec.get("overhead") or {}]
    if not any(resource in listed for listed in lists for resource in resources):
        return None
    amounts, claims, node = pod_requests(pod), served_by_claim(pod), spec["nodeName"]
    return [
        Hold(
            Holder(metadata["namespace"], claims.get(resource), (metadata["name"],), (node,)),
            resource,
            node,
            None,
            amount=amounts[resource],
        )
        for resource in resources
        if resource in amounts
    ]


def plugin_pools(cluster: ClusterState, resources: Sequence[str]) -> list[Pool]:
    """Return a pool for each node that lists a resource, or on which a pod still holds it from a device plugin."""
    if not resources:
        return []
    nodes = {node.name: node for node in cluster.nodes}
    places = {(resource, node.name) for node in cluster.nodes for resource in resources if resource in node.capacity}
    places.update((hold.driver, hold.pool) for hold in cluster.holds if hold.holder.claim is None)
    return [
        Pool(
            resource,
            name,
            (ResourceSlice("", resource, name, Reach((name,)), ()),),
            plugin_node=nodes.get(name) or NodeInfo(name, {}, (), False, {}, {}),
        )
        for resource, name in places
    ]


def not_offered(resource: str, cluster: ClusterState) -> str:
    """Say that neither a node nor a class has this resource, and what they have instead."""
    names = {name for node in cluster.nodes for name in node.capacity}.union(cluster.extended_classes) - {resource}
    choices = f"The nodes offer: {abbreviate(names)}." if names else "The nodes offer none."
    return f"No node offers the extended resource {resource}.{did_you_mean(resource, names)} {choices}"
