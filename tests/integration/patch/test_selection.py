"""Choosing targets by field, by kind or by name in every namespace, and undoing a patch everywhere."""

import pytest

from tests.support import objects
from tests.support.objects import labels, simple, state

TEAM = labels(team="gpu")
FORBIDDEN = (403, {"kind": "Status", "reason": "Forbidden", "message": 'User "admin" cannot list this'})


def names(result):
    return [each["name"] for each in result["objects"]]


def test_a_pull_secret_reaches_every_namespace_and_is_undone_by_name_alone(api, unique, namespace, patch, info):
    api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": f"{unique}-2"}})
    accounts = [
        api.apply(simple("ServiceAccount", namespace, unique, imagePullSecrets=[{"name": "theirs"}])),
        api.apply(simple("ServiceAccount", f"{unique}-2", unique)),
    ]
    other = api.create(simple("ServiceAccount", namespace, "other"))
    choice = {"kind": "sa", "name": unique, "all_namespaces": True}
    options = {**choice, "merge": ["/imagePullSecrets"], "force_from": ["vendor"]}
    definition = {"imagePullSecrets": [{"name": "mirror"}]}
    assert patch(None, definition, unique, **options)["result"] is None
    assert [[item["name"] for item in api.get(each)["imagePullSecrets"]] for each in accounts] == [
        ["theirs", "mirror"],
        ["mirror"],
    ]
    assert api.get(other) == other
    assert not patch(None, definition, unique, **options)["changed"]
    assert [each["namespace"] for each in info(**choice)["objects"]] == [namespace, f"{unique}-2"]
    assert len(info(name=unique, all_namespaces=True, patch_name=unique)["objects"]) == 2

    undo = {"patch_name": unique, "state": "absent", "everywhere": True}
    patched = [api.get(each) for each in accounts]
    predicted = patch(check_mode=True, **undo)
    assert [api.get(each) for each in accounts] == patched
    assert patch(**undo)["objects"] == predicted["objects"]
    assert [state(api.get(each)) for each in accounts] == [state(each) for each in accounts]
    again = patch(**undo)
    assert (again["changed"], again["msg"]) == (False, f"There was nothing to undo. No object has the patch {unique}.")


@pytest.mark.parametrize(
    ("choice", "chosen"),
    [
        ({"all_objects": True}, "abc"),
        ({"field_selectors": ["type=example.com/token"]}, "bc"),
        ({"field_selectors": ["type=example.com/token", "metadata.name!=b"]}, "c"),
        ({"field_selectors": ["type=example.com/token"], "label_selectors": ["app"]}, "b"),
        ({"field_selectors": ["type=none"]}, ""),
    ],
)
def test_both_modules_choose_the_same_objects(api, namespace, patch, info, choice, chosen):
    for name, kind in zip("abc", ("Opaque", "example.com/token", "example.com/token"), strict=True):
        secret = api.create(simple("Secret", namespace, name, type=kind))
        if name != "c":
            api.patch(secret, labels(app="web"))
    choice = {"kind": "Secret", "namespace": namespace, **choice}
    result = patch(None, TEAM, **choice)
    assert names(result) == names(info(**choice)) == list(chosen)
    assert names(info(kind="Secret", namespace=namespace, patched_only=True)) == list(chosen)
    assert result["result"] is None
    assert result["warnings"] == ([] if chosen else ["No object matches type=none, so nothing was done."])


def test_a_name_stays_text_in_the_selector(api, namespace, patch):
    role = {
        **simple("Role", namespace, f"{namespace},metadata.name!=x\\"),
        "apiVersion": "rbac.authorization.k8s.io/v1",
    }
    api.create({**role, "metadata": {"name": "other", "namespace": namespace}})
    api.request("POST", api.path(role, named=False), role)
    name = role["metadata"]["name"]
    assert names(patch(None, TEAM, kind="Role", name=name, all_namespaces=True)) == [name]


UNDO_EVERYWHERE = {"state": "absent", "everywhere": True, "kind": None, "definition": None}
REFUSALS = {
    "needs either a name or label_selectors, field_selectors or all_objects": {},
    "either a name or field_selectors": {"name": "a", "field_selectors": ["a=b"]},
    "all_objects contradicts name": {"all_objects": True, "definition": {"metadata": {"name": "a"}}},
    "all_objects contradicts label_selectors": {"all_objects": True, "label_selectors": ["a"]},
    "field_selectors is empty": {"field_selectors": []},
    "Every kind has metadata.name": {"field_selectors": ["data.a=b"]},
    "all_namespaces contradicts the namespace b": {"name": "a", "namespace": "b", "all_namespaces": True},
    "create needs a name in one namespace": {"name": "a", "all_namespaces": True, "if_missing": "create"},
    "needs state: absent or released": {"everywhere": True},
    "so leave out kind, namespace.": {**UNDO_EVERYWHERE, "kind": "cm", "namespace": "a"},
    "so leave out definition.": {**UNDO_EVERYWHERE, "definition": TEAM},
    "set everywhere: true": {**UNDO_EVERYWHERE, "everywhere": False},
}


@pytest.mark.parametrize("words", REFUSALS)
def test_a_choice_that_is_unclear_is_refused(patch, words):
    result = patch(fails=True, **{"kind": "cm", "definition": TEAM, **REFUSALS[words]})
    assert words in result["msg"]
    assert (result["changed"], result["field_manager"]) == (False, "patchwork/p")


