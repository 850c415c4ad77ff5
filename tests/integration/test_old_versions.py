"""Conversions against servers that serve both versions, and the resource_slice role on every release from 1.30."""

import itertools

import pytest

from plugins.module_utils._convert.kinds import convert
from plugins.module_utils._tasks.k8s_ssa_patch import TASK
from tests.integration.roles.objects import GROUP, daemon_set, gpu, pod_of, resource_slice, runtime_class, settled
from tests.integration.roles.steps import role, run_steps
from tests.support import dra
from tests.support.control_plane import ControlPlane
from tests.support.tasks import run_task

DRIVER, ALPHA2 = "old.example.com", f"{GROUP}/v1alpha2"
CLASS_FIELDS = {
    "overhead": {"podFixed": {"cpu": "250m"}},
    "scheduling": {"nodeSelector": {"a": "b"}, "tolerations": [{"key": "c", "operator": "Exists"}]},
}
NAMED_GPU = [
    {"name": "model", "string": "a1"},
    {"name": "firmware", "version": "1.0.0"},
    {"name": "memory", "quantity": "80Gi"},
]
PARTITION = gpu(
    "gpu-0",
    nodeName="node-a",
    taints=[{"key": "a", "effect": "NoSchedule", "timeAdded": "2025-01-01T00:00:00Z"}],
    consumesCounters=[{"counterSet": "card", "counters": {"memory": {"value": "1Gi"}}}],
)


def old(kind, name, namespace=None, **fields):
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": ALPHA2, "kind": kind, "metadata": metadata, **fields}


REPLACED = {
    "ResourceClaim of later versions": old("ResourceClaim", "a", "default", spec={"resourceClassName": "a"}),
    "ResourceClaimTemplate of later": old(
        "ResourceClaimTemplate", "a", "default", spec={"spec": {"resourceClassName": "a"}}
    ),
    "DeviceClass": old("ResourceClass", "a", driverName=DRIVER),
    "allocation from ResourceSlices": old("PodSchedulingContext", "a", "default", spec={"potentialNodes": ["a"]}),
}


def body_of(obj):
    return {key: value for key, value in obj.items() if key not in ("apiVersion", "kind", "metadata", "status")}


def assert_converts_as_the_server_does(api, obj, pairs):
    for source, target in pairs:
        written, served = (body_of(api.get({**obj, "apiVersion": version})) for version in (source, target))
        assert convert(obj["kind"], source, [target], written, []) == (target, served, []), f"{source} to {target}"


def assert_slices_convert(api, *versions, **device):
    spec = {
        "driver": "oracle.example.com",
        "pool": {"name": "rack", "generation": 3, "resourceSliceCount": 1},
        "perDeviceNodeSelection": True,
        "sharedCounters": [{"name": "card", "counters": {"memory": {"value": "2Gi"}}}],
        "devices": [{**PARTITION, **device}, {"name": "bare", "allNodes": True}],
    }
    obj = api.create({**resource_slice("oracle", "", "", [], version=versions[0]), "spec": spec})
    assert obj["spec"] == spec
    assert_converts_as_the_server_does(api, obj, itertools.permutations((f"{GROUP}/{v}" for v in versions), 2))


def published(version):
    """One slice with two GPUs, written as a driver for that version would write it."""
    names = ("gpu-0", "gpu-1")
    if version == "v1alpha2":
        instances = [{"name": name, "attributes": NAMED_GPU} for name in names]
        return old(
            "ResourceSlice", "gpus", nodeName="node-a", driverName=DRIVER, namedResources={"instances": instances}
        )
    devices = [gpu(name) for name in names]
    if version in ("v1alpha3", "v1beta1"):
        sizes = {"memory": "80Gi" if version == "v1alpha3" else {"value": "80Gi"}}
        devices = [
            {"name": item["name"], "basic": {"attributes": item["attributes"], "capacity": sizes}} for item in devices
        ]
    return resource_slice("gpus", DRIVER, "node-a", devices, version=version)


