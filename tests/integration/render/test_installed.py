"""The project as pip installs it: the command, the collection, and the post-renderer of real Helm 3 and 4."""

import json
import os
import re
import shutil
import subprocess
import zipfile

import pytest
import yaml

from plugins.modules.k8s_ssa_render import EXAMPLES
from tests.support import objects, programs, wheel
from tests.support.collection import ROOT, environment
from tests.support.command import as_yaml, write_set
from tests.support.objects import CONTAINER, app_of, container, workload
from tests.support.playbooks import examples, run_tasks

VERSION = yaml.safe_load((ROOT / "galaxy.yml").read_text())["version"]
ARGUMENTS = {"definition": container(args=["--two=2"]), "merge": [{"path": f"{CONTAINER}/args", "by": ["flag"]}]}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """It is built in the checkout itself, with its virtualenv and caches in place."""
    return wheel.built(ROOT, tmp_path_factory.mktemp("wheel"))


@pytest.fixture(scope="module")
def from_wheel(built, tmp_path_factory):
    return wheel.installed(built, tmp_path_factory.mktemp("venv"))


@pytest.fixture
def from_git(tmp_path):
    clone = tmp_path / "clone"
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "__pycache__", "build", "tests"))
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "--message=Test"]):
        subprocess.run(["git", *arguments], cwd=clone, env=environment(), capture_output=True, check=True)
    return wheel.installed(f"git+file://{clone}", tmp_path / "venv")


def shell(installed, folder, *command, stdin="", **variables):
    """Run a command for which only pip's installation has the collection."""
    path = os.pathsep.join([*variables.pop("path", ()), str(installed), os.environ["PATH"]])
    env = environment(PATH=path, ANSIBLE_COLLECTIONS_PATH=folder / "none", **variables)
    return subprocess.run(command, input=stdin, cwd=folder, env=env, capture_output=True, text=True, check=False)


def test_the_wheel_has_the_collection_and_its_facts(built):
    with zipfile.ZipFile(built) as archive:
        names = {name.removeprefix("ansible_collections/patchwork/kube/") for name in archive.namelist()}
        metadata = archive.read(f"patchwork_kube-{VERSION}.dist-info/METADATA").decode()
    files = (path for folder in ("meta", "playbooks", "plugins", "roles") for path in (ROOT / folder).rglob("*"))
    assert {str(path.relative_to(ROOT)) for path in files if path.is_file() and path.suffix != ".pyc"} <= names
    assert [name for name in names if name.startswith(("tests", ".")) or name.endswith(".pyc")] == []
    required = {line.lower() for line in (ROOT / "requirements.txt").read_text().splitlines()}
    others = set(re.findall(r"^Requires-Dist: (.*)", metadata, re.MULTILINE)) ^ required
    assert others == {"ansible-core>=2.16.0", "cel-expr-python; extra == 'cel'"}


@pytest.mark.parametrize("source", ["from_wheel", "from_git"])
def test_an_installation_runs_the_command_and_a_playbook(request, cluster, api, namespace, tmp_path, source):
    installed, settings = request.getfixturevalue(source), objects.simple("ConfigMap", namespace)
    write_set(
        tmp_path / "patches", **{namespace: {**objects.target(settings), "definition": {"data": {"from": source}}}}
    )
    assert shell(installed, tmp_path, "patchwork", "--version").stdout == f"patchwork {VERSION}\n"
    rendered = shell(installed, tmp_path, "patchwork", "render", "patches", stdin=as_yaml(settings))
    assert yaml.safe_load(rendered.stdout)["data"] == {"from": source}

    api.create(settings)
    playbook = ["python", "-m", "ansible", "playbook", "patchwork.kube.patch_set", "-e"]
    answers = f"set_name={namespace} inventory_namespace={namespace} src=patches kubeconfig={cluster.kubeconfig}"
    ran = shell(installed, tmp_path, *playbook, answers)
    api.delete(objects.simple("ConfigMap", namespace, f"patchwork-set-{namespace}"))
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert api.get(settings)["data"] == {"from": source}


def test_help_and_bad_usage(from_wheel, tmp_path):
    helped = shell(from_wheel, tmp_path, "patchwork", "--help")
    assert (helped.returncode, re.findall(r"^    (\w+) ", helped.stdout, re.MULTILINE)) == (
        0,
        ["render", "check", "schema"],
    )
    for arguments in ([], ["render"], ["check", "a", "--format=xml"]):
        done = shell(from_wheel, tmp_path, "patchwork", *arguments)
        assert (done.returncode, done.stdout, done.stderr.split()[0]) == (2, "", "usage:")


