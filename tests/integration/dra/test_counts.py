"""Filters, taints, summaries and bad input, on the newest release."""

import sys

import pytest
import yaml

from plugins.module_utils._dra import expressions
from tests.support import dra
from tests.support.collection import ROOT
from tests.support.dra import GPU, claim, device, device_class, gpus, resource_slice, taint_rule

MODEL = f"device.attributes['{GPU}'].model"


def counts(pool):
    return tuple(pool[f"{state}_devices"] for state in ("total", "allocated", "unavailable", "available"))


def sample(name):
    objects = yaml.safe_load((ROOT / f"tests/integration/dra/pools/{name}.yml").read_text())["objects"]
    return [made for made in objects if made["kind"] != "Node"]


def test_a_shared_device_counts_once_and_admin_access_not_at_all(load, status, cluster):
    devices = gpus(4)
    devices[0]["allowMultipleAllocations"] = True
    devices[2]["taints"] = [dra.TAINT]
    load(
        resource_slice("node-a", devices),
        claim("one", "node-a", "gpu-0", share={"memory": "10Gi"}),
        claim("two", "node-a", "gpu-0", share={"memory": "20Gi"}),
        claim("monitor", "node-a", "gpu-1", admin=True),
    )

    result = status()

    assert counts(result["pools"][0]) == counts(result["summary"]) == (4, 1, 1, 2)
    assert result["pools"][0]["devices"] is None
    assert {key: result[key] for key in ("changed", "server", "source", "pool_count", "truncated", "warnings")} == {
        "changed": False,
        "server": cluster.url,
        "source": "computed",
        "pool_count": 1,
        "truncated": False,
        "warnings": [],
    }


def test_devices_name_their_holders_and_taints(two_nodes, load, status):
    load(taint_rule("drain", driver=GPU, pool="node-a", device="gpu-0"))

    held, _free, _also_free, tainted = status(devices=True, pool_name="node-a")["pools"][0]["devices"]

    assert held["state"] == "allocated"
    assert held["holders"] == [{"namespace": "ml", "claim": "train", "pods": ["train-0", "train-1"], "workloads": []}]
    assert held["taints"] == [{"key": "example.com/maintenance", "value": "", "effect": "NoSchedule", "rule": "drain"}]
    assert (tainted["state"], tainted["taints"]) == ("unavailable", [{**dra.TAINT, "value": "", "rule": None}])


def test_a_claim_being_deleted_still_holds_and_one_on_a_withdrawn_device_does_not(load, status, api):
    leaving = claim("leaving", "node-a", "gpu-0")
    leaving["metadata"]["finalizers"] = ["example.com/hold"]
    load(resource_slice("node-a", gpus(2)), leaving, claim("old", "node-a", "gpu-7"))
    api.delete(leaving)

    assert counts(status()["summary"]) == (2, 1, 0, 1)


def test_limit_cuts_the_sorted_pools_and_not_the_summary(two_nodes, load, status):
    load(resource_slice("node-z", gpus(1), driver="fpga.example.com"))

    result = status(limit=2)

    assert [(pool["driver"], pool["pool_name"]) for pool in result["pools"]] == [
        ("fpga.example.com", "node-z"),
        (GPU, "node-a"),
    ]
    assert (result["pool_count"], result["truncated"], result["summary"]["total_devices"]) == (3, True, 7)


@pytest.mark.parametrize(
    ("filters", "warning"),
    [
        ({"driver": "gpu.exmaple.com"}, f"No pool matches driver gpu.exmaple.com. Did you mean {GPU}?"),
        ({"pool_name": "x/../y?z"}, "No pool matches pool_name x/../y?z. The choices are: node-a, node-b."),
        ({"device_names": ["gpu-9"]}, "No matching device is named gpu-9. The pools have: gpu-0, gpu-1, gpu-2, gpu-3."),
        ({"driver": GPU, "node_name": "rack"}, "No pool matches node_name rack. The choices are: node-a, node-b."),
        ({"device_selectors": f"{MODEL} in ['b2', 'c3']"}, f"select no device in: {GPU}/node-a, {GPU}/node-b."),
    ],
)
def test_a_filter_that_matches_nothing_warns_and_lists_what_is_there(two_nodes, status, filters, warning):
    result = status(**filters)

    assert (result["pools"], result["summary"]) == ([], dict.fromkeys(two_nodes, 0))
    assert warning in result["warnings"][0]


