"""`kubectl rollout undo` takes a Deployment's records away, with the real controller manager."""

import pytest

from tests.support import objects
from tests.support.api import eventually
from tests.support.control_plane import ControlPlane


@pytest.fixture(scope="module")
def cluster():
    with ControlPlane(dra=False, controllers="deployment") as started:
        yield started


@pytest.fixture
def original(cluster, api, namespace, force):
    """A Deployment as it was before a patch of its image and strategy, and a rollout back to that revision."""

    def wait_for_revision(number):
        eventually(
            lambda: api.get(obj)["metadata"].get("annotations", {}).get("deployment.kubernetes.io/revision") == number
        )

    obj = api.apply(objects.workload(namespace, "web", "Deployment"))
    wait_for_revision("1")
    definition = objects.container(image="ours:1")
    definition["spec"]["strategy"] = {"type": "Recreate"}
    force(obj, definition, remove=["/spec/strategy/rollingUpdate"], patch_name="p")
    wait_for_revision("2")
    cluster.kubectl("rollout", "undo", "deployment/web", "--namespace", namespace)
    wait_for_revision("3")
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
