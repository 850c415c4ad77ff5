"""The life of a policy through k8s_ssa_patch: on and off, changes, check mode, rollback and rights."""

from concurrent.futures import ThreadPoolExecutor

import yaml

from plugins.module_utils._patch.enforced import probe
from tests.integration.enforce.steps import FOUR_EDITS, GROUP, generation, has_four_edits, policies, without_notes
from tests.support.api import eventually
from tests.support.collection import ROOT
from tests.support.objects import (
    CONTAINER,
    app_of,
    container,
    labels,
    owners,
    simple,
    state,
    values,
    workload,
)
from tests.support.proxy import Proxy

NEVER_READY = {
    "wait_field": {"path": "/status/numberReady", "value": 9},
    "wait_timeout": 0,
    "rollback_on_failure": True,
}
RBAC = "rbac.authorization.k8s.io"


def predicted(result):
    return {name: result[name] for name in ("changed", "objects", "policies", "conflicts", "warnings", "diff")}


def test_check_mode_predicts_each_step_and_turning_it_on_or_off_changes_no_value(api, unique, proxy, daemon_set, patch):
    def step(**options):
        options = {**FOUR_EDITS, "force_conflicts": True, "diff": True, "host": proxy.url, **options}
        proxy.requests.clear()
        checked = patch(daemon_set, check_mode=True, **options)
        assert proxy.writes == []
        done = patch(daemon_set, **options)
        assert predicted(checked) == predicted(done)
        proxy.requests.clear()
        assert not patch(daemon_set, **options)["changed"]
        assert proxy.writes == []
        return done

    ordinary = step()
    assert "enforce: true" in ordinary["warnings"][0]
    turned_on = step(enforce=True)
    assert [each["change"] for each in turned_on["policies"]] == ["created"]
    assert owners(turned_on["result"]) == owners(daemon_set)
    turned_off = step()
    assert policies(api, unique) == []
    for result in (turned_on, turned_off):
        assert (result["changed"], result["objects"][0]["changes"]) == (True, [])
        assert generation(result["result"]) == generation(ordinary["result"])
    assert owners(turned_off["result"]) == owners(ordinary["result"])
    assert state(step(state="absent")["result"]) == state(daemon_set)

    fresh = step(enforce=True)
    assert "image: ours:1" in fresh["diff"][-1]["after"]
    changed = step(enforce=True, definition=container(image="ours:2"), merge=None, remove=None)
    assert [each["change"] for each in changed["policies"]] == ["updated"]
    assert f"{CONTAINER}/env/name=S" in changed["warnings"][0].partition("no longer names")[2]
    assert app_of(changed["result"]) == {**app_of(daemon_set), "image": "ours:2"}
    assert state(step(enforce=True, state="absent")["result"]) == state(daemon_set)


def test_released_keeps_the_values_until_the_owner_writes(api, namespace, unique, daemon_set, enforce, patch):
    patched = enforce(daemon_set, **FOUR_EDITS)["result"]
    released = patch(daemon_set, state="released")["result"]
    assert (values(released), policies(api, unique)) == (without_notes(patched), [])
    assert api.apply(workload(namespace))["spec"] == daemon_set["spec"]


def test_an_undo_leaves_nothing_when_the_target_is_gone(api, unique, daemon_set, enforce, undo):
    enforce(daemon_set, **FOUR_EDITS)
    api.delete(daemon_set)
    assert undo(daemon_set)["changed"]
    assert policies(api, unique) == []


