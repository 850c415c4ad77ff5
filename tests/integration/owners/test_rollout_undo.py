"""`kubectl rollout undo` takes a Deployment's records away, with the real controller manager."""

import json

import pytest

from tests.support import objects
from tests.support.api import eventually
from tests.support.control_plane import ControlPlane
from tests.support.playbooks import run_playbook


@pytest.fixture(scope="module")
def cluster():
    with ControlPlane(dra=False, controllers="deployment") as started:
        yield started


def wait_for_revision(api, obj, number):
    eventually(
        lambda: api.get(obj)["metadata"].get("annotations", {}).get("deployment.kubernetes.io/revision") == number
    )


@pytest.fixture
def original(cluster, api, namespace, force):
    """A Deployment as it was before a patch of its image and strategy, and a rollout back to that revision."""
    obj = api.apply(objects.workload(namespace, "web", "Deployment"))
    wait_for_revision(api, obj, "1")
    definition = objects.container(image="ours:1")
    definition["spec"]["strategy"] = {"type": "Recreate"}
    force(obj, definition, remove=["/spec/strategy/rollingUpdate"], patch_name="p")
    wait_for_revision(api, obj, "2")
    cluster.kubectl("rollout", "undo", "deployment/web", "--namespace", namespace)
    wait_for_revision(api, obj, "3")
    assert "patchwork.kube/p" not in api.get(obj)["metadata"]["annotations"]
    return obj


def test_the_record_is_found_on_the_replica_set(api, original, undo):
    undo(original, patch_name="p")

    assert objects.values(api.get(original)) == objects.values(original)
    assert [manager for manager, _operation in objects.owners(api.get(original)) if "patchwork" in manager] == []


def test_without_that_replica_set_undo_fails_and_release_works(api, namespace, original, patch, undo):
    for replica_set in api.list("apps/v1", "ReplicaSet", namespace):
        if objects.app_of(replica_set)["image"] == "ours:1":
            api.delete(replica_set)

    assert "state: released" in undo(original, patch_name="p", fails=True)["msg"]

    assert patch(original, patch_name="p", state="released")["result"]["spec"]["strategy"] == {"type": "Recreate"}


def test_a_sets_patches_make_one_replica_set_which_has_all_their_records(cluster, api, namespace):
    def run(playbook, **answers):
        answers = json.dumps({"inventory_namespace": namespace, **answers})
        run_playbook(f"patchwork.kube.{playbook}", "-e", answers, env={"KUBECONFIG": cluster.kubeconfig})

    obj = api.apply(objects.workload(namespace, "web", "Deployment"))
    wait_for_revision(api, obj, "1")
    patches = [
        {"patch_name": name, **objects.target(obj), "definition": objects.container(env=[{"name": name, "value": "1"}])}
        for name in ("one", "two", "three")
    ]
    for patch in patches:
        patch["definition"].update(objects.labels(**{patch["patch_name"]: "yes"}))

    run("patch_set", set_name="platform", patches=patches)

    wait_for_revision(api, obj, "2")
    run("patch_report", fail_on_drift=True)
    assert len(api.list("apps/v1", "ReplicaSet", namespace)) == 2
    cluster.kubectl("rollout", "undo", "deployment/web", "--namespace", namespace)
    wait_for_revision(api, obj, "3")
    run("patch_set", set_name="platform", state="absent")
    assert objects.values(api.get(obj)) == objects.values(obj)
