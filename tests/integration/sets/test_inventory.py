"""Kills, partial reads, lost inventories, and sets that meet."""

import itertools
import json
from pathlib import Path

import pytest
import yaml

from plugins.module_utils._sets import inventory
from tests.support import objects
from tests.support.api import eventually
from tests.support.collection import ROOT
from tests.support.objects import state
from tests.support.sets import data_patch, inventory_object, listed, run_killed, statuses

FORBIDDEN = (403, {"kind": "Status", "message": "forbidden"})
STORED = sorted((Path(__file__).parent / "inventories").glob("*.json"))


@pytest.mark.parametrize(
    ("killed", "then"), [*itertools.product(["first run", "change"], ["again", "absent"]), ("absent", "again")]
)
def test_a_kill_between_any_two_writes_is_mended_and_forgets_nothing(
    run_set, api, namespace, config_map, proxy, killed, then
):
    originals = one, two = config_map("one"), config_map("two")
    forced = {"force_conflicts": True}
    first = [{**data_patch("goes", one, level="debug"), **forced}, data_patch("moves", one, b="1")]
    second = [data_patch("moves", two, b="1"), {**data_patch("comes", two, level="warn"), **forced}]
    start, patches, data = {
        "first run": ([], first, [{"level": "debug", "b": "1"}, one["data"]]),
        "change": (first, second, [one["data"], {"level": "warn", "b": "1"}]),
        "absent": (first, [], [one["data"], two["data"]]),
    }[killed]
    options = {"state": "present" if patches else "absent"}

    for writes in itertools.count():
        if start:
            run_set(*start)
        was_cut_short = run_killed(run_set, proxy, writes, patches, **options)
        if then == "again":
            run_set(*patches, **options)
            assert [api.get(each)["data"] for each in originals] == data
            assert set(listed(api, namespace) or ()) == {patch["patch_name"] for patch in patches}
            assert run_set(*patches, **options)["in_sync"]
        run_set(state="absent")
        assert [state(api.get(each)) for each in originals] == list(map(state, originals))
        assert listed(api, namespace) is None
        if not was_cut_short:
            break
    assert writes >= 3


def test_a_lost_reply_to_any_write_of_the_inventory_is_no_failure(run_set, api, namespace, config_map, proxy):
    settings, seen = config_map(), set()

    def lose_once(request):
        if request.stores and "settings" not in request.path and request.body not in seen:
            seen.add(request.body)
            return "lost-reply"
        return None

    proxy.rule = lose_once
    for name in ("a", "b"):
        assert run_set(data_patch(name, settings, **{name: "1"}), host=proxy.url)["changed"]
        assert list(listed(api, namespace)) == [name]
    run_set(state="absent", host=proxy.url)
    assert (len(seen), listed(api, namespace)) == (6, None)


def test_no_patch_is_written_before_its_inventory(run_set, api, config_map):
    settings = config_map()
    for check_mode in (True, False):
        refused = run_set(
            data_patch("p", settings, a="1"), inventory_namespace="nowhere", check_mode=check_mode, fails=True
        )
        assert "set inventory_namespace" in refused["msg"]
    assert api.get(settings) == settings


def test_a_list_that_fails_prunes_nothing_and_forgets_nothing(run_set, api, namespace, proxy, config_map):
    daemon_set, stays = api.apply(objects.workload(namespace)), data_patch("stays", config_map(), a="1")
    chosen = {"patch_name": "p", "kind": "ds", "namespace": namespace, "definition": objects.labels(a="1")}
    run_set(stays, {**chosen, "label_selectors": ["tier=system"]})

    proxy.rule = lambda request: FORBIDDEN if "labelSelector=tier" in request.path else None
    assert (
        statuses(run_set(stays, {**chosen, "label_selectors": ["tier"]}, host=proxy.url, fails=True))["p"] == "failed"
    )
    proxy.rule = lambda request: FORBIDDEN if "daemonsets?" in request.path else None
    assert statuses(run_set(stays, host=proxy.url, fails=True))["p"] == "failed"

    assert "a" in api.get(daemon_set)["metadata"]["labels"]
    run_set(stays)
    assert state(api.get(daemon_set)) == state(daemon_set)


