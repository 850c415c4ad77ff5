"""Each reason and its message, and the releases that no test server has. test_scheduler.py has the real scheduler."""

import pytest

from plugins.module_utils._dra.claims import attempt
from plugins.module_utils._dra.claims.judge import Judge
from plugins.module_utils._dra.claims.replay import AllocationError, Replay, slice_orders
from plugins.module_utils._dra.claims.results import claim_entries
from plugins.module_utils._dra.claims.search import Budget, Search
from tests.support import dra
from tests.support.claim_cases import Case
from tests.support.dra import GPU, claim, claim_for, device, first_available, gpus, pod, request, resource_slice
from tests.unit.dra.facts import EVERYTHING, facts

ATTRIBUTES = f"device.attributes['{GPU}']"
SAME_NUMA, DISTINCT_NUMA = ([{kind: f"{GPU}/numa"}] for kind in ("matchAttribute", "distinctAttribute"))


def explain(*objects, minor=34):
    """The answer for the claim `c`, on node-a and node-b."""
    entries = claim_entries(
        facts([dra.device_class(), dra.node("node-a"), dra.node("node-b"), *objects], minor), EVERYTHING, print
    )
    return next(entry for entry in entries if entry["name"] == "c")


def wants(*requests, **fields):
    return claim_for("c", *requests, **fields)


def on_a(*devices, **fields):
    return resource_slice("node-a", list(devices), **fields)


def numa(*values):
    return [device(f"gpu-{index}", {} if value is None else {"numa": value}) for index, value in enumerate(values)]


def shareable(size="80Gi", **policy):
    made = device("gpu-0", capacity={"memory": size}, allowMultipleAllocations=True)
    made["capacity"]["memory"].update({"requestPolicy": policy} if policy else {})
    return made


def memory(size, name="gpu", count=1):
    return request(name, count, capacity={"requests": {"memory": size}})


HALVES = [
    device(name, consumes={"gpu": {"memory": size}}) for name, size in {"whole": 2, "left": 1, "right": 1}.items()
]
PARTITIONED = on_a(*HALVES, counters={"gpu": {"memory": 2}})
B_IS_FREE = resource_slice("node-b", gpus(1))

