"""Rollouts, waits and rollbacks, with the real controller manager."""

import itertools
import sys
import time

import pytest

from tests.support import objects
from tests.support.api import eventually
from tests.support.control_plane import ControlPlane
from tests.support.kubelet import Kubelet, add_nodes
from tests.support.objects import CONTAINER, app_of, container, labels, pod, state, workload

GOOD, BAD = container(image="ours:good"), container(image="ours:bad")


@pytest.fixture(scope="module")
def cluster():
    with ControlPlane(dra=False, controllers="daemonset,deployment,replicaset,statefulset") as started:
        add_nodes(started.api, "node-a", "node-b")
        with Kubelet(started, ready=lambda pod: "bad" not in pod["spec"]["containers"][0]["image"]):
            yield started


@pytest.fixture
def running(api, namespace):
    """Make a workload, and wait for its pods."""
    made = []

    def make(kind="DaemonSet", name="agent"):
        made.append(api.apply(workload(namespace, name, kind)))
        ready = ("numberAvailable", 2) if kind == "DaemonSet" else ("availableReplicas", 1)
        eventually(lambda: api.get(made[-1])["status"].get(ready[0]) == ready[1])
        return api.get(made[-1])

    yield make
    for obj in made + [
        each for kind in ("apps/v1 ReplicaSet", "v1 Pod") for each in api.list(*kind.split(), namespace)
    ]:
        api.delete(obj)


def images(api, namespace):
    pods = [each for each in api.list("v1", "Pod", namespace) if "deletionTimestamp" not in each["metadata"]]
    return {each["spec"]["containers"][0]["image"] for each in pods}


@pytest.mark.parametrize("kind", ["DaemonSet", "Deployment", "StatefulSet"])
def test_a_wait_ends_when_every_pod_is_new(api, namespace, running, force, undo, kind):
    obj = running(kind)
    force(obj, GOOD, wait=True)
    assert images(api, namespace) == {"ours:good"}
    undo(obj, wait=True)
    assert images(api, namespace) == {"vendor/agent:1"}


def test_a_template_change_and_its_undo_each_start_one_rollout(running, force, undo):
    obj = running()

    def rollouts(result):
        return int(result["result"]["metadata"]["annotations"]["deprecated.daemonset.template.generation"]) - 1

    assert rollouts(force(obj, GOOD)) == 1
    assert rollouts(force(obj, pod(serviceAccountName="ours"), remove=[f"{CONTAINER}/env/name=S"])) == 2
    assert rollouts(undo(obj)) == 3


def test_recreate_replaces_rolling_update_and_replica_sets_are_not_listed(api, namespace, running, force, undo, info):
    obj = running("Deployment")
    force(obj, {"spec": {"strategy": {"type": "Recreate"}}}, remove=["/spec/strategy/rollingUpdate"], wait=True)
    assert api.get(obj)["spec"]["strategy"] == {"type": "Recreate"}
    eventually(lambda: "patchwork.kube/p" in api.list("apps/v1", "ReplicaSet", namespace)[0]["metadata"]["annotations"])
    assert [each["kind"] for each in info(patched_only=True, namespace=namespace)["objects"]] == ["Deployment"]
    undo(obj, wait=True)
    assert state(api.get(obj)) == state(obj)
    assert len(api.list("apps/v1", "ReplicaSet", namespace)) == 1
    assert info(patched_only=True, namespace=namespace)["objects"] == []


def roll_back_with_kubectl(cluster, obj, revisions):
    eventually(lambda: len(cluster.api.list("apps/v1", "ReplicaSet", obj["metadata"]["namespace"])) == revisions)
    cluster.kubectl("rollout", "undo", "deployment/agent", "--namespace", obj["metadata"]["namespace"])


