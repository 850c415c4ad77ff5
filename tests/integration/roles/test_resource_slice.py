import pytest

from plugins.module_utils._tasks.dra_pool_status import TASK
from plugins.module_utils._tasks.k8s_ssa_patch import TASK as PATCH
from tests.integration.roles.objects import GROUP, gpu, resource_slice, settled
from tests.integration.roles.steps import role, run_steps
from tests.support.tasks import run_task

DRIVER = "role.example.com"
RULES = f"/apis/{GROUP}/v1alpha3/devicetaintrules"
SLICES = [
    resource_slice("role-a-0", DRIVER, "node-a", [gpu("gpu-0"), gpu("gpu-1")], slices=2),
    resource_slice("role-a-1", DRIVER, "node-a", [gpu("gpu-2")], slices=2),
    resource_slice("role-b", DRIVER, "node-b", [gpu("gpu-0")]),
]
NODE_A = {"patch_name": "Repair_1", "driver": DRIVER, "node_name": "node-a"}
NODE_B = {**NODE_A, "node_name": "node-b"}
REPAIR = {"key": "example.com/repair"}
WHOLE = {
    **NODE_A,
    "labels": {"rack": "r1"},
    "devices": [
        {"name": "gpu-0", "attributes": {"firmware": "1.1.0", "cores": 8}, "capacity": {"memory": "40Gi"}},
        {"name": "gpu-2", "attributes": {f"{DRIVER}/model": "a2", "healthy": False}},
    ],
    "taints": [{**REPAIR, "device": "gpu-0", "value": "fan", "effect": "NoExecute"}, {**REPAIR, "device": "gpu-2"}],
    "force_conflicts": True,
}
WRONG = {
    "blank pool and node": (
        {**NODE_A, "node_name": "", "pool_name": "", "taints": [REPAIR]},
        "resource_slice_pool_name",
    ),
    "no device": ({**WHOLE, "taints": [{**REPAIR, "device": "gpu-9"}]}, "resource_slice_taints names the device gpu-9"),
    "no node": ({**WHOLE, "node_name": "node-c"}, f"{DRIVER}/node-a, {DRIVER}/node-b"),
}


def rules(items, driver=DRIVER):
    specs = [item["spec"] for item in items if item["spec"]["deviceSelector"].get("driver") == driver]
    return sorted((spec["deviceSelector"]["pool"], spec["deviceSelector"].get("device", "*")) for spec in specs)


def tainted(step):
    return rules(step.objects["rules"]["items"])


def slices(step):
    return [step.objects[obj["metadata"]["name"]] for obj in SLICES]


@pytest.fixture(scope="module")
def originals(cluster):
    yield [cluster.api.create(obj, "driver") for obj in SLICES]
    for obj in SLICES:
        cluster.api.delete(obj)


@pytest.fixture(scope="module")
def played(cluster, originals, tmp_path_factory):
    calls = {
        **{name: role("resource_slice", **variables) for name, (variables, _error) in WRONG.items()},
        "predict": role("resource_slice", check_mode=True, **WHOLE),
        "apply": role("resource_slice", **WHOLE),
        "count": {"name": "Count", "patchwork.kube.dra_pool_status": {"driver": DRIVER}},
        "repeat": role("resource_slice", **WHOLE),
        "other device": role("resource_slice", **{**WHOLE, "taints": [{**REPAIR, "device": "gpu-1"}]}),
        "one back": role("resource_slice", **NODE_A, taints=[{**REPAIR, "device": "gpu-1"}], state="absent"),
        "other node": role("resource_slice", **NODE_B, taints=[REPAIR]),
        "less": role("resource_slice", **NODE_A, taints=[REPAIR], devices=WHOLE["devices"][1:], force_conflicts=True),
        "undo": role("resource_slice", **NODE_A, state="absent"),
        "undo by name": role("resource_slice", patch_name="Repair_1", name="role-b", state="absent"),
    }
    watch = {"rules": RULES, **{obj["metadata"]["name"]: cluster.api.path(obj) for obj in SLICES}}
    return run_steps(cluster, tmp_path_factory.mktemp("play"), calls, watch, failing=WRONG)


@pytest.fixture
def steps(played):
    return played[0]


def test_each_device_is_edited_in_its_own_slice_with_a_warning(played, originals):
    steps, output = played
    first, second, other = slices(steps["apply"])
    assert first["spec"]["devices"] == [
        gpu(
            "gpu-0",
            attributes={"model": {"string": "a1"}, "firmware": {"version": "1.1.0"}, "cores": {"int": 8}},
            capacity={"memory": {"value": "40Gi"}},
        ),
        gpu("gpu-1"),
    ]
    assert second["spec"]["devices"][0]["attributes"] == {
        "model": {"string": "a2"},
        "firmware": {"version": "1.0.0"},
        "healthy": {"bool": False},
    }
    assert first["metadata"]["labels"] == second["metadata"]["labels"] == {"rack": "r1"}
    assert other == originals[2]
    assert "may not last" in output


def test_the_pool_stays_valid_and_only_its_own_devices_are_tainted(steps):
    pools = steps["count"].results["Count"]["pools"]
    assert [(pool["validation_error"], pool["available_devices"]) for pool in pools] == [(None, 1), (None, 1)]
    assert tainted(steps["apply"]) == [("node-a", "gpu-0"), ("node-a", "gpu-2")]
    made = [item for item in steps["apply"].objects["rules"]["items"] if rules([item])]
    assert [(item["spec"]["taint"].get("value"), item["spec"]["taint"]["effect"]) for item in made] == [
        ("fan", "NoExecute"),
        (None, "NoSchedule"),
    ]
    assert all(item["metadata"]["labels"] == {"patchwork.kube/patch-name": "Repair_1"} for item in made)


