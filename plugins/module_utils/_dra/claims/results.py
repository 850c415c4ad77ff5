"""This module builds the values that dra_claim_info returns."""

from __future__ import annotations

import collections
from collections.abc import Container, Hashable, Iterator, Sequence

from ..._errors import abbreviate
from ..expressions import Unsupported
from ..model import Holder
from ..pod_requests import is_extended
from ..results import Entry, Warn
from ..wording import users_of
from .fetch import ClaimQuery, Snapshot, lacking_claims
from .inventory import DeviceInventory
from .judge import Judge
from .model import Claim, DeviceRequest, ExtendedRequest, Pod
from .shortage import SHOWN, best_node, on_nodes
from .supply import Supply
from .verdict import ALLOCATABLE, ALLOCATED, BLOCKED, UNKNOWN, Verdict, unknown

# Any one of a claim's pods can get it allocated.
_MOST_HOPEFUL_FIRST = (ALLOCATABLE, UNKNOWN, BLOCKED)
_COUNTS = ("published", "matching", "free", "best_node")


def claim_entries(snapshot: Snapshot, query: ClaimQuery, warn: Warn) -> list[Entry]:
    answers = _Answers(snapshot, query)
    entries = [*answers.of_claims(), *answers.of_extended_resources()]
    if not query.name:
        entries += _of_missing_claims(snapshot, {(one["namespace"], pod) for one in entries for pod in one["pods"]})
    for warning in answers.judge.inventory.tainter.warnings.values():
        warn(warning)
    waiting = (pod for pod in snapshot.pods if not (query.name or pod.node_name or pod.claims))
    unlisted = {one.resource for pod in waiting for one in pod.extended}
    if unlisted := {resource for resource in unlisted if not query.covers(resource)}:
        warn(f"Pending pods ask for {abbreviate(unlisted)}. To explain them too, add that to extended_resources.")
    return sorted(entries, key=lambda entry: (entry["namespace"], entry["name"], entry["pods"]))


def _of_missing_claims(snapshot: Snapshot, listed: Container[tuple[str, str]]) -> Iterator[Entry]:
    """Give an entry to each pod that waits for a claim which does not exist, and has no other entry to say so."""
    for pod in snapshot.pods:
        if (pod.namespace, pod.name) not in listed and (lack := lacking_claims(pod, snapshot.claims)):
            missing = [name for name in pod.claims if (pod.namespace, name) not in snapshot.claims]
            name = (*missing, *pod.pending_templates)[0]
            yield {**_answer(pod.namespace, name, [pod.name], unknown(lack)), "requests": []}


