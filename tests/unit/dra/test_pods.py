"""What a pod needs beside its claims: extended resources, and room on a node."""

import pytest

from plugins.module_utils._dra.claims.results import claim_entries
from plugins.module_utils._dra.count import count
from plugins.module_utils._dra.extended import ExtendedResources
from plugins.module_utils._dra.goals import Goal
from plugins.module_utils._dra.model import Filters
from plugins.module_utils._dra.pod_requests import pod_requests
from tests.support import dra
from tests.support.dra import GPU, claim, claim_for, container, device_class, gpus, node, pod, request, resource_slice
from tests.unit.dra.facts import EVERYTHING, facts

PLUGIN, OTHER, IMPLICIT = "example.com/gpu", "example.com/nic", f"deviceclass.resource.kubernetes.io/{GPU}"
SIDECAR = {"restartPolicy": "Always"}
SERVED = device_class(serves=PLUGIN)


def cpu(name, amount, **fields):
    return container(name, {"cpu": amount}, **fields)


def resizing(has, *conditions):
    statuses = [{"name": "main", "resources": {"requests": {"cpu": has}}}]
    return {
        "containerStatuses": statuses,
        "conditions": [{"type": "PodResizePending", "reason": one} for one in conditions],
    }


@pytest.mark.parametrize(
    ("spec", "status", "millicores"),
    [
        ({"containers": [cpu("a", "1"), cpu("b", "0.5")]}, {}, 1500),
        ({"containers": [cpu("a", "100u"), cpu("b", "100u")]}, {}, 1),
        ({"initContainers": [cpu("i", "3"), cpu("j", "2")]}, {}, 3000),
        ({"initContainers": [cpu("s", "2", **SIDECAR), cpu("i", "3")]}, {}, 5000),
        ({"initContainers": [cpu("i", "3"), cpu("s", "1", **SIDECAR)]}, {}, 3000),
        ({"initContainers": [cpu("i", "3"), cpu("s", "4", **SIDECAR)]}, {}, 5000),
        ({"overhead": {"cpu": "250m"}}, {}, 1250),
        ({"resources": {"requests": {"cpu": "6"}}, "overhead": {"cpu": "1"}}, {}, 7000),
        ({}, resizing("2"), 2000),
        ({}, resizing("500m", "Deferred"), 1000),
        ({}, resizing("500m", "Infeasible"), 500),
    ],
)
def test_a_pod_requests_the_most_that_it_needs_at_one_time(spec, status, millicores):
    assert pod_requests({"spec": {"containers": [cpu("main", "1")], **spec}, "status": status}) == {"cpu": millicores}


def asks(amount, *claims, resource=PLUGIN, beside=None, **spec):
    return pod("p", *claims, resources={resource: str(amount), **(beside or {})}, **spec)


def holds(amount, on="a", resource=PLUGIN):
    return pod(f"on-{on}", resources={resource: str(amount)}, nodeName=on)


def plugin(name, amount, healthy=None, **fields):
    return node(name, offers={PLUGIN: amount}, healthy={PLUGIN: amount if healthy is None else healthy}, **fields)


def with_port(name, port, **spec):
    return pod(name, containers=[container(resources={PLUGIN: "1"}, ports=[port])], **spec)


def entries(*objects, minor=34):
    return claim_entries(facts([device_class(), *objects], minor), EVERYTHING, print)


def first_of_the_pod(*objects, minor=34):
    return next(entry for entry in entries(*objects, minor=minor) if entry["pods"] == ["p"])


