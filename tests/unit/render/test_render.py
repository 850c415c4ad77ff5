"""Which manifests a patch reaches, and when `render` fails. Random sets compare the results with a real server's."""

import json

import pytest
from ansible.parsing.vault import VaultLib, VaultSecret

from tests.support import objects
from tests.support.command import in_a_process, write_set
from tests.support.gadgets import GADGETS, gadget
from tests.support.objects import CONTAINER, app_of, container, labels, pod_of, workload

AGENT = {"kind": "DaemonSet", "namespace": "shop", "name": "agent"}
MARK = {"definition": labels(seen="yes")}
MIRROR = {"kinds": ["ds", "Deployment", "DaemonSet"], "all_objects": True, "all_namespaces": True}
MIRROR["images"] = [{"from": "docker.io", "to": "mirror.example"}]


def unplaced(obj):
    return {**obj, "metadata": {key: value for key, value in obj["metadata"].items() if key != "namespace"}}


def namespace(name, **given):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": given}}


def marked(done):
    return [each["metadata"]["name"] for each in done.objects if "seen" in each["metadata"].get("labels", ())]


def refusal(done):
    assert (done.code, done.stdout) == (1, ""), done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("target", "names"),
    [
        ({"kind": "daemonsets.apps", "name": "a"}, "a"),
        ({"kind": "DaemonSetPatch", "namespace": "other", "all_objects": True}, "c"),
        ({"kind": "ds", "all_namespaces": True, "label_selectors": ["app in (b,c)"]}, "bc"),
        ({"kind": "ds", "all_namespaces": True, "field_selectors": ["metadata.namespace=shop"]}, "ab"),
        ({"kinds": ["ds", "Secret", "Job"], "all_objects": True}, "abs"),
        ({"kind": "Secret", "field_selectors": ["type=Opaque"]}, "s"),
        ({"kind": "ds", "all_objects": True, "namespace_selectors": ["mirror=yes"]}, "c"),
        ({"kind": "ds", "all_objects": True, "namespace_selectors": ["kubernetes.io/metadata.name=shop"]}, "ab"),
        ({"kind": "ns", "namespace": "ignored", "name": "other"}, ["other"]),
        ({"kind": "gadgets", "name": "g"}, "g"),
        ({"api_version": "apps/v1beta2", "kind": "DaemonSet", "name": "b"}, "b"),
    ],
)
def test_targets(render, target, names):
    given = [unplaced(workload("", "a")), workload("shop", "b"), workload("other", "c"), gadget("shop", "g")]
    given += [objects.simple("Secret", "shop", "s"), namespace("other", mirror="yes")]
    done = render(given, "-n", "shop", "--namespaces", write_set("known", shop=namespace("shop")), p={**target, **MARK})
    assert marked(done) == list(names)
    assert "namespace" not in done.objects[0]["metadata"]


@pytest.mark.parametrize(
    ("target", "said"),
    [
        (
            {**AGENT, "name": "agnet"},
            "patches/p.yml, line 1: The input has no DaemonSet agnet in shop. It has shop/agent.",
        ),
        ({**AGENT, "name": None, "label_selectors": ["app=other"]}, "no DaemonSet that matches app=other in shop"),
        ({**AGENT, "kind": "Certificate"}, "no Certificate agent"),
        ({**AGENT, "name": "new", "if_missing": "create"}, "no DaemonSet new"),
    ],
)
def test_a_missing_target_fails_unless_that_is_accepted(render, target, said):
    given = [workload("shop")]
    assert said in refusal(render(given, p={**target, **MARK}))
    assert render(given, "--ignore-missing").objects == given
    assert render(given, p={**target, **MARK, "if_missing": "skip"}).objects == given


@pytest.mark.parametrize(
    ("given", "target", "way_out"),
    [
        (unplaced(workload("")), AGENT, ["--namespace", "shop"]),
        (workload("shop"), {**AGENT, "namespace": None}, ["--namespace", "shop"]),
        (workload("shop"), {**AGENT, "namespace": None, "namespace_selectors": ["!a"]}, ["--namespaces", "known"]),
    ],
)
def test_a_namespace_is_never_guessed(render, given, target, way_out):
    write_set("known", shop=namespace("shop"))
    assert way_out[0] in refusal(render([given], "--ignore-missing", p={**target, **MARK}))
    assert marked(render([given], *way_out)) == ["agent"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"definition": container("ap", env=[{"name": "A", "value": "1"}])}, "The containers are: app, sidecar."),
        ({"definition": container("ap", image="ours:1")}, "list it in adds"),
        ({"definition": container(imagePullPolcy="Never")}, "line 10: There is no field"),
        ({"remove": ["/spec/templat"]}, "Did you mean template?"),
        ({"json_patch": [{"op": "test", "path": "/kind", "value": "Job"}]}, "has another value"),
        ({**MARK, "kind": "DeamonSet", "if_missing": "skip"}, "Did you mean DaemonSet of apps/v1?"),
        ({**MARK, "api_version": "apps/v2"}, "Write it for apps/v1"),
        ({**MARK, "label_selector": "a"}, "Did you mean label_selectors?"),
        ({**MARK, "restart": [{"kind": "ds", "name": "agent"}]}, "restart is for a patch of a ConfigMap"),
    ],
)
def test_a_patch_that_cannot_act_fails(render, options, said):
    assert said in refusal(render([workload("shop")], p={**AGENT, **options}))


