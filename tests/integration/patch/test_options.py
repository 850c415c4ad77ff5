"""force_from, reason, wait_field and return_object, and input that was written for other tools."""

import datetime
import json

import pytest

from tests.support import objects
from tests.support.objects import CONTAINER, POD, container, labels, pod, simple, state, target

TEAM = labels(team="gpu")
INGRESS = "/status/loadBalancer/ingress"


@pytest.mark.parametrize("force_conflicts", [False, True])
def test_force_from_takes_only_from_those_that_it_names(api, namespace, patch, undo, force_conflicts):
    deployment = api.apply(objects.workload(namespace, kind="Deployment"), "helm")
    deployment = api.patch(deployment, {"spec": {"replicas": 5}}, "autoscaler")
    image = container(image="ours:1")
    both = {"spec": {**image["spec"], "replicas": 2}}
    refused = patch(deployment, both, force_from=["helm"], force_conflicts=force_conflicts, fails=True)
    assert "Conflict: /spec/replicas is owned by autoscaler." in refused["msg"]
    assert "add autoscaler to force_from" in refused["msg"]
    assert api.get(deployment) == deployment

    taken = patch(deployment, both, force_from="helm, autoscaler")
    assert (sorted(each["manager"] for each in taken["conflicts"]), taken["warnings"]) == (["autoscaler", "helm"], [])
    undo(deployment)
    assert state(api.get(deployment)) == state(deployment)


@pytest.fixture
def stamp(info):
    def read(obj):
        (found,) = info(**target(obj))["objects"][0]["patches"]
        return found["reason"], found["applied_by"], found["applied_at"]

    return read


def test_the_reason_is_kept_with_its_author_and_time(cluster, daemon_set, patch, stamp):
    start, reason = datetime.datetime.now(datetime.UTC).replace(microsecond=0), "OPS-12: {{ é }}\nmore"
    patch(daemon_set, TEAM, reason=reason)
    first = stamp(daemon_set)
    assert first[:2] == (reason, "admin")
    assert start <= datetime.datetime.strptime(first[2], "%Y-%m-%dT%H:%M:%S%z") < start + datetime.timedelta(minutes=10)

    colleague = cluster.config({"token": cluster.tokens["other admin"]})
    assert not patch(daemon_set, TEAM, reason=reason, kubeconfig=colleague)["changed"]
    assert stamp(daemon_set) == first
    assert patch(daemon_set, TEAM, reason="OPS-13", kubeconfig=colleague)["changed"]
    assert stamp(daemon_set)[:2] == ("OPS-13", "other admin")


@pytest.mark.parametrize("status", [403, 404])
def test_the_author_is_null_where_the_server_does_not_say(daemon_set, proxy, patch, stamp, status):
    proxy.rule = lambda request: (status, {"kind": "Status"}) if "selfsubjectreviews" in request.path else None
    patch(daemon_set, TEAM, reason="why", host=proxy.url)
    assert stamp(daemon_set)[:2] == ("why", None)


def test_an_older_record_has_no_stamp_and_a_repeat_adds_none(api, daemon_set, patch, stamp):
    kept = objects.record(patch(daemon_set, TEAM)["result"], "p")
    older = json.dumps({name: value for name, value in kept.items() if name not in ("by", "at")})
    metadata = {**target(daemon_set), **TEAM["metadata"], "annotations": {"patchwork.kube/p": older}}
    api.apply(
        {"apiVersion": metadata.pop("api_version"), "kind": metadata.pop("kind"), "metadata": metadata}, "patchwork/p"
    )
    assert not patch(daemon_set, TEAM)["changed"]
    assert stamp(daemon_set) == (None, None, None)


def test_a_status_patch_cannot_keep_a_reason(daemon_set, patch, stamp):
    result = patch(daemon_set, {"status": {"collisionCount": 1}}, subresource="status", reason="why")
    assert result["warnings"] == ["reason is not kept, because a status patch has no record."]
    assert stamp(daemon_set) == (None, None, None)


