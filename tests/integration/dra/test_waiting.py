import pytest
import yaml

from plugins.module_utils._tasks import dra_pool_status
from tests.support import dra
from tests.support.collection import ROOT
from tests.support.dra import GPU, claim, device, gpus, resource_slice


@pytest.fixture(autouse=True)
def _poll_quickly(monkeypatch):
    monkeypatch.setattr(dra_pool_status, "POLL_SECONDS", 0.01)


@pytest.fixture
def obstacle(status):
    """Why a wait does not end at its first read, or None."""
    return lambda **arguments: status(wait_timeout=0, fails=None, **arguments).get("msg")


@pytest.mark.parametrize("goal", [{"wait_idle": True}, {"wait_available": 3}])
def test_a_wait_ends_with_the_read_after_the_claim_goes(two_nodes, status, proxy, api, goal):
    reads = []

    def release_before_the_third_read(request):
        if "/resourceclaims" in request.path:
            reads.append(request)
            if len(reads) == 3:
                api.delete(dra.pending_claim("train"))

    proxy.rule = release_before_the_third_read

    result = status(host=proxy.url, node_name="node-a", wait_timeout=60, **goal)

    assert (len(reads), result["summary"]["available_devices"], result["changed"]) == (3, 3, False)
    assert not proxy.writes


def test_a_timeout_fails_with_the_counts_and_the_holders(two_nodes, status):
    result = status(wait_available=5, wait_timeout=1, fails=True)

    assert result["msg"].startswith(
        "Gave up after 1 s (6 total, 1 allocated, 4 available, 1 unavailable): 4 of the 5 devices wanted are free "
        f"together; ml/train (pod train-0, pod train-1) holds {GPU}/node-a/gpu-0."
    )
    assert result["summary"] == two_nodes


def test_check_mode_reads_once_and_warns(two_nodes, status, proxy):
    result = status(host=proxy.url, wait_idle=True, check_mode=True)

    assert sum("/resourceclaims" in request.path for request in proxy.requests) == 1
    assert "A real run would wait: ml/train" in result["warnings"][0]


def test_a_mistyped_node_is_never_idle(two_nodes, load, obstacle):
    load(resource_slice("fabric", gpus(1), where={"allNodes": True}))

    assert obstacle(wait_idle=True, node_name="node-b") is None
    assert "no published device matches" in obstacle(wait_idle=True, node_name="node-bb")


@pytest.mark.parametrize("remaining", [[], [device("gpu-1")]])
def test_a_claim_on_a_withdrawn_device_is_not_idle(load, obstacle, remaining):
    load(resource_slice("node-a", [device("nic-0")], driver="nic.example.com"), resource_slice("node-b", gpus(1)))
    load(claim("train", "pool-1", "gpu-0", node="node-a"))
    if remaining:
        load(resource_slice("pool-1", remaining, where={"nodeName": "node-a"}))

    for filters in ({"node_name": "node-a"}, {"driver": GPU}, {"device_selectors": "device.driver != ''"}):
        assert f"ml/train (no pod) holds {GPU}/pool-1/gpu-0" in obstacle(wait_idle=True, **filters)
    assert obstacle(wait_idle=True, node_name="node-b") is None
    assert obstacle(wait_idle=True, driver="nic.example.com") is None


def test_a_wait_can_be_for_single_devices(two_nodes, load, obstacle, status):
    load(claim("old", "node-a", "gpu-7"))
    on_a = {"node_name": "node-a", "wait_idle": True}

    assert obstacle(device_names=["gpu-1", "gpu-3"], **on_a) is None
    assert "ml/train" in obstacle(device_names=["gpu-0", "gpu-1"], **on_a)
    assert "ml/old" in obstacle(device_names=["gpu-7"], **on_a)
    assert "no published device is named gpu-22" in obstacle(device_names=["gpu-1", "gpu-22"], **on_a)
    assert "1 of the 2" in obstacle(device_names=["gpu-0"], wait_available=2)
    assert [pool["pool_name"] for pool in status(device_names="gpu-2")["pools"]] == ["node-a"]


def test_admin_access_and_invalid_pools_are_not_idle(load, obstacle):
    load(resource_slice("node-a", gpus(1)), claim("monitor", "node-a", "gpu-0", admin=True))
    load(resource_slice("node-b", gpus(1)), resource_slice("node-b", gpus(1), driver="nic.example.com", of=2))

    assert "ml/monitor (admin access)" in obstacle(wait_idle=True, node_name="node-a")
    assert "an invalid pool is never idle: nic.example.com/node-b" in obstacle(wait_idle=True, node_name="node-b")


def test_a_device_that_spans_nodes_keeps_each_of_them_busy(load, obstacle):
    hosts = {"key": "kubernetes.io/hostname", "operator": "In", "values": ["node-a", "node-b"]}
    spanning = device("ring", nodeSelector={"nodeSelectorTerms": [{"matchExpressions": [hosts]}]})
    load(resource_slice("rings", [spanning], where={"perDeviceNodeSelection": True}), resource_slice("node-b", gpus(1)))
    load(claim("train", "rings", "ring", node="node-a"))

    assert "ml/train" in obstacle(wait_idle=True, node_name="node-b")


def test_eight_gpus_on_eight_nodes_are_not_eight_on_one(load, obstacle):
    load(*(resource_slice(f"node-{number}", gpus(1)) for number in range(8)))

    assert obstacle(wait_available=8) is None
    assert "1 of the 8 devices wanted are free together on one node" in obstacle(wait_available=8, wait_same_node=True)

    load(resource_slice("second", gpus(3), where={"nodeName": "node-5"}))
    load(resource_slice("fabric", gpus(4), where={"allNodes": True}))
    assert obstacle(wait_available=8, wait_same_node=True) is None
    assert "8 of the 9" in obstacle(wait_available=9, wait_same_node=True)


def test_overlapping_partitions_must_fit_together(load, obstacle, status):
    objects = yaml.safe_load((ROOT / "tests/integration/dra/pools/partitions.yml").read_text())["objects"]
    load(*(made for made in objects if made["kind"] != "Node"))

    assert status()["summary"]["available_devices"] == 4
    assert obstacle(wait_available=3) is None
    assert "3 of the 4 devices" in obstacle(wait_available=4)