def test_patches_that_undo_each_other_fail(render):
    one, other = ({**AGENT, "definition": labels(tier=value)} for value in "ab")
    assert "The patch a wants something else in /metadata/labels/tier" in refusal(
        render([workload("shop")], a=one, b=other)
    )
    assert "gets the patch b twice" in refusal(render([workload("shop")], b=[one, one]))


def test_a_flag_that_a_later_patch_overrides_is_stale(render):
    given = workload("shop")
    app_of(given)["command"] = ["agent"]
    one, other = (
        {
            **AGENT,
            "definition": container(**{field: [f"--v={field}"]}),
            "merge": [{"path": f"{CONTAINER}/{field}", "by": ["flag"]}],
        }
        for field in ("command", "args")
    )
    assert "A later entry of the same name overrides" in refusal(render([given], a=one, b=other))


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({**MARK, "expires": "2020-01-01"}, "expired on 2020-01-01"),
        ({**MARK, "state": "absent"}, "its state is absent"),
        ({"definition": {"status": {"numberReady": 1}}, "subresource": "status"}, "cannot set a status"),
        ({**MARK, "only_while": [{"path": f"{CONTAINER}/image", "prefix": "vendor/agent:2"}]}, ""),
    ],
)
def test_a_patch_that_is_not_wanted_is_left_out(render, options, said):
    done = render([workload("shop")], p={**AGENT, **options})
    assert (done.objects, bool(done.stderr)) == ([workload("shop")], bool(said))
    assert said in done.stderr


def test_what_needs_a_cluster_is_ignored(render):
    operations = [{"op": "add", "path": "/metadata/labels/seen", "value": "yes"}]
    done = render(
        [workload("shop")], p={**AGENT, "json_patch": operations, "enforce": True, "wait": True, "force_from": ["a"]}
    )
    assert (marked(done), done.stderr) == (["agent"], "")
    assert "patchwork" not in done.stdout


@pytest.mark.parametrize("name", ["first", "second"])
def test_images_leave_another_patchs_image_alone_and_conditions_see_the_owners(render, name):
    hotfix = {
        **AGENT,
        "definition": container(image="fixed:1"),
        "only_while": [{"path": f"{CONTAINER}/image", "value": "vendor/agent:1"}],
    }
    (result,) = render([workload("shop")], mirror=MIRROR, **{name: hotfix}).objects
    assert [each["image"] for each in pod_of(result)["containers"]] == ["fixed:1", "mirror.example/vendor/sidecar:1"]


def test_restart_follows_the_data(render):
    def checksum(theirs, has_workload=True):
        given = [objects.simple("ConfigMap", "shop", data=theirs), *[workload("shop")] * has_workload]
        patch = {
            **objects.target(given[0]),
            "definition": {"data": {"a": "1"}},
            "restart": [{"kind": "ds", "name": "agent"}],
        }
        done = render(given, p=patch)
        return done.objects[1]["spec"]["template"]["metadata"].get("annotations") if has_workload else done

    assert checksum({"b": "1"}) == checksum({"b": "1"}) != checksum({"b": "2"})
    assert list(checksum({})) == ["restart.patchwork.kube/p"]
    assert checksum({"a": "1"}) is None
    assert "no DaemonSet agent to restart" in refusal(checksum({}, has_workload=False))


def test_overlays_replace_and_take_out(render):
    write_set("prod", a={**AGENT, "definition": labels(a="prod")}, b={"state": "absent"})
    files = {name: {**AGENT, "definition": labels(**{name: "base"})} for name in "abc"}
    (result,) = render([workload("shop")], "--overlay", "prod", **files).objects
    assert result["metadata"]["labels"] == {"app": "agent", "tier": "system", "a": "prod", "c": "base"}


def test_a_list_of_unknown_type_is_refused_and_each_way_out_works(render):
    given, new = gadget("shop", parts=[{"name": "left"}]), {"name": "top"}
    patch = {**objects.target(given), "definition": {"metadata": {"finalizers": ["a/b"]}, "spec": {"parts": [new]}}}
    assert "merges the list /spec/parts or replaces it" in refusal(render([given], p=patch))
    for done in (
        render([given, GADGETS]),
        render([given], "--crds", write_set("crds", gadgets=GADGETS)),
        render([given], p={**patch, "merge": [{"path": "/spec/parts", "by": ["name"]}]}),
    ):
        assert done.objects[0]["spec"] == {"parts": [{"name": "left"}, new]}
    nested = {"spec": {"parts": [{**new, "args": ["a"]}]}}
    patch.update(definition=nested, merge=[{"path": "/spec/parts", "by": ["name"]}])
    assert "/spec/parts/name=top/args" in refusal(render([given], p=patch))


