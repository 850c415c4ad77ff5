"""The values that the task returns, the same from both sources."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from .._errors import abbreviate
from .count import ALLOCATED, AVAILABLE, UNAVAILABLE, Count, DeviceState, PoolCount
from .details import Details
from .model import Holder, NodeInfo
from .nodes import CORDONED
from .summaries import partition_summary, shareable_summary
from .workloads import Workload

Entry = dict[str, Any]
Warn = Callable[[str], None]

COUNTS = ("total_devices", "allocated_devices", "available_devices", "unavailable_devices")
POOL_KEYS = (
    "driver",
    "pool_name",
    "node_name",
    "node_problems",
    "generation",
    "resource_slice_count",
    *COUNTS,
    "validation_error",
    "partition_summary",
    "shareable_summary",
    "devices",
)
# Some extended resources count megabytes, and then a list of "devices" would say nothing.
_MOST_UNNAMED_DEVICES = 1024


def answer(pools: Sequence[Entry], pool_count: int, limit: int | None, warn: Warn) -> Entry:
    """`pools` are sorted. Fewer of them than `pool_count` means that the source cut its answer short."""
    faulty = [pool for pool in pools if pool["validation_error"]]
    if invalid := [_fault(pool) for pool in faulty if not _is_counted(pool)]:
        warn(
            f"These pools are invalid and left out of the summary: {abbreviate(invalid)}. "
            "If that lasts, check their driver."
        )
    if counted := [_fault(pool) for pool in faulty if _is_counted(pool)]:
        warn(
            f"These pools are counted, but the cluster found a fault in them: {abbreviate(counted)}. "
            "Check their driver."
        )
    by_driver = itertools.groupby(pools, key=lambda pool: pool["driver"])
    drivers = [{"driver": driver, **_summary(list(members))} for driver, members in by_driver]
    shown, is_whole = list(pools[:limit]), len(pools) >= pool_count
    return {
        "pool_count": pool_count,
        "truncated": len(shown) < pool_count,
        "pools": shown,
        "summary": _summary(pools) if is_whole else None,
        "drivers": drivers if is_whole else None,
    }


def _is_counted(pool: Entry) -> bool:
    return pool["total_devices"] is not None


def _fault(pool: Entry) -> str:
    return f"{pool['driver']}/{pool['pool_name']} ({pool['validation_error']})"


def _summary(pools: Sequence[Entry]) -> Entry:
    valid = list(filter(_is_counted, pools))
    sums = {key: sum(pool[key] for pool in valid) for key in COUNTS}
    return {"valid_pools": len(valid), "invalid_pools": len(pools) - len(valid), **sums}


def namespace_entries(count: Count) -> list[Entry]:
    """A device that several namespaces share counts once for each."""
    used = collections.Counter[tuple[str, str]]()
    for counted in count.pools:
        for state in counted.devices:
            if state.state == ALLOCATED:
                for namespace in {hold.holder.namespace for hold in state.holds if not hold.admin}:
                    used[namespace, counted.pool.driver] += state.amount
    return [
        {"namespace": namespace, "driver": driver, "allocated_devices": amount}
        for (namespace, driver), amount in sorted(used.items())
    ]


def workload_entries(count: Count, details: Details) -> list[Entry] | None:
    """A device that several workloads share counts once for each. Holders with no known workload share an entry."""
    if details.workloads is None:
        return None
    used = collections.Counter[tuple[str, str, str, str]]()
    for counted in count.pools:
        for state in counted.devices:
            for user in {
                (hold.holder.namespace, *workload)
                for hold in state.holds
                if not hold.admin
                for workload in details.workloads_of(hold.holder) or [Workload("", "")]
            }:
                used[(*user, counted.pool.driver)] += state.amount
    return [
        {"namespace": space, "kind": kind or None, "name": name or None, "driver": driver, "allocated_devices": amount}
        for (space, kind, name, driver), amount in sorted(used.items())
    ]


def pool_entries(
    count: Count, details: Details, partition_attribute: str | None, with_devices: bool, warn: Warn
) -> list[Entry]:
    entries, untyped, unlisted = [], [], []
    for counted in count.pools:
        entry = _pool(counted)
        if details.nodes and (node := details.nodes.get(entry["node_name"])):
            entry["node_problems"] = _problems(node)
        if not counted.error:
            entry["partition_summary"], lacking = partition_summary(counted, partition_attribute)
            entry["shareable_summary"] = shareable_summary(counted)
            if with_devices and counted.pool.plugin_node and entry["total_devices"] > _MOST_UNNAMED_DEVICES:
                unlisted.append(counted.pool.driver)
            elif with_devices:
                entry["devices"] = [
                    _device(state, details) for state in counted.devices for _each in range(state.amount)
                ]
            untyped += lacking
        entries.append(entry)
    if untyped:
        warn(
            f"partition_summary leaves out what lacks its attribute: {abbreviate(untyped)}. Check partition_attribute."
        )
    if unlisted:
        warn(f"devices is null where a node has more than {_MOST_UNNAMED_DEVICES} of: {abbreviate(unlisted)}.")
    return entries


def _pool(counted: PoolCount) -> Entry:
    pool = counted.pool
    entry: Entry = dict.fromkeys(POOL_KEYS)
    entry.update(
        driver=pool.driver,
        pool_name=pool.name,
        node_name=pool.node_name,
        generation=pool.slices[0].generation,
        resource_slice_count=0 if pool.plugin_node else len(pool.slices),
        validation_error=counted.error,
    )
    if not counted.error:
        amounts = dict.fromkeys((ALLOCATED, AVAILABLE, UNAVAILABLE), 0)
        for state in counted.devices:
            amounts[state.state] += state.amount
        entry["total_devices"] = sum(amounts.values())
        entry.update({f"{state}_devices": amount for state, amount in amounts.items()})
    return entry


def _problems(node: NodeInfo) -> list[str]:
    return ["cordoned"] * (CORDONED in node.taints) + ["not_ready"] * (not node.ready)


def _device(state: DeviceState, details: Details) -> Entry:
    return {
        "name": state.device.name or None,
        "state": state.state,
        "taints": [
            {"key": taint.key, "value": taint.value, "effect": taint.effect, "rule": taint.rule}
            for taint in state.taints
        ],
        "attributes": {name: _plain(value) for name, value in state.device.attributes.items()},
        "capacity": dict(state.device.capacity),
        "holders": [_holder(holder, details) for holder in dict.fromkeys(hold.holder for hold in state.holds)],
    }


def _holder(holder: Holder, details: Details) -> Entry:
    groups = {"pod_groups": list(holder.pod_groups)} if holder.pod_groups else {}
    return {
        "namespace": holder.namespace,
        "claim": holder.claim,
        "pods": list(holder.pods),
        "workloads": [workload._asdict() for workload in details.workloads_of(holder)],
        **groups,
    }


def _plain(value: Any) -> Any:
    """Ansible refuses subclasses of str that it does not know."""
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, str) else value
