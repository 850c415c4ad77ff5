import pytest

from plugins.module_utils._patch.ordinary.readiness import assess, pod_selector, why_stuck

STALLED = {"conditions": [{"type": "Progressing", "reason": "ProgressDeadlineExceeded"}]}
PARTITION = {"replicas": 3, "updateStrategy": {"rollingUpdate": {"partition": 2}}}
API_VERSIONS = {
    "Job": "batch/v1",
    "Pod": "v1",
    "PersistentVolumeClaim": "v1",
    "CustomResourceDefinition": "apiextensions.k8s.io/v1",
    "Widget": "example.com/v1",
}
ONE_POD = {"replicas": 1, "fullyLabeledReplicas": 1, "readyReplicas": 1, "availableReplicas": 1}


def conditions(**statuses):
    return {"conditions": [{"type": name, "status": str(status)} for name, status in statuses.items()]}


def verdict(kind, spec, status, condition=None, api_version=None, **metadata):
    obj = {
        "apiVersion": api_version or API_VERSIONS.get(kind, "apps/v1"),
        "kind": kind,
        "metadata": {"generation": 2, **metadata},
        "spec": spec,
        "status": {"observedGeneration": 2, **status} if isinstance(status, dict) else status,
    }
    found = assess(obj, condition and {"type": condition, "status": "True"})
    return "hopeless" if found.hopeless else "ready" if found.ready else "waiting"


@pytest.mark.parametrize(
    ("kind", "spec", "status", "expected"),
    [
        ("DaemonSet", {}, {"desiredNumberScheduled": 2, "updatedNumberScheduled": 1, "numberAvailable": 2}, "waiting"),
        ("Deployment", {"replicas": 1}, {"replicas": 2, "updatedReplicas": 1, "availableReplicas": 1}, "waiting"),
        ("Deployment", {"replicas": 0}, {}, "ready"),
        ("Deployment", {"replicas": 1, "paused": True}, {}, "ready"),
        ("Deployment", {"replicas": 1}, STALLED, "hopeless"),
        ("StatefulSet", PARTITION, {"readyReplicas": 3, "updatedReplicas": 1}, "ready"),
        ("StatefulSet", PARTITION, {"readyReplicas": 3}, "waiting"),
        ("StatefulSet", {}, {"readyReplicas": 1, "currentRevision": "a", "updateRevision": "b"}, "waiting"),
        ("Job", {}, {}, "waiting"),
        ("Job", {}, {"conditions": [{"type": "Failed", "status": "True"}]}, "hopeless"),
        ("Widget", {}, {"conditions": [{"type": "Ready", "status": "True", "observedGeneration": 1}]}, "waiting"),
        ("Widget", {}, {}, "ready"),
        ("Widget", "any", "thing", "ready"),
        ("Widget", {}, {"conditions": 3}, "ready"),
        ("Widget", {}, {"observedGeneration": 7}, "waiting"),
        ("Widget", {}, conditions(Ready=True, Stalled=True), "hopeless"),
        ("Widget", {}, {**conditions(Stalled=True), "observedGeneration": 1}, "waiting"),
        ("Widget", {}, {"conditions": [{"type": "Stalled", "status": "True", "observedGeneration": 1}]}, "waiting"),
        ("Widget", {}, conditions(Ready=True, Reconciling=True), "waiting"),
        ("Widget", {}, conditions(Ready=True, Reconciling=False, Stalled=False), "ready"),
        ("Widget", {}, {**conditions(Ready=False), "phase": "Succeeded"}, "waiting"),
        ("Job", {}, conditions(Complete=True), "ready"),
        ("Job", {"suspend": True}, conditions(Suspended=True), "ready"),
        ("Job", {"suspend": False}, conditions(Suspended=True), "waiting"),
        ("Pod", {}, {"phase": "Running"}, "waiting"),
        ("Pod", {}, {"phase": "Running", **conditions(Ready=True)}, "ready"),
        ("Pod", {}, {"phase": "Succeeded", **conditions(Ready=False)}, "ready"),
        ("Pod", {}, {"phase": "Failed", **conditions(Ready=False)}, "ready"),
        ("PersistentVolumeClaim", {}, {"phase": "Pending"}, "waiting"),
        ("PersistentVolumeClaim", {}, {"phase": "Bound"}, "ready"),
        ("ReplicaSet", {"replicas": 1}, ONE_POD, "ready"),
        ("ReplicaSet", {"replicas": 2}, ONE_POD, "waiting"),
        ("ReplicaSet", {"replicas": 0}, ONE_POD, "waiting"),
        ("ReplicaSet", {"replicas": 1}, {**ONE_POD, **conditions(ReplicaFailure=True)}, "waiting"),
        ("CustomResourceDefinition", {}, {}, "waiting"),
        ("CustomResourceDefinition", {}, conditions(NamesAccepted=True, Established=True), "ready"),
        ("CustomResourceDefinition", {}, conditions(NamesAccepted=False, Established=True), "hopeless"),
    ],
)
def test_readiness(kind, spec, status, expected):
    assert verdict(kind, spec, status) == expected


@pytest.mark.parametrize("kind", ["Job", "Pod", "Deployment", "CustomResourceDefinition"])
def test_a_kind_of_another_group_does_not_get_the_built_in_rule(kind):
    assert verdict(kind, {}, conditions(Failed=True), api_version="batch.example.com/v1") == "ready"


@pytest.mark.parametrize(("kind", "spec"), [("Widget", {}), ("DaemonSet", {"updateStrategy": {"type": "OnDelete"}})])
def test_an_object_under_deletion_will_not_become_ready(kind, spec):
    assert verdict(kind, spec, conditions(Ready=True), deletionTimestamp="2026-01-02T03:04:05Z") == "hopeless"


@pytest.mark.parametrize(
    ("kind", "status", "condition", "expected"),
    [
        ("Widget", conditions(Stalled=True), "Stalled", "ready"),
        ("Widget", conditions(Stalled=True), "Ready", "hopeless"),
        ("Widget", conditions(Reconciling=True, Synced=True), "Synced", "ready"),
        ("Job", conditions(Failed=True), "Failed", "ready"),
        ("Job", conditions(Failed=True), "Complete", "hopeless"),
        ("Job", {}, "Complete", "waiting"),
        ("Pod", {"phase": "Failed"}, "Ready", "hopeless"),
    ],
)
def test_a_named_condition_decides_unless_it_can_no_longer_come(kind, status, condition, expected):
    assert verdict(kind, {}, status, condition) == expected


def test_a_selector_with_expressions_becomes_a_query():
    terms = [{"key": "b", "operator": "In", "values": ["1", "2"]}, {"key": "c", "operator": "DoesNotExist"}]
    assert (
        pod_selector({"spec": {"selector": {"matchLabels": {"a": "1"}, "matchExpressions": terms}}})
        == "a=1,b in (1,2),!c"
    )


def test_an_unscheduled_pod_gives_the_schedulers_reason():
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "no room"}
    pod = {"metadata": {"name": "p"}, "spec": {}, "status": {"conditions": [condition]}}
    assert why_stuck(pod) == "p is not scheduled (Unschedulable: no room)"
