"""An enforced patch reaches the containers that a webhook injects after it."""

import jsonpatch
import pytest

from tests.integration.enforce.steps import policies
from tests.support.api import eventually
from tests.support.objects import POD, container, labels, pod_of, simple, values, workload
from tests.support.webhooks import mutating_webhook

PROXY = {"name": "proxy", "image": "mesh:1", "imagePullPolicy": "Never"}
OURS = {"imagePullPolicy": "Always", "env": [{"name": "OURS", "value": "1"}]}


def spec_of(obj):
    return obj["spec"] if obj["kind"] == "Pod" else pod_of(obj)


def patched_containers(obj):
    is_patched = (
        each["imagePullPolicy"] == "Always" and OURS["env"][0] in each["env"] for each in spec_of(obj)["containers"]
    )
    return [each["name"] for each, has_it in zip(spec_of(obj)["containers"], is_patched, strict=True) if has_it]


@pytest.fixture(autouse=True)
def _injector(cluster, api, namespace):
    def operations(obj, _is_dry_run):
        has_proxy = any(each["name"] == "proxy" for each in spec_of(obj)["containers"])
        path = f"{'/spec' if obj['kind'] == 'Pod' else POD}/containers/0"
        return [] if has_proxy else [{"op": "add", "path": path, "value": PROXY}]

    with mutating_webhook(cluster, namespace, ["daemonsets", "pods"], operations):
        eventually(lambda: len(pod_of(api.apply(workload(namespace, "first")))["containers"]) == 3)
        yield


@pytest.mark.parametrize("verb", ["apply", "update"])
def test_every_container_of_a_workload(api, namespace, unique, enforce, undo, described, verb):
    targets = {"kind": "DaemonSet", "namespace": namespace, "label_selectors": ["app in (first,agent)"]}
    enforce(**targets, definition={**container("*", **OURS), **labels(team="a")})
    manifest, twin = workload(namespace), api.apply(workload(namespace, "twin"))

    created = api.apply(manifest) if verb == "apply" else api.create(manifest)

    assert patched_containers(created) == ["proxy", "app", "sidecar"]
    assert [jsonpatch.make_patch(created, getattr(api, verb)(manifest)).patch for _repeat in range(2)] == [[], []]
    pod_of(manifest)["containers"].append({"name": "more", "image": "more:1", "imagePullPolicy": "Never"})
    assert sorted(patched_containers(getattr(api, verb)(manifest))) == ["app", "more", "proxy", "sidecar"]
    found = described(created)
    held_back = {each["field"].split("=")[1].split("/")[0]: each["value"] for each in found["held_back"]}
    assert (found["status"], held_back) == (
        "intact",
        {"proxy": "Never", "more": "Never", "app": "IfNotPresent", "sidecar": "IfNotPresent"},
    )
    undo(**targets)
    assert (pod_of(api.get(created))["containers"][:3], policies(api, unique)) == (pod_of(twin)["containers"], [])


@pytest.mark.parametrize(("name", "patched"), [("*", ["proxy", "app"]), ("proxy", ["proxy"])])
def test_a_new_pod(api, namespace, enforce, described, name, patched):
    enforce(
        kind="Pod", namespace=namespace, all_objects=True, definition={"spec": {"containers": [{"name": name, **OURS}]}}
    )

    pod = api.create(simple("Pod", namespace, spec={"containers": [{"name": "app", "image": "app:1"}]}))

    assert (patched_containers(pod), described(pod)["status"]) == (patched, "intact")
    assert values(api.patch(pod, labels(seen="yes")))["spec"] == pod["spec"]


def test_a_late_policy_that_is_gone_is_missing_and_made_again(api, namespace, unique, enforce, described):
    obj = enforce(workload(namespace, "first"), container("*", **OURS))["result"]
    api.delete(next(each for each in policies(api, unique) if each["metadata"]["name"].endswith("-late")))

    assert described(obj)["status"] == "missing"
    assert enforce(obj, container("*", **OURS))["changed"]
    assert (described(obj)["status"], len(policies(api, unique))) == ("intact", 4)
