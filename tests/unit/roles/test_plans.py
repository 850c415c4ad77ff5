"""What is awkward to arrange on a server. tests/integration/roles has the usual cases."""

import re

import pytest

from plugins.module_utils._errors import PatchworkError
from plugins.plugin_utils._roles import resource_slice as slice_role
from plugins.plugin_utils._roles import runtime_class
from tests.integration.roles.objects import gpu, resource_slice
from tests.unit.roles.given import variables

TAINTS = [{"key": "repair"}]
NODE_A = resource_slice("a", "d", "node-a", [gpu("gpu-0"), gpu("gpu-1")])


def found(objects):
    return {"server": "s", "objects": [{"name": o["metadata"]["name"], "object": o, "patches": {}} for o in objects]}


def slice_plan(slices, rules=(), **values):
    target = {} if "name" in values or "pool_name" in values else {"node_name": "node-a"}
    given = variables("resource_slice", **{**({} if "name" in values else {"driver": "d"}), **target, **values})
    made = rules if isinstance(rules, dict) else found([{"apiVersion": "v", **rule} for rule in rules])
    return slice_role.plan(given, found(slices), made)


def selectors(plan):
    return [tuple(rule["spec"]["deviceSelector"].values()) for rule in plan["rules"]]


def in_pool(obj, name, generation=1):
    return {**obj, "spec": {**obj["spec"], "pool": {"name": name, "generation": generation, "resourceSliceCount": 2}}}


def test_a_pool_that_spans_nodes_is_tainted_only_on_the_node_named():
    slices = [in_pool(NODE_A, "rack"), in_pool(resource_slice("b", "d", "node-b", [gpu("gpu-2")]), "rack")]
    assert selectors(slice_plan(slices, taints=TAINTS)) == [("d", "rack", "gpu-0"), ("d", "rack", "gpu-1")]
    assert selectors(slice_plan(slices, taints=TAINTS, pool_name="rack")) == [("d", "rack")]
    on_b = slice_plan(slices, taints=TAINTS, node_name="node-b")["rules"]
    assert slice_plan(slices, on_b, state="absent")["undo"] == []


def test_devices_that_name_their_own_node_are_selected_by_it():
    shared = in_pool(resource_slice("a", "d", "", [gpu("x", nodeName="node-a"), gpu("y", nodeName="node-b")]), "rack")
    assert selectors(slice_plan([shared], taints=TAINTS)) == [("d", "rack", "x")]


def test_only_the_newest_generation_is_edited():
    newer = in_pool(resource_slice("newer", "d", "node-a", [gpu("gpu-0")]), "node-a", generation=2)
    assert [item["metadata"]["name"] for item in slice_plan([NODE_A, newer], labels={"a": "b"})["slices"]] == ["newer"]
    with pytest.raises(PatchworkError, match="names the device gpu-1"):
        slice_plan([NODE_A, newer], devices=[{"name": "gpu-1", "capacity": {"memory": 1}}])


@pytest.mark.parametrize("made_for", [{"name": "a"}, {"pool_name": "rack"}, {"node_name": "node-a"}])
@pytest.mark.parametrize(("undo", "count"), [({"pool_name": "rack"}, 1), ({}, 1), ({"node_name": "node-b"}, 0)])
def test_undo_finds_its_rules_after_the_slices_are_gone(made_for, undo, count):
    rules = slice_plan([in_pool(NODE_A, "rack")], taints=TAINTS, **made_for)["rules"]
    assert len(slice_plan([], rules, state="absent", **undo)["undo"]) == count


def test_rule_names_are_valid_and_differ_where_the_rules_do():
    pool = in_pool(NODE_A, "Rack/" + "x" * 240)
    taints = [*TAINTS, {**TAINTS[0]}, {"key": "repair", "value": "a"}, {"key": "repair", "device": "gpu-0"}]
    names = [
        rule["metadata"]["name"]
        for patch_name in ("A_b", "a.b")
        for rule in slice_plan([pool], taints=taints, patch_name=patch_name)["rules"]
    ]
    assert len(set(names)) == len(names) == 6
    assert all(re.fullmatch("[a-z0-9][a-z0-9-]{0,61}[a-z0-9]", name) for name in names)


@pytest.mark.parametrize(
    ("values", "error"),
    [
        ({"definition": {"spec": {"pool": {"generation": 2}}}}, "changes /spec/pool/generation"),
        (
            {"definition": {"spec": {"devices": [{"name": "gpu-7"}]}}},
            "resource_slice_definition names the device gpu-7",
        ),
        ({"definition": {"spec": {"devices": [{"name": "gpu-0"}] * 2}}}, "names each device once"),
        ({"definition": {"metadata": {"name": "b"}}}, "contradicts another variable at /metadata/name"),
        ({"definition": {"kind": "DeviceClass"}}, "is of kind DeviceClass"),
        ({"definition": {"apiVersion": "resource.k8s.io/v9"}}, "cannot be converted"),
        ({"devices": [{"name": "gpu-0", "attributes": {"model": 1}}]}, "the type int, but it has the type string"),
    ],
)
def test_an_edit_that_would_break_the_pool_is_refused(values, error):
    with pytest.raises(PatchworkError, match=error):
        slice_plan([NODE_A], **values)


def test_rules_that_cannot_be_listed_are_not_taken_for_none():
    with pytest.raises(PatchworkError, match=r"Cannot tell which taints .* forbidden"):
        slice_plan([NODE_A], {"msg": "That is forbidden.", "objects": []}, state="absent")