def test_everywhere_reaches_status_and_created_objects_and_no_copy_or_other_patch(api, unique, namespace, patch):
    node, created = api.create(objects.node(unique)), simple("ConfigMap", namespace, "created")
    patch(node, {"status": {"capacity": {"example.com/dongle": "1"}}}, unique, subresource="status")
    kept = patch(node, labels(kept="yes"), "other")["result"]
    notes = patch(node, TEAM, unique)["result"]["metadata"]["annotations"]
    patch(created, TEAM, unique, if_missing="create")
    copy = api.patch(api.create(simple("ConfigMap", namespace, "copy")), {"metadata": {"annotations": notes}})

    slip = patch(patch_name=f"{unique}x", state="absent", everywhere=True)
    assert f"No patch named {unique}x was found. Did you mean {unique}?" in slip["warnings"]
    assert sorted(names(patch(patch_name=unique, state="absent", everywhere=True))) == ["created", unique, unique]
    assert (api.get(created), api.get(copy)) == (None, copy)
    assert state(api.get(node)) == state(kept)
    assert "capacity" not in api.get(node)["status"]


def test_a_patch_is_released_everywhere(api, unique, daemon_set, patch, info):
    patch(daemon_set, TEAM, unique)
    assert patch(patch_name=unique, state="released", everywhere=True)["changed"]
    assert api.get(daemon_set)["metadata"]["labels"]["team"] == "gpu"
    assert info(**objects.target(daemon_set))["objects"][0]["patches"] == []


@pytest.mark.parametrize("api_version", ["v1", "events.k8s.io/v1"])
def test_an_object_of_two_groups_is_undone_once(api, unique, namespace, patch, info, api_version):
    about = {"kind": "Pod", "name": "a", "namespace": namespace}
    core = simple("Event", namespace, involvedObject=about, message="seen")
    fields = {"regarding": about, "eventTime": "2026-01-01T00:00:00.000000Z", "type": "Normal", "reason": "Seen"}
    reporter = {"reportingController": "example.com/test", "reportingInstance": "a", "action": "See"}
    newer = simple("Event", namespace, apiVersion=api_version, **fields, **reporter)
    event = api.create(core if api_version == "v1" else newer)
    for undo in ({"everywhere": True}, objects.target(core)):
        patch(event, TEAM, unique)
        (found,) = info(patch_name=unique, namespace=namespace)["objects"]
        assert (found["api_version"], found["patches"][0]["intact"]) == (api_version, True)
        assert [each["changed"] for each in patch(patch_name=unique, state="absent", **undo)["objects"]] == [True]
        assert state(api.get(event)) == state(event)


@pytest.mark.parametrize("unread", ["/secrets?", "/secrets/settings"], ids=["list", "get"])
def test_a_kind_that_cannot_be_read_fails_the_task_after_the_rest(api, unique, namespace, proxy, patch, unread):
    settings, secret = (api.create(simple(kind, namespace)) for kind in ("ConfigMap", "Secret"))
    for each in (settings, secret):
        patch(each, TEAM, unique)
    proxy.rule = lambda request: FORBIDDEN if unread in request.path else None
    for changed in (True, False):
        result = patch(patch_name=unique, state="absent", everywhere=True, host=proxy.url, fails=True)
        assert "may still be on these, which could not be read: Secret. Secret: Forbidden" in result["msg"]
        assert result["changed"] == changed
    assert state(api.get(settings)) == state(settings)
    assert patch(patch_name=unique, state="absent", kind="Secret", all_objects=True, all_namespaces=True)["changed"]
    assert state(api.get(secret)) == state(secret)


def test_an_api_that_is_down_is_no_all_clear(unique, proxy, patch):
    group = {"metadata": {"name": "metrics.example.com"}, "versions": [{"version": "v1", "freshness": "Stale"}]}
    proxy.rule = lambda request: (200, {"items": [group]}) if request.path == "/apis" else None
    result = patch(patch_name=unique, state="absent", everywhere=True, host=proxy.url, fails=True)
    assert "could not be read: metrics.example.com/v1." in result["msg"]


def test_a_damaged_record_fails_its_object_and_no_other(api, unique, namespace, patch):
    damaged, whole = (api.create(simple("ConfigMap", namespace, name)) for name in ("damaged", "whole"))
    patch(whole, TEAM, unique)
    api.patch(damaged, {"metadata": {"annotations": {f"patchwork.kube/{unique}": "{"}}})
    result = patch(patch_name=unique, state="absent", everywhere=True, fails=True)
    api.delete(damaged)
    assert [(each["failed"], each["changed"]) for each in result["objects"]] == [(True, False), (False, True)]


def test_a_search_of_one_api_version_asks_about_no_other_but_the_policies(namespace, proxy, info):
    assert info(patched_only=True, api_version="apps/v1", namespace=namespace, host=proxy.url)["warnings"] == []
    kinds = [request.path for request in proxy.requests if "admissionregistration" not in request.path]
    assert kinds
    assert all(path.startswith("/apis/apps/v1") for path in kinds)
    assert "apps/v9" in info(patched_only=True, api_version="apps/v9")["warnings"][0]
    assert "found '='" in info(patched_only=True, label_selectors=["a=b=c"], fails=True)["msg"]
