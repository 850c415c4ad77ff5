"""What counting learns from nodes and pods: device plugins, and nodes that take no pods. Also the sums by name."""

import pytest
import yaml

from plugins.module_utils._tasks import dra_pool_status
from tests.support import dra
from tests.support.collection import ROOT
from tests.support.dra import GPU, claim, device, gpus, node, pod, resource_slice

PLUGIN = "nvidia.com/gpu"


def counts(pool):
    return tuple(pool[f"{state}_devices"] for state in ("total", "allocated", "unavailable", "available"))


def running(name, amount, phase="Running", on="node-p"):
    return {**pod(name, resources={PLUGIN: str(amount)}, nodeName=on), "status": {"phase": phase}}


@pytest.fixture
def plugin_node(load):
    """Eight GPUs, one unhealthy. A running pod has two, a finished one had one, and a third has no node yet."""
    load(node("node-p", offers={PLUGIN: 8}, healthy={PLUGIN: 7}), node("node-without"))
    load(running("train", 2), running("done", 1, "Succeeded"), pod("waiting", resources={PLUGIN: "4"}))


def test_a_device_plugins_node_is_a_pool(plugin_node, status):
    result = status(extended_resources=[PLUGIN, PLUGIN], devices=True)

    (pool,) = result["pools"]
    assert counts(pool) == counts(result["summary"]) == (8, 2, 1, 5)
    assert [pool[key] for key in ("driver", "pool_name", "node_name", "generation")] == [
        PLUGIN,
        "node-p",
        "node-p",
        None,
    ]
    assert [one["state"] for one in pool["devices"]] == ["allocated"] * 2 + ["unavailable"] + ["available"] * 5
    assert pool["devices"][0]["holders"] == [
        {"namespace": "ml", "claim": None, "pods": ["train"], "workloads": [{"kind": "Pod", "name": "train"}]}
    ]
    assert result["namespaces"] == [{"namespace": "ml", "driver": PLUGIN, "allocated_devices": 2}]
    assert result["warnings"] == []


def test_a_wait_for_idle_ends_when_the_running_pod_does(plugin_node, status, proxy, api, monkeypatch):
    monkeypatch.setattr(dra_pool_status, "POLL_SECONDS", 0.01)
    waiting, reads = {"extended_resources": [PLUGIN], "node_name": "node-p", "wait_idle": True}, []
    assert "pod ml/train holds 2 of nvidia.com/gpu on node-p" in status(**waiting, wait_timeout=0, fails=True)["msg"]

    def finish_before_the_third_read(request):
        if "/pods" in request.path:
            reads.append(request)
            if len(reads) == 3:
                api.set_status(pod("train"), {"phase": "Succeeded"})

    proxy.rule = finish_before_the_third_read

    assert (counts(status(**waiting, host=proxy.url)["summary"]), len(reads)) == ((8, 0, 1, 7), 3)


def test_pods_on_devices_that_have_failed_or_gone_still_hold_them(load, status, api):
    load(running("train", 3))
    cases = [
        (node("node-p", offers={PLUGIN: 4}, healthy={PLUGIN: 1}), (4, 3, 1, 0)),
        (node("node-p", offers={PLUGIN: 2}), (3, 3, 0, 0)),
        (node("node-p", offers={PLUGIN: 0}), (3, 3, 0, 0)),
        (node("node-p"), (3, 3, 0, 0)),
        (node("another"), (3, 3, 0, 0)),
    ]

    for made, expected in cases:
        api.create(made)
        result = status(
            extended_resources=[PLUGIN], node_name="node-p", devices=True, wait_idle=True, wait_timeout=0, fails=True
        )
        api.delete(made)

        assert (counts(result["summary"]), "pod ml/train holds 3" in result["msg"]) == (expected, True)
        assert result["pools"][0]["devices"][0]["holders"][0]["pods"] == ["train"]
        assert result["namespaces"] == [{"namespace": "ml", "driver": PLUGIN, "allocated_devices": 3}]


def test_a_node_that_has_only_a_plugins_devices_is_not_taken_for_a_misspelling(two_nodes, plugin_node, status):
    for filters in ({"node_name": "node-p"}, {"pool_name": "node-p"}, {"driver": PLUGIN}):
        (warning,) = status(**filters)["warnings"]

        assert ("set extended_resources" in warning, "Did you mean" in warning) == (True, False)
        assert status(**filters, extended_resources=[PLUGIN])["summary"]["total_devices"] == 8


def test_a_resource_that_dra_serves_stays_held_whatever_becomes_of_its_class_or_slice(load, status, proxy, api):
    """This server has the gate off, so a proxy adds what the scheduler would have written to the pod."""
    load(node("node-p", offers={PLUGIN: 8}), running("train", 1), claim("train-x", "node-p", "gpu-0", pods=["train"]))
    listed = api.request("GET", "/api/v1/pods?fieldSelector=metadata.name=train")
    mappings = [{"resourceName": PLUGIN}]
    listed["items"][0]["status"]["extendedResourceClaimStatus"] = {
        "resourceClaimName": "train-x",
        "requestMappings": mappings,
    }
    proxy.rule = lambda request: (200, listed) if "/pods" in request.path else None

    result = status(
        host=proxy.url, driver=PLUGIN, extended_resources=[PLUGIN], wait_idle=True, wait_timeout=0, fails=True
    )

    assert f"ml/train-x (pod train) holds 1 of {PLUGIN} on node-p" in result["msg"]
    assert counts(result["summary"]) == (8, 0, 0, 8)


