"""Give every matching device one state: allocated, unavailable or available."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Optional

from .._errors import abbreviate, did_you_mean
from .counters import Counters, InvalidCounters
from .device_plugins import plugin_pools
from .model import ClusterState, Device, Filters, Hold, NodeInfo, Taint
from .nodes import out_of_service
from .pools import Pool, assemble, validation_error
from .selection import ClosedNodes, DeviceFilter, Tainter

ALLOCATED, UNAVAILABLE, AVAILABLE = "allocated", "unavailable", "available"

_NO_SLICES = (
    "The cluster has no ResourceSlice, so it has no pools. Check that a DRA driver is installed and running, "
    "or count a device plugin's devices with extended_resources."
)
_NO_ATTRIBUTES = (
    "device_class and device_selectors select none of the extended_resources, whose devices have no attributes. "
    "Count those in a task of their own."
)

_HoldsByDevice = Mapping[Optional[str], Sequence[Hold]]


class DeviceState(NamedTuple):
    """`holds` includes admin access, which leaves the state alone. A device plugin's come by the `amount`."""

    device: Device
    state: str
    taints: tuple[Taint, ...]
    holds: Sequence[Hold]
    partition_attribute: str | None = None
    amount: int = 1


@dataclass(frozen=True)
class PoolCount:
    """A pool has either its matching `devices`, or an `error`."""

    pool: Pool
    devices: Sequence[DeviceState] = ()
    counters: Counters | None = None
    error: str | None = None

    def together(self, states: Iterable[DeviceState]) -> int:
        """How many of these devices are available at once."""
        available = [state for state in states if state.state == AVAILABLE]
        if self.counters:
            return self.counters.together(state.device.name for state in available)
        return sum(state.amount for state in available)


@dataclass(frozen=True)
class Count:
    """`holds` are the claims on matching devices, and on withdrawn ones that may have matched.

    `closed_nodes` are those that `schedulable_only` rules out.
    """

    pools: Sequence[PoolCount]
    holds: Sequence[Hold]
    warnings: Sequence[str]
    closed_nodes: Collection[str] = ()


def count(cluster: ClusterState, filters: Filters) -> Count:
    held: dict[tuple[str, str], dict[str | None, list[Hold]]] = {}
    for hold in cluster.holds:
        held.setdefault((hold.driver, hold.pool), {}).setdefault(hold.device, []).append(hold)
    wanted, tainter = DeviceFilter(filters, cluster.classes), Tainter(cluster)
    of_plugins, warnings = plugin_pools(cluster.nodes, filters.extended_resources)
    if of_plugins and wanted.uses_cel:
        warnings.append(_NO_ATTRIBUTES)
    published = sorted(assemble(cluster.slices) + of_plugins, key=lambda pool: (pool.driver, pool.name))
    pools, missed = _narrow(published, filters)
    warnings += missed
    closed = ClosedNodes(cluster.nodes, filters.node_name) if filters.schedulable_only else None
    counted = []
    for pool in pools:
        on_pool = held.get((pool.driver, pool.name), {})
        if not pool.plugin_node:
            counted.append(_count_pool(pool, on_pool, wanted, tainter, closed))
        elif not wanted.uses_cel:
            counted.append(_count_plugin(pool, pool.plugin_node, on_pool.get(None, ()), filters.schedulable_only))
    if wanted.uses_cel:
        # An invalid pool stays: what it has not published yet may match.
        counted = [pool for pool in counted if pool.devices or pool.error]
        if pools and not counted:
            warnings.append(
                f"device_class and device_selectors select no device in: {abbreviate(pool.label for pool in pools)}."
            )
    holds = [hold for pool in counted for state in pool.devices for hold in state.holds if hold.device]
    unlisted = _on_unlisted_devices(cluster.holds, published, pools, filters)
    holds += [hold for hold in unlisted if hold.device or not wanted.uses_cel]
    return Count(counted, holds, [*warnings, *tainter.warnings.values()], closed.names if closed else ())


