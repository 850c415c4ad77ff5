"""Sets with enforced patches."""

import itertools

import pytest

from plugins.module_utils._tasks import patch_scan
from tests.integration.enforce.steps import policies
from tests.support import objects
from tests.support.objects import app_of, state
from tests.support.sets import data_patch, listed, run_killed, statuses
from tests.support.tasks import run_task


@pytest.fixture(autouse=True)
def _one_api_server(monkeypatch):
    monkeypatch.setattr("plugins.module_utils._patch.enforced.policies.REFRESH_SECONDS", 0)


@pytest.fixture
def hotfix(namespace, unique):
    target = {"kind": "DaemonSet", "namespace": namespace, "label_selectors": ["tier=system"]}
    definition = objects.container(image="ours:1")
    return {"patch_name": unique, **target, "definition": definition, "enforce": True, "force_from": ["vendor"]}


@pytest.fixture
def plain(config_map):
    return data_patch("plain", config_map(), a="1")


def test_an_enforced_patch_outlives_its_owner_is_mended_and_is_pruned(
    run_set, api, cluster, namespace, unique, hotfix, plain, proxy
):
    agent = api.apply(objects.workload(namespace))
    assert statuses(run_set(hotfix, plain)) == {unique: "missing", "plain": "missing"}
    api.apply(objects.workload(namespace, image="vendor/agent:2"))
    later = api.apply(objects.workload(namespace, "later"))
    assert [app_of(api.get(each))["image"] for each in (agent, later)] == ["ours:1"] * 2

    settled = run_set(hotfix, plain, host=proxy.url)
    assert (settled["in_sync"], settled["patches"][0]["applied_by"]) == (True, "admin")
    assert {request.method for request in proxy.requests} == {"GET"}

    for obj in policies(api, unique):
        api.delete(obj)
    assert statuses(run_task(patch_scan.TASK, cluster, fails=None))[unique] == "missing"
    assert statuses(run_set(hotfix, plain, check_mode=True))[unique] == "missing"
    assert run_set(hotfix, plain)["patches"][0]["policies"][0]["change"] == "created"

    api.patch(later, {"metadata": {"labels": {"tier": "other"}}})
    assert statuses(run_set(hotfix, plain))[unique] == "outdated"
    assert [app_of(api.get(each))["image"] for each in (agent, later)] == ["ours:1", "vendor/agent:1"]

    assert (statuses(run_set(plain, check_mode=True))[unique], len(policies(api, unique))) == ("orphaned", 2)
    run_set(plain)
    assert (app_of(api.get(agent))["image"], policies(api, unique)) == ("vendor/agent:2", [])
    assert run_set(plain)["in_sync"]


def test_the_policy_of_a_target_that_is_gone_is_pruned(run_set, api, namespace, unique, hotfix, plain):
    agent = api.apply(objects.workload(namespace))
    run_set({**hotfix, "label_selectors": None, "name": "agent"}, plain)
    api.delete(agent)

    assert run_set(plain)["patches"][1]["policies"][0]["change"] == "deleted"

    assert (policies(api, unique), list(listed(api, namespace))) == ([], ["plain"])


@pytest.mark.parametrize("change", [{"label_selectors": ["app=agent"]}, {"enforce": False}], ids=str)
def test_a_change_to_an_enforced_patch_is_previewed_and_leaves_no_old_policy(
    run_set, api, namespace, unique, hotfix, change
):
    agent = api.apply(objects.workload(namespace))
    new = {**hotfix, **change}
    run_set(hotfix)
    old = {obj["metadata"]["name"] for obj in policies(api, unique)}

    preview, done = run_set(new, check_mode=True), run_set(new)
    assert (preview["changed"], statuses(preview)) == (True, statuses(done))

    assert not old & {obj["metadata"]["name"] for obj in policies(api, unique)}
    assert (app_of(api.get(agent))["image"], run_set(new)["in_sync"]) == ("ours:1", True)
    run_set(state="absent")
    assert (state(api.get(agent)), policies(api, unique)) == (state(agent), [])


def test_a_kill_while_it_is_enforced_leaves_no_policy_that_the_set_has_forgotten(
    run_set, api, namespace, unique, hotfix, proxy
):
    agent = api.apply(objects.workload(namespace))
    for writes in itertools.count(1):
        was_cut_short = run_killed(run_set, proxy, writes, [hotfix])
        run_set({**hotfix, "enforce": False})
        run_set(state="absent")
        assert (state(api.get(agent)), policies(api, unique), listed(api, namespace)) == (state(agent), [], None)
        if not was_cut_short:
            break
    assert writes >= 4


@pytest.mark.parametrize("comes_back", [False, True], ids=["stays deleted", "comes back"])
def test_a_kill_while_it_is_pruned_is_mended(run_set, api, namespace, unique, hotfix, plain, proxy, comes_back):
    agent = api.apply(objects.workload(namespace))
    for writes in itertools.count(1):
        run_set(hotfix, plain)
        was_cut_short = run_killed(run_set, proxy, writes, [plain])
        if comes_back:
            run_set(hotfix, plain)
            api.apply(objects.workload(namespace))
            assert (app_of(api.get(agent))["image"], run_set(hotfix, plain)["in_sync"]) == ("ours:1", True)
        run_set(plain)
        assert (state(api.get(agent)), policies(api, unique)) == (state(agent), [])
        assert list(listed(api, namespace)) == ["plain"]
        if not was_cut_short:
            break
    assert writes >= 4
