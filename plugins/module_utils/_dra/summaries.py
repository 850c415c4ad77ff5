"""What the device counts cannot tell: partitions that fit together, and capacity left on shared devices."""

from __future__ import annotations

import collections
from fractions import Fraction
from typing import Any

from .._quantity import format_quantity, parse_quantity
from .count import ALLOCATED, AVAILABLE, UNAVAILABLE, DeviceState, PoolCount
from .counters import Together


def partition_summary(
    counted: PoolCount, default_attribute: str | None
) -> tuple[list[dict[str, Any]] | None, list[str]]:
    """An entry for each type of partition, and the partitions that lack the attribute. A slice's own attribute wins."""
    driver = counted.pool.driver
    groups: dict[tuple[str, str], list[DeviceState]] = collections.defaultdict(list)
    untyped = []
    for state in counted.devices:
        if state.device.consumes and (attribute := state.partition_attribute or default_attribute):
            attribute, attributes = qualified(attribute, driver), state.device.attributes
            value = attributes.get(attribute, attributes.get(attribute.removeprefix(f"{driver}/")))
            if value is None:
                untyped.append(f"{counted.pool.label}/{state.device.name}")
            else:
                groups[attribute, str(value)].append(state)
    entries = [
        {"attribute": attribute, "type": kind, "total": len(states), "allocatable": _known(counted.together(states))}
        for (attribute, kind), states in sorted(groups.items())
    ]
    return entries or None, untyped


def qualified(attribute: str, driver: str) -> str:
    return attribute if "/" in attribute else f"{driver}/{attribute}"


def shareable_summary(counted: PoolCount) -> dict[str, Any] | None:
    states = [state for state in counted.devices if state.device.shareable]
    if not states:
        return None
    names = sorted({name for state in states for name in state.device.capacity})
    return {
        "fully_available_devices": sum(state.state == AVAILABLE for state in states),
        # Kubernetes' controller counts every shareable device with a claim here, also one that is used up.
        "partially_available_devices": sum(state.state == ALLOCATED for state in states),
        "capacity": [_capacity(name, [state for state in states if name in state.device.capacity]) for name in names],
    }


def _capacity(name: str, states: list[DeviceState]) -> dict[str, str]:
    total = consumed = available = Fraction(0)
    for state in states:
        size = parse_quantity(state.device.capacity[name])
        used = sum(
            size if hold.share is None else parse_quantity(hold.share.get(name, "0"))
            for hold in state.holds
            if not hold.admin
        )
        total += size
        consumed += used
        if state.state != UNAVAILABLE and not any(taint.blocks for taint in state.taints):
            available += max(size - used, Fraction(0))
    binary = states[0].device.capacity[name].endswith("i")
    amounts = {"total": total, "consumed": consumed, "available": available}
    return {"name": name, **{key: format_quantity(amount, binary=binary) for key, amount in amounts.items()}}


def _known(together: Together) -> int | None:
    return together.devices if together.is_the_most else None