BLOCKED = [
    (
        "spread",
        "needs 5 of example.com/gpu on one node, and 7 are free, but no node has more than 4 (b).",
        [plugin("a", 4), plugin("b", 4), holds(1), asks(5)],
    ),
    (
        "spread",
        "and 6 are free, but no node has more than 3",
        [SERVED, plugin("a", 3), node("b"), resource_slice("b", gpus(3)), asks(5)],
    ),
    ("unhealthy", "has 0 free of 8: 8 are unhealthy, on a.", [plugin("a", 8, 0), asks(1)]),
    ("in_use", "3 are held by pod ml/on-a; 1 is unhealthy, on a.", [plugin("a", 4, 3), holds(3), asks(1)]),
    (
        "in_use",
        "1 is held by ml/train (no pod)",
        [SERVED, node("a"), resource_slice("a", gpus(1)), claim("train", "a", "gpu-0"), asks(1)],
    ),
    ("no_match", "but its nodes have only 4, with 4 free", [plugin("a", 4), asks(5)]),
    ("no_match", "Did you mean example.com/gpu?", [plugin("a", 4), asks(1, resource="example.com/gpus")]),
    ("no_match", "Check that its device plugin is running", [plugin("a", 0), asks(1)]),
    ("no_match", f"or from the DeviceClass {GPU}", [SERVED, node("a"), asks(1)]),
    (
        "node_excluded",
        "It would fit on b, which is cordoned.",
        [node("a"), plugin("b", 1, unschedulable=True), asks(1)],
    ),
    (
        "node_full",
        "free on a, but it has 1500m of cpu left where the pod needs 2.",
        [plugin("a", 1), holds("6500m", resource="cpu"), asks(1, beside={"cpu": "2"})],
    ),
    (
        "node_full",
        "has 32Gi of memory left where the pod needs 33Gi",
        [node("a"), resource_slice("a", gpus(1)), claim_for("c"), pod("p", "c", resources={"memory": "33Gi"})],
    ),
    ("node_full", "has no free pod slot (it allows 1)", [node("a", offers={PLUGIN: 2, "pods": 1}), holds(1), asks(1)]),
    (
        "node_full",
        "has the host port 80 in use",
        [
            plugin("a", 2),
            with_port("web", {"hostPort": 80, "hostIP": "127.0.0.1"}, nodeName="a"),
            with_port("p", {"hostPort": 80}),
        ],
    ),
    ("in_use", "held by pod ml/on-a", [plugin("a", 1), holds(1), asks(1, beside={"cpu": "99"})]),
    (
        "spread",
        "example.com/gpu is free on a, and example.com/nic is free on b",
        [plugin("a", 1), node("b", offers={OTHER: 1}), asks(1, beside={OTHER: "1"})],
    ),
    (
        "spread",
        "example.com/gpu is free on a, and its claims fit on b",
        [plugin("a", 1), node("b"), resource_slice("b", gpus(1)), claim_for("c"), asks(1, "c")],
    ),
    (
        "unhealthy",
        "It waits for the pod's example.com/gpu.",
        [plugin("a", 1, 0), resource_slice("a", gpus(1)), claim_for("c"), asks(1, "c")],
    ),
    (
        "no_match",
        "compete for the same devices",
        [SERVED, node("a"), resource_slice("a", gpus(1)), claim_for("c"), asks(1, "c")],
    ),
    ("too_many", "asks for 33 devices", [SERVED, plugin("a", 64), node("b"), asks(33)]),
    (
        "too_many",
        "reserved for 256 pods",
        [node("a"), claim("c", "a", "gpu-0", pods=map(str, range(256))), pod("p", "c")],
    ),
    (
        "node_full",
        "none has room: a has 8 of cpu left",
        [node("a"), node("b"), claim("c", "a", "gpu-0", pods=["first"]), pod("p", "c", resources={"cpu": "9"})],
    ),
]


@pytest.mark.parametrize(("reason", "words", "objects"), BLOCKED, ids=[f"{row[0]}: {row[1][:30]}" for row in BLOCKED])
def test_a_blocked_pod_gets_its_reason(reason, words, objects):
    answer = first_of_the_pod(*objects)

    assert (answer["state"], answer["reason"]) == ("blocked", reason)
    assert words in answer["message"]


def test_a_host_port_is_free_for_another_protocol_or_address():
    taken = with_port("web", {"hostPort": 80, "hostIP": "127.0.0.1"}, nodeName="a")

    for port in ({"hostPort": 80, "protocol": "UDP"}, {"hostPort": 80, "hostIP": "127.0.0.2"}, {"containerPort": 80}):
        assert first_of_the_pod(plugin("a", 2), taken, with_port("p", port))["state"] == "allocatable"


