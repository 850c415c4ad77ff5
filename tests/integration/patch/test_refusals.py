"""Bad input gets one line with the cause and the fix, and nothing is written."""

import json

import pytest

from tests.support import objects
from tests.support.control_plane import ControlPlane
from tests.support.objects import CONTAINER, MERGE_TOLERATIONS, POD, container, encode, labels, pod, simple, toleration

TEAM = labels(team="gpu")
REFUSALS = {
    "Did you mean DaemonSet?": {"kind": "DeamonSet", "api_version": None},
    "no DaemonSet in apps/v2. Use apps/v1": {"api_version": "apps/v2"},
    "is not an API version": {"api_version": "../v1"},
    "cannot be the name of an object": {"name": "agent/status"},
    "has no kind": {"kind": None},
    "either a name or label_selectors": {"label_selectors": ["a=b"]},
    "label_selectors is empty": {"name": None, "label_selectors": [" "]},
    "found '=', expected": {"name": None, "label_selectors": ["a=b=c"]},
    "all_namespaces contradicts": {"name": None, "label_selectors": ["a=b"], "all_namespaces": True},
    "The option name is agent, but the definition says other": {"definition": {"metadata": {"name": "other"}}},
    "The option kind is DaemonSet, but the definition says Deployment": {"definition": {"kind": "Deployment"}},
    "patch_name 'no good' is not valid": {"patch_name": "no good"},
    "There is nothing to patch": {"definition": None},
    "The definition is empty": {"definition": "# only a comment\n"},
    "a single value where an object belongs": {"definition": "patch.yml"},
    "not valid YAML at line 2": {"definition": "metadata:\n\tlabels: {}"},
    "Two documents name": {"definition": [TEAM, TEAM]},
    f"no field {POD}/node_selector. Did you mean nodeSelector?": {"definition": pod(node_selector={"a": "b"})},
    f"no field {CONTAINER}/imag. Did you mean image?": {"definition": container(imag="x")},
    "tolerations/0/efect. Did you mean effect?": {
        "definition": pod(tolerations=[{"key": "a", "efect": "x"}]),
        "merge": MERGE_TOLERATIONS,
    },
    f"{CONTAINER}/env has the wrong type. Make it a list": {"definition": container(env={"A": "b"})},
    "/metadata/annotations has the wrong type": {"definition": {"metadata": {"annotations": ["a"]}}},
    "hostNetwork has the wrong type. Make it true or false": {"definition": pod(hostNetwork="true")},
    f"{CONTAINER}/args/0 must be a string": {"definition": container(args=[493])},
    "null at /metadata/labels/tier. To delete a field, list its pointer in remove": {"definition": labels(tier=None)},
    "has no single value for name": {"definition": pod(containers=[{"image": "x"}])},
    "name=A twice": {"definition": container(env=[{"name": "A", "value": "1"}, {"name": "A", "value": "2"}])},
    "image: Required value": {"definition": container("typo", env=[{"name": "A", "value": "1"}])},
    "selector of a DaemonSet cannot change": {
        "definition": {"spec": {"selector": {"matchLabels": {"app": "agent", "a": "b"}}, "template": labels(a="b")}}
    },
    f"would discard {POD}/hostnameOverride": {"definition": pod(hostnameOverride="gated")},
    "'metadata/labels' is not a pointer": {"remove": ["metadata/labels"]},
    "Write ~ as ~0": {"remove": ["/metadata/labels/a~b"]},
    "Write name=app": {"remove": [f"{POD}/containers/app"]},
    "matches 2 items": {"remove": [f"{POD}/containers/imagePullPolicy=IfNotPresent"]},
    "no field nodeselector in": {"remove": [f"{POD}/nodeselector"]},
    "Write a / inside a name as ~1": {"remove": [f"{POD}/nodeSelector/kubernetes.io/os"]},
    "identity or bookkeeping": {"remove": ["/metadata/annotations"]},
    "what identifies its item": {"remove": [f"{CONTAINER}/name"]},
    "both sets and removes /metadata/labels": {"remove": ["/metadata/labels"]},
    "where the definition has nothing": {"merge": MERGE_TOLERATIONS},
    "which is a map. Leave by and at out": {"merge": [{"path": "/metadata/labels", "by": ["key"]}]},
    "correct merge's by": {
        "definition": pod(tolerations=[toleration("a")]),
        "merge": [{"path": f"{POD}/tolerations", "by": ["name"]}],
    },
    "status subresource would discard metadata": {"subresource": "status"},
    "cannot hold the undo record that remove would need": {"subresource": "status", "remove": ["/status/numberReady"]},
    "must be True, False or Unknown": {"wait_condition": {"type": "Ready", "status": "Maybe"}},
    "cannot get resource": {"impersonate_user": "nobody"},
}


