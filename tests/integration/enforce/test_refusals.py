"""What enforce refuses. Nothing is written in any of these."""

import pytest

from tests.integration.enforce.steps import GROUP
from tests.support.objects import CONTAINER, POD, container, labels, pod_of, simple, workload

SERVICE = {"spec": {"ports": [{"port": 80}]}}


@pytest.fixture
def refused(proxy, enforce):
    def run(*arguments, **options):
        proxy.requests.clear()
        message = enforce(*arguments, host=proxy.url, fails=True, **options)["msg"]
        assert proxy.writes == []
        return message

    return run


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"remove": [f"{POD}/tolerations/0"]}, "the owner may put another item at position 0"),
        ({"definition": {"status": {"numberReady": 1}}, "subresource": "status"}, "subresource"),
        ({"definition": container(image="ours:1"), "force_conflicts": False}, f"{CONTAINER}/image is owned by vendor"),
        ({"definition": container("new", args=["--v"])}, "image: Required value"),
        ({"definition": container(resources={"limits": {"cpu": "1m1"}})}, "suffix. Change the patch"),
        ({"remove": [f"{CONTAINER}/imagePullPolicy"]}, "as the server fills in its default"),
        ({"definition": labels(tier="x"), "name": None, "label_selectors": ["tier!=x"]}, "also chooses its targets"),
        ({"definition": labels(a="b"), "name": "missing"}, "It does not exist"),
        ({"definition": labels(a="b"), "name": "missing", "if_missing": "create"}, "Create the object first"),
        ({"definition": container(image="ours:1"), "name": "missing", "if_missing": "skip"}, "before a target exists"),
    ],
)
def test_on_a_daemon_set(daemon_set, refused, options, words):
    assert words in refused(daemon_set, **options)


def test_on_other_kinds(api, namespace, refused):
    secret = api.create(simple("Secret", namespace))
    message = refused(secret, {"stringData": {"password": "hunter2"}})
    assert ("would show its values" in message, "hunter2" in message) == (True, False)
    settings = api.create(simple("ConfigMap", namespace, data={"file": "a: 1\n"}))
    assert "cannot parse text" in refused(
        settings, {"data": {"file": {"a": 2}}}, merge=[{"path": "/data/file", "format": "yaml"}]
    )
    service = api.create(simple("Service", namespace, **SERVICE))
    assert "also changes /spec/ports/port=80,protocol=TCP/nodePort" in refused(service, {"spec": {"type": "NodePort"}})
    assert "cannot follow that field" in refused(
        definition=labels(a="b"), kind="Pod", field_selectors=["status.phase=Running"]
    )


def test_every_item_of_a_list_whose_items_look_alike(api, namespace, refused):
    manifest = workload(namespace)
    pod_of(manifest)["tolerations"] = [
        {"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": each} for each in (1, 2)
    ]
    assert "do not tell them apart" in refused(api.apply(manifest), remove=[f"{POD}/tolerations/*/tolerationSeconds"])


def test_one_conflict_in_a_fleet_stops_all_of_it(api, namespace, refused):
    api.apply(simple("ConfigMap", namespace, "a", data={"other": "1"}))
    api.apply(simple("ConfigMap", namespace, "b", data={"level": "info"}))
    chosen = {"kind": "ConfigMap", "namespace": namespace, "all_objects": True, "force_conflicts": False}
    assert "1 of 2 targets failed" in refused(definition={"data": {"level": "debug"}}, **chosen)


def test_a_field_of_an_enforced_patch(api, namespace, unique, daemon_set, enforce, patch, undo, refused):
    enforce(daemon_set, container("*", imagePullPolicy="Always"))
    other = {"patch_name": f"{unique}-other"}
    for is_enforced in (True, False):
        message = refused(daemon_set, container(imagePullPolicy="Never"), enforce=is_enforced, **other)
        assert f"The enforced patch {unique} sets {POD}/containers/*/imagePullPolicy" in message
    wider = {"kind": "DaemonSet", "namespace": namespace, "all_objects": True}
    assert "is enforced on daemonsets with metadata.name=agent" in refused(definition=labels(a="b"), **wider)

    assert patch(daemon_set, container(workingDir="/ours"), **other)["changed"]
    assert undo(daemon_set)["warnings"] == []
    assert undo(daemon_set, **other)["result"]["spec"] == daemon_set["spec"]


@pytest.mark.parametrize(
    ("minor", "words"),
    [("31", "1.32 or later"), ("33", f"{GROUP}/v1alpha1=true"), ("35+", f"--runtime-config={GROUP}/v1beta1=true")],
)
def test_a_cluster_without_the_api(proxy, daemon_set, refused, minor, words):
    replies = {"/version": {"minor": minor}, f"/apis/{GROUP}": {"versions": [{"groupVersion": f"{GROUP}/v1"}]}}
    proxy.rule = lambda request: (200, replies[request.path]) if request.path in replies else None
    message = refused(daemon_set, labels(a="b"))
    assert words in message
    assert "on a schedule" in message


def test_replicas_warn_of_the_scale_subresource(api, namespace, enforce):
    deployment = api.apply(workload(namespace, kind="Deployment"))
    assert "scale subresource" in enforce(deployment, {"spec": {"replicas": 3}})["warnings"][0]
    api.patch(deployment, {"spec": {"replicas": 5}}, "autoscaler", "scale")
    assert api.get(deployment)["spec"]["replicas"] == 5
    assert api.patch(deployment, labels(a="b"))["spec"]["replicas"] == 3
