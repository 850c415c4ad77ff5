"""The inventory finds the devices for each request. Requests that select the same devices share one answer."""

from __future__ import annotations

import bisect
import collections
import functools
import itertools
import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ..model import ClusterState, ResourceSlice
from ..nodes import NodeIndex
from ..scheduler import Scheduler
from ..selection import Tainter
from .devices import PoolState, PublishedDevice, pool_states, published_devices
from .matching import Matcher
from .model import Access, DeviceRequest

DeviceSet = frozenset[PublishedDevice]


def by_node(devices: Iterable[PublishedDevice]) -> dict[str, list[PublishedDevice]]:
    found: dict[str, list[PublishedDevice]] = {}
    for device in sorted(devices, key=operator.attrgetter("position")):
        for node in device.nodes:
            found.setdefault(node, []).append(device)
    return found


@dataclass(eq=False)
class DeviceSelection:
    """A selection has the devices that a request selects, and those on which one of its selectors fails."""

    matching: DeviceSet
    failing: DeviceSet
    access: Access
    obstacles: Mapping[PublishedDevice, str]

    @functools.cached_property
    def free(self) -> set[PublishedDevice]:
        return set(self.matching.difference(self.obstacles))

    @functools.cached_property
    def free_on(self) -> dict[str, list[PublishedDevice]]:
        return by_node(self.free)

    def update(self, device: PublishedDevice, is_free: bool) -> None:
        """Record that a device is about to become free, or is free no longer."""
        if device not in self.matching:
            return
        free_on = self.free_on
        if is_free:
            self.free.add(device)
        else:
            self.free.remove(device)
        for node in device.nodes:
            devices = free_on.setdefault(node, [])
            if is_free:
                bisect.insort(devices, device)
            else:
                devices.remove(device)
            if not devices:
                del free_on[node]

    @functools.cached_property
    def matching_on(self) -> Mapping[str, list[PublishedDevice]]:
        return by_node(self.matching)

    @functools.cached_property
    def failing_on(self) -> Mapping[str, list[PublishedDevice]]:
        return by_node(self.failing)

    @functools.cached_property
    def partitions_on(self) -> Mapping[str, list[PublishedDevice]]:
        return by_node(device for device in self.matching if device.spec.consumes)


