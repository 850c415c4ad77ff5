"""Enforced patches of what only a new object can get, with the real controller manager."""

import contextlib

import pytest

from plugins.module_utils._tasks import k8s_ssa_patch_set, patch_scan
from tests.integration.enforce.steps import policies
from tests.support import objects
from tests.support.api import Refused, eventually
from tests.support.control_plane import ControlPlane
from tests.support.objects import labels, pod_of, workload
from tests.support.sets import forget_sets, statuses
from tests.support.tasks import run_task


@pytest.fixture(scope="module")
def cluster():
    with ControlPlane(dra=False, controllers="deployment,replicaset,job") as started:
        yield started


def short_lived(kind, namespace, name, **labels):
    spec = {
        "restartPolicy": "Never",
        "nodeSelector": {"os": "linux"},
        "containers": [{"name": "app", "image": "app:1"}],
    }
    version, spec = ("v1", spec) if kind == "Pod" else ("batch/v1", {"template": {"spec": spec}})
    return {
        "apiVersion": version,
        "kind": kind,
        "metadata": {"name": name, "namespace": namespace, "labels": labels},
        "spec": spec,
    }


def spec_of(obj):
    return obj["spec"] if obj["kind"] == "Pod" else pod_of(obj)


def pool(kind, namespace, name):
    """The options of a patch that sets a node selector and a label."""
    pod, path = {"nodeSelector": {"pool": name}}, "/spec" if kind == "Pod" else objects.POD
    definition = {**labels(team=name), **({"spec": pod} if kind == "Pod" else objects.pod(**pod))}
    targets = {"kind": kind, "namespace": namespace, "label_selectors": ["pick=yes"]}
    return {**targets, "definition": definition, "merge": [f"{path}/nodeSelector"]}


@pytest.mark.parametrize("kind", ["Pod", "Job"])
def test_new_objects_get_the_current_patch_and_older_ones_fail_nothing(
    api, namespace, unique, enforce, undo, described, kind
):
    def apply(name, **labels):
        stored = api.apply(short_lived(kind, namespace, name, **labels))
        return spec_of(stored)["nodeSelector"].get("pool"), stored["metadata"].get("labels", {}).get("team")

    def status(name):
        return described(short_lived(kind, namespace, name))["status"]

    apply("older", pick="yes"), apply("unlabelled")
    (warning,) = enforce(**pool(kind, namespace, "a"))["warnings"]
    assert all(words in warning for words in ("/older", "no update can change", "/nodeSelector/pool"))
    assert [apply(name, pick="yes") for name in ("older", "unlabelled", "new", "new")] == [(None, "a")] * 2 + [
        ("a", "a")
    ] * 2
    assert [status(name) for name in ("older", "unlabelled", "new")] == ["stale", "stale", "intact"]
    assert not enforce(**pool(kind, namespace, "a"))["changed"]
    assert [apply("leaves", **labels)[0] for labels in ({"pick": "yes"}, {}, {"other": "1"})] == ["a"] * 3

    enforce(**pool(kind, namespace, "b"))
    api.patch(short_lived(kind, namespace, "new"), labels(seen="yes"))
    assert (apply("newest", pick="yes"), status("new"), status("newest")) == (("b", "b"), "stale", "intact")

    undone = undo(kind=kind, namespace=namespace, label_selectors=["pick=yes"])
    listed = [each["name"] for each in undone["objects"] if "No update can change" in each["msg"]]
    for name, kept in {"older": None, "new": "a", "newest": "b", "leaves": "a"}.items():
        stored = api.get(short_lived(kind, namespace, name))
        assert (spec_of(stored)["nodeSelector"].get("pool"), name in listed) == (kept, bool(kept))
        assert ("team" in stored["metadata"]["labels"], objects.values(stored)["metadata"]["annotations"]) == (
            False,
            {},
        )
    assert policies(api, unique) == []


def test_a_pod_that_is_terminating_holds_nothing_up(api, namespace, enforce):
    leaving = short_lived("Pod", namespace, "leaving", pick="yes")
    leaving["metadata"]["finalizers"] = ["example.com/keep"]
    api.delete(api.apply(leaving))

    result = enforce(**pool("Pod", namespace, "a"))

    assert "being deleted" in result["objects"][0]["msg"]
    assert api.apply(short_lived("Pod", namespace, "new", pick="yes"))["spec"]["nodeSelector"]["pool"] == "a"


def test_a_set_and_the_report_call_an_older_pod_stale_and_prune_it(cluster, api, namespace, unique):
    def run_set(**options):
        return run_task(k8s_ssa_patch_set.TASK, cluster, name="s", inventory_namespace=namespace, **options)

    before = api.apply(short_lived("Pod", namespace, "older", pick="yes"))
    patches = [{"patch_name": unique, "enforce": True, "force_conflicts": True, **pool("Pod", namespace, "a")}]
    run_set(patches=patches)

    again = run_set(patches=patches)

    assert (statuses(again), again["changed"]) == ({unique: "stale"}, False)
    assert statuses(run_task(patch_scan.TASK, cluster, fails=None))[unique] == "stale"
    run_set(state="absent")
    assert (objects.state(api.get(before)), policies(api, unique)) == (objects.state(before), [])
    forget_sets(api)


