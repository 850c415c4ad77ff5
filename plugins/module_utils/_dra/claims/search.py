"""The search tries to meet all of a pod's requests on one node. It goes depth first, backtracks, and is bounded."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..scheduler import Scheduler
from .devices import PublishedDevice
from .inventory import DeviceSelection
from .model import MOST_DEVICES
from .verdict import CAPACITY, CONSTRAINT, COUNTERS, IN_USE, TAINTED


class ResolvedConstraint(NamedTuple):
    """A resolved constraint has a `number` that tells it from the pod's other constraints."""

    number: int
    attribute: str
    distinct: bool


class ResolvedRequest(NamedTuple):
    """A resolved request has no names, so that pods which ask for the same share one search. `claim` is an index."""

    claim: int
    selection: DeviceSelection
    needed: int | None
    constraints: tuple[ResolvedConstraint, ...]


# For each request in order, its alternatives.
Steps = tuple[tuple[ResolvedRequest, ...], ...]
Picks = tuple[tuple[ResolvedRequest, PublishedDevice], ...]


class BudgetExceeded(Exception):
    """The search has used up its budget."""


@dataclass
class Budget:
    """A budget says how many more times the search may try a device."""

    left: int

    def spend(self) -> None:
        self.left -= 1
        if self.left < 0:
            raise BudgetExceeded


def without_constraints(steps: Steps, constraints: Sequence[ResolvedConstraint]) -> Steps:
    def relaxed(request: ResolvedRequest) -> ResolvedRequest:
        return request._replace(constraints=tuple(one for one in request.constraints if one not in constraints))

    return tuple(tuple(map(relaxed, alternatives)) for alternatives in steps)


def all_devices(request: ResolvedRequest, node: str, scheduler: Scheduler) -> list[PublishedDevice]:
    """Return the devices that `allocationMode: All` must get. One that lacks the capacity is not among them."""
    passed_over = (CAPACITY, IN_USE) if scheduler.all_skips_held_devices else (CAPACITY,)
    return [
        device
        for device in request.selection.matching_on.get(node, ())
        if request.selection.obstacles.get(device) not in passed_over
    ]


def may_repeat(request: ResolvedRequest, device: PublishedDevice, scheduler: Scheduler) -> bool:
    """Return whether one request can get this device twice."""
    stays_free = device.spec.shareable or (request.selection.access.admin and not scheduler.admin_access_takes_a_device)
    return stays_free and scheduler.repeats_devices_in_a_request


