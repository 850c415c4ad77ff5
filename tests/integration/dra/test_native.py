"""source: native. No server that installs here has ResourcePoolStatusRequest.

So a real kube-apiserver without the built-in group gets a CustomResourceDefinition of the same shape,
and a thread stands in for the controller.
"""

import contextlib
import functools
import threading

import pytest
import yaml

from plugins.module_utils._dra import native as native_source
from tests.integration.dra.faults import with_each_fault
from tests.support.api import Refused
from tests.support.collection import ROOT
from tests.support.control_plane import ControlPlane
from tests.support.dra import GPU, node, pod
from tests.support.playbooks import examples, run_playbook

VERSION, KIND = "resource.k8s.io/v1alpha3", "ResourcePoolStatusRequest"
SPEC = {
    "type": "object",
    "required": ["driver"],
    "properties": {
        "driver": {"type": "string"},
        "poolName": {"type": "string"},
        "limit": {"type": "integer", "minimum": 1, "maximum": 1000, "default": 100},
        "defaultPartitionTypeAttribute": {"type": "string"},
    },
    "x-kubernetes-validations": [{"rule": "self == oldSelf"}],
}
SCHEMA = {"spec": SPEC, "status": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
DEFINITION = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {
        "name": "resourcepoolstatusrequests.resource.k8s.io",
        "annotations": {"api-approved.kubernetes.io": "unapproved, test only"},
    },
    "spec": {
        "group": "resource.k8s.io",
        "scope": "Cluster",
        "names": {"kind": KIND, "plural": "resourcepoolstatusrequests"},
        "versions": [
            {
                "name": "v1alpha3",
                "served": True,
                "storage": True,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": {"type": "object", "properties": SCHEMA}},
            }
        ],
    },
}
SUMMARY = {
    "valid_pools": 2,
    "invalid_pools": 0,
    "total_devices": 8,
    "allocated_devices": 2,
    "available_devices": 6,
    "unavailable_devices": 0,
}


def pool(name, **fields):
    counts = {"totalDevices": 4, "allocatedDevices": 1, "availableDevices": 3, "unavailableDevices": 0}
    return {
        "driver": GPU,
        "poolName": name,
        "nodeName": name,
        "generation": 1,
        "resourceSliceCount": 1,
        **counts,
        **fields,
    }


def complete(pools, count=None):
    condition = {"type": "Complete", "status": "True", "reason": "CalculationComplete"}
    return {"conditions": [condition], "pools": pools, "poolCount": len(pools) if count is None else count}


class Controller(threading.Thread):
    """Gives each new request the status in `answer`, or none while that is None. It drops the first `drops`."""

    def __init__(self, api):
        super().__init__(daemon=True)
        self.api, self.specs, self.stopped = api, [], threading.Event()
        self.answer = complete([pool("node-a"), pool("node-b")])
        self.drops, self.dropped = 0, set()

    def run(self):
        while not self.stopped.wait(0.03):
            for request in self.api.list(VERSION, KIND):
                if len(self.dropped) < self.drops:
                    self.dropped.add(request["metadata"]["name"])
                if self.answer and "status" not in request and request["metadata"]["name"] not in self.dropped:
                    self.specs.append(request["spec"])
                    with contextlib.suppress(Refused):  # deleted meanwhile
                        self.api.set_status(request, self.answer)


@pytest.fixture(scope="module")
def cluster():
    with ControlPlane("1.33", dra=False) as started:
        started.api.define(DEFINITION)
        yield started


@pytest.fixture
def controller(api):
    started = Controller(api)
    started.start()
    yield started
    started.stopped.set()
    started.join()
    assert api.list(VERSION, KIND) == [], "a request was left behind"


@pytest.fixture
def native(status, controller):
    return functools.partial(status, source="native", driver=GPU, wait_timeout=30)


def test_a_cluster_without_dra_is_told_what_to_enable(status):
    message = status(fails=True)["msg"]

    assert "enable the feature gate DynamicResourceAllocation" in message
    assert "--runtime-config=resource.k8s.io/" in message


