"""Fit a large job into a large cluster, beside counting the devices of that cluster."""

import os

from tests.bench import claims, pools
from tests.bench.measure import compare, measure_play, verdict
from tests.bench.pools import CLAIMS, DEVICES, NODES
from tests.support import dra
from tests.support.control_plane import ControlPlane

REPLICAS = 1000
FREE = DEVICES - CLAIMS


def add_holders(cluster, number):
    """Each claim has its running pod, whose CPU and memory the answer has to read too."""
    for index in range(CLAIMS):
        resources, node = {"cpu": "500m", "memory": "2Gi"}, f"node-{number:05}"
        cluster.api.create(dra.pod(f"job-{number}-{index}", f"{node}-{index}", resources=resources, nodeName=node))


def fit(cluster, count, replicas, placed):
    """The play fails unless the answer is right."""
    request = dra.request("gpu", count, f"{claims.ATTRIBUTES}.model == 'a1'")
    spec = {
        "containers": [dra.container(resources={"cpu": "1", "memory": "4Gi"})],
        "resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "gpus"}],
    }
    manifest = [dra.template_of(dra.claim_for("gpus", request)), dra.workload("train", "Job", replicas, spec)]
    wrong = f"found.placed != {placed} or found.fits != {placed == replicas}"
    task = {"patchwork.kube.dra_fit_info": {"definition": manifest}, "register": "found", "failed_when": wrong}
    return measure_play(cluster, [task])


def main():
    with ControlPlane() as cluster:
        print(f"\nPublishing {NODES:,} nodes with their devices, claims and pods", flush=True)
        dra.load(cluster, dra.namespace(), dra.device_class())
        claims.each(lambda number: claims.add_node(cluster, number), range(NODES))
        claims.each(lambda number: add_holders(cluster, number), range(NODES))
        *fitting, counting = compare(
            f"{pools.title(NODES)} and as many pods",
            {
                f"{REPLICAS:,} replicas of 1 device": lambda: fit(cluster, 1, REPLICAS, REPLICAS),
                f"{REPLICAS + 1:,} of {FREE} devices, one too many": lambda: fit(cluster, FREE, REPLICAS + 1, NODES),
                "dra_pool_status, whole playbook": lambda: pools.count(cluster, NODES),
            },
            rounds=5,
        ).values()
        verdict("times as long as counting", max(cost.seconds for cost in fitting) / counting.seconds, at_most=3)
        verdict("MB in the largest process", max(cost.megabytes for cost in fitting), at_most=300)
        if commit := os.environ.get("BASELINE"):
            pools.compare_with_commit(cluster, commit)