def test_selectors_match_exactly_and_an_undo_reaches_what_has_left_them(api, namespace, unique, enforce, undo):
    def settings(name, where=namespace, **labels):
        obj = simple("ConfigMap", where, name, data={"level": "info"})
        obj["metadata"]["labels"] = labels
        return api.create(obj)

    chosen = {
        "kind": "ConfigMap",
        "namespace": namespace,
        "label_selectors": ["tier in (a, b)", "!off", "rank>1,zone!=x"],
        "field_selectors": ["metadata.name!=left-out"],
    }
    before_any = enforce(definition={"data": {"level": "debug"}}, **chosen)
    assert before_any["changed"]
    assert "has no object yet" in before_any["warnings"][0]
    match = {"tier": "a", "rank": "2"}
    eventually(
        lambda: (
            api.delete(simple("ConfigMap", namespace, "first"))
            or settings("first", **match)["data"]["level"] == "debug"
        )
    )
    leaving = settings("leaving", **match)
    others = [
        settings("left-out", **match),
        settings(unique, "default", **match),
        *(
            settings(f"other-{number}", **{**match, **miss})
            for number, miss in enumerate([{"tier": "c"}, {"off": ""}, {"rank": "1"}, {"rank": "x"}, {"zone": "x"}])
        ),
    ]
    assert [values(obj) == without_notes(obj) and obj["data"]["level"] for obj in others] == ["info"] * len(others)

    refused = undo(leaving, fails=True)
    assert "cannot end on only some of them" in refused["msg"]
    api.patch(leaving, labels(tier=None))
    assert [each["name"] for each in undo(**chosen)["objects"] if each["changed"]] == ["leaving", "first"]
    assert values(api.get(leaving))["data"] == {"level": "info"}


def test_everywhere(api, namespace, unique, daemon_set, enforce, undo):
    enforce(daemon_set, labels(team="gpu"))
    enforce(simple("ConfigMap", namespace), labels(team="gpu"), if_missing="skip")
    assert [each["change"] for each in undo(everywhere=True)["policies"]] == ["deleted", "deleted"]
    assert (state(api.get(daemon_set)), policies(api, unique)) == (state(daemon_set), [])


def test_after_the_emergency_command(cluster, api, namespace, unique, daemon_set, enforce, undo, described):
    enforce(daemon_set, **FOUR_EDITS)
    (command,) = (
        line for line in (ROOT / "docs/enforce.md").read_text().splitlines() if line.startswith("kubectl delete")
    )
    cluster.kubectl(*command.replace("=hotfix", f"={unique}").split()[1:])
    assert policies(api, unique) == []
    eventually(
        lambda: (
            app_of(
                api.patch(
                    daemon_set,
                    [{"op": "add", "path": "/spec/template/spec/containers/0/image", "value": "vendor/agent:2"}],
                )
            )["image"]
            != "ours:1"
        )
    )

    shown = described(daemon_set)
    assert (shown["enforced"], shown["intact"], shown["overwritten"]) == (False, False, [f"{CONTAINER}/image"])
    undone = undo(daemon_set)
    assert f"Someone else has set {CONTAINER}/image" in undone["warnings"][0]
    assert app_of(undone["result"]) == {**app_of(daemon_set), "image": "vendor/agent:2"}


def test_a_policy_that_someone_has_edited_is_mended(api, unique, daemon_set, enforce):
    enforce(daemon_set, **FOUR_EDITS)
    policy, binding = policies(api, unique)
    api.patch(
        policy, [{"op": "add", "path": "/spec/matchConditions/-", "value": {"name": "off", "expression": "false"}}]
    )
    api.delete(binding)
    mended = enforce(daemon_set, **FOUR_EDITS)
    assert (mended["changed"], mended["objects"][0]["changed"]) == (True, False)
    assert [each["spec"] for each in policies(api, unique)] == [policy["spec"], binding["spec"]]


def test_a_rollback_returns_to_what_was_before(api, namespace, patch):
    bad = {"definition": {**container(image="ours:bad"), **labels(bad="yes")}}

    def run(case):
        name, earlier, failing = case
        obj = api.apply(workload(namespace, name))
        options = {"patch_name": f"{namespace}-{name}", "force_conflicts": True}
        before = patch(obj, **FOUR_EDITS, **options, **earlier)["result"] if earlier is not None else obj
        specs = [each["spec"] for each in policies(api, options["patch_name"])]
        failed = patch(obj, **options, **failing, **NEVER_READY, fails=True)
        assert "rolled back to its state before" in failed["msg"]
        assert values(api.get(obj), records=False) == values(before, records=False)
        assert (owners(api.get(obj)), failed["policies"]) == (owners(before), [])
        assert [each["spec"] for each in policies(api, options["patch_name"])] == specs
        assert state(patch(obj, **options, state="absent")["result"]) == state(obj)

    cases = [
        ("new", None, {**bad, "enforce": True}),
        ("changed", {"enforce": True}, {**bad, "enforce": True}),
        ("turned-on", {}, {**bad, "enforce": True}),
        ("turned-off", {"enforce": True}, bad),
        ("undone", {"enforce": True}, {"state": "absent"}),
    ]
    with ThreadPoolExecutor(len(cases)) as threads:
        list(threads.map(run, cases))


