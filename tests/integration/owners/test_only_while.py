"""A patch that steps aside when its owner has the fix, and one that expires."""

import pytest

from tests.integration.enforce.steps import generation, policies
from tests.support import objects
from tests.support.objects import CONTAINER, POD, app_of, container, labels, pod, pod_of, state, version, workload
from tests.support.owners import HELM_3, HELM_4, Owner

IMAGE = f"{CONTAINER}/image"
HOTFIX = {
    "definition": container(image="mirror/agent:1.4.2-fix"),
    "only_while": [{"path": IMAGE, "prefix": "vendor/agent:1.4."}],
}
FAR_AWAY = "2999-03-01"


def release(namespace, tag, **fields):
    manifest = workload(namespace, image=f"vendor/agent:{tag}")
    manifest["metadata"]["labels"]["version"] = tag
    app_of(manifest).update(fields)
    return manifest


def image(api, obj):
    return app_of(api.get(obj))["image"]


@pytest.mark.parametrize("way", [HELM_3, HELM_4])
def test_an_enforced_hotfix_holds_until_helm_brings_the_fix(cluster, api, namespace, enforce, undo, described, way):
    helm, obj = Owner(cluster, way, namespace), release(namespace, "1.4.2")
    assert helm.write(obj)
    enforce(obj, **HOTFIX)
    patched = generation(api.get(obj))

    assert helm.write(release(namespace, "1.4.3"))
    assert (image(api, obj), generation(api.get(obj))) == ("mirror/agent:1.4.2-fix", patched)
    assert [each["value"] for each in described(obj)["held_back"]] == ["vendor/agent:1.4.3"]

    assert helm.write(release(namespace, "1.5.0"))
    assert (image(api, obj), generation(api.get(obj))) == ("vendor/agent:1.5.0", patched + 1)
    found = described(obj)
    assert (found["status"], found["intact"], found["held_back"]) == ("inactive", True, [])
    assert found["msg"] == f"Its only_while does not hold, as {IMAGE} is vendor/agent:1.5.0."
    assert not enforce(obj, **HOTFIX)["changed"]

    assert helm.write(release(namespace, "1.4.3"))
    assert image(api, obj) == "mirror/agent:1.4.2-fix"
    undo(obj)
    assert image(api, obj) == "vendor/agent:1.4.3"


@pytest.mark.parametrize("way", [HELM_3, HELM_4])
def test_an_ordinary_hotfix_never_downgrades(cluster, api, namespace, force, described, way):
    helm, obj = Owner(cluster, way, namespace), release(namespace, "1.4.2")
    hotfix = {**HOTFIX, "definition": container(image="fix:1", env=[{"name": "FIX", "value": "1"}])}
    assert helm.write(obj)
    force(obj, **hotfix)
    assert helm.write(release(namespace, "1.4.3"))
    assert (force(obj, **hotfix)["changed"], image(api, obj)) == (True, "fix:1")

    assert helm.write(release(namespace, "1.6.0"))
    assert "still on it" in described(obj)["msg"]
    result = force(obj, **hotfix)
    assert app_of(api.get(obj))["env"] == app_of(obj)["env"]
    assert (image(api, obj), result["changed"]) == ("vendor/agent:1.6.0", True)
    assert result["msg"].startswith("The patch is inactive. DaemonSet")
    assert not force(obj, **hotfix)["changed"]


def test_a_field_that_only_an_inactive_patch_still_holds_is_a_part_of_it(api, namespace, force, described):
    obj, fixed = api.apply(release(namespace, "1.4.2")), release(namespace, "1.5.0")
    shared = {"definition": labels(tier=obj["metadata"]["labels"]["tier"]), "only_while": HOTFIX["only_while"]}
    force(obj, **shared)
    del fixed["metadata"]["labels"]["tier"]

    assert "tier" in api.apply(fixed)["metadata"]["labels"]

    assert "still on it" in described(obj)["msg"]
    assert force(obj, **shared)["result"]["metadata"]["labels"] == fixed["metadata"]["labels"]


