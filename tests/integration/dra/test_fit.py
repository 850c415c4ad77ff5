"""dra_fit_info against a real server. The unit tests have the rules, and test_scheduler.py the real scheduler."""

import json

import pytest
import yaml

from tests.support import dra
from tests.support.collection import ROOT
from tests.support.dra import claim, claim_for, container, gpus, node, pod, request, resource_slice, template_of

PLUGIN = "nvidia.com/gpu"
FROM_TEMPLATE = {"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "one-gpu"}]}
TEMPLATE = template_of(claim_for("one-gpu"))


def job(replicas=8, namespace=dra.NAMESPACE, **spec):
    return dra.workload("train", "Job", replicas, {"containers": [container()], **spec}, namespace)


def limited(**limits):
    return [{**container(), "resources": {"limits": limits}}]


def rules(*names):
    return [
        rule for name in names for rule in yaml.safe_load((ROOT / f"docs/rbac/pools-{name}.yml").read_text())["rules"]
    ]


def role(granted):
    return {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "rules": granted}


@pytest.fixture(autouse=True)
def _five_free_gpus(load):
    load(dra.device_class(), node("node-a"), node("node-b", offers={PLUGIN: 4}))
    load(resource_slice("node-a", gpus(4)), resource_slice("node-b", gpus(2)), claim("old", "node-a", "gpu-0"))


@pytest.fixture
def as_reader(as_user_with):
    """A user with the documented roles, who may not create pods."""
    return as_user_with(role(rules("computed", "nodes-and-pods", "fit")))


def test_five_of_eight_pods_fit_and_nothing_is_stored(fit, proxy, api):
    result = fit(definition=[TEMPLATE, job(**FROM_TEMPLATE)], host=proxy.url)

    assert result == {
        "changed": False,
        "server": proxy.url,
        "fits": False,
        "requested": 8,
        "placed": 5,
        "nodes": [{"name": "node-a", "pods": 3}, {"name": "node-b", "pods": 2}],
        "reason": "in_use",
        "message": "5 of 8 pods fit. Request gpu needs 1 device, and has 0 free of 6 matching: "
        "6 are held by the pods placed before, ml/old (no pod).",
        "not_judged": [],
        "warnings": [],
    }
    assert (proxy.writes, api.list("v1", "Pod", "ml")) == ([], [])
    result = fit(definition=[TEMPLATE, job(**FROM_TEMPLATE)], replicas=5, check_mode=True)
    assert [result[key] for key in ("fits", "placed", "reason", "message")] == [True, 5, None, "All 5 pods fit."]


def test_claims_and_templates_are_also_found_in_the_cluster(fit, load, api):
    load(TEMPLATE, pod("busy", resources={"cpu": "5"}, nodeName="node-a"))
    from_the_cluster = fit(definition=job(**FROM_TEMPLATE))
    api.delete(TEMPLATE)
    shared = job(containers=limited(cpu=1), resourceClaims=[{"name": "gpu", "resourceClaimName": "old"}])

    beside_the_claim = fit(definition=[claim_for("old"), shared])

    assert from_the_cluster["placed"] == 5
    assert (beside_the_claim["nodes"], beside_the_claim["reason"]) == ([{"name": "node-a", "pods": 3}], "node_full")


def test_a_file_gives_the_same_however_it_was_saved(fit, tmp_path):
    documents = [TEMPLATE, {"apiVersion": "v1", "kind": "Service"}, job(**FROM_TEMPLATE)]
    text = f"# A job\n---\n{yaml.safe_dump_all(documents)}---\n"
    saved = [text.encode(), text.replace("\n", "\r\n").encode("utf-8-sig"), text.encode("utf-16")]
    saved.append(json.dumps({"kind": "List", "items": documents}, indent="\t").encode())
    expected = fit(definition=text)

    for content in saved:
        (tmp_path / "job").write_bytes(content)
        assert fit(src=str(tmp_path / "job")) == expected
    assert expected["placed"] == 5


def test_a_question_that_has_no_answer_gets_one_line(fit):
    cases = {
        "There is nothing to place.": {},
        "has no pod template. It has: ResourceClaimTemplate one-gpu.": {"definition": TEMPLATE},
        "There is no ResourceClaimTemplate one-gpu in the manifest or in": {"definition": job(**FROM_TEMPLATE)},
        "There is no ResourceClaim gone in the manifest or in the namespace ml.": {"definition": pod("p", "gone")},
        "The pod of Pod p is not valid": {"definition": pod("p", containers=[{"name": "main"}])},
        "There is no RuntimeClass gone.": {"definition": job(runtimeClassName="gone")},
        "Create the class first": {
            "definition": [dra.device_class(serves=PLUGIN), job(containers=limited(**{PLUGIN: 1}))]
        },
        "asks for no pod. Set replicas": {"definition": job(0)},
        "replicas is 0.": {"definition": job(), "replicas": 0},
        "Leave replicas out.": {"definition": dra.workload("d", "DaemonSet", 1, pod("p")["spec"]), "replicas": 2},
        "namespace is ''.": {"definition": job(), "namespace": ""},
        "Cannot read /nonexistent": {"src": "/nonexistent"},
    }

    for message, arguments in cases.items():
        result = fit(fails=True, **arguments)
        assert (message in result["msg"], "\n" in result["msg"]) == (True, False), result["msg"]
        assert [result[key] for key in ("fits", "placed", "nodes", "not_judged")] == [None] * 4


def test_a_missing_class_is_a_reason_unless_the_manifest_brings_it(fit):
    manifest = [template_of(claim_for("one-gpu", request(device_class="big"))), job(**FROM_TEMPLATE)]

    result = fit(definition=manifest)

    assert (result["fits"], result["placed"], result["reason"]) == (False, 0, "class_missing")
    assert result["message"].startswith("Request gpu names the DeviceClass big, which does not exist.")
    assert fit(definition=[dra.device_class("big", "true"), *manifest])["placed"] == 5


def test_the_defaults_are_the_servers_own_also_for_a_user_who_may_not_create_pods(fit, api, namespace, as_reader):
    limits = {"limits": [{"type": "Container", "default": {"memory": "5Gi"}}]}
    limit_range = {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "all", "namespace": namespace}}
    runtime = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": namespace}, "handler": "vm"}
    runtime.update(overhead={"podFixed": {"cpu": "2"}}, scheduling={"tolerations": [{"operator": "Exists"}]})
    api.patch(node("node-a"), {"spec": {"taints": [dra.TAINT]}})
    on_the_host = {"hostNetwork": True, "containers": [container(ports=[{"containerPort": 80}])]}
    cases = [
        ({"containers": limited(**{PLUGIN: 2})}, 2),
        ({"containers": limited(cpu=1.5)}, 5),
        ({"containers": limited(cpu=1.5), "runtimeClassName": namespace}, 4),
        ({"resources": {"limits": {"cpu": 4}}}, 2),
        (on_the_host, 1),
        ({}, 6),
    ]
    brought = [{**limit_range, "spec": limits}, runtime]
    before = [fit(definition=[*brought, job(20, namespace, **spec)])["placed"] for spec, _placed in cases]
    for made in brought:
        api.create(made)

    for user, not_judged in (({}, []), (as_reader, ["admission"])):
        found = [fit(definition=job(20, namespace, **spec), **user) for spec, _placed in cases]
        assert [one["placed"] for one in found] == [placed for _spec, placed in cases] == before
        assert [one["not_judged"] for one in found] == [not_judged] * len(cases)
    api.delete(runtime)


