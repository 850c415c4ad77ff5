"""A set, the patch report and k8s_ssa_info give one status for one object."""

import copy
from types import SimpleNamespace

import pytest

from plugins.module_utils._tasks import k8s_ssa_info, patch_scan
from plugins.plugin_utils._reports.patch_table import table
from plugins.plugin_utils._reports.patches import Report
from tests.integration.enforce.steps import NOTE, policies
from tests.support import objects
from tests.support.api import eventually
from tests.support.gadgets import GADGETS
from tests.support.objects import pod_of
from tests.support.sets import data_patch, statuses
from tests.support.tasks import run_task

ORDINARY, ENFORCED = "ordinary", "enforced"


@pytest.fixture(autouse=True)
def _one_api_server(monkeypatch, api, unique):
    monkeypatch.setattr("plugins.module_utils._patch.enforced.policies.REFRESH_SECONDS", 0)
    yield
    for left in policies(api, unique):
        api.delete(left)


@pytest.fixture
def ask_all(cluster, run_set, unique):
    """Return the status and the message that the set, the report and k8s_ssa_info each give."""

    def ask(document, obj):
        in_set = run_set(document, check_mode=True, fails=None)["patches"]
        in_report = run_task(patch_scan.TASK, cluster, fails=None)["patches"]
        of_one = run_task(k8s_ssa_info.TASK, cluster, **objects.target(obj))["objects"]
        of_any_kind = run_task(k8s_ssa_info.TASK, cluster, patch_name=unique)["objects"]
        assert [each["name"] for each in of_any_kind] == [obj["metadata"]["name"]]
        answers = (in_set, in_report, of_one[0]["patches"], of_any_kind[0]["patches"])
        found = [next(each for each in answer if each["patch_name"] == unique) for answer in answers]
        assert found[2]["intact"] == (found[2]["status"] in ("intact", "adopted"))
        return [(each["status"], each["msg"]) for each in found]

    return ask


def renamed(manifest):
    manifest = copy.deepcopy(manifest)
    pod_of(manifest)["containers"][0]["name"] = "server"
    return manifest


def set_image(it):
    operation = {"op": "replace", "path": f"{objects.POD}/containers/0/image", "value": "theirs:1"}
    return objects.app_of(it.api.patch(it.manifest, [operation], manager="kubectl-edit"))["image"] == "theirs:1"


def catch_up(it):
    it.api.apply(objects.workload(it.manifest["metadata"]["namespace"], image="ours:1"))


def delete_policy(it, kinds=slice(None)):
    for obj in policies(it.api, it.name)[kinds]:
        it.api.delete(obj)


def rename_in_place(it):
    it.api.patch(it.manifest, [{"op": "replace", "path": f"{objects.POD}/containers/0/name", "value": "server"}])


def damage(it, prefix):
    manager = f"patchwork/{it.name}"  # A policy leaves the writes of this manager alone.
    it.api.patch(it.manifest, {"metadata": {"annotations": {prefix + it.name: "{"}}}, manager=manager)


STATES = [
    (ORDINARY, "healthy", lambda it: None, "intact", ""),
    (ORDINARY, "caught up", catch_up, "adopted", "can be deleted"),
    (ORDINARY, "edited", set_image, "overwritten", "kubectl-edit overwrote"),
    (ORDINARY, "replaced whole", lambda it: it.api.update(it.manifest), "missing", "replaces the object whole"),
    (ORDINARY, "renamed by apply", lambda it: it.api.apply(renamed(it.manifest)), "stale", "no longer has"),
    (ORDINARY, "renamed by update", rename_in_place, "stale", "no longer has"),
    (ORDINARY, "damaged", lambda it: damage(it, "patchwork.kube/"), "failed", "is damaged"),
    (ENFORCED, "healthy", lambda it: None, "intact", ""),
    (ENFORCED, "caught up", catch_up, "adopted", "can be deleted"),
    (ENFORCED, "edited", set_image, "intact", ""),
    (ENFORCED, "replaced whole", lambda it: it.api.update(it.manifest), "intact", ""),
    (ENFORCED, "renamed by apply", lambda it: it.api.apply(renamed(it.manifest)), "stale", "no longer has"),
    (ENFORCED, "renamed by update", rename_in_place, "stale", "no longer has"),
    (ENFORCED, "damaged", lambda it: damage(it, NOTE), "failed", "is damaged"),
    (ENFORCED, "no policy", delete_policy, "missing", "No policy enforces"),
    (ENFORCED, "no binding", lambda it: delete_policy(it, slice(1, 2)), "missing", "No policy enforces"),
    (
        ENFORCED,
        "no policy and edited",
        lambda it: (delete_policy(it), eventually(lambda: set_image(it))),
        "overwritten",
        "kubectl-edit overwrote",
    ),
]


@pytest.mark.parametrize(
    ("way", "happen", "status", "cause"), [pytest.param(way, *rest, id=f"{way}, {name}") for way, name, *rest in STATES]
)
def test_all_three_agree(run_set, ask_all, api, namespace, unique, way, happen, status, cause):
    manifest = objects.workload(namespace)
    api.apply(manifest)
    definition = objects.container(image="ours:1")
    document = {"patch_name": unique, **objects.target(manifest), "definition": definition, "force_from": ["vendor"]}
    document["enforce"] = way == ENFORCED
    run_set(document)

    happen(SimpleNamespace(api=api, manifest=manifest, name=unique))

    assert [(found, cause in msg) for found, msg in ask_all(document, manifest)] == [(status, True)] * 4
    api.delete(manifest)