def test_a_server_that_stops_answering_is_not_waited_for_at_each_patch(run_set, config_map, proxy):
    patches = [data_patch(f"p{number}", config_map(f"c{number}"), a="1") for number in range(5)]
    run_set(*patches)
    proxy.rule = lambda request: "reset" if any("/c1" in each.path for each in proxy.requests) else None

    found = run_set(*patches, host=proxy.url, request_timeout=1, fails=True)

    assert list(statuses(found).values()) == ["intact", *["failed"] * 4]
    assert not any("/c2" in request.path for request in proxy.requests)


def test_a_lost_inventory_is_written_anew_with_a_warning(run_set, api, namespace, config_map):
    settings = config_map()
    patch = data_patch("p", settings, a="1")
    run_set(patch)
    before = listed(api, namespace)
    api.delete(inventory_object(namespace))

    found = run_set(patch)

    assert (found["changed"], found["in_sync"], listed(api, namespace)) == (True, False, before)
    assert "cannot prune what had left it" in found["warnings"][0]
    api.delete(inventory_object(namespace))
    assert "has no inventory" in run_set(state="absent")["msg"]
    assert run_set(patch, state="absent")["changed"]
    assert state(api.get(settings)) == state(settings)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ('{"format":1,"set":"platform","patches":{"p":{"targets":[{"kind"', "kubectl delete configmap"),
        ('{"format":1,"set":"platform","patches":{"p":{"targets":[{"group":"","kind":"Pod","name":""}]}}}', "damaged"),
        (None, "damaged"),
        ('{"format":2}', "Upgrade patchwork.kube"),
    ],
)
def test_an_unreadable_inventory_stops_the_set_and_new_claims_of_others(
    run_set, api, namespace, config_map, text, advice
):
    settings = config_map()
    run_set(data_patch("p", settings, a="1"))
    run_set(data_patch("q", settings, b="1"), name="other")
    api.patch(inventory_object(namespace), {"data": {inventory.KEY: text}})
    before = api.get(settings)

    assert advice in run_set(data_patch("p", settings, a="2"), fails=True)["msg"]
    assert advice in run_set(state="absent", fails=True)["msg"]
    assert advice in run_set(data_patch("q", settings, b="1"), name="other")["warnings"][0]
    assert advice in run_set(data_patch("p", settings, a="2"), name="other", fails=True)["msg"]

    assert api.get(settings) == before
    api.delete(inventory_object(namespace))
    assert statuses(run_set(data_patch("p", settings, a="2"))) == {"p": "outdated"}


def test_a_patch_belongs_to_one_set_and_moves_as_the_error_says(run_set, api, namespace, config_map):
    settings = config_map()
    moves, stays = data_patch("moves", settings, a="1"), data_patch("stays", settings, b="1")
    other = {"name": "other", "inventory_namespace": "default"}
    run_set(moves, stays)
    before = api.get(settings)

    refused = run_set(moves, **other, fails=True)
    assert ("belongs to the set platform" in refused["msg"], refused["changed"]) == (True, False)
    assert not run_set(moves, **other, state="absent")["changed"]

    run_set(stays, prune=False)
    run_set(moves, **other)
    run_set(stays)
    assert (api.get(settings), list(listed(api, namespace))) == (before, ["stays"])
    run_set(**other, state="absent")
    assert "a" not in api.get(settings)["data"]


def test_of_two_sets_that_claim_a_patch_at_once_the_slower_writes_no_patch(run_set, api, config_map, proxy):
    settings = config_map()

    def overtake(request):
        if request.stores:
            run_set(data_patch("p", settings, a="quick"), name="quick")

    proxy.rule = overtake
    refused = run_set(data_patch("p", settings, a="slow"), name="slow", host=proxy.url, fails=True)

    assert "belongs to the set quick" in refused["msg"]
    run_set(name="slow", state="absent")
    assert api.get(settings)["data"]["a"] == "quick"
    assert run_set(data_patch("p", settings, a="quick"), name="quick")["in_sync"]


