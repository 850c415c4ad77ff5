"""The workloads of the holders, and the state of the nodes: both as far as the user may read them."""

import pytest
import yaml

from tests.support import dra
from tests.support.collection import ROOT
from tests.support.dra import GPU, claim, gpus, node, pod, resource_slice

PLUGIN = "nvidia.com/gpu"


def owned(made, owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference.update(name=owner["metadata"]["name"], uid=owner["metadata"]["uid"], controller=True)
    return {**made, "metadata": {**made["metadata"], "ownerReferences": [reference]}}


@pytest.fixture
def holders(load, api):
    """Two pods of a Deployment share a GPU. A CronJob's pod, a bare pod, and a claim with no pod hold the others."""
    spec, made = pod("any")["spec"], []

    def create(obj, owner=None):
        made.append(api.create(owned(obj, owner) if owner else obj))
        return made[-1]

    job = dra.workload("nightly-1", "Job", 1, spec)
    cron = {**job, "kind": "CronJob", "metadata": {"name": "nightly", "namespace": "ml"}}
    cron["spec"] = {"schedule": "0 0 * * *", "jobTemplate": {"spec": job["spec"]}}
    replicas = create(dra.workload("web-1", "ReplicaSet", 2, spec), create(dra.workload("web", "Deployment", 2, spec)))
    for name in ("web-1-a", "web-1-b"):
        create(pod(name, nodeName="node-a"), replicas)
    create(pod("nightly-1-a", resources={PLUGIN: "2"}, nodeName="node-b"), create(job, create(cron)))
    load(pod("notebook", nodeName="node-a"), node("node-a", unschedulable=True), node("node-b", offers={PLUGIN: 2}))
    load(resource_slice("node-a", gpus(3)), claim("web", "node-a", "gpu-0", pods=["web-1-a", "web-1-b"]))
    load(claim("notebook", "node-a", "gpu-1", pods=["notebook"]), claim("kept", "node-a", "gpu-2"))
    yield
    for obj in made:
        api.request("DELETE", f"{api.path(obj)}?gracePeriodSeconds=0&propagationPolicy=Background")


def owners(result):
    found = [holder["workloads"] for pool in result["pools"] for one in pool["devices"] for holder in one["holders"]]
    return [[f"{one['kind']}/{one['name']}" for one in workloads] for workloads in found]


def test_each_holder_names_the_top_owners_of_its_pods(holders, status, proxy):
    result = status(extended_resources=[PLUGIN], devices=True)

    assert owners(result) == [["Deployment/web"], ["Pod/notebook"], [], ["CronJob/nightly"], ["CronJob/nightly"]]
    assert [tuple(use.values()) for use in result["workloads"]] == [
        ("ml", None, None, GPU, 1),
        ("ml", "CronJob", "nightly", PLUGIN, 2),
        ("ml", "Deployment", "web", GPU, 1),
        ("ml", "Pod", "notebook", GPU, 1),
    ]
    assert ([pool["node_problems"] for pool in result["pools"]], result["not_read"]) == ([["cordoned"], []], [])
    assert status(extended_resources=[PLUGIN], workloads=True, limit=1)["workloads"] == result["workloads"]

    plain = status(host=proxy.url)
    assert (plain["workloads"], plain["pools"][0]["node_problems"]) == (None, None)
    assert [request.path for request in proxy.requests if "resource.k8s.io" not in request.path] == []

    proxy.rule = lambda request: (500, {}) if "/replicasets" in request.path else None
    broken = status(host=proxy.url, devices=True)
    assert (owners(broken)[0], broken["not_read"]) == (["ReplicaSet/web-1"], ["ReplicaSet"])
    assert "no ReplicaSet was read" in broken["warnings"][0]


def test_owners_are_followed_as_far_as_the_documented_roles_allow(holders, status, as_user_with):
    base, pods, added = (
        yaml.safe_load((ROOT / f"docs/rbac/pools-{name}.yml").read_text())
        for name in ("computed", "nodes-and-pods", "workloads")
    )

    def seen_with(*roles, **options):
        user = as_user_with({**base, "rules": [rule for one in (base, *roles) for rule in one["rules"]]})
        result = status(devices=True, **options, **user)
        assert result["warnings"] == []
        return owners(result)[0], result["not_read"]

    assert seen_with() == ([], ["Node", "Pod"])
    assert seen_with(pods, extended_resources=[PLUGIN]) == (["ReplicaSet/web-1"], ["Job", "ReplicaSet"])
    assert seen_with(added) == (["Deployment/web"], ["Node"])
    assert seen_with(pods, added, extended_resources=[PLUGIN]) == (["Deployment/web"], [])
