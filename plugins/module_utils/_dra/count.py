"""Give every matching device one state: allocated, unavailable or available."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Optional

from .._errors import abbreviate, did_you_mean
from .counters import Counters, InvalidCounters, Together
from .device_plugins import not_offered, plugin_pools
from .extended import ExtendedResources
from .model import ClusterState, Device, Filters, Hold, NodeInfo, Taint
from .nodes import out_of_service
from .pools import Pool, assemble, validation_error
from .selection import ClosedNodes, DeviceFilter, ServingFilter, Tainter

ALLOCATED, UNAVAILABLE, AVAILABLE = "allocated", "unavailable", "available"

_NO_SLICES = (
    "The cluster has no ResourceSlice, so it has no pools. Check that a DRA driver is installed and running, "
    "or count a device plugin's devices with extended_resources."
)
_NO_ATTRIBUTES = (
    "device_class, device_selectors and device_names select none of a device plugin's devices, "
    "which have no attributes and no names. Count those in a task of their own."
)
_MAY_BE_A_PLUGIN = " To count the devices of a device plugin, set extended_resources, such as [nvidia.com/gpu]."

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

    def together(self, states: Iterable[DeviceState]) -> Together:
        """Return how many of these devices are available at once."""
        available = [state for state in states if state.state == AVAILABLE]
        if self.counters:
            return self.counters.together(state.device.name for state in available)
        return Together(sum(state.amount for state in available))


@dataclass(frozen=True)
class Count:
    """`holds` are the claims on matching devices, and on withdrawn ones that may have matched.

    `closed_nodes` are those that `schedulable_only` rules out, and `nodes` is empty unless the count had to read them.
    `unmatched_names` are the `device_names` that no matching device has.
    """

    pools: Sequence[PoolCount]
    holds: Sequence[Hold]
    warnings: Sequence[str]
    closed_nodes: Collection[str] = ()
    nodes: Sequence[NodeInfo] = ()
    unmatched_names: Collection[str] = ()
    is_of_one_resource: bool = False


def count(cluster: ClusterState, filters: Filters, extended: ExtendedResources | None = None) -> Count:
    """Count the matching devices. `extended` is given where the filters have extended resources."""
    return _Counting(cluster, filters, extended).count()


class _Counting:
    def __init__(self, cluster: ClusterState, filters: Filters, extended: ExtendedResources | None) -> None:
        self._cluster, self._filters = cluster, filters
        self._wanted, self._tainter = DeviceFilter(filters, cluster.classes), Tainter(cluster)
        self._closed = ClosedNodes(cluster.nodes, filters.node_name) if filters.schedulable_only else None
        self._served = [name for name in filters.extended_resources if extended and extended.classes_of(name)]
        self._extended = extended
        # Where `driver` names an extended resource, it also stands for the DRA devices that serve that name.
        self._serving = self._serving_filter(filters.resource, filters.node_name)
        self._of_drivers = assemble(cluster.slices)
        self._of_plugins = plugin_pools(cluster, filters.extended_resources)

    def _serving_filter(self, resource: str | None, node: str | None) -> ServingFilter | None:
        if resource and self._extended and resource in self._served:
            return ServingFilter(resource, self._cluster, self._extended, node)
        return None

    def count(self) -> Count:
        held: dict[tuple[str, str], dict[str | None, list[Hold]]] = {}
        for hold in self._cluster.holds:
            if hold.device or not hold.holder.claim:
                held.setdefault((hold.driver, hold.pool), {}).setdefault(hold.device, []).append(hold)
        published = sorted(self._of_drivers + self._of_plugins, key=lambda pool: (pool.driver, pool.name))
        pools, missed = self._narrow(published)
        warnings, picks_devices = self._about_extended_resources() + missed, self._wanted.picks_devices
        counted = []
        for pool in pools:
            on_pool = held.get((pool.driver, pool.name), {})
            if not pool.plugin_node:
                counted.append(self._count_pool(pool, on_pool))
            elif not picks_devices:
                counted.append(self._count_plugin(pool, pool.plugin_node, on_pool.get(None, ())))
        if picks_devices or self._serving:
            # An invalid pool stays: what it has not published yet may match.
            counted = [one for one in counted if one.devices or one.error or one.pool.plugin_node]
        unmatched = set(self._filters.device_names)
        if unmatched:
            unmatched -= {state.device.name for one in counted for state in one.devices}
        if pools and (unmatched or not counted):
            warnings.append(self._nothing_selected(pools, unmatched))
        holds = [hold for one in counted for state in one.devices for hold in state.holds if hold.device]
        holds += self._on_unlisted_devices(published, pools, holds)
        return Count(
            counted,
            holds,
            [*warnings, *self._tainter.warnings.values()],
            self._closed.names if self._closed else (),
            self._cluster.nodes,
            unmatched,
            is_of_one_resource=bool(self._serving),
        )

    def _about_extended_resources(self) -> list[str]:
        offered = {pool.driver for pool in self._of_plugins}.union(self._served)
        warnings = [
            not_offered(name, self._cluster) for name in self._filters.extended_resources if name not in offered
        ]
        return warnings + [_NO_ATTRIBUTES] * bool(self._of_plugins and self._wanted.picks_devices)

    def _nothing_selected(self, pools: Sequence[Pool], unmatched: Collection[str]) -> str:
        if unmatched:
            names = {device.name for pool in pools for _part, device in pool.devices()}
            return (
                f"No matching device is named {abbreviate(unmatched)}. The pools have: {abbreviate(names) or 'none'}."
            )
        what = (
            "device_class and device_selectors"
            if self._wanted.picks_devices
            else f"The classes of {self._filters.driver}"
        )
        return f"{what} select no device in: {abbreviate(pool.label for pool in pools)}."

    def _narrow(self, pools: list[Pool]) -> tuple[list[Pool], list[str]]:
        """Return the pools that the name filters leave, and a warning for the first filter that leaves none."""
        filters = self._filters
        if not pools:
            return [], [] if filters.extended_resources else [_NO_SLICES]
        steps: list[tuple[str, str | None, Callable[[Pool], Collection[str]]]] = [
            ("driver", filters.driver, self._drivers_of),
            ("pool_name", filters.pool_name, lambda pool: (pool.name,)),
            ("node_name", filters.node_name, lambda pool: pool.nodes),
        ]
        for option, value, names_of in steps:
            if value is not None:
                before, pools = pools, [pool for pool in pools if value in names_of(pool)]
                if not pools:
                    return [], [self._no_pool(option, value, {name for pool in before for name in names_of(pool)})]
        return pools, []

    def _drivers_of(self, pool: Pool) -> tuple[str, ...]:
        if self._serving and not pool.plugin_node and self._serving.may_select_in(pool):
            return pool.driver, str(self._filters.resource)
        return (pool.driver,)

    def _no_pool(self, option: str, value: str, known: Collection[str]) -> str:
        """Word the warning. A name that may be right, and only has no DRA devices, gets no other name offered."""
        if option == "driver":
            may_be_a_plugin = "/" in value and not self._filters.resource
        else:
            may_be_a_plugin = not (self._filters.extended_resources or self._filters.driver)
        is_a_node = any(node.name == value for node in self._cluster.nodes)
        hint = "" if may_be_a_plugin or is_a_node else did_you_mean(value, known)
        choices = f"The choices are: {abbreviate(known)}." if known else "These pools name no node."
        return f"No pool matches {option} {value}.{hint} {choices}{_MAY_BE_A_PLUGIN * may_be_a_plugin}"

    def _count_pool(self, pool: Pool, held: _HoldsByDevice) -> PoolCount:
        if error := validation_error(pool):
            return PoolCount(pool, error=error)
        allocated = {name for name, holds in held.items() if name and not all(hold.admin for hold in holds)}
        try:
            counters = Counters(pool, allocated)
        except InvalidCounters as invalid:
            return PoolCount(pool, error=str(invalid))
        states, serving, closed = [], self._serving, self._closed
        for part, device in pool.devices():
            if (not serving or serving.selects(pool, device)) and self._wanted.selects(pool, device):
                taints = self._tainter.taints(pool, device) + (closed.taints(device.reach) if closed else ())
                if device.name in allocated:
                    state = ALLOCATED
                elif any(taint.blocks for taint in taints) or not counters.fits(device.name):
                    state = UNAVAILABLE
                else:
                    state = AVAILABLE
                states.append(DeviceState(device, state, taints, held.get(device.name, ()), part.partition_attribute))
        return PoolCount(pool, states, counters)

    def _count_plugin(self, pool: Pool, node: NodeInfo, holds: Sequence[Hold]) -> PoolCount:
        """Count one node's resource. What a pod holds is allocated, also if the device has since failed or gone."""
        device, held = Device("", pool.slices[0].reach, {}, {}), sum(hold.amount for hold in holds)
        taints = out_of_service(node) if self._filters.schedulable_only else ()
        left = 0 if self._has_moved_to_dra(pool.driver, node) else max(node.capacity.get(pool.driver, 0) - held, 0)
        available = 0 if taints else min(max(node.allocatable.get(pool.driver, 0) - held, 0), left)
        states = [DeviceState(device, ALLOCATED, taints, (hold,), amount=hold.amount) for hold in holds]
        states.append(DeviceState(device, UNAVAILABLE, taints, (), amount=left - available))
        states.append(DeviceState(device, AVAILABLE, taints, (), amount=available))
        return PoolCount(pool, [state for state in states if state.amount])

    def _has_moved_to_dra(self, resource: str, node: NodeInfo) -> bool:
        """Return whether the capacity is left over from a plugin whose devices a DRA driver now publishes."""
        if not (self._extended and node.capacity.get(resource) and self._extended.is_served_by_dra(resource, node)):
            return False
        serving = ServingFilter(resource, self._cluster, self._extended, node.name)
        return any(
            node.name in device.reach.nodes and serving.selects(pool, device)
            for pool in self._of_drivers
            for _part, device in pool.devices()
        )

    def _on_unlisted_devices(self, published: list[Pool], matching: list[Pool], listed: Sequence[Hold]) -> list[Hold]:
        """No selector can be tried on a device that is gone or has no name, so it matches unless names rule it out."""
        filters = self._filters
        names = {(pool.driver, pool.name): {device.name for _part, device in pool.devices()} for pool in published}
        on_the_node = {(pool.driver, pool.name) for pool in matching}

        def may_be_on_the_node(hold: Hold) -> bool:
            if filters.node_name is None or filters.node_name in hold.holder.nodes:
                return True
            return not hold.holder.nodes and (hold.pool == filters.node_name or (hold.driver, hold.pool) in on_the_node)

        def may_be_of_the_driver(hold: Hold) -> bool:
            if filters.driver in (None, hold.driver):
                return True
            return bool(hold.device and self._serving and self._serving.is_used_on(hold.holder.nodes))

        def may_be_selected(hold: Hold) -> bool:
            if hold.device is None:
                return not self._wanted.picks_devices
            return not filters.device_names or hold.device in filters.device_names

        found = [
            hold
            for hold in self._cluster.holds
            if hold.device not in names.get((hold.driver, hold.pool), ())
            and filters.pool_name in (None, hold.pool)
            and may_be_of_the_driver(hold)
            and may_be_on_the_node(hold)
            and may_be_selected(hold)
        ]
        # A pod whose resource came from DRA is named once: by its claim's devices, unless none of those matches.
        claims = {hold.holder[:2] for hold in (*listed, *found) if hold.device} if filters.extended_resources else ()
        return [hold for hold in found if hold.device or hold.holder[:2] not in claims]