def _narrow(pools: list[Pool], filters: Filters) -> tuple[list[Pool], list[str]]:
    """The pools that the name filters leave, and a warning for the first filter that leaves none."""
    if not pools:
        return [], [] if filters.extended_resources else [_NO_SLICES]
    steps: list[tuple[str, str | None, Callable[[Pool], Collection[str]]]] = [
        ("driver", filters.driver, lambda pool: (pool.driver,)),
        ("pool_name", filters.pool_name, lambda pool: (pool.name,)),
        ("node_name", filters.node_name, lambda pool: pool.nodes),
    ]
    for option, value, names_of in steps:
        if value is not None:
            before, pools = pools, [pool for pool in pools if value in names_of(pool)]
            if not pools:
                known = {name for pool in before for name in names_of(pool)}
                choices = f"The choices are: {abbreviate(known)}." if known else "These pools name no node."
                return [], [f"No pool matches {option} {value}.{did_you_mean(value, known)} {choices}"]
    return pools, []


def _count_pool(
    pool: Pool, held: _HoldsByDevice, wanted: DeviceFilter, tainter: Tainter, closed: ClosedNodes | None
) -> PoolCount:
    if error := validation_error(pool):
        return PoolCount(pool, error=error)
    allocated = {name for name, holds in held.items() if name and not all(hold.admin for hold in holds)}
    try:
        counters = Counters(pool, allocated)
    except InvalidCounters as invalid:
        return PoolCount(pool, error=str(invalid))
    states = []
    for part, device in pool.devices():
        if wanted.selects(pool, device):
            taints = tainter.taints(pool, device) + (closed.taints(device.reach) if closed else ())
            if device.name in allocated:
                state = ALLOCATED
            elif any(taint.blocks for taint in taints) or not counters.fits(device.name):
                state = UNAVAILABLE
            else:
                state = AVAILABLE
            states.append(DeviceState(device, state, taints, held.get(device.name, ()), part.partition_attribute))
    return PoolCount(pool, states, counters)


def _count_plugin(pool: Pool, node: NodeInfo, holds: Sequence[Hold], schedulable_only: bool) -> PoolCount:
    """The three states add up to the capacity, also where pods hold devices that have since failed or gone."""
    device, left = Device("", pool.slices[0].reach, {}, {}), node.capacity[pool.driver]
    taints = out_of_service(node) if schedulable_only else ()
    states = []
    for hold in holds:
        states.append(DeviceState(device, ALLOCATED, taints, (hold,), amount=min(hold.amount, left)))
        left -= states[-1].amount
    healthy = node.allocatable.get(pool.driver, 0) - sum(hold.amount for hold in holds)
    available = 0 if taints else min(max(healthy, 0), left)
    states.append(DeviceState(device, UNAVAILABLE, taints, (), amount=left - available))
    states.append(DeviceState(device, AVAILABLE, taints, (), amount=available))
    return PoolCount(pool, [state for state in states if state.amount])


def _on_unlisted_devices(
    holds: Sequence[Hold], published: list[Pool], matching: list[Pool], filters: Filters
) -> list[Hold]:
    """No selector can be tried on a device that is gone or has no name, so it matches unless names rule it out."""
    names = {(pool.driver, pool.name): {device.name for _part, device in pool.devices()} for pool in published}
    on_the_node = {(pool.driver, pool.name) for pool in matching}

    def may_be_on_the_node(hold: Hold) -> bool:
        if filters.node_name is None or filters.node_name in hold.holder.nodes:
            return True
        return not hold.holder.nodes and (hold.pool == filters.node_name or (hold.driver, hold.pool) in on_the_node)

    return [
        hold
        for hold in holds
        if hold.device not in names.get((hold.driver, hold.pool), ())
        and filters.admit(hold.driver, hold.pool)
        and may_be_on_the_node(hold)
    ]
