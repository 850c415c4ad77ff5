"""This module follows a fault of the 1.34 scheduler with the feature gate DRAConsumableCapacity.

Having chosen a request's Nth device, the scheduler checks the capacity of the Nth device in that device's slice. It
crashes if there is none. If the check fails, it goes on to the next device without undoing its choice.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .devices import PublishedDevice
from .inventory import DeviceInventory
from .model import MOST_DEVICES
from .replay import Replay
from .search import Budget, Picks, ResolvedConstraint, ResolvedRequest, Steps, all_devices
from .verdict import CAPACITY

_SCHEDULER = "With the feature gate DRAConsumableCapacity, the scheduler of Kubernetes 1.34"
_MENDED = "Kubernetes 1.35 mends that."


class Check(NamedTuple):
    """The scheduler checks capacity for this `device`, after the request has got `earlier` devices."""

    request: ResolvedRequest
    device: PublishedDevice
    earlier: int

    @property
    def checked(self) -> PublishedDevice | None:
        """Return the device that the scheduler looks at, or None if the slice is too short."""
        return self.device.siblings[self.earlier] if self.earlier < len(self.device.siblings) else None

    def describe(self) -> str:
        if self.checked is None:
            return (
                f"{_SCHEDULER} may crash on this pod: for device {self.earlier + 1} of a request it looks at device "
                f"{self.earlier + 1} of the ResourceSlice {self.device.slice_name}, which has only "
                f"{len(self.device.siblings)}. {_MENDED}"
            )
        return (
            f"{_SCHEDULER} checks the capacity of the wrong device in a slice: "
            f"that of {self.checked.spec.name} for {self.device.label}. {_MENDED}"
        )


def wrong_checks(steps: Steps, node: str, inventory: DeviceInventory, ever: bool = False) -> Iterator[Check]:
    """Yield the checks that may go wrong on this node: for the next pod, or `ever`, as more shares are taken.

    The gate is known to be on only where the cluster or the pod uses a field that needs it.
    """
    if not inventory.scheduler.checks_capacity_of_the_wrong_device:
        return
    requests = [request for alternatives in steps for request in alternatives]
    if not inventory.has_shares and not any(
        request.selection.access.capacity or any(one.distinct for one in request.constraints) for request in requests
    ):
        return
    for index, request in enumerate(requests):
        devices = _free(request, node, inventory)
        for earlier in range(_most(request, devices)):
            before = [(one, _most(one, _free(one, node, inventory))) for one in requests[:index]] + [(request, earlier)]
            for device in devices:
                check = Check(request, device, earlier)
                if (checked := check.checked) is not device and (
                    checked is None
                    or (ever and checked.spec.shareable)
                    or _may_lack(checked, request, before)
                    or (request.needed is None and _may_lack(device, request, before[:-1]))
                ):
                    yield check


def _free(request: ResolvedRequest, node: str, inventory: DeviceInventory) -> Sequence[PublishedDevice]:
    if request.needed is None:
        return all_devices(request, node, inventory.scheduler)
    return request.selection.free_on.get(node, ())


def _most(request: ResolvedRequest, devices: Sequence[PublishedDevice]) -> int:
    """Return how many of these devices the request can come to. A shareable one may serve several times."""
    if (request.needed or 0) > MOST_DEVICES:
        return 0
    repeats = MOST_DEVICES if request.needed and any(device.spec.shareable for device in devices) else len(devices)
    return min(request.needed or MOST_DEVICES, repeats)


def _may_lack(device: PublishedDevice, request: ResolvedRequest, before: Sequence[tuple[ResolvedRequest, int]]) -> bool:
    """Return whether the device lacks capacity if the requests `before` take that many shares of it."""
    if request.selection.obstacles.get(device) == CAPACITY:
        return True
    shares = [one.selection.access for one, count in before if device in one.selection.free for _share in range(count)]
    return bool(device.spec.shareable and shares and device.lacks(request.selection.access, shares))


@dataclass
class Crash(Exception):
    """The scheduler reads past the end of a slice, which ends its process."""

    check: Check


class WrongDeviceReplay(Replay):
    """This replay makes the scheduler's checks. `failed` is the latest one that refused a device."""

    def __init__(self, steps: Steps, inventory: DeviceInventory, budget: Budget, order: Sequence[str | None]) -> None:
        super().__init__(steps, inventory, budget, order)
        self.failed: Check | None = None
        # Two requests of a pod may be equal, so they are told apart by identity.
        self._step_of = {id(request): step for step, alternatives in enumerate(steps) for request in alternatives}
        self._not_undone: dict[tuple[ResolvedRequest, PublishedDevice], None] = {}
        # A distinctAttribute remembers one device for each step, and a refused device may take that place.
        self._remembered: dict[tuple[ResolvedConstraint, int], PublishedDevice] = {}
        self._accepted = 0

    def _with_the_refused(self, picks: Picks) -> Picks:
        """A refused device stays in use, with its counters, unless it is shareable."""
        return (*picks, *(pick for pick in self._not_undone if not pick[1].spec.shareable))

    def _is_passed_over(self, request: ResolvedRequest, device: PublishedDevice, picks: Picks) -> bool:
        return super()._is_passed_over(request, device, self._with_the_refused(picks))

    def _refusal(self, request: ResolvedRequest, device: PublishedDevice, picks: Picks) -> str | None:
        # For `All`, only the wrong check counts the pod's other shares, so the scheduler may overdraw a device.
        self._ignoring = None if request.needed else CAPACITY
        if refusal := super()._refusal(request, device, self._with_the_refused(picks)):
            return refusal
        check = Check(request, device, sum(other is request for other, _device in picks))
        if (checked := check.checked) is None:
            raise Crash(check)
        shares = [other.selection.access for other, taken in picks if taken is checked and checked.spec.shareable]
        if checked.lacks(request.selection.access, shares):
            self.failed, self._not_undone[request, device] = check, None
            return CAPACITY
        self._accepted += 1
        return None

    def _broken_constraint(
        self, request: ResolvedRequest, device: PublishedDevice, picks: Picks
    ) -> ResolvedConstraint | None:
        for index, constraint in enumerate(request.constraints):
            if constraint.distinct:
                is_repeated = any(
                    one == constraint and last is device for (one, _step), last in self._remembered.items()
                )
                if not is_repeated and self._values(device, constraint):
                    self._remembered[constraint, self._step_of[id(request)]] = device
                    continue
            else:
                alone = request._replace(constraints=(constraint,))
                if not super()._broken_constraint(alone, device, (*picks, *self._not_undone)):
                    continue
            self._forget(request, request.constraints[:index])
            return constraint
        return None

    def _forget(self, request: ResolvedRequest, constraints: Sequence[ResolvedConstraint]) -> None:
        for constraint in constraints:
            self._remembered.pop((constraint, self._step_of[id(request)]), None)

    def _choose(
        self, step: int, request: ResolvedRequest, candidates: Sequence[PublishedDevice], count: int, picks: Picks
    ) -> bool:
        met = super()._choose(step, request, candidates, count, picks)
        if not met and count != request.needed:
            self._forget(request, request.constraints)
        return met

    def _take_all(
        self, step: int, request: ResolvedRequest, candidates: Sequence[PublishedDevice], picks: Picks
    ) -> bool:
        accepted = self._accepted
        met = super()._take_all(step, request, candidates, picks)
        if not met and self._accepted > accepted:
            self._forget(request, request.constraints)
        return met
