"""Follow the scheduler step by step, where the order in which it meets the devices decides the outcome.

That is so where it gives up on the way, where it does not go back, and where it keeps what it should give back.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .devices import PublishedDevice
from .inventory import DeviceInventory
from .search import Budget, Picks, ResolvedRequest, Search, Steps
from .verdict import CONSTRAINT, IN_USE, POOL_INVALID, SELECTOR_ERROR, TAINTED


@dataclass
class AllocationError(Exception):
    """An error on one node ends the scheduler's attempt on all nodes. It does not always have a `reason`."""

    reason: str | None
    node: str
    request: ResolvedRequest | None = None
    device: PublishedDevice | None = None
    attribute: str | None = None


class _LeavesTheNode(Exception):
    """The scheduler tries nothing more on this node, and goes on with the others."""


def slice_names(steps: Steps, node: str, inventory: DeviceInventory) -> list[str | None]:
    """Return the slices in which the scheduler meets devices for these steps. None is an invalid pool."""
    devices = (
        device
        for alternatives in steps
        for request in alternatives
        for device in (*request.selection.matching_on.get(node, ()), *request.selection.failing_on.get(node, ()))
    )
    names: list[str | None] = [*sorted({device.slice_name for device in devices if not device.source.unusable})]
    faulty = inventory.faulty_pools_on.get(node, ())
    if inventory.scheduler.gives_up_at_an_invalid_pool and any(state.invalid for state, _fault in faulty):
        names.append(None)
    return names


def slice_orders(steps: Steps, node: str, inventory: DeviceInventory) -> Iterator[list[str | None]]:
    """The scheduler has no fixed order of slices, so each comes first once and last once."""
    names = slice_names(steps, node, inventory)
    for first in range(len(names) or 1):
        yield (order := names[first:] + names[:first])
        if len(names) > 2:
            yield order[::-1]


class Replay(Search):
    """A replay is one attempt on one node, with the slices in the given order."""

    def __init__(self, steps: Steps, inventory: DeviceInventory, budget: Budget, order: Sequence[str | None]) -> None:
        super().__init__(steps, inventory.scheduler, budget)
        self._rank = {name: rank for rank, name in enumerate(order)}
        self._kept_counters: list[PublishedDevice] = []
        self._kept_devices: set[PublishedDevice] = set()

    def fits(self, node: str) -> bool:
        return self.allocate(node) is not None

    def allocate(self, node: str) -> Picks | None:
        try:
            return super().allocate(node)
        except _LeavesTheNode:
            return None

    def _selected(self, request: ResolvedRequest) -> list[PublishedDevice]:
        return [*request.selection.matching_on.get(self._node, ()), *request.selection.failing_on.get(self._node, ())]

    def _stops_at_an_invalid_pool(self, request: ResolvedRequest) -> bool:
        if None not in self._rank:
            return False
        if not self._scheduler.passes_an_invalid_pool_that_it_does_not_need:
            return True
        return any(
            device.source.invalid and not self._is_passed_over(request, device, ())
            for device in self._selected(request)
        )

    def _candidates(self, request: ResolvedRequest) -> Sequence[PublishedDevice]:
        devices = super()._candidates(request) if request.needed is None else self._selected(request)
        # What comes after an invalid pool is never reached.
        end = self._rank[None] if self._stops_at_an_invalid_pool(request) else len(self._rank)
        reached = [device for device in devices if self._rank.get(device.slice_name, end) < end]
        return sorted(reached, key=lambda device: (self._rank[device.slice_name], device.position))

    def _choose(
        self, step: int, request: ResolvedRequest, candidates: Sequence[PublishedDevice], count: int, picks: Picks
    ) -> bool:
        if not count:
            return self._meet(step + 1, picks)
        for index, device in enumerate(candidates):
            if device in request.selection.failing:
                if not self._is_passed_over(request, device, picks):
                    raise AllocationError(SELECTOR_ERROR, self._node, request, device)
            elif not self._refusal(request, device, picks):
                rest = candidates if self._scheduler.repeats_devices_in_a_request else candidates[index + 1 :]
                if self._choose(step, request, rest, count - 1, (*picks, (request, device))):
                    return True
        if self._stops_at_an_invalid_pool(request):
            raise AllocationError(POOL_INVALID, self._node)
        return False

    def _is_passed_over(self, request: ResolvedRequest, device: PublishedDevice, picks: Picks) -> bool:
        """A device that is in use is skipped before any selector is evaluated."""
        if not request.selection.access.admin and (device.in_use or device in self._kept_devices):
            return True
        return not device.spec.shareable and any(
            self._excludes(other, request) for other, one in picks if one is device
        )

    def _take_all(
        self, step: int, request: ResolvedRequest, candidates: Sequence[PublishedDevice], picks: Picks
    ) -> bool:
        for device in candidates:
            refusal = self._refusal(request, device, picks)
            if refusal == CONSTRAINT and (constraint := self._broken_constraint(request, device, picks)):
                raise AllocationError(CONSTRAINT, self._node, request, device, constraint.attribute)
            if refusal is None:
                picks += ((request, device),)
                if self._scheduler.keeps_all_when_it_backtracks and self._takes(request):
                    self._kept_devices.add(device)
            elif self._scheduler.leaves_the_node_when_all_is_refused:
                raise _LeavesTheNode
            elif not (refusal == IN_USE and self._scheduler.all_skips_held_devices):
                return False
        met = self._meet(step + 1, picks)
        gives_up = self._scheduler.gives_up_when_a_request_after_all_fails
        if not met and gives_up and self._node in request.selection.matching_on:
            raise AllocationError(None, self._node)
        return met

    def _refusal(self, request: ResolvedRequest, device: PublishedDevice, picks: Picks) -> str | None:
        refusal = super()._refusal(request, device, picks)
        if device in self._kept_devices and not request.selection.access.admin:
            return IN_USE
        if refusal in (TAINTED, CONSTRAINT) and device.counters and self._scheduler.keeps_counters_of_refused_devices:
            self._kept_counters.append(device)
        return refusal

    def _charged_beside(self, device: PublishedDevice, picks: Picks) -> list[str]:
        kept = [*self._kept_counters, *self._kept_devices.difference(taken for _request, taken in picks)]
        return super()._charged_beside(device, picks) + [
            one.spec.name for one in kept if one.counters is device.counters
        ]