class _Answers:
    def __init__(self, snapshot: Snapshot, query: ClaimQuery) -> None:
        self._snapshot, self._query = snapshot, query
        self.judge = Judge(snapshot.cluster, snapshot.scheduler, snapshot.residents)
        self._verdicts: dict[Hashable, Verdict] = {}
        self._counts: dict[Hashable, Entry] = {}

    def of_claims(self) -> Iterator[Entry]:
        pods_of: dict[tuple[str, str], list[Pod]] = collections.defaultdict(list)
        for pod in sorted(self._snapshot.pods, key=lambda pod: pod.name):
            for name in pod.claims:
                pods_of[pod.namespace, name].append(pod)
        asked = {(claim.namespace, claim.name) for claim in self._snapshot.asked}
        for key, claim in self._snapshot.claims.items():
            if claim.holder and (key in asked or not self._query.name):
                yield from self._of_allocated(claim, claim.holder, pods_of[key], key in asked)
            elif key in asked:
                yield self._of_pending(claim, pods_of[key])

    def _of_pending(self, claim: Claim, pods: Sequence[Pod]) -> Entry:
        if not pods:
            return self._entry(claim, [], self.judge.verdict(None, [claim]), None)
        # The replicas of a workload would all get the same answer.
        distinct = {_question(pod): pod for pod in reversed(pods)}.values()
        found = [(self._verdict(pod), pod) for pod in sorted(distinct, key=lambda pod: pod.name)]
        verdict, pod = min(found, key=lambda pair: _MOST_HOPEFUL_FIRST.index(pair[0].state))
        return self._entry(claim, [one.name for one in pods], verdict, pod)

    def _of_allocated(self, claim: Claim, holder: Holder, pods: Sequence[Pod], is_asked: bool) -> Iterator[Entry]:
        """Give the pods that cannot join the claim their own answer, unless a pending claim of theirs has it."""
        stuck: dict[Verdict, list[Pod]] = collections.defaultdict(list)
        for pod in pods:
            is_waiting = not pod.node_name and all(one.holder for one in self._claims_of(pod))
            if is_waiting and (verdict := self._verdict(pod)).state != ALLOCATABLE:
                stuck[verdict].append(pod)
        if is_asked and (self._query.name or not stuck):
            notes = "".join(f" Pod {group[0].name} still waits. {one.message}" for one, group in stuck.items())
            verdict = _allocated(holder, self._snapshot, notes)
            yield self._entry(claim, sorted({*(pod.name for pod in pods), *holder.pods}), verdict, None)
        else:
            for verdict, group in stuck.items():
                yield self._entry(claim, [pod.name for pod in group], verdict, group[0])

    def of_extended_resources(self) -> Iterator[Entry]:
        for pod in self._snapshot.pods:
            for asked in pod.extended:
                if self._query.covers(asked.resource) and (self._query.pod or not pod.node_name):
                    yield {
                        **_answer(pod.namespace, asked.resource, [pod.name], self._on_resource(pod, asked)),
                        "requests": [self._counted(pod, asked)],
                    }

    def _on_resource(self, pod: Pod, asked: ExtendedRequest) -> Verdict:
        if pod.node_name and not self.judge.needs(pod, ()).is_from_dra(asked, pod.node_name):
            message = f"The pod holds {asked.amount} of {asked.resource} on {pod.node_name}."
            return Verdict(ALLOCATED, message, nodes=(pod.node_name,))
        return self._verdict(pod)

    def _claims_of(self, pod: Pod) -> list[Claim]:
        known = self._snapshot.claims
        return [known[pod.namespace, name] for name in pod.claims if (pod.namespace, name) in known]

    def _verdict(self, pod: Pod) -> Verdict:
        if lack := lacking_claims(pod, self._snapshot.claims):
            return unknown(lack)
        if verdict := self._verdicts.get(_question(pod)):
            return verdict
        verdict = self.judge.verdict(pod, self._claims_of(pod))
        # The other answers name the pod, or depend on its name.
        if verdict.state == BLOCKED and not pod.node_name:
            self._verdicts[_question(pod)] = verdict
        return verdict

    def _entry(self, claim: Claim, pods: list[str], verdict: Verdict, pod: Pod | None) -> Entry:
        nodes = self.judge.eligible(pod, self._claims_of(pod) if pod else ()).allowed
        return {
            **_answer(claim.namespace, claim.name, pods, verdict),
            "requests": [_request(request, nodes, self.judge.inventory) for request in claim.every_request],
        }

    def _counted(self, pod: Pod, asked: ExtendedRequest) -> Entry:
        needs, eligible = self.judge.needs(pod, ()), self.judge.eligible(pod, self._claims_of(pod))
        if (key := (asked, eligible)) not in self._counts:
            supply, device_class = Supply(asked, needs), next(iter(needs.extended.classes_of(asked.resource)), None)
            try:
                total = supply.among([*eligible.allowed, *eligible.excluded]).total
                counts = [total, total, supply.among(eligible.allowed).free, supply.best_node(eligible.allowed)]
            except Unsupported:
                counts = [None] * len(_COUNTS)
            entry = {"name": asked.resource, "device_class": device_class, "needed": asked.amount}
            self._counts[key] = {**entry, **dict(zip(_COUNTS, counts))}
        return dict(self._counts[key])


def _question(pod: Pod) -> Hashable:
    """Return what is the same for all pods that get the same answer."""
    return pod.namespace, pod.claims, pod.pending_templates, pod.placement, pod.footprint, pod.extended


def _answer(namespace: str, name: str, pods: list[str], verdict: Verdict) -> Entry:
    lead = ""
    if verdict.about and name not in verdict.about.split(" and "):
        lead = f"It waits for the pod's {'' if is_extended(verdict.about) else 'claim '}{verdict.about}. "
    return {
        "namespace": namespace,
        "name": name,
        "pods": pods,
        "state": verdict.state,
        "reason": verdict.reason,
        "message": lead + verdict.message,
        "nodes": list(verdict.nodes),
    }


def _allocated(holder: Holder, snapshot: Snapshot, notes: str) -> Verdict:
    held = [f"{hold.driver}/{hold.pool}/{hold.device}" for hold in snapshot.cluster.holds if hold.holder == holder]
    users = abbreviate(users_of(holder), SHOWN) or "no pod"
    return Verdict(
        ALLOCATED,
        f"It holds {abbreviate(held, SHOWN) or 'no device'}, and is reserved for {users}.{notes}",
        nodes=holder.nodes,
    )


def _request(request: DeviceRequest, nodes: Sequence[str], inventory: DeviceInventory) -> Entry:
    entry = {"name": request.name, "device_class": request.device_class, "needed": request.count}
    not_counted = {**entry, **dict.fromkeys(_COUNTS)}
    if request.device_class not in inventory.classes:
        return not_counted
    try:
        selection = inventory.selection(request)
    except Unsupported:
        return not_counted
    return {
        **entry,
        "published": len(inventory.published(request)),
        "matching": len(selection.matching),
        "free": len(on_nodes(selection.free_on, nodes)),
        "best_node": best_node(selection.free_on, nodes),
    }