def test_the_object_may_be_left_out_of_the_result(daemon_set, patch):
    result = patch(daemon_set, TEAM, return_object=False)
    assert (result["result"], len(result["objects"][0]["changes"])) == (None, 1)
    assert patch(daemon_set, container(image="ours:1"), return_object=False, fails=True)["result"] is None


def test_it_waits_for_a_load_balancer(api, namespace, proxy, patch):
    service = api.apply(simple("Service", namespace, "web", spec={"ports": [{"port": 80}]}))
    options = {"definition": {"spec": {"type": "LoadBalancer"}}, "wait_field": {"path": INGRESS}}
    late = patch(service, **options, wait_timeout=0, rollback_on_failure=True, fails=True)
    assert f"not ready within 0 s: {INGRESS} has no value." in late["msg"]
    assert api.get(service)["spec"]["type"] == "ClusterIP"
    assert patch(service, **options, check_mode=True)["changed"]

    polls = []

    def provision_at_the_second_poll(request):
        if request.method == "GET" and any(write.method == "PATCH" for write in proxy.writes):
            polls.append(request)
            if len(polls) == 2:
                api.set_status(service, {"loadBalancer": {"ingress": [{"ip": "192.0.2.7"}]}})

    proxy.rule = provision_at_the_second_poll
    assert (
        patch(service, **options, host=proxy.url)["result"]["status"]["loadBalancer"]["ingress"][0]["ip"] == "192.0.2.7"
    )


@pytest.mark.parametrize(
    ("path", "value", "state_in_words"),
    [
        ("/status/count", None, None),
        ("/status/count", "0", None),
        ("/status/count", 1, "/status/count is 0, not 1"),
        ("/status/count", False, "/status/count is 0, not false"),
        ("/status/done", "False", None),
        ("/status/empty", None, "/status/empty has no value"),
        ("/status/empty", {}, None),
        ("/status/parts/name=a/up", True, None),
        ("/status/parts/*/name", None, None),
        ("/status/parts/*/name", "a", '/status/parts/*/name is "b", not "a"'),
        ("/status/parts/*/up", True, "/status/parts/*/up has no value"),
    ],
)
@pytest.mark.usefixtures("widgets")
def test_a_field_has_the_value_or_not(api, namespace, patch, path, value, state_in_words):
    widget = api.create(objects.widget(namespace))
    api.set_status(
        widget, {"count": 0, "done": False, "empty": {}, "parts": [{"name": "a", "up": "True"}, {"name": "b"}]}
    )
    result = patch(widget, TEAM, wait_field={"path": path, "value": value}, wait_timeout=0, fails=bool(state_in_words))
    assert not state_in_words or state_in_words in result["msg"]


def test_a_field_needs_a_current_status_and_the_condition_beside_it(api, daemon_set, patch):
    options = {"definition": TEAM, "wait_field": {"path": "/status/numberReady", "value": 0}, "wait_timeout": 0}
    assert "has not seen the change" in patch(daemon_set, **options, fails=True)["msg"]
    api.set_status(daemon_set, {"observedGeneration": 1, "desiredNumberScheduled": 3})
    assert not patch(daemon_set, **options)["changed"]
    assert "no current Up condition" in patch(daemon_set, **options, wait_condition={"type": "Up"}, fails=True)["msg"]


def test_a_wait_shows_no_value_of_a_secret(api, namespace, patch):
    secret = api.create(simple("Secret", namespace, data={"token": objects.encode("the present one")}))
    field = {"path": "/data/token", "value": objects.encode("the awaited one")}
    result = patch(secret, TEAM, wait_field=field, wait_timeout=0, fails=True)
    assert "/data/token has another value" in result["msg"]
    assert field["value"] not in str(result)
    assert secret["data"]["token"] not in str(result)


