"""The variables that every role has, and the flags of every container."""

from tests.integration.roles.objects import daemon_set, gpu, pod_of, resource_slice, runtime_class
from tests.integration.roles.steps import role, run_steps
from tests.support.objects import owners, record, values

GATES = "--feature-gates=A=true,B=true"


def test_each_role_takes_from_one_manager_keeps_the_reason_and_releases(cluster, api, unique, namespace, tmp_path):
    containers = [
        {"name": "app", "image": "app:1", "args": ["--v", "2", "--port=80"]},
        {"name": "proxy", "image": "p", "command": ["proxy"]},
    ]
    made = {
        "daemon_set": api.apply(
            daemon_set("agent", namespace, containers, initContainers=[{"name": "i", "image": "i"}])
        ),
        "runtime_class": api.apply(runtime_class(unique, handler="runsc", overhead={"podFixed": {"cpu": "1"}})),
        "resource_slice": api.create(resource_slice(unique, f"{unique}.example.com", "node-a", [gpu("gpu-0")])),
    }
    changes = {
        "daemon_set": {"container": "*", "args": ["--v=4", GATES], "env": {"A": "b"}, "wait": False},
        "runtime_class": {"overhead": {"cpu": "2"}},
        "resource_slice": {
            "devices": [{"name": "gpu-0", "attributes": {"model": "a2"}}],
            "taints": [{"key": "repair"}],
        },
    }
    targets = {name: {"patch_name": unique, "name": obj["metadata"]["name"]} for name, obj in made.items()}
    targets["daemon_set"]["namespace"] = namespace
    calls = {
        "apply": [role(name, **targets[name], **changes[name], force_from=["vendor"], reason="1, 2") for name in made],
        "release": [role(name, **targets[name], state="released") for name in made],
    }
    watch = {name: api.path(obj) for name, obj in made.items()}
    steps, _output = run_steps(cluster, tmp_path, calls, watch)
    patched, released = steps["apply"].objects, steps["release"].objects
    rules = [
        rule for rule in api.list("resource.k8s.io/v1alpha3", "DeviceTaintRule") if unique in rule["metadata"]["name"]
    ]
    for obj in (made["resource_slice"], *rules):
        api.delete(obj)

    pod = pod_of(patched["daemon_set"])
    assert [each["args"] for each in pod["containers"]] == [["--v=4", "--port=80", GATES], ["--v=4", GATES]]
    assert [each["env"] for each in pod["containers"]] == [[{"name": "A", "value": "b"}]] * 2
    assert pod["initContainers"] == pod_of(made["daemon_set"])["initContainers"]
    for name, original in made.items():
        assert record(patched[name], unique)["reason"] == "1, 2"
        assert values(released[name]) == values(patched[name], records=False) != values(original)
        assert owners(released[name]).keys() == owners(original).keys()
    assert [owners(rule) for rule in rules] == [{}]


def test_a_roles_patch_ends_by_its_condition_and_on_its_date(cluster, api, unique, namespace, tmp_path):
    agent = api.apply(daemon_set("agent", namespace, [{"name": "app", "image": "app:1.4"}]))
    hotfix = {"patch_name": unique, "namespace": namespace, "name": "agent", "image": "ours:1"}
    hotfix.update(force_from=["vendor"], wait=False)

    def only_while(prefix):
        return [{"path": "/spec/template/spec/containers/name=app/image", "prefix": prefix}]

    calls = {
        "wanted": [role("daemon_set", **hotfix, only_while=only_while("app:1."), expires="2999-01-01")],
        "inactive": [role("daemon_set", **hotfix, only_while=only_while("app:2."))],
        "again": [role("daemon_set", **hotfix)],
        "expired": [role("daemon_set", **hotfix, expires="2001-01-01")],
    }
    steps, output = run_steps(cluster, tmp_path, calls, {"agent": api.path(agent)})

    images = [pod_of(steps[name].objects["agent"])["containers"][0]["image"] for name in calls]
    assert images == ["ours:1", "app:1.4", "ours:1", "app:1.4"]
    assert record(steps["wanted"].objects["agent"], unique)["expires"] == "2999-01-01"
    assert "expired on 2001-01-01" in " ".join(output.split())
