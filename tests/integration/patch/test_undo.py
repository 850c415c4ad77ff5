"""Undo restores value, position and owner."""

import itertools
import json

import pytest

from tests.support import objects
from tests.support.objects import (
    CONTAINER,
    MERGE_TOLERATIONS,
    POD,
    VENDOR_TOLERATION,
    app_of,
    container,
    labels,
    owners,
    pod,
    pod_of,
    simple,
    state,
    toleration,
    values,
    workload,
)

IMAGE = container(image="ours:1")
PROBE = {"httpGet": {"path": "/", "port": 80}}
CHANGES = {
    "added label": {"definition": labels(team="gpu")},
    "shared label": {"definition": labels(tier="system")},
    "annotation": {"definition": {"metadata": {"annotations": {"note": "ours"}}}},
    "image": {"definition": IMAGE},
    "first annotation": {"definition": {"spec": {"template": {"metadata": {"annotations": {"a/b": "~"}}}}}},
    "env, new and old": {"definition": container(env=[{"name": "N", "value": "n"}, {"name": "B", "value": "$(N)"}])},
    "env of the other container": {"definition": container("sidecar", env=[{"name": "N", "value": "n"}])},
    "emptied value": {"definition": container(env=[{"name": "A", "value": ""}])},
    "new container": {"definition": container("extra", image="extra:1"), "adds": f"{POD}/containers/name=extra"},
    "structure with defaults": {"definition": container(livenessProbe=PROBE)},
    "port with a default key": {
        "definition": container(ports=[{"containerPort": 53}, {"containerPort": 53, "protocol": "UDP"}])
    },
    "quantities": {"definition": container(resources={"limits": {"memory": "1024Mi", "cpu": 0.5}})},
    "empty structure": {"definition": pod(volumes=[{"name": "scratch", "emptyDir": {}}])},
    "field with an alias": {"definition": pod(serviceAccountName="ours")},
    "zero value": {"definition": pod(hostNetwork=False)},
    "whole list": {"definition": pod(tolerations=[toleration("gpu")])},
    "emptied list": {"definition": pod(tolerations=[])},
    "merged list": {"definition": pod(tolerations=[toleration("gpu")]), "merge": MERGE_TOLERATIONS},
    "merged arguments": {"definition": container(args=["--two", "--a=b,c"]), "merge": [{"path": f"{CONTAINER}/args"}]},
    "merged into nothing": {
        "definition": container(envFrom=[{"secretRef": {"name": "s"}}]),
        "merge": [f"{CONTAINER}/envFrom"],
    },
    "set item": {"definition": {"metadata": {"finalizers": ["example.com/keep"]}}},
    "atomic item": {
        "definition": {"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "name": "x", "uid": "1"}]}}
    },
    "removed item": {"remove": [f"{CONTAINER}/env/name=B"]},
    "removed by position": {"remove": [f"{CONTAINER}/env/0", f"{CONTAINER}/env/1"]},
    "removed argument": {"remove": [f"{CONTAINER}/args/=--one"]},
    "removed last entries": {
        "remove": [f"{POD}/tolerations/key=CriticalAddonsOnly", f"{POD}/nodeSelector/kubernetes.io~1os"]
    },
    "removed every label": {"remove": ["/metadata/labels/app", "/metadata/labels/tier"]},
    "removed container": {"remove": [CONTAINER]},
    "value for reference": {
        "definition": container(env=[{"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}]),
        "remove": [f"{CONTAINER}/env/name=A/value"],
    },
}


@pytest.mark.parametrize("made_by", ["apply", "create"])
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_repeats_as_no_change_and_undoes_to_the_original(api, namespace, force, undo, change, made_by):
    original = getattr(api, made_by)(workload(namespace))
    predicted = force(original, check_mode=True, **CHANGES[change])
    assert api.get(original) == original
    applied = force(original, **CHANGES[change])
    assert applied["changed"]
    assert (predicted["objects"], predicted["warnings"]) == (applied["objects"], applied["warnings"])
    patched = api.get(original)
    assert ("patchwork/p", "Update") not in owners(patched)

    assert not force(original, **CHANGES[change])["changed"]
    assert api.get(original) == patched
    assert undo(original)["changed"]
    assert state(api.get(original)) == state(original)
    assert not undo(original)["changed"]


def test_each_change_gives_way_to_the_next_as_if_it_had_never_been(api, namespace, force, undo):
    original, fresh = api.apply(workload(namespace)), api.apply(workload(namespace, "fresh"))
    for change in CHANGES.values():
        force(original, **change)
        force(fresh, **change)
        assert pod_of(api.get(original)) == pod_of(api.get(fresh)), change
        undo(fresh)
    undo(original)
    assert state(api.get(original)) == state(original)


def test_the_vendor_upgrades_without_conflict_after_a_forced_image_is_undone(api, namespace, daemon_set, force, undo):
    force(daemon_set, IMAGE)
    undo(daemon_set)
    assert app_of(api.get(daemon_set))["image"] == "vendor/agent:1"
    assert app_of(api.apply(workload(namespace, image="vendor/agent:2")))["image"] == "vendor/agent:2"


@pytest.mark.usefixtures("widgets")
def test_a_custom_resource_stays_and_loses_only_the_patch(api, namespace, patch, undo):
    original = api.apply(objects.widget(namespace))
    patch(original, {"spec": {"colour": "red", "parts": [{"name": "top"}], "free": {"deep": {"two": {"x": 2}}}}})
    assert api.get(original)["spec"]["colour"] == "red"
    undo(original)
    assert state(api.get(original)) == state(original)


def test_a_merged_taint_goes_and_those_added_meanwhile_stay(api, unique, force, undo):
    node = api.create(objects.node(unique))
    ours, theirs = {"key": "ours", "effect": "NoExecute"}, {"key": "theirs", "effect": "NoSchedule"}
    options = {"definition": {"spec": {"taints": [ours]}}, "merge": [{"path": "/spec/taints", "by": ["key"]}]}
    force(node, **options)
    assert api.get(node)["spec"]["taints"] == [*node["spec"]["taints"], ours]
    api.patch(node, [{"op": "add", "path": "/spec/taints/-", "value": theirs}], "controller")
    assert not force(node, **options)["changed"]
    undo(node)
    assert api.get(node)["spec"]["taints"] == [*node["spec"]["taints"], theirs]
    assert owners(api.get(node))["controller", "Update"] == {"f:spec": {"f:taints": {}}}


def test_a_merged_entry_that_someone_changed_stays_whole(api, daemon_set, force, undo):
    force(daemon_set, pod(tolerations=[{"key": "gpu", "value": "a", "operator": "Equal"}]), merge=MERGE_TOLERATIONS)
    api.patch(daemon_set, [{"op": "replace", "path": f"{POD}/tolerations/1/value", "value": "b"}], "other")
    assert "stays because someone else has changed it" in undo(daemon_set)["warnings"][0]
    assert pod_of(api.get(daemon_set))["tolerations"][1] == {"key": "gpu", "value": "b", "operator": "Equal"}


def test_merging_into_a_matched_item_keeps_its_other_fields(api, daemon_set, force, undo):
    entry = {"key": "CriticalAddonsOnly", "effect": "NoSchedule"}
    force(daemon_set, pod(tolerations=[entry]), merge=[{"path": f"{POD}/tolerations", "by": ["key"]}])
    assert pod_of(api.get(daemon_set))["tolerations"] == [{**VENDOR_TOLERATION, **entry}]
    undo(daemon_set)
    assert state(api.get(daemon_set)) == state(daemon_set)


def test_removing_the_vendors_label_needs_force_and_undo_brings_it_back(api, daemon_set, patch, force, undo):
    refused = patch(daemon_set, remove=["/metadata/labels/tier"], fails=True)
    assert [(found["field"], found["manager"]) for found in refused["conflicts"]] == [
        ("/metadata/labels/tier", "vendor")
    ]
    assert api.get(daemon_set) == daemon_set
    force(daemon_set, remove=["/metadata/labels/tier"])
    assert "tier" not in api.get(daemon_set)["metadata"]["labels"]
    undo(daemon_set)
    assert state(api.get(daemon_set)) == state(daemon_set)


def test_removing_what_is_not_there_stores_nothing(api, daemon_set, patch):
    assert not patch(daemon_set, remove=["/metadata/labels/nothing", f"{CONTAINER}/env/name=NO"])["changed"]
    assert api.get(daemon_set) == daemon_set


def test_removing_a_field_that_has_a_default_says_so(api, daemon_set, force):
    result = force(daemon_set, remove=[f"{POD}/dnsPolicy"])
    assert not result["changed"]
    assert "fills /spec/template/spec/dnsPolicy in again" in result["warnings"][0]


def test_a_removed_key_comes_back_after_its_map_has_vanished(api, namespace, force, undo):
    settings = api.create(simple("ConfigMap", namespace, data={"one": "1", "two": "2"}))
    force(settings, remove=["/data/one"])
    api.patch(settings, {"data": {"two": None}})
    undo(settings)
    assert api.get(settings)["data"] == {"one": "1"}


def test_a_removed_field_does_not_come_back_without_its_structure(api, daemon_set, force, undo):
    api.patch(daemon_set, [{"op": "add", "path": f"{POD}/containers/0/livenessProbe", "value": PROBE}])
    force(daemon_set, remove=[f"{CONTAINER}/livenessProbe/httpGet/path"])
    api.patch(daemon_set, [{"op": "remove", "path": f"{POD}/containers/0/livenessProbe"}])
    undo(daemon_set)
    assert "livenessProbe" not in app_of(api.get(daemon_set))


def test_parking_keeps_the_vendors_node_selector_and_leaves_no_trace(api, daemon_set, force, undo):
    force(daemon_set, pod(nodeSelector={"parked": "true"}), merge=[{"path": f"{POD}/nodeSelector"}])
    assert pod_of(api.get(daemon_set))["nodeSelector"] == {"kubernetes.io/os": "linux", "parked": "true"}
    undo(daemon_set)
    assert state(api.get(daemon_set)) == state(daemon_set)


@pytest.mark.parametrize("runs_again", [False, True])
def test_the_vendors_newer_image_outlives_the_undo(api, namespace, daemon_set, force, undo, runs_again):
    force(daemon_set, IMAGE)
    upgraded = api.apply(workload(namespace, image="vendor/agent:2"), force=True)
    if runs_again:
        assert force(daemon_set, IMAGE)["changed"]
    undo(daemon_set)
    assert values(api.get(daemon_set)) == values(upgraded, records=False)
    assert owners(api.get(daemon_set)) == owners(daemon_set)


def test_an_image_that_the_vendor_has_adopted_stays(api, namespace, daemon_set, force, undo):
    force(daemon_set, IMAGE)
    api.apply(workload(namespace, image="ours:1"))
    undo(daemon_set)
    assert app_of(api.get(daemon_set))["image"] == "ours:1"
    assert owners(api.get(daemon_set)) == owners(daemon_set)


def test_a_shared_field_that_the_vendor_has_dropped_goes_with_the_last_patch(api, namespace, daemon_set, patch, undo):
    for name in "ab":
        patch(daemon_set, labels(tier="system"), name)
    manifest = workload(namespace)
    del manifest["metadata"]["labels"]["tier"]
    api.apply(manifest)
    undo(daemon_set, "b")
    assert "tier" in api.get(daemon_set)["metadata"]["labels"]
    undo(daemon_set, "a")
    assert "tier" not in api.get(daemon_set)["metadata"]["labels"]


def test_the_original_passes_to_the_patch_that_overwrote_ours(api, daemon_set, patch, force, undo):
    force(daemon_set, container(image="a"), "a")
    assert patch(daemon_set, container(image="b"), "b", fails=True)["conflicts"][0]["manager"] == "patchwork/a"
    force(daemon_set, container(image="b"), "b")
    undo(daemon_set, "a")
    assert app_of(api.get(daemon_set))["image"] == "b"
    assert not patch(daemon_set, container(image="b"), "b")["changed"]
    undo(daemon_set, "b")
    assert state(api.get(daemon_set)) == state(daemon_set)


STACKS = {
    "a list replaced, merged and emptied": [
        {"definition": pod(tolerations=[toleration("a")])},
        {"definition": pod(tolerations=[toleration("b")]), "merge": MERGE_TOLERATIONS},
        {"remove": [f"{POD}/tolerations/key=a"]},
    ],
    "an item removed, made again and changed": [
        {"remove": [f"{CONTAINER}/env/name=A"]},
        {"definition": container(env=[{"name": "A", "value": "b"}])},
        {"definition": container(env=[{"name": "A", "value": "c"}])},
    ],
    "a container that later patches build on": [
        {"definition": container("extra", image="extra:1", livenessProbe=PROBE)},
        {"definition": container("extra", env=[{"name": "A", "value": "b"}])},
        {"definition": container("extra", livenessProbe={"periodSeconds": 3})},
    ],
}


@pytest.mark.parametrize("stack", STACKS)
def test_patches_on_top_of_each_other_undo_in_any_order(api, daemon_set, force, undo, stack):
    for order in itertools.permutations("abc"):
        for name, change in zip("abc", STACKS[stack], strict=True):
            force(daemon_set, patch_name=name, **change)
        for name in order:
            undo(daemon_set, name)
        assert state(api.get(daemon_set)) == state(daemon_set), order


def test_our_patches_merge_into_one_list_without_force_and_keep_their_order(api, daemon_set, patch, force):
    force(daemon_set, pod(tolerations=[toleration("a")]), "a", merge=MERGE_TOLERATIONS)
    patch(daemon_set, pod(tolerations=[toleration("b")]), "b", merge=MERGE_TOLERATIONS)
    assert not patch(daemon_set, pod(tolerations=[toleration("a")]), "a", merge=MERGE_TOLERATIONS)["changed"]
    patch(daemon_set, {**pod(tolerations=[toleration("a")]), **labels(more="yes")}, "a", merge=MERGE_TOLERATIONS)
    assert pod_of(api.get(daemon_set))["tolerations"] == [VENDOR_TOLERATION, toleration("a"), toleration("b")]


def test_an_object_without_managed_fields_is_still_someones(api, daemon_set, patch, force, undo):
    api.patch(daemon_set, {"metadata": {"managedFields": [{}]}})
    assert patch(daemon_set, IMAGE, fails=True)["conflicts"][0]["manager"] == "before-first-apply"
    force(daemon_set, IMAGE)
    undo(daemon_set)
    assert values(api.get(daemon_set)) == values(daemon_set)


def test_a_patched_object_restored_from_a_backup_can_be_undone(api, daemon_set, force, undo):
    backup = values(force(daemon_set, container(image="ours:1", env=[{"name": "N", "value": "n"}]))["result"])
    api.delete(daemon_set)
    api.create(backup, "restore")
    undo(daemon_set)
    assert values(api.get(daemon_set)) == values(daemon_set)


def test_a_restored_objects_patches_can_change_and_be_undone_one_by_one(api, daemon_set, patch, force, undo):
    force(daemon_set, container(image="ours:1", livenessProbe=PROBE), "a")
    merged = {"definition": pod(tolerations=[toleration("b")]), "merge": MERGE_TOLERATIONS}
    backup = values(force(daemon_set, patch_name="b", **merged)["result"])
    api.delete(daemon_set)
    api.create(backup, "restore")
    patch(daemon_set, container(image="ours:2", livenessProbe=PROBE), "a")
    for name in "ba":
        assert undo(daemon_set, name)["warnings"] == []
    assert values(api.get(daemon_set)) == values(daemon_set)


def test_a_shared_field_stays_when_its_owner_moves_to_another_api_version(api, namespace, patch, undo):
    reference = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "x"}, "maxReplicas": 3}
    base = simple("HorizontalPodAutoscaler", namespace)
    old = api.apply(
        {**base, "apiVersion": "autoscaling/v1", "spec": {**reference, "targetCPUUtilizationPercentage": 50}}
    )
    patch(old, {"spec": {"targetCPUUtilizationPercentage": 50}})
    metric = {
        "type": "Resource",
        "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 50}},
    }
    api.apply({**base, "apiVersion": "autoscaling/v2", "spec": {**reference, "metrics": [metric]}})
    undo(old)
    assert api.get(old)["spec"]["targetCPUUtilizationPercentage"] == 50


def test_an_owner_who_uses_another_api_version_conflicts_and_gets_the_field_back(api, namespace, patch, force, undo):
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "x"},
        "maxReplicas": 3,
        "targetCPUUtilizationPercentage": 50,
    }
    old = api.apply({**simple("HorizontalPodAutoscaler", namespace, spec=spec), "apiVersion": "autoscaling/v1"})
    new = {**old, "apiVersion": "autoscaling/v2"}
    metric = {
        "type": "Resource",
        "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 80}},
    }
    assert patch(new, {"spec": {"metrics": [metric]}}, fails=True)["conflicts"][0]["manager"] == "vendor"
    force(new, {"spec": {"metrics": [metric]}})
    force(new, {"spec": {"metrics": [metric]}, **labels(more="yes")})
    assert "undo the patch first" in force(old, labels(more="yes"), fails=True)["msg"]
    undo(old)
    assert state(api.get(old)) == state(old)


