"""dra_claim_info against a real server. The unit tests have every reason, and test_scheduler.py the real scheduler."""

import sys

import pytest

from plugins.module_utils._dra import expressions
from tests.integration.dra.faults import with_each_fault
from tests.support import dra
from tests.support.dra import GPU, claim, claim_for, device, gpus, pod, request, resource_slice

PLUGIN = "nvidia.com/gpu"


@pytest.fixture(autouse=True)
def _a_class_and_two_nodes(load):
    load(dra.device_class(), dra.node("node-a"), dra.node("node-b"))


def answers(result):
    return {entry["name"]: entry["reason"] or entry["state"] for entry in result["claims"]}


def test_two_free_devices_on_two_nodes_are_spread(load, explain, proxy):
    load(resource_slice("node-a", gpus(2)), resource_slice("node-b", gpus(1)), claim("train", "node-a", "gpu-0"))
    load(claim_for("pair", request("gpu", 2)), pod("tune-0", "pair"))

    result = explain(host=proxy.url)

    assert (result["changed"], result["server"], result["warnings"], proxy.writes) == (False, proxy.url, [], [])
    counts = {"needed": 2, "published": 3, "matching": 3, "free": 2, "best_node": "node-a"}
    assert result["claims"] == [
        {
            "namespace": "ml",
            "name": "pair",
            "pods": ["tune-0"],
            "state": "blocked",
            "reason": "spread",
            "message": "Request gpu needs 2 devices on one node, and 2 are free, but no node has more than 1 (node-a). "
            "Of the others, 1 is held by ml/train (no pod).",
            "nodes": [],
            "requests": [{"name": "gpu", "device_class": GPU, **counts}],
        }
    ]


def test_a_constraint_is_named_by_its_attribute(load, explain):
    load(resource_slice("node-a", [device(f"gpu-{numa}", {"numa": numa, "model": "a1"}) for numa in (0, 1)]))
    same = [{"matchAttribute": f"{GPU}/{attribute}"} for attribute in ("model", "numa")]
    load(claim_for("pair", request("gpu", 2), constraints=same))

    (answer,) = explain(name="pair")["claims"]

    assert (answer["state"], answer["reason"]) == ("blocked", "constraint")
    assert answer["message"] == (
        "Enough devices are free, but not with the same gpu.example.com/numa. "
        "The nearest is node-a, with 2 free: numa 0, 1."
    )


def test_the_holder_of_the_only_matching_device_is_named(load, explain):
    load(resource_slice("node-a", [device("gpu-0", {"model": "h1"}), device("gpu-1", {"model": "a1"})]))
    load(claim("train", "node-a", "gpu-0", pods=["train-0"]))
    load(claim_for("tune", request("gpu", 1, f"device.attributes['{GPU}'].model == 'h1'")))

    (answer,), (holder,) = explain()["claims"], explain(name="train")["claims"]

    assert (answer["state"], answer["reason"]) == ("blocked", "in_use")
    assert "1 is held by ml/train (pod train-0)" in answer["message"]
    assert [answer["requests"][0][key] for key in ("published", "matching", "free", "best_node")] == [2, 1, 0, None]
    assert (holder["state"], holder["nodes"], holder["pods"]) == ("allocated", ["node-a"], ["train-0"])
    assert holder["message"] == "It holds gpu.example.com/node-a/gpu-0, and is reserved for pod train-0."


def test_two_claims_that_each_fit_are_both_blocked_in_one_pod(load, explain):
    load(resource_slice("node-a", gpus(1)), resource_slice("node-b", gpus(1)), claim_for("one"), claim_for("two"))
    assert answers(explain()) == {"one": "allocatable", "two": "allocatable"}

    load(pod("both", "one", "two"))

    assert answers(explain()) == answers(explain(pod="both")) == {"one": "spread", "two": "spread"}
    assert answers(explain(name="two")) == {"two": "spread"}


def test_a_claim_from_a_template_is_found_through_the_pods_status(load, explain, api):
    made = pod("job", resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "one-gpu"}])
    load(resource_slice("node-b", gpus(1)), made)
    assert "has no claim yet from the ResourceClaimTemplate one-gpu" in explain(pod="job", fails=True)["msg"]
    assert answers(explain()) == {"one-gpu": "unknown"}

    load(claim_for("job-gpu-x7"))
    api.set_status(made, {"resourceClaimStatuses": [{"name": "gpu", "resourceClaimName": "job-gpu-x7"}]})

    (answer,) = explain(pod="job")["claims"]
    assert (answer["name"], answer["state"], answer["nodes"]) == ("job-gpu-x7", "allocatable", ["node-b"])


def test_holders_count_from_every_namespace_and_answers_only_from_the_one_asked(load, explain, namespace):
    load(resource_slice("node-a", gpus(1)), claim("theirs", "node-a", "gpu-0", namespace=namespace))
    load(claim_for("ours"), claim_for("waiting", namespace=namespace))

    assert answers(explain()) == {"ours": "in_use"}
    assert answers(explain(namespace=None)) == {}
    assert answers(explain(namespace=None, all_namespaces=True)) == {"ours": "in_use", "waiting": "in_use"}
    assert answers(explain(namespace=None, all_namespaces=True, name="waiting")) == {"waiting": "in_use"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "tuen"}, "There is no ResourceClaim tuen in the namespace ml. Did you mean tune?"),
        ({"pod": "nobody"}, "There is no pod nobody in the namespace ml."),
        ({"pod": "lost"}, "Pod ml/lost uses the ResourceClaim gone, which does not exist."),
        ({"pod": "done"}, "Pod ml/done has finished (Succeeded)"),
        ({"pod": "ml/tune-0"}, "Give one name in lower case"),
        ({"pod": "a,status.phase=Pending"}, "Give one name in lower case"),
        ({"name": " "}, "name is blank"),
        ({"namespace": ""}, "namespace is blank"),
        ({"name": "tune", "pod": "lost"}, "mutually exclusive"),
        ({"name": "tune", "extended_resources": [PLUGIN]}, "Give only one of them"),
        ({"extended_resources": ["gpu"]}, "such as nvidia.com/gpu"),
        ({"all_namespaces": True}, "all_namespaces contradicts the namespace ml"),
    ],
)
def test_a_question_that_has_no_answer_gets_one_line(load, explain, arguments, message):
    load(claim_for("tune"), pod("lost", "gone"), {**pod("done", "tune"), "status": {"phase": "Succeeded"}})

    result = explain(fails=True, **arguments)

    assert (message in result["msg"], "\n" in result["msg"], result["claims"]) == (True, False, None), result["msg"]


