"""A patch of a ConfigMap rolls out the workloads that read it."""

import itertools
from types import SimpleNamespace

import pytest

from tests.support import objects
from tests.support.objects import state, workload

RESTART = [{"kind": "ds", "name": "agent"}, {"kind": "Deployment", "name": "web"}]


@pytest.fixture
def made(api, namespace):
    settings = objects.simple("ConfigMap", namespace, data={"level": "info"})
    every = [api.apply(each) for each in (settings, workload(namespace), workload(namespace, "web", "Deployment"))]
    return SimpleNamespace(settings=every[0], workloads=every[1:], all=every, manifest=settings)


def templates(api, made):
    return [api.get(each)["spec"]["template"] for each in made.workloads]


def level(value):
    return {"definition": {"data": {"level": value}}, "restart": RESTART}


def test_each_change_of_the_config_map_is_one_rollout(api, made, force, undo, is_enforced, described):
    seen = [templates(api, made)]

    def rolls(result):
        seen.append(templates(api, made))
        assert {one == other for one, other in zip(*seen[-2:], strict=True)} in ({True}, {False}), result
        return seen[-1] != seen[-2]

    assert not rolls(force(made.settings, **level("info"), enforce=is_enforced))
    predicted = force(made.settings, **level("debug"), enforce=is_enforced, check_mode=True)
    assert not rolls(predicted)
    assert rolls(result := force(made.settings, **level("debug"), enforce=is_enforced))
    assert (predicted["objects"], result["result"]["kind"]) == (result["objects"], "ConfigMap")
    assert not force(made.settings, **level("debug"), enforce=is_enforced)["changed"]
    api.patch(made.settings, {"data": {"other": "1"}})
    assert not rolls(force(made.settings, **level("debug"), enforce=not is_enforced, reason="Only a reason."))
    assert rolls(force(made.settings, **level("warn")))
    api.update({**made.manifest, "data": {"level": "info", "other": "1"}})
    assert rolls(force(made.settings, **level("warn"), enforce=is_enforced))
    assert described(made.workloads[0])["status"] == "intact"

    assert rolls(undo(made.settings))
    assert [state(api.get(each)) for each in made.workloads] == list(map(state, made.workloads))


STEPS = {
    "the first patch": ([], level("debug")),
    "a changed patch": ([level("warn")], level("debug")),
    "a mended patch": ([level("debug"), None], level("debug")),
    "a workload that is no longer named": ([level("debug")], {**level("debug"), "restart": RESTART[:1]}),
    "an undo": ([level("debug")], {"state": "absent"}),
}


@pytest.mark.parametrize("case", STEPS)
def test_a_kill_around_each_write_is_mended(api, proxy, made, force, undo, case):
    """Each workload's last template must come after the ConfigMap's last change."""
    before, step = STEPS[case]
    for writes in itertools.count():
        for each in before:
            force(made.settings, **each) if each else api.apply(made.manifest, force=True)
        history = [(api.get(made.settings)["data"], templates(api, made))]

        def rule(request, writes=writes, history=history):
            if request.stores:
                history.append((api.get(made.settings)["data"], templates(api, made)))
            return (
                (500, {"kind": "Status", "message": "killed"})
                if writes is not None and len(proxy.writes) > writes
                else None
            )

        proxy.requests.clear()
        proxy.rule = rule
        was_killed = force(made.settings, **step, host=proxy.url, fails=None).get("failed")
        proxy.rule = lambda request, rule=rule: rule(request, None)
        force(made.settings, **step, host=proxy.url)

        data, final = api.get(made.settings)["data"], templates(api, made)
        assert data == {"level": "info" if case == "an undo" else "debug"}
        if old := [then for was, then in history if was != data]:
            assert all(now != then for now, then in zip(final, old[-1], strict=True)), writes
        assert not force(made.settings, **step)["changed"]
        assert (final[1] == made.workloads[1]["spec"]["template"]) == (len(step.get("restart", ())) < 2)
        undo(made.settings)
        assert [state(api.get(each)) for each in made.all] == list(map(state, made.all))
        if not was_killed:
            break
    assert writes > 1


@pytest.mark.parametrize(
    "ending",
    [{"everywhere": True}, {"expires": "2001-01-01"}, {"only_while": {"path": "/data/level", "value": "other"}}],
)
def test_every_way_of_ending_leaves_no_trace(api, proxy, made, force, ending):
    force(made.settings, **level("debug"))
    options = {"state": "absent"} if "everywhere" in ending else {"obj": made.settings, **level("debug")}
    force(**options, **ending, host=proxy.url)
    assert ["configmaps" in each.path for each in proxy.writes][:3] == [True, True, False]
    assert [state(api.get(each)) for each in made.all] == list(map(state, made.all))


def test_a_release_starts_no_rollout_and_an_undo_restarts_a_workload_that_was_replaced(
    api, namespace, made, force, patch, undo
):
    force(made.settings, **level("debug"))
    patched = templates(api, made)
    patch(made.settings, state="released")
    assert templates(api, made) == patched
    assert all(
        not manager.startswith("patchwork") for each in made.all for manager, _verb in objects.owners(api.get(each))
    )

    force(made.settings, **level("warn"))
    replaced = api.update(workload(namespace))
    assert "restarted with a new one" in undo(made.settings)["objects"][1]["msg"]
    assert api.get(replaced)["spec"] != replaced["spec"]
    assert not undo(made.settings)["changed"]


@pytest.mark.parametrize(
    ("definition", "restarts"), [({"data": {"level": "debug"}}, True), (objects.labels(tier="ours"), False)]
)
def test_an_undo_restarts_for_data_that_only_the_policy_has_set(api, made, force, undo, definition, restarts):
    condition = [{"path": "/metadata/labels/version", "value": "2"}]
    force(made.settings, definition, restart=RESTART, only_while=condition, enforce=True)
    api.patch(made.settings, objects.labels(version="2"))
    before = templates(api, made)
    assert undo(made.settings)["changed"]
    assert (templates(api, made) != before) == restarts


def test_a_failed_rollout_takes_the_config_map_back(api, made, force):
    result = force(made.settings, **level("debug"), wait=True, wait_timeout=0, rollback_on_failure=True, fails=True)
    assert "made no progress" in result["msg"]
    assert [state(api.get(each)) for each in made.all] == list(map(state, made.all))


@pytest.mark.parametrize("check_mode", [False, True])
def test_a_workload_that_cannot_restart_stops_the_patch(api, made, force, check_mode):
    missing = {**level("debug"), "restart": [{"kind": "ds", "name": "agnet"}]}
    result = force(made.settings, **missing, check_mode=check_mode, enforce=True, fails=True)
    assert ("DaemonSet" in result["msg"], "does not exist" in result["msg"], result["changed"]) == (True, True, False)
    force(made.workloads[0], objects.labels(a="b"))
    assert "of its own" in force(made.settings, **level("debug"), check_mode=check_mode, fails=True)["msg"]
    assert (
        "restart is for a patch of a ConfigMap"
        in force(made.workloads[0], objects.labels(a="b"), restart=RESTART, fails=True)["msg"]
    )
    assert api.get(made.settings) == made.settings