def test_a_port_that_the_server_allocated_stays_until_the_undo(api, namespace, force, undo):
    service = api.apply(simple("Service", namespace, spec={"type": "ClusterIP", "ports": [{"port": 80}]}))
    port = force(service, {"spec": {"type": "NodePort"}})["result"]["spec"]["ports"]
    assert force(service, {"spec": {"type": "NodePort"}, **labels(more="yes")})["result"]["spec"]["ports"] == port
    undo(service)
    assert state(api.get(service)) == state(service)


def test_undoing_what_is_not_there_is_ok(daemon_set, undo):
    assert not undo(daemon_set)["changed"]
    assert not undo({**daemon_set, "metadata": {**daemon_set["metadata"], "name": "gone"}})["changed"]


def test_what_the_server_dropped_passes_to_the_patch_that_goes_on_causing_it(api, namespace, force, undo):
    before = api.create(simple("Service", namespace, spec={"type": "NodePort", "ports": [{"name": "web", "port": 80}]}))
    force(before, {"spec": {"type": "ClusterIP"}}, "b")
    force(before, {"spec": {"type": "ClusterIP", "ports": [{"name": "dns", "port": 53}]}}, "a")

    force(before, labels(more="yes"), "b")

    for name in "ba":
        undo(before, name)
    assert values(api.get(before)) == values(before)


