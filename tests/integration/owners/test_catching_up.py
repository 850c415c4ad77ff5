"""Undo, `held_back` and `adopted` follow what the owner asks for now."""

import base64
import copy
import gzip
import json

import pytest

from plugins.module_utils._tasks import k8s_ssa_patch_set
from tests.integration.enforce.steps import policies
from tests.support import objects
from tests.support.gadgets import GADGETS, gadget
from tests.support.objects import CONTAINER, app_of, container
from tests.support.owners import HELM_3, KUBECTL, OWNERS, REWRITER, Owner, next_second
from tests.support.sets import data_patch, forget_sets
from tests.support.tasks import run_task

TOOLS = [way for way in OWNERS if way != REWRITER]


def chart(namespace, version=1, **app):
    manifest = objects.workload(namespace, kind="Deployment", image="agent:1")
    manifest["metadata"]["labels"]["version"] = str(version)
    app_of(manifest).update(app)
    return manifest


def writer(cluster, way, namespace):
    owner = Owner(cluster, way, namespace)

    def write(version=1, **app):
        if version > 1:
            next_second()
        assert owner.write(chart(namespace, version, **app)), owner.complaint
        return cluster.api.get(chart(namespace))

    return write


@pytest.mark.parametrize("way", TOOLS)
def test_a_hotfix_that_the_owner_has_adopted_stays(cluster, namespace, force, undo, described, way, is_enforced):
    write = writer(cluster, way, namespace)
    force(obj := write(), container(image="agent:2"), enforce=is_enforced)
    assert described(obj)["held_back"] == [{"field": f"{CONTAINER}/image", "value": "agent:1", "certain": True}]

    upgraded = write(2, image="agent:2")

    assert (described(obj)["status"], described(obj)["held_back"]) == ("adopted", [])
    assert undo(obj)["result"]["spec"] == upgraded["spec"]
    assert app_of(write(3, image="agent:3"))["image"] == "agent:3"


def test_removed_ports_come_back_whole_after_kubectl_has_merged_two(cluster, namespace, force, undo, is_enforced):
    def ports(metrics):
        gossip = ({"name": it.lower(), "containerPort": 7946, "protocol": it} for it in ("TCP", "UDP"))
        return [{"name": "metrics", "containerPort": metrics, "protocol": "TCP"}, *gossip]

    write = writer(cluster, KUBECTL, namespace)
    force(obj := write(ports=ports(7472)), remove=[f"{CONTAINER}/ports"], enforce=is_enforced)
    write(2, ports=ports(9120))

    assert app_of(undo(obj)["result"])["ports"] == ports(9120)


def test_an_adopted_hotfix_stays_when_its_file_leaves_the_set(cluster, api, namespace, unique, is_enforced):
    write = writer(cluster, HELM_3, namespace)
    obj, settings = write(), api.apply(objects.simple("ConfigMap", namespace))
    hotfix = {"patch_name": unique, **objects.target(obj), "definition": container(image="agent:2")}
    hotfix.update(enforce=is_enforced, force_conflicts=True)

    def run_set(*patches, **options):
        patches = [*patches, data_patch(f"{unique}-other", settings, a="b")]
        return run_task(
            k8s_ssa_patch_set.TASK, cluster, name="s", inventory_namespace=namespace, patches=patches, **options
        )

    run_set(hotfix)
    upgraded = write(2, image="agent:2")

    checked = run_set(hotfix, check_mode=True)
    assert (checked["patches"][0]["status"], checked["in_sync"], checked["changed"]) == ("adopted", True, False)
    assert run_set()["changed"]
    assert (api.get(obj)["spec"], policies(api, unique)) == (upgraded["spec"], [])
    forget_sets(api)


@pytest.mark.parametrize("way", TOOLS)
def test_what_the_owner_has_dropped_stays_away(cluster, namespace, force, undo, way, is_enforced):
    write = writer(cluster, way, namespace)
    kept = {"name": "A", "value": "a"}
    obj = write(args=["--one", "--old"], env=[kept, {"name": "OLD", "value": "1"}], resources={"limits": {"cpu": "1"}})
    remove = [f"{CONTAINER}/args/flag=--old", f"{CONTAINER}/env/name=OLD"]
    force(obj, container(resources={"limits": {"cpu": "2"}}), remove=remove, enforce=is_enforced)

    write(2, args=["--one"], env=[kept])

    app = app_of(undo(obj)["result"])
    assert (app["args"], app["env"], app["resources"]) == (["--one"], [kept], {})


