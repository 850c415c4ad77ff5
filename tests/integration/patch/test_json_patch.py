"""RFC 6902 operations as a patch that repeats and has an undo."""

import json
import re

import jsonpatch
import pytest

from tests.integration.enforce.steps import policies
from tests.support import objects
from tests.support.gadgets import gadget
from tests.support.objects import POD, app_of, encode, pod_of, state, toleration

APP = f"{POD}/containers/0"


def op(name, path, *value, **more):
    return {"op": name, "path": path, **({"value": value[0]} if value else {}), **more}


# These are the documents and operations of the examples in RFC 6902, appendix A. None stands for an error.
RFC_EXAMPLES = {
    1: ({"foo": "bar"}, [op("add", "/baz", "qux")], {"baz": "qux", "foo": "bar"}),
    2: ({"foo": ["bar", "baz"]}, [op("add", "/foo/1", "qux")], {"foo": ["bar", "qux", "baz"]}),
    3: ({"baz": "qux", "foo": "bar"}, [op("remove", "/baz")], {"foo": "bar"}),
    4: ({"foo": ["bar", "qux", "baz"]}, [op("remove", "/foo/1")], {"foo": ["bar", "baz"]}),
    5: ({"baz": "qux", "foo": "bar"}, [op("replace", "/baz", "boo")], {"baz": "boo", "foo": "bar"}),
    6: (
        {"foo": {"bar": "baz", "waldo": "fred"}, "qux": {"corge": "grault"}},
        [op("move", "/qux/thud", **{"from": "/foo/waldo"})],
        {"foo": {"bar": "baz"}, "qux": {"corge": "grault", "thud": "fred"}},
    ),
    7: (
        {"foo": ["all", "grass", "cows", "eat"]},
        [op("move", "/foo/3", **{"from": "/foo/1"})],
        {"foo": ["all", "cows", "eat", "grass"]},
    ),
    8: (
        {"baz": "qux", "foo": ["a", 2, "c"]},
        [op("test", "/baz", "qux"), op("test", "/foo/1", 2)],
        {"baz": "qux", "foo": ["a", 2, "c"]},
    ),
    9: ({"baz": "qux"}, [op("test", "/baz", "bar")], None),
    10: ({"foo": "bar"}, [op("add", "/child", {"grandchild": {}})], {"foo": "bar", "child": {"grandchild": {}}}),
    11: ({"foo": "bar"}, [op("add", "/baz", "qux", xyz=123)], {"foo": "bar", "baz": "qux"}),
    12: ({"foo": "bar"}, [op("add", "/baz/bat", "qux")], None),
    14: ({"/": 9, "~1": 10}, [op("test", "/~01", 10)], {"/": 9, "~1": 10}),
    15: ({"/": 9, "~1": 10}, [op("test", "/~01", "10")], None),
    16: ({"foo": ["bar"]}, [op("add", "/foo/-", ["abc", "def"])], {"foo": ["bar", ["abc", "def"]]}),
}


@pytest.mark.parametrize("number", RFC_EXAMPLES)
def test_the_examples_of_the_rfc(api, namespace, gadgets, force, undo, number):
    document, operations, result = RFC_EXAMPLES[number]
    obj = api.apply(gadget(namespace, free=document))
    operations = [
        {**each, **{key: f"/spec/free{each[key]}" for key in ("path", "from") if key in each}} for each in operations
    ]

    first = force(obj, json_patch=operations, fails=result is None)

    assert (api.get(obj)["spec"]["free"], first["changed"]) == (result or document, result not in (None, document))
    assert not force(obj, json_patch=operations, fails=result is None)["changed"]
    undo(obj)
    assert state(api.get(obj)) == state(obj)