class Search:
    """`ignoring` names a limit to leave out, COUNTERS or CAPACITY, to learn whether that is what stands in the way."""

    def __init__(self, steps: Steps, scheduler: Scheduler, budget: Budget, ignoring: str | None = None) -> None:
        self._steps, self._scheduler, self._budget, self._ignoring = steps, scheduler, budget, ignoring
        self._requests = [request for alternatives in steps for request in alternatives]
        self._constraints = sorted({constraint for request in self._requests for constraint in request.constraints})
        self._selections = list(dict.fromkeys(request.selection for request in self._requests))
        self._kinds: dict[Hashable, int] = {}
        self.kind = functools.cache(self._kind_of)
        self._values = functools.cache(self._values_of)
        self._known: dict[tuple[int, ...], bool] = {}
        self._node = ""
        self._chosen: Picks = ()

    def fits(self, node: str) -> bool:
        """A fleet has few kinds of node, so one that has the same kinds of device as another is not searched again."""
        self._node = node
        devices = {device for request in self._requests for device in self._candidates(request)}
        shape = tuple(sorted(map(self.kind, devices)))
        if shape not in self._known:
            self._known[shape] = self.allocate(node) is not None
        return self._known[shape]

    def allocate(self, node: str) -> Picks | None:
        """Return the first devices on this node that meet all requests, as the scheduler takes the first too."""
        self._node = node
        try:
            return self._chosen if self._meet(0, ()) else None
        except RecursionError:
            raise BudgetExceeded from None

    def _candidates(self, request: ResolvedRequest) -> Sequence[PublishedDevice]:
        if request.needed is None:
            return all_devices(request, self._node, self._scheduler)
        return request.selection.free_on.get(self._node, ())

    def _meet(self, step: int, picks: Picks) -> bool:
        """Return whether this request and all that follow can be met, after these picks."""
        if step == len(self._steps):
            self._chosen = picks
            return True
        for request in self._steps[step]:
            candidates = self._candidates(request)
            count = len(candidates) if request.needed is None else request.needed
            if count + sum(other.claim == request.claim for other, _device in picks) > MOST_DEVICES:
                continue
            if request.needed is not None:
                if self._choose(step, request, candidates, count, picks):
                    return True
            elif (candidates or self._scheduler.all_may_be_none) and self._take_all(step, request, candidates, picks):
                return True
        return False

    def _take_all(
        self, step: int, request: ResolvedRequest, candidates: Sequence[PublishedDevice], picks: Picks
    ) -> bool:
        for device in candidates:
            refusal = self._refusal(request, device, picks)
            if refusal is None:
                picks += ((request, device),)
            elif not (refusal == IN_USE and self._scheduler.all_skips_held_devices):
                return False
        return self._meet(step + 1, picks)

    def _choose(
        self, step: int, request: ResolvedRequest, candidates: Sequence[PublishedDevice], count: int, picks: Picks
    ) -> bool:
        if not count:
            return self._meet(step + 1, picks)
        allowed = [device for device in candidates if not self._refusal(request, device, picks)]
        repeats = any(may_repeat(request, device, self._scheduler) for device in allowed)
        picked, tried = {device for _request, device in picks}, set()
        for index, device in enumerate(allowed):
            if len(allowed) - index < count and not repeats:
                break
            # Where one device has failed, so will an untouched one of its kind.
            kind = device if device in picked else self.kind(device)
            if kind not in tried:
                tried.add(kind)
                rest = allowed[index if may_repeat(request, device, self._scheduler) else index + 1 :]
                if self._choose(step, request, rest, count - 1, (*picks, (request, device))):
                    return True
        return False

    def _refusal(self, request: ResolvedRequest, device: PublishedDevice, picks: Picks) -> str | None:
        """Return why the request cannot have this device after these picks, in the order that the scheduler checks."""
        self._budget.spend()
        obstacle = request.selection.obstacles.get(device)
        if obstacle not in (None, TAINTED):
            return obstacle
        rivals = [other for other, taken in picks if taken is device]
        if device.spec.shareable:
            shares = [other.selection.access for other in rivals]
            if shares and self._ignoring != CAPACITY and device.lacks(request.selection.access, shares):
                return CAPACITY
        elif any(self._excludes(other, request) for other in rivals):
            return IN_USE
        counters, is_paid_for = device.counters, device.spec.shareable and rivals
        draws = not is_paid_for and self._ignoring != COUNTERS
        if counters and draws and not counters.fits(device.spec.name, self._charged_beside(device, picks)):
            return COUNTERS
        return obstacle or (CONSTRAINT if self._broken_constraint(request, device, picks) else None)

    def _takes(self, request: ResolvedRequest) -> bool:
        return not request.selection.access.admin or self._scheduler.admin_access_takes_a_device

    def _excludes(self, earlier: ResolvedRequest, request: ResolvedRequest) -> bool:
        """Return whether one request's having a device keeps it from a later one."""
        if request.selection.access.admin:
            return self._scheduler.admin_access_takes_a_device and earlier.claim == request.claim
        return self._takes(earlier)

    def _charged_beside(self, device: PublishedDevice, picks: Picks) -> list[str]:
        """Return the picked devices that consume counters of this device's pool. A shared one counts once."""
        charged = [taken for request, taken in picks if taken.counters is device.counters and self._takes(request)]
        shared = {taken.spec.name for taken in charged if taken.spec.shareable}
        return [*shared, *(taken.spec.name for taken in charged if not taken.spec.shareable)]

    def _broken_constraint(
        self, request: ResolvedRequest, device: PublishedDevice, picks: Picks
    ) -> ResolvedConstraint | None:
        for constraint in request.constraints:
            values = self._values(device, constraint)
            others = [self._values(taken, constraint) for other, taken in picks if constraint in other.constraints]
            holds = all(map(values.isdisjoint, others)) if constraint.distinct else bool(values.intersection(*others))
            if not (values and holds):
                return constraint
        return None

    def _values_of(self, device: PublishedDevice, constraint: ResolvedConstraint) -> frozenset[Hashable]:
        """Return the attribute as a set, since from 1.36 it may be a list. Values of different types never match."""
        value = device.attribute(constraint.attribute)
        if value is None:
            return frozenset()
        if constraint.distinct and not self._scheduler.distinct_compares_values:
            return frozenset([device])
        return frozenset((type(item).__name__, item) for item in (value if isinstance(value, list) else [value]))

    def _kind_of(self, device: PublishedDevice) -> int:
        """Return a number that is the same for devices that this search cannot tell apart."""
        traits: Hashable = device
        if not device.spec.shareable:
            draws = device.counters and (device.source, device.counters.demand(device.spec.name))
            standing = [
                device in selection.matching and selection.obstacles.get(device) for selection in self._selections
            ]
            traits = (draws, *standing, *(self._trait(device, constraint) for constraint in self._constraints))
        return self._kinds.setdefault(traits, len(self._kinds))

    def _trait(self, device: PublishedDevice, constraint: ResolvedConstraint) -> Hashable:
        values = self._values(device, constraint)
        return device in values or values
