"""A policy fails no write that would have succeeded, and holds on every way to its object."""

import copy
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.integration.enforce.steps import NOTE
from tests.support import objects
from tests.support.api import eventually
from tests.support.built_in_kinds import METRIC, manifests
from tests.support.objects import POD, app_of, container, labels, pod, pod_of, version, workload


def built_in(kind, namespace):
    return copy.deepcopy(next(each for each in manifests(namespace) if each["kind"] == kind))


CLAIMS = [{"metadata": {"name": "data"}, "spec": {"storageClassName": "fast"}}]


@pytest.mark.parametrize(
    ("kind", "options", "field", "instead"),
    [
        (
            "StatefulSet",
            {"definition": {"spec": {"volumeClaimTemplates": CLAIMS}}},
            "/spec/volumeClaimTemplates",
            "chart",
        ),
        ("Deployment", {"remove": ["/spec/selector/matchLabels/a"]}, "/spec/selector/matchLabels/a", "chart"),
        (
            "PersistentVolumeClaim",
            {"definition": {"spec": {"storageClassName": "a"}}},
            "/spec/storageClassName",
            "chart",
        ),
        ("ConfigMap", {"definition": {"immutable": True}}, "/immutable", "chart"),
        (
            "Pod",
            {"definition": {"spec": {"runtimeClassName": "kata"}}},
            "/spec/runtimeClassName",
            "template of the Deployment",
        ),
        (
            "Pod",
            {"definition": {"spec": {"automountServiceAccountToken": False}}},
            "/spec/automount",
            "template of the",
        ),
        ("Pod", {"remove": ["/spec/volumes/*"]}, "/spec/volumes/*", "template of the"),
        ("Pod", {"definition": labels(**{"pod-template-hash": "a"})}, "pod-template-hash", "on the Deployment"),
        (
            "HorizontalPodAutoscaler",
            {"api_version": "autoscaling/v1", "definition": {"spec": {"targetCPUUtilizationPercentage": 5}}},
            "as autoscaling/v2 has that in another form",
            "chart",
        ),
        (
            "HorizontalPodAutoscaler",
            {"api_version": "autoscaling/v2", "definition": {"spec": {"metrics": [METRIC]}}},
            "as autoscaling/v1 has that in another form",
            "chart",
        ),
        ("ValidatingAdmissionPolicy", {"definition": labels(a="b")}, "no policy acts on that kind", "on a schedule"),
    ],
)
def test_a_refusal_names_the_field_and_what_to_patch_instead(proxy, enforce, kind, options, field, instead):
    message = enforce(kind=kind, label_selectors=["pick=yes"], host=proxy.url, fails=True, **options)["msg"]
    assert (field in message, instead in message, proxy.writes) == (True, True, []), message


def test_a_custom_resources_own_rules_and_unions(api, namespace, unique, enforce, described):
    text = {"type": "string"}
    fixed = {**text, "x-kubernetes-validations": [{"rule": "self == oldSelf"}]}
    source = {
        "type": "object",
        "properties": {"url": text, "path": text},
        "oneOf": [{"required": [it]} for it in ("url", "path")],
    }
    spec = {"type": "object", "properties": {"zone": fixed, "disk": text, "size": text, "source": source}}
    spec["x-kubernetes-validations"] = [{"rule": "!has(oldSelf.disk) || self.disk == oldSelf.disk"}]
    served = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}},
    }
    group = f"{unique}.example.com"
    versions = [served, {**served, "name": "v1beta1", "storage": False}]
    api.define(
        definition := {
            **objects.WIDGETS,
            "metadata": {"name": f"widgets.{group}"},
            "spec": {**objects.WIDGETS["spec"], "group": group, "versions": versions},
        }
    )
    widget = {**objects.widget(namespace), "apiVersion": f"{group}/v1", "spec": {"zone": "a", "source": {"url": "a"}}}
    api.apply(widget)
    eventually(
        lambda: "/spec/zone, as the server limits" in enforce(widget, {"spec": {"zone": "a"}}, fails=True)["msg"]
    )
    assert "/spec/disk, as the server limits" in enforce(widget, {"spec": {"disk": "b"}}, fails=True)["msg"]

    enforce(widget, {"spec": {"size": "L", "source": {"url": "ours"}}})

    written = api.apply(
        {**widget, "apiVersion": f"{group}/v1beta1", "spec": {"zone": "a", "size": "S", "source": {"path": "p"}}}
    )
    assert (written["spec"], described(widget)["status"]) == (
        {"zone": "a", "size": "L", "source": {"path": "p"}},
        "stale",
    )
    api.delete(definition)