def test_claims_cannot_be_judged_without_dra(explain, fit):
    for result in (explain(fails=True), fit(definition=pod("tune-0", "tune"), fails=True)):
        assert "enable the feature gate DynamicResourceAllocation" in result["msg"]


def test_device_plugins_are_counted_and_judged_without_dra(status, explain, fit, api):
    offering = api.create(node("node-a", offers={"nvidia.com/gpu": 8}))

    result = status(extended_resources=["nvidia.com/gpu"], wait_available=8, wait_same_node=True)
    waiting = api.create(made := pod("big", resources={"nvidia.com/gpu": "9"}, namespace="default"))
    answers = [
        explain(namespace="default", **asked)["claims"] for asked in ({"pod": "big"}, {"extended_resources": "all"})
    ]
    fitted = fit(definition=made)

    api.delete(waiting)
    api.delete(offering)
    assert [claims[0]["reason"] for claims in answers] + [fitted["reason"]] == ["no_match"] * 3
    assert (result["summary"]["available_devices"], result["warnings"]) == (8, [])


def test_only_an_incomplete_pool_loses_its_counts(native, controller):
    faults = {"node-a": "PartitionTypeMissing: x", "node-b": "PoolIncomplete: 1 of 2"}
    controller.answer = complete([pool(name, validationError=fault) for name, fault in faults.items()])

    result = native()

    assert [(one["available_devices"], one["validation_error"]) for one in result["pools"]] == [
        (3, faults["node-a"]),
        (None, faults["node-b"]),
    ]
    assert [result["summary"][key] for key in ("valid_pools", "invalid_pools", "available_devices")] == [1, 1, 3]
    assert (result["drivers"], result["namespaces"]) == ([{"driver": GPU, **result["summary"]}], None)
    assert "counted, but the cluster found a fault in them: gpu.example.com/node-a" in result["warnings"][1]


def test_a_complete_answer_is_passed_on_in_snake_case(native, controller):
    partitions = [{"attribute": f"{GPU}/profile", "type": "Half", "total": 2, "allocatable": 1}]
    capacity = [{"name": "linkSpeed", "total": "20G", "consumed": "6G", "available": "14G"}]
    shareable = {"fullyAvailableDevices": 1, "partiallyAvailableDevices": 1, "capacity": capacity}
    invalid = {"driver": GPU, "poolName": "node-c", "generation": 2, "validationError": "PoolIncomplete: 1 of 2"}
    controller.answer = complete(
        [pool("node-a", partitionSummary=partitions, shareableSummary=shareable), pool("node-b"), invalid]
    )

    result = native(limit=1, partition_attribute="profile")

    assert controller.specs == [{"driver": GPU, "limit": 1000, "defaultPartitionTypeAttribute": f"{GPU}/profile"}]
    assert result["pools"] == [
        {
            "driver": GPU,
            "pool_name": "node-a",
            "node_name": "node-a",
            "node_problems": None,
            "generation": 1,
            "resource_slice_count": 1,
            "total_devices": 4,
            "allocated_devices": 1,
            "available_devices": 3,
            "unavailable_devices": 0,
            "validation_error": None,
            "partition_summary": partitions,
            "shareable_summary": {"fully_available_devices": 1, "partially_available_devices": 1, "capacity": capacity},
            "devices": None,
        }
    ]
    assert result["summary"] == {**SUMMARY, "invalid_pools": 1}
    assert (result["source"], result["changed"], result["pool_count"], result["truncated"]) == (
        "native",
        False,
        3,
        True,
    )
    assert "node-c (PoolIncomplete: 1 of 2)" in result["warnings"][0]


def test_an_answer_that_was_cut_short_has_no_summary(native, controller):
    controller.answer = complete([pool(f"node-{number:04}") for number in range(1000)], count=1200)

    result = native()

    assert (len(result["pools"]), result["pool_count"], result["truncated"], result["summary"]) == (
        1000,
        1200,
        True,
        None,
    )