OPERATIONS = [
    {"op": "add", "path": "/metadata/labels/a", "value": "b"},
    {"op": "remove", "path": "/metadata/labels/tier"},
]
REFUSALS = {
    "force_from has a blank entry": {"force_from": ["helm", " "]},
    "'.status.numberReady' is not a pointer": {"wait_field": {"path": ".status.numberReady"}},
    "Did you mean numberReady?": {"wait_field": {"path": "/status/numberRaedy"}},
    "'spec/template' is not a pointer": {"merge": ["spec/template"]},
    "Give the operations as json_patch instead": {"definition": OPERATIONS},
    "is a JSON Patch (RFC 6902)": {"definition": json.dumps(OPERATIONS[:1]), "kind": None},
    "A patch never deletes its target": {"definition": {"$patch": "delete"}},
    f"list what must go from {CONTAINER}/env in": {"definition": container(env=[{"$patch": "replace"}])},
    f"list {CONTAINER}/ports/containerPort=80 in": {
        "definition": container(ports=[{"containerPort": 80, "$patch": "delete"}])
    },
    "$retainKeys belongs to a strategic merge patch": {"definition": pod(**{"$retainKeys": ["a"], "b": None})},
    "Items keep their order": {"definition": pod(**{"$setElementOrder/containers": [{"name": "app"}]})},
    "as /metadata/finalizers/=<value>": {"definition": {"metadata": {"$deleteFromPrimitiveList/finalizers": ["a"]}}},
}


@pytest.mark.parametrize("words", REFUSALS)
def test_bad_input_is_refused_before_any_write(api, daemon_set, force, words):
    assert words in force(daemon_set, fails=True, **{"definition": TEAM, **REFUSALS[words]})["msg"]
    assert api.get(daemon_set) == daemon_set


def test_the_advice_for_a_delete_directive_works(daemon_set, force):
    message = force(daemon_set, container(env=[{"name": "S", "$patch": "delete"}]), fails=True)["msg"]
    pointer = message.partition(", and list ")[2].partition(" in the option remove")[0]
    assert [each["name"] for each in objects.app_of(force(daemon_set, remove=pointer)["result"])["env"]] == ["A", "B"]


@pytest.mark.usefixtures("widgets")
def test_a_directive_is_data_in_a_free_form_field_and_in_a_text(api, namespace, force, info):
    widget, directive = api.create(objects.widget(namespace)), {"$patch": "delete"}
    refused = force(widget, {"spec": {"parts": [{"name": "left", **directive}]}}, fails=True)
    assert "list /spec/parts/name=left in the option remove" in refused["msg"]
    stored = force(widget, {"spec": {"free": {"rule": directive}}})
    assert stored["result"]["spec"]["free"]["rule"] == directive
    assert "$patch is stored as it is" in stored["warnings"][0]

    settings = api.create(simple("ConfigMap", namespace, data={"file": "kind: Pod\n"}))
    edited = force(settings, {"data": {"file": directive}}, merge=[{"path": "/data/file", "format": "yaml"}])
    assert edited["objects"][0]["changes"] == [{"op": "add", "path": "/data/file/$patch", "value": "delete"}]
    assert info(**target(settings))["objects"][0]["patches"][0]["fields"] == ["/data/file/$patch"]


def test_a_merge_entry_may_be_only_a_path_on_both_execution_paths(api, namespace, play):
    path = f"{POD}/containers/name=app,image=ours/args"
    forms = [([path], True), ([path], False), (path, True), ([f"path={CONTAINER}/args"], True)]
    definition = container(image="ours", args=["--three"])
    tasks = [
        {
            "patchwork.kube.k8s_ssa_patch": {
                **target(api.apply(objects.workload(namespace, f"agent-{number}"))),
                "patch_name": "p",
                "definition": definition,
                "merge": merge,
                "force_from": "vendor",
            },
            "vars": {"patchwork_kube_fast_path": fast},
        }
        for number, (merge, fast) in enumerate(forms)
    ]
    found = [objects.app_of(entry["result"]["result"])["args"] for entry in play(tasks).results]
    assert found == [["--one", "--two", "--three"]] * len(forms)
