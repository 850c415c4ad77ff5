"""Enforced patches on objects that the real controller manager makes."""

import pytest

from tests.integration.enforce.steps import policies
from tests.support.api import eventually
from tests.support.control_plane import ControlPlane
from tests.support.objects import container, labels, workload

DEBUG = container(env=[{"name": "DEBUG", "value": "1"}])


@pytest.fixture(scope="module")
def cluster():
    with ControlPlane(dra=False, controllers="deployment,replicaset,serviceaccount") as started:
        yield started


@pytest.fixture
def replica_set(api, namespace):
    api.apply(workload(namespace, "web", "Deployment"))
    eventually(lambda: api.list("v1", "Pod", namespace))
    return api.list("apps/v1", "ReplicaSet", namespace)[0]


@pytest.mark.parametrize("definition", [DEBUG, labels(app="other")], ids=["template", "label"])
def test_what_a_deployment_knows_its_replica_sets_by(api, namespace, unique, replica_set, enforce, definition):
    by_name = enforce(replica_set, definition, fails=True)
    by_label = enforce(
        kind="ReplicaSet", namespace=namespace, label_selectors=["pod-template-hash"], definition=definition, fails=True
    )
    for result in (by_name, by_label):
        assert f"Enforce the patch on the Deployment {namespace}/web" in result["msg"]
    assert policies(api, unique) == []
    assert len(api.list("apps/v1", "ReplicaSet", namespace)) == 1


def test_replica_sets_that_a_deployment_may_make_later(namespace, enforce):
    result = enforce(kind="ReplicaSet", namespace=namespace, label_selectors=["app=web"], definition=DEBUG, fails=True)
    assert "Enforce the patch on the Deployment itself" in result["msg"]


def test_a_label_that_a_replica_set_selects_its_pods_by(namespace, replica_set, enforce):
    result = enforce(kind="Pod", namespace=namespace, all_objects=True, definition=labels(app="other"), fails=True)
    assert f"ReplicaSet {namespace}/{replica_set['metadata']['name']} recognises" in result["msg"]


def test_the_advice_works_and_other_labels_are_allowed(api, namespace, unique, replica_set, enforce):
    assert enforce(replica_set, labels(team="a"))["changed"]
    assert enforce(kind="Deployment", namespace=namespace, name="web", definition=DEBUG)["changed"]
    eventually(lambda: len(api.list("apps/v1", "ReplicaSet", namespace)) == 2)


def test_a_replica_set_without_a_controller(api, namespace, enforce):
    assert enforce(api.apply(workload(namespace, "alone", "ReplicaSet")), DEBUG)["changed"]
