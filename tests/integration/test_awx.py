"""Do what AWX 24.6.1 does: sync the project, then launch each job template through ansible-runner."""

import json
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from importlib.metadata import version

import pytest
import yaml

from plugins.plugin_utils._roles.answers import answer_name
from plugins.plugin_utils._roles.reading import ROLES, options
from tests.integration.roles.objects import daemon_set, gpu, pod_of, resource_slice, runtime_class, settled
from tests.support import dra
from tests.support.awx import JOB_VARIABLES
from tests.support.collection import ROOT, environment
from tests.support.objects import record
from tests.support.playbooks import examples
from tests.support.sets import kubeadm_add_ons, write_kubeconfig

EXPORT = yaml.safe_load((ROOT / "awx/job_templates.yml").read_text())
TEMPLATES = {
    entry["playbook"].removeprefix("playbooks/").removesuffix(".yml"): entry for entry in EXPORT["job_templates"]
}
ANSWER_TYPES = {"text": str, "textarea": str, "multiplechoice": str, "integer": int}


class UnsafeDumper(yaml.SafeDumper):
    """AWX marks every text that a user typed, keys included."""


UnsafeDumper.add_representer(str, lambda dumper, text: dumper.represent_scalar("!unsafe", text))


@dataclass
class Job:
    output: str
    changed: bool
    artifacts: dict


def questions(playbook):
    return {question["variable"]: question for question in TEMPLATES[playbook]["related"]["survey_spec"]["spec"]}


def run(*command, **keywords):
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False, **keywords)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def synced(tmp_path_factory):
    """The collection as an image or a project sync installs it. The jobs see no other copy of it."""
    folder = tmp_path_factory.mktemp("requirements_collections")
    command = ["ansible-galaxy", "collection", "install", "-r", ROOT / "collections/requirements.yml"]
    run(*command, cwd=ROOT, env=environment(ANSIBLE_COLLECTIONS_PATH=folder))
    return folder


