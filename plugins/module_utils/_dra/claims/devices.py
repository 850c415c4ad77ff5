"""This module gives each published device its present state, and says what keeps a request from it."""

from __future__ import annotations

import collections
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..counters import Counters, InvalidCounters
from ..model import ClusterState, Device, Hold, Taint
from ..nodes import NodeIndex, untolerated
from ..pod_requests import nanos
from ..pools import Pool, assemble, missing_slices, repeated_name
from ..scheduler import Scheduler
from ..selection import Tainter
from ..wording import PLACED
from .model import Access
from .verdict import CAPACITY, COUNTERS, IN_USE, POOL_INVALID, TAINTED


@dataclass(eq=False)
class PoolState:
    """`incomplete` and `invalid` describe a pool's faults. The scheduler takes nothing from an `unusable` pool."""

    pool: Pool
    counters: Counters | None
    incomplete: str | None
    invalid: str | None
    unusable: bool
    devices: list[PublishedDevice] = field(default_factory=list)


@dataclass(eq=False)
class PublishedDevice:
    """A device's `position` follows the order of the slices. Its `holds` leave out admin access.

    `siblings` are all the devices of its slice, on a release whose scheduler may check one in place of another.
    """

    position: int
    source: PoolState
    slice_name: str
    spec: Device
    nodes: tuple[str, ...]
    taints: tuple[Taint, ...]
    holds: Sequence[Hold]
    siblings: Sequence[PublishedDevice] = field(default=(), repr=False)

    def __lt__(self, other: PublishedDevice) -> bool:
        return self.position < other.position

    @property
    def label(self) -> str:
        return f"{self.source.pool.label}/{self.spec.name}"

    @property
    def in_use(self) -> bool:
        """Return whether a claim holds the whole device, so that no share is left."""
        return bool(self.holds) and (not self.spec.shareable or any(hold.share is None for hold in self.holds))

    @property
    def counters(self) -> Counters | None:
        """Return the counters that allocating the device would consume. Only the first share consumes any."""
        is_paid_for = self.spec.shareable and self.holds
        return self.source.counters if self.spec.consumes and not is_paid_for else None

    def value(self, part: str, domain: str, name: str) -> Any:
        """Return an attribute or a capacity, or None if the device lacks it."""
        values = self.spec.attributes if part == "attributes" else self.spec.capacity
        found = values.get(f"{domain}/{name}")
        return values.get(name) if found is None and domain == self.source.pool.driver else found

    def attribute(self, qualified_name: str) -> Any:
        domain, _slash, name = qualified_name.partition("/")
        return self.value("attributes", domain, name)

    def left(self, capacity: str) -> int:
        shares = (hold.share for hold in self.holds if hold.share)
        return nanos(self.spec.capacity[capacity]) - sum(nanos(share.get(capacity, "0")) for share in shares)

    def lacks(self, access: Access, beside: Sequence[Access] = ()) -> str | None:
        """Return the first capacity that the request cannot have, after the shares `beside` it."""
        for name, _amount in access.capacity:
            if name not in self.spec.capacity:
                return name
        for name in self.spec.capacity if self.spec.shareable else dict(access.capacity):
            amounts = [self.share_of(name, one) for one in (access, *beside)]
            if None in amounts or sum(filter(None, amounts)) > self.left(name):
                return name
        return None

    def share_of(self, capacity: str, access: Access) -> int | None:
        """Return what the request would consume, rounded up by the requestPolicy, or None if that refuses it."""
        policy = (self.spec.policies or {}).get(capacity, {})
        asked = dict(access.capacity).get(capacity)
        if asked is None:
            return nanos(policy.get("default") or self.spec.capacity[capacity])
        return _rounded_up(asked, policy)

    def hold_for(self, access: Access) -> Hold:
        """Return the hold that a request with this access would get."""
        share = None
        if self.spec.shareable:
            share = {name: f"{self.share_of(name, access)}n" for name in self.spec.capacity}
        return Hold(PLACED, self.source.pool.driver, self.source.pool.name, self.spec.name, share=share)

    def obstacle(self, access: Access) -> str | None:
        """Return the reason why the request cannot have this device, whatever else the pod asks for."""
        if self.source.unusable:
            return POOL_INVALID
        if (access.capacity or self.spec.shareable) and self.lacks(access):
            return CAPACITY
        if not access.admin and self.in_use:
            return IN_USE
        if (counters := self.counters) and not counters.fits(self.spec.name):
            return COUNTERS
        return TAINTED if self.taints and untolerated(self.taints, access.tolerations) else None


def _rounded_up(asked: int, policy: Mapping[str, Any]) -> int | None:
    if values := policy.get("validValues"):
        return min((amount for amount in map(nanos, values) if amount >= asked), default=None)
    if not (allowed := policy.get("validRange")):
        return asked
    least = nanos(allowed["min"])
    amount = max(asked, least)
    if "step" in allowed:
        amount += (least - amount) % nanos(allowed["step"])
    return None if "max" in allowed and amount > nanos(allowed["max"]) else amount


def pool_states(cluster: ClusterState, scheduler: Scheduler) -> list[PoolState]:
    allocated: dict[tuple[str, str], set[str]] = collections.defaultdict(set)
    for hold in cluster.holds:
        if hold.device and not hold.admin:
            allocated[hold.driver, hold.pool].add(hold.device)
    states = []
    for pool in assemble(cluster.slices):
        incomplete, invalid, counters = missing_slices(pool), repeated_name(pool), None
        if scheduler.takes_a_repeated_name_for_one_device:
            invalid = None
        try:
            counters = Counters(pool, allocated[pool.driver, pool.name])
        except InvalidCounters as error:
            # The counters of an incomplete pool may be in a slice that is still to come.
            invalid = invalid or (None if incomplete else str(error))
        unusable = bool(invalid or not counters or (incomplete and scheduler.skips_faulty_pools))
        states.append(PoolState(pool, counters, incomplete, invalid, unusable))
    return states


def published_devices(
    states: Sequence[PoolState], holds: Sequence[Hold], nodes: NodeIndex, tainter: Tainter
) -> Iterator[PublishedDevice]:
    held: dict[tuple[str, str, str | None], list[Hold]] = collections.defaultdict(list)
    for hold in holds:
        if not hold.admin:
            held[hold.driver, hold.pool, hold.device].append(hold)
    position = 0
    for state in states:
        pool, seen = state.pool, set()
        for part, spec in pool.devices():
            if spec.name not in seen:
                seen.add(spec.name)
                position += 1
                on_device = held.get((pool.driver, pool.name, spec.name), ())
                taints = tainter.taints(pool, spec)
                device = PublishedDevice(position, state, part.name, spec, nodes.reached(spec.reach), taints, on_device)
                state.devices.append(device)
                yield device