BLOCKED = [
    ("class_missing", "Did you mean gpu.example.com?", [wants(request(device_class="gpu.example.org"))]),
    (
        "class_missing",
        "Request r/b names the DeviceClass nic",
        [B_IS_FREE, wants(first_available("r", request("a"), request("b", device_class="nic")))],
    ),
    (
        "selector_error",
        "of request gpu fails on device gpu.example.com/node-a/gpu-0",
        [on_a(*numa(None)), resource_slice("node-b", numa(0)), wants(request("gpu", 1, f"{ATTRIBUTES}.numa == 0"))],
    ),
    ("no_match", "No device is published", [wants()]),
    ("no_match", "selects 0 of 1. They have the driver nic.io.", [on_a(*gpus(1), driver="nic.io"), wants()]),
    (
        "no_match",
        "of request gpu selects 0 of 2. They have model a1.",
        [on_a(*gpus(2)), wants(request("gpu", 1, f"{ATTRIBUTES}.model == 'A1'"))],
    ),
    ("no_match", "needs 3 devices, but can choose from only 2", [on_a(*gpus(2)), wants(request("gpu", 3))]),
    ("pool_invalid", "gpu-0 appears more than once", [on_a(*gpus(1) * 2), B_IS_FREE, wants()]),
    ("pool_invalid", "resourceSliceCount is 2", [on_a(*gpus(1), of=2), B_IS_FREE, wants(request("gpu", None))]),
    (
        "in_use",
        "needs all matching devices of a node. The nearest is node-a, which has 2: 1 is held by ml/train (no pod).",
        [on_a(*gpus(2)), claim("train", "node-a", "gpu-0"), wants(request("gpu", None))],
    ),
    (
        "in_use",
        "1 is held by ml/train (no pod). It would fit on node-b, which is cordoned.",
        [
            on_a(*gpus(1)),
            claim("train", "node-a", "gpu-0"),
            B_IS_FREE,
            dra.node("node-b", unschedulable=True),
            wants(),
            pod("p", "c"),
        ],
    ),
    (
        "tainted",
        "1 is tainted with example.com/maintenance:NoSchedule (rule drain)",
        [on_a(*gpus(1)), dra.taint_rule("drain"), wants(request(adminAccess=True))],
    ),
    (
        "counters",
        "such as gpu/memory in gpu.example.com/node-a, in use by ml/train",
        [PARTITIONED, claim("train", "node-a", "whole"), wants()],
    ),
    ("counters", "has 3 partitions free, but they draw on the same counters", [PARTITIONED, wants(request("gpu", 3))]),
    (
        "capacity",
        "with 48Gi needed and at most 40Gi left beside ml/train",
        [
            on_a(shareable(default="16Gi", validRange={"min": "16Gi", "step": "16Gi"})),
            claim("train", "node-a", "gpu-0", share={"memory": "40Gi"}),
            wants(memory("33Gi")),
        ],
    ),
    (
        "capacity",
        "does not allow 30Gi of memory",
        [on_a(shareable(default="20Gi", validValues=["20Gi"])), wants(memory("30Gi"))],
    ),
    ("capacity", "with 90Gi needed and at most 80Gi left", [on_a(*gpus(1)), wants(memory("90Gi"))]),
    ("capacity", "without the capacity memory", [on_a(*numa(0)), wants(memory("1Gi"))]),
    (
        "capacity",
        "together they need more memory",
        [on_a(shareable()), wants(memory("50Gi", "x"), memory("50Gi", "y"))],
    ),
    (
        "spread",
        "x fits on node-a; y fits on node-b",
        [
            on_a(*numa(0)),
            resource_slice("node-b", numa(1)),
            wants(*(request(name, 1, f"{ATTRIBUTES}.numa == {value}") for name, value in (("x", 0), ("y", 1)))),
        ],
    ),
    (
        "constraint",
        "with 2 free: numa 1, none.",
        [on_a(*numa(1, None)), wants(request("gpu", 2), constraints=SAME_NUMA)],
    ),
    (
        "constraint",
        "with 2 free: numa 1, true.",
        [on_a(*numa(1, True)), wants(request("gpu", 2), constraints=SAME_NUMA)],
    ),
    (
        "node_excluded",
        "node-b, which lacks the label gpu=yes",
        [B_IS_FREE, wants(), pod("p", "c", nodeSelector={"gpu": "yes"})],
    ),
    (
        "node_excluded",
        "node-b, which has the taint example.com/unhealthy:NoSchedule",
        [B_IS_FREE, dra.node("node-b", taints=[dra.TAINT]), wants(), pod("p", "c")],
    ),
    (
        "node_excluded",
        "cannot use the devices of the pod's allocated claim nic",
        [B_IS_FREE, claim("nic", "node-a", "nic-0", pods=["other"]), wants(), pod("p", "nic", "c")],
    ),
    ("node_excluded", "node-x, which does not exist as a Node", [resource_slice("node-x", gpus(1)), wants()]),
    ("node_excluded", "Pod p sets nodeName", [B_IS_FREE, wants(), pod("p", "c", nodeName="node-b")]),
    ("too_many", "asks for 33 devices", [on_a(*gpus(40)), wants(request("x", 30), request("y", 3))]),
    ("too_many", "more than the 32", [on_a(*gpus(33)), B_IS_FREE, wants(request("gpu", None))]),
    (
        "no_match",
        "It waits for the pod's claim big. Request gpu needs 2",
        [B_IS_FREE, wants(), claim_for("big", request("gpu", 2)), pod("p", "c", "big")],
    ),
]


@pytest.mark.parametrize(("reason", "words", "objects"), BLOCKED, ids=[f"{row[0]}: {row[1][:30]}" for row in BLOCKED])
def test_a_blocked_claim_gets_its_reason(reason, words, objects):
    answer = explain(*objects)

    assert (answer["state"], answer["reason"], answer["nodes"]) == ("blocked", reason, [])
    assert words in answer["message"]


@pytest.mark.parametrize(
    ("words", "objects"),
    [
        ("uses derivedAttributes", [wants(request(derivedAttributes=[{}]))]),
        ("uses allocationMode: Most", [wants(request(allocationMode="Most"))]),
        ("uses nearAttribute", [wants(constraints=[{"nearAttribute": "a/b"}])]),
        ("does not compile", [wants(request("gpu", 1, "isURL(device.driver)"))]),
        ("ResourceClaim gone, which does not exist", [wants(), pod("p", "c", "gone")]),
        ("being deleted", [{**wants(), "metadata": {"namespace": "ml", "name": "c", "deletionTimestamp": "now"}}]),
        ("may free it and try again", [claim("nic", "node-a", "nic-0"), wants(), pod("p", "nic", "c")]),
        ("may give up", [resource_slice("bad", gpus(1) * 2, where={"nodeName": "node-b"}), wants()]),
        ("mistakes the devices", [wants(first_available("r", request("a", 2), request("b", None)))]),
    ],
)
def test_what_cannot_be_known_is_not_guessed(words, objects):
    answer = explain(B_IS_FREE, *objects)

    assert (answer["state"], answer["reason"]) == ("unknown", None)
    assert words in answer["message"]