@pytest.mark.parametrize("release", ["3.19", "4.2"])
def test_helm_installs_and_upgrades_through_it(from_wheel, cluster, api, namespace, tmp_path, release):
    """The commands are those of the manual."""
    agent, hook = workload(namespace), objects.simple("ConfigMap", namespace, "hook")
    hook["metadata"]["annotations"] = {"helm.sh/hook": "pre-install"}
    template = workload(None, image="vendor/agent:{{ .Values.tag }}")
    settings = objects.simple("ConfigMap", None, data={"config": "level: info # or debug\ntag: {{ .Values.tag }}\n"})
    write_set(tmp_path / "chart/templates", agent=template, hook=hook, empty="# {{ .Values.tag }}\n")
    (tmp_path / "chart/templates/settings.json").write_text(json.dumps(settings))
    (tmp_path / "chart/Chart.yaml").write_text("{apiVersion: v2, name: agent, version: 1.0.0}")
    (tmp_path / "helm").symlink_to(ROOT / "helm")
    level = {
        "definition": {"data": {"config": {"level": "debug"}}},
        "merge": [{"path": "/data/config", "format": "yaml"}],
    }
    write_set(
        tmp_path / "patches",
        flags={**objects.target(agent), **ARGUMENTS, "remove": [f"{CONTAINER}/env/name=S"]},
        level={"kind": "ConfigMap", "name": "settings", **level, "restart": [{"kind": "DaemonSet", "name": "agent"}]},
        mirror={"kind": "DaemonSet", "all_objects": True, "images": [{"from": "docker.io", "to": "mirror.example"}]},
    )
    section = (ROOT / "docs/helm.md").read_text().partition(f"## Helm {release[0]}\n")[2].partition("\n## ")[0]
    *setup, upgrade = re.findall(r"```sh\n(.*?)\n```", section.replace("shop", namespace), re.DOTALL)

    def helm(script):
        path = [str(programs.install(f"helm-{release}", f"kubernetes-helm={release}"))]
        homes = {f"HELM_{name}_HOME": tmp_path / "home" for name in ("CACHE", "CONFIG", "DATA")}
        return shell(from_wheel, tmp_path, "sh", "-ec", script, path=path, KUBECONFIG=cluster.kubeconfig, **homes)

    checksums = set()
    for tag, script in ((1, "\n".join([*setup, upgrade])), (2, upgrade)):
        done = helm(f"{script} --set tag={tag}")
        assert done.returncode == 0, done.stderr
        stored = api.get(agent)
        assert app_of(stored)["image"] == f"mirror.example/vendor/agent:{tag}"
        assert (app_of(stored)["args"], len(app_of(stored)["env"])) == (["--one", "--two=2"], 2)
        assert [entry["manager"] for entry in stored["metadata"]["managedFields"]] == ["helm"]
        assert api.get(objects.simple("ConfigMap", namespace))["data"] == {
            "config": f"level: debug # or debug\ntag: {tag}\n"
        }
        checksums.add(stored["spec"]["template"]["metadata"]["annotations"]["restart.patchwork.kube/level"])
    assert (len(checksums), bool(api.get(hook))) == (2, True)

    write_set(tmp_path / "patches", renamed={**objects.target(agent), "definition": container("old", stdin=True)})
    refused = helm(f"{upgrade} --set tag=3")
    assert (refused.returncode, api.get(agent)) == (1, stored)
    assert ("The containers are: app, sidecar" in refused.stderr) == (release < "4"), refused.stderr


def test_the_manuals_examples(from_wheel, tmp_path):
    """A file is named in its first line, and each `console` block has a command and all that it prints."""
    for page in ("docs/render.md", "docs/check.md"):
        for text in examples(page):
            if named := re.match(r"# (\S+\.ya?ml)\n", text):
                (tmp_path / named[1]).parent.mkdir(exist_ok=True, parents=True)
                (tmp_path / named[1]).write_text(text[named.end() :])
        for command, _newline, shown in (block.partition("\n") for block in examples(page, "console")):
            assert shell(from_wheel, tmp_path, "sh", "-c", f"{command[2:]} 2>&1").stdout == shown


def test_the_module(tmp_path):
    agent, secret = workload(None), objects.simple("Secret", "shop", stringData={"a": "{{ 'hunter' ~ 2 }}"})
    write_set(
        tmp_path / "patches",
        flags={"kind": "ds", "name": "agent", **ARGUMENTS},
        gone={"kind": "Job", "name": "a", "remove": ["/spec/suspend"]},
    )
    write_set(tmp_path / "prod", gone={"state": "absent"})
    (tmp_path / "raw.yaml").write_text(as_yaml(objects.simple("ConfigMap", "shop", data={"a": "{{ 1 + 1 }}"})))
    given = {"src": "patches", "namespace": "shop", "manifests": [agent, "{{ lookup('file', 'raw.yaml') }}"]}
    tasks = [
        *yaml.safe_load(EXAMPLES),
        {"name": "overlaid", "patchwork.kube.k8s_ssa_render": {**given, "overlays": ["prod"]}, "register": "overlaid"},
        {"name": "text", "ansible.builtin.debug": {"msg": "{{ overlaid.objects[1].data }}"}},
        {"name": "missing", "patchwork.kube.k8s_ssa_render": given, "ignore_errors": True},
        {"patchwork.kube.k8s_ssa_render": {**given, "manifests": secret, "ignore_missing": True}, "register": "hidden"},
        {"ansible.builtin.assert": {"that": "hidden.objects[0].stringData.a == 'hunter' ~ 2"}},
    ]
    ran = run_tasks(tmp_path, tasks, "--check", "-vvv")
    assert ran.results[0]["result"]["objects"][0]["data"] == {"level": "debug", "port": "80"}
    assert app_of(ran["overlaid"]["objects"][0])["args"] == ["--one", "--two=2"]
    flags = {"patch_name": "flags", "file": "patches/flags.yml", "status": "intact", "failed": False, "msg": ""}
    assert ran["overlaid"]["patches"] == [{**flags, "objects": ["DaemonSet shop/agent"]}]
    assert ran["text"]["msg"] == {"a": "{{ 1 + 1 }}"}
    assert (ran["missing"]["objects"], [each["status"] for each in ran["missing"]["patches"]]) == (
        [],
        ["intact", "failed"],
    )
    assert "the option ignore_missing" in ran["missing"]["msg"]
    assert (ran.changed, "hunter2" in ran.output) == (False, False)