def test_what_admission_may_overturn_is_not_answered(fit, api, unique, as_reader):
    api.patch(node("node-b"), {"spec": {"taints": [{"key": PLUGIN, "effect": "NoSchedule"}]}})
    wanted = job(1, containers=limited(**{PLUGIN: 1}))

    assert fit(definition=wanted)["reason"] == "node_excluded"
    unsure = fit(definition=wanted, **as_reader)
    assert (unsure["fits"], "some clusters add a toleration" in unsure["message"]) == (None, True)
    tolerant = job(1, containers=limited(**{PLUGIN: 1}), tolerations=[{"key": PLUGIN, "operator": "Exists"}])
    assert fit(definition=tolerant, **as_reader)["fits"] is True

    refused = fit(definition=job(1, unique))
    assert (refused["fits"], f'refuse the pod: namespaces "{unique}" not found' in refused["message"]) == (None, True)
    assert fit(definition=[dra.namespace(unique), job(1, unique)])["fits"] is True


def test_what_is_not_judged_is_listed_where_it_is_used(fit, api, namespace):
    term = {"topologyKey": "zone", "labelSelector": {}}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    stateful = dra.workload(
        "db", "StatefulSet", 1, {"containers": [container(volumeMounts=[{"name": "data", "mountPath": "/data"}])]}
    )
    stateful["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}}]
    cases = {
        "pod_affinity": job(affinity=apart),
        "topology_spread": job(
            topologySpreadConstraints=[{**term, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}]
        ),
        "volumes": stateful,
        "preemption": job(priorityClassName="system-node-critical"),
        "scheduler": job(schedulerName="batch"),
        "scheduling_gates": job(schedulingGates=[{"name": "example.com/queue"}]),
    }
    for name, definition in cases.items():
        assert fit(definition=definition)["not_judged"] == [name]
    assert fit(definition=job(volumes=[{"name": "scratch", "emptyDir": {}}]))["not_judged"] == []

    neighbour = api.create(pod("alone", namespace=namespace, nodeName="node-a", affinity=apart))
    api.create({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "all", "namespace": namespace}})

    assert fit(definition=job(namespace=namespace))["not_judged"] == ["pod_affinity", "quotas"]
    api.delete(neighbour)


def test_the_documented_roles_are_enough_and_none_of_the_added_one_is_spare(fit, api, unique, as_user_with, as_reader):
    runtime = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": unique}, "handler": "vm"}
    stored = [api.create(runtime), api.create(TEMPLATE)]
    wanted, granted = job(runtimeClassName=unique, **FROM_TEMPLATE), rules("computed", "nodes-and-pods", "fit")

    assert fit(definition=wanted, **as_reader)["placed"] == 5
    for resource in (name for rule in rules("nodes-and-pods", "fit") for name in rule["resources"]):
        less = [{**rule, "resources": [name for name in rule["resources"] if name != resource]} for rule in granted]
        result = fit(definition=wanted, fails=True, **as_user_with(role([rule for rule in less if rule["resources"]])))
        assert (f'resource "{resource}"' in result["msg"], "\n" in result["msg"], result["fits"]) == (True, False, None)
    for made in stored:
        api.delete(made)


def test_a_list_that_fails_gives_no_answer(fit, proxy):
    wanted = [TEMPLATE, job(**FROM_TEMPLATE)]
    fit(definition=wanted, host=proxy.url)
    steps = {(request.method, request.path) for request in proxy.requests}

    for step in steps:
        proxy.rule = lambda request, step=step: (500, {}) if (request.method, request.path) == step else None
        assert fit(definition=wanted, host=proxy.url, fails=True)["fits"] is None
    assert len(steps) > 8