def test_a_node_port_comes_back_with_a_type_that_has_one(api, namespace, force, undo):
    before = api.create(simple("Service", namespace, spec={"type": "NodePort", "ports": [{"port": 80}]}))
    for service_type in ("ClusterIP", "NodePort", "ClusterIP", "LoadBalancer"):
        ports = force(before, {"spec": {"type": service_type}})["result"]["spec"]["ports"]
        assert service_type == "ClusterIP" or ports == before["spec"]["ports"]

    assert values(undo(before)["result"]) == values(before)


def test_what_the_server_dropped_stays_away_once_the_owner_has_set_its_cause(api, namespace, force, undo):
    manifest = simple("Service", namespace, spec={"type": "NodePort", "ports": [{"port": 80}]})
    obj = api.apply(manifest)
    force(obj, {"spec": {"type": "LoadBalancer"}}, "below")
    force(obj, {"spec": {"type": "ClusterIP"}, **labels(more="yes")})
    reclaimed = api.apply(manifest, force=True)

    assert undo(obj)["result"]["spec"] == reclaimed["spec"]


def test_a_value_that_the_server_drops_in_an_undo_comes_back_with_the_patch_below(api, namespace, force, undo):
    before = api.create(simple("Service", namespace, spec={"type": "NodePort", "ports": [{"port": 80}]}))
    for name, service_type in (("a", "ClusterIP"), ("b", "ClusterIP"), ("a", "LoadBalancer")):
        force(before, {"spec": {"type": service_type}}, name)

    for name in "ab":
        undo(before, name)

    assert values(api.get(before)) == values(before)


