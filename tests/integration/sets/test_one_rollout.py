"""The patches that a set has for one workload are stored in one write, and each keeps its own undo."""

import functools
import itertools
import os

import pytest

from tests.integration.enforce.steps import policies
from tests.support import objects, set_histories
from tests.support.api import eventually
from tests.support.objects import CONTAINER, MERGE_TOLERATIONS, app_of, container, labels, pod, pod_of, state
from tests.support.sets import count_rollouts, data_patch, run_killed, statuses
from tests.support.webhooks import mutating_webhook

NAMES = ("image", "variable", "toleration")


@pytest.fixture
def web(api, namespace):
    return api.apply(objects.workload(namespace, "web", "Deployment"))


@pytest.fixture
def rollouts(api):
    return functools.partial(count_rollouts, api)


def three_patches(obj, image="fix:1", key="gpu", variable="S"):
    options = [
        {"definition": container(image=image)},
        {"remove": [f"{CONTAINER}/env/name={variable}"]},
        {"definition": pod(tolerations=[objects.toleration(key)]), "merge": MERGE_TOLERATIONS},
    ]
    target = {**objects.target(obj), "force_from": ["vendor"]}
    return [{"patch_name": name, **target, **each} for name, each in zip(NAMES, options, strict=True)]


def patched_values(obj):
    app = app_of(obj)
    return app["image"], [each["name"] for each in app["env"]], [each["key"] for each in pod_of(obj)["tolerations"]]


PATCHED = ("fix:1", ["A", "B"], ["CriticalAddonsOnly", "gpu"])


@pytest.mark.parametrize("kind", ["Deployment", "DaemonSet", "StatefulSet"])
def test_three_patches_roll_out_once_and_so_do_their_change_and_their_undo(api, namespace, run_set, rollouts, kind):
    original = api.apply(objects.workload(namespace, "web", kind))
    predicted = run_set(*three_patches(original), check_mode=True)

    result = run_set(*three_patches(original))

    patched = api.get(original)
    assert (rollouts(original), patched_values(patched)) == (1, PATCHED)
    assert [[each["changes"] for each in patch["objects"]] for patch in result["patches"]] == [
        [each["changes"] for each in patch["objects"]] for patch in predicted["patches"]
    ]
    assert {(patch["status"], patch["mended"]) for patch in result["patches"]} == {("missing", True)}
    assert run_set(*three_patches(original))["in_sync"]

    assert set(statuses(run_set(*three_patches(original, "fix:2", "tpu", "B"))).values()) == {"outdated"}
    changed = api.get(original)
    assert (rollouts(patched), patched_values(changed)) == (1, ("fix:2", ["A", "S"], ["CriticalAddonsOnly", "tpu"]))

    assert all(patch["changed"] for patch in run_set(state="absent")["patches"])
    assert (rollouts(changed), state(api.get(original))) == (1, state(original))


@pytest.mark.parametrize("order", list(itertools.permutations(NAMES)), ids="-".join)
def test_each_is_undone_alone_in_any_order(api, web, run_set, by_hand, order):
    run_set(*three_patches(web))
    expected = list(PATCHED)

    for name in order:
        by_hand({"patch_name": name, "state": "absent", **objects.target(web)})
        expected[NAMES.index(name)] = patched_values(web)[NAMES.index(name)]
        assert list(patched_values(api.get(web))) == expected

    assert state(api.get(web)) == state(web)


def test_a_patch_can_build_on_one_that_is_not_stored_yet(api, web, run_set, rollouts):
    volume = {"patch_name": "volume", "definition": pod(volumes=[{"name": "cache", "emptyDir": {}}])}
    mount = {"patch_name": "mount", "definition": container(volumeMounts=[{"name": "cache", "mountPath": "/cache"}])}
    patches = [{**objects.target(web), **each} for each in (volume, mount)]
    assert (statuses(run_set(*patches, check_mode=True)), api.get(web)) == (
        {"volume": "missing", "mount": "missing"},
        web,
    )

    run_set(*patches)

    assert (rollouts(web), app_of(api.get(web))["volumeMounts"][0]["name"]) == (1, "cache")


