"""Where a merge puts its entries: into a flag's list, first in a list, or inside one block of a file."""

import itertools

import pytest

from tests.integration.enforce.steps import generation
from tests.support import objects
from tests.support.objects import CONTAINER, POD, app_of, container, labels, pod, pod_of, state, toleration, workload

ARGS = f"{CONTAINER}/args"
GATES = {"merge": [{"path": ARGS, "by": ["flag"], "list_flags": ["--feature-gates"]}]}


def with_args(api, namespace, args):
    manifest = workload(namespace)
    app_of(manifest)["args"] = args
    return api.apply(manifest, force=True)


@pytest.mark.parametrize(
    ("theirs", "patched"),
    [
        (
            ["--feature-gates=A=false,Old=true,Z=true", "--v=2"],
            ["--feature-gates=A=true,Z=true,B=true,C=true", "--v=2"],
        ),
        (["--feature-gates", "Old=true", "--v=2"], ["--feature-gates", "A=true,B=true,C=true", "--v=2"]),
        (["--v=2", "--", "run"], ["--v=2", "--feature-gates=A=true,B=true,C=true", "--", "run"]),
    ],
)
def test_each_entry_of_a_flags_list_has_its_own_undo(api, namespace, force, undo, theirs, patched):
    patches = {
        "a": {"definition": container(args=["--feature-gates=A=true,B=true"])},
        "b": {"definition": container(args=["--feature-gates", "C=true"])},
        "c": {"remove": [f"{ARGS}/flag=--feature-gates/Old"]},
    }
    obj = with_args(api, namespace, theirs)
    for order in itertools.islice(itertools.permutations(patches), 0, None, 2):
        for name, options in patches.items():
            assert not any("drops" in each for each in force(obj, patch_name=name, **options, **GATES)["warnings"])
        assert app_of(api.get(obj))["args"] == patched
        assert not any(force(obj, patch_name=name, **options, **GATES)["changed"] for name, options in patches.items())
        for name in order:
            undo(obj, patch_name=name)
            assert ("C=true" in str(app_of(api.get(obj))["args"])) == (order.index(name) < order.index("b"))
        assert state(api.get(obj)) == state(obj)


def test_a_list_flag_can_be_given_once_for_each_entry(api, namespace, force, undo):
    obj = with_args(api, namespace, ["--feature-gates=A=false,Z=true"])
    gates = container(args=["--feature-gates=B=true", "--v=2", "--feature-gates", "A=true"])
    force(obj, gates, **GATES)
    assert app_of(api.get(obj))["args"] == ["--feature-gates=A=true,Z=true,B=true", "--v=2"]
    assert not force(obj, gates, **GATES)["changed"]
    undo(obj)
    assert state(api.get(obj)) == state(obj)
    both_ways = container(args=["--feature-gates=A=true", "--feature-gates=A=false"])
    assert "flag=--feature-gates/A twice" in force(obj, both_ways, **GATES, fails=True)["msg"]


def test_a_removed_gate_finds_its_place_when_the_one_before_it_is_gone(api, namespace, force, undo):
    obj = with_args(api, namespace, ["--feature-gates=A,B,C"])
    force(obj, remove=[f"{ARGS}/flag=--feature-gates/B"], **GATES)
    api.patch(obj, [{"op": "replace", "path": f"{POD}/containers/0/args/0", "value": "--feature-gates=C"}], "operator")
    undo(obj)
    assert app_of(api.get(obj))["args"] == ["--feature-gates=B,C"]


@pytest.mark.parametrize("gates", [["--feature-gates=A,B"], ["--feature-gates", "A,B"]])
def test_a_position_can_be_patched_beside_an_entry_of_a_flags_list(api, namespace, force, undo, gates):
    obj = with_args(api, namespace, ["--first", *gates])
    force(obj, remove=[f"{ARGS}/flag=--feature-gates/B"], patch_name="gate", **GATES)

    force(obj, remove=[f"{ARGS}/0"], patch_name="position")

    assert app_of(api.get(obj))["args"] == [word.replace(",B", "") for word in gates]
    undo(obj, patch_name="gate")
    undo(obj, patch_name="position")
    assert state(api.get(obj)) == state(obj)