def test_a_definition_adds_to_the_variables_and_may_not_contradict_them():
    ours, theirs = {"key": "a", "value": ""}, {"key": "b"}
    given = variables(
        "runtime_class", name="a", tolerations=[ours], definition={"scheduling": {"tolerations": [theirs]}}
    )
    assert runtime_class.plan(given)["definition"] == {"scheduling": {"tolerations": [{"key": "a"}, theirs]}}
    with pytest.raises(PatchworkError, match="runtime_class_definition contradicts another variable at /handler"):
        runtime_class.plan(variables("runtime_class", name="a", handler="b", definition={"handler": "c"}))


def plan_on(minor, rules, effect="NoSchedule", patch=3):
    given = variables("resource_slice", name="a", taints=[{"key": "repair", "effect": effect}])
    return slice_role.plan(given, {**found([NODE_A]), "minor": minor, "patch": patch}, rules)


@pytest.mark.parametrize(
    ("minor", "advice"),
    [
        (32, "It comes with Kubernetes 1.33, and this is 1.32."),
        (34, "1.34 needs the feature gate DRADeviceTaints and the API resource.k8s.io/v1alpha3."),
        (
            35,
            "gates DRADeviceTaints and DRADeviceTaintRules and the API resource.k8s.io/v1alpha3.",
        ),
        (36, "1.36 needs the feature gate DRADeviceTaintRules and the API resource.k8s.io/v1beta2."),
        (37, "1.37 has it unless it was turned off."),
    ],
)
def test_the_advice_on_taints_is_that_of_the_clusters_release(minor, advice):
    with pytest.raises(PatchworkError, match=re.escape(advice)):
        plan_on(minor, {"server": "s", "msg": "The server has no kind devicetaintrules."})


def test_a_release_that_may_ignore_a_rule_is_warned_of():
    warned = [
        minor for minor in range(33, 39) if "DRADeviceTaintRules" in str(plan_on(minor, found([])).get("warnings"))
    ]
    assert warned == [35, 36]


@pytest.mark.parametrize(
    ("minor", "patch", "is_refused"), [(35, 2, False), (36, 0, True), (36, 2, True), (36, 3, False), (37, 0, False)]
)
def test_no_taint_is_made_where_it_would_crash_the_scheduler(minor, patch, is_refused):
    if is_refused:
        with pytest.raises(PatchworkError, match=r"Upgrade to 1\.36\.3"):
            plan_on(minor, found([]), patch=patch)
    else:
        assert plan_on(minor, found([]), patch=patch)["rules"]


FAN, HEAT = {"device": "gpu-0", "key": "fan"}, {"device": "gpu-0", "key": "heat", "effect": "NoExecute", "value": "9"}
OTHER, POOL = {"device": "gpu-1", "key": "fan"}, {"key": "move"}


@pytest.mark.parametrize(
    ("values", "gone"),
    [
        ({"taints": [OTHER]}, []),
        ({"taints": [FAN]}, [HEAT]),
        ({"taints": [POOL]}, [FAN, HEAT, OTHER]),
        ({"labels": {"a": "b"}}, []),
        ({"state": "absent"}, [FAN, HEAT, OTHER, POOL]),
        ({"state": "absent", "taints": [FAN]}, [FAN]),
        ({"state": "released", "taints": [FAN]}, [FAN]),
        ({"state": "absent", "taints": [{"key": "fan"}]}, [FAN, OTHER]),
        ({"state": "absent", "taints": [{"device": "gpu-0", "key": "heat"}]}, [HEAT]),
        ({"state": "absent", "taints": [{**HEAT, "effect": "NoSchedule"}]}, []),
        ({"state": "absent", "taints": [{**HEAT, "value": "8"}]}, []),
        ({"state": "absent", "taints": [{**POOL, "device": "gpu-0"}]}, []),
    ],
)
def test_a_call_removes_only_the_taints_that_it_names_and_warns_of_the_others(values, gone):
    taints = [FAN, HEAT, OTHER, POOL]
    rules = slice_plan([NODE_A], taints=taints)["rules"]
    plan = slice_plan([NODE_A], rules, **values)
    names = [rule["metadata"]["name"] for rule, taint in zip(rules, taints, strict=True) if taint in gone]
    assert [item["metadata"]["name"] for item in plan["undo"]] == names
    unmentioned = [taint for taint in taints if taint not in gone]
    if "state" not in values:
        unmentioned = [taint for taint in unmentioned if taint not in values.get("taints", [])]
    warned = re.findall(r"node-a/(\S+) \((\w+):", str(plan.get("warnings")))
    assert sorted(warned) == sorted((taint.get("device", "*"), taint["key"]) for taint in unmentioned)


def test_the_effect_none_is_taken_from_1_35():
    assert plan_on(35, found([]), "None")["rules"][0]["spec"]["taint"] == {"key": "repair", "effect": "None"}
    with pytest.raises(PatchworkError, match=r"effect None needs Kubernetes 1\.35, and this is 1\.34"):
        plan_on(34, found([]), "None")


def test_an_enforced_edit_goes_by_driver_and_pool_or_node():
    devices = [{"name": "gpu-0", "attributes": {"tier": "gold"}}]
    by_node = slice_plan([NODE_A], devices=devices, enforce=True)
    assert by_node["enforce_on"] == ["spec.driver=d", "spec.nodeName=node-a"]
    assert "metadata" not in by_node["slices"][0]
    by_name = slice_plan([NODE_A], name="a", devices=devices, enforce=True)
    assert by_name["enforce_on"] == ["spec.driver=d", "spec.pool.name=node-a"]
    assert slice_plan([], state="absent")["end_on"] == by_node["enforce_on"]
    assert "end_on" not in slice_plan([NODE_A], state="absent")