def test_so_is_a_container_that_its_owner_has_renamed(api, namespace, force, undo, described):
    obj, renamed = api.apply(release(namespace, "1.4.2")), release(namespace, "1.5.0")
    force(obj, container(image="fix:1"), only_while=[{"path": "/metadata/labels/renamed", "absent": True}])
    force(obj, container(env=[{"name": "LATER", "value": "1"}]), patch_name="later")
    app_of(renamed)["name"], renamed["metadata"]["labels"]["renamed"] = "agent", "yes"
    api.apply(renamed)

    assert "still on it" in described(obj)["msg"]

    result = undo(obj)
    assert ([each["name"] for each in pod_of(result["result"])["containers"]], result["warnings"]) == (
        ["agent", "sidecar"],
        [],
    )


ADDITIONS = pod(
    containers=[
        {
            "name": "app",
            "image": "fix:1",
            "env": [{"name": "FIX", "value": "1"}, {"name": "ADOPTED", "value": "1"}],
            "ports": [{"containerPort": 81}],
            "livenessProbe": {"httpGet": {"port": 81}},
            "volumeMounts": [{"name": "fix", "mountPath": "/fix"}],
        },
        {"name": "*", "securityContext": {"runAsUser": 7}},
        {"name": "helper", "image": "helper:1", "args": ["--one"]},
    ],
    volumes=[{"name": "fix", "emptyDir": {}}],
)


def test_an_apply_that_has_the_fix_takes_the_additions_away_and_keeps_what_it_adopts(
    api, namespace, enforce, described
):
    obj, fixed = api.apply(release(namespace, "1.4.2")), release(namespace, "1.5.0")
    app_of(fixed)["env"].append({"name": "ADOPTED", "value": "1"})
    twin = api.apply({**fixed, "metadata": {**fixed["metadata"], "name": "twin"}})
    enforce(obj, {**ADDITIONS, **labels(fixed="yes")}, only_while=HOTFIX["only_while"])

    upgraded = api.apply(fixed)

    assert (upgraded["spec"], upgraded["metadata"]["labels"]) == (twin["spec"], twin["metadata"]["labels"])
    assert version(api.apply(fixed)) == version(upgraded)
    assert described(obj)["msg"].endswith("is vendor/agent:1.5.0.")


def test_after_an_update_the_additions_stay_until_the_next_run(api, namespace, enforce, described):
    obj = api.create(release(namespace, "1.4.2"))
    options = {"definition": ADDITIONS, "only_while": HOTFIX["only_while"]}
    enforce(obj, **options)

    api.patch(obj, [{"op": "replace", "path": f"{POD}/containers/0/image", "value": "vendor/agent:1.5.0"}])

    assert (image(api, obj), "still on it" in described(obj)["msg"]) == ("vendor/agent:1.5.0", True)
    assert [enforce(obj, **options)["changed"] for _run in range(2)] == [True, False]
    app_of(obj)["image"] = "vendor/agent:1.5.0"
    assert api.get(obj)["spec"] == obj["spec"]


def test_another_patchs_undo_brings_no_addition_back(api, namespace, enforce, force, undo):
    obj = api.create(release(namespace, "1.4.2"))
    enforce(obj, ADDITIONS, only_while=HOTFIX["only_while"])
    api.patch(obj, [{"op": "replace", "path": f"{POD}/containers/0/image", "value": "vendor/agent:1.5.0"}])
    force(obj, labels(team="ours"), patch_name="label")

    undo(obj)
    undo(obj, patch_name="label")

    app_of(obj)["image"] = "vendor/agent:1.5.0"
    assert api.get(obj)["spec"] == obj["spec"]


def flag(word):
    return {"definition": container(args=[word]), "merge": [{"path": f"{CONTAINER}/args", "by": ["flag"]}]}