def test_a_full_node_is_not_asked_for_devices_and_so_raises_no_error():
    broken = resource_slice("b", [dra.device("gpu-0")])
    wanted = claim_for("c", request("gpu", 1, f"device.attributes['{GPU}'].model == 'a1'"))
    objects = [node("a"), resource_slice("a", gpus(1)), broken, wanted, pod("p", "c", resources={"cpu": "2"})]

    assert first_of_the_pod(*objects, node("b"))["reason"] == "selector_error"
    assert first_of_the_pod(*objects, node("b", offers={"cpu": 1}))["nodes"] == ["a"]


def dated(name, day):
    made = device_class(name, serves=PLUGIN)
    return {**made, "metadata": {"name": name, "creationTimestamp": f"2026-01-0{day}T00:00:00Z"}}


TWO_ON_A = [node("a"), resource_slice("a", gpus(2))]
RELEASES = {
    "a plugin that has left a zero": (
        [SERVED, plugin("a", 0), resource_slice("a", gpus(1)), asks(1)],
        {34: "no_match", 35: "allocatable"},
    ),
    "an init container": (
        [SERVED, *TWO_ON_A, asks(2, initContainers=[container("init", {PLUGIN: "1"})])],
        {34: "no_match", 35: "allocatable"},
    ),
    "an init container beside a sidecar": (
        [
            SERVED,
            *TWO_ON_A,
            asks(1, initContainers=[container("s", {PLUGIN: "1"}, **SIDECAR), container("i", {PLUGIN: "2"})]),
        ],
        {35: "no_match"},
    ),
    "a claim beside a plugin's device": (
        [SERVED, plugin("a", 1), resource_slice("a", gpus(1)), claim_for("c"), asks(1, "c")],
        {34: "no_match", 35: "allocatable"},
    ),
    "two classes": (
        [dated("old.example.com", 1), dated(GPU, 2), dated("same.example.com", 2), *TWO_ON_A, asks(1)],
        {34: "unknown", 35: "allocatable"},
    ),
    "the name of a class": (
        [*TWO_ON_A, asks(1, resource=IMPLICIT)],
        {33: "no_match", 34: "unknown", 35: "unknown", 36: "allocatable"},
    ),
    "the name of a class, where the gate shows": ([SERVED, *TWO_ON_A, asks(1, resource=IMPLICIT)], {35: "allocatable"}),
}


@pytest.mark.parametrize(("objects", "expected"), RELEASES.values(), ids=RELEASES)
def test_each_release_serves_an_extended_resource_in_its_own_way(objects, expected):
    answers = {minor: first_of_the_pod(*objects, minor=minor) for minor in expected}

    assert {minor: answer["reason"] or answer["state"] for minor, answer in answers.items()} == expected


def counted(*objects, minor, resource=PLUGIN):
    known = facts(objects, minor)
    filters = Filters(resource, extended_resources=(resource,))
    return count(known.cluster, filters, ExtendedResources(known.cluster, known.scheduler))


@pytest.mark.parametrize(
    ("minor", "resource", "expected"),
    [(34, PLUGIN, {PLUGIN: 8}), (35, PLUGIN, {PLUGIN: 0, GPU: 2}), (34, IMPLICIT, {GPU: 2}), (33, IMPLICIT, {})],
)
def test_a_device_that_has_moved_from_a_plugin_to_dra_counts_once(minor, resource, expected):
    found = counted(SERVED, plugin("a", 8, 0), resource_slice("a", gpus(2)), minor=minor, resource=resource)

    assert {one.pool.driver: sum(state.amount for state in one.devices) for one in found.pools} == expected


def test_one_pod_cannot_add_a_plugins_devices_to_those_from_dra():
    fabric = resource_slice("fabric", gpus(3), where={"allNodes": True})
    found = counted(SERVED, plugin("a", 4), node("b"), fabric, minor=35)

    assert Goal(available=7).obstacle(found) is None
    assert "4 of the 5" in Goal(available=5, same_node=True).obstacle(found)
