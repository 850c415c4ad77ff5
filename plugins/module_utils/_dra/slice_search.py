"""Find the ResourceSlices of one node or one pool, without reading those of every node where that is safe."""

from __future__ import annotations

from collections import Counter

from .._fields.selectors import equals
from .._fields.values import Object
from .._kube.client import Client
from .._kube.discovery import Resource
from .model import ResourceSlice
from .versions import read_slice


def whole_pools(client: Client, resource: Resource, driver: str, pool: str | None, node: str | None) -> list[Object]:
    """Every slice of the driver's pool of that name, or else of its pools that have devices on that node.

    The server selects slices by driver and node, but not by pool. Most drivers name a pool after its only node.
    """
    is_1_30 = resource.version == "v1alpha2"
    driver_field, node_field = ("driverName", "nodeName") if is_1_30 else ("spec.driver", "spec.nodeName")

    def listed(*terms: str) -> list[Object]:
        return list(client.list(resource, fields=",".join([equals(driver_field, driver), *terms])))

    likely_node = pool or node or ""
    nearby = listed(equals(node_field, likely_node))
    if pool:
        nearby = _of_pools(nearby, {pool})
    else:
        # A slice without a node can name one for each device.
        nearby += [obj for obj in listed(equals(node_field, "")) if _has_device_on(read_slice(obj), likely_node)]
    slices = [read_slice(obj) for obj in nearby]
    if _is_whole_pool_of(slices, likely_node):
        return nearby
    pools = {pool} if pool else {each.pool for each in slices}
    return _of_pools(listed(), pools) if pools else []


def _of_pools(objects: list[Object], pools: set[str]) -> list[Object]:
    return [obj for obj in objects if read_slice(obj).pool in pools]


def _has_device_on(resource_slice: ResourceSlice, node: str) -> bool:
    return any(node in device.reach.nodes for device in resource_slice.devices)


def _is_whole_pool_of(slices: list[ResourceSlice], node: str) -> bool:
    """A pool of any other name may have moved, and have a newer generation on another node."""
    found = Counter(each.generation for each in slices)
    return bool(slices) and all(
        each.pool == node and each.slice_count in (None, found[each.generation]) for each in slices
    )
