"""Extended resources: what device plugins offer on each node, and what the scheduler counts for each pod."""

from __future__ import annotations

import collections
from collections.abc import Collection, Mapping, Sequence

from .._errors import abbreviate, did_you_mean
from .._fields.values import Object
from .._quantity import parse_quantity
from .model import Hold, Holder, NodeInfo, Reach, ResourceSlice
from .pools import Pool

# The pods that the scheduler counts against a node. One that is being deleted still counts.
UNFINISHED_PODS = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"


def read_pod_holds(resources: Collection[str], pod: Object) -> list[Hold] | None:
    """None for the many pods that hold nothing."""
    metadata, spec = pod["metadata"], pod["spec"]
    # Where a DRA driver serves the resource, the scheduler has made a claim, and that holds the devices.
    claim_status = (pod.get("status") or {}).get("extendedResourceClaimStatus") or {}
    served_by_dra = {mapping["resourceName"] for mapping in claim_status.get("requestMappings") or ()}
    holds = []
    for resource in resources:
        if resource not in served_by_dra and (amount := _requested(spec, resource)):
            holder = Holder(metadata["namespace"], None, (metadata["name"],), (spec["nodeName"],))
            holds.append(Hold(holder, resource, spec["nodeName"], None, amount=amount))
    return holds or None


def _requested(spec: Object, resource: str) -> int:
    """Init containers run one at a time, each beside the sidecars before it. Sidecars then run on with the rest."""
    sidecars = peak = 0
    for container in spec.get("initContainers") or ():
        amount = _of_container(container, resource)
        peak = max(peak, sidecars + amount)
        if container.get("restartPolicy") == "Always":
            sidecars += amount
    running = sidecars + sum(_of_container(container, resource) for container in spec["containers"])
    return max(peak, running) + _amount(spec.get("overhead"), resource)


def _of_container(container: Object, resource: str) -> int:
    return _amount((container.get("resources") or {}).get("requests"), resource)


def _amount(resources: Mapping[str, str] | None, resource: str) -> int:
    return int(parse_quantity(resources[resource])) if resources and resource in resources else 0


def plugin_pools(nodes: Sequence[NodeInfo], resources: Sequence[str]) -> tuple[list[Pool], list[str]]:
    """A pool for each node that lists a resource, and a warning for each resource that none lists."""
    offering: dict[str, list[NodeInfo]] = collections.defaultdict(list)
    for node in nodes if resources else ():
        for resource in node.capacity:
            offering[resource].append(node)
    pools = [
        Pool(resource, node.name, (ResourceSlice("", resource, node.name, Reach((node.name,)), ()),), plugin_node=node)
        for resource in resources
        for node in offering.get(resource, ())
    ]
    choices = f"The nodes offer: {abbreviate(offering)}." if offering else "The nodes offer none."
    warnings = [
        f"No node offers the extended resource {resource}.{did_you_mean(resource, offering)} {choices}"
        for resource in resources
        if resource not in offering
    ]
    return pools, warnings