def test_the_write_comes_after_what_the_files_between_make(api, web, run_set, config_map, proxy, rollouts):
    first, *rest = three_patches(web)

    run_set(first, data_patch("settings", config_map(), a="1"), *rest, host=proxy.url)

    written = [request.path.split("?")[0].rsplit("/", 1)[1] for request in proxy.writes]
    assert (written.index("settings") < written.index("web"), rollouts(web)) == (True, 1)


def test_a_patch_that_waits_comes_after_those_before_it(api, web, run_set, config_map, proxy):
    *first, last = three_patches(web)

    run_set(*first, {**data_patch("settings", config_map(), a="1"), "wait": True}, last, host=proxy.url)

    written = [request.path.split("?")[0].rsplit("/", 1)[1] for request in proxy.writes]
    assert [name for name, _same in itertools.groupby(written) if name in ("web", "settings")] == [
        "web",
        "settings",
        "web",
    ]


def test_selectors_join_on_each_workload_that_they_share(api, namespace, run_set, rollouts):
    fleet = [api.apply(objects.workload(namespace, f"web-{number}", "Deployment")) for number in range(4)]
    image, variable, toleration = three_patches(fleet[0])
    for each in (image, variable):
        each.update(name=None, label_selectors=["tier=system"])

    result = run_set(image, variable, toleration)

    assert [len(patch["objects"]) for patch in result["patches"]] == [4, 4, 1]
    assert [patched_values(api.get(each))[:2] for each in fleet] == [PATCHED[:2]] * 4
    assert (rollouts(fleet[0]), rollouts(fleet[3])) == (1, 1)


def test_a_patch_passes_over_a_workload_whose_label_an_earlier_one_has_taken(api, web, run_set):
    image, variable, toleration = three_patches(web)
    relabel = {**image, "definition": labels(tier="other")}

    run_set(relabel, {**variable, "name": None, "label_selectors": ["tier=system"], "if_missing": "skip"}, toleration)

    assert patched_values(api.get(web))[1:] == (["A", "B", "S"], PATCHED[2])


@pytest.mark.parametrize("failing", range(3))
def test_a_conflict_fails_its_patch_alone(api, web, run_set, failing):
    patches = three_patches(web)
    del patches[failing]["force_from"]

    result = run_set(*patches, fails=True)

    assert [patch["failed"] for patch in result["patches"]] == [number == failing for number in range(3)]
    assert patched_values(api.get(web)) == tuple(
        patched_values(web)[number] if number == failing else PATCHED[number] for number in range(3)
    )


def test_an_owners_write_just_before_is_planned_for(api, web, run_set, proxy, rollouts):
    upgraded = []

    def upgrade_first(request):
        if request.stores and "/deployments/" in request.path and not upgraded:
            upgraded.append(api.apply(objects.workload(web["metadata"]["namespace"], "web", "Deployment", "vendor:2")))

    proxy.rule = upgrade_first
    run_set(*three_patches(web), host=proxy.url)

    assert (rollouts(upgraded[0]), patched_values(api.get(web))) == (1, PATCHED)
    run_set(state="absent")
    assert state(api.get(web)) == state(upgraded[0])


def test_a_lost_reply_still_counts_for_each_patch(api, web, run_set, proxy, rollouts):
    faults = iter(["lost-reply"])
    proxy.rule = lambda request: next(faults, None) if request.stores and "/deployments/" in request.path else None

    result = run_set(*three_patches(web), host=proxy.url)

    assert [(patch["status"], patch["changed"]) for patch in result["patches"]] == [("missing", True)] * 3
    assert (rollouts(web), run_set(*three_patches(web))["in_sync"]) == (1, True)