TAINT = {"key": "first", "value": "ours", "effect": "NoSchedule"}
# Each has an object, what one patch removes, and how a second adds an item that the server takes for the same.
REPLACEMENTS = {
    "a merged taint": (
        objects.node,
        "/spec/taints/0",
        {"definition": {"spec": {"taints": [TAINT]}}, "merge": ["/spec/taints"]},
    ),
    "an appended taint": (
        objects.node,
        "/spec/taints/0",
        {"json_patch": [{"op": "add", "path": "/spec/taints/-", "value": TAINT}]},
    ),
    "a port of the same name": (
        lambda name: simple(
            "Service", "default", name, spec={"ports": [{"name": "web", "port": 80}, {"name": "dns", "port": 53}]}
        ),
        "/spec/ports/port=80",
        {"definition": {"spec": {"ports": [{"name": "web", "port": 81}]}}},
    ),
}


@pytest.mark.parametrize("case", REPLACEMENTS)
def test_a_removed_item_comes_back_once_the_patch_that_replaced_it_is_undone(api, unique, force, undo, case):
    manifest, pointer, replacement = REPLACEMENTS[case]
    before = api.apply(manifest(unique))
    force(before, name_of_patch="a", remove=[pointer])
    replaced = force(before, name_of_patch="b", **replacement)["result"]

    first = undo(before, "a")
    rewritten = force(before, name_of_patch="b", reason="It is planned anew.", **replacement)
    last = undo(before, "b")
    api.delete(before)

    assert first["result"]["spec"] == rewritten["result"]["spec"] == replaced["spec"]
    assert (["so that comes back when b is undone" in each for each in first["warnings"]], last["warnings"]) == (
        [True],
        [],
    )
    assert state(last["result"]) == state(before)