def test_a_search_past_its_bound_is_unknown():
    def one_more_than_pairs(pairs):
        """Each pair of rivals gives one partition, and only trying them all shows that."""
        needs = [{f"pair-{pair}": 1, f"side-{side}": 1} for pair in range(pairs) for side in range(2)]
        counters = {**{f"pair-{pair}": 1 for pair in range(pairs)}, "side-0": pairs, "side-1": pairs}
        devices = [device(f"p{number}", consumes={"gpu": need}) for number, need in enumerate(needs)]
        return on_a(*devices, counters={"gpu": counters}), wants(request("gpu", pairs + 1))

    too_hard = explain(*one_more_than_pairs(20))

    assert (too_hard["state"], too_hard["message"]) == ("unknown", attempt.CUT_SHORT)
    assert explain(*one_more_than_pairs(5))["reason"] == "counters"
    assert explain(*one_more_than_pairs(20), resource_slice("node-b", gpus(21)))["nodes"] == ["node-b"]


@pytest.mark.parametrize(
    ("left_on", "driver", "objects", "expected"),
    [
        ("node-a", GPU, [wants(request("gpu", 2))], "unknown"),
        ("node-a", GPU, [wants(request("gpu", None))], "unknown"),
        ("node-a", GPU, [wants()], "allocatable"),
        ("node-b", GPU, [wants(request("gpu", 2))], "blocked"),
        ("node-a", "nic.io", [B_IS_FREE, wants(request("gpu", 2))], "blocked"),
        ("node-a", GPU, [dra.node("node-a", unschedulable=True), wants(request("gpu", 2)), pod("p", "c")], "blocked"),
    ],
)
def test_an_outdated_slice_casts_doubt_only_where_the_scheduler_may_use_it(left_on, driver, objects, expected):
    old = resource_slice("rack", gpus(2), driver, where={"nodeName": left_on})
    new = resource_slice("rack", gpus(1), driver, generation=2, where={"nodeName": "node-b"})

    answer = explain(old, new, *objects)

    assert answer["state"] == expected
    assert (f"outdated ResourceSlice {old['metadata']['name']}" in answer["message"]) == (expected == "unknown")


def test_any_pod_can_get_a_shared_claim_allocated():
    answer = explain(B_IS_FREE, wants(), pod("picky", "c", nodeSelector={"a": "b"}), pod("plain", "c"))

    assert (answer["state"], answer["pods"]) == ("allocatable", ["picky", "plain"])


def grouped_pool(*devices):
    return [on_a(counters={"gpu": {"slots": 9}}, of=2), on_a(*devices, part=1, of=2)]