def test_without_evidence_undo_gives_the_last_known_value_and_warns(
    api, namespace, force, undo, described, is_enforced
):
    force(obj := api.create(chart(namespace), "operator"), container(image="agent:2"), enforce=is_enforced)
    assert described(obj)["held_back"][0]["certain"]
    next_second()
    api.patch(obj, objects.labels(version="2"), "operator")

    assert described(obj)["held_back"] == [{"field": f"{CONTAINER}/image", "value": "agent:1", "certain": False}]
    undone = undo(obj)

    assert app_of(undone["result"])["image"] == "agent:1"
    assert ["agent:2" in warning and "agent:1" in warning for warning in undone["warnings"]] == [True]


def packed(release):
    return base64.b64encode(base64.b64encode(gzip.compress(release))).decode()


DAMAGED_RECORDS = {
    "not base64": objects.encode("hunter2 !"),
    "not gzip": objects.encode(objects.encode("hunter2")),
    "not JSON": packed(b"hunter2"),
    "a list": packed(b'["hunter2"]'),
    "no text": packed(b'{"manifest": ["hunter2"]}'),
    "not YAML": packed(json.dumps({"manifest": "kind: Deployment\nname: agent\n\tpassword: [hunter2"}).encode()),
    "no object": packed(json.dumps({"manifest": "kind: Deployment\nmetadata: [agent, hunter2]"}).encode()),
    "deep": packed(b"[" * 100_000),
    "huge": packed(b'{"manifest": "hunter2' + b" " * 200_000_000 + b'"}'),
}


def test_a_damaged_or_huge_helm_record_is_no_evidence(cluster, api, namespace, force, undo, described):
    write = writer(cluster, HELM_3, namespace)
    force(obj := write(), container(image="agent:2"))
    write(2, image="agent:2")
    record = objects.simple("Secret", namespace, "sh.helm.release.v1.agent.v2")

    for name, release in DAMAGED_RECORDS.items():
        api.patch(record, {"data": {"release": release}})
        found, undone = described(obj), undo(obj, check_mode=True, diff=True)
        assert (found["status"], found["held_back"][0]["certain"]) == ("intact", False), name
        assert "hunter2" not in json.dumps([found, undone]), name


def test_helms_record_is_read_only_for_a_release_and_the_task_works_without_it(
    cluster, api, namespace, proxy, force, undo
):
    plain = api.apply(objects.workload(namespace, "plain"))
    force(plain, container(image="agent:2"), host=proxy.url)
    undo(plain, host=proxy.url)
    assert not [request for request in proxy.requests if "/secrets" in request.path]
    write = writer(cluster, HELM_3, namespace)
    force(obj := write(), container(image="agent:2"))
    write(2, image="agent:2")
    forbidden = (403, {"kind": "Status", "reason": "Forbidden", "message": "secrets is forbidden"})
    proxy.rule = lambda request: forbidden if "/secrets" in request.path else None

    (warning,) = undo(obj, host=proxy.url, check_mode=True)["warnings"]

    assert "agent:1" in warning
    assert "agent:2" in warning


@pytest.mark.parametrize(
    ("field", "theirs", "ours", "written", "undone"),
    [
        ("args", ["--auth=on"], ["--auth=off"], ["--auth=off", "--v=2"], ["--auth=on", "--v=2"]),
        ("config", "port 80\nauth on\n", "port 80\nauth off\n", "v 2\nauth off\n", "v 2\nauth on\n"),
        ("config", "auth on\ntls on\n", "auth off\ntls off\n", "auth off\ntls maybe\n", None),
    ],
    ids=["list", "text", "colliding text"],
)
def test_a_value_that_the_owner_derived_from_the_patchs_is_mended_or_refused(
    api, namespace, unique, force, patch, undo, is_enforced, field, theirs, ours, written, undone
):
    api.define(GADGETS)
    obj = api.create(gadget(namespace, **{field: theirs}), "operator")
    read = force(obj, {"spec": {field: ours}}, enforce=is_enforced)["result"]
    before = api.update({**read, "spec": {field: written}}, "operator"), policies(api, unique)

    # A note has only the owner's latest value, and so no longer the one that the patch's part displaced.
    result = undo(obj, fails=is_enforced or not undone)

    if result.get("failed"):
        assert ("state: released" in result["msg"], (api.get(obj), policies(api, unique))) == (True, before)
        assert not patch(obj, state="released")["result"]["metadata"].get("annotations")
    else:
        assert result["result"]["spec"] == {field: undone}


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_two_enforced_patches_of_one_container_are_undone_in_any_order(api, namespace, unique, enforce, undo, order):
    before = api.apply(chart(namespace))
    enforce(before, container(image="agent:2"), patch_name=f"{unique}-a")
    enforce(before, container(env=[{"name": "A", "value": "ours"}]), patch_name=f"{unique}-b")

    for name in order:
        undo(before, patch_name=f"{unique}-{name}")

    assert objects.state(api.get(before)) == objects.state(before)
    assert policies(api, f"{unique}-a") + policies(api, f"{unique}-b") == []


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_key_that_two_patches_remove_is_away_until_both_are_undone(api, namespace, force, undo, order):
    before = api.apply(objects.simple("ConfigMap", namespace, data={"k": "v", "other": "1"}))
    for name in "ab":
        force(before, remove=["/data/k"], patch_name=name)

    assert undo(before, patch_name=order[0])["result"]["data"] == {"other": "1"}
    assert objects.state(undo(before, patch_name=order[1])["result"]) == objects.state(before)


