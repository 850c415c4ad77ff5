"""How many pods fit, as a table. test_scheduler.py compares random workloads with the real scheduler."""

import copy
import dataclasses

import pytest

from plugins.module_utils._dra.claims.judge import Judge
from plugins.module_utils._dra.claims.model import read_claim, read_pod
from plugins.module_utils._dra.fit import filling, order
from plugins.module_utils._dra.fit.manifest import read_manifest
from plugins.module_utils._dra.fit.placing import Placer
from plugins.module_utils._errors import PatchworkError
from tests.support import dra
from tests.support.dra import GPU, claim, claim_for, container, device, gpus, node, pod, request, resource_slice
from tests.support.fit_cases import Workload
from tests.unit.dra.facts import facts

PLUGIN, LINK = "example.com/gpu", "link.example.com"
ATTRIBUTES = f"device.attributes['{GPU}']"


def placed(cluster, made, claims, shared, replicas, minor):
    known = facts([dra.device_class(), dra.device_class(LINK), *cluster], minor)
    claims = {one["metadata"]["name"]: read_claim(one) for one in claims}
    judge = Judge(known.cluster, known.scheduler, known.residents)
    return Placer(judge, read_pod(made), list(claims.values()), [claims[name] for name in shared], False).place(
        replicas
    )


def fit(cluster, *claims, shared=(), replicas=20, minor=34, **spec):
    """The number of pods, and the reason of the next, or else its message."""
    nodes, verdict = placed([node("a"), node("b"), *cluster], pod("p", **spec), claims, shared, replicas, minor)
    return len(nodes), verdict and (verdict.reason or verdict.message)


def each(*requests, **fields):
    return claim_for("each", *requests, **fields)


def one_in_each_slice(pool, devices, **fields):
    return [resource_slice(pool, [made], part=part, of=len(devices), **fields) for part, made in enumerate(devices)]


def models(*names):
    return [device(f"gpu-{index}", {"model": name}) for index, name in enumerate(names)]


def links(amount, pool="fabric", where=None):
    return resource_slice(pool, gpus(amount), LINK, where=where or {"allNodes": True})


def halves(number):
    """One GPU in a slice of its own, as a whole and two halves, with the halves first."""
    sizes = {"left": 1, "right": 1, "whole": 2}
    devices = [device(f"{name}-{number}", consumes={"gpu": {"memory": size}}) for name, size in sizes.items()]
    return resource_slice("a", devices, part=number, of=8, counters={"gpu": {"memory": 2}})


