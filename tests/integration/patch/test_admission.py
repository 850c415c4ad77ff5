"""Clusters that restrict: admission policies, webhooks, and users with few rights."""

import base64

import pytest

from tests.support import objects
from tests.support.api import eventually
from tests.support.objects import CONTAINER, app_of, container, labels, simple, state
from tests.support.webhooks import mutating_webhook

ADMISSION = "admissionregistration.k8s.io/v1"


def rules(resource):
    return [{"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": [resource]}]


def only(namespace):
    return {"matchLabels": {"kubernetes.io/metadata.name": namespace}}


@pytest.fixture
def install(api, namespace):
    installed = []

    def create(kind, **fields):
        installed.append(api.create({"apiVersion": ADMISSION, "kind": kind, "metadata": {"name": namespace}, **fields}))

    yield create
    for obj in installed:
        api.delete(obj)


@pytest.fixture
def policy(install, namespace):
    def create(resource, action="Deny", **validation):
        constraints = {"resourceRules": rules(resource), "namespaceSelector": only(namespace)}
        install("ValidatingAdmissionPolicy", spec={"matchConstraints": constraints, "validations": [validation]})
        install("ValidatingAdmissionPolicyBinding", spec={"policyName": namespace, "validationActions": [action]})

    return create


@pytest.fixture
def mirror(cluster, namespace):
    """A webhook that points the first container's image at a mirror, and notes so in a label.

    It leaves a DaemonSet named `plain` alone, and drops the priority class of one named `stripped`. On one named
    `shy` it does nothing in a dry run.
    """

    def operations(obj, dry_run):
        name, image = obj["metadata"]["name"], app_of(obj)["image"]
        if name == "stripped" and "priorityClassName" in objects.pod_of(obj):
            return [{"op": "remove", "path": f"{objects.POD}/priorityClassName"}]
        if name == "plain" or (name == "shy" and dry_run) or not image.startswith("ours:"):
            return []
        return [
            {
                "op": "replace",
                "path": f"{objects.POD}/containers/0/image",
                "value": image.replace("ours:", "mirror/ours-"),
            },
            {"op": "add", "path": "/metadata/labels/mirrored", "value": "yes"},
        ]

    with mutating_webhook(cluster, namespace, ["daemonsets"], operations, on=["UPDATE"]):
        yield


@pytest.mark.parametrize("reason", ["Invalid", "Forbidden"])
def test_a_policy_that_denies_is_quoted_in_check_mode_too(api, daemon_set, policy, patch, reason):
    policy("daemonsets", expression="!('team' in object.metadata.labels)", message="no teams here", reason=reason)
    eventually(lambda: patch(daemon_set, labels(team="gpu"), check_mode=True, fails=None).get("failed"))
    result = patch(daemon_set, labels(team="gpu"), fails=True)
    assert "no teams here" in result["msg"]
    assert "Grant" not in result["msg"]
    assert api.get(daemon_set) == daemon_set


def test_a_policys_warning_is_passed_on(daemon_set, policy, patch):
    policy("daemonsets", "Warn", expression="false", message='mind the "gap"')
    assert 'mind the "gap"' in eventually(lambda: patch(daemon_set, labels(a="b"), check_mode=True)["warnings"])[0]


def test_a_policy_that_quotes_a_secret_is_masked(api, namespace, policy, patch):
    theirs, ours = (base64.b64encode(text).decode() for text in (b"their-password", b"our-password"))
    secret = api.create(simple("Secret", namespace, data={"theirs": theirs}))
    policy("secrets", expression="false", messageExpression="'weak: ' + object.data.ours + ' ' + object.data.theirs")
    message = eventually(lambda: patch(secret, {"data": {"ours": ours}}, check_mode=True, fails=None).get("msg"))
    assert "weak: ******** ********" in message


@pytest.mark.usefixtures("mirror")
def test_a_webhook_that_rewrites_the_field_warns_settles_and_undoes(api, daemon_set, force, undo):
    image = container(image="ours:1")
    eventually(lambda: "mirror" in app_of(force(daemon_set, image, check_mode=True)["result"])["image"])
    result = force(daemon_set, image)
    assert {change["value"] for change in result["objects"][0]["changes"]} == {"mirror/ours-1", "yes"}
    assert f"stores another value in {CONTAINER}/image" in result["warnings"][-1]
    assert not force(daemon_set, image)["changed"]
    undo(daemon_set)
    assert state(api.get(daemon_set)) == state(daemon_set)


