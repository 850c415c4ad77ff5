"""Judge readiness: a rollout as `kubectl rollout status` does, and the rest much as kstatus does."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..._fields.values import Object
from ..model.awaited_field import AwaitedField

_USUAL_CONDITIONS = ("Ready", "Available", "Established", "Complete")
_POD, _JOB = ("", "Pod"), ("batch", "Job")


@dataclass(frozen=True)
class Readiness:
    """`state` describes the object. For a rollout, a state not seen before is progress."""

    ready: bool
    state: str
    hopeless: bool = False
    warning: str | None = None


_UNOBSERVED = Readiness(False, "its controller has not seen the change yet")


def is_rollout(obj: Object) -> bool:
    return _group_kind(obj) in _ROLLOUTS


def assess(obj: Object, condition: dict[str, Any] | None, field: AwaitedField | None = None) -> Readiness:
    """Judge the object. A condition or a field stands in for the kind's own rule, and both must hold."""
    if not field:
        return _by_status(obj, condition)
    if condition and not (found := _by_status(obj, condition)).ready:
        return found
    if field.is_in_status and _is_unobserved(obj):
        return _UNOBSERVED
    found = Readiness(*field.check(obj))
    return found if found.ready or not field.is_in_status else _dead_end(obj) or found


def _by_status(obj: Object, condition: dict[str, Any] | None) -> Readiness:
    rollout = is_rollout(obj)
    if not condition and obj["metadata"].get("deletionTimestamp"):
        return Readiness(False, "it is being deleted", hopeless=True)
    if rollout and not condition and (obj["spec"].get("updateStrategy") or {}).get("type") == "OnDelete":
        warning = (
            "Its update strategy is OnDelete, so there is no rollout to wait for: pods change when they are deleted."
        )
        return Readiness(True, "OnDelete", warning=warning)
    if _is_unobserved(obj):
        return _UNOBSERVED
    if condition:
        found = _by_condition(obj, condition["type"], condition["status"], condition.get("reason"))
        return found if found.ready else _dead_end(obj) or found
    if reported := _reconciling_or_stalled(obj):
        return reported
    if rollout:
        return _ROLLOUTS[_group_kind(obj)](obj["spec"], _status(obj))
    return _OTHER_KINDS.get(_group_kind(obj), _by_usual_condition)(obj)


def _group_kind(obj: Object) -> tuple[str, str]:
    return obj["apiVersion"].rpartition("/")[0], obj["kind"]


def _status(obj: Object) -> Object:
    """Return the status as a map, though a custom resource may have anything there."""
    status = obj.get("status")
    return status if isinstance(status, dict) else {}


def _is_unobserved(obj: Object) -> bool:
    return _is_stale(obj, _status(obj).get("observedGeneration", 0 if is_rollout(obj) else None))


def _is_stale(obj: Object, observed: Any) -> bool:
    """Say whether the status lags. One that was restored from a backup can be ahead of the generation."""
    return isinstance(observed, int) and observed != obj["metadata"].get("generation", observed)


def _reconciling_or_stalled(obj: Object) -> Readiness | None:
    """Judge by the first true one of the two conditions by which a controller overrules its other status."""
    for found in _conditions(_status(obj)):
        if found.get("type") in ("Reconciling", "Stalled") and found.get("status") == "True":
            stalled = found["type"] == "Stalled" and not _is_stale(obj, found.get("observedGeneration"))
            return Readiness(False, _described(f"its {found['type']} condition is True", found), hopeless=stalled)
    return None


def _dead_end(obj: Object) -> Readiness | None:
    """Say why a condition that is not met yet never will be."""
    phase = _status(obj).get("phase")
    if _group_kind(obj) == _POD and phase in ("Succeeded", "Failed"):
        return Readiness(False, f"it has ended in the phase {phase}", hopeless=True)
    found = _job(obj) if _group_kind(obj) == _JOB else _reconciling_or_stalled(obj)
    return found if found and found.hopeless else None


def _daemon_set(_spec: Object, status: Object) -> Readiness:
    desired, updated, available = (
        status.get(name, 0) for name in ("desiredNumberScheduled", "updatedNumberScheduled", "numberAvailable")
    )
    return Readiness(min(updated, available) >= desired, f"{updated} of {desired} pods updated, {available} available")


def _deployment(spec: Object, status: Object) -> Readiness:
    desired = spec.get("replicas", 1)
    total, updated, available = (status.get(name, 0) for name in ("replicas", "updatedReplicas", "availableReplicas"))
    state = f"{updated} of {desired} pods updated, {available} available, {max(total - updated, 0)} old"
    if _condition(status, "Progressing").get("reason") == "ProgressDeadlineExceeded":
        return Readiness(False, f"it exceeded its progress deadline with {state}", hopeless=True)
    ready = updated >= desired and total <= updated <= available
    if not ready and spec.get("paused"):
        return Readiness(True, state, warning="It is paused, so there is no rollout to wait for until it is resumed.")
    return Readiness(ready, state)