@pytest.mark.parametrize("words", REFUSALS)
def test_bad_input_is_refused_in_one_line(api, cluster, daemon_set, force, words):
    result = force(daemon_set, fails=True, **{"definition": TEAM, **REFUSALS[words]})
    assert words in result["msg"]
    assert "\n" not in result["msg"]
    assert result.keys() >= {"changed", "server", "field_manager", "objects", "result", "conflicts"}
    assert (result["changed"], result["server"]) == (False, cluster.url)
    assert api.get(daemon_set) == daemon_set


def test_a_gated_field_set_to_false_is_a_drop_and_another_false_is_not(patch):
    with ControlPlane("1.30", dra=False) as old:
        daemon_set = old.api.apply(objects.workload("default"))
        result = patch(daemon_set, pod(hostUsers=False, hostPID=False), kubeconfig=old.kubeconfig, fails=True)
    assert f"would discard {POD}/hostUsers. " in result["msg"]


def test_a_conflict_lists_every_field_its_owner_and_the_ways_out(api, daemon_set, patch, force):
    api.patch(daemon_set, TEAM, "colleague")
    definition = {
        **pod(tolerations=[toleration("a")], containers=[{"name": "app", "image": "ours:1"}]),
        **labels(team="ours"),
    }
    message = patch(daemon_set, definition, fails=True)["msg"]
    for words in (
        "/metadata/labels/team is owned by colleague",
        f"{CONTAINER}/image is owned by vendor",
        "force_conflicts",
        "merge",
    ):
        assert words in message
    warnings = " ".join(force(daemon_set, definition, check_mode=True)["warnings"])
    assert "from colleague, whose next apply will fail or revert it" in warnings
    assert f"replaces all of {POD}/tolerations" in warnings


def test_merging_into_the_vendors_list_needs_force(daemon_set, patch):
    result = patch(daemon_set, pod(tolerations=[toleration("a")]), merge=MERGE_TOLERATIONS, fails=True)
    assert [(found["field"], found["manager"]) for found in result["conflicts"]] == [(f"{POD}/tolerations", "vendor")]


def test_without_a_backup_a_secrets_key_is_handed_back_with_its_new_value(api, namespace, patch, force, undo):
    secret = api.apply(simple("Secret", namespace, data={"a": encode("first-a"), "b": encode("first-b")}))
    definition = {"stringData": {"a": "second-a", "new": "second-new"}}
    assert patch(secret, definition, fails=True)["conflicts"][0]["field"] == "/data/a"
    results = [force(secret, definition, remove=["/data/b"], diff=True, secret_backup=False)]
    assert "cannot restore /data/b, /data/a" in results[0]["warnings"][-1]
    assert {"op": "replace", "path": "/data/a", "value": "******** (changed)"} in results[0]["objects"][0]["changes"]
    assert not force(secret, definition, remove=["/data/b"], secret_backup=False)["changed"]
    definition["stringData"]["a"] = "third-a"
    results.append(patch(secret, definition, remove=["/data/b"], diff=True, secret_backup=False))
    assert "digest" not in objects.record(api.get(secret), "p")
    results.append(undo(secret, diff=True))
    assert api.get(secret)["data"] == {"a": encode("third-a")}
    assert objects.owners(api.get(secret)) == {("vendor", "Apply"): {"f:data": {"f:a": {}}}}
    for text in ("first-a", "first-b", "second-a", "second-new", "third-a"):
        assert text not in json.dumps(results)
        assert encode(text) not in json.dumps(results)


def test_two_patches_on_one_secret_key_conflict_and_undo(api, namespace, patch, force, undo):
    secret = api.apply(simple("Secret", namespace, data={"theirs": encode("x")}))
    patch(secret, {"stringData": {"key": "one"}}, "a")
    assert patch(secret, {"stringData": {"key": "two"}}, "b", fails=True)["conflicts"][0]["manager"] == "patchwork/a"
    force(secret, {"stringData": {"key": "two"}}, "b")
    patch(secret, {"stringData": {"key": "three"}}, "b")
    undo(secret, "a")
    assert api.get(secret)["data"]["key"] == encode("three")
    undo(secret, "b")
    assert objects.state(api.get(secret)) == objects.state(secret)


@pytest.mark.parametrize(
    "definition",
    [
        {"stringData": {"pin": 31415926}},
        {"data": {"pin": "31415926!"}},
        'stringData: {pin: "31415926}',
        "stringData: {pin: *31415926}",
    ],
)
def test_an_error_about_a_secret_does_not_quote_it(api, namespace, patch, definition):
    secret = api.create(simple("Secret", namespace))
    assert "31415926" not in json.dumps(patch(secret, definition, fails=True))
