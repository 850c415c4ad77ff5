"""Explain why one request, taken alone, finds too few devices on the nodes that its pod may use."""

from __future__ import annotations

import collections
import heapq
from collections.abc import Collection, Iterable, Mapping, Sequence
from fractions import Fraction

from ..._errors import abbreviate
from ..._quantity import NANO, format_quantity
from ..counters import Counters
from ..expressions import values_read
from ..nodes import untolerated
from ..wording import describe_holder, plural, they_are
from .devices import PublishedDevice
from .inventory import DeviceInventory, DeviceSelection, DeviceSet
from .model import Access, DeviceRequest
from .verdict import CAPACITY, COUNTERS, IN_USE, NO_MATCH, POOL_INVALID, SPREAD, TAINTED, Verdict, blocked

SHOWN = 3


def on_nodes(devices_on: Mapping[str, Sequence[PublishedDevice]], nodes: Iterable[str]) -> set[PublishedDevice]:
    return {device for node in nodes for device in devices_on.get(node, ())}


def best_node(devices_on: Mapping[str, Sequence[PublishedDevice]], nodes: Iterable[str]) -> str | None:
    """Return the first of the nodes that have the most devices."""
    return max(filter(devices_on.__contains__, nodes), key=lambda node: len(devices_on[node]), default=None)


def shortage(request: DeviceRequest, nodes: Sequence[str], inventory: DeviceInventory) -> Verdict:
    selection = inventory.selection(request)
    matching = on_nodes(selection.matching_on, nodes)
    if not matching:
        return blocked(NO_MATCH, _nothing_matches(request, inventory))
    if request.count is None:
        return _not_all(request, selection, nodes)
    needs, free = f"Request {request.name} needs {plural(request.count, 'device')}", len(matching & selection.free)
    if free >= request.count:
        node = best_node(selection.free_on, nodes) or ""
        others = obstacles_among(selection, matching)[1]
        return blocked(
            SPREAD,
            f"{needs} on one node, and {free} are free, "
            f"but no node has more than {len(selection.free_on[node])} ({node})."
            + (f" Of the others, {others}." if others else ""),
        )
    lacks_shares = free < len(matching) and any(device.spec.shareable for device in matching)
    if len(matching) < request.count and not lacks_shares:
        published = len(inventory.published(request))
        choice = f"{len(matching)}" if len(matching) == published else f"{len(matching)} of the {published}"
        return blocked(
            NO_MATCH,
            f"{needs}, but can choose from only {choice} in DeviceClass {request.device_class}, with {free} free.",
        )
    reason, obstacles = obstacles_among(selection, matching)
    most = len(selection.matching_on[best_node(selection.matching_on, nodes) or ""])
    never = f" Even with all of them free, no node has more than {most}." if most < request.count else ""
    return blocked(reason or NO_MATCH, f"{needs}, and has {free} free of {len(matching)} matching: {obstacles}.{never}")


def _not_all(request: DeviceRequest, selection: DeviceSelection, nodes: Sequence[str]) -> Verdict:
    def distance(node: str) -> tuple[bool, int]:
        obstacles = [selection.obstacles.get(device) for device in selection.matching_on[node]]
        return set(obstacles) == {CAPACITY}, sum(obstacle not in (None, CAPACITY) for obstacle in obstacles)

    node = min(filter(selection.matching_on.__contains__, nodes), key=distance)
    devices = selection.matching_on[node]
    wanted = [device for device in devices if selection.obstacles.get(device) != CAPACITY] or devices
    reason, obstacles = obstacles_among(selection, wanted)
    return blocked(
        reason or NO_MATCH,
        f"Request {request.name} needs all matching devices of a node. "
        f"The nearest is {node}, which has {len(wanted)}: {obstacles}.",
    )


def _nothing_matches(request: DeviceRequest, inventory: DeviceInventory) -> str:
    """Name the selector that refuses the last devices, and say what those have instead."""
    selectors = inventory.selectors(request)
    left: DeviceSet = inventory.selected([])[0]
    if not left:
        return "No device is published in any ResourceSlice. Check that the DRA driver is installed and running."
    for number, (expression, origin) in enumerate(selectors, 1):
        if not (passed := inventory.selected(selectors[:number])[0]):
            have = _what_they_have(expression, inventory.matcher.one_of_each(expression, left))
            return (
                f"Request {request.name} finds no device: `{' '.join(expression.split())}` of {origin} "
                f"selects 0 of {len(left)}. {have}"
            )
        left = passed
    return f"Request {request.name} matches {plural(len(left), 'device')}, but none is on a node that can be used."


