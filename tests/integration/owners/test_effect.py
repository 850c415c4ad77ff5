"""A patch that would have no effect, or not the one that was meant, takes effect or is refused."""

import pytest

from tests.integration.enforce.steps import policies
from tests.integration.roles.steps import role, run_steps
from tests.support import objects
from tests.support.api import eventually
from tests.support.objects import CONTAINER, POD, app_of, container, pod_of

BY_FLAG = [{"path": f"{CONTAINER}/args", "by": ["flag"]}]


def workload(namespace, **app):
    manifest = objects.workload(namespace)
    pod_of(manifest)["containers"][0] = {"name": "app", "image": "agent:1", **app}
    return manifest


@pytest.mark.parametrize("field", ["containers", "initContainers"])
def test_a_container_with_only_an_image_is_taken_for_a_wrong_name(
    api, namespace, unique, force, undo, is_enforced, field
):
    before = api.apply(workload(namespace))
    options = {"definition": objects.pod(**{field: [{"name": "ap", "image": "x"}]}), "enforce": is_enforced}

    refused = force(before, fails=True, **options)

    assert f"The {field} are: {'app, sidecar' if field == 'containers' else 'none'}." in refused["msg"]
    assert f"list it in adds, as {POD}/{field}/name=ap" in refused["msg"]
    assert (api.get(before), policies(api, unique)) == (before, [])
    assert pod_of(force(before, adds=[f"{POD}/{field}/name=ap"], **options)["result"])[field][-1]["name"] == "ap"
    patched = api.get(before)
    assert force(before, **options)["result"]["spec"] == patched["spec"], "a patch that is on the object stays as it is"
    assert objects.state(undo(before)["result"]) == objects.state(before)


@pytest.mark.parametrize(
    "containers",
    [[{"name": "proxy", "image": "x", "args": ["-v"]}], [{"name": "app"}, {"name": "proxy", "image": "x"}]],
    ids=["more than an image", "beside an existing one"],
)
def test_a_container_that_has_one_reading_needs_no_adds(api, namespace, patch, containers):
    result = patch(api.apply(workload(namespace)), objects.pod(containers=containers))["result"]
    assert [each["name"] for each in pod_of(result)["containers"]] == ["app", "sidecar", "proxy"]


def test_adds_lets_a_policy_add_a_container_to_an_object_that_comes_later(api, namespace, enforce):
    options = {"definition": container("proxy", image="x"), "if_missing": "skip"}
    assert "adds" in enforce(workload(namespace), fails=True, **options)["msg"]

    enforce(workload(namespace), adds=[f"{POD}/containers/name=proxy"], **options)

    eventually(lambda: pod_of(api.apply(workload(namespace)))["containers"][-1]["name"] == "proxy")


@pytest.mark.parametrize(
    ("app", "args", "outcome"),
    [
        ({"command": ["sh", "-c", "exec app --v=1"]}, ["--v=4"], "runs a script in a shell"),
        ({"args": ["sh", "-ec", "exec app --v=1"]}, ["--v=4"], "runs a script in a shell"),
        ({"command": ["sh", "-c", 'exec app "$@"', "app"], "args": ["--v=1"]}, ["--v=4"], ["--v=4"]),
        ({"args": ["--v=1", "-v=2"]}, ["--v=4"], "-v comes later and wins"),
        ({"args": ["-v=2", "--v=1"]}, ["--v=4"], ["-v=2", "--v=4"]),
        ({"args": ["--leader-elect", "false"]}, ["--leader-elect=false"], ["--leader-elect=false"]),
        ({"args": ["--leader-elect=true"]}, ["--leader-elect", "false"], ["--leader-elect=false"]),
        ({}, ["--v=4"], "give the whole list as args"),
    ],
)
def test_a_flag_takes_effect_or_is_refused(api, namespace, force, undo, is_enforced, app, args, outcome):
    before = api.apply(workload(namespace, **app))

    result = force(before, container(args=args), merge=BY_FLAG, enforce=is_enforced, fails=isinstance(outcome, str))

    if isinstance(outcome, str):
        assert (outcome in result["msg"], api.get(before)) == (True, before), result["msg"]
    else:
        assert app_of(result["result"])["args"] == outcome
        assert objects.state(undo(before)["result"]) == objects.state(before)


def test_the_advice_for_an_overridden_flag_works(api, namespace, force):
    before = api.apply(workload(namespace, args=["--v=1", "-v=2"]))
    assert (
        f"List {CONTAINER}/args/flag=-v in remove"
        in force(before, container(args=["--v=4"]), merge=BY_FLAG, fails=True)["msg"]
    )

    result = force(before, container(args=["--v=4"]), merge=BY_FLAG, remove=[f"{CONTAINER}/args/flag=-v"])

    assert app_of(result["result"])["args"] == ["--v=4"]


def test_where_the_owner_repeats_an_enforced_flag_or_variable_the_patchs_wins(api, namespace, enforce, undo, described):
    one, two = ({"name": "A", "value": value} for value in "12")
    obj = api.create(workload(namespace, args=["--v=1"], env=[one]))
    enforce(obj, container(args=["--v=9"], env=[{"name": "A", "value": "9"}]), merge=BY_FLAG)

    app = app_of(api.update(workload(namespace, args=["--v=1", "--x", "--v=2"], env=[one, two])))

    assert (app["args"][-1], app["env"][-1]["value"], described(obj)["status"]) == ("--v=9", "9", "intact")
    app = app_of(undo(obj)["result"])
    assert (app["args"], app["env"]) == (["--v=1", "--x", "--v=2"], [one, two])


def test_an_ordinary_flag_that_the_owner_overrides_is_stale(api, namespace, force, described):
    obj = api.create(workload(namespace, args=["--v=1"]))
    read = force(obj, container(args=["--v=9"]), merge=BY_FLAG)["result"]
    app_of(read)["args"].append("-v=2")

    api.update(read)

    assert (described(obj)["status"], "overrides" in described(obj)["msg"]) == ("stale", True)


def test_the_roles_args_do_not_replace_the_images_own(cluster, api, namespace, tmp_path, patch):
    before = api.apply(workload(namespace))
    call = role(
        "daemon_set", patch_name="p", name="agent", namespace=namespace, container="app", args=["--v=4"], wait=False
    )

    done, _output = run_steps(cluster, tmp_path, {"args": call}, {}, failing=["args"])

    assert "give the whole list as args" in done["args"].error
    assert api.get(before) == before
    assert app_of(patch(before, container(args=["serve", "--v=4"]))["result"])["args"] == ["serve", "--v=4"]