def assert_the_role_works(cluster, folder, version, has_rules=False):
    original = cluster.api.create(published(version), "driver")
    target = {"patch_name": "tune", "driver": DRIVER, "pool_name": "node-a", "force_conflicts": True}
    edit = {"name": "gpu-1", "attributes": {"firmware": "1.1.0", "cores": 8}, "capacity": {"memory": "40Gi"}}
    count = {"name": "Count", "patchwork.kube.dra_pool_status": {"driver": DRIVER, "devices": True}}
    calls = {
        "taint": [role("resource_slice", **target, labels={"a": "b"}, taints=[{"key": "repair"}]), count],
        "untaint": role("resource_slice", **target, state="absent", taints=[{"key": "repair"}]),
        "edit": [role("resource_slice", **target, devices=[edit]), count],
        "repeat": role("resource_slice", **target, devices=[edit]),
        "less": [role("resource_slice", **target, devices=[{"name": "gpu-1", "attributes": {"cores": 4}}]), count],
        "undo": role("resource_slice", **target, state="absent"),
    }
    watch = {"slice": cluster.api.path(original)}
    steps, _output = run_steps(cluster, folder, calls, watch, failing=[] if has_rules else ["taint"])

    def devices(name):
        (pool,) = steps[name].results["Count"]["pools"]
        assert pool["available_devices"] == 2
        return [{**device["attributes"], **device["capacity"]} for device in pool["devices"]]

    if has_rules:
        assert steps["taint"].results["Count"]["summary"]["unavailable_devices"] == 2
    else:
        assert "needs DeviceTaintRule, which this cluster does not have" in steps["taint"].error
        assert f"and this is {cluster.release}." in steps["taint"].error
        assert steps["taint"].objects["slice"] == original
    untouched = {"model": "a1", "firmware": "1.0.0", "memory": "80Gi"}
    assert devices("edit") == [untouched, {"model": "a1", "firmware": "1.1.0", "memory": "40Gi", "cores": 8}]
    assert not steps["repeat"].changed
    assert devices("less") == [untouched, {**untouched, "cores": 4}]
    restored, expected = settled(steps["undo"].objects["slice"]), settled(original)
    if version == "v1alpha2":
        # 1.30 gives the instances to whoever updates the slice, even for a label.
        del restored["metadata"]["managedFields"], expected["metadata"]["managedFields"]
    assert restored == expected


def test_daemon_sets_and_runtime_classes_convert_as_1_17_converts_them():
    versions = ["node.k8s.io/v1alpha1", "node.k8s.io/v1beta1"]
    with ControlPlane("1.17", apis=["apps/v1beta2", versions[0]], gates=["PodOverhead"]) as cluster:
        agent = cluster.api.create({**daemon_set("agent", "default"), "apiVersion": "apps/v1beta2"})
        assert_converts_as_the_server_does(cluster.api, agent, [("apps/v1beta2", "apps/v1")])
        spec = {"runtimeHandler": "kata", **CLASS_FIELDS}
        kata = cluster.api.create(runtime_class("kata", apiVersion=versions[0], spec=spec))
        assert kata["spec"] == spec
        assert_converts_as_the_server_does(cluster.api, kata, [versions])


def test_1_30_has_its_own_kinds_patched_and_the_role_works(tmp_path):
    with ControlPlane("1.30") as cluster:
        for obj in REPLACED.values():
            original = cluster.api.create(obj)
            target = {"patch_name": "p", "api_version": ALPHA2, "kind": obj["kind"], **obj["metadata"]}
            patched = run_task(TASK, cluster, **target, definition={"metadata": {"labels": {"a": "b"}}})
            assert (cluster.api.get(obj)["metadata"]["labels"], patched["warnings"]) == ({"a": "b"}, [])
            run_task(TASK, cluster, **target, state="absent")
            assert settled(cluster.api.get(obj)) == settled(original)
        claim = {**REPLACED["ResourceClaim of later versions"], "spec": {"resourceClassName": "b"}}
        refused = run_task(TASK, cluster, patch_name="p", definition=claim, force_conflicts=True, fails=True)
        assert "delete the claim and recreate it" in refused["msg"]
        assert_the_role_works(cluster, tmp_path, "v1alpha2")


@pytest.mark.parametrize(("release", "version"), [("1.31", "v1alpha3"), ("1.32", "v1beta1")])
def test_the_role_works_before_taint_rules(release, version, tmp_path):
    with ControlPlane(release) as cluster:
        assert_the_role_works(cluster, tmp_path, version)


def test_slices_convert_as_1_33_converts_them_and_the_role_works(tmp_path):
    with ControlPlane("1.33") as cluster:
        assert_slices_convert(cluster.api, "v1beta2", "v1beta1", "v1alpha3")
        assert_the_role_works(cluster, tmp_path, "v1beta2", has_rules=True)


def test_slices_convert_as_1_34_converts_them():
    with ControlPlane(apis=[f"{GROUP}/v1beta1", f"{GROUP}/v1beta2"]) as cluster:
        assert_slices_convert(cluster.api, "v1", "v1beta2", "v1beta1", allowMultipleAllocations=True)
        versions = list(itertools.permutations((f"{GROUP}/{version}" for version in ("v1", "v1beta2", "v1beta1")), 2))
        for made in (dra.device_class(), claim_template(dra.request("gpu", 2, "true"))):
            assert_converts_as_the_server_does(cluster.api, cluster.api.create(made), versions)
        choice = claim_template(dra.first_available("gpu", dra.request("big"), dra.request("small", 2)), name="choice")
        from_beta1 = [pair for pair in versions if not pair[1].endswith("v1beta1")]
        assert_converts_as_the_server_does(cluster.api, cluster.api.create(choice), from_beta1)


def claim_template(request, name="gpus", namespace="default"):
    metadata, spec = {"name": name, "namespace": namespace}, {"spec": {"devices": {"requests": [request]}}}
    return {"apiVersion": f"{GROUP}/v1", "kind": "ResourceClaimTemplate", "metadata": metadata, "spec": spec}


