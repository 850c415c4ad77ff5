"""Naming targets: kinds, documents, selectors, missing objects, and fleets."""

import json

import jsonpatch
import pytest
import yaml

from plugins.module_utils._kube.pool import CONCURRENCY
from plugins.module_utils._patch.ordinary import progress
from plugins.module_utils._tasks import k8s_ssa_patch
from plugins.module_utils._tasks.base import Run, execute
from tests.support import objects
from tests.support.api import eventually
from tests.support.objects import container, labels, owners, simple, state, workload

TEAM = labels(team="gpu")


@pytest.mark.parametrize("kind", ["ds", "daemonsets", "DaemonSet", "DaemonSetPatch", "daemonset.apps", "ds.v1.apps"])
def test_a_kind_may_be_spelt_as_kubectl_or_pulumi_spell_it(daemon_set, patch, kind):
    found = patch(daemon_set, TEAM, kind=kind, api_version=None)["objects"][0]
    assert (found["api_version"], found["kind"], found["changed"]) == ("apps/v1", "DaemonSet", True)


def test_a_kind_in_two_groups_is_ambiguous(api, namespace, patch):
    for group in ("one.example.com", "two.example.com"):
        spec = {**objects.WIDGETS["spec"], "group": group, "names": {"kind": "Twin", "plural": "twins"}}
        api.define({**objects.WIDGETS, "metadata": {"name": f"twins.{group}"}, "spec": spec})
    message = "Set api_version to one of: one.example.com/v1, two.example.com/v1"
    assert eventually(lambda: message in patch(None, TEAM, kind="Twin", name="x", fails=True)["msg"])


def test_a_missing_namespace_is_the_contexts(cluster, daemon_set, namespace, patch):
    config = cluster.config()
    config["contexts"][0]["context"]["namespace"] = namespace
    assert patch(daemon_set, TEAM, namespace=None, kubeconfig=config)["objects"][0]["namespace"] == namespace


@pytest.mark.parametrize(
    "form",
    [list, yaml.safe_dump_all, json.dumps, lambda documents: {"apiVersion": "v1", "kind": "List", "items": documents}],
    ids=["list", "yaml", "json", "List"],
)
def test_a_definition_may_hold_several_documents(api, namespace, patch, form):
    maps = [api.create(simple("ConfigMap", namespace, name)) for name in ("one", "two")]
    documents = form([simple("ConfigMap", namespace, name, data={"of": name}) for name in ("one", "two")])
    assert patch(None, documents)["result"] is None
    assert [api.get(each)["data"] for each in maps] == [{"of": "one"}, {"of": "two"}]
    patch(None, documents, state="absent")
    assert [state(api.get(each)) for each in maps] == [state(each) for each in maps]


def test_an_object_as_kubectl_prints_it_is_a_definition(api, daemon_set, patch):
    printed = patch(daemon_set, TEAM, "other")["result"]
    printed["spec"]["template"]["metadata"]["creationTimestamp"] = None
    result = patch(None, printed)
    assert (result["changed"], result["objects"][0]["changes"]) == (True, [])
    assert "patchwork.kube/other" not in json.dumps(owners(api.get(daemon_set))["patchwork/p", "Apply"])


def test_pulumis_annotation_forces_and_is_not_stored(daemon_set, patch):
    definition = {**container(image="ours:1"), "metadata": {"annotations": {"pulumi.com/patchForce": "true"}}}
    result = patch(daemon_set, definition)["result"]
    assert objects.app_of(result)["image"] == "ours:1"
    assert "pulumi" not in json.dumps(result)


def test_changes_turn_the_object_before_into_the_object_after(daemon_set, force):
    definition = {
        **container(image="ours:1", env=[{"name": "N", "value": "🙂\u2028\x85"}]),
        **labels(**{"a/b": "system"}),
    }
    result = force(daemon_set, definition, remove=["/metadata/labels/tier", f"{objects.CONTAINER}/env/name=A"])
    after = jsonpatch.apply_patch(objects.values(daemon_set), result["objects"][0]["changes"])
    assert after == objects.values(result["result"], records=False)