ON_A_WORKLOAD = {
    "an image": [op("replace", f"{APP}/image", "ours:1")],
    "flags": [op("add", f"{APP}/args/-", "--port"), op("add", f"{APP}/args/-", "80"), op("remove", f"{APP}/args/0")],
    "a flag in the middle": [op("add", f"{APP}/args/1", "--between")],
    "a flag for another": [op("replace", f"{APP}/args/0", "--other")],
    "a repeated flag": [op("add", f"{APP}/args/-", "--one")],
    "a first variable": [op("add", f"{APP}/env/0", {"name": "N", "value": "n"}), op("remove", f"{APP}/env/3")],
    "a renamed variable": [op("replace", f"{APP}/env/0/name", "RENAMED")],
    "a container": [op("add", f"{POD}/containers/-", {"name": "proxy", "image": "proxy:1"})],
    "a toleration": [op("add", f"{POD}/tolerations/-", toleration("gpu"))],
    "inside a toleration": [op("add", f"{POD}/tolerations/0/effect", "NoSchedule")],
    "a node selector": [
        op("add", f"{POD}/nodeSelector/a~1b", "c"),
        op("remove", f"{POD}/nodeSelector/kubernetes.io~1os"),
    ],
    "a copy": [op("copy", "/metadata/annotations/image", **{"from": f"{APP}/image"})],
    "a whole list": [op("remove", f"{APP}/env"), op("add", f"{APP}/command", ["run"])],
}


def by_the_library(api, obj, operations):
    """Return the pod template that the same operations give when the server applies them to a twin."""
    twin = {
        **objects.values(obj),
        "metadata": {"name": "twin", "namespace": obj["metadata"]["namespace"], "annotations": {}},
    }
    return pod_of(api.create(jsonpatch.apply_patch(twin, operations)))


@pytest.mark.parametrize("case", ON_A_WORKLOAD)
def test_operations_give_what_the_library_does_and_repeat_and_undo(api, daemon_set, force, undo, case):
    operations = ON_A_WORKLOAD[case]
    assert [force(daemon_set, json_patch=operations)["changed"] for _run in range(2)] == [True, False]
    assert pod_of(api.get(daemon_set)) == by_the_library(api, daemon_set, operations)
    assert force(daemon_set, json_patch=json.dumps(operations), reason="Planned anew.")["objects"][0]["changes"] == []
    undo(daemon_set)
    assert state(api.get(daemon_set)) == state(daemon_set)


@pytest.mark.parametrize("case", ON_A_WORKLOAD)
def test_the_advice_for_enforce_makes_the_same_change(api, daemon_set, force, unique, case):
    refused = force(daemon_set, name_of_patch=unique, json_patch=ON_A_WORKLOAD[case], enforce=True, fails=True)
    assert (api.get(daemon_set), policies(api, unique)) == (daemon_set, [])

    force(daemon_set, **json.loads(re.search(r": (\{.*\})\. Give", refused["msg"])[1]))

    assert pod_of(api.get(daemon_set)) == by_the_library(api, daemon_set, ON_A_WORKLOAD[case])


@pytest.mark.parametrize("undone", ["a", "b"])
def test_two_patches_that_append_to_one_list_keep_both_items(api, daemon_set, force, undo, undone):
    for name in "abab":
        operations = [op("add", f"{APP}/args/-", f"--{name}"), op("add", f"{POD}/tolerations/-", toleration(name))]
        force(daemon_set, name_of_patch=name, json_patch=operations)
    assert app_of(api.get(daemon_set))["args"] == ["--one", "--two", "--a", "--b"]
    undo(daemon_set, undone)
    kept = "ab".replace(undone, "")
    assert [each["key"] for each in pod_of(api.get(daemon_set))["tolerations"][1:]] == [kept]
    undo(daemon_set, kept)
    assert state(api.get(daemon_set)) == state(daemon_set)


def test_a_test_is_made_again_on_each_run(api, daemon_set, force):
    operations = [op("test", "/metadata/labels/tier", "system"), op("add", "/metadata/labels/new", "1")]
    force(daemon_set, json_patch=operations)
    api.patch(daemon_set, objects.labels(tier="other"))
    assert (
        "tests /metadata/labels/tier, which has another value"
        in force(daemon_set, json_patch=operations, fails=True)["msg"]
    )