def test_check_mode_predicts_and_stores_nothing(steps, originals):
    for task in ("Edit the ResourceSlices", "Make the DeviceTaintRules"):
        predicted, made = (
            [(entry["name"], entry["changed"]) for entry in steps[name].results[task]["objects"]]
            for name in ("predict", "apply")
        )
        assert predicted == made
    assert steps["predict"].changed
    assert (slices(steps["predict"]), tainted(steps["predict"])) == (originals, [])


def test_a_second_run_writes_nothing(steps):
    assert not steps["repeat"].changed
    assert slices(steps["repeat"]) == slices(steps["apply"])
    assert steps["repeat"].objects["rules"]["items"] == steps["apply"].objects["rules"]["items"]


def test_what_is_no_longer_named_is_undone(steps, originals):
    assert tainted(steps["less"]) == [("node-a", "*"), ("node-b", "*")]
    assert settled(slices(steps["less"])[0]) == settled(originals[0])


def test_one_patch_name_on_two_nodes_leaves_the_other_node_tainted(played):
    steps, output = played
    assert tainted(steps["other node"]) == [("node-a", "gpu-0"), ("node-a", "gpu-2"), ("node-b", "*")]
    assert tainted(steps["undo"]) == [("node-b", "*")]
    assert "leaves alone: node-b/*" in output


def test_a_device_stays_tainted_until_a_call_names_it(played):
    steps, output = played
    assert tainted(steps["other device"]) == [("node-a", "gpu-0"), ("node-a", "gpu-1"), ("node-a", "gpu-2")]
    assert "leaves alone: node-a/gpu-0 (example.com/repair:NoExecute), node-a/gpu-2" in output
    assert tainted(steps["one back"]) == [("node-a", "gpu-0"), ("node-a", "gpu-2")]
    assert slices(steps["one back"]) == slices(steps["apply"])


def test_a_release_whose_scheduler_would_crash_gets_no_rule_and_can_lose_one(cluster, api, play, proxy, unique):
    driver = f"{unique}.example.com"
    published = api.create(resource_slice(unique, driver, "a", [gpu("gpu-0")]), "driver")
    target = {"patch_name": unique, "driver": driver, "node_name": "a"}
    rule = {
        "kind": "DeviceTaintRule",
        "name": unique,
        "definition": {"spec": {"taint": {**REPAIR, "effect": "NoSchedule"}}},
    }
    version = {"major": "1", "minor": "36+", "gitVersion": "v1.36.10-gke.1"}
    proxy.rule = lambda request: (200, version) if request.path.startswith("/version") else None
    env = {"K8S_AUTH_HOST": proxy.url}
    play([role("resource_slice", **target, taints=[REPAIR])], env=env)

    version["gitVersion"], writes = "v1.36.2+k3s1", len(proxy.writes)
    refused = play([role("resource_slice", **target, taints=[REPAIR], labels={"a": "b"})], env=env, check=False)
    direct = run_task(PATCH, cluster, host=proxy.url, patch_name=unique, if_missing="create", fails=True, **rule)
    assert all("Upgrade to 1.36.3" in result["msg"] for result in (refused.results[-1]["result"], direct))
    assert len(proxy.writes) == writes

    assert play([role("resource_slice", **target, taints=[REPAIR], state="absent")], env=env).changed
    assert rules(api.request("GET", RULES)["items"], driver) == []
    api.delete(published)


def test_undo_ends_at_the_original(steps, originals):
    assert list(map(settled, slices(steps["undo by name"]))) == list(map(settled, originals))
    assert tainted(steps["undo by name"]) == []


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_variable_is_named_and_no_rule_is_made(steps, originals, name):
    assert WRONG[name][1] in steps[name].error
    assert (slices(steps[name]), tainted(steps[name])) == (originals, [])


def test_taints_outlive_the_slices_and_undo_spares_the_drivers_own(cluster, api, play, unique):
    driver, health = f"{unique}.example.com", {"key": "example.com/unhealthy", "effect": "NoSchedule"}
    first, gone = (resource_slice(f"{unique}-{node}", driver, node, [gpu("gpu-0")]) for node in ("a", "b"))
    targets = [
        {"patch_name": unique, "driver": driver, "node_name": "a"},
        {"patch_name": unique, "name": f"{unique}-b"},
    ]

    def taints_of_first():
        (pool,) = run_task(TASK, cluster, driver=driver, node_name="a", devices=True)["pools"]
        assert pool["unavailable_devices"] == 1
        return {taint["key"] for taint in pool["devices"][0]["taints"]}

    for obj in (first, gone):
        api.create(obj, "driver")
    play([role("resource_slice", **target, taints=[{**REPAIR, "device": "gpu-0"}]) for target in targets])
    for obj in (first, gone):
        api.delete(obj)
    again = api.create(resource_slice(f"{unique}-again", driver, "a", [gpu("gpu-0")]), "driver")
    assert taints_of_first() == {REPAIR["key"]}

    api.patch(again, {"spec": {"devices": [gpu("gpu-0", taints=[health])]}}, "driver")
    play([role("resource_slice", **target, state="absent") for target in targets])
    assert taints_of_first() == {health["key"]}
    assert rules(api.request("GET", RULES)["items"], driver) == []
    api.delete(again)