def test_a_rollout_undo_takes_the_patch_and_its_record_away(cluster, api, running, force, undo, info):
    obj = running("Deployment")
    force(obj, GOOD, wait=True)
    roll_back_with_kubectl(cluster, obj, revisions=2)
    assert [each["intact"] for each in info(**objects.target(obj))["objects"][0]["patches"]] == [False]
    assert undo(obj)["changed"]
    assert objects.values(api.get(obj)) == objects.values(obj)
    assert info(**objects.target(obj))["objects"][0]["patches"] == []


def test_a_record_that_a_rollout_undo_brings_back_is_no_patch(cluster, api, namespace, running, force, undo, info):
    obj = running("Deployment")
    force(obj, labels(team="gpu"))
    eventually(lambda: "patchwork.kube/p" in api.list("apps/v1", "ReplicaSet", namespace)[0]["metadata"]["annotations"])
    undo(obj)
    api.apply(workload(namespace, kind="Deployment", image="vendor/agent:2"))
    roll_back_with_kubectl(cluster, obj, revisions=2)
    assert "patchwork.kube/p" in api.get(obj)["metadata"]["annotations"]
    assert info(**objects.target(obj))["objects"][0]["patches"] == []
    assert info(patched_only=True, namespace=namespace)["objects"] == []
    assert force(obj, labels(team="gpu"))["changed"]
    undo(obj)
    assert objects.values(api.get(obj)) == objects.values(obj)


def test_a_healthy_status_of_the_old_generation_does_not_end_the_wait(api, running, proxy, force):
    obj = running()

    def stale(request):
        if request.method == "GET" and proxy.writes:
            return 200, {**api.get(obj), "status": obj["status"]}
        return None

    proxy.rule = stale
    assert "has not seen the change" in force(obj, GOOD, wait=True, wait_timeout=1, host=proxy.url, fails=True)["msg"]


def test_a_daemon_set_that_matches_no_node_is_ready(running, force):
    result = force(running(), pod(nodeSelector={"no": "node"}), wait=True)
    assert result["result"]["status"]["desiredNumberScheduled"] == 0


def test_on_delete_returns_with_a_warning(running, force):
    result = force(running(), {"spec": {**BAD["spec"], "updateStrategy": {"type": "OnDelete"}}}, wait=True)
    assert "OnDelete" in result["warnings"][-1]


def test_a_revert_during_the_wait_names_who_did_it(api, namespace, running, proxy, force):
    obj = running()
    proxy.rule = lambda request: (
        api.apply(workload(namespace), force=True) and None
        if request.method == "GET" and images(api, namespace) > {"vendor/agent:1"}
        else None
    )
    result = force(obj, BAD, wait=True, host=proxy.url, fails=True)
    assert f"vendor reverted {CONTAINER}/image during the wait" in result["msg"]


def test_a_rollback_restores_the_original_and_names_the_stuck_pods(api, running, force):
    obj = running()
    result = force(obj, BAD, wait=True, wait_timeout=3, rollback_on_failure=True, fails=True)
    for words in ("no progress for 3 s", "Stuck pods: agent-", "ImagePullBackOff", "rolled back"):
        assert words in result["msg"]
    assert (result["changed"], result["objects"][0]["changes"]) == (True, [])
    assert state(api.get(obj)) == state(obj)


def test_a_rollback_returns_to_the_patchs_earlier_intent(api, running, force, undo):
    obj, earlier = running(), {"definition": {**GOOD, **labels(a="b")}, "remove": [f"{CONTAINER}/env/name=A"]}
    patched = force(obj, wait=True, **earlier)["result"]
    force(obj, {**BAD, **labels(c="d")}, wait=True, wait_timeout=1, rollback_on_failure=True, fails=True)
    assert objects.values(api.get(obj), records=False) == objects.values(patched, records=False)
    assert not force(obj, **earlier)["changed"]
    undo(obj)
    assert state(api.get(obj)) == state(obj)