@pytest.mark.usefixtures("mirror")
@pytest.mark.parametrize("odd_one", ["rewritten", "stripped"])
def test_a_webhook_that_treats_one_of_a_fleet_differently_is_noticed(api, namespace, force, undo, odd_one):
    plain, odd = (api.apply(objects.workload(namespace, name)) for name in ("plain", odd_one))
    definition = objects.pod(priorityClassName="high", containers=[{"name": "app", "image": "ours:1"}])
    eventually(lambda: "mirror" in str(force(odd, container(image="ours:1"), check_mode=True)["result"]))
    result = force(plain, definition, name=None, label_selectors=["app"], fails=odd_one == "stripped")
    if odd_one == "stripped":
        assert f"would discard {objects.POD}/priorityClassName" in result["msg"]
    else:
        assert "stores another value" in result["warnings"][-1]
        assert not force(odd, definition)["changed"]
        undo(odd)
    assert state(api.get(odd)) == state(odd)


@pytest.mark.usefixtures("mirror")
def test_a_webhooks_addition_to_one_of_a_fleet_is_on_record_from_the_first_write(api, namespace, proxy, force, undo):
    fleet = [api.apply(objects.workload(namespace, name)) for name in ("plain", "rewritten")]
    image = container(image="ours:1")
    eventually(lambda: "mirror" in str(force(fleet[1], image, check_mode=True)["result"]))
    proxy.rule = lambda _request: (500, {"kind": "Status"}) if len(proxy.writes) > len(fleet) else None
    force(fleet[0], image, name=None, label_selectors=["app"], host=proxy.url)
    assert api.get(fleet[1])["metadata"]["labels"]["mirrored"] == "yes"
    undo(fleet[1])
    assert state(api.get(fleet[1])) == state(fleet[1])


@pytest.mark.usefixtures("mirror")
def test_a_webhook_that_acts_only_on_the_real_write_is_on_record_too(api, namespace, force, undo):
    probe, obj = (api.apply(objects.workload(namespace, name)) for name in ("rewritten", "shy"))
    image = container(image="ours:1")
    eventually(lambda: "mirror" in str(force(probe, image, check_mode=True)["result"]))
    force(obj, image)
    assert api.get(obj)["metadata"]["labels"]["mirrored"] == "yes"
    undo(obj)
    assert state(api.get(obj)) == state(obj)


def test_a_policy_that_denies_one_of_a_fleet_fails_only_that_one(api, namespace, policy, patch):
    fleet = [api.apply(objects.workload(namespace, name)) for name in "abc"]
    policy("daemonsets", expression="object.metadata.name != 'b'", message="not this one")
    eventually(lambda: patch(fleet[1], labels(a="b"), check_mode=True, fails=None).get("failed"))
    result = patch(fleet[0], labels(a="b"), name=None, label_selectors=["app"], fails=True)
    assert [(each["changed"], "not this one" in each["msg"]) for each in result["objects"]] == [
        (True, False),
        (False, True),
        (True, False),
    ]


def test_get_and_patch_on_the_one_object_are_enough(cluster, api, namespace, daemon_set, force, undo, info):
    rbac, metadata = "rbac.authorization.k8s.io", {"name": "patcher", "namespace": namespace}
    rule = {"apiGroups": ["apps"], "resources": ["daemonsets"], "resourceNames": ["agent"], "verbs": ["get", "patch"]}
    api.create({"apiVersion": f"{rbac}/v1", "kind": "Role", "metadata": metadata, "rules": [rule]})
    binding = {"roleRef": {"kind": "Role", "name": "patcher"}, "subjects": [{"kind": "User", "name": "user"}]}
    api.create({"apiVersion": f"{rbac}/v1", "kind": "RoleBinding", "metadata": metadata, **binding})
    user = {"api_key": cluster.tokens["user"]}
    eventually(lambda: not info(**objects.target(daemon_set), fails=None, **user).get("failed"))
    assert force(daemon_set, container(image="ours:1"), remove=[f"{CONTAINER}/env/name=S"], **user)["changed"]
    undo(daemon_set, **user)
    assert state(api.get(daemon_set)) == state(daemon_set)
    listing = force(daemon_set, labels(a="b"), name=None, label_selectors=["app"], fails=True, **user)
    assert "cannot list" in listing["msg"]
    assert "Grant that verb" in listing["msg"]