def test_the_owners_later_gates_stay(api, namespace, force, undo, described):
    obj = with_args(api, namespace, ["--feature-gates=A=false"])
    force(obj, container(args=["--feature-gates=A=true,B=true"]), **GATES)
    assert described(obj)["held_back"] == [
        {"field": f"{ARGS}/flag=--feature-gates/A", "value": "A=false", "certain": True}
    ]
    api.patch(
        obj,
        [{"op": "replace", "path": f"{POD}/containers/0/args/0", "value": "--feature-gates=New=true,A=true,B=true"}],
        "operator",
    )
    undo(obj)
    assert app_of(api.get(obj))["args"] == ["--feature-gates=New=true,A=false"]


def test_without_list_flags_the_entries_that_go_are_named(api, namespace, force, enforce):
    obj, gate = (
        with_args(api, namespace, ["--feature-gates=A=true,B=true"]),
        container(args=["--feature-gates=B=false"]),
    )
    assert "Give the flag's whole value" in enforce(obj, gate, **GATES, fails=True)["msg"]
    assert "list_flags" in force(obj, remove=[f"{ARGS}/flag=--feature-gates/A"], fails=True)["msg"]
    warnings = force(obj, gate, merge=[{"path": ARGS, "by": ["flag"]}])["warnings"]
    assert any(f"drops {ARGS}/flag=--feature-gates/A. To keep that" in each for each in warnings)


def test_new_items_can_go_first(api, namespace, force, undo, is_enforced):
    obj, env = api.apply(workload(namespace)), [{"name": name, "value": "1"} for name in ("N", "M", "S")]
    definition = pod(
        containers=[{"name": "app", "env": env, "args": ["--a=1", "--b", "2"]}], tolerations=[toleration("gpu")]
    )
    lists = [
        {"path": f"{CONTAINER}/env"},
        {"path": ARGS, "by": ["flag"]},
        {"path": f"{POD}/tolerations", "by": ["key"]},
    ]

    def run(at):
        return force(obj, definition, merge=[{**each, "at": at} for each in lists], enforce=is_enforced)["changed"]

    def order():
        app, tolerations = app_of(api.get(obj)), pod_of(api.get(obj))["tolerations"]
        return "".join(each["name"] for each in app["env"]), app["args"], tolerations[0]["key"]

    assert [run("end"), run("start"), run("start")] == [True, True, False]
    assert order() == ("NMABS", ["--a=1", "--b", "2", "--one", "--two"], "gpu")
    if is_enforced:
        assert generation(api.get(obj)) == generation(api.apply(workload(namespace)))
        with_args(api, namespace, ["--zero"])
        assert order()[1] == ["--a=1", "--b", "2", "--zero"]
        api.apply(workload(namespace))
    undo(obj)
    assert state(api.get(obj)) == state(obj)
    assert (run("start"), order()[0]) == (True, "NMABS")


COREFILE = "a:53 {\n    errors\n    cache 30\n}\n"
COREFILE += ".:53 {\n    errors\n    cache 30\n    health {\n        lameduck 5s\n    }\n}\n"
TOML = "version = 2\n\n[one]\nlevel = 1\n\n# The second.\n[two]\nlevel = 1\n\n[empty]\n"
MAIN = {"within": r"^\.:53"}


@pytest.mark.parametrize(
    ("text", "line", "place", "old", "new"),
    [
        (COREFILE, "    log", MAIN, "    }\n}\n", "    }\n    log\n}\n"),
        (COREFILE, "    log", {**MAIN, "at": "start"}, ".:53 {\n", ".:53 {\n    log\n"),
        (COREFILE, "    log", {**MAIN, "after": "errors"}, ".:53 {\n    errors\n", ".:53 {\n    errors\n    log\n"),
        (COREFILE, "    cache 5", {**MAIN, "replaces": "cache"}, "cache 30\n    health", "cache 5\n    health"),
        (COREFILE, "    health", {"within": "^a:53"}, "cache 30\n}\n", "cache 30\n    health\n}\n"),
        (COREFILE, "# first", {"at": "start"}, "a:53", "# first\na:53"),
        (TOML, "debug = true", {"within": r"\[one\]"}, "1\n\n# The", "1\ndebug = true\n\n# The"),
        (TOML, "level = 2", {"within": r"\[two\]", "replaces": "^level"}, "[two]\nlevel = 1", "[two]\nlevel = 2"),
        (TOML, "level = 1", {"within": r"\[empty\]"}, "[empty]\n", "[empty]\nlevel = 1\n"),
    ],
)
def test_lines_go_inside_one_block(api, namespace, force, undo, text, line, place, old, new):
    obj = api.apply(objects.simple("ConfigMap", namespace, data={"file": text}))
    options = {
        "definition": {"data": {"file": f"{line}\n"}},
        "merge": [{"path": "/data/file", "format": "lines", **place}],
    }

    assert force(obj, **options)["result"]["data"]["file"] == text.replace(old, new)
    assert force(obj, **options, reason="Planned anew.")["objects"][0]["changes"] == []

    api.patch(obj, {"data": {"file": "# new\n" + text.replace(old, new)}}, "operator")
    assert undo(obj)["result"]["data"]["file"] == "# new\n" + text