LIMIT = container(resources={"limits": {"cpu": "1"}})
# Each has a patch, a condition, and the app container's fields for which it holds and for which it does not.
CASES = {
    "unset field": (
        {"definition": LIMIT},
        ("resources/limits/cpu", "absent", True),
        {},
        {"resources": {"limits": {"cpu": "2"}}},
    ),
    "unset map": (
        {"definition": LIMIT},
        ("resources/limits", "absent", True),
        {},
        {"resources": {"limits": {"memory": "2"}}},
    ),
    "unset variable": (
        {"definition": container(env=[{"name": "N", "value": "ours"}])},
        ("env/name=N", "absent", True),
        {},
        {"env": [{"name": "N", "value": "theirs"}]},
    ),
    "unset flag": (flag("--v=4"), ("args/flag=--v", "absent", True), {"args": ["--a"]}, {"args": ["--v", "2"]}),
    "value of a flag": (
        flag("--v=4"),
        ("args/flag=--v", "one_of", [1, 2]),
        {"args": ["--v", "2"]},
        {"args": ["--v=3"]},
    ),
    "a switch": (
        flag("--v=4"),
        ("args/flag=--debug", "value", True),
        {"args": ["--debug"]},
        {"args": ["--debug=false"]},
    ),
    "every container": (
        {"definition": container("*", workingDir="/ours")},
        ("workingDir", "value", '/a "b"\\\t'),
        {"workingDir": '/a "b"\\\t'},
        {"workingDir": "/a"},
    ),
    "a number": (
        {"definition": container(securityContext={"runAsUser": 9})},
        ("securityContext/runAsUser", "value", "1000"),
        {"securityContext": {"runAsUser": 1000}},
        {"securityContext": {"runAsUser": 100}},
    ),
    "a removed field": (
        {"remove": [f"{CONTAINER}/workingDir"]},
        ("workingDir", "prefix", "/old"),
        {"workingDir": "/old/1"},
        {"workingDir": "/new"},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_condition_is_judged_on_what_the_owner_asks_for(api, namespace, force, undo, described, is_enforced, case):
    options, (path, test, value), holding, failing = CASES[case]
    options = {**options, "only_while": [{"path": f"{CONTAINER}/{path}", test: value}], "enforce": is_enforced}
    obj = api.apply(release(namespace, "1", **holding))
    assert force(obj, **options)["objects"][0]["changes"]
    patched = api.patch(obj, {"metadata": {"labels": {"unrelated": "1"}}}, "someone")
    assert (described(obj)["status"], force(obj, **options)["changed"]) == ("intact", False)

    other = release(namespace, "1", **failing)
    twin = api.apply({**other, "metadata": {**other["metadata"], "name": "twin"}})
    api.apply(other, force=True)
    assert described(obj)["status"] == "inactive"
    force(obj, **options)
    assert app_of(api.get(obj)) == app_of(twin)

    api.apply(release(namespace, "1", **holding), force=True)
    assert is_enforced or force(obj, **options)["changed"]
    assert app_of(api.get(obj)) == app_of(patched)
    undo(obj)
    assert api.get(obj)["spec"] == obj["spec"]


def test_a_condition_sees_through_other_patches_and_into_files(api, namespace, patch, force, unique):
    obj = api.apply(objects.simple("ConfigMap", namespace, data={"level": "info", "file": "mode: old\n"}))
    force(obj, {"data": {"level": "debug"}}, patch_name="first")
    options = {
        "definition": {"data": {"extra": "1"}},
        "merge": [{"path": "/data/file", "format": "yaml"}],
        "only_while": [{"path": "/data/level", "value": "info"}, {"path": "/data/file/mode", "value": "old"}],
    }
    assert "extra" in patch(obj, **options)["result"]["data"]
    api.patch(obj, {"data": {"file": "mode: new\n"}})
    assert "/data/file/mode is new" in patch(obj, **options)["msg"]
    assert "extra" not in api.get(obj)["data"]


def test_a_policy_never_judges_by_another_patchs_value(api, namespace, enforce, force, undo):
    obj, by_version = api.apply(release(namespace, "1")), [{"path": "/metadata/labels/version", "value": "1"}]
    force(obj, labels(version="2"), patch_name="other")
    assert "which only_while reads" in enforce(obj, LIMIT, only_while=by_version, fails=True)["msg"]
    undo(obj, patch_name="other")
    enforce(obj, LIMIT, only_while=by_version)
    for is_enforced in (False, True):
        refused = force(obj, labels(version="2"), patch_name="other", enforce=is_enforced, fails=True)
        assert "Let only_while read another field" in refused["msg"]


def test_a_job_keeps_what_it_was_created_with(api, namespace, enforce):
    def job(name, tag):
        spec = {"restartPolicy": "Never", "containers": [{"name": "app", "image": f"vendor/agent:{tag}"}]}
        metadata = {"name": name, "namespace": namespace, "labels": {"version": tag}}
        return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, **pod(**spec)}

    only_while = [{"path": "/metadata/labels/version", "value": "1"}]
    api.apply(job("first", "1"))
    enforce(None, container(image="fix:1"), kind="Job", namespace=namespace, all_objects=True, only_while=only_while)

    old, new = job("old", "1"), job("new", "2")
    assert [app_of(api.apply(each))["image"] for each in (old, new)] == ["fix:1", "vendor/agent:2"]
    old["metadata"]["labels"], new["metadata"]["labels"] = new["metadata"]["labels"], old["metadata"]["labels"]
    assert [app_of(api.apply(each))["image"] for each in (old, new)] == ["fix:1", "vendor/agent:2"]


@pytest.mark.parametrize(
    ("condition", "options", "words"),
    [
        ({"path": f"{POD}/contaners/name=app/image", "value": "a"}, {}, "Did you mean containers"),
        ({"path": "/status/numberReady", "value": 1}, {"enforce": True}, "a policy cannot follow"),
        (
            {"path": f"{CONTAINER}/args/flag=--a", "value": 1},
            {"enforce": True, "definition": container(args=["--b"])},
            "hides the owner",
        ),
    ],
)
def test_a_condition_that_cannot_be_judged_is_refused(api, namespace, force, condition, options, words):
    obj = api.apply(workload(namespace))
    assert words in force(obj, **{"definition": LIMIT, **options}, only_while=[condition], fails=True)["msg"]
    assert api.get(obj) == obj


def test_a_secrets_key_is_set_only_while_it_is_unset(api, namespace, patch):
    secret = api.apply(objects.simple("Secret", namespace, stringData={"other": "hunter2-hunter2"}))
    options = {"definition": {"stringData": {"token": "ours"}}, "only_while": [{"path": "/data/token", "absent": True}]}
    assert [patch(secret, **options)["changed"] for _run in range(2)] == [True, False]
    api.patch(secret, {"data": {"token": objects.encode("hunter2-hunter2")}})
    assert patch(secret, **options)["msg"].endswith("/data/token is set.")
    assert api.get(secret)["data"]["token"] == objects.encode("hunter2-hunter2")


def test_an_expired_patch_is_undone_with_a_warning(api, namespace, unique, force, described, is_enforced, monkeypatch):
    obj, options = api.apply(workload(namespace)), {"definition": container(image="fix:1"), "enforce": is_enforced}
    force(obj, **options, expires="2998-01-01")
    before = api.get(obj)
    assert force(obj, **options, expires=FAR_AWAY)["changed"]
    assert (described(obj)["expires"], generation(api.get(obj))) == (FAR_AWAY, generation(before))

    monkeypatch.setattr("plugins.module_utils._patch.model.expiry.has_passed", bool)
    assert (described(obj)["status"], described(obj)["intact"]) == ("expired", False)
    results = [force(obj, **options, expires=FAR_AWAY) for _run in range(2)]

    assert [(each["changed"], "expired on 2999-03-01" in each["warnings"][0]) for each in results] == [
        (True, True),
        (False, True),
    ]
    assert (state(api.get(obj)), policies(api, unique)) == (state(obj), [])


def test_a_merged_item_is_enforced_before_any_target_needs_it(api, namespace, enforce, undo):
    obj, item = api.apply(release(namespace, "1.3.0")), {"configMapRef": {"name": "ours"}}
    enforce(obj, container(envFrom=[item]), merge=[f"{CONTAINER}/envFrom"], only_while=HOTFIX["only_while"])
    assert "envFrom" not in app_of(api.get(obj))

    assert app_of(api.apply(release(namespace, "1.4.2")))["envFrom"] == [item]
    assert "envFrom" not in app_of(undo(obj)["result"])