@pytest.mark.parametrize("version", ["v1alpha3", "v1beta1", "v1beta2"])
def test_a_class_a_template_and_a_rule_are_made_from_a_version_that_is_not_served(cluster, api, namespace, version):
    request = dra.request("gpu", 2)
    as_then = request if version == "v1beta2" else {"name": "gpu", **request["exactly"]}
    rule = dra.taint_rule(namespace, driver=namespace)
    pairs = [
        (dra.device_class(namespace), {"apiVersion": f"{GROUP}/{version}"}),
        (
            claim_template(request, namespace=namespace),
            {"apiVersion": f"{GROUP}/{version}", "spec": claim_template(as_then)["spec"]},
        ),
        (rule, {"apiVersion": f"{GROUP}/{'v1beta2' if version == 'v1beta2' else 'v1'}"}),
    ]
    for current, old_spelling in pairs:
        arguments = {"patch_name": "p", "definition": {**current, **old_spelling}, "if_missing": "create"}
        assert old_spelling["apiVersion"] in run_task(TASK, cluster, **arguments)["warnings"][0]
        stored = api.get(current)["spec"]
        stored.get("taint", {}).pop("timeAdded", None)
        stored.pop("metadata", None)
        assert stored == current["spec"]
        api.delete(current)


@pytest.mark.parametrize("version", ["v1alpha2", "v1alpha3", "v1beta1", "v1beta2"])
def test_an_old_slice_patches_a_current_one(cluster, api, unique, version):
    original = api.create(resource_slice(unique, DRIVER, "node-a", [{"name": "gpu-0"}, {"name": "gpu-2"}]))
    definition = {**published(version), "metadata": {"name": unique}}
    devices = "/namedResources/instances" if version == "v1alpha2" else "/spec/devices"
    arguments = {
        "patch_name": "p",
        "definition": definition,
        "merge": [{"path": devices, "by": ["name"]}],
        "remove": [f"{devices}/name=gpu-2"],
        "force_conflicts": True,
    }
    result = run_task(TASK, cluster, **arguments)
    assert any("converted" in warning for warning in result["warnings"])
    assert api.get(original)["spec"] == published("v1")["spec"]
    assert not run_task(TASK, cluster, **arguments)["changed"]
    run_task(TASK, cluster, **arguments, state="absent")
    assert settled(api.get(original)) == settled(original)
    api.delete(original)


@pytest.mark.parametrize(
    ("version", "fields"),
    [
        ("v1alpha1", {"spec": {"runtimeHandler": "kata", **CLASS_FIELDS}}),
        ("v1beta1", {"handler": "kata", **CLASS_FIELDS}),
    ],
)
def test_an_old_runtime_class_patches_a_current_one(cluster, api, unique, version, fields):
    original = api.create(runtime_class(unique, handler="kata"))
    run_task(
        TASK, cluster, patch_name="p", definition=runtime_class(unique, apiVersion=f"node.k8s.io/{version}", **fields)
    )
    assert body_of(api.get(original)) == {"handler": "kata", **CLASS_FIELDS}
    api.delete(original)


def test_an_old_daemon_set_patches_a_current_one(cluster, api, namespace):
    original = api.create(daemon_set("agent", namespace))
    target = {"api_version": "apps/v1beta2", "kind": "DaemonSetPatch", "name": "agent", "namespace": namespace}
    run_task(TASK, cluster, patch_name="p", **target, definition={"spec": {"template": {"spec": {"hostPID": True}}}})
    assert pod_of(api.get(original)) == {**pod_of(original), "hostPID": True}


@pytest.mark.parametrize("successor", REPLACED)
def test_a_replaced_kind_names_its_successor(cluster, successor):
    assert successor in run_task(TASK, cluster, patch_name="p", definition=REPLACED[successor], fails=True)["msg"]


def test_a_pool_status_request_is_patched_where_served_and_explained_elsewhere(cluster):
    kind, version = "ResourcePoolStatusRequest", f"{GROUP}/v1alpha3"
    request = {"apiVersion": version, "kind": kind, "metadata": {"name": "a"}, "spec": {"driver": DRIVER}}
    assert "dra_pool_status" in run_task(TASK, cluster, patch_name="p", definition=request, fails=True)["msg"]

    # conda-forge has no release with the kind, so a custom resource stands in for it.
    immutable = [{"rule": "self == oldSelf", "message": "field is immutable"}]
    spec = {"type": "object", "properties": {"driver": {"type": "string"}}, "x-kubernetes-validations": immutable}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    crd = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.lower()}s.{GROUP}", "annotations": {"api-approved.kubernetes.io": "unapproved"}},
        "spec": {
            "group": GROUP,
            "scope": "Cluster",
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [{"name": "v1alpha3", "served": True, "storage": True, "schema": schema}],
        },
    }
    with ControlPlane("1.33", dra=False) as other:
        other.api.define(crd)
        other.api.create(request)
        labelled = {**request, "metadata": {"name": "a", "labels": {"a": "b"}}}
        run_task(TASK, other, patch_name="p", definition=labelled)
        assert other.api.get(request)["metadata"]["labels"] == {"a": "b"}
        changed = {**request, "spec": {"driver": "other"}}
        refused = run_task(TASK, other, patch_name="p", definition=changed, force_conflicts=True, fails=True)
        assert "delete the request and recreate it" in refused["msg"]