def test_a_repeated_flag_stays_away_when_the_patch_of_one_copy_is_undone(api, namespace, force, undo):
    before = api.apply(chart(namespace, args=["-v", "-v", "--x"]))
    force(before, remove=[f"{CONTAINER}/args/1"], patch_name="one")
    force(before, remove=[f"{CONTAINER}/args/flag=-v"], patch_name="all")

    assert app_of(undo(before, patch_name="one")["result"])["args"] == ["--x"]
    assert undo(before, patch_name="all")["result"]["spec"] == before["spec"]


def test_a_removed_variable_moves_up_when_another_patchs_goes_from_before_it(api, namespace, force, enforce, undo):
    first, gone, last, ours = ({"name": name, "value": "1"} for name in ("FIRST", "GONE", "LAST", "OURS"))
    obj = api.create(chart(namespace, env=[first, gone, last]))
    enforce(obj, remove=[f"{CONTAINER}/env/name=GONE"])
    read = force(obj, container(env=[ours]), patch_name="other")["result"]
    app_of(read)["env"] = [first, ours, gone, last]
    api.update(read)

    undo(obj, patch_name="other")

    assert app_of(undo(obj)["result"])["env"] == [first, gone, last]


def test_a_removed_flag_comes_back_behind_one_that_the_owner_has_adopted(api, namespace, enforce, undo):
    obj = api.apply(chart(namespace, args=["--first", "--old=1"]))
    merge = [{"path": f"{CONTAINER}/args", "by": ["flag"]}]
    enforce(obj, container(args=["--new=1"]), merge=merge, remove=[f"{CONTAINER}/args/flag=--old"])

    api.apply(chart(namespace, 2, args=["--first", "--new=1", "--old=2"]))

    assert app_of(undo(obj)["result"])["args"] == ["--first", "--new=1", "--old=2"]


def test_an_owner_keeps_the_map_that_it_now_applies_empty(api, namespace, force, undo):
    force(obj := api.apply(objects.simple("ConfigMap", namespace, data={"k": "v"})), remove=["/data/k"])
    next_second()
    api.apply(objects.simple("ConfigMap", namespace, data={}))

    assert objects.owners(undo(obj)["result"]) == {("vendor", "Apply"): {"f:data": {}}}


@pytest.mark.parametrize("later", [None, []], ids=["left out", "empty"])
@pytest.mark.parametrize("verb", ["apply", "update"])
def test_an_enforced_entry_goes_with_the_list_that_its_owner_emptied(api, namespace, enforce, undo, later, verb):
    theirs, ours = ({"configMapRef": {"name": name}} for name in ("theirs", "ours"))
    obj, twin = (chart(namespace, envFrom=[theirs]) for _each in range(2))
    twin["metadata"]["name"] = "twin"
    for each in (obj, twin):
        api.apply(each) if verb == "apply" else api.create(each)
    enforce(obj, container(envFrom=[ours]), merge=[f"{CONTAINER}/envFrom"])

    for each in (obj, twin):
        written = copy.deepcopy(each) if verb == "apply" else api.get(each)
        left = [entry for entry in app_of(written).pop("envFrom") if entry != theirs] or later
        app_of(written).update({} if left is None else {"envFrom": left})
        getattr(api, verb)(written)

    assert undo(obj)["result"]["spec"] == api.get(twin)["spec"]