def test_a_rollback_takes_back_every_target_of_the_policy(api, namespace, unique, enforce):
    fleet = [api.apply(workload(namespace, name)) for name in ("a", "b", "c")]
    api.set_status(fleet[0], {"numberReady": 9, "observedGeneration": 2})
    chosen = {"kind": "DaemonSet", "namespace": namespace, "all_objects": True}
    failed = enforce(**FOUR_EDITS, **chosen, **NEVER_READY, fails=True)
    assert [(each["changed"], each["failed"]) for each in failed["objects"]] == [
        (True, False),
        (True, True),
        (False, False),
    ]
    assert [state(api.get(obj)) for obj in fleet] == list(map(state, fleet))
    assert policies(api, unique) == []


def test_a_second_run_mends_a_cut_before_or_after_any_write(cluster, api, namespace, patch):
    on, off = {**FOUR_EDITS, "enforce": True}, FOUR_EDITS
    other = {"definition": container(image="ours:0"), "enforce": True}
    # What was run before, what is cut, and how many writes that makes.
    tasks = {
        "apply": (None, on, 3),
        "undo": (on, {"state": "absent"}, 4),
        "turn-on": (off, on, 4),
        "change": (other, on, 4),
    }

    def run(case):
        task, number, fault = case
        earlier, options, _writes = tasks[task]
        name = f"{namespace}-{task}-{number}-{fault}"
        obj, common = api.apply(workload(namespace, name)), {"patch_name": name, "force_conflicts": True}
        if earlier:
            patch(obj, **common, **earlier)

        def cut(request):
            if len(proxy.writes) < number:
                return None
            return fault if request is proxy.writes[number - 1] else (403, {"kind": "Status"})

        with Proxy(cluster, cut) as proxy:
            patch(obj, **common, **options, host=proxy.url, fails=None)
            assert len(proxy.writes) >= number, case
        api.patch(obj, labels(seen="yes"), "controller")
        api.patch(obj, labels(seen=None), "controller")
        second = patch(obj, **common, **options)["result"]
        if task != "undo":
            assert has_four_edits(second), case
            assert owners(second) == owners(obj), case
            assert has_four_edits(api.apply(workload(namespace, name))), case
            second = patch(obj, **common, state="absent")["result"]
        assert (state(second), policies(api, name)) == (state(obj), []), case

    cases = [
        (task, number, fault)
        for task, (_earlier, _options, writes) in tasks.items()
        for number in range(1, writes + 1)
        for fault in ("reset", "lost-reply")
    ]
    with ThreadPoolExecutor(10) as threads:
        list(threads.map(run, cases))


def test_a_policy_that_has_no_effect_is_taken_back(monkeypatch, api, unique, proxy, daemon_set, enforce):
    monkeypatch.setattr(probe, "PATIENCE_SECONDS", 0)
    proxy.rule = lambda request: (200, daemon_set) if "fieldManager=patchwork-enforce" in request.path else None
    failed = enforce(daemon_set, **FOUR_EDITS, host=proxy.url, fails=True)
    assert "had no effect on this object" in failed["msg"]
    assert (failed["changed"], policies(api, unique), api.get(daemon_set)) == (False, [], daemon_set)


