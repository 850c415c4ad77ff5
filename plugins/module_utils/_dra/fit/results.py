"""This module builds the values that dra_fit_info returns."""

from __future__ import annotations

import collections

from ..._errors import PatchworkError
from ..claims.judge import Judge
from ..claims.verdict import BLOCKED, NODE_EXCLUDED, Verdict, blocked, unknown
from ..nodes import untolerated
from ..pod_requests import is_extended
from ..results import Entry, Warn
from ..wording import plural
from .fetch import Question
from .manifest import Manifest
from .placing import Placed, Placer

# These need nothing of a node that the scheduler checks.
_LOCAL_VOLUMES = {"name", "configMap", "secret", "emptyDir", "hostPath", "projected", "downwardAPI", "image"}


def requested_pods(manifest: Manifest, replicas: int | None) -> int | None:
    """Return how many pods to place, or None for one on each node."""
    if manifest.replicas is None and replicas is not None:
        raise PatchworkError(f"{manifest.label} has one pod on each of its nodes. Leave replicas out.")
    if replicas is None and manifest.replicas == 0:
        raise PatchworkError(f"{manifest.label} asks for no pod. Set replicas to the number of pods to try.")
    return replicas or manifest.replicas


def answer(question: Question, requested: int | None, warn: Warn) -> Entry:
    judge, pod = Judge(question.cluster, question.scheduler, question.residents), question.pod
    placer = Placer(judge, pod, question.claims, question.shared, one_on_each_node=requested is None)
    if requested is None:
        requested = len(judge.eligible(pod, ()).allowed)
    if requested:
        placed = placer.place(requested)
    else:
        placed = Placed([], blocked(NODE_EXCLUDED, "Its selector, affinity and tolerations allow no node."))
    for warning in judge.inventory.tainter.warnings.values():
        warn(warning)
    verdict = _with_admission(question, placed.verdict)
    if question.admitted.refusal and verdict and verdict.state == BLOCKED:
        warn(question.admitted.refusal)
    return {
        "fits": True if verdict is None else False if verdict.state == BLOCKED else None,
        "requested": requested,
        "placed": len(placed.nodes),
        "nodes": [{"name": name, "pods": pods} for name, pods in sorted(collections.Counter(placed.nodes).items())],
        "reason": verdict.reason if verdict else None,
        "message": _message(question, verdict, len(placed.nodes), requested),
        "not_judged": _not_judged(question),
    }


def _with_admission(question: Question, verdict: Verdict | None) -> Verdict | None:
    """Withdraw an answer that the server's admission may overturn."""
    admitted, pod = question.admitted, question.pod
    if verdict is None:
        return unknown(admitted.refusal) if admitted.refusal else None
    if admitted.by_the_server or verdict.state != BLOCKED:
        return verdict
    resources = {asked.resource for asked in pod.extended}
    for node in question.cluster.nodes:
        for taint in untolerated(node.taints, pod.placement.tolerations):
            if taint.key in resources and taint.effect == "NoSchedule":
                return unknown(
                    f"{verdict.message} But some clusters add a toleration for the taint {taint} to such a pod. "
                    "Put it in the manifest, or grant create on pods, so that a dry run can tell."
                )
    return verdict


def _message(question: Question, verdict: Verdict | None, placed: int, requested: int) -> str:
    if verdict is None:
        return "The pod fits." if requested == 1 else f"All {requested} pods fit."
    about = ""
    if verdict.about and not is_extended(verdict.about) and len(question.claims) + len(question.pod.extended) > 1:
        about = f"The claim {verdict.about} is the cause. "
    lead = f"{'' if verdict.state == BLOCKED else 'At least '}{placed} of {plural(requested, 'pod')}"
    return (f"{lead} {'fits' if placed == 1 else 'fit'}. " if placed else "") + about + verdict.message


def _not_judged(question: Question) -> list[str]:
    spec, namespace = question.admitted.pod["spec"], question.pod.namespace
    affinity, priority = spec.get("affinity") or {}, spec.get("priority") or 0
    outranks = spec.get("priorityClassName") or any(one.priority < priority for one in question.residents)
    uses = {
        "pod_affinity": affinity.get("podAffinity")
        or affinity.get("podAntiAffinity")
        or any(one.repels and one.namespace == namespace for one in question.residents),
        "topology_spread": spec.get("topologySpreadConstraints"),
        "volumes": any(volume.keys() - _LOCAL_VOLUMES for volume in spec.get("volumes") or ()),
        "quotas": question.has_quotas,
        "preemption": outranks and spec.get("preemptionPolicy") != "Never",
        "scheduler": spec.get("schedulerName") not in (None, "", "default-scheduler"),
        "scheduling_gates": spec.get("schedulingGates"),
        "admission": not question.admitted.by_the_server,
    }
    return [name for name, is_used in uses.items() if is_used]
