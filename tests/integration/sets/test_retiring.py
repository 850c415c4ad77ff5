"""Sets and reports with patches that retire themselves, mirror images or restart workloads."""

import pytest

from plugins.module_utils._tasks import k8s_ssa_info, patch_scan
from plugins.plugin_utils._reports.patch_table import table
from plugins.plugin_utils._reports.patches import Report
from tests.integration.enforce.steps import policies
from tests.support import objects
from tests.support.objects import CONTAINER, app_of, container, state, workload
from tests.support.sets import data_patch, listed, statuses
from tests.support.tasks import run_task

pytestmark = pytest.mark.parametrize("enforce", [False, True], ids=["ordinary", "enforced"])
RULES = [{"from": "docker.io/vendor", "to": "mirror.example/vendor"}]


@pytest.fixture(autouse=True)
def _undone_at_the_end(monkeypatch, run_set):
    monkeypatch.setattr("plugins.module_utils._patch.enforced.policies.REFRESH_SECONDS", 0)
    yield
    run_set(state="absent")


@pytest.fixture
def scanned(cluster, unique):
    return lambda: next(
        it for it in run_task(patch_scan.TASK, cluster, fails=None)["patches"] if it["patch_name"] == unique
    )


def hotfix(name, namespace, enforce, **options):
    only_while = [{"path": f"{CONTAINER}/image", "prefix": "vendor/agent:1"}]
    targets = {"kind": "DaemonSet", "namespace": namespace, "all_objects": True, "force_conflicts": True}
    return {
        "patch_name": name,
        **targets,
        "definition": container(image="fix:1"),
        "only_while": only_while,
        "enforce": enforce,
        **options,
    }


def test_a_hotfix_is_inactive_once_no_target_needs_it(cluster, api, namespace, unique, run_set, scanned, enforce):
    first, _second = (api.apply(workload(namespace, name)) for name in "ab")
    document = hotfix(unique, namespace, enforce, expires="2999-01-01")
    lines = table(Report(run_set(document)))
    assert lines[-2:] == [
        "HOLDS BACK    THE OWNER ASKS FOR  WHERE",
        f"{unique}  vendor/agent:1      DaemonSet {namespace}/a, DaemonSet {namespace}/b: {CONTAINER}/image",
    ]
    assert ("EXPIRES" in lines[3], "2999-01-01" in lines[4], scanned()["expires"]) == (True, True, "2999-01-01")

    for name, status in (("a", "intact"), ("b", "inactive")):
        api.apply(workload(namespace, name, image="vendor/agent:3"), force=True)
        assert (
            run_task(k8s_ssa_info.TASK, cluster, **objects.target(first), patch_name=unique)["objects"] or name == "b"
        )
        for result in (run_set(document, check_mode=True), run_set(document), run_set(document)):
            assert (statuses(result), result["in_sync"], scanned()["status"]) == ({unique: status}, True, status)
    assert (result["changed"], app_of(api.get(first))["image"]) == (False, "vendor/agent:3")
    assert table(Report(result))[-1].split()[:3] == [unique, "inactive", "yes"]
    assert Report(result).summary()["in_sync"]

    api.apply(workload(namespace, "a"), force=True)
    assert (scanned()["status"], statuses(run_set(document))[unique]) == ("intact" if enforce else "missing",) * 2


def test_an_expired_patch_is_drift_until_it_is_undone(api, namespace, unique, run_set, scanned, monkeypatch, enforce):
    obj, document = api.apply(workload(namespace)), hotfix(unique, namespace, enforce, expires="2999-01-01")
    run_set(document)
    monkeypatch.setattr("plugins.module_utils._patch.model.expiry.has_passed", bool)
    assert (scanned()["status"], scanned()["drifted"]) == ("expired", True)

    results = [run_set(document, check_mode=True), run_set(document), run_set(document)]

    assert [statuses(each) for each in results] == [{unique: "expired"}] * 3
    assert [Report(each).clusters[0].state for each in results] == ["drifted", "mended", "in sync"]
    assert [Report(each).deletable for each in results] == [set(), set(), {unique}]
    assert (state(api.get(obj)), policies(api, unique), listed(api, namespace)) == (state(obj), [], None)


def test_a_mirror_follows_namespaces_and_what_a_pruned_hotfix_uncovers(
    api, namespace, unique, run_set, scanned, enforce
):
    def label(value):
        api.patch(
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}, objects.labels(mirror=value)
        )

    label(unique)
    obj, foreign = api.apply(workload(namespace)), workload(namespace, "foreign", "Deployment")
    objects.pod_of(foreign)["containers"] = [{"name": "app", "image": "quay.io/a:1"}]
    api.apply(foreign)
    mirror = {"patch_name": unique, "kinds": ["ds", "Deployment", "CronJob"], "all_objects": True, "images": RULES}
    mirror.update(namespace_selectors=[f"mirror={unique}"], force_conflicts=True, enforce=enforce)
    fix = hotfix(f"{unique}-fix", namespace, enforce)

    run_set(mirror, fix), run_set(mirror, fix)
    assert (run_set(mirror, fix)["in_sync"], scanned()["status"], app_of(api.get(obj))["image"]) == (
        True,
        "intact",
        "fix:1",
    )
    run_set(mirror)
    assert app_of(api.get(obj))["image"] == "mirror.example/vendor/agent:1"
    api.apply(workload(namespace, "new"))
    assert scanned()["status"] == statuses(run_set(mirror))[unique] == ("intact" if enforce else "missing")

    label("no")
    assert statuses(run_set(mirror)) == {unique: "stale"}
    assert api.get(obj)["spec"] == obj["spec"]


def test_a_restart_is_part_of_its_patch(api, namespace, unique, run_set, config_map, scanned, enforce):
    settings, agent = config_map(), api.apply(workload(namespace))
    document = {**data_patch(unique, settings, level="debug"), "force_conflicts": True, "enforce": enforce}
    document["restart"] = [{"kind": "DaemonSet", "name": "agent"}]
    run_set(document)
    restarted = api.get(agent)["spec"]
    assert (restarted != agent["spec"], run_set(document)["in_sync"], scanned()["status"]) == (True, True, "intact")

    run_set({**document, "patch_name": f"{unique}-renamed"}), run_set(document)
    assert api.get(agent)["spec"] == restarted
    api.update(workload(namespace))
    assert scanned()["status"] == statuses(run_set(document))[unique] == "missing"
    api.apply({**objects.simple("ConfigMap", namespace), "data": {"level": "debug"}})
    assert scanned()["status"] == statuses(run_set(document))[unique] == "adopted"

    run_set(data_patch("other", settings, a="1"))
    assert api.get(agent)["spec"] == agent["spec"]