def test_no_match_warns(native, controller):
    controller.answer = complete([])

    result = native(pool_name="node-x")

    assert controller.specs == [{"driver": GPU, "limit": 1000, "poolName": "node-x"}]
    assert result["summary"] == dict.fromkeys(SUMMARY, 0)
    assert f"No pool matches driver {GPU} and pool_name node-x" in result["warnings"][0]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (
            {"conditions": [{"type": "Failed", "status": "True", "reason": "Broken", "message": "no cache"}]},
            "Broken: no cache",
        ),
        (None, "got no answer within 1 s"),
        ({"conditions": [{"type": "Complete", "status": "False"}]}, "got no answer within 1 s"),
        (complete([pool("node-a", availableDevices=None)]), "without all of its counts"),
    ],
)
def test_a_failed_or_missing_answer_fails_the_task(native, controller, answer, message):
    controller.answer = answer

    result = native(fails=True, wait_timeout=1 if "within" in message else 30)

    assert message in result["msg"]
    assert result["summary"] is None


def test_a_request_that_the_controller_has_dropped_is_made_anew(native, controller, monkeypatch):
    monkeypatch.setattr(native_source, "FIRST_PATIENCE", 0.1)
    controller.drops = 2

    result = native()

    assert (result["summary"], result["warnings"], len(controller.dropped)) == (SUMMARY, [], 2)


def test_a_server_that_drops_partition_attribute_is_an_error(native, proxy):
    def as_on_1_36(request):
        if request.method == "GET" and "/patchwork-" in request.path:
            return 200, {"spec": {"driver": GPU}, "status": complete([])}
        return None

    proxy.rule = as_on_1_36

    assert (
        "cannot express partition_attribute" in native(host=proxy.url, partition_attribute="profile", fails=True)["msg"]
    )


def test_check_mode_is_skipped_without_a_request(native, proxy):
    result = native(host=proxy.url, check_mode=True)

    assert (result["skipped"], result["pools"], proxy.writes) == (True, None, [])


def test_the_documented_role_is_enough_and_none_of_it_is_spare(native, as_user_with, api):
    role = yaml.safe_load((ROOT / "docs/rbac/pools-native.yml").read_text())
    (rule,) = role["rules"]

    def without(verb):
        return as_user_with({**role, "rules": [{**rule, "verbs": [other for other in rule["verbs"] if other != verb]}]})

    allowed = native(**as_user_with(role))
    assert (allowed["summary"], allowed["warnings"], rule["verbs"]) == (SUMMARY, [], ["create", "get", "delete"])
    for verb in ("create", "get"):
        refused = native(fails=True, **without(verb))
        assert (f"cannot {verb} resource" in refused["msg"], refused["warnings"]) == (True, [])
    (warning,) = native(**without("delete"))["warnings"]
    (left,) = api.list(VERSION, KIND)
    api.delete(left)
    assert f"{left['metadata']['name']} may be left behind" in warning


@pytest.mark.parametrize("lasting", [False, True], ids=["once", "lasting"])
def test_a_fault_at_any_request_leaves_none_behind_unless_it_says_so(cluster, native, api, lasting):
    warnings, recovered = [], set()
    for fault, step, result in with_each_fault(cluster, native, lasting):
        warnings += result["warnings"]
        if result.get("failed"):
            assert result["summary"] is None, (fault, step)
            assert result["msg"].startswith(("The server", "The connection")), (fault, step)
        else:
            assert result["summary"] == SUMMARY, (fault, step)
            recovered.add((step[0], fault))

    assert lasting or recovered & {("POST", "lost-reply"), ("POST", "cut-reply")}
    left = api.list(VERSION, KIND)
    # Only a DELETE that never arrives (429, 503, a reset or a busy machine's timeout, every time) can leave one.
    assert bool(left) == lasting
    for request in left:
        api.delete(request)
        assert any(request["metadata"]["name"] in warning for warning in warnings)


def test_the_manuals_example_and_the_report_work_on_a_native_answer(controller, cluster, play, tmp_path):
    (example,) = [text for text in examples("docs/pools.md") if "source: native" in text]
    page = tmp_path / "pools.html"

    (entry,) = play(example).results
    variables = f"source=native driver={GPU} report_path={page} kubeconfig={cluster.kubeconfig}"
    run_playbook("patchwork.kube.pool_report", "-e", variables)

    assert entry["result"]["summary"] == SUMMARY
    assert "node-b" in page.read_text()