class DeviceInventory:
    def __init__(self, cluster: ClusterState, scheduler: Scheduler) -> None:
        self.cluster, self.scheduler, self.classes = cluster, scheduler, cluster.classes
        self.nodes, self.tainter = NodeIndex(cluster.nodes), Tainter(cluster)
        self._slices, self._pools = cluster.slices, pool_states(cluster, scheduler)
        self._devices = list(published_devices(self._pools, cluster.holds, self.nodes, self.tainter))
        self.has_shares = any(device.spec.shareable for device in self._devices)
        if scheduler.checks_capacity_of_the_wrong_device:
            for _name, of_slice in itertools.groupby(self._devices, key=operator.attrgetter("slice_name")):
                for device in (siblings := tuple(of_slice)):
                    device.siblings = siblings
        self._everything = frozenset(self._devices)
        self.matcher = Matcher(self._devices)
        self._selected: dict[tuple[str, ...], tuple[DeviceSet, DeviceSet]] = {(): (self._everything, frozenset())}
        self._obstacles: dict[Access, dict[PublishedDevice, str]] = {}
        self._selections: dict[tuple[DeviceSet, DeviceSet, Access], DeviceSelection] = {}

    def selectors(self, request: DeviceRequest) -> list[tuple[str, str]]:
        """Return each selector as (expression, origin). The class's come first, as in the scheduler."""
        of_class = [
            (expression, f"DeviceClass {request.device_class}") for expression in self.classes[request.device_class]
        ]
        return of_class + [(expression, f"request {request.name}") for expression in request.expressions]

    def selected(self, selectors: list[tuple[str, str]]) -> tuple[DeviceSet, DeviceSet]:
        """Return the devices that pass every selector, and those on which one fails before another refuses them."""
        key = tuple(expression for expression, _origin in selectors)
        if key not in self._selected:
            before, failed = self.selected(selectors[:-1])
            passed, failing = self.matcher.split(*selectors[-1], before)
            self._selected[key] = passed, failed | failing
        return self._selected[key]

    def published(self, request: DeviceRequest) -> DeviceSet:
        return self.selected(self.selectors(request)[: len(self.classes[request.device_class])])[0]

    def selection(self, request: DeviceRequest) -> DeviceSelection:
        access = request.access
        if access not in self._obstacles:
            self._obstacles[access] = {device: found for device in self._devices if (found := device.obstacle(access))}
        key = (*self.selected(self.selectors(request)), access)
        if key not in self._selections:
            self._selections[key] = DeviceSelection(*key, self._obstacles[access])
        return self._selections[key]

    def take(self, device: PublishedDevice, access: Access) -> None:
        """Allocate a device that the search has chosen, so that later pods find it as the scheduler would."""
        if self._occupies(access):
            if not device.holds and device.counters:
                device.counters.allocate(device.spec.name)
            device.holds = (*device.holds, device.hold_for(access))
            self._refresh(device)

    def give_back(self, device: PublishedDevice, access: Access) -> None:
        """Undo the latest `take` of this device."""
        if self._occupies(access):
            device.holds = device.holds[:-1]
            if not device.holds and device.counters:
                device.counters.release(device.spec.name)
            self._refresh(device)

    def _occupies(self, access: Access) -> bool:
        return not access.admin or self.scheduler.admin_access_occupies_a_device

    def _refresh(self, changed: PublishedDevice) -> None:
        for device in changed.source.devices if changed.spec.consumes else (changed,):
            for access, obstacles in self._obstacles.items():
                obstacle = device.obstacle(access)
                if (obstacle is None) == (device in obstacles):
                    for selection in self._selections.values():
                        if selection.access == access:
                            selection.update(device, is_free=obstacle is None)
                if obstacle:
                    obstacles[device] = obstacle
                else:
                    obstacles.pop(device, None)

    @functools.cached_property
    def faulty_pools_on(self) -> Mapping[str, list[tuple[PoolState, str]]]:
        """Return for each node the pools that are invalid or incomplete as seen from there, each with its fault."""
        found = collections.defaultdict(list)
        for state in self._pools:
            fault = state.invalid or state.incomplete
            if fault or (len(state.pool.slices) > 1 and not self.scheduler.skips_faulty_pools):
                for node, slices in self._slices_by_node(state).items():
                    # Up to 1.34 the scheduler counts only the slices that reach the node.
                    if fault or slices != len(state.pool.slices):
                        found[node].append((state, fault or f"only {slices} of its slices reach that node"))
        return dict(found)

    @functools.cached_property
    def outdated_slices(self) -> list[tuple[ResourceSlice, set[str]]]:
        """Return each slice of an old generation, with the nodes that it reaches and the newest generation does not.

        The scheduler picks a node's slices before it compares their generations, so there it takes them for current.
        """
        pools = {(state.pool.driver, state.pool.name): state for state in self._pools}
        found = []
        for part in self._slices:
            state = pools[part.driver, part.pool]
            is_outdated = part.generation != state.pool.slices[0].generation
            if is_outdated and (nodes := self._reached_by(part).difference(self._slices_by_node(state))):
                found.append((part, nodes))
        return found

    def _slices_by_node(self, state: PoolState) -> Mapping[str, int]:
        return collections.Counter(node for part in state.pool.slices for node in self._reached_by(part))

    def _reached_by(self, part: ResourceSlice) -> set[str]:
        reaches = {part.reach, *(device.reach for device in part.devices)}
        return {node for reach in reaches for node in self.nodes.reached(reach)}
