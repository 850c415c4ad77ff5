"""A set's files are renamed, mistyped and contradict each other, and two runs meet."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from plugins.module_utils._sets import run_lock
from tests.integration.enforce.steps import policies
from tests.support import objects
from tests.support.objects import CONTAINER, app_of, container
from tests.support.sets import data_patch, inventory_object, listed, run_killed


@pytest.fixture(autouse=True)
def _one_api_server(monkeypatch):
    monkeypatch.setattr("plugins.module_utils._patch.enforced.policies.REFRESH_SECONDS", 0)


@pytest.fixture
def agent(api, namespace):
    manifest = objects.workload(namespace)
    app_of(manifest)["args"] = ["--insecure", "--v=1", "--port=1"]
    return api.apply(manifest)


def forced(name, obj, **options):
    return {"patch_name": name, **objects.target(obj), "force_conflicts": True, **options}


@pytest.mark.parametrize("entry", ["flag=--insecure", "0"])
def test_renaming_a_removal_changes_only_its_name(api, namespace, run_set, agent, entry):
    run_set(forced("old", agent, remove=[f"{CONTAINER}/args/{entry}"]))
    patched, renamed = api.get(agent), forced("new", agent, remove=[f"{CONTAINER}/args/{entry}"])

    assert run_set(renamed, check_mode=True)["changed"]
    assert api.get(agent) == patched
    run_set(renamed)

    after = api.get(agent)
    assert (after["spec"], after["metadata"]["generation"]) == (patched["spec"], patched["metadata"]["generation"])
    assert ("old" in json.dumps(after["metadata"]), list(listed(api, namespace))) == (False, ["new"])
    assert not run_set(renamed)["changed"]
    run_set(state="absent")
    assert objects.state(api.get(agent)) == objects.state(agent)


def test_a_renamed_patch_still_deletes_the_object_that_it_created(api, namespace, run_set):
    made = objects.simple("ConfigMap", namespace, "made")
    run_set({**data_patch("old", made, a="1"), "if_missing": "create"})
    uid = api.get(made)["metadata"]["uid"]

    run_set({**data_patch("new", made, a="1"), "if_missing": "create"})

    assert api.get(made)["metadata"]["uid"] == uid
    run_set(state="absent")
    assert api.get(made) is None


@pytest.mark.parametrize("change", ["name", "selector"])
def test_a_changed_enforced_hotfix_starts_no_rollout(api, namespace, unique, run_set, agent, change):
    other = objects.workload(namespace, "other")
    other = api.apply(other)
    hotfix = {"patch_name": unique, "kind": "DaemonSet", "namespace": namespace, "label_selectors": ["tier=system"]}
    hotfix.update(definition=container(image="fix:1"), enforce=True, force_conflicts=True)
    run_set(hotfix)
    generation = api.get(agent)["metadata"]["generation"]
    hotfix.update({"patch_name": f"{unique}-new"} if change == "name" else {"label_selectors": ["app=agent"]})

    run_set(hotfix)

    assert api.get(agent)["metadata"]["generation"] == generation
    assert app_of(api.get(other))["image"] == ("fix:1" if change == "name" else "vendor/agent:1")
    assert app_of(api.apply(objects.workload(namespace, image="vendor/agent:2")))["image"] == "fix:1"
    assert not run_set(hotfix)["changed"]
    run_set(state="absent")
    assert app_of(api.get(agent))["image"] == "vendor/agent:2"
    assert policies(api, unique) + policies(api, f"{unique}-new") == []


BY_FLAG = [{"path": f"{CONTAINER}/args", "by": ["flag"]}]
FIRST_TOLERATION = [{"path": "/spec/template/spec/tolerations/0"}]


@pytest.mark.parametrize(
    "rivals",
    [
        [{"definition": container(args=[flag]), "merge": BY_FLAG} for flag in ("--v=2", "--v=3")],
        [{"definition": objects.labels(tier="web")}, {"remove": ["/metadata/labels/tier"]}],
        [{"remove": [f"{CONTAINER}/env/name=A"]}, {"definition": container(env=[{"name": "A", "value": "1"}])}],
        [{"definition": objects.pod(nodeSelector={key: "yes"})} for key in ("gpu", "ssd")],
        [
            {"definition": objects.pod(tolerations=[{"key": "gpu", "operator": "Exists"}])},
            {"definition": objects.pod(tolerations=[{"effect": "NoSchedule"}]), "merge": FIRST_TOLERATION},
        ],
    ],
    ids=["two values", "set and remove", "remove and set", "keys of an atomic map", "fields of an atomic list"],
)
def test_patches_that_contradict_each_other_fail_the_set_before_it_writes(api, run_set, agent, rivals):
    refused = run_set(
        *(forced(name, agent, **each) for name, each in zip(("one", "two"), rivals, strict=True)), fails=True
    )

    assert all(words in refused["msg"] for words in ("The patches one (", " and two (", "want different things in"))
    assert api.get(agent) == agent


def test_two_patches_that_replace_one_list_of_a_file_contradict(api, namespace, run_set):
    settings = api.apply(objects.simple("ConfigMap", namespace, data={"app.yaml": "roles: []\n"}))
    merge = [{"path": "/data/app.yaml", "format": "yaml"}]
    patches = [
        forced(key, settings, definition={"data": {"app.yaml": {"roles": [{key: "x"}]}}}, merge=merge)
        for key in ("user", "group")
    ]

    assert "want different things in /data/app.yaml/roles" in run_set(*patches, fails=True)["msg"]
    assert api.get(settings) == settings


def test_merged_keys_of_an_atomic_map_do_not_contradict(api, run_set, agent):
    merge = [{"path": "/spec/template/spec/nodeSelector"}]
    patches = [forced(key, agent, definition=objects.pod(nodeSelector={key: "yes"}), merge=merge) for key in "ab"]
    run_set(*patches)

    assert objects.pod_of(api.get(agent))["nodeSelector"].keys() >= {"a", "b"}
    assert not run_set(*patches)["changed"]


def test_patches_of_different_flags_do_not_contradict(api, run_set, agent):
    flags = {"one": "--v=2", "two": "--port=2", "three": "--v=2"}
    run_set(*(forced(name, agent, definition=container(args=[flag]), merge=BY_FLAG) for name, flag in flags.items()))
    assert app_of(api.get(agent))["args"] == ["--insecure", "--v=2", "--port=2"]


@pytest.mark.parametrize("writes", [1, 2, 3])
def test_a_second_run_waits_for_the_first(api, namespace, proxy, run_set, config_map, monkeypatch, writes):
    monkeypatch.setattr(run_lock, "LEASE_SECONDS", 60)
    before = [config_map(name) for name in "ab"]
    patches = [data_patch(obj["metadata"]["name"], obj, ours="1") for obj in before]
    second, has_started = [], threading.Event()
    with ThreadPoolExecutor(1) as threads:

        def start_the_other(request):
            if request.stores and len(proxy.writes) > writes and not has_started.is_set():
                has_started.set()
                second.append(threads.submit(run_set, state="absent"))
                threading.Event().wait(0.7)

        proxy.rule = start_the_other
        run_set(*patches, host=proxy.url)

    assert second[0].result()["changed"]
    assert ([objects.state(api.get(obj)) for obj in before], listed(api, namespace)) == (
        list(map(objects.state, before)),
        None,
    )


def test_a_killed_run_does_not_lock_the_set_for_good(api, namespace, proxy, run_set, config_map, monkeypatch):
    patch = data_patch("a", settings := config_map(), ours="1")
    assert run_killed(run_set, proxy, 1, [patch])
    assert run_lock.holder(api.get(inventory_object(namespace)))
    proxy.rule = None
    monkeypatch.setattr(run_lock, "LEASE_SECONDS", 1)

    run_set(patch)

    assert (api.get(settings)["data"]["ours"], run_lock.holder(api.get(inventory_object(namespace)))) == ("1", None)


@pytest.mark.parametrize("enforce", [False, True], ids=["ordinary", "enforced"])
def test_a_mistyped_selector_prunes_nothing(api, namespace, unique, run_set, config_map, enforce):
    settings = config_map(tier="web")
    document = {"patch_name": unique, "kind": "ConfigMap", "namespace": namespace, "definition": {"data": {"a": "1"}}}
    run_set({**document, "label_selectors": ["tier=web"], "enforce": enforce})
    before = api.get(settings), policies(api, unique)

    refused = run_set({**document, "label_selectors": ["tier=wbe"], "enforce": enforce}, fails=True)

    assert "tier=wbe" in json.dumps(refused)
    assert (api.get(settings), policies(api, unique)) == before
    run_set(state="absent")
    assert objects.state(api.get(settings)) == objects.state(settings)


def test_one_file_of_the_sets_folder_prunes_nothing(api, namespace, play, tmp_path, config_map):
    settings, folder = config_map(), tmp_path / "patches"
    folder.mkdir()
    for name in "ab":
        (folder / f"{name}.yml").write_text(json.dumps(data_patch(name, settings, **{name: "1"})))

    def task(title, src, **options):
        options = {"name": "platform", "inventory_namespace": namespace, "src": str(src), **options}
        return {"name": title, "patchwork.kube.k8s_ssa_patch_set": options, "ignore_errors": True}

    outcome = play([task("All", folder), task("One", folder / "a.yml"), task("Advice", folder / "a.yml", prune=False)])

    assert "prune: false" in outcome["One"]["msg"]
    assert not outcome["Advice"].get("failed")
    assert api.get(settings)["data"] == {"level": "info", "a": "1", "b": "1"}
