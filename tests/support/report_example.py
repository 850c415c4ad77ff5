"""The cluster of the table and the picture in docs/pool-report.md."""

from tests.support import dra
from tests.support.dra import GPU, claim, claim_for, device, node, pod, request, resource_slice

PLUGIN = "nvidia.com/gpu"


def _owned(made, api_version, kind, name):
    owner = {"apiVersion": api_version, "kind": kind, "name": name, "uid": name, "controller": True}
    return {**made, "metadata": {**made["metadata"], "ownerReferences": [owner]}}


def report_example():
    """Three free GPUs beside four channels of another driver, a plugin, a cordoned node, and three pending pods."""
    small = dra.gpus(4)
    small[3]["taints"] = [{"key": "example.com/ecc-errors", "effect": "NoSchedule"}]
    large = device("gpu-1", {"model": "h1"}, {"memory": "141Gi"})
    channels = [device(f"channel-{number}") for number in range(4)]
    serving = pod("serve-0", resources={PLUGIN: "2"}, nodeName="node-c")
    return [
        _owned(pod("train-0", nodeName="node-b"), "batch/v1", "Job", "train"),
        pod("notebook-0", nodeName="node-a"),
        dra.device_class(),
        node("node-a"),
        node("node-b", unschedulable=True),
        node("node-c", offers={PLUGIN: 8}, healthy={PLUGIN: 7}),
        resource_slice("node-a", small),
        resource_slice("node-b", [*dra.gpus(1), large]),
        resource_slice("fabric", channels, driver="net.example.com", where={"allNodes": True}),
        claim("notebook", "node-a", "gpu-0", pods=["notebook-0"]),
        claim("train", "node-b", "gpu-1", pods=["train-0"]),
        {**_owned(serving, "apps/v1", "StatefulSet", "serve"), "status": {"phase": "Running"}},
        claim_for("large", request("gpu", 1, f"device.attributes['{GPU}'].model == 'h1'")),
        pod("infer-0", "large"),
        claim_for("triple", request("gpu", 3)),
        pod("tune-0", "triple"),
        pod("batch-0", resources={PLUGIN: "4", "cpu": "12"}),
    ]