TAINTED_WHOLE = on_a({**HALVES[0], "taints": [dra.TAINT]}, *HALVES[1:], counters={"gpu": {"memory": 2}})
MIG_AND_VGPU = grouped_pool(dra.grouped("mig", "gpu", "mig"), dra.grouped("vgpu", "gpu", "vgpu"))
TWO = request("gpu", 2)
RELEASES = {
    "an incomplete pool": ([on_a(*gpus(1), of=2), wants()], {34: "allocatable", 35: "pool_invalid"}),
    "an invalid pool elsewhere": (
        [on_a(*gpus(1) * 2), B_IS_FREE, wants()],
        {31: "allocatable", 32: "pool_invalid", 35: "allocatable"},
    ),
    "an invalid pool of another driver": (
        [on_a(*gpus(1) * 2, driver="nic.io"), B_IS_FREE, wants()],
        {32: "allocatable", 33: "pool_invalid"},
    ),
    "all, after a request that first takes one of them": (
        [on_a(*numa(1, 0)), wants(request("any"), request("all", None, f"{ATTRIBUTES}.numa == 1"))],
        {32: "unknown", 33: "allocatable"},
    ),
    "all of none": ([wants(request("gpu", None))], {32: "allocatable", 33: "no_match"}),
    "admin access twice": (
        [on_a(*gpus(1)), wants(request("gpu", 2, adminAccess=True))],
        {33: "allocatable", 34: "no_match"},
    ),
    "two shares of one device": (
        [on_a(shareable()), wants(memory("1Gi", count=2))],
        {34: "unknown", 35: "allocatable", 36: "no_match"},
    ),
    "a large device after a small one": (
        [on_a(device("small", capacity={"memory": "40Gi"}), *gpus(1)), wants(memory("50Gi"))],
        {34: "capacity", (34, 9): "capacity", 35: "allocatable"},
    ),
    "two slices of one device, with no sign of DRAConsumableCapacity": (
        [*(on_a(made, part=part, of=2) for part, made in enumerate(gpus(2))), wants(TWO)],
        {34: "allocatable"},
    ),
    "two slices of one device, and a shareable device elsewhere": (
        [
            *(on_a(made, part=part, of=2) for part, made in enumerate(gpus(2))),
            resource_slice("node-b", [shareable()], "nic.io"),
            wants(TWO),
        ],
        {34: "unknown", 35: "allocatable"},
    ),
    "equal values as distinct": (
        [on_a(*numa(0, 0)), wants(TWO, constraints=DISTINCT_NUMA)],
        {34: "allocatable", 35: "constraint"},
    ),
    "three of two values": (
        [on_a(*numa(0, 1, 0)), wants(request("gpu", 3), constraints=DISTINCT_NUMA)],
        {36: "unknown", 37: "constraint"},
    ),
    "two of one value, with a second constraint": (
        [on_a(*numa(0, 0)), wants(TWO, constraints=DISTINCT_NUMA + SAME_NUMA)],
        {36: "unknown", 37: "constraint"},
    ),
    "counters of a tainted partition": (
        [TAINTED_WHOLE, wants()],
        {33: "allocatable", 34: "unknown", (36, 2): "unknown", (36, 3): "allocatable", 37: "allocatable"},
    ),
    "lists that overlap": ([on_a(*numa({"ints": [0, 1]}, 1)), wants(TWO, constraints=SAME_NUMA)], {36: "allocatable"}),
    "lists that do not": ([on_a(*numa({"ints": [0, 1]}, 2)), wants(TWO, constraints=SAME_NUMA)], {36: "constraint"}),
    "one compatibility group": ([*MIG_AND_VGPU, wants()], {37: "allocatable"}),
    "two compatibility groups": ([*MIG_AND_VGPU, wants(TWO)], {37: "counters"}),
    "another compatibility group": (
        [*MIG_AND_VGPU, claim("train", "node-a", "mig"), wants(request("gpu", 1, f"{ATTRIBUTES}.id == 'vgpu'"))],
        {37: "counters"},
    ),
    "a taint with no effect": (
        [on_a(device("gpu-0", taints=[{**dra.TAINT, "effect": "None"}])), wants()],
        {35: "allocatable"},
    ),
}


@pytest.mark.parametrize(("objects", "expected"), RELEASES.values(), ids=RELEASES)
def test_each_release_is_judged_by_its_own_scheduler(objects, expected):
    answers = {minor: explain(*objects, minor=minor) for minor in expected}

    assert {minor: answer["reason"] or answer["state"] for minor, answer in answers.items()} == expected


@pytest.mark.parametrize("minor", [34, 35, 37])
def test_every_random_case_gets_an_answer_that_fits_its_state(minor):
    for seed in range(150):
        for entry in claim_entries(facts(Case(minor, seed).objects, minor), EVERYTHING, print):
            assert bool(entry["reason"]) == (entry["state"] == "blocked"), seed
            assert bool(entry["nodes"]) == (entry["state"] == "allocatable"), seed
            assert entry["message"].endswith("."), seed
            assert ": ." not in entry["message"], seed


def test_the_shortcuts_of_the_search_change_no_answer():
    compared = []
    for seed in range(300):
        known = facts(Case(37, seed).objects, 37)
        inventory = Judge(known.cluster, known.scheduler).inventory
        if all(one.device_class in inventory.classes for asked in known.asked for one in asked.every_request):
            steps = attempt.steps_of(known.asked, inventory)
            search = Search(steps, known.scheduler, Budget(10**6))
            for node in inventory.nodes.by_name.keys() - inventory.faulty_pools_on.keys():
                try:
                    plain = Replay(steps, inventory, Budget(10**6), next(slice_orders(steps, node, inventory))).fits(
                        node
                    )
                except AllocationError:
                    continue
                assert search.fits(node) == plain, (seed, node)
                compared.append(plain)

    assert min(compared.count(True), compared.count(False)) > 100