def test_node_name_counts_only_that_nodes_share_of_a_pool(load, status):
    per_device = [device("near", nodeName="node-a"), device("far", nodeName="node-b"), device("any", allNodes=True)]
    load(
        resource_slice("rack", gpus(3), part=0, of=2, where={"nodeName": "node-a"}),
        resource_slice("rack", [device("gpu-9")], part=1, of=2, where={"nodeName": "node-b"}),
        resource_slice("mixed", per_device, where={"perDeviceNodeSelection": True}),
        resource_slice("fabric", gpus(5), where={"allNodes": True}),
    )

    found = [
        (pool["pool_name"], pool["node_name"], pool["total_devices"]) for pool in status(node_name="node-a")["pools"]
    ]

    assert found == [("mixed", None, 1), ("rack", None, 3)]


def test_invalid_pools_have_no_counts_and_warn(load, status):
    load(
        resource_slice("good", gpus(1)),
        resource_slice("short", gpus(1), of=2),
        *(resource_slice("twice", gpus(1), part=part, of=2) for part in (0, 1)),
    )

    result = status(devices=True)

    _good, short, twice = result["pools"]
    assert (counts(short), short["devices"], counts(twice)) == ((None,) * 4, None, (None,) * 4)
    assert short["validation_error"] == "generation 1 has 1 slice(s), but its resourceSliceCount is 2"
    assert twice["validation_error"] == "the device name gpu-0 appears more than once"
    assert (
        result["summary"]["valid_pools"],
        result["summary"]["invalid_pools"],
        result["summary"]["total_devices"],
    ) == (1, 2, 1)
    assert f"{GPU}/short" in result["warnings"][0]


def test_a_rule_with_no_selector_taints_everything(two_nodes, load, status):
    rule = taint_rule("everything")
    del rule["spec"]["deviceSelector"]
    load(rule)

    assert counts(status()["summary"]) == (6, 1, 5, 0)


def test_a_rule_that_fails_on_a_device_taints_nothing_and_warns(two_nodes, load, status):
    load(taint_rule("broken", f"device.attributes['{GPU}'].missing == 1"))

    result = status()

    assert result["summary"] == two_nodes
    (warning,) = result["warnings"]
    assert f"DeviceTaintRule broken fails on device {GPU}/node-a/gpu-0" in warning


@pytest.mark.parametrize(
    "expression",
    [f"isURL({MODEL})", "cel.bind(all, device.attributes, !has(all['other.example.com'].model))"],
)
def test_a_rule_that_only_the_scheduler_can_evaluate_is_an_error(two_nodes, load, status, expression):
    load(taint_rule("clever", expression))

    result = status(fails=True)

    assert f"`{expression}` of DeviceTaintRule clever" in result["msg"]
    assert (result["summary"], result["source"]) == (None, "computed")


def test_the_cel_library_is_needed_only_where_an_expression_applies(two_nodes, load, status, monkeypatch):
    expressions._environment.cache_clear()
    monkeypatch.setitem(sys.modules, "cel_expr_python", None)
    load(taint_rule("by-name", driver=GPU, pool="node-c"), taint_rule("by-class", pool="node-a", deviceClassName=GPU))

    assert status(pool_name="node-b")["summary"]["available_devices"] == 2
    message = status(fails=True)["msg"]
    assert "DeviceTaintRule by-class" in message
    assert "cel-expr-python" in message