def test_a_write_that_meets_a_server_without_the_policy_is_made_good(api, proxy, daemon_set, enforce):
    def lagging(request):
        return (200, daemon_set) if request.stores and "fieldManager=patchwork-enforce" in request.path else None

    proxy.rule = lagging
    result = enforce(daemon_set, **FOUR_EDITS, host=proxy.url)
    assert (has_four_edits(api.get(daemon_set)), owners(api.get(daemon_set))) == (True, owners(daemon_set))
    assert result["objects"][0]["changes"]


def test_the_order_of_the_writes(proxy, daemon_set, enforce, undo):
    def steps():
        found = [
            (request.method, request.path.split("?")[0].split("/")[-2], request.stores)
            for request in proxy.requests
            if request.stores or "fieldManager=patchwork-enforce" in request.path
        ]
        proxy.requests.clear()
        return [step for step, before in zip(found, [None, *found], strict=False) if step != before]

    policy, binding = "mutatingadmissionpolicies", "mutatingadmissionpolicybindings"
    on_object = [("PATCH", "daemonsets", False), ("PATCH", "daemonsets", True)]
    enforce(daemon_set, **FOUR_EDITS, host=proxy.url)
    create = ("POST", daemon_set["metadata"]["namespace"], False)
    assert steps() == [("PATCH", policy, True), ("PATCH", binding, True), on_object[0], create, on_object[1]]
    undo(daemon_set, host=proxy.url)
    assert steps() == [("DELETE", binding, True), ("DELETE", policy, True), *on_object]


def test_an_ordinary_patch_asks_nothing_about_policies(proxy, daemon_set, patch):
    patch(daemon_set, labels(team="gpu"), host=proxy.url)
    assert [request.path for request in proxy.requests if GROUP in request.path] == []


def test_an_ordinary_patch_is_undone_without_the_right_to_see_policies(proxy, daemon_set, patch, undo):
    forbidden = (403, {"kind": "Status", "message": 'User "u" cannot list resource "mutatingadmissionpolicies"'})
    proxy.rule = lambda request: forbidden if "/mutatingadmissionpolic" in request.path else None
    patch(daemon_set, labels(team="gpu"), host=proxy.url)
    assert state(undo(daemon_set, host=proxy.url)["result"]) == state(daemon_set)
    patch(daemon_set, labels(team="gpu"), enforce=True)
    assert "docs/rbac/enforce.yml" in undo(daemon_set, host=proxy.url, fails=True)["msg"]


def test_the_role_in_the_manual_is_enough_and_nothing_in_it_is_spare(api, namespace, patch):
    role = yaml.safe_load((ROOT / "docs/rbac/enforce.yml").read_text())
    (rule,) = role["rules"]
    grants = [(resource, verb) for resource in rule["resources"] for verb in rule["verbs"]]

    def works_without(number):
        name = f"{namespace}-{number}"
        obj = api.apply(workload(namespace, name))
        rules = [
            {**rule, "resources": [each[0]], "verbs": [each[1]]} for index, each in enumerate(grants) if index != number
        ]
        rules.append({"apiGroups": ["apps"], "resources": ["daemonsets"], "verbs": ["get", "patch"]})
        api.create({**role, "metadata": {"name": name}, "rules": rules})
        grant = {"roleRef": {"kind": "ClusterRole", "name": name}, "subjects": [{"kind": "User", "name": name}]}
        api.create({"apiVersion": f"{RBAC}/v1", "kind": "ClusterRoleBinding", "metadata": {"name": name}, **grant})
        review = {
            "spec": {"user": name, "resourceAttributes": {"group": "apps", "resource": "daemonsets", "verb": "get"}}
        }
        eventually(
            lambda: api.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"][
                "allowed"
            ]
        )
        steps = [{"definition": labels(a="1")}, {"definition": labels(a="2")}, {"state": "absent"}]
        worked = all(
            not patch(obj, patch_name=name, enforce=True, impersonate_user=name, fails=None, **step).get("failed")
            for step in steps
        )
        for left in policies(api, name):
            api.delete(left)
        return worked

    with ThreadPoolExecutor(len(grants) + 1) as threads:
        assert list(threads.map(works_without, range(len(grants) + 1))) == [False] * len(grants) + [True]
