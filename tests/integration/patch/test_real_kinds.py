"""Changes on built-in kinds where the server does more, or allows less, than the patch says."""

import base64
import json
import random

import pytest

from tests.support import objects
from tests.support.api import eventually
from tests.support.objects import CONTAINER, POD, app_of, container, labels, pod, pod_of, simple, state, workload

RBAC = "rbac.authorization.k8s.io"


@pytest.fixture
def cycle(api, force, undo):
    """Patch, repeat and undo. Gives the object as it was in between."""

    def run(obj, definition=None, **options):
        assert force(obj, definition, **options)["changed"]
        patched = api.get(obj)
        assert not force(obj, definition, **options)["changed"]
        assert all(warning.startswith("The server warns") for warning in undo(obj)["warnings"])
        assert state(api.get(obj)) == state(obj)
        return patched

    return run


def with_pod(api, namespace, **fields):
    made = workload(namespace)
    pod_of(made).update(fields)
    return api.apply(made)


def with_app(api, namespace, verb="apply", **fields):
    made = workload(namespace)
    app_of(made).update(fields)
    return getattr(api, verb)(made)


def noise(size):
    return base64.b64encode(random.Random(1).randbytes(size * 3 // 4)).decode()


def test_a_pinned_node_port_comes_back_with_its_owner(api, namespace, cycle):
    spec = {"type": "NodePort", "ports": [{"port": 80, "nodePort": 30080}]}
    service = api.apply(simple("Service", namespace, spec=spec))
    assert "nodePort" not in cycle(service, {"spec": {"type": "ClusterIP"}})["spec"]["ports"][0]
    api.delete(service)


def test_what_a_type_took_along_stays_away_once_the_owner_wants_that_type(api, namespace, force, undo):
    manifest = simple("Service", namespace, spec={"type": "LoadBalancer", "ports": [{"port": 80}]})
    service = api.apply(manifest)
    force(service, {**labels(a="b"), "spec": {"type": "ClusterIP"}})
    api.apply({**manifest, "spec": {**manifest["spec"], "type": "ClusterIP"}})
    assert "/spec/allocateLoadBalancerNodePorts" in " ".join(undo(service)["warnings"])
    undone = api.get(service)
    assert (undone["spec"]["type"], undone["metadata"].get("labels")) == ("ClusterIP", None)


def test_a_flag_is_merged_with_its_value(api, namespace, cycle):
    obj = with_app(api, namespace, args=["--port", "8080", "--workers", "4"])
    patched = cycle(obj, container(args=["--retries", "4"]), merge=[{"path": f"{CONTAINER}/args"}])
    assert app_of(patched)["args"] == ["--port", "8080", "--workers", "4", "--retries", "4"]


def affinity(*terms):
    listed = [{"matchExpressions": [{"key": key, "operator": "Exists"} for key in term]} for term in terms]
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": listed}}}


@pytest.mark.parametrize(("term", "narrowed"), [("0", ["ax", "b"]), ("*", ["ax", "bx"])])
def test_a_merge_by_position_narrows_the_term_and_adds_none(api, namespace, cycle, term, narrowed):
    terms = f"{POD}/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms"
    obj = with_pod(api, namespace, affinity=affinity("a", "b"))
    patched = cycle(obj, pod(affinity=affinity("x")), merge=[{"path": f"{terms}/{term}/matchExpressions"}])
    assert pod_of(patched)["affinity"] == affinity(*narrowed)


def test_a_removed_flag_does_not_come_back_beside_the_vendors_newer_one(api, namespace, force, undo):
    obj = with_app(api, namespace, args=["--res=15s"])
    options = {"merge": [{"path": f"{CONTAINER}/args"}], "remove": [f"{CONTAINER}/args/=--res=15s"]}
    force(obj, container(args=["--res=30s"]), **options)
    upgrade = workload(namespace)
    app_of(upgrade)["args"] = ["--res=20s"]
    api.apply(upgrade, force=True)
    force(obj, container(args=["--res=30s"]), **options)
    undo(obj)
    assert app_of(api.get(obj))["args"] == ["--res=20s"]


TIMED = {"key": "timed", "operator": "Exists", "effect": "NoExecute"}


def test_a_field_removed_by_position_returns_to_its_own_item(api, namespace, force, undo):
    obj = with_pod(api, namespace, tolerations=[{**TIMED, "tolerationSeconds": 30}])
    force(obj, remove=[f"{POD}/tolerations/0/tolerationSeconds"])
    newcomer = {**TIMED, "key": "new"}
    api.patch(obj, [{"op": "add", "path": f"{POD}/tolerations/0", "value": newcomer}], "other")
    undo(obj)
    assert pod_of(api.get(obj))["tolerations"] == [newcomer, {**TIMED, "tolerationSeconds": 30}]


def test_an_item_that_differs_only_by_a_zero_is_added(api, namespace, cycle):
    obj, at_once = with_pod(api, namespace, tolerations=[TIMED]), {**TIMED, "tolerationSeconds": 0}
    patched = cycle(obj, pod(tolerations=[at_once]), merge=[{"path": f"{POD}/tolerations"}])
    assert pod_of(patched)["tolerations"] == [TIMED, at_once]


def test_an_item_that_the_server_defaults_is_added_once(api, namespace, cycle):
    fields = {"roleRef": {"kind": "Role", "name": "r", "apiGroup": RBAC}, "subjects": [{"kind": "User", "name": "a"}]}
    binding = api.apply({**simple("RoleBinding", namespace, **fields), "apiVersion": f"{RBAC}/v1"})
    patched = cycle(binding, {"subjects": [{"kind": "User", "name": "b"}]}, merge=[{"path": "/subjects"}])
    assert patched["subjects"] == [{"kind": "User", "name": name, "apiGroup": RBAC} for name in "ab"]


def test_a_sidecar_stays_whole_while_another_patch_builds_on_it(api, daemon_set, force, undo):
    force(daemon_set, container("extra", image="extra:1", args=["--safe"]), "a")
    force(daemon_set, container("extra", image="extra:2"), "b")
    assert "stays whole until b is undone" in undo(daemon_set, "a")["warnings"][0]
    assert pod_of(api.get(daemon_set))["containers"][2].items() >= {"image": "extra:2", "args": ["--safe"]}.items()
    undo(daemon_set, "b")
    assert state(api.get(daemon_set)) == state(daemon_set)


def test_a_change_that_the_server_allows_one_way_only_can_be_released(api, namespace, force, undo, patch, info):
    storage_class = {"provisioner": "example.com/disk", "allowVolumeExpansion": True}
    api.apply(
        {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": namespace}, **storage_class}
    )

    def size(amount):
        return {"resources": {"requests": {"storage": amount}}}

    spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": namespace, "volumeName": "v", **size("1Gi")}
    claim = api.apply(simple("PersistentVolumeClaim", namespace, spec=spec))
    api.set_status(claim, {"phase": "Bound", "capacity": {"storage": "1Gi"}})
    eventually(lambda: not force(claim, {**labels(team="a"), "spec": size("2Gi")}, fails=None).get("failed"))
    grown = api.set_status(claim, {"capacity": {"storage": "2Gi"}})

    message = undo(claim, fails=True)["msg"]
    assert "Undoing would change /spec/resources/requests/storage." in message
    assert "state: released" in message
    assert api.get(claim) == grown
    assert patch(claim, state="released")["changed"]
    released = api.get(claim)
    assert objects.values(released) == objects.values(grown, records=False)
    assert objects.owners(released) == objects.owners(claim)
    assert info(**objects.target(claim))["objects"][0]["patches"] == []
    assert not patch(claim, state="released")["changed"]


def test_a_run_at_a_newer_api_version_moves_the_patch_there(api, namespace, patch, undo):
    def version(name, **fields):
        spec = {"type": "object", "properties": {field: {"type": "string"} for field in ("size", *fields)}}
        schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
        return {"name": name, "served": True, "storage": name == "v1", "schema": schema}

    names = {"kind": "Sprocket", "plural": "sprockets"}
    spec = {**objects.WIDGETS["spec"], "names": names, "versions": [version("v1beta1"), version("v1", teeth=1)]}
    api.define({**objects.WIDGETS, "metadata": {"name": "sprockets.example.com"}, "spec": spec})
    manifest = {**simple("Sprocket", namespace, spec={"size": "s"}), "apiVersion": "example.com/v1"}
    obj = api.apply(manifest)
    patch(obj, labels(a="b"), api_version="example.com/v1beta1")
    assert patch(obj, labels(a="b"))["changed"]
    assert {entry["apiVersion"] for entry in api.get(obj)["metadata"]["managedFields"]} == {"example.com/v1"}
    assert api.apply({**manifest, "spec": {"size": "s", "teeth": "9"}})["spec"]["teeth"] == "9"
    undo(obj)
    assert "labels" not in api.get(obj)["metadata"]


def test_a_large_new_value_is_kept_as_a_digest(api, namespace, cycle):
    settings = api.apply(simple("ConfigMap", namespace, data={"small": "1"}))
    patched = cycle(settings, {"data": {"big": noise(300_000)}})
    assert len(patched["metadata"]["annotations"]["patchwork.kube/p"]) < 500


def test_a_large_old_value_is_compressed(api, namespace, cycle):
    old, new = (json.dumps([{"id": n, "title": f"{word} {n}"} for n in range(4000)]) for word in ("old", "new"))
    assert len(old) > 120_000
    patched = cycle(api.apply(simple("ConfigMap", namespace, data={"board": old})), {"data": {"board": new}})
    assert len(patched["metadata"]["annotations"]["patchwork.kube/p"]) < 40_000


LEVELS = [{"name": "LEVEL", "value": "one"}, {"name": "MODE", "value": "x"}, {"name": "LEVEL", "value": "two"}]


def test_one_copy_of_a_repeated_key_goes_and_comes_back(api, namespace, cycle):
    obj = with_app(api, namespace, "create", env=LEVELS)
    assert app_of(cycle(obj, remove=[f"{CONTAINER}/env/name=LEVEL,value=one"]))["env"] == LEVELS[1:]


def test_the_advice_for_setting_a_repeated_key_works(api, namespace, force, cycle):
    obj, level = with_app(api, namespace, "create", env=LEVELS), {"name": "LEVEL", "value": "three"}
    assert f"List {CONTAINER}/env/0 in remove" in force(obj, container(env=[level]), fails=True)["msg"]
    assert app_of(cycle(obj, container(env=[level]), remove=[f"{CONTAINER}/env/0"]))["env"] == [LEVELS[1], level]


def test_a_created_job_loses_a_label_that_the_task_drops(api, namespace, patch):
    job = {**simple("Job", namespace), "apiVersion": "batch/v1"}
    template = pod(restartPolicy="Never", containers=[{"name": "app", "image": "i:1"}])
    patch(job, {**labels(team="a"), **template}, if_missing="create")
    assert patch(job, template, if_missing="create")["changed"]
    assert "team" not in api.get(job)["metadata"].get("labels", {})
    assert not patch(job, template, if_missing="create")["changed"]


def test_a_secrets_new_and_removed_keys_are_an_add_and_a_remove(api, namespace, force):
    secret = api.apply(simple("Secret", namespace, data={"old": objects.encode("1")}))
    changes = force(secret, {"stringData": {"new": "2"}}, remove=["/data/old"])["objects"][0]["changes"]
    assert sorted((change["op"], change["path"]) for change in changes) == [
        ("add", "/data/new"),
        ("remove", "/data/old"),
    ]


def test_a_rollback_restores_a_secrets_key_or_says_that_it_stayed(api, namespace, force):
    secret = api.apply(simple("Secret", namespace, data={"key": objects.encode("1")}))
    never = {"wait_condition": {"type": "Ready"}, "wait_timeout": 0, "rollback_on_failure": True}
    message = force(secret, {**labels(a="b"), "stringData": {"key": "2"}}, fails=True, **never)["msg"]
    assert ("is rolled back to its state" in message, objects.state(api.get(secret))) == (True, objects.state(secret))
    assert len(api.list("v1", "Secret", namespace)) == 1
    message = force(secret, {**labels(a="b"), "stringData": {"key": "2"}}, secret_backup=False, fails=True, **never)[
        "msg"
    ]
    assert "rolled back, except for /data/key, which could not be restored" in message
    assert "labels" not in api.get(secret)["metadata"]


def test_a_secret_restored_from_a_backup_is_intact(api, namespace, patch, undo, info):
    secret = api.apply(simple("Secret", namespace, data={"theirs": objects.encode("1")}))
    patch(secret, {"stringData": {"ours": "2"}})
    backup = objects.values(api.get(secret))
    api.delete(secret)
    api.create(backup, "velero")
    (found,) = info(**objects.target(secret))["objects"][0]["patches"]
    assert (found["intact"], found["overwritten"]) == (True, [])
    undo(secret)
    assert api.get(secret)["data"] == secret["data"]


def test_an_undo_that_finds_nothing_says_what_it_found(api, namespace, daemon_set, patch, undo):
    patch(daemon_set, labels(a="b"), "gpu-label")
    misspelt = undo(daemon_set, "gpu-lable")
    assert not misspelt["changed"]
    assert "gpu-label" in misspelt["msg"]
    assert "Did you mean gpu-label?" in misspelt["warnings"][0]
    assert undo(daemon_set, "unrelated")["warnings"] == []
    elsewhere = undo(daemon_set, "gpu-label", namespace="default")
    assert not elsewhere["changed"]
    assert "DaemonSet default/agent: It does not exist" in elsewhere["msg"]


def test_options_and_names_that_are_probably_mistakes_get_a_warning(daemon_set, patch):
    assert "does nothing without wait" in patch(daemon_set, labels(a="b"), rollback_on_failure=True)["warnings"][0]
    assert (
        "Did you mean sidecar?" in patch(daemon_set, container("sidcear", image="i:1", args=["a"]), "q")["warnings"][0]
    )


def test_a_released_status_patch_keeps_its_value(api, daemon_set, patch, info):
    patch(daemon_set, {"status": {"collisionCount": 3}}, subresource="status")
    assert patch(daemon_set, state="released", subresource="status")["changed"]
    assert api.get(daemon_set)["status"]["collisionCount"] == 3
    assert info(**objects.target(daemon_set))["objects"][0]["patches"] == []