def _stateful_set(spec: Object, status: Object) -> Readiness:
    desired, ready, updated = spec.get("replicas", 1), status.get("readyReplicas", 0), status.get("updatedReplicas", 0)
    partition = ((spec.get("updateStrategy") or {}).get("rollingUpdate") or {}).get("partition")
    if partition is None:
        rolled = status.get("updateRevision") == status.get("currentRevision")
    else:
        rolled = updated >= desired - partition
    return Readiness(
        not desired or (ready >= desired and rolled), f"{updated} of {desired} pods updated, {ready} ready"
    )


def _replica_set(obj: Object) -> Readiness:
    status, desired = _status(obj), obj["spec"].get("replicas", 1)
    if (failure := _condition(status, "ReplicaFailure")).get("status") == "True":
        return Readiness(False, _described("it cannot make or delete a pod", failure))
    available = min(status.get(name, 0) for name in ("fullyLabeledReplicas", "readyReplicas", "availableReplicas"))
    extra = max(status.get("replicas", 0) - desired, 0)
    return Readiness(available >= desired and not extra, f"{available} of {desired} pods available, {extra} too many")


def _pod(obj: Object) -> Readiness:
    phase = _status(obj).get("phase")
    if phase == "Failed":
        return Readiness(True, "it has failed", warning="It has failed, so there is nothing left to wait for.")
    return Readiness(True, "it has succeeded") if phase == "Succeeded" else _by_condition(obj, "Ready")


def _job(obj: Object) -> Readiness:
    status = _status(obj)
    if (failure := _condition(status, "Failed")).get("status") == "True":
        return Readiness(False, _described("it has failed", failure), hopeless=True)
    if obj["spec"].get("suspend") and _condition(status, "Suspended").get("status") == "True":
        warning = "It is suspended, so there is nothing to wait for until it is resumed."
        return Readiness(True, "it is suspended", warning=warning)
    return _by_condition(obj, "Complete")


def _volume_claim(obj: Object) -> Readiness:
    phase = _status(obj).get("phase", "Pending")
    return Readiness(phase == "Bound", f"it is {phase}")


def _custom_resource_definition(obj: Object) -> Readiness:
    if (names := _condition(_status(obj), "NamesAccepted")).get("status") == "False":
        return Readiness(False, _described("its names are not accepted", names), hopeless=True)
    return _by_condition(obj, "Established")


_ROLLOUTS = {
    ("apps", "DaemonSet"): _daemon_set,
    ("apps", "Deployment"): _deployment,
    ("apps", "StatefulSet"): _stateful_set,
}
_OTHER_KINDS = {
    _POD: _pod,
    _JOB: _job,
    ("", "PersistentVolumeClaim"): _volume_claim,
    ("apps", "ReplicaSet"): _replica_set,
    ("apiextensions.k8s.io", "CustomResourceDefinition"): _custom_resource_definition,
}


def _by_usual_condition(obj: Object) -> Readiness:
    usual = next((name for name in _USUAL_CONDITIONS if _condition(_status(obj), name)), None)
    return _by_condition(obj, usual) if usual else Readiness(True, "it has no condition to wait for")


def _by_condition(obj: Object, name: str, status: str = "True", reason: str | None = None) -> Readiness:
    found = _condition(_status(obj), name)
    if not found or _is_stale(obj, found.get("observedGeneration")):
        return Readiness(False, f"it has no current {name} condition")
    met = found.get("status") == status and reason in (None, found.get("reason"))
    return Readiness(met, _described(f"its {name} condition is {found.get('status')}", found))


def _conditions(status: Object) -> list[Object]:
    entries = status.get("conditions")
    return [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []


def _condition(status: Object, name: str) -> Object:
    return next((entry for entry in _conditions(status) if entry.get("type") == name), {})


def _described(text: str, found: Object) -> str:
    why = ": ".join(str(found[name]) for name in ("reason", "message") if found.get(name))
    return f"{text} ({why})" if why else text


def pod_selector(obj: Object) -> str:
    selector = obj["spec"]["selector"]
    terms = [f"{key}={value}" for key, value in (selector.get("matchLabels") or {}).items()]
    forms = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}
    for term in selector.get("matchExpressions") or []:
        terms.append(forms[term["operator"]].format(term["key"], ",".join(term.get("values") or [])))
    return ",".join(terms)


def why_stuck(pod: Object) -> str | None:
    """Say why a pod is stuck, or return None for one that is ready and stays."""
    status, node = pod.get("status") or {}, pod["spec"].get("nodeName")
    name = pod["metadata"]["name"] + (f" on {node}" if node else "")
    if pod["metadata"].get("deletionTimestamp"):
        return f"{name} is still terminating"
    if _condition(status, "Ready").get("status") == "True":
        return None
    if _condition(status, "PodScheduled").get("status") == "False":
        return _described(f"{name} is not scheduled", _condition(status, "PodScheduled"))
    for container in (status.get("initContainerStatuses") or []) + (status.get("containerStatuses") or []):
        state = container.get("state") or {}
        cause = state.get("waiting") or state.get("terminated")
        if cause and not container.get("ready"):
            # A termination message is the container's own output, which is not ours to print.
            shown = cause if "waiting" in state else {"reason": cause.get("reason")}
            return _described(f"{name} waits for its container {container['name']}", shown)
    return _described(f"{name} is {status.get('phase', 'Pending')} and not ready", _condition(status, "Ready"))