@pytest.mark.parametrize("then", ["run again", "undo the first", "undo all"])
def test_a_kill_after_any_write_is_mended(api, namespace, run_set, by_hand, proxy, then):
    for writes in itertools.count(1):
        web = api.apply(objects.workload(namespace, f"web-{writes}", "Deployment"))
        was_killed = run_killed(run_set, proxy, writes, three_patches(web))
        if then == "run again":
            run_set(*three_patches(web))
            assert (patched_values(api.get(web)), run_set(*three_patches(web))["in_sync"]) == (PATCHED, True)
        if then == "undo the first":
            by_hand({"patch_name": "image", "state": "absent", **objects.target(web)})
            assert app_of(api.get(web))["image"] == app_of(web)["image"]
        run_set(state="absent")
        assert state(api.get(web)) == state(web)
        if not was_killed:
            break
    assert writes > 3


def test_a_kill_during_the_undo_is_mended(api, namespace, run_set, proxy):
    for writes in itertools.count(1):
        web = api.apply(objects.workload(namespace, f"web-{writes}", "Deployment"))
        run_set(*three_patches(web))
        was_killed = run_killed(run_set, proxy, writes, [], state="absent")
        run_set(state="absent")
        assert state(api.get(web)) == state(web)
        if not was_killed:
            break
    assert writes > 3


def test_what_a_webhook_does_for_one_patch_goes_with_its_undo(cluster, api, namespace, web, run_set, by_hand, rollouts):
    def mark_the_fix(obj, _is_dry_run):
        is_fixed = app_of(obj)["image"] == "fix:1"
        return [{"op": "add", "path": "/metadata/labels/fixed", "value": "yes"}] if is_fixed else []

    with mutating_webhook(cluster, namespace, ["deployments"], mark_the_fix):
        fixed = objects.workload(namespace, "web", "Deployment", "fix:1")
        dry_run = ("PATCH", f"{api.path(web)}?dryRun=All", {"spec": fixed["spec"]}, "application/merge-patch+json")
        eventually(lambda: "fixed" in api.request(*dry_run)["metadata"]["labels"])
        run_set(*three_patches(web))
        assert (rollouts(web), api.get(web)["metadata"]["labels"]["fixed"]) == (1, "yes")

        by_hand({"patch_name": "image", "state": "absent", **objects.target(web)})

    assert api.get(web)["metadata"]["labels"] == web["metadata"]["labels"]


def test_an_enforced_patch_of_the_same_workload_holds(api, web, unique, run_set, rollouts):
    enforced = {"patch_name": unique, **objects.target(web), "enforce": True, "force_from": ["vendor"]}
    enforced["definition"] = container("sidecar", image="ours:1")
    run_set(enforced)
    before = api.get(web)

    run_set(enforced, *three_patches(web))

    assert (rollouts(before), patched_values(api.get(web))) == (1, PATCHED)
    assert run_set(enforced, *three_patches(web))["in_sync"]
    run_set(state="absent")
    assert (state(api.get(web)), policies(api, unique)) == (state(web), [])


def test_a_policy_that_has_not_acted_yet_leaves_nothing_when_its_patch_ends(api, web, unique, run_set, by_hand, proxy):
    hotfix = {"patch_name": unique, **objects.target(web), "definition": container("sidecar", image="ours:1")}
    proxy.rule = lambda request: (500, {}) if request.stores and "/deployments/" in request.path else None
    by_hand({**hotfix, "enforce": True, "force_from": ["vendor"], "host": proxy.url, "fails": True})
    assert (len(policies(api, unique)), api.get(web)) == (2, web)

    run_set({**hotfix, "state": "absent"}, *three_patches(web))

    run_set(state="absent")
    assert (state(api.get(web)), policies(api, unique)) == (state(web), [])


def test_a_server_that_stops_answering_costs_one_timeout(web, run_set, proxy):
    stalled = []

    def stall_from_the_first_dry_run(request):
        if stalled or "dryRun" in request.path:
            stalled.append(request)
        return "stall" if stalled else None

    proxy.rule = stall_from_the_first_dry_run
    result = run_set(*three_patches(web), host=proxy.url, request_timeout=1, fails=True)

    assert [(patch["failed"], patch["changed"]) for patch in result["patches"]] == [(True, False)] * 3
    assert sum("/deployments/" in request.path for request in stalled) == 1


def test_random_sets_give_the_same_as_one_write_for_each_patch(cluster):
    for seed in range(int(os.environ.get("SETS", "12"))):
        set_histories.check(cluster, seed)