def test_a_run_that_another_run_of_its_set_overtakes_forgets_nothing(run_set, api, config_map, proxy):
    settings = config_map()
    newer = data_patch("newer", config_map("other"), b="1")

    def overtake(request):
        if request.stores and "/settings" in request.path:
            run_set(newer)

    proxy.rule = overtake
    assert "Another run" in run_set(data_patch("older", settings, a="1"), host=proxy.url)["warnings"][0]

    assert statuses(run_set(newer)) == {"newer": "intact", "older": "orphaned"}
    assert state(api.get(settings)) == state(settings)


def test_another_inventory_namespace_is_refused(run_set, namespace, config_map):
    patch = data_patch("p", config_map(), a="1")
    run_set(patch)
    assert f"Set inventory_namespace: {namespace}" in run_set(patch, inventory_namespace="default", fails=True)["msg"]


def test_the_manuals_role_and_a_patchs_own_rights_are_enough_to_prune(run_set, api, namespace, unique):
    daemon_set, rbac = api.apply(objects.workload(namespace)), "rbac.authorization.k8s.io"
    role = yaml.safe_load((ROOT / "docs/rbac/patch-set.yml").read_text())
    role["rules"].append(
        {"apiGroups": ["apps"], "resources": ["daemonsets"], "resourceNames": ["agent"], "verbs": ["get", "patch"]}
    )
    metadata = {"name": unique, "namespace": namespace}
    api.create({**role, "metadata": metadata})
    binding = {
        "roleRef": {"apiGroup": rbac, "kind": "Role", "name": unique},
        "subjects": [{"kind": "User", "name": unique}],
    }
    api.create({"apiVersion": f"{rbac}/v1", "kind": "RoleBinding", "metadata": metadata, **binding})
    eventually(lambda: not run_set(state="absent", impersonate_user=unique, fails=None).get("failed"))

    for name in ("a", "b"):
        run_set(
            {"patch_name": name, **objects.target(daemon_set), "definition": objects.labels(**{name: "1"})},
            impersonate_user=unique,
        )
    run_set(state="absent", impersonate_user=unique)

    assert state(api.get(daemon_set)) == state(daemon_set)


@pytest.mark.parametrize("file", STORED, ids=lambda file: file.stem)
def test_a_stored_inventory_is_read_whole_and_pruned(run_set, by_hand, api, namespace, config_map, file):
    """The fixtures stay as they are. A later format gets a file beside them."""
    stored = json.loads(file.read_text().replace("NAMESPACE", namespace))
    read = inventory.read(stored)
    assert json.loads(inventory.dump("platform", read.patches)) == json.loads(stored["data"][inventory.KEY])
    named, chosen = config_map(), config_map("chosen", tier="a")
    for name, obj in (("named", named), ("chosen", chosen)):
        if name in read.patches:
            by_hand(data_patch(name, obj, a="1"))
    api.create(stored)

    assert set(statuses(run_set(state="absent"))) == set(read.patches)

    assert [state(api.get(each)) for each in (named, chosen)] == [state(named), state(chosen)]


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ({"kind": "ConfigMop"}, "Item 2 of patches: The server has no kind ConfigMop"),
        ({"definition": {"data": {"a": None}}}, "Item 2 of patches: The definition has null"),
        ({"patch_name": "good"}, "Item 2 of patches: This and Item 1 of patches both put the patch good on ConfigMap"),
        ({"name": None, "label_selectors": ["!done"], "definition": objects.labels(done="yes")}, "stop matching !done"),
    ],
)
def test_a_wrong_document_stops_the_set_before_any_write(run_set, config_map, proxy, wrong, said):
    good = data_patch("good", config_map(), a="1")
    assert said in run_set(good, {**good, "patch_name": "bad", **wrong}, host=proxy.url, fails=True)["msg"]
    assert proxy.writes == []


def test_a_set_without_patches_prunes_nothing(run_set, config_map):
    patch = data_patch("p", config_map(), a="1")
    run_set(patch)
    assert "set state: absent" in run_set(fails=True)["msg"]
    assert run_set(patch)["in_sync"]