def test_the_pods_of_a_deployment_get_an_enforced_priority_class(api, namespace, unique, enforce):
    options = {
        "kind": "Pod",
        "namespace": namespace,
        "all_objects": True,
        "definition": {"spec": {"priorityClassName": unique}},
    }
    assert "no PriorityClass with name" in enforce(**options, fails=True)["msg"]
    assert policies(api, unique) == []
    priority = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": unique}}
    api.create({**priority, "value": 77, "preemptionPolicy": "Never"})

    assert eventually(lambda: not enforce(**options, fails=None).get("failed"))

    api.apply(workload(namespace, "web", "Deployment"))
    (pod,) = eventually(lambda: api.list("v1", "Pod", namespace))
    assert [pod["spec"][field] for field in ("priorityClassName", "priority", "preemptionPolicy")] == [
        unique,
        77,
        "Never",
    ]
    assert api.patch(pod, labels(seen="yes"))["spec"] == pod["spec"]


def test_a_hooks_job_gets_a_volume_and_its_mount_when_it_comes(api, namespace, enforce):
    job = short_lived("Job", namespace, "hook")
    volume, mount = {"name": "ca", "configMap": {"name": "ca"}}, {"name": "ca", "mountPath": "/etc/ca"}

    enforce(
        job, objects.pod(volumes=[volume], containers=[{"name": "app", "volumeMounts": [mount]}]), if_missing="skip"
    )

    api.create(job)
    (pod,) = eventually(lambda: api.list("v1", "Pod", namespace))
    assert (pod["spec"]["volumes"][0]["configMap"]["name"], pod["spec"]["containers"][0]["volumeMounts"]) == (
        "ca",
        [mount],
    )


def test_a_mount_of_the_owners_volume_cannot_be_tried_before_the_job_comes(api, namespace, enforce):
    job, mount = short_lived("Job", namespace, "hook"), {"name": "theirs", "mountPath": "/data"}
    pod_of(job)["volumes"] = [{"name": "theirs", "emptyDir": {}}]

    result = enforce(job, objects.container(volumeMounts=[mount]), if_missing="skip")

    assert "could not be tried" in result["warnings"][0]
    created = eventually(
        lambda: objects.app_of(api.request("POST", f"{api.path(job, named=False)}?dryRun=All", job)).get("volumeMounts")
    )
    assert created == [mount]


def test_a_policy_that_stops_new_objects_is_taken_back(api, namespace, unique, enforce, monkeypatch):
    """Without what is known of the Priority plugin, only a create through the policy shows the harm."""
    monkeypatch.setattr("plugins.module_utils._patch.policy.compiler.Compiler._drop_derived", lambda *_any: '""')
    options = {"kind": "Pod", "namespace": namespace, "all_objects": True}
    options["definition"] = {"spec": {"priorityClassName": "system-node-critical"}}

    def is_taken(pod):
        with contextlib.suppress(Refused):
            return api.apply(pod)

    for name in ("with no target", "with a target"):
        assert "no new Pod could be made with it" in enforce(**options, fails=True)["msg"], name
        assert policies(api, unique) == []
        eventually(lambda: is_taken(short_lived("Pod", namespace, "older")))


@pytest.mark.parametrize(
    "change", [{"definition": labels(app="ours")}, {"remove": ["/metadata/labels/app"]}], ids=["set", "remove"]
)
def test_a_label_that_a_later_controller_selects_makes_no_loop(api, namespace, enforce, described, change):
    enforce(kind="Pod", namespace=namespace, all_objects=True, **change)
    assert "x" not in api.apply(short_lived("Pod", namespace, "bare", app="x"))["metadata"].get("labels", {}).values()

    deployment = api.apply(workload(namespace, "web", "Deployment"))

    eventually(lambda: api.get(deployment)["status"].get("updatedReplicas"))
    (pod,) = (each for each in api.list("v1", "Pod", namespace) if each["metadata"]["name"] != "bare")
    assert (api.patch(pod, labels(seen="yes"))["metadata"]["labels"]["app"], described(pod)["status"]) == (
        "web",
        "stale",
    )


def test_an_immutable_config_map_that_gets_the_label_keeps_its_data(api, namespace, enforce, undo, described):
    def apply(name, **labels):
        manifest = objects.simple("ConfigMap", namespace, name, data={"level": "info"}, immutable=name != "plain")
        return api.apply({**manifest, "metadata": {**manifest["metadata"], "labels": labels}})

    targets = {"kind": "ConfigMap", "namespace": namespace, "label_selectors": ["pick=yes"]}
    apply("older"), apply("plain", pick="yes")
    enforce(**targets, definition={"data": {"level": "debug"}})

    stored = [apply(name, pick="yes") for name in ("older", "new", "new", "plain")]

    assert [each["data"]["level"] for each in stored] == ["info", "debug", "debug", "debug"]
    assert [described(each)["status"] for each in stored] == ["stale", "intact", "intact", "intact"]
    undo(**targets)
    assert [api.get(each)["data"]["level"] for each in stored] == ["info", "debug", "debug", "info"]