def test_with_wait_the_first_failure_leaves_the_rest_untouched(api, namespace, running, force):
    first, second = running(name="first"), running(name="second")
    result = force(first, BAD, name=None, label_selectors=["tier=system"], wait=True, wait_timeout=1, fails=True)
    assert [(each["changed"], each["failed"]) for each in result["objects"]] == [(True, True), (False, False)]
    assert app_of(api.get(first))["image"] == "ours:bad"
    assert state(api.get(second)) == state(second)


def test_the_timeout_counts_only_time_without_progress(api, running, proxy, force):
    obj, updated = running(), itertools.count(1)

    def slow(request):
        if request.method != "GET" or not proxy.writes:
            return None
        time.sleep(0.3)
        live, count = api.get(obj), next(updated)
        status = {"desiredNumberScheduled": 5, "updatedNumberScheduled": count, "numberAvailable": count}
        return 200, {**live, "status": {**status, "observedGeneration": live["metadata"]["generation"]}}

    proxy.rule = slow
    assert force(obj, GOOD, wait=True, wait_timeout=1, host=proxy.url)["result"]["status"]["numberAvailable"] == 5


@pytest.mark.parametrize("fault", ["reset", "503", "stall"])
def test_a_wait_outlasts_an_outage(api, namespace, running, proxy, force, fault):
    obj, faults = running(), itertools.count()
    proxy.rule = lambda request: (
        fault if request.method == "GET" and proxy.writes and next(faults) < (1 if fault == "stall" else 7) else None
    )
    force(obj, GOOD, wait=True, host=proxy.url, request_timeout=3)
    assert images(api, namespace) == {"ours:good"}


@pytest.mark.parametrize("source", ["exec", "tokenFile", "token"])
def test_a_token_that_expires_during_a_wait_is_renewed_where_it_can_be(
    cluster, running, proxy, force, tmp_path, source
):
    obj, file, admin = running(), tmp_path / "token", cluster.tokens["admin"]
    file.write_text(f"{admin}\n")
    script = (
        "import json, sys; print(json.dumps({'apiVersion': 'client.authentication.k8s.io/v1', 'kind': 'ExecCredential',"
        "'status': {'token': open(sys.argv[1]).read().strip()}}))"
    )
    plugin = {
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": sys.executable,
        "args": ["-c", script, str(file)],
    }
    user = {source: {"exec": plugin, "tokenFile": str(file), "token": admin}[source]}

    def expire(request):
        if request.method == "GET" and proxy.writes and request.headers["Authorization"] == f"Bearer {admin}":
            file.write_text(cluster.tokens["other admin"])
            return 401, {"kind": "Status", "reason": "Unauthorized"}
        return None

    proxy.rule = expire
    result = force(obj, GOOD, wait=True, kubeconfig=cluster.config(user), host=proxy.url, fails=source == "token")
    assert result["changed"]
    assert source != "token" or "rejected the credentials" in result["msg"]


def test_other_kinds_wait_for_their_conditions(api, unique, proxy, patch):
    node = api.create(objects.node(unique))
    api.set_status(node, {"conditions": [{"type": "Ready", "status": "False", "reason": "Booting"}]})
    assert (
        "Ready condition is False (Booting)" in patch(node, labels(a="b"), wait=True, wait_timeout=0, fails=True)["msg"]
    )
    patch(node, labels(a="b"), wait_condition={"type": "Ready", "status": False, "reason": "Booting"})
    ready = {"conditions": [{"type": "Ready", "status": "True"}]}
    proxy.rule = lambda request: api.set_status(node, ready) and None if request.number == 4 else None
    assert (
        patch(node, labels(a="b"), wait=True, host=proxy.url)["result"]["status"]["conditions"][0]["status"] == "True"
    )
    api.delete(node)


def test_a_playbook_shows_the_rollouts_progress(running, play, namespace):
    options = {
        "patch_name": "p",
        **objects.target(running()),
        "definition": GOOD,
        "force_conflicts": True,
        "wait": True,
    }
    assert (
        f"DaemonSet {namespace}/agent: 2 of 2 pods updated, 2 available"
        in play([{"patchwork.kube.k8s_ssa_patch": options}]).output
    )