def test_fractions_in_a_held_back_map_come_back_exactly(api, namespace, enforce, undo, described):
    api.define(objects.WIDGETS)
    manifest = objects.widget(namespace)
    manifest["spec"]["free"] = {"deep": {"rate": 0.1234567, "tiny": 1e-9, "steps": [0.30000000000000004, 2]}}
    enforce(before := api.apply(manifest), remove=["/spec/free/deep"])

    assert described(before)["held_back"][0]["value"] == manifest["spec"]["free"]["deep"]
    undone = undo(before)
    assert (undone["result"]["spec"], undone["warnings"]) == (before["spec"], [])


def test_a_field_that_the_owners_api_version_lacks_is_explained(api, namespace, unique, patch):
    def version(name, *fields):
        spec = {"type": "object", "properties": {field: {"type": "string"} for field in fields}}
        schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
        return {"name": name, "served": True, "storage": name == "v1", "schema": schema}

    group = f"{unique}.example.com"
    spec = {
        **objects.WIDGETS["spec"],
        "group": group,
        "versions": [version("v1", "size", "colour"), version("v1beta1", "size")],
    }
    api.define(definition := {**objects.WIDGETS, "metadata": {"name": f"widgets.{group}"}, "spec": spec})
    new = {**objects.widget(namespace), "apiVersion": f"{group}/v1", "spec": {"size": "S"}}
    api.apply({**new, "apiVersion": f"{group}/v1beta1"}, "installer")

    refused = patch(new, {"spec": {"colour": "red"}}, fails=True)

    assert (
        "managed by installer in " + f"{group}/v1beta1. Have that manager apply the object in {group}/v1"
        in refused["msg"]
    )
    api.apply(new, "installer")
    assert patch(new, {"spec": {"colour": "red"}})["result"]["spec"] == {"size": "S", "colour": "red"}
    api.delete(definition)


@pytest.mark.parametrize("way", TOOLS)
def test_an_adopted_volume_keeps_its_source(cluster, api, namespace, force, undo, is_enforced, way):
    owner, manifest = Owner(cluster, way, namespace), chart(namespace)
    volume = {"name": "ours", "hostPath": {"path": "/ours"}}
    assert owner.write(manifest), owner.complaint
    force(manifest, objects.pod(volumes=[volume]), enforce=is_enforced)
    objects.pod_of(manifest)["volumes"] = [volume]
    next_second()
    assert owner.write(manifest), owner.complaint
    adopted = api.get(manifest)

    undo(manifest)

    assert api.get(manifest)["spec"] == adopted["spec"]


@pytest.mark.parametrize("remover", ["ours", "another"])
def test_a_manifests_item_is_not_taken_for_its_replacement(cluster, api, namespace, force, undo, remover):
    manifest, path, theirs = chart(namespace), f"{objects.POD}/tolerations", {"key": "gpu", "effect": "NoSchedule"}
    objects.pod_of(manifest)["tolerations"] = [theirs]
    assert Owner(cluster, KUBECTL, namespace).write(manifest)
    replacement = {"definition": objects.pod(tolerations=[{**theirs, "value": "ours"}]), "merge": [path]}
    patches = {remover: {"remove": [f"{path}/0"]}}
    patches["ours"] = {**patches.get("ours", {}), **replacement}
    for name, options in patches.items():
        force(manifest, patch_name=name, **options)

    for name in patches:
        undo(manifest, patch_name=name)

    assert objects.pod_of(api.get(manifest))["tolerations"] == [theirs]


def test_an_item_that_one_patch_has_changed_and_another_removed_comes_back(cluster, api, namespace, force, undo):
    manifest, path, theirs = chart(namespace), f"{objects.POD}/tolerations", {"key": "gpu", "effect": "NoSchedule"}
    objects.pod_of(manifest)["tolerations"] = [theirs]
    assert Owner(cluster, KUBECTL, namespace).write(manifest)
    change = objects.pod(tolerations=[{"key": "gpu", "effect": "NoExecute"}])
    force(manifest, change, patch_name="change", merge=[{"path": path, "by": ["key"]}])
    force(manifest, patch_name="remove", remove=[f"{path}/0"])

    undo(manifest, patch_name="remove")
    undo(manifest, patch_name="change")

    assert objects.pod_of(api.get(manifest))["tolerations"] == [theirs]
