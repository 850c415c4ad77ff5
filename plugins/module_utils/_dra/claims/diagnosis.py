"""Say why no node fits: the first request that fails alone, or else the limit without which all would fit."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from ..._errors import abbreviate
from ..wording import plural
from . import verdict as reasons
from .attempt import Attempt, has_enough
from .devices import PublishedDevice
from .inventory import DeviceInventory
from .matching import failure_on
from .model import MOST_DEVICES, Claim, DeviceRequest
from .replay import AllocationError
from .search import ResolvedRequest, without_constraints
from .shortage import SHOWN, best_node, format_value, obstacles_among, on_nodes, shortage
from .verdict import Verdict, blocked


class Diagnosis:
    def __init__(self, claims: Sequence[Claim], attempt: Attempt, inventory: DeviceInventory) -> None:
        self._claims, self._attempt, self._inventory = claims, attempt, inventory
        self._requests = [alternatives for claim in claims for alternatives in claim.requests]
        self._resolved = [resolved for alternatives in attempt.steps for resolved in alternatives]

    def no_fit(self, nodes: tuple[str, ...]) -> Verdict:
        return self._one_request(nodes) or self._constraint(nodes) or self._shared_limit(nodes) or self._together(nodes)

    def error(self, error: AllocationError) -> Verdict:
        """Explain why the scheduler gives up on every node."""
        about = self._claims[error.request.claim].name if error.request else None
        gives_up = "The scheduler then gives up on every node."
        if error.reason == reasons.POOL_INVALID:
            faulty = self._inventory.faulty_pools_on[error.node]
            state, fault = max(faulty, key=lambda pair: bool(pair[0].invalid))
            asker = (
                f"Request {self._request(error.request).name} asks for all devices, but the" if error.request else "The"
            )
            message = f"{asker} pool {state.pool.label} on {error.node} cannot be used: {fault}. {gives_up}"
        elif error.reason == reasons.SELECTOR_ERROR and error.request and error.device:
            message = failure_on(error.device, self._inventory.selectors(self._request(error.request)))
        elif error.reason == reasons.CONSTRAINT and error.request and error.device:
            message = (
                f"Request {self._request(error.request).name} asks for all devices, "
                f"but {error.device.label} breaks the constraint on {error.attribute}. {gives_up}"
            )
        elif error.reason == reasons.TOO_MANY:
            message = (
                f"All the devices of {error.node} are more than the {MOST_DEVICES} that a claim can hold. {gives_up}"
            )
        else:
            message = f"On {error.node} a request fails after one for all devices. {gives_up}"
        return blocked(error.reason or reasons.NO_MATCH, message, about)

    def _request(self, resolved: ResolvedRequest) -> DeviceRequest:
        return [request for alternatives in self._requests for request in alternatives][self._resolved.index(resolved)]

    def _one_request(self, nodes: tuple[str, ...]) -> Verdict | None:
        for requests, step in zip(self._requests, self._attempt.steps):
            if not any(has_enough(resolved, node, self._inventory) for resolved in step for node in nodes):
                verdicts = [shortage(request, nodes, self._inventory) for request in requests]
                nearest = min(verdicts, key=lambda verdict: verdict.reason == reasons.NO_MATCH)
                lead = f"None of {len(requests)} alternatives fits. " if len(requests) > 1 else ""
                return dataclasses.replace(
                    nearest, message=lead + nearest.message, about=self._claims[step[0].claim].name
                )
        return None

    def _constraint(self, nodes: tuple[str, ...]) -> Verdict | None:
        broken = sorted({one for resolved in self._resolved for one in resolved.constraints})
        if not broken or not (node := self._attempt.first_fit(nodes, without_constraints(self._attempt.steps, broken))):
            return None
        for one in broken if len(broken) > 1 else ():
            if without_it := self._attempt.first_fit(nodes, without_constraints(self._attempt.steps, [one])):
                broken, node = [one], without_it
                break
        covered = [resolved for resolved in self._resolved if not set(broken).isdisjoint(resolved.constraints)]
        free = {device for resolved in covered for device in resolved.selection.free_on.get(node, ())}
        wants = " and ".join(f"{'a distinct' if one.distinct else 'the same'} {one.attribute}" for one in broken)
        has = "; ".join(
            f"{name.partition('/')[2]} {abbreviate((format_value(device.attribute(name)) for device in free), 5)}"
            for name in (one.attribute for one in broken)
        )
        claims = {self._claims[resolved.claim].name for resolved in covered}
        return blocked(
            reasons.CONSTRAINT,
            f"Enough devices are free, but not with {wants}. The nearest is {node}, with {len(free)} free: {has}.",
            claims.pop() if len(claims) == 1 else None,
        )

    def _shared_limit(self, nodes: tuple[str, ...]) -> Verdict | None:
        steps = without_constraints(self._attempt.steps, [one for each in self._resolved for one in each.constraints])
        if node := self._attempt.first_fit(nodes, steps, reasons.COUNTERS):
            partitions = {device for device in self._free_on(node) if device.counters}
            sets = abbreviate((name for device in partitions for name, _counter in device.spec.consumes or ()), SHOWN)
            return blocked(
                reasons.COUNTERS,
                f"{self._need()}, and {node} has {plural(len(partitions), 'partition')} free, "
                f"but they draw on the same counters ({sets}) and do not fit together.",
            )
        if node := self._attempt.first_fit(nodes, steps, reasons.CAPACITY):
            shared = {device for device in self._free_on(node) if device.spec.shareable}
            names = abbreviate((name for device in shared for name in device.spec.capacity), SHOWN)
            return blocked(
                reasons.CAPACITY,
                f"{self._need()}. Each share fits alone on {node}, but together they need more {names} than is left "
                f"on {abbreviate((device.spec.name for device in shared), SHOWN)}.",
            )
        return None

    def _free_on(self, node: str) -> set[PublishedDevice]:
        return {device for resolved in self._resolved for device in resolved.selection.free_on.get(node, ())}

    def _least(self) -> int:
        return sum(min(resolved.needed or 1 for resolved in alternatives) for alternatives in self._attempt.steps)

    def _need(self) -> str:
        names = abbreviate(claim.name for claim in self._claims)
        who = f"The pod's claims {names} need" if len(self._claims) > 1 else "The claim needs"
        is_exact = all(resolved.needed for resolved in self._resolved) and len(self._resolved) == len(self._requests)
        return f"{who} {'' if is_exact else 'at least '}{plural(self._least(), 'device')}"

    def _together(self, nodes: tuple[str, ...]) -> Verdict:
        """Explain requests that each fit alone, but want the same devices, or devices on different nodes."""
        need = f"{self._need()} on one node. Each request fits alone, but not together"
        fitting = [
            {node for node in nodes if any(has_enough(resolved, node, self._inventory) for resolved in alternatives)}
            for alternatives in self._attempt.steps
        ]
        if not (common := sorted(set.intersection(*fitting))):
            places = "; ".join(
                f"{self._full_name(requests[0], step[0])} fits on {abbreviate(names, SHOWN)}"
                for requests, step, names in zip(self._requests, self._attempt.steps, fitting)
            )
            return blocked(reasons.SPREAD, f"{need}: {places}.")
        selections = list(dict.fromkeys(resolved.selection for resolved in self._resolved))
        free_on = {
            node: [*{one for selection in selections for one in selection.free_on.get(node, ())}] for node in common
        }
        node = best_node(free_on, common) or common[0]
        nearest = f"{need}: the nearest is {node}, with {len(free_on[node])} free"
        free = set().union(*(on_nodes(selection.free_on, nodes) for selection in selections))
        if len(free_on[node]) < self._least() <= len(free):
            return blocked(reasons.SPREAD, f"{nearest} of the {len(free)} on all nodes.")
        for selection in selections:
            reason, obstacles = obstacles_among(selection, on_nodes(selection.matching_on, common))
            if reason:
                return blocked(reason, f"{nearest}. Of the others, {obstacles}.")
        return blocked(reasons.NO_MATCH, f"{nearest}, and they compete for the same devices.")

    def _full_name(self, request: DeviceRequest, resolved: ResolvedRequest) -> str:
        name = request.name.partition("/")[0]
        return f"{self._claims[resolved.claim].name}/{name}" if len(self._claims) > 1 else name
