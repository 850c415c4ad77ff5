"""Read the objects of v1alpha2, v1alpha3, v1beta1, v1beta2 and v1 into the model."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from .._fields.values import Object
from .model import Amounts, Device, Hold, Holder, Reach, ResourceSlice, Taint, TaintRule, Version
from .nodes import read_selector
from .pod_requests import nanos

GROUP = "resource.k8s.io"
NEWEST_FIRST = ("v1", "v1beta2", "v1beta1", "v1alpha3", "v1alpha2")


def read_slice(item: Object) -> ResourceSlice:
    if "spec" not in item:
        return _named_resources(item)
    spec = item["spec"]
    reach = _reach(spec)
    return ResourceSlice(
        name=item["metadata"]["name"],
        driver=spec["driver"],
        pool=spec["pool"]["name"],
        reach=reach,
        devices=tuple(
            _device(entry, None if spec.get("perDeviceNodeSelection") else reach) for entry in spec.get("devices") or ()
        ),
        generation=spec["pool"].get("generation", 0),
        slice_count=spec["pool"]["resourceSliceCount"],
        counters=_amounts(spec.get("sharedCounters"), "name"),
        partition_attribute=spec.get("partitionTypeAttribute"),
        # From 1.34, which brought v1, the scheduler checks every counter, not only those that a device draws on.
        overdraft_blocks_all=item["apiVersion"] == f"{GROUP}/v1",
    )


def read_holds(item: Object) -> list[Hold]:
    """The devices that a ResourceClaim holds: none until it is allocated."""
    status = item.get("status") or {}
    if not (allocation := status.get("allocation")):
        return []
    holder = read_holder(item)
    holds = [
        Hold(
            holder,
            result["driver"],
            result["pool"],
            result["device"],
            admin=bool(result.get("adminAccess")),
            share=result.get("consumedCapacity") or ({} if result.get("shareID") else None),
        )
        for result in (allocation.get("devices") or {}).get("results") or ()
    ]
    for handle in allocation.get("resourceHandles") or ():
        data = handle.get("structuredData") or {}
        driver = handle.get("driverName") or status.get("driverName", "")
        holds += [
            Hold(holder, driver, data.get("nodeName", ""), result["namedResources"]["name"])
            for result in data.get("results") or ()
        ]
    return holds


def read_holder(item: Object) -> Holder:
    """Of a ResourceClaim that is allocated."""
    allocation = item["status"]["allocation"]
    pods, pod_groups = [], []
    for user in item["status"].get("reservedFor") or ():
        if user["resource"] == "pods" and not user.get("apiGroup"):
            pods.append(user["name"])
        elif user["resource"] == "podgroups":
            pod_groups.append(user["name"])
    nodes = _named_nodes(allocation.get("nodeSelector") or allocation.get("availableOnNodes") or {})
    return Holder(item["metadata"]["namespace"], item["metadata"]["name"], tuple(pods), nodes, tuple(pod_groups))


def read_rule(item: Object) -> TaintRule:
    name, selector = item["metadata"]["name"], item["spec"].get("deviceSelector") or {}
    return TaintRule(
        name=name,
        taint=_taint(item["spec"]["taint"], name),
        driver=selector.get("driver"),
        pool=selector.get("pool"),
        device=selector.get("device"),
        device_class=selector.get("deviceClassName"),
        expressions=_expressions(selector),
    )


def read_classes(items: Sequence[Object]) -> dict[str, tuple[str, ...]]:
    return {item["metadata"]["name"]: _expressions(item.get("spec") or {}) for item in items}


def read_extended_classes(items: Sequence[Object]) -> dict[str, tuple[str, ...]]:
    """Return the classes of each extendedResourceName: the newest first, and those of one age by name."""
    by_name = sorted(items, key=lambda item: item["metadata"]["name"])
    found: dict[str, tuple[str, ...]] = {}
    for item in sorted(by_name, key=lambda item: item["metadata"].get("creationTimestamp") or "", reverse=True):
        if resource := (item.get("spec") or {}).get("extendedResourceName"):
            found[resource] = (*found.get(resource, ()), item["metadata"]["name"])
    return found


def _expressions(owner: Object) -> tuple[str, ...]:
    return tuple(selector["cel"]["expression"] for selector in owner.get("selectors") or () if selector.get("cel"))


def _device(entry: Object, reach: Reach | None) -> Device:
    # v1alpha3 and v1beta1 nest everything but the name, and v1alpha3 has bare quantities.
    body = entry.get("basic") or entry
    counter_sets, shareable = body.get("consumesCounters"), bool(body.get("allowMultipleAllocations"))
    return Device(
        name=entry["name"],
        reach=reach or _reach(body),
        attributes={name: _attribute(typed) for name, typed in (body.get("attributes") or {}).items()},
        capacity={
            name: size if isinstance(size, str) else size["value"]
            for name, size in (body.get("capacity") or {}).items()
        },
        taints=tuple(map(_taint, body.get("taints") or ())),
        consumes=_amounts(counter_sets, "counterSet"),
        shareable=shareable,
        groups=_groups(counter_sets) if counter_sets else None,
        policies=_policies(body.get("capacity") or {}) if shareable else None,
    )


def _groups(counter_sets: list[Object]) -> dict[str, frozenset[str]] | None:
    return {
        entry["counterSet"]: frozenset(entry["compatibilityGroups"])
        for entry in counter_sets
        if entry.get("compatibilityGroups")
    } or None


def _policies(capacity: Object) -> dict[str, Object]:
    return {name: size["requestPolicy"] for name, size in capacity.items() if "requestPolicy" in size}


def _named_resources(item: Object) -> ResourceSlice:
    node = item.get("nodeName", "")
    reach = _reach(item)
    devices = []
    for instance in (item.get("namedResources") or {}).get("instances") or ():
        attributes, capacity = {}, {}
        for attribute in instance.get("attributes") or ():
            if "quantity" in attribute:
                capacity[attribute["name"]] = attribute["quantity"]
            else:
                attributes[attribute["name"]] = _attribute(
                    {kind: value for kind, value in attribute.items() if kind != "name"}
                )
        devices.append(Device(instance["name"], reach, attributes, capacity))
    return ResourceSlice(item["metadata"]["name"], item["driverName"], node, reach, tuple(devices))


def _attribute(typed: Object) -> Any:
    kind, value = next(iter(typed.items()), (None, None))
    if kind == "version":
        return Version(value)
    if kind == "versions":
        return [Version(item) for item in typed[kind]]
    if kind in ("intSlice", "stringSlice"):
        return typed[kind].get("ints") or typed[kind].get("strings") or []
    return value


def _taint(entry: Object, rule: str | None = None) -> Taint:
    return Taint(entry["key"], entry.get("value", ""), entry["effect"], rule)


def _amounts(entries: list[Object] | None, set_key: str) -> Amounts | None:
    if not entries:
        return None
    amounts: dict[tuple[str, str], int] = {}
    for entry in entries:
        for name, counter in (entry.get("counters") or {}).items():
            key = _shared(entry[set_key], name)
            amounts[key] = amounts.get(key, 0) + nanos(counter["value"])
    return amounts


@functools.lru_cache(maxsize=4096)
def _shared(counter_set: str, counter: str) -> tuple[str, str]:
    """One tuple for the thousands of partitions that name the same counter."""
    return counter_set, counter


def _reach(owner: Object) -> Reach:
    if owner.get("nodeName"):
        return Reach(nodes=(owner["nodeName"],))
    if selector := owner.get("nodeSelector"):
        return Reach(nodes=_named_nodes(selector), terms=read_selector(selector))
    return Reach(everywhere=bool(owner.get("allNodes")))


def _named_nodes(selector: Object) -> tuple[str, ...]:
    """The nodes that a node selector lists by name."""
    nodes: list[str] = []
    for term in selector.get("nodeSelectorTerms") or ():
        for requirement in (*(term.get("matchFields") or ()), *(term.get("matchExpressions") or ())):
            if requirement["operator"] == "In" and requirement["key"] in ("metadata.name", "kubernetes.io/hostname"):
                nodes += requirement["values"]
    return tuple(dict.fromkeys(nodes))