@pytest.fixture
def launch(cluster, synced, tmp_path_factory):
    def start(playbook, blank="", check=False, verify=True, fails=False, kubeconfig=None, **answers):
        asked = questions(playbook)
        assert set(answers) <= set(asked)
        # AWX refuses a launch through its API that leaves out a required question, even one with a default.
        assert {name for name, question in asked.items() if question["required"]} <= set(answers)
        extra = {name: question.get("default", blank) for name, question in asked.items()}
        extra = {name: value for name, value in {**extra, **answers}.items() if value is not ...}
        extra.update(JOB_VARIABLES)
        credential = {"K8S_AUTH_HOST": cluster.url, "K8S_AUTH_API_KEY": cluster.tokens["admin"]}
        credential.update(K8S_AUTH_VERIFY_SSL=verify, **({"K8S_AUTH_SSL_CA_CERT": cluster.ca_file} if verify else {}))
        if kubeconfig:
            (variable,) = EXPORT["credential_types"][0]["injectors"]["env"]
            credential = {variable: kubeconfig}

        job = tmp_path_factory.mktemp("job")
        (job / "env").mkdir()
        (job / "env/extravars").write_text(yaml.dump(extra, Dumper=UnsafeDumper))
        (job / "env/cmdline").write_text("-vvv --diff" + " --check" * check)
        (job / "inventory").mkdir()
        (job / "inventory/hosts").write_text(json.dumps({"all": {"hosts": {}}}))
        shutil.copytree(ROOT / "playbooks", job / "project/playbooks")
        shutil.copytree(ROOT / "examples", job / "project/examples")
        done = subprocess.run(
            ["ansible-runner", "run", job, "--playbook", TEMPLATES[playbook]["playbook"], "--ident", "1"],
            env=environment(ANSIBLE_COLLECTIONS_PATH=synced, ANSIBLE_NOCOLOR=1, **credential),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        assert (done.returncode != 0) == fails, done.stdout + done.stderr
        texts = [path.read_text() for path in (job / "artifacts/1/job_events").iterdir()]
        assert not any(cluster.tokens["admin"] in text for text in texts)
        (stats,) = (event["event_data"] for event in map(json.loads, texts) if event["event"] == "playbook_on_stats")
        return Job(done.stdout, bool(stats["changed"]), stats["artifact_data"])

    return start


@pytest.mark.parametrize("playbook", TEMPLATES)
def test_a_template_keeps_the_rules_of_awx(playbook):
    template, survey = TEMPLATES[playbook], TEMPLATES[playbook]["related"]["survey_spec"]
    organization = EXPORT["inventory"][0]["organization"]
    assert template["natural_key"] == {"type": "job_template", "name": template["name"], "organization": organization}
    assert template["inventory"] == EXPORT["inventory"][0]["natural_key"]
    assert (ROOT / template["playbook"]).exists()
    assert all(isinstance(survey[field], str) for field in ("name", "description"))
    assert len(questions(playbook)) == len(survey["spec"]) > 0
    for question in survey["spec"]:
        assert isinstance(question["question_name"], str)
        assert isinstance(question["required"], bool)
        assert not (question["required"] and "default" in question)
        assert question.get("max") != 0
        assert "default" not in question or isinstance(question["default"], ANSWER_TYPES[question["type"]])
        assert question["type"] != "multiplechoice" or question["default"] in question["choices"]


@pytest.mark.parametrize("role", ROLES)
def test_a_survey_asks_for_each_variable_and_offers_check_mode_and_undo(role):
    asked = questions(role)
    wanted = {
        answer_name(name): option for name, option in options(role).items() if name not in ("kubeconfig", "context")
    }
    assert set(asked) == set(wanted)
    for name, option in wanted.items():
        assert str(asked[name].get("default")).lower() == str(option.get("default")).lower()
    assert asked["patch_name"]["required"]
    assert asked["state"]["choices"] == ["present", "absent", "released"]
    assert TEMPLATES[role]["ask_job_type_on_launch"]


def test_a_project_sync_installs_the_collection_only_on_the_releases_that_the_manual_names(tmp_path):
    """AWX names the folder only by the variable's old spelling."""
    env = environment(HOME=tmp_path / "home", ANSIBLE_COLLECTIONS_PATHS=tmp_path / "synced")
    del env["ANSIBLE_COLLECTIONS_PATH"]
    run("ansible-galaxy", "collection", "install", "-r", "collections/requirements.yml", cwd=ROOT, env=env)
    release = tuple(map(int, version("ansible-core").split(".")[:2]))
    assert (tmp_path / "synced/ansible_collections/patchwork/kube").exists() == (release < (2, 19))


def test_a_daemon_set_is_previewed_patched_and_restored(launch, api, namespace):
    original = api.apply(daemon_set("agent", namespace, [{"name": "agent", "image": "agent:1", "command": ["agent"]}]))
    target = {"patch_name": "tune", "target_namespace": namespace, "target_name": "agent", "wait": "false"}
    answers = {
        "image": "agent:2",
        "container_args": "--v=4\r\n--gates=A=true,B=true\r\n",
        "force_from": "helm\r\nvendor",
        "reason": "{{ 7 * 7 }}",
        "env": 'PORT: "8080"\r\nTEXT: "{{ 7 * 7 }}"\r\n',
        "tolerations": '[{"key": "gpu", "operator": "Exists"}]',
        "force_conflicts": "true",
        "only_while": '- path: /spec/template/spec/containers/name=agent/image\r\n  value: "agent:1"\r\n',
        "expires": "2099-03-01",
    }
    preview = launch("daemon_set", check=True, **target, **answers)
    assert preview.changed
    assert "agent:2" in preview.output
    assert api.get(original) == original

    assert launch("daemon_set", blank=None, **target, **answers).changed
    pod = pod_of(api.get(original))
    assert pod["containers"][0]["env"] == [{"name": "PORT", "value": "8080"}, {"name": "TEXT", "value": "{{ 7 * 7 }}"}]
    assert (pod["containers"][0]["image"], len(pod["tolerations"])) == ("agent:2", 2)
    assert pod["containers"][0]["args"] == ["--v=4", "--gates=A=true,B=true"]
    kept = record(api.get(original), "tune")
    assert (kept["reason"], kept["expires"], len(kept["onlyWhile"])) == ("{{ 7 * 7 }}", "2099-03-01", 1)

    assert launch("daemon_set", blank=..., state="absent", **target).changed
    assert settled(api.get(original)) == settled(original)


def test_a_runtime_class_is_made_and_deleted_with_a_credential_that_has_no_ca(launch, api, unique):
    target = {"patch_name": "make", "target_name": unique, "verify": False}
    launch("runtime_class", **target, handler="runsc", overhead="{cpu: 250m}")
    assert api.get(runtime_class(unique))["overhead"] == {"podFixed": {"cpu": "250m"}}
    launch("runtime_class", **target, state="absent")
    assert api.get(runtime_class(unique)) is None


def test_a_taint_shows_in_the_reports_artifact_and_a_blank_node_taints_nothing(launch, api, unique):
    driver = f"{unique}.example.com"
    published = api.create(resource_slice(unique, driver, "node-a", [gpu("gpu-0"), gpu("gpu-1")]))
    taint = {"patch_name": unique, "driver": driver, "taints": "- key: example.com/repair\n  device: gpu-0"}

    refused = launch("resource_slice", fails=True, **taint)
    assert "driver with pool_name or node_name" in refused.output
    assert not refused.changed
    launch("resource_slice", **taint, node_name="node-a")
    summary = launch("pool_report", driver=driver).artifacts["dra_pool_summary"]
    assert (summary["unavailable_devices"], summary["available_devices"]) == (1, 1)
    assert (summary["drivers"][0]["driver"], summary["namespaces"]) == (driver, [])

    api.delete(published)
    assert launch("resource_slice", **taint, node_name="node-a", state="absent").changed
    assert unique not in json.dumps(api.list("resource.k8s.io/v1alpha3", "DeviceTaintRule"))


def test_the_reports_survey_counts_a_device_plugin(launch, api, unique):
    resource = f"example.com/{unique}"
    cordoned = api.create(dra.node(unique, offers={resource: 8}, unschedulable=True))

    job = launch("pool_report", driver=resource, extended_resources=f"{resource}, ", schedulable_only="true")

    api.delete(cordoned)
    assert [job.artifacts["dra_pool_summary"][f"{state}_devices"] for state in ("total", "unavailable")] == [8, 8]


def test_the_scheduled_check_fails_on_drift_and_a_kubeconfig_reaches_several_contexts(launch, cluster, api, tmp_path):
    (schedule,) = TEMPLATES["patch_set"]["related"]["schedules"]
    assert schedule["natural_key"]["unified_job_template"] == TEMPLATES["patch_set"]["natural_key"]
    add_ons = [api.apply(manifest, "kubeadm") for manifest in kubeadm_add_ons()]
    fleet = write_kubeconfig(
        tmp_path / "fleet", {"a": cluster.config(), "b": cluster.config({"token": cluster.tokens["user"]})}
    )

    (tmp_path / "lab").mkdir()
    (tmp_path / "lab/pod-security.yml").write_text("state: absent")
    answers = {**schedule["extra_data"], "overlays": f"{tmp_path}/lab\r\n"}

    checked = launch("patch_set", check=schedule["job_type"] == "check", fails=True, **answers)
    listed = launch("patch_report", kubeconfig=fleet, contexts="a\r\nb\r\n", fails=True)

    assert [api.get(obj) for obj in add_ons] == add_ons
    for obj in add_ons:
        api.delete(obj)
    summary = checked.artifacts["patch_summary"]
    assert (summary["drifted"], summary["failed"]) == ([cluster.url], [])
    assert [patch["status"] for patch in summary["clusters"][0]["patches"]] == ["missing"] * 3
    rows = listed.artifacts["patch_summary"]["clusters"]
    assert [(row["name"], row["state"] == "not read") for row in rows] == [("a", False), ("b", True)]


@pytest.mark.tooling
def test_ansible_builder_makes_a_context_that_installs_the_collection_and_its_libraries(tmp_path):
    (line,) = (text for text in examples("docs/awx.md", "sh") if text.startswith("ansible-builder"))
    definition = shlex.split(line)[3]
    run(
        "ansible-builder",
        "create",
        "--file",
        definition,
        "--context",
        tmp_path / "context",
        cwd=ROOT,
        env=environment(),
    )

    # The two steps of the Containerfile that need no container.
    build, installed = tmp_path / "context/_build", tmp_path / "installed"
    env = environment(ANSIBLE_COLLECTIONS_PATH=installed)
    run("ansible-galaxy", "collection", "install", "-r", "requirements.yml", cwd=build, env=env)
    needs = run("ansible-builder", "introspect", installed, "--user-pip", build / "requirements.txt", env=env)
    assert all(library in needs for library in ("kubernetes>=", "jsonpatch>=", "PySocks>=", "cel-expr-python"))
    assert (installed / "ansible_collections/patchwork/kube/roles/daemon_set/meta/argument_specs.yml").exists()