def test_a_pod_that_waits_for_a_device_plugin_gets_an_entry(load, explain):
    load(dra.node("node-a", offers={PLUGIN: 4}), dra.node("node-b", offers={PLUGIN: 4}), pod("idle"))
    load(pod("big", resources={PLUGIN: "5"}), pod("started", resources={PLUGIN: "1"}, nodeName="node-a"))

    (answer,) = explain(extended_resources=[PLUGIN])["claims"]

    counts = {"needed": 5, "published": 8, "matching": 8, "free": 7, "best_node": "node-b"}
    assert answer == {
        "namespace": "ml",
        "name": PLUGIN,
        "pods": ["big"],
        "state": "blocked",
        "reason": "spread",
        "message": "The pod needs 5 of nvidia.com/gpu on one node, and 7 are free, but no node has more than 4 "
        "(node-b). Of the others, 1 is held by pod ml/started.",
        "nodes": [],
        "requests": [{"name": PLUGIN, "device_class": None, **counts}],
    }
    assert explain(pod="big")["claims"] == explain(extended_resources="all")["claims"] == [answer]
    assert answers(explain(pod="started")) == {PLUGIN: "allocated"}
    assert "asks for no device" in explain(pod="idle")["warnings"][0]
    for unasked in (explain(), explain(extended_resources=["nvidia.com/gpus"])):
        assert (unasked["claims"], f"Pending pods ask for {PLUGIN}" in unasked["warnings"][0]) == ([], True)

    load(dra.node("node-b", offers={PLUGIN: 8}, healthy={PLUGIN: 0}))
    assert answers(explain(pod="big")) == {PLUGIN: "unhealthy"}


def test_pods_of_any_namespace_fill_a_node_until_they_finish(load, explain, api, namespace):
    load(resource_slice("node-a", gpus(1)), claim_for("tune"), pod("tune-0", "tune", resources={"cpu": "2"}))
    load(other := pod("other", resources={"cpu": "7"}, namespace=namespace, nodeName="node-a"))

    (answer,) = explain()["claims"]
    api.set_status(other, {"phase": "Succeeded"})

    assert (answer["state"], answer["reason"]) == ("blocked", "node_full")
    assert answer["message"] == "The devices are free on node-a, but it has 1 of cpu left where the pod needs 2."
    assert answers(explain()) == {"tune": "allocatable"}


def test_a_pod_that_is_placed_during_the_read_does_not_block_itself(load, explain, api, proxy):
    load(dra.node("node-a", offers={PLUGIN: 1}), made := pod("quick", resources={PLUGIN: "1"}))

    def bind_before_the_nodes_pods_are_listed(request):
        if "spec.nodeName" in request.path:
            api.request(
                "POST", f"{api.path(made)}/binding", {"metadata": made["metadata"], "target": {"name": "node-a"}}
            )

    proxy.rule = bind_before_the_nodes_pods_are_listed

    assert answers(explain(pod="quick", host=proxy.url)) == {PLUGIN: "allocated"}


def test_a_pod_that_cannot_join_a_shared_claim_is_blocked(load, explain):
    load(
        dra.node("node-b", {"zone": "b"}), resource_slice("node-a", gpus(1)), pod("first", "shared", nodeName="node-a")
    )
    load(claim("shared", "node-a", "gpu-0", pods=["first"]), pod("second", "shared", nodeSelector={"zone": "b"}))
    load(pod("third", "shared"))

    (answer,), (of_the_claim,) = explain(pod="second")["claims"], explain(name="shared")["claims"]

    assert [answer[key] for key in ("name", "pods", "state", "reason")] == [
        "shared",
        ["second"],
        "blocked",
        "node_excluded",
    ]
    assert "They are on node-a, which lacks the label zone=b" in answer["message"]
    assert explain()["claims"] == [answer]
    assert (of_the_claim["state"], answer["message"] in of_the_claim["message"]) == ("allocated", True)
    assert answers(explain(pod="first")) == answers(explain(pod="third")) == {"shared": "allocated"}


def test_a_missing_cel_library_fails_the_task(load, explain, monkeypatch):
    load(resource_slice("node-a", gpus(1)), claim_for("tune"))
    expressions._environment.cache_clear()
    monkeypatch.setitem(sys.modules, "cel_expr_python", None)

    assert "needs the Python library cel-expr-python" in explain(fails=True)["msg"]


def test_a_lasting_fault_at_any_request_gives_no_answer(cluster, load, explain):
    load(resource_slice("node-a", gpus(1)), claim_for("tune"), pod("tune-0", "tune"))

    for fault, step, result in with_each_fault(cluster, explain, lasting=True):
        assert (result.get("failed"), result["claims"]) == (True, None), (fault, step)