def volume(**source):
    return lambda obj: pod_of(obj).update(volumes=[{"name": "data", **source}])


def app(**fields):
    return lambda obj: app_of(obj).update(fields)


def strategy(**fields):
    return lambda obj: obj["spec"].update(strategy=fields)


OBSTACLES = {
    "volume": (
        volume(emptyDir={}),
        pod(volumes=[{"name": "data", "emptyDir": {"sizeLimit": "1Gi"}}]),
        volume(persistentVolumeClaim={"claimName": "c"}),
    ),
    "probe": (
        app(livenessProbe={"httpGet": {"port": 1}}),
        container(livenessProbe={"httpGet": {"port": 2}}),
        app(livenessProbe={"exec": {"command": ["true"]}}),
    ),
    "part of a probe": (
        app(livenessProbe={"httpGet": {"port": 1}}),
        container(livenessProbe={"httpGet": {"path": "/ours"}}),
        app(livenessProbe={"grpc": {"port": 1}}),
    ),
    "profile": (
        app(securityContext={"seccompProfile": {"type": "Unconfined"}}),
        container(securityContext={"seccompProfile": {"type": "RuntimeDefault"}}),
        app(securityContext={"seccompProfile": {"type": "Localhost", "localhostProfile": "p"}}),
    ),
    "strategy": (
        strategy(type="RollingUpdate", rollingUpdate={"maxSurge": 1, "maxUnavailable": 1}),
        {"spec": {"strategy": {"rollingUpdate": {"maxSurge": 2}}}},
        strategy(type="Recreate"),
    ),
    "limit": (
        app(resources={}),
        container(resources={"requests": {"memory": "1Gi"}}),
        app(resources={"limits": {"memory": "512Mi"}}),
    ),
}


@pytest.mark.parametrize("verb", ["apply", "update"])
def test_the_policy_steps_aside_where_the_owner_has_made_another_choice(api, namespace, enforce, undo, described, verb):
    def run(name):
        first, definition, then = OBSTACLES[name]
        name, patch_name = name.replace(" ", "-"), {"patch_name": f"{namespace}-{name.replace(' ', '-')}"}

        def write(choice):
            pair = [workload(namespace, name, "Deployment") for _each in range(2)]
            pair[1]["metadata"]["name"] += "-twin"
            for each in pair:
                choice(each)
            return [(api.apply if verb == "apply" or not api.get(each) else api.update)(each) for each in pair]

        def status():
            return described(obj, **patch_name)["status"]

        obj, _twin = write(first)
        patched = enforce(obj, definition, **patch_name)["result"]

        obj, twin = write(then)
        assert (obj["spec"], status()) == (twin["spec"], "stale"), name
        assert version(write(then)[0]) == version(obj), name
        assert enforce(obj, definition, reason="It is still wanted.", **patch_name)["result"]["spec"] == twin["spec"]
        obj, twin = write(first)
        assert (obj["spec"], status()) == (patched["spec"], "intact"), name
        assert undo(obj, **patch_name)["result"]["spec"] == twin["spec"], name

    with ThreadPoolExecutor(len(OBSTACLES)) as threads:
        list(threads.map(run, OBSTACLES))


def test_a_daemon_set_may_keep_its_rolling_update_beside_another_strategy(api, namespace, daemon_set, enforce):
    enforce(daemon_set, {"spec": {"updateStrategy": {"type": "OnDelete"}}})
    assert api.update(workload(namespace))["spec"]["updateStrategy"]["type"] == "OnDelete"