@pytest.mark.parametrize("case", ["a merged taint", "an appended taint"])
def test_so_does_an_item_of_a_list_that_was_replaced_whole(api, unique, force, undo, case):
    before = api.apply(objects.node(unique))
    force(before, {"spec": {"taints": [{"key": "other", "effect": "NoSchedule"}]}}, "a")
    force(before, name_of_patch="b", **REPLACEMENTS[case][2])

    first, last = undo(before, "a"), undo(before, "b")
    api.delete(before)

    assert first["result"]["spec"]["taints"] == [before["spec"]["taints"][1], TAINT]
    assert ["so that comes back when b is undone" in each for each in first["warnings"]] == [True]
    assert state(last["result"]) == state(before)


@pytest.mark.parametrize("case", ["a merged taint", "an appended taint"])
@pytest.mark.parametrize("dropped", ["first", "second"])
def test_a_removed_item_stays_away_if_the_owner_has_dropped_its_replacement(api, unique, force, undo, case, dropped):
    manifest, pointer, replacement = REPLACEMENTS[case]
    before = api.create(manifest(unique))
    force(before, name_of_patch="a", remove=[pointer])
    force(before, name_of_patch="b", **replacement)
    edited = undo(before, "a")["result"]
    edited["spec"]["taints"] = [taint for taint in edited["spec"]["taints"] if taint["key"] != dropped]
    api.update(edited, "vendor")

    ended = undo(before, "b")["result"]
    api.delete(before)

    assert ended["spec"]["taints"] == [taint for taint in before["spec"]["taints"] if taint["key"] != dropped]