FIVE = [resource_slice("a", gpus(3)), resource_slice("b", gpus(2))]
SHAREABLE = device("gpu-0", capacity={"memory": "80Gi"}, allowMultipleAllocations=True)
A_LINK = claim_for("link", request(device_class=LINK))
ANY_AND_A1 = each(request("any"), request("a1", 1, f"{ATTRIBUTES}.model == 'a1'"))
FITS = {
    "eight pods and five devices": (FIVE, [each()], {}, (5, "in_use")),
    "all that were asked for": (FIVE, [each()], {"replicas": 5}, (5, None)),
    "pairs": (FIVE, [each(request("gpu", 2))], {}, (2, "in_use")),
    "all of a node": (FIVE, [each(request("gpu", None))], {}, (2, "in_use")),
    "CPU before devices": (FIVE, [each()], {"resources": {"cpu": "5"}}, (2, "node_full")),
    "no device at all": ([], [], {"resources": {"memory": "10Gi"}}, (6, "node_full")),
    "a host port": (FIVE, [each()], {"containers": [container(ports=[{"hostPort": 80}])]}, (2, "node_full")),
    "a nodeName, which passes a cordon": (
        [node("a", unschedulable=True)],
        [],
        {"nodeName": "a", "resources": {"cpu": "3"}},
        (2, "node_full"),
    ),
    "a plugin and DRA": (
        [dra.device_class(serves=PLUGIN), node("a", offers={PLUGIN: 8}), *FIVE],
        [],
        {"resources": {PLUGIN: "2"}},
        (5, "in_use"),
    ),
    "admin access": (FIVE, [each(request(adminAccess=True))], {}, (20, None)),
    "admin access on 1.31": (FIVE, [each(request(adminAccess=True)), claim_for("more")], {"minor": 31}, (5, "in_use")),
    "shares": (
        [resource_slice("a", [SHAREABLE])],
        [each(request(capacity={"requests": {"memory": "25Gi"}}))],
        {},
        (3, "capacity"),
    ),
    "partitions in eight slices": (list(map(halves, range(8))), [each()], {}, (16, "in_use")),
    "the next alternative": (
        [resource_slice("a", gpus(5))],
        [each(dra.first_available("gpu", request("two", 2), request("one")))],
        {},
        (3, "in_use"),
    ),
    "the first devices, and not the best": (
        [resource_slice("a", models("a1", "a1", "b2", "b2"))],
        [ANY_AND_A1],
        {},
        (1, "in_use"),
    ),
    "slices in any order": (
        one_in_each_slice("a", models("a1", "a1", "b2", "b2")),
        [ANY_AND_A1],
        {},
        (1, filling.BY_ORDER),
    ),
    "slices in any order, with one outcome": (
        one_in_each_slice("a", models("a1", "a1", "a1", "b2")),
        [ANY_AND_A1],
        {},
        (2, "in_use"),
    ),
    "a fabric": ([*FIVE, links(4)], [each(), A_LINK], {}, (4, "in_use")),
    "racks": (
        [*FIVE, links(1, "rack-a", {"nodeName": "a"}), links(9, "rack-b", {"nodeName": "b"})],
        [each(), A_LINK],
        {},
        (3, "spread"),
    ),
    "a node's device or the fabric's": (
        [node("a", offers={"pods": 1}), links(1), links(1, "a", {"nodeName": "a"})],
        [A_LINK],
        {},
        (1, filling.BY_ORDER),
    ),
    "a shared claim on a fabric": ([*FIVE, links(1)], [each(), A_LINK], {"shared": ["link"]}, (5, "in_use")),
    "a shared claim that ties the pods to one node": (
        FIVE,
        [each()],
        {"shared": ["each"], "resources": {"cpu": "2"}},
        (4, "node_full"),
    ),
    "a shared claim on nodes that differ": (
        [node("b", offers={"cpu": 4}), *FIVE],
        [each()],
        {"shared": ["each"], "resources": {"cpu": "2"}},
        (2, "Up to 4 fit, depending on where the scheduler allocates the shared claim each."),
    ),
    "a shared claim that is reserved to its limit": (
        FIVE,
        [claim("each", "a", "gpu-0", pods=map(str, range(250)))],
        {"shared": ["each"]},
        (6, "too_many"),
    ),
    "a selector that fails further on": (
        [resource_slice("a", [*models("a1", "a1"), device("bare")])],
        [each(request("gpu", 1, f"{ATTRIBUTES}.model == 'a1'"))],
        {},
        (2, "selector_error"),
    ),
    "a selector that fails further on, beside another node": (
        [resource_slice("a", [*models("a1", "a1"), device("bare")]), resource_slice("b", gpus(3))],
        [each(request("gpu", 1, f"{ATTRIBUTES}.model == 'a1'"))],
        {},
        (2, filling.BY_CHANCE),
    ),
}


@pytest.mark.parametrize(("cluster", "claims", "options", "expected"), FITS.values(), ids=FITS)
def test_each_pod_uses_up_what_it_takes(cluster, claims, options, expected):
    assert fit(cluster, *claims, **options) == expected


def test_past_its_bound_the_search_claims_only_what_it_has_found(monkeypatch):
    many = one_in_each_slice("a", models(*["a1", "b2"] * 4))
    assert fit(many, ANY_AND_A1) == (1, filling.CUT_SHORT)
    assert fit(many, ANY_AND_A1, replicas=1) == (1, None)

    monkeypatch.setattr(filling, "BUDGET", 5)

    assert fit(FIVE, each()) == (2, filling.CUT_SHORT)


@pytest.mark.parametrize("minor", [34, 37])
def test_the_shortcuts_change_no_answer(monkeypatch, minor):
    """The plain way tries every order of the nodes and of their slices."""

    def answer(case):
        *claims, made = case.replica(0)
        shared = [entry["name"] for entry in case.spec.get("resourceClaims", ()) if "resourceClaimName" in entry]
        nodes, verdict = placed(case.objects, made, claims, shared, min(case.replicas, 4), minor)
        return len(nodes), verdict and verdict.state, verdict and verdict.message == filling.CUT_SHORT

    cases = [Workload(minor, seed, tangled=seed % 2) for seed in range(120)]
    quick = list(map(answer, cases))
    monkeypatch.setattr(order, "_is_nested", lambda _demands: False)
    monkeypatch.setattr(order.Order, "of_slices_matters", lambda _self, _node: True)

    compared = [(ours, plain) for ours, plain in zip(quick, map(answer, cases), strict=True) if not plain[2]]

    assert [pair for pair in compared if pair[0] != pair[1]] == []
    assert sum(ours[0] > 1 for ours, _plain in compared) > 20