def test_a_field_of_a_later_release_is_taken_from_its_openapi_document(render, tmp_path):
    given = objects.simple("ConfigMap", "shop")
    assert "give the server's OpenAPI document" in refusal(
        render([given], p={**objects.target(given), "definition": {"zzz": 1}})
    )
    schema = {"properties": {"metadata": {}, "zzz": {"type": "integer"}}}
    schema["x-kubernetes-group-version-kind"] = [{"group": "", "version": "v1", "kind": "ConfigMap"}]
    (tmp_path / "v1.json").write_text(json.dumps({"components": {"schemas": {"io.k8s.api.core.v1.ConfigMap": schema}}}))
    assert render([given], "--crds", "v1.json").objects == [{**given, "zzz": 1}]


def test_nulls_and_defaults_neither_mislead_a_patch_nor_change(render):
    given = workload("shop")
    app_of(given).update(ports=[{"containerPort": 80, "hostIP": None}], resources=None, env=None)
    definition = container(ports=[{"containerPort": 80, "name": "web"}], env=[{"name": "N", "value": "n"}])
    patch = {**AGENT, "definition": definition, "only_while": [{"path": f"{CONTAINER}/resources", "absent": True}]}
    (result,) = render([given], p=patch).objects
    app_of(given).update(
        ports=[{"containerPort": 80, "hostIP": None, "name": "web"}], env=[{"name": "N", "value": "n"}]
    )
    assert result == given


@pytest.mark.parametrize(
    ("theirs", "ours", "policy"),
    [
        ("a:1", "a:2", None),
        ("a:1", "a", "IfNotPresent"),
        ("host:5000/a", "a@sha256:00", "Always"),
        ("a", "b:latest", None),
    ],
)
def test_a_new_image_does_not_change_the_pull_policy(render, theirs, ours, policy):
    (result,) = render([workload("shop", image=theirs)], p={**AGENT, "definition": container(image=ours)}).objects
    assert app_of(result).get("imagePullPolicy") == policy


def test_replacing_a_list_warns(render):
    assert "List it in merge" in render([workload("shop")], p={**AGENT, "definition": container(args=["--a"])}).stderr


@pytest.mark.parametrize(
    "options",
    [
        {"definition": {"stringData": {"a": "hunter2"}}},
        {"definition": {"data": {"a": "hunter2!"}}},
        {"definition": {"stringData": {"a": {"hunter2": 1}}}},
        {"definition": {"stringData": {"a": "b", "hunter2": None}}},
        {"definition": {"hunter2": "a"}},
        {"json_patch": [{"op": "test", "path": "/data/a", "value": "hunter2"}]},
        {"json_patch": [{"op": "add", "path": "/data/a", "value": {"hunter2": "a"}}]},
        {"remove": ["/data/a"], "only_while": [{"path": "/data/a", "absent": True}]},
    ],
)
def test_a_secrets_values_never_reach_stderr(run, options):
    given = objects.simple("Secret", "shop", stringData={"a": "hunter2-theirs"})
    rival = {**objects.target(given), "definition": {"stringData": {"a": "hunter2-rival"}}}
    rendered, checked = (
        run(verb, stdin=[given], p={**objects.target(given), **options}, q=rival) for verb in ("render", "check")
    )
    said = rendered.stderr + checked.stdout + checked.stderr
    assert "hunter2" not in said
    assert "aHVudGVy" not in said
    assert rendered.code == 1 or rendered.objects[0]["data"] == {"a": objects.encode("hunter2-rival")}


def test_a_vault_without_a_password_is_refused_by_name(tmp_path):
    """In processes of their own, as Ansible reads its configuration once."""
    vault = VaultLib([("default", VaultSecret(b"password"))]).encrypt
    given = objects.simple("Secret", "shop")
    whole = vault(json.dumps({**objects.target(given), "definition": {"stringData": {"a": "one"}}})).decode()
    inline = "kind: Secret\nname: settings\nnamespace: shop\n"
    inline += f"definition:\n  stringData:\n    b: !vault {json.dumps(vault('two').decode())}\n"
    folder = write_set(tmp_path / "patches", inline=inline, whole=whole)
    (tmp_path / "password").write_text("password\n")
    refused = in_a_process("check", folder)
    assert refused.code == 2
    assert "inline.yml:6: Cannot open this vault. Give its password with --vault-password-file" in refused.stdout
    assert f"Cannot open the vault {folder}/whole.yml" in refused.stdout
    for done in (
        in_a_process("render", folder, "--vault-password-file", tmp_path / "password", stdin=[given]),
        in_a_process("render", folder, stdin=[given], ANSIBLE_VAULT_PASSWORD_FILE=tmp_path / "password"),
    ):
        assert done.objects[0]["data"] == {"a": objects.encode("one"), "b": objects.encode("two")}


def test_it_loads_neither_ansibles_executor_nor_the_client(tmp_path):
    done = in_a_process(
        "render", write_set(tmp_path, p={**AGENT, **MARK}), stdin=[workload("shop")], PYTHONPROFILEIMPORTTIME=1
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert marked(done) == ["agent"]
    assert "yaml" in loaded
    assert not loaded & {"ansible.executor", "ansible.constants", "ansible.plugins", "jinja2", "kubernetes", "urllib3"}