def test_a_template_label_that_a_later_workload_selects(api, namespace, enforce, described):
    first = api.apply(workload(namespace))
    enforce(
        kind="DaemonSet", namespace=namespace, all_objects=True, definition={"spec": {"template": labels(zone="ours")}}
    )
    later = workload(namespace, "later")
    later["spec"]["selector"]["matchLabels"]["zone"] = later["spec"]["template"]["metadata"]["labels"]["zone"] = "b"

    assert [described(each)["status"] for each in (first, api.apply(later))] == ["intact", "stale"]


def test_a_new_init_container_goes_where_the_definition_has_it(api, namespace, enforce):
    manifest = workload(namespace)
    pod_of(manifest)["initContainers"] = [{"name": name, "image": "theirs:1", "env": [{"name": "A"}]} for name in "ab"]
    definition = pod(initContainers=[{"name": "ours", "image": "ours:1"}, {"name": "b"}])

    patched = enforce(api.apply(manifest), definition, remove=[f"{POD}/initContainers/name=b/env"])["result"]
    api.delete(manifest)

    for obj in (patched, api.apply(manifest), api.update(manifest)):
        assert [each["name"] for each in pod_of(obj)["initContainers"]] == ["a", "ours", "b"]


def test_a_field_that_both_versions_have_holds_in_both(api, namespace, enforce, undo):
    scaler = built_in("HorizontalPodAutoscaler", namespace)
    api.apply(scaler)
    enforce({**scaler, "apiVersion": "autoscaling/v1"}, {"spec": {"maxReplicas": 9}})

    assert api.apply({**scaler, "spec": {**scaler["spec"], "maxReplicas": 6}})["spec"]["maxReplicas"] == 9
    assert undo(scaler)["result"]["spec"]["maxReplicas"] == 6


def test_a_nodes_label_holds_in_a_write_to_its_status(api, unique, enforce, undo):
    node = api.apply(objects.node(unique))
    enforce(node, {**labels(zone="ours"), "spec": {"unschedulable": True}})

    written = api.patch(node, {**labels(zone="b"), "spec": {"unschedulable": None}}, "kubelet", "status")

    assert (written["metadata"]["labels"], written["spec"]["unschedulable"]) == ({"zone": "ours"}, True)
    assert version(
        api.patch(node, {"metadata": {"annotations": {NOTE + unique: None}}}, "kubelet", "status")
    ) == version(written)
    undone = undo(node)["result"]
    assert (undone["metadata"]["labels"], undone["spec"]) == ({"zone": "b"}, node["spec"])
    api.delete(node)


def test_a_selector_on_a_webhook_configuration(api, namespace, enforce, undo):
    manifest = built_in("ValidatingWebhookConfiguration", namespace)
    before, selector = api.apply(manifest), {"matchLabels": {"checked": "yes"}}
    enforce(before, {"webhooks": [{"name": manifest["webhooks"][0]["name"], "namespaceSelector": selector}]})

    assert (
        api.update({**before, "metadata": api.get(before)["metadata"]})["webhooks"][0]["namespaceSelector"] == selector
    )
    assert undo(before)["result"]["webhooks"] == before["webhooks"]
    api.delete(before)


def test_one_patch_name_on_two_ranges_and_a_value_that_stays_in_range(api, namespace, enforce, undo):
    def apply(name, tier):
        return api.apply(
            {
                **objects.simple("ConfigMap", namespace, name),
                "metadata": {"name": name, "namespace": namespace, "labels": {"tier": tier}},
            }
        )["metadata"]["labels"]

    apply("high", "5"), apply("low", "1")
    targets = {"kind": "ConfigMap", "namespace": namespace}
    enforce(**targets, label_selectors=["tier>3"], definition=labels(tier="6"))
    enforce(**targets, label_selectors=["tier<3"], definition=labels(small="yes"))

    assert [apply("high", "5"), apply("low", "1")] == [{"tier": "6"}, {"tier": "1", "small": "yes"}]
    assert "already" in enforce(**targets, label_selectors=["tier>6"], definition=labels(a="b"), fails=True)["msg"]
    undo(**targets, all_objects=True)
    assert apply("high", "5") == {"tier": "5"}