def test_an_owners_value_that_is_too_large_for_the_note_is_missing(run_set, ask_all, api, unique, config_map):
    settings = config_map()
    document = {**data_patch(unique, settings, level="debug"), "enforce": True, "force_conflicts": True}
    run_set(document)

    api.patch(settings, {"data": {"level": "x" * 300_000}})

    assert [(status, "too large" in msg) for status, msg in ask_all(document, settings)] == [("missing", True)] * 4


def test_a_policy_whose_api_version_is_no_longer_served_is_missing(run_set, ask_all, api, namespace, unique):
    version = GADGETS["spec"]["versions"][0]

    def define(*versions):
        spec = {**GADGETS["spec"], "group": f"{unique}.example.com", "versions": list(versions)}
        api.define({**GADGETS, "metadata": {"name": f"gadgets.{spec['group']}"}, "spec": spec})

    define(version, {**version, "name": "v1beta1", "storage": False})
    metadata = {"name": "gadget", "namespace": namespace}
    gadget = api.apply({"apiVersion": f"{unique}.example.com/v1", "kind": "Gadget", "metadata": metadata, "spec": {}})
    document = {"patch_name": unique, **objects.target(gadget), "definition": {"spec": {"size": "L"}}, "enforce": True}
    run_set({**document, "api_version": f"{unique}.example.com/v1beta1"})

    define(version, {**version, "name": "v1beta1", "storage": False, "served": False})
    eventually(lambda: not api.answers(f"/apis/{unique}.example.com/v1beta1"))

    assert [(status, "no longer serves" in msg) for status, msg in ask_all(document, gadget)] == [("missing", True)] * 4
    run_set(document)
    assert {status for status, _msg in ask_all(document, gadget)} == {"intact"}
    api.delete({**GADGETS, "metadata": {"name": f"gadgets.{unique}.example.com"}})


@pytest.mark.parametrize("was_enforced", [False, True], ids=[ORDINARY, ENFORCED])
@pytest.mark.parametrize("by_apply", [True, False], ids=["apply", "update"])
def test_a_stale_patch_does_not_make_the_old_container_again(
    by_hand, run_set, api, namespace, unique, by_apply, was_enforced
):
    manifest = objects.workload(namespace)
    api.apply(manifest)
    options = {"patch_name": unique, **objects.target(manifest), "force_conflicts": True}
    options["definition"] = objects.container(image="ours:1")
    by_hand({**options, "enforce": was_enforced})
    api.apply(renamed(manifest)) if by_apply else rename_in_place(SimpleNamespace(api=api, manifest=manifest))
    before = api.get(manifest)

    refused = run_set(options, fails=True)["patches"][0]

    assert ("Correct the name" in refused["msg"], refused["mended"], api.get(manifest)) == (True, False, before)
    by_hand({**options, "definition": objects.container("server", image="ours:2")})
    images = {each["name"]: each["image"] for each in pod_of(api.get(manifest))["containers"]}
    assert images == {"server": "ours:2", "sidecar": "vendor/sidecar:1"}


def test_a_patch_of_every_container_lets_go_of_one_that_its_owner_drops(run_set, api, namespace, unique):
    manifest = objects.workload(namespace)
    api.apply(manifest)
    definition = objects.container("*", image="ours:1")
    document = {"patch_name": unique, **objects.target(manifest), "definition": definition, "force_conflicts": True}
    run_set(document)
    del pod_of(manifest)["containers"][1]
    objects.app_of(manifest)["image"] = "ours:1"
    api.apply(manifest)

    (found,) = run_set(document)["patches"]

    assert (found["status"], found["mended"], len(pod_of(api.get(manifest))["containers"])) == ("stale", True, 1)


@pytest.mark.parametrize("enforce", [False, True], ids=[ORDINARY, ENFORCED])
@pytest.mark.parametrize(("if_missing", "status"), [("fail", "stale"), ("skip", "intact")])
def test_a_selector_that_matches_nothing(
    run_set, cluster, api, namespace, unique, config_map, enforce, if_missing, status
):
    settings = config_map(tier="web")
    target = {"kind": "ConfigMap", "namespace": namespace, "label_selectors": ["tier=web"], "if_missing": if_missing}
    document = {"patch_name": unique, **target, "definition": {"data": {"a": "b"}}, "enforce": enforce}
    run_set(document)
    api.delete(settings)

    found = run_set(document)

    assert (statuses(found), found["in_sync"]) == ({unique: status}, status == "intact")
    assert not found["patches"][0]["mended"]
    assert statuses(run_task(patch_scan.TASK, cluster, fails=None))[unique] == status


def test_the_table_says_that_a_run_has_mended_what_it_found(run_set, config_map):
    result = run_set(data_patch("new", config_map(), a="1"))
    one, two = table(Report(result)), table(Report({"clusters": [{**result, "context": name} for name in "ab"]}))
    assert one[1].endswith("mended  1 missing and mended")
    assert two[1].endswith("mended  missing, mended")


@pytest.mark.parametrize(
    "content", [None, "kind: Node\nname: a\ndefinition: {spec: {podCIDR: null}}\n"], ids=["empty", "faulty"]
)
def test_a_fault_in_the_files_is_blamed_on_no_cluster(play, tmp_path, content):
    folder = tmp_path / "patches"
    folder.mkdir()
    if content:
        (folder / "a.yml").write_text(content)
    task = {"patchwork.kube.k8s_ssa_patch_set": {"name": "platform", "src": str(folder)}, "ignore_errors": True}

    result = play([{"name": "Run", **task, "vars": {"_patchwork_contexts": "all"}}])["Run"]

    assert (result["server"], "clusters" in result) == (None, False)
    assert ("a.yml, line 3: The definition has null" if content else "has no patch") in result["msg"]