def test_a_class_shields_selectors_from_other_drivers_devices(two_nodes, load, status):
    load(resource_slice("node-a", [device("nic-0")], driver="nic.example.com"))
    selector = f"{MODEL} == 'a1'"

    assert status(device_class=GPU, device_selectors=[selector])["summary"] == two_nodes
    message = status(device_selectors=[selector], fails=True)["msg"]
    assert f"`{selector}` of device_selectors fails on device nic.example.com/node-a/nic-0" in message


def test_partition_summary_tells_how_many_of_each_type_fit(load, status):
    load(*sample("partitions"))
    attribute = f"{GPU}/profile"

    assert status()["pools"][0]["partition_summary"] is None
    for spelling in (attribute, "profile"):
        assert status(partition_attribute=spelling)["pools"][0]["partition_summary"] == [
            {"attribute": attribute, "type": "full", "total": 1, "allocatable": 0},
            {"attribute": attribute, "type": "half", "total": 2, "allocatable": 1},
            {"attribute": attribute, "type": "quarter", "total": 4, "allocatable": 3},
        ]
    assert "lacks its attribute" in status(partition_attribute="profil")["warnings"][0]


def test_a_partition_that_is_not_selected_still_uses_its_counters(load, status):
    load(*sample("partitions"))

    assert counts(status(device_selectors=f"device.attributes['{GPU}'].profile == 'half'")["summary"]) == (2, 0, 1, 1)


def test_shareable_summary_tells_the_capacity_left(load, status):
    load(*sample("consumable"))

    assert status()["pools"][0]["shareable_summary"] == {
        "fully_available_devices": 1,
        "partially_available_devices": 2,
        "capacity": [{"name": "bandwidth", "total": "30G", "consumed": "16G", "available": "14G"}],
    }
    load(taint_rule("drain", device="nic-2"))
    summary = status()["pools"][0]["shareable_summary"]
    assert (summary["fully_available_devices"], summary["capacity"][0]["available"]) == (0, "4G")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"limit": 0}, "limit is 0. Give 1 to 1000"),
        ({"limit": 1001}, "limit is 1001"),
        ({"node_name": " ", "wait_idle": True}, "node_name is blank"),
        ({"device_names": []}, "device_names is empty"),
        ({"device_names": ["gpu-0", " "]}, "has a blank name"),
        ({"wait_available": 0}, "wait_available is 0"),
        ({"wait_timeout": -1}, "wait_timeout is -1"),
        ({"wait_same_node": True}, "wait_same_node needs wait_available"),
        ({"device_selectors": [{"cel": {"expression": "true"}}]}, "takes CEL expressions as text"),
        ({"device_selectors": ""}, "none of them blank"),
        ({"device_selectors": "device.driver =="}, "`device.driver ==` of device_selectors does not compile"),
        ({"device_class": "gpu.example.org"}, f"There is no DeviceClass gpu.example.org. Did you mean {GPU}?"),
        ({"source": "native"}, "source: native needs driver"),
        ({"source": "native", "driver": GPU, "devices": True, "node_name": "a"}, "cannot express node_name, devices"),
        ({"source": "native", "driver": GPU}, "needs Kubernetes 1.36"),
    ],
)
def test_bad_input_gets_one_line_and_every_key(load, status, arguments, message):
    load(device_class())

    result = status(fails=True, **arguments)

    assert message in result["msg"]
    assert "\n" not in result["msg"]
    assert [result[key] for key in ("pool_count", "truncated", "pools", "summary")] == [None] * 4


def test_the_documented_role_is_enough_and_none_of_it_is_spare(two_nodes, status, as_user_with):
    role = yaml.safe_load((ROOT / "docs/rbac/pools-computed.yml").read_text())
    (rule,) = role["rules"]

    assert status(device_class=GPU, devices=True, **as_user_with(role))["summary"] == two_nodes
    assert rule["verbs"] == ["list"]
    for resource in rule["resources"]:
        less = {**role, "rules": [{**rule, "resources": [other for other in rule["resources"] if other != resource]}]}
        result = status(device_class=GPU, fails=True, **as_user_with(less))
        assert f'cannot list resource "{resource}"' in result["msg"]
        assert result["summary"] is None