@pytest.mark.parametrize("dropped", ["--level", "--last"])
def test_a_removed_flag_stays_away_if_the_owner_has_dropped_its_replacement(api, namespace, force, undo, dropped):
    def without_dropped(obj):
        return [word for word in app_of(obj)["args"] if not word.startswith(dropped)]

    manifest, args = workload(namespace), f"{CONTAINER}/args"
    app_of(manifest)["args"] = ["--first", "--level=1", "--last"]
    before = api.create(manifest)
    edited = force(before, container(args=["--level=9"]), merge=[args], remove=[f"{args}/1"])["result"]
    app_of(edited)["args"] = without_dropped(edited)
    api.update(edited, "vendor")

    assert app_of(undo(before)["result"])["args"] == without_dropped(before)


def test_a_type_can_change_again_after_a_later_patch_has_dropped_its_defaults(api, namespace, force, undo):
    obj = api.apply(simple("Service", namespace, spec={"type": "NodePort", "ports": [{"port": 80}]}))
    for name, service_type in (("a", "LoadBalancer"), ("b", "ClusterIP"), ("a", "NodePort")):
        assert force(obj, {"spec": {"type": service_type}}, name)["result"]["spec"]["type"] == service_type
    undo(obj, "a")
    undo(obj, "b")
    assert state(api.get(obj)) == state(obj)


@pytest.mark.parametrize(
    "change",
    [
        {
            "definition": pod(tolerations=[{"key": "gpu", "value": "b"}]),
            "merge": [{"path": f"{POD}/tolerations", "by": ["key"]}],
        },
        {"json_patch": [{"op": "replace", "path": f"{POD}/tolerations/1/value", "value": "b"}]},
    ],
    ids=["merge", "json_patch"],
)
def test_an_inherited_item_goes_with_the_patch_that_has_changed_it(api, namespace, force, undo, change):
    obj, added = api.apply(workload(namespace)), {"key": "gpu", "value": "a", "effect": "NoSchedule"}
    force(obj, pod(tolerations=[added]), "a", merge=[{"path": f"{POD}/tolerations", "by": ["key"]}])
    force(obj, name_of_patch="b", **change)
    assert pod_of(undo(obj, "a")["result"])["tolerations"] == [VENDOR_TOLERATION, {**added, "value": "b"}]
    undo(obj, "b")
    assert state(api.get(obj)) == state(obj)


def test_an_earlier_owners_manifest_says_nothing_of_a_list_that_another_has_replaced(
    cluster, api, namespace, force, undo
):
    manifest, tolerations = workload(namespace), f"{POD}/tolerations"
    cluster.kubectl("apply", "-f", "-", stdin=json.dumps(manifest))
    force(manifest, pod(tolerations=[toleration("ours")]), "a", merge=MERGE_TOLERATIONS)
    api.patch(manifest, pod(tolerations=[toleration("edited")]), "kubectl-edit")
    force(manifest, name_of_patch="b", remove=[f"{tolerations}/key=edited"])

    assert pod_of(undo(manifest, "b")["result"])["tolerations"] == [toleration("edited")]