def test_filters_and_waits_cover_both_kinds_of_pool(two_nodes, plugin_node, status):
    def available(**arguments):
        result = status(extended_resources=PLUGIN, **arguments)
        return {one["driver"]: one["available_devices"] for one in result["drivers"]}

    assert available(limit=1) == available(wait_available=5, wait_same_node=True) == {GPU: 4, PLUGIN: 5}
    assert available(driver=PLUGIN) == available(node_name="node-p") == available(pool_name="node-p") == {PLUGIN: 5}
    assert available(node_name="node-b", wait_idle=True) == {GPU: 2}
    assert available(wait_available=6, wait_same_node=True, wait_timeout=0, fails=True) == {GPU: 4, PLUGIN: 5}
    by_class = status(extended_resources=[PLUGIN], device_class=GPU)
    assert (by_class["summary"], "have no attributes" in by_class["warnings"][0]) == (two_nodes, True)


def test_a_resource_that_counts_bytes_is_counted_and_not_listed(load, status):
    load(node("node-p", offers={"example.com/enclave": "64Gi"}))

    result = status(extended_resources=["example.com/enclave"], devices=True)

    assert (result["summary"]["available_devices"], result["pools"][0]["devices"]) == (64 * 2**30, None)


def test_a_misspelt_resource_warns_and_a_bare_name_fails(plugin_node, status):
    assert "Did you mean nvidia.com/gpu?" in status(extended_resources=["nvidia.com/gpus"])["warnings"][0]
    for name in ("gpu", "cpu", ""):
        assert "such as nvidia.com/gpu" in status(extended_resources=[name], fails=True)["msg"]
    refused = status(source="native", driver=GPU, extended_resources=[PLUGIN], schedulable_only=True, fails=True)
    assert "cannot express extended_resources, schedulable_only" in refused["msg"]


def test_schedulable_only_takes_away_what_no_open_node_can_use(load, status):
    unready = node("unready", {"rack": "old"})
    unready["status"]["conditions"] = [{"type": "Ready", "status": "Unknown"}]
    load(node("open", {"rack": "new"}), node("cordoned", {"rack": "old"}, {PLUGIN: 4}, unschedulable=True), unready)
    load(*(resource_slice(name, gpus(2)) for name in ("open", "cordoned", "unready", "gone")))
    for rack in ("old", "new"):
        terms = [{"matchExpressions": [{"key": "rack", "operator": "In", "values": [rack]}]}]
        load(resource_slice(f"rack-{rack}", gpus(2), where={"nodeSelector": {"nodeSelectorTerms": terms}}))
    load(resource_slice("fabric", gpus(2), where={"allNodes": True}), claim("train", "cordoned", "gpu-0"))
    load(running("serve", 1, on="cordoned"))

    result = status(extended_resources=[PLUGIN], schedulable_only=True, devices=True)

    assert [(pool["pool_name"], *counts(pool)[1:]) for pool in result["pools"]] == [
        ("cordoned", 1, 1, 0),
        ("fabric", 0, 0, 2),
        ("gone", 0, 2, 0),
        ("open", 0, 0, 2),
        ("rack-new", 0, 0, 2),
        ("rack-old", 0, 2, 0),
        ("unready", 0, 2, 0),
        ("cordoned", 1, 3, 0),
    ]
    assert result["pools"][0]["devices"][1]["taints"][0]["key"] == "node.kubernetes.io/unschedulable"
    assert counts(status(extended_resources=[PLUGIN])["summary"]) == (18, 2, 0, 16)


def test_namespaces_count_a_shared_device_once_each_and_admin_access_not_at_all(load, status, namespace):
    shared = device("nic-0", capacity={"bandwidth": "10G"}, allowMultipleAllocations=True)
    load(resource_slice("node-a", gpus(3)), resource_slice("node-a", [shared], driver="nic.example.com"))
    load(claim("train", "node-a", "gpu-0", "gpu-1"), claim("watch", "node-a", "gpu-2", admin=True))
    for name, where in (("one", "ml"), ("two", "ml"), ("three", namespace)):
        load(claim(name, "node-a", "nic-0", driver="nic.example.com", share={"bandwidth": "1G"}, namespace=where))

    assert [tuple(use.values()) for use in status(limit=1)["namespaces"]] == [
        ("ml", GPU, 2),
        ("ml", "nic.example.com", 1),
        (namespace, "nic.example.com", 1),
    ]


def test_the_documented_roles_are_enough_and_none_of_them_is_spare(
    two_nodes, plugin_node, load, status, explain, as_user_with
):
    load(dra.claim_for("tune"))
    base, added = (
        yaml.safe_load((ROOT / f"docs/rbac/pools-{name}.yml").read_text()) for name in ("computed", "nodes-and-pods")
    )
    (rule,) = added["rules"]

    def user_with(*resources):
        return as_user_with({**base, "rules": [*base["rules"], {**rule, "resources": list(resources)}]})

    full, no_pods, no_nodes = user_with(*rule["resources"]), user_with("nodes"), user_with("pods")
    assert (rule["verbs"], rule["resources"]) == (["list"], ["nodes", "pods"])
    assert status(extended_resources=[PLUGIN], **full)["summary"]["total_devices"] == 14
    assert status(schedulable_only=True, **no_pods)["summary"]["total_devices"] == 6
    assert len(explain(**full)["claims"]) == 1
    assert [explain(pod=name, **full)["claims"][0]["state"] for name in ("train", "waiting")] == [
        "allocated",
        "allocatable",
    ]
    for resource, user in (("pods", no_pods), ("nodes", no_nodes)):
        for result in (status(extended_resources=[PLUGIN], fails=True, **user), explain(fails=True, **user)):
            assert (f'cannot list resource "{resource}"' in result["msg"], "\n" in result["msg"]) == (True, False)