def _what_they_have(expression: str, devices: Sequence[PublishedDevice]) -> str:
    facts = [
        f"{name} {abbreviate(map(format_value, values), SHOWN)}"
        for part, domain, name in values_read(expression) or ()
        if (values := [value for device in devices if (value := device.value(part, domain, name)) is not None])
    ]
    drivers = abbreviate((one.source.pool.driver for one in devices), SHOWN)
    return f"They have {'; '.join(facts) or 'the driver ' + drivers}."


def format_value(value: object) -> str:
    return "none" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def obstacles_among(selection: DeviceSelection, devices: Collection[PublishedDevice]) -> tuple[str | None, str]:
    """Return the most common obstacle, and a text with a clause for each obstacle."""
    found: dict[str, list[PublishedDevice]] = collections.defaultdict(list)
    for device in devices:
        if obstacle := selection.obstacles.get(device):
            found[obstacle].append(device)
    # Whole devices that are too small come last, since they will never do.
    too_small = not any(device.spec.shareable for device in found.get(CAPACITY, ()))
    ordered = sorted(found, key=lambda one: (one == CAPACITY and too_small, -len(found[one]), one))
    clauses = (f"{they_are(len(found[one]))} {_clause(one, found[one], selection.access)}" for one in ordered)
    return next(iter(ordered), None), "; ".join(clauses)


def _clause(obstacle: str, devices: Sequence[PublishedDevice], access: Access) -> str:
    if obstacle == IN_USE:
        return f"held by {_holders(devices)}"
    if obstacle == TAINTED:
        taints = {taint for device in devices for taint in untolerated(device.taints, access.tolerations)}
        named = (f"{one} (rule {one.rule})" if one.rule else str(one) for one in taints)
        return f"tainted with {abbreviate(named, SHOWN)}"
    first = min(devices, key=lambda device: device.position)
    if obstacle == POOL_INVALID:
        return (
            f"in an invalid pool, such as {first.source.pool.label} ({first.source.invalid or first.source.incomplete})"
        )
    if obstacle == COUNTERS and first.source.counters:
        return _short_of_counters(first, first.source.counters)
    return _short_of_capacity(devices, access)


def _holders(devices: Iterable[PublishedDevice]) -> str:
    holders = {(hold.holder.namespace, hold.holder.claim): hold.holder for device in devices for hold in device.holds}
    shown = ", ".join(describe_holder(holders[key]) for key in heapq.nsmallest(SHOWN, holders))
    return shown + (f" and {len(holders) - SHOWN} more" if len(holders) > SHOWN else "")


def _short_of_counters(device: PublishedDevice, counters: Counters) -> str:
    name = device.spec.name
    if key := counters.short_of(name):
        lack, counter_set = f"short of a shared counter, such as {key[1]}/{key[2]}", key[1]
    else:
        counter_set = counters.clashes_on(name) or ""
        lack = f"outside the compatibility groups of a counter set, such as {counter_set}"
    rivals = [
        other
        for other in device.source.devices
        if other.holds and any(used == counter_set for used, _counter in other.spec.consumes or ())
    ]
    return f"{lack} in {device.source.pool.label}" + (f", in use by {_holders(rivals)}" if rivals else "")


def _short_of_capacity(devices: Sequence[PublishedDevice], access: Access) -> str:
    def left(device: PublishedDevice) -> tuple[int, int]:
        name = device.lacks(access) or ""
        return device.left(name) if name in device.spec.capacity else -1, -device.position

    nearest = max(devices, key=left)
    name = nearest.lacks(access) or ""
    if name not in nearest.spec.capacity:
        return f"without the capacity {name}"

    def quantity(amount: int) -> str:
        return format_quantity(Fraction(amount, NANO), binary=nearest.spec.capacity[name].endswith("i"))

    if (share := nearest.share_of(name, access)) is None:
        return f"limited by a requestPolicy that does not allow {quantity(dict(access.capacity)[name])} of {name}"
    sharers = f" beside {_holders([nearest])}" if nearest.holds and nearest.spec.shareable else ""
    return f"short of {name}, with {quantity(share)} needed and at most {quantity(nearest.left(name))} left{sharers}"