@pytest.mark.parametrize(
    ("operation", "words"),
    [
        (op("move", f"{POD}/containers/0", **{"from": f"{POD}/containers/1"}), "reorders"),
        (op("add", f"{APP}/env/-", {"name": "A", "value": "other"}), "two items"),
        (op("add", f"{APP}/imagee", "ours:1"), "Did you mean image"),
        (op("add", f"{APP}/env/-", {"name": "N", "valu": "n"}), "Did you mean value"),
        (op("remove", f"{POD}/containers/7"), "no such place"),
        (op("test", f"{POD}/hostPID/x", True), "another value"),
    ],
)
def test_an_operation_that_does_not_fit_writes_nothing(api, daemon_set, force, operation, words):
    assert words in force(daemon_set, json_patch=[operation], fails=True)["msg"]
    assert api.get(daemon_set) == daemon_set


def test_a_secrets_values_stay_out_of_sight(api, namespace, force, undo):
    old, new = encode("hunter2-old-value"), encode("hunter2-new-value")
    secret = api.apply(objects.simple("Secret", namespace, data={"a": old, "b": old}))
    results = [
        force(secret, json_patch=[op("replace", "/data/a", new), op("remove", "/data/b")], diff=True),
        force(secret, json_patch=[op("test", "/data/a", new)], fails=True),
        force(secret, json_patch=[op("add", "/data/c", "hunter2 is no base64")], fails=True),
        force(secret, json_patch=[op("copy", "/metadata/annotations/a", **{"from": "/data/a"})], fails=True),
    ]
    assert api.get(secret)["data"] == {"a": new}
    assert not re.search(f"hunter2|{old}|{new}", json.dumps([results, api.get(secret)["metadata"]]))
    undo(secret)
    assert state(api.get(secret)) == state(secret)


def test_a_new_list_holds_only_its_own_items(api, namespace, force, undo):
    manifest, tolerations = objects.workload(namespace), f"{POD}/tolerations"
    pod_of(manifest)["tolerations"] = [toleration("theirs")]
    obj = api.apply(manifest)
    force(obj, patch_name="drop", remove=[f"{tolerations}/0"])
    force(obj, patch_name="add", json_patch=[op("add", tolerations, [toleration("one"), toleration("two")])])
    undo(obj, patch_name="drop")
    assert pod_of(api.get(obj))["tolerations"] == list(map(toleration, ("theirs", "one", "two")))
    undo(obj, patch_name="add")
    assert state(api.get(obj)) == state(obj)


def test_a_new_selector_holds_only_its_own_entries(api, namespace, force, undo):
    manifest, selector = objects.workload(namespace), f"{POD}/nodeSelector"
    pod_of(manifest)["nodeSelector"] = {"theirs": "1"}
    obj = api.apply(manifest)
    force(obj, patch_name="drop", remove=[f"{selector}/theirs"])
    force(obj, patch_name="add", json_patch=[op("add", selector, {"ours": "1"})])
    undo(obj, patch_name="drop")
    assert pod_of(api.get(obj))["nodeSelector"] == {"theirs": "1", "ours": "1"}
    undo(obj, patch_name="add")
    assert state(api.get(obj)) == state(obj)


@pytest.mark.parametrize("field", ["labels", "annotations"])
def test_the_last_entry_of_a_map_comes_back_beside_the_owners_later_ones(api, namespace, force, undo, field):
    manifest = objects.simple("ConfigMap", namespace)
    manifest["metadata"][field] = {"tier": "system"}
    obj = api.create(manifest)
    force(obj, json_patch=[op("remove", f"/metadata/{field}/tier")])
    api.patch(obj, {"metadata": {field: {"later": "1"}}})
    undo(obj)
    assert api.get(obj)["metadata"][field] == {"tier": "system", "later": "1"}