def manifest(*documents, namespace=None):
    return read_manifest(documents, "The manifest", namespace, "default")


SPEC = {"containers": [container()]}
JOB = dra.workload("train", "Job", 8, SPEC)


def job_with(**fields):
    return {**JOB, "spec": {**JOB["spec"], **fields}}


@pytest.mark.parametrize(
    ("workload", "replicas"),
    [
        (pod("p"), 1),
        (JOB, 8),
        (job_with(completions=3), 3),
        (job_with(parallelism=None, completions=3), 1),
        ({**JOB, "kind": "CronJob", "spec": {"jobTemplate": {"spec": JOB["spec"]}}}, 8),
        (dra.workload("web", "Deployment", 4, SPEC), 4),
        ({**dra.workload("web", "Rollout", 4, SPEC), "apiVersion": "example.com/v1"}, 4),
        (dra.workload("agent", "DaemonSet", None, SPEC), None),
    ],
)
def test_a_workload_says_how_many_pods_run_at_once(workload, replicas):
    before = copy.deepcopy(workload)
    found = manifest({"kind": "List", "items": [dra.namespace(), workload]})

    assert (found.replicas, found.namespace, found.pod["spec"]["containers"]) == (replicas, "ml", SPEC["containers"])
    assert workload == before


def with_resources(**resources):
    return pod("p", containers=[{**container(), "resources": resources}])


def requiring(**entry):
    terms = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "zone", **entry}]}]}
    return pod("p", affinity={"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}})


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ([], "The manifest has no pod template. It is empty."),
        ([claim_for("c")], "has no pod template. It has: ResourceClaim c."),
        ([{**JOB, "spec": {}}], "has no pod template. It has: Job train."),
        (["train-job.yml"], "no object with a kind"),
        ([JOB, pod("p")], "several workloads: Job train, Pod p."),
        ([job_with(parallelism="8")], "In Job train, /spec/parallelism must be a whole number"),
        ([job_with(paralelism=8)], "Did you mean parallelism?"),
        ([{"kind": "Pod"}], "Pod lacks spec."),
        ([{**JOB, "metadata": []}, {**JOB, "metadata": "x"}], "/metadata must be a map"),
        ([pod("p", containers={"name": "main"})], "/spec/containers must be a list"),
        ([pod("p", nodeSelector={"gpu": True})], "/spec/nodeSelector/gpu must be text in quotes"),
        ([pod("p", nodeselector={})], "Did you mean nodeSelector?"),
        ([with_resources(limits={"memory": "8GB"})], "/resources/limits/memory is no amount"),
        ([with_resources(**{PLUGIN: 1})], "Put it under one of: requests, limits"),
        ([with_resources(requests={PLUGIN: 1})], "Give a whole number under limits"),
        ([with_resources(limits={PLUGIN: 0.5})], "Give a whole number under limits"),
        ([pod("p", resourceClaims=[{"name": "gpu"}])], "needs either resourceClaimName or"),
        ([requiring(operator="Gt")], "the node affinity for zone is not valid"),
        ([JOB, claim_for("c", {"name": "gpu", "exactly": {}})], "/requests/0/exactly lacks deviceClassName"),
    ],
)
def test_a_manifest_that_cannot_be_read_is_refused(documents, message):
    with pytest.raises(PatchworkError) as refusal:
        manifest(*documents)

    assert message in refusal.value.msg


def test_the_namespace_is_the_options_the_manifests_or_the_contexts():
    bare = {**JOB, "metadata": {"name": "train"}}

    assert [manifest(bare).namespace, manifest(bare, namespace="team").namespace] == ["default", "team"]
    assert dataclasses.astuple(manifest(JOB, namespace="ml")) == dataclasses.astuple(manifest(JOB))
    with pytest.raises(PatchworkError, match="is in the namespace ml, and not in team"):
        manifest(JOB, namespace="team")
