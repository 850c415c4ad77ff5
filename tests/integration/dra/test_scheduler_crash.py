"""A claim that crashes the scheduler of 1.34 needs a control plane of its own."""

import pytest

from tests.support import dra
from tests.support.api import eventually
from tests.support.control_plane import ControlPlane


@pytest.fixture(scope="module")
def cluster():
    with ControlPlane("1.34", scheduler=True) as started:
        yield started


def test_a_claim_that_crashes_the_scheduler_is_unknown_although_another_node_fits(cluster, load, explain):
    shareable = dra.device("gpu-0", capacity={"memory": "80Gi"}, allowMultipleAllocations=True)
    load(dra.device_class(), dra.node("node-a"), dra.node("node-b"))
    load(dra.resource_slice("node-a", dra.gpus(2)), dra.resource_slice("node-b", [shareable]))
    load(dra.claim_for("pair", dra.request("gpu", 2, capacity={"requests": {"memory": "1Gi"}})))

    (answer,) = explain()["claims"]
    load(dra.pod("tune-0", "pair"))

    assert (answer["state"], "may crash" in answer["message"]) == ("unknown", True)
    log = cluster.folder / "kube-scheduler.log"
    assert eventually(lambda: "index out of range [1] with length 1" in log.read_text())