@pytest.mark.parametrize(
    ("place", "words"),
    [
        ({"within": ":53"}, "Lines 1, 5 of"),
        ({"within": "lameduck"}, "opens no block"),
        ({"within": "^a:53", "after": "health"}, "No line of"),
    ],
)
def test_a_block_that_cannot_be_told_is_refused(api, namespace, force, place, words):
    obj = api.apply(objects.simple("ConfigMap", namespace, data={"file": COREFILE}))
    merge = [{"path": "/data/file", "format": "lines", **place}]
    assert words in force(obj, {"data": {"file": "log\n"}}, merge=merge, fails=True)["msg"]


def _variables(*names):
    return [{"name": name, "value": "1"} for name in names]


@pytest.mark.parametrize(
    ("field", "removed", "theirs", "rewritten", "undone"),
    [
        ("args", "flag=--b", ["--a=1", "--b=1", "--c=1"], ["--c=1"], ["--b=1", "--c=1"]),
        ("args", "flag=--b", ["--a=1", "--b=1", "--c=1"], ["--a=2", "--c=1"], ["--a=2", "--b=1", "--c=1"]),
        ("args", "flag=--b", ["--a", "1", "--b", "1", "--c", "1"], ["--c", "1"], ["--b", "1", "--c", "1"]),
        ("args", "flag=--b", ["--x", "--a", "--b", "--c", "--d"], ["--c", "--d"], ["--b", "--c", "--d"]),
        ("env", "name=B", _variables(*"ABC"), _variables("C"), _variables(*"BC")),
        ("env", "name=B", _variables(*"XABCD"), _variables(*"CD"), _variables(*"BCD")),
        ("env", "name=B", _variables(*"ABC"), _variables(*"NC"), _variables(*"NBC")),
    ],
)
def test_a_removed_item_finds_its_place_when_the_one_before_it_is_gone(
    api, namespace, force, undo, is_enforced, field, removed, theirs, rewritten, undone
):
    manifest = workload(namespace)
    app_of(manifest)[field] = theirs
    obj = api.apply(manifest)
    force(obj, remove=[f"{CONTAINER}/{field}/{removed}"], enforce=is_enforced)
    api.patch(obj, [{"op": "replace", "path": f"{POD}/containers/0/{field}", "value": rewritten}], "operator")
    undo(obj)
    assert app_of(api.get(obj))[field] == undone


@pytest.mark.parametrize("next_run", [{"state": "absent"}, {"definition": labels(tier="other")}])
def test_a_dropped_container_goes_only_with_the_patch_that_holds_it(api, namespace, force, undo, described, next_run):
    manifest = workload(namespace)
    pod_of(manifest)["containers"][1]["args"] = ["--feature-gates=A=true"]
    obj, args = api.apply(manifest), f"{POD}/containers/name=sidecar/args"
    force(obj, labels(tier="ours"), patch_name="label")
    definition = pod(
        containers=[{"name": "app", "image": "ours:2"}, {"name": "sidecar", "args": ["--feature-gates=B=true"]}]
    )
    force(obj, definition, merge=[{**GATES["merge"][0], "path": args}])
    app_of(manifest)["name"] = "renamed"
    upgraded, report = api.apply(manifest, force=True), described(obj)
    assert len(pod_of(upgraded)["containers"]) == 3

    assert force(obj, patch_name="label", **next_run)["changed"]
    assert (api.get(obj)["spec"], described(obj)["msg"]) == (upgraded["spec"], report["msg"])
    undo(obj)
    assert {each["name"] for each in pod_of(api.get(obj))["containers"]} == {"renamed", "sidecar"}
