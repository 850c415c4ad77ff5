"""An enforced patch against what owners do."""

import json
import subprocess

import pytest

from plugins.module_utils._tasks.k8s_ssa_patch import TASK
from tests.integration.enforce.steps import FOUR_EDITS, generation, has_four_edits, policies, without_notes
from tests.support import programs
from tests.support.api import Refused
from tests.support.collection import environment
from tests.support.control_plane import ControlPlane
from tests.support.objects import (
    CONTAINER,
    POD,
    VENDOR_TOLERATION,
    app_of,
    container,
    owners,
    pod,
    pod_of,
    simple,
    state,
    target,
    toleration,
    values,
    version,
    workload,
)
from tests.support.tasks import run_task


@pytest.fixture(params=["3.19", "4.2"])
def helm(request, cluster, namespace, tmp_path):
    program = programs.install(f"helm-{request.param}", f"kubernetes-helm={request.param}") / "helm"
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: agent, version: 1.0.0}")

    def run(*arguments, manifest=None):
        if manifest:
            (tmp_path / "templates/agent.yaml").write_text(json.dumps(manifest))
            arguments = ("upgrade", "--install", "agent", tmp_path)
        env = environment(KUBECONFIG=cluster.kubeconfig, XDG_CACHE_HOME=cluster.folder)
        done = subprocess.run(
            [program, *arguments, "-n", namespace], env=env, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return cluster.api.get(workload(namespace))

    return run


def chart(namespace, tag, sidecar=1):
    manifest = workload(namespace, image=f"vendor/agent:{tag}")
    app_of(manifest)["args"].append(f"--level={tag}")
    pod_of(manifest)["containers"][1]["image"] = f"vendor/sidecar:{sidecar}"
    return manifest


def test_helm_upgrades_rolls_back_reinstalls_and_drops_the_container(namespace, helm, enforce, undo, described):
    patched = enforce(helm(manifest=chart(namespace, 1)), **FOUR_EDITS)["result"]
    assert has_four_edits(patched)

    # Each step, and the rollouts that the chart has asked for by then.
    for step, rollouts in [
        (lambda: helm(manifest=chart(namespace, 1)), 0),
        (lambda: helm(manifest=chart(namespace, 2)), 0),
        (lambda: helm(manifest=chart(namespace, 3, sidecar=2)), 1),
        (lambda: helm("rollback", "agent", "3"), 2),
    ]:
        obj = step()
        assert has_four_edits(obj)
        assert generation(obj) == generation(patched) + rollouts
    assert {"field": f"{CONTAINER}/image", "value": "vendor/agent:2", "certain": True} in described(obj)["held_back"]

    assert helm("uninstall", "agent") is None
    reinstalled = helm(manifest=chart(namespace, 4))
    assert (has_four_edits(reinstalled), generation(reinstalled)) == (True, 1)

    without_app = chart(namespace, 4)
    del pod_of(without_app)["containers"][0]
    assert [each["name"] for each in pod_of(helm(manifest=without_app))["containers"]] == ["sidecar"]

    helm(manifest=chart(namespace, 5))
    undone = undo(reinstalled)["result"]
    assert pod_of(undone)["tolerations"] == [VENDOR_TOLERATION]
    (app,) = (each for each in pod_of(undone)["containers"] if each["name"] == "app")
    assert app.items() >= app_of(chart(namespace, 5)).items()
    assert generation(helm(manifest=chart(namespace, 5))) == generation(undone)


def test_undo_gives_what_the_owner_last_asked_for(api, namespace, unique, daemon_set, enforce, undo, described):
    patched = enforce(daemon_set, reason="a hot fix", **FOUR_EDITS)
    assert patched["warnings"] == []
    assert owners(patched["result"]) == owners(daemon_set)
    api.apply(workload(namespace, image="vendor/agent:2"))
    latest = workload(namespace, image="vendor/agent:3")
    pod_of(latest)["tolerations"].append(toleration("new"))
    assert has_four_edits(api.apply(latest))

    shown = described(daemon_set)
    assert (shown["enforced"], shown["intact"], shown["reason"], shown["applied_by"]) == (
        True,
        True,
        "a hot fix",
        "admin",
    )
    assert shown["held_back"] == [
        {"field": f"{CONTAINER}/env/name=S", "value": {"name": "S", "value": "s"}, "certain": True},
        {"field": f"{CONTAINER}/image", "value": "vendor/agent:3", "certain": True},
    ]

    undo(daemon_set)
    undone = api.get(daemon_set)
    api.delete(daemon_set)
    assert state(undone) == state(api.apply(latest))
    assert policies(api, unique) == []


def test_an_operator_replaces_the_object_whole(api, namespace, daemon_set, enforce, undo):
    enforce(daemon_set, **FOUR_EDITS)
    first, second = (api.update(workload(namespace, image="vendor/agent:2"), "operator") for _write in range(2))
    assert has_four_edits(first)
    assert version(second) == version(first)
    assert undo(daemon_set)["result"]["spec"] == api.update(workload(namespace, image="vendor/agent:2"))["spec"]


def test_the_owner_reorders_and_drops_what_the_patch_edits(api, namespace, daemon_set, enforce, undo):
    enforce(daemon_set, **FOUR_EDITS)
    manifest = workload(namespace)
    pod_of(manifest)["containers"].reverse()
    sidecar, app = pod_of(api.apply(manifest))["containers"]
    assert (sidecar["image"], app["image"]) == ("vendor/sidecar:1", "ours:1")

    del pod_of(manifest)["tolerations"]
    assert pod_of(api.apply(manifest))["tolerations"] == [toleration("gpu")]

    del pod_of(manifest)["containers"][1]
    assert pod_of(api.apply(manifest))["containers"] == [sidecar]
    assert not enforce(daemon_set, **FOUR_EDITS)["changed"]
    changed = {**FOUR_EDITS, "remove": []}
    assert pod_of(enforce(daemon_set, **changed)["result"])["containers"] == [sidecar]
    assert "tolerations" not in pod_of(undo(daemon_set)["result"])


def test_a_variable_does_not_keep_a_dropped_container_alive(api, namespace, daemon_set, patch, enforce):
    without_app, variable = workload(namespace), container(env=[{"name": "X", "value": "x"}])
    del pod_of(without_app)["containers"][0]
    patch(daemon_set, variable)
    with pytest.raises(Refused, match="image: Required value"):
        api.apply(without_app)
    enforce(daemon_set, variable, force_conflicts=False)
    assert len(pod_of(api.apply(without_app))["containers"]) == 1


def test_the_owners_write_is_never_made_invalid(api, namespace, enforce):
    manifest = workload(namespace)
    app_of(manifest)["livenessProbe"] = {"tcpSocket": {"port": 80}}
    enforce(api.apply(manifest), container(env=[{"name": "A", "value": "ours"}], livenessProbe={"periodSeconds": 60}))

    manifest = workload(namespace)
    app_of(manifest)["env"][0] = {"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}
    app = app_of(api.update(manifest))
    assert (app["env"][0], "livenessProbe" in app) == ({"name": "A", "value": "ours"}, False)

    app_of(manifest)["env"][0] = {"name": "A", "value": "x" * 300_000}
    too_large = api.update(manifest)
    assert app_of(too_large)["env"] == app_of(manifest)["env"]
    assert values(too_large) == without_notes(too_large)


def test_an_added_container_that_someone_changes_stays_whole(api, daemon_set, enforce, undo):
    added = container("added", image="ours:1", env=[{"name": "X", "value": "x"}])
    enforce(daemon_set, added)
    changed = api.patch(daemon_set, [{"op": "add", "path": f"{POD}/containers/2/workingDir", "value": "/srv"}], "admin")
    undone = undo(daemon_set)
    assert f"The patch added {POD}/containers/name=added, which stays" in undone["warnings"][0]
    assert undone["result"]["spec"] == changed["spec"]


def test_an_enforced_finalizer_can_be_taken_off_at_the_end(api, namespace, enforce):
    settings = api.create(simple("ConfigMap", namespace))
    enforce(settings, {"metadata": {"finalizers": ["example.com/keep"]}})
    release = {"metadata": {"finalizers": None}}
    assert api.patch(settings, release)["metadata"]["finalizers"] == ["example.com/keep"]
    api.delete(settings)
    api.patch(settings, release)
    assert api.get(settings) is None


def test_two_patches_of_one_list_keep_their_order(api, namespace, unique, daemon_set, enforce, undo):
    merge = FOUR_EDITS["merge"][:1]
    enforce(daemon_set, pod(tolerations=[toleration("b")]), merge=merge, patch_name=f"{unique}-b")
    both = enforce(daemon_set, pod(tolerations=[toleration("a")]), merge=merge)["result"]
    assert generation(api.apply(workload(namespace))) == generation(both)
    undone = undo(daemon_set, patch_name=f"{unique}-b")["result"]
    assert pod_of(undone)["tolerations"] == [VENDOR_TOLERATION, toleration("a")]


def test_a_service_account_in_a_new_namespace(api, namespace, unique, enforce, undo):
    accounts = {"kind": "ServiceAccount", "name": unique, "all_namespaces": True}
    old = api.create(simple("ServiceAccount", namespace, unique))
    secret = {"imagePullSecrets": [{"name": "registry"}]}
    enforce(definition=secret, merge=["/imagePullSecrets"], force_conflicts=False, **accounts)

    api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": f"{unique}-new"}})
    new = api.create(simple("ServiceAccount", f"{unique}-new", unique, imagePullSecrets=[{"name": "own"}]))
    assert new["imagePullSecrets"] == [{"name": "own"}, {"name": "registry"}]
    assert "imagePullSecrets" not in api.create(simple("ServiceAccount", f"{unique}-new", "other"))

    assert [each["changed"] for each in undo(**accounts)["objects"]] == [True, True]
    assert state(api.get(old)) == state(old)
    assert api.get(new)["imagePullSecrets"] == [{"name": "own"}]


def test_a_restored_backup_keeps_its_undo(api, daemon_set, enforce, undo):
    backup = values(enforce(daemon_set, **FOUR_EDITS)["result"])
    api.delete(daemon_set)
    assert has_four_edits(api.create(backup, "restore"))
    assert values(undo(daemon_set)["result"]) == values(daemon_set)


@pytest.mark.parametrize("release", ["1.33", "1.32"])
def test_a_sample_on_v1alpha1(unique, release):
    """The CEL of 1.32 cannot count a list's items off."""
    with ControlPlane(release) as cluster:
        api = cluster.api
        original = api.apply(workload("default"))
        options = {"patch_name": unique, **target(original), **FOUR_EDITS, "enforce": True, "force_conflicts": True}
        patched = run_task(TASK, cluster, **options)["result"]
        assert len(policies(api, unique, "v1alpha1")) == 2
        upgraded = api.apply(workload("default", image="vendor/agent:2"))
        assert (has_four_edits(upgraded), generation(upgraded)) == (True, generation(patched))
        assert not run_task(TASK, cluster, **options)["changed"]
        undone = run_task(TASK, cluster, **options, state="absent")["result"]
        assert undone["spec"] == api.apply(workload("default", image="vendor/agent:2"))["spec"]
        assert policies(api, unique, "v1alpha1") == []

        common = {**target(original), "enforce": True, "force_conflicts": True}
        run_task(TASK, cluster, **common, patch_name="mirror", images=[{"from": "docker.io", "to": "m.example"}])
        only_while = [{"path": f"{CONTAINER}/image", "prefix": "vendor/agent:2"}]
        hotfix = container(image="ours.example/agent:fix", env=[{"name": "FIX", "value": "1"}])
        run_task(TASK, cluster, **common, patch_name="hotfix", definition=hotfix, only_while=only_while)
        held, fixed = (app_of(api.apply(workload("default", image=f"vendor/agent:{tag}"))) for tag in ("2.1", "3"))
        assert (held["image"], fixed["image"]) == ("ours.example/agent:fix", "m.example/vendor/agent:3")
        assert ("FIX" in str(held["env"]), "FIX" in str(fixed["env"])) == (True, False)