def test_any_text_survives_an_apply(api, namespace, patch):
    settings, data = (
        api.create(simple("ConfigMap", namespace)),
        {"text": "🙂 \u2028 \x85 \x7f \ufeff \t é", "flag": "yes"},
    )
    assert patch(settings, {"data": data})["result"]["data"] == data


def test_selectors_patch_every_match_and_one_failure_hides_no_other(api, namespace, patch, undo):
    for name in "abc":
        api.apply(
            simple("ConfigMap", namespace, name)
            | {"metadata": {"name": name, "namespace": namespace, "labels": {"set": namespace}}}
        )
    api.patch(simple("ConfigMap", namespace, "b"), labels(team="theirs"))
    selection = {"kind": "cm", "label_selectors": [f"set in ({namespace},other)"], "all_namespaces": True}
    result = patch(None, TEAM, fails=True, **selection)
    assert [(each["name"], each["changed"], each["failed"]) for each in result["objects"]] == [
        ("a", True, False),
        ("b", False, True),
        ("c", True, False),
    ]
    assert result["changed"]
    assert result["conflicts"] == [
        {"object": f"ConfigMap {namespace}/b", "field": "/metadata/labels/team", "manager": "vendor"}
    ]
    assert [each["changed"] for each in undo(None, **selection)["objects"]] == [True, False, True]


def test_no_match_is_ok_with_a_warning(namespace, patch):
    result = patch(None, TEAM, kind="cm", namespace=namespace, label_selectors=["app=none"])
    assert (result["changed"], result["objects"]) == (False, [])
    assert "No object matches app=none" in result["warnings"][0]


@pytest.mark.parametrize("by", ["selector", "name"])
def test_a_fleet_is_read_with_one_list_and_patched_over_kept_connections(api, namespace, proxy, force, by):
    fleet = [api.apply(workload(namespace, f"agent-{number}")) for number in range(30)]
    image = container(image="ours:1")
    named = [{**image, "metadata": {"name": each["metadata"]["name"]}} for each in fleet]
    options = {"definition": image, "label_selectors": ["tier=system"]} if by == "selector" else {"definition": named}
    options |= {"api_version": "apps/v1", "kind": "ds", "namespace": namespace, "host": proxy.url}
    result = force(**options)
    assert [each["changed"] for each in result["objects"]] == [True] * 30
    assert len(result["warnings"]) == 1
    assert [request.method for request in proxy.requests].count("GET") == 2
    assert (len(proxy.writes), len(proxy.requests)) == (30, 63)
    assert proxy.connections <= CONCURRENCY
    proxy.requests.clear()
    assert not force(**options)["changed"]
    assert [request.method for request in proxy.requests] == ["GET", "GET"]


def test_a_missing_target_may_be_skipped(namespace, patch):
    result = patch(simple("ConfigMap", namespace), TEAM, if_missing="skip")
    assert (result["changed"], result["result"], result["objects"][0]["msg"]) == (False, None, "It does not exist.")


def test_a_missing_target_may_be_awaited(api, namespace, proxy, patch):
    settings = simple("ConfigMap", namespace)
    assert "did not appear within 0 s" in patch(settings, TEAM, if_missing="wait", wait_timeout=0, fails=True)["msg"]
    proxy.rule = lambda request: api.create(settings) and None if request.number == 3 else None
    assert patch(settings, TEAM, if_missing="wait", host=proxy.url)["result"]["metadata"]["labels"] == {"team": "gpu"}


@pytest.mark.parametrize(
    "options", [{"definition": TEAM}, {"remove": ["/metadata/labels/tier"]}], ids=["apply", "remove"]
)
def test_a_target_that_vanishes_before_the_write_is_not_created(api, daemon_set, proxy, force, options):
    proxy.rule = lambda request: api.delete(daemon_set) if request.stores else None
    result = force(daemon_set, host=proxy.url, fails=True, **options)
    assert ("does not exist" in result["msg"], result["changed"]) == (True, False)
    assert api.get(daemon_set) is None


