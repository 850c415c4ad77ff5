"""Judge the pending claims of one pod together. Nothing here does any I/O."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from ..._errors import abbreviate, did_you_mean
from ..expressions import Unsupported
from ..model import ClusterState, NodeInfo
from . import verdict as reasons
from .attempt import Attempt, AttemptResult, steps_of
from .diagnosis import Diagnosis
from .inventory import DeviceInventory
from .model import MOST_DEVICES, Claim, Placement, Pod
from .placement import EligibleNodes, eligible_nodes
from .scheduler import Scheduler
from .search import Steps, without_constraints
from .shortage import SHOWN
from .verdict import ALLOCATABLE, BLOCKED, Verdict, blocked, unknown


class Judge:
    def __init__(self, cluster: ClusterState, scheduler: Scheduler) -> None:
        self.inventory = DeviceInventory(cluster, scheduler)
        known = self.inventory.nodes.by_name
        named = {node for device in self.inventory.selected([])[0] for node in device.spec.reach.nodes}
        self._nodes: dict[str, NodeInfo | None] = {name: known.get(name) for name in sorted({*known, *named})}
        self._eligible: dict[tuple[Placement | None, tuple[Claim, ...]], EligibleNodes] = {}
        self._attempts: dict[Steps, Attempt] = {}

    def eligible(self, pod: Pod | None, claims: Sequence[Claim]) -> EligibleNodes:
        key = (pod.placement if pod else None, tuple(claim for claim in claims if claim.holder))
        if key not in self._eligible:
            self._eligible[key] = eligible_nodes(self._nodes, *key)
        return self._eligible[key]

    def verdict(self, pod: Pod | None, claims: Sequence[Claim]) -> Verdict:
        """Judge all of a pod's claims, in its order. With no pod, judge one claim, which may go to any node."""
        pending = [claim for claim in claims if not claim.holder]
        if refusal := self._before_the_search(pod, claims, pending):
            return refusal
        try:
            steps = steps_of(pending, self.inventory)
        except Unsupported as error:
            return unknown(error.msg)
        if doubt := self._unmodelled_case(steps):
            return unknown(doubt)
        if steps not in self._attempts:
            self._attempts[steps] = Attempt(steps, self.inventory)
        eligible = self.eligible(pod, claims)
        verdict = self._search(pod, pending, self._attempts[steps], eligible)
        # More devices can only help a request for a count, but a request for all of them has to get those too.
        asks_for_all = any(request.needed is None for alternatives in steps for request in alternatives)
        if (verdict.state == BLOCKED or asks_for_all) and (doubt := self._outdated_slice(pending, eligible)):
            return unknown(f"{verdict.message} {doubt}", verdict.about)
        return verdict

    def _search(self, pod: Pod | None, pending: Sequence[Claim], attempt: Attempt, eligible: EligibleNodes) -> Verdict:
        outcome, diagnosis = attempt.outcome(eligible.allowed), Diagnosis(pending, attempt, self.inventory)
        if outcome.nodes and not outcome.error:
            return Verdict(ALLOCATABLE, _fits(outcome, pod), nodes=outcome.nodes)
        if outcome.error and (outcome.error.reason or outcome.nodes or outcome.doubt):
            verdict = diagnosis.error(outcome.error)
            return unknown(f"{outcome.doubt} {verdict.message}", verdict.about) if outcome.doubt else verdict
        if outcome.doubt:
            return unknown(outcome.doubt)
        for claim in eligible.pinned_by:
            if pod and claim.holder and not claim.holder.pod_groups and set(claim.holder.pods) <= {pod.name}:
                return unknown(
                    f"It does not fit where the pod's claim {claim.name} is allocated. "
                    "No other pod uses that claim, so the scheduler may free it and try again."
                )
        verdict = self._no_fit(attempt, diagnosis, eligible)
        if verdict.reason == reasons.CONSTRAINT and self._may_overlook_distinct(attempt, eligible.allowed):
            lax = "The scheduler may allocate it all the same, since it does not compare every pair of devices."
            return unknown(f"{verdict.message} {lax}", verdict.about)
        return verdict

    def _outdated_slice(self, pending: Sequence[Claim], eligible: EligibleNodes) -> str | None:
        """Name an outdated slice that may serve these claims. A class with no device may be of any driver."""
        for part, nodes in self.inventory.outdated_slices:
            of_classes = (self.inventory.published(request) for claim in pending for request in claim.every_request)
            may_serve = any(
                not devices or any(device.source.pool.driver == part.driver for device in devices)
                for devices in of_classes
            )
            if may_serve and (node := min(nodes.intersection(eligible.allowed), default=None)):
                return (
                    f"But on {node} the scheduler still uses the outdated ResourceSlice {part.name}. "
                    "If that lasts, check its driver."
                )
        return None

    def _may_overlook_distinct(self, attempt: Attempt, nodes: tuple[str, ...]) -> bool:
        """Return whether the pod would fit but for a distinctAttribute that the scheduler may fail to keep."""
        scheduler = self.inventory.scheduler
        requests = [request for alternatives in attempt.steps for request in alternatives]
        # The two devices of a lone request with a lone constraint are always compared.
        always_compared = 2 if len(requests) == len(requests[0].constraints) == 1 else 1
        constraints = [
            constraint
            for request in requests
            if (request.needed or 0) > always_compared
            and (scheduler.distinct_compares_values or any(device.spec.shareable for device in request.selection.free))
            for constraint in request.constraints
            if constraint.distinct and scheduler.distinct_forgets_devices
        ]
        return bool(constraints and attempt.first_fit(nodes, without_constraints(attempt.steps, constraints)))

    def _before_the_search(self, pod: Pod | None, claims: Sequence[Claim], pending: Sequence[Claim]) -> Verdict | None:
        classes = self.inventory.classes
        for claim in claims:
            if claim.deleted:
                return unknown("It is being deleted, so the scheduler places no pod that uses it.", claim.name)
        for claim in pending:
            if claim.unknown_fields:
                return unknown(
                    f"It uses {abbreviate(claim.unknown_fields)}, which this module cannot judge.", claim.name
                )
            for request in claim.every_request:
                if request.device_class not in classes:
                    choices = f" The classes are: {abbreviate(classes)}." if classes else " The cluster has none."
                    missing = (
                        f"Request {request.name} names the DeviceClass {request.device_class}, which does not exist."
                    )
                    return blocked(
                        reasons.CLASS_MISSING,
                        missing + (did_you_mean(request.device_class, classes) or choices),
                        claim.name,
                    )
            least = sum(min(request.count or 0 for request in alternatives) for alternatives in claim.requests)
            if least > MOST_DEVICES:
                return blocked(
                    reasons.TOO_MANY, f"It asks for {least} devices, and a claim can hold {MOST_DEVICES}.", claim.name
                )
        if pod and pod.node_name:
            return blocked(
                reasons.NODE_EXCLUDED,
                f"Pod {pod.name} sets nodeName, so it bypasses the scheduler, and nothing allocates its claims. "
                f"Choose {pod.node_name} with a nodeSelector instead.",
            )
        return None

    def _unmodelled_case(self, steps: Steps) -> str | None:
        scheduler = self.inventory.scheduler
        release = f"The scheduler of Kubernetes 1.{scheduler.minor}"
        for alternatives in steps:
            if scheduler.mixes_up_alternatives_for_all and any(request.needed is None for request in alternatives[1:]):
                return f"{release} mistakes the devices of allocationMode All in any alternative but the first."
            for request in alternatives if scheduler.charges_counters_for_each_share else ():
                if any(
                    device.spec.shareable for devices in request.selection.partitions_on.values() for device in devices
                ):
                    return f"{release} miscounts the counters of a partition that allows several allocations."
        return None

    def _no_fit(self, attempt: Attempt, diagnosis: Diagnosis, eligible: EligibleNodes) -> Verdict:
        """Explain what is wrong on the pod's own nodes, unless those never had the devices."""
        if not self._nodes:
            return blocked(reasons.NODE_EXCLUDED, "The cluster has no Node.")
        verdict = diagnosis.no_fit(eligible.allowed) if eligible.allowed else None
        is_hopeless = verdict is None or verdict.reason == reasons.NO_MATCH
        if node := attempt.first_fit(tuple(eligible.excluded)):
            elsewhere = f"It would fit on {node}, which {eligible.excluded[node]}."
            if verdict is None or is_hopeless:
                return blocked(reasons.NODE_EXCLUDED, f"No node that can be used has the devices. {elsewhere}")
            return dataclasses.replace(verdict, message=f"{verdict.message} {elsewhere}")
        if verdict and not (is_hopeless and eligible.excluded):
            return verdict
        anywhere = diagnosis.no_fit(tuple(self._nodes))
        if anywhere.reason == reasons.NO_MATCH:
            return anywhere
        selections = [request.selection for alternatives in attempt.steps for request in alternatives]
        node = next((name for name in eligible.excluded if any(name in one.matching_on for one in selections)), None)
        also = f" Nor could it use {node}, which {eligible.excluded[node]}." if node else ""
        return dataclasses.replace(anywhere, message=anywhere.message + also)


def _fits(outcome: AttemptResult, pod: Pod | None) -> str:
    others = " and others" if len(outcome.nodes) > SHOWN else ""
    fits = f"The devices are free on {', '.join(outcome.nodes[:SHOWN])}{others}."
    if pod is None:
        return f"{fits} No pending pod uses the claim, and the scheduler allocates only for a pod."
    if pod.gates:
        return f"{fits} Pod {pod.name} waits for its scheduling gates: {abbreviate(pod.gates)}."
    return f"{fits} If pod {pod.name} stays pending, its events name another cause, such as CPU or memory."
