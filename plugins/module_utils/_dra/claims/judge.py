"""Judge all that one pod needs together: its pending claims, its extended resources and its room on a node.

Nothing here does any I/O.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..._errors import abbreviate, did_you_mean
from ..expressions import Unsupported
from ..extended import ExtendedResources
from ..model import ClusterState, NodeInfo
from ..scheduler import Scheduler
from . import verdict as reasons
from .attempt import BY_CHANCE, ENOUGH_FOR_THE_SCHEDULER, MOST_NODES_SHOWN, Attempt
from .diagnosis import Diagnosis
from .inventory import DeviceInventory
from .model import MOST_DEVICES, Claim, Placement, Pod
from .needs import Needs
from .placement import EligibleNodes, eligible_nodes
from .refusal import Refusal
from .room import Resident, Room
from .search import Steps, without_constraints
from .shortage import SHOWN
from .verdict import ALLOCATABLE, BLOCKED, Verdict, blocked, unknown


class Judge:
    def __init__(self, cluster: ClusterState, scheduler: Scheduler, residents: Sequence[Resident] = ()) -> None:
        self.inventory = DeviceInventory(cluster, scheduler)
        known = self.inventory.nodes.by_name
        self.room, self._extended = Room(known, residents), ExtendedResources(cluster, scheduler)
        named = {node for device in self.inventory.selected([])[0] for node in device.spec.reach.nodes}
        self._nodes: dict[str, NodeInfo | None] = {name: known.get(name) for name in sorted({*known, *named})}
        self._eligible: dict[tuple[Placement | None, tuple[Claim, ...]], EligibleNodes] = {}
        self._attempts: dict[Steps, Attempt] = {}

    def eligible(self, pod: Pod | None, claims: Sequence[Claim]) -> EligibleNodes:
        key = (pod.placement if pod else None, tuple(claim for claim in claims if claim.holder))
        if key not in self._eligible:
            self._eligible[key] = eligible_nodes(self._nodes, *key)
        return self._eligible[key]

    def needs(self, pod: Pod | None, claims: Sequence[Claim]) -> Needs:
        return Needs(pod, claims, self.inventory, self.room, self._extended)

    def forget(self) -> None:
        """Drop what earlier verdicts have found, because devices have been taken from the inventory since."""
        self._attempts.clear()

    def verdict(self, pod: Pod | None, claims: Sequence[Claim], eligible: EligibleNodes | None = None) -> Verdict:
        """Judge all of a pod's claims, in its order. With no pod, judge one claim, which may go to any node."""
        needs, eligible = self.needs(pod, claims), eligible or self.eligible(pod, claims)
        if refusal := self._before_the_search(needs, claims):
            return refusal
        try:
            steps = needs.of_the_claims.steps
            groups = needs.by_variant(eligible.allowed)
            for of_nodes in (steps, *(variant.steps for variant, _nodes in groups)):
                if doubt := self._unmodelled_case(of_nodes):
                    return unknown(doubt)
            verdict = self._search(needs, eligible) or self._no_fit(needs, eligible)
        except Unsupported as error:
            return unknown(error.msg)
        # More devices can only help a request for a count, but a request for all of them has to get those too.
        asks_for_all = any(request.needed is None for alternatives in steps for request in alternatives)
        pending = [claim for variant, _nodes in groups for claim in variant.claims]
        if (verdict.state == BLOCKED or asks_for_all) and (doubt := self._outdated_slice(pending, eligible)):
            return unknown(f"{verdict.message} {doubt}", verdict.about)
        return verdict

    def _attempt(self, steps: Steps) -> Attempt:
        if steps not in self._attempts:
            self._attempts[steps] = Attempt(steps, self.inventory)
        return self._attempts[steps]

    def _search(self, needs: Needs, eligible: EligibleNodes) -> Verdict | None:
        """Return the verdict, or None if the pod plainly fits nowhere. Only a node with room is asked for devices."""
        roomy = needs.with_room(eligible.allowed)
        tried = [(variant, self._attempt(variant.steps).outcome(nodes)) for variant, nodes in needs.by_variant(roomy)]
        if crash := next((outcome.doubt for _variant, outcome in tried if outcome.crashes), None):
            return unknown(crash)
        fitting = sorted(node for _variant, outcome in tried for node in outcome.nodes)
        doubt = next((outcome.doubt for _variant, outcome in tried if outcome.doubt), None)
        for variant, outcome in tried:
            # With enough other nodes that fit, the scheduler may never come to one that makes it give up.
            may_stop_early = len(fitting) > len(outcome.nodes) and len(roomy) > ENOUGH_FOR_THE_SCHEDULER
            error, chance = outcome.error, outcome.doubt or (BY_CHANCE if may_stop_early else None)
            if outcome.risk and fitting:
                error, chance = outcome.risk, BY_CHANCE
            verdict = self._too_many(variant.claims)
            if not verdict and error and (error.reason or fitting or doubt):
                verdict = Diagnosis(variant.claims, self._attempt(variant.steps), self.inventory).error(error)
            if verdict:
                return unknown(f"{chance} {verdict.message}", verdict.about) if chance else verdict
        if fitting:
            nodes = tuple(fitting[:MOST_NODES_SHOWN])
            return Verdict(ALLOCATABLE, _fits(nodes, needs.pod), nodes=nodes)
        return unknown(doubt) if doubt else None

    def _no_fit(self, needs: Needs, eligible: EligibleNodes) -> Verdict:
        pod = needs.pod
        for claim in eligible.pinned_by:
            if pod and claim.holder and not claim.holder.pod_groups and set(claim.holder.pods) <= {pod.name}:
                return unknown(
                    f"It does not fit where the pod's claim {claim.name} is allocated. "
                    "No other pod uses that claim, so the scheduler may free it and try again."
                )
        groups = needs.by_variant(needs.with_room(eligible.allowed))
        tried = [(self._attempt(variant.steps), nodes) for variant, nodes in groups]
        miss = next(filter(None, (attempt.outcome(nodes).miss for attempt, nodes in tried)), None)
        verdict = blocked(reasons.CAPACITY, miss) if miss else Refusal(needs, eligible, self._attempt).verdict()
        if (miss or verdict.reason in (reasons.CONSTRAINT, reasons.NODE_FULL)) and any(
            attempt.steps and self._may_overlook_distinct(attempt, nodes) for attempt, nodes in tried
        ):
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

    def _before_the_search(self, needs: Needs, claims: Sequence[Claim]) -> Verdict | None:
        pod, classes, most_pods = needs.pod, self.inventory.classes, self.inventory.scheduler.most_pods_of_a_claim
        for claim in claims:
            if claim.deleted:
                return unknown("It is being deleted, so the scheduler places no pod that uses it.", claim.name)
            if pod and claim.holder and pod.name not in claim.holder.pods and claim.holder.users >= most_pods:
                message = f"It is reserved for {most_pods} pods, which is the most that can share a claim."
                return blocked(reasons.TOO_MANY, message, claim.name)
        for asked in needs.resources:
            if doubt := self._extended.doubt(asked.resource):
                return unknown(doubt, asked.resource)
        for claim in needs.pending:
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
        if verdict := self._too_many(needs.pending):
            return verdict
        if pod and pod.node_name and (needs.pending or needs.is_any_from_dra(pod.node_name)):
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

    def _too_many(self, claims: Sequence[Claim]) -> Verdict | None:
        for claim in claims:
            least = sum(min(request.count or 0 for request in alternatives) for alternatives in claim.requests)
            if least > MOST_DEVICES:
                return blocked(
                    reasons.TOO_MANY, f"It asks for {least} devices, and a claim can hold {MOST_DEVICES}.", claim.name
                )
        return None


def _fits(nodes: Sequence[str], pod: Pod | None) -> str:
    others = " and others" if len(nodes) > SHOWN else ""
    fits = f"The devices are free on {', '.join(nodes[:SHOWN])}{others}."
    if pod is None:
        return f"{fits} No pending pod uses the claim, and the scheduler allocates only for a pod."
    if pod.gates:
        return f"{fits} Pod {pod.name} waits for its scheduling gates: {abbreviate(pod.gates)}."
    return f"{fits} If pod {pod.name} stays pending, its events name another cause, such as a volume or pod affinity."