def test_a_write_between_the_read_and_the_patch_is_not_lost(api, daemon_set, proxy, force):
    def interfere(request):
        if request.stores and len(proxy.writes) == 1:
            api.patch(
                daemon_set,
                [{"op": "add", "path": f"{objects.POD}/tolerations/-", "value": objects.toleration("theirs")}],
            )

    proxy.rule = interfere
    result = force(
        daemon_set,
        objects.pod(tolerations=[objects.toleration("ours")]),
        merge=objects.MERGE_TOLERATIONS,
        host=proxy.url,
    )
    assert [entry["key"] for entry in objects.pod_of(result["result"])["tolerations"]] == [
        "CriticalAddonsOnly",
        "theirs",
        "ours",
    ]
    assert len(result["objects"][0]["changes"]) == 1


def test_what_a_patch_created_its_undo_deletes(api, namespace, patch, undo):
    manifest = workload(namespace)
    assert patch(None, manifest, if_missing="create", check_mode=True)["changed"]
    assert api.get(manifest) is None
    assert patch(None, manifest, if_missing="create")["changed"]
    assert not patch(None, manifest, if_missing="create")["changed"]
    assert patch(None, workload(namespace, image="ours:2"), if_missing="create")["changed"]
    api.set_status(manifest, {"numberReady": 1})
    assert undo(manifest, check_mode=True)["changed"]
    assert undo(manifest)["result"] is None
    assert api.get(manifest) is None


def test_an_object_that_appears_first_is_not_taken_for_our_own(api, namespace, proxy, patch, undo):
    settings = simple("ConfigMap", namespace)
    proxy.rule = lambda request: api.apply(settings) and None if request.stores else None
    patch(settings, TEAM, if_missing="create", host=proxy.url)
    undo(settings)
    assert "labels" not in api.get(settings)["metadata"]


@pytest.mark.parametrize("reason", ["others' fields", "another patch", "a Namespace"])
def test_a_created_object_stays_where_deleting_it_would_lose_more(api, unique, namespace, patch, undo, reason):
    is_namespace = reason == "a Namespace"
    made = (
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": f"{unique}-2"}}
        if is_namespace
        else workload(namespace)
    )
    patch(None, made, if_missing="create")
    if reason == "others' fields":
        api.patch(made, TEAM, "colleague")
    elif reason == "another patch":
        patch(made, TEAM, "other")
    before = api.get(made)
    assert "It stays as it is" in undo(made)["warnings"][0]
    assert objects.values(api.get(made), records=False) == objects.values(before, records=False)
    assert not undo(made)["changed"]


def test_a_status_patch_conflicts_repeats_and_releases(api, unique, patch, undo, info):
    node = api.create(objects.node(unique))
    api.set_status(node, {"capacity": {"cpu": "8"}})
    dongle, cpu = ({"status": {"capacity": {name: "4"}}} for name in ("example.com/dongle", "cpu"))
    assert "Set subresource: status" in patch(node, dongle)["warnings"][0]
    assert patch(node, cpu, subresource="status", fails=True)["conflicts"][0]["manager"] == "controller"
    assert patch(node, dongle, subresource="status")["result"]["status"]["capacity"] == {
        "cpu": "8",
        "example.com/dongle": "4",
    }
    assert not patch(node, dongle, subresource="status")["changed"]
    assert info(**objects.target(node))["objects"][0]["patches"][0]["subresource"] == "status"
    assert undo(node, subresource="status")["result"]["status"]["capacity"] == {"cpu": "8"}
    assert not undo(node, subresource="status")["changed"]


@pytest.mark.parametrize(("every_seconds", "shown"), [(0, ["1 of 3", "2 of 3"]), (3600, [])])
def test_a_long_fleet_shows_its_progress(cluster, api, namespace, monkeypatch, every_seconds, shown):
    for name in "abc":
        api.apply(workload(namespace, name))
    monkeypatch.setattr(progress, "EVERY_SECONDS", every_seconds)
    options = {"kind": "ds", "namespace": namespace, "all_objects": True, "definition": objects.labels(a="b")}
    lines = []
    execute(
        k8s_ssa_patch.TASK, {"kubeconfig": cluster.kubeconfig, "patch_name": "p", **options}, Run(show=lines.append)
    )
    assert lines == [f"{count} objects are done." for count in shown]
