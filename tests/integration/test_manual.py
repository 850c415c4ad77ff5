"""The examples of the README, of the pages on patching, and of the two patch modules, run as they are written."""

import importlib
import json
import re
import threading

import pytest
import yaml

from plugins.module_utils._tasks.k8s_ssa_patch import TASK
from tests.support import objects
from tests.support.add_ons import COREFILE, KUBE_PROXY
from tests.support.collection import ROOT
from tests.support.control_plane import ControlPlane
from tests.support.objects import state
from tests.support.playbooks import examples
from tests.support.tasks import run_task


@pytest.fixture(scope="module")
def cluster():
    """Of its own, because an example undoes every patch on the cluster."""
    with ControlPlane() as started:
        node = objects.node("node-a")
        node["metadata"]["labels"]["nvidia.com/gpu.present"] = "true"
        started.api.create(node)
        started.api.create(objects.simple("Secret", "kube-system", "registry"))
        yield started


def installed(api, kind, name, container):
    manifest = objects.workload("kube-system", name, kind)
    objects.app_of(manifest).update(container)
    yield api.apply(manifest)
    api.delete(manifest)


@pytest.fixture
def log_agent(api):
    yield from installed(
        api, "DaemonSet", "fluent-bit", {"name": "fluent-bit", "env": [{"name": "DEBUG", "value": "1"}]}
    )


@pytest.fixture
def metrics_server(api):
    yield from installed(api, "Deployment", "metrics-server", {"name": "server"})


@pytest.fixture
def add_ons(api):
    """What else the examples patch. The Service has its address as soon as it is a load balancer."""
    files = {"kube-proxy": {"config.conf": KUBE_PROXY}, "coredns": {"Corefile": COREFILE}}
    made = [api.apply(objects.simple("ConfigMap", "kube-system", name, data=files[name]), "kubeadm") for name in files]
    made.append(api.create(objects.simple("ServiceAccount", "default", "default")))
    service = api.apply(objects.simple("Service", "default", "web", spec={"ports": [{"port": 80}]}))
    finished = threading.Event()

    def provision():
        while not finished.wait(0.2):
            if api.get(service)["spec"]["type"] == "LoadBalancer":
                api.set_status(service, {"loadBalancer": {"ingress": [{"ip": "192.0.2.7"}]}})
                return

    provider = threading.Thread(target=provision)
    provider.start()
    yield made
    finished.set()
    provider.join()
    for obj in (*made, service):
        api.delete(obj)


def module_examples(name):
    return importlib.import_module(f"plugins.modules.{name}").EXAMPLES


def test_the_readme(cluster, api, play):
    """The table below the hotfix has the chart's images in order, each with the one that runs."""
    rows = re.findall(r"^\| `(vendor/.*)` \| `(.*)` \|$", (ROOT / "README.md").read_text(), re.MULTILINE)
    first, *upgrades = (objects.workload("kube-system", image=asked) for asked, _running in rows)
    api.apply(first, "helm")
    play("".join(examples("README.md")))
    stored = [api.get(first), *(api.apply(upgrade, "helm") for upgrade in upgrades)]
    run_task(TASK, cluster, patch_name="hotfix", state="absent", **objects.target(first))
    api.delete(first)
    assert [objects.app_of(each)["image"] for each in stored] == [running for _asked, running in rows]
    assert len(rows) == 3


def test_the_modules(api, play, log_agent, metrics_server, add_ons):
    ran = play(module_examples("k8s_ssa_patch") + module_examples("k8s_ssa_info"))
    assert [entry["result"]["changed"] for entry in ran.results] == [*[True] * 9, False, False, True]
    assert [state(api.get(obj)) for obj in add_ons] == list(map(state, add_ons))
    assert [state(api.get(obj)) for obj in (log_agent, metrics_server)] == [state(log_agent), state(metrics_server)]


@pytest.mark.usefixtures("add_ons")
def test_the_pages_on_patching(cluster, api, play, log_agent):
    api.set_status(objects.node("node-a"), {"conditions": [{"type": "Ready", "status": "True"}]})
    pages = ("connection", "patching", "targets", "waiting", "ownership")
    text = "".join(block for page in pages for block in examples(f"docs/{page}.md"))
    ran = play(text, vars={"cluster_file": cluster.kubeconfig, "registry_token": "example"})
    assert len(ran.results) == len(yaml.safe_load(text))
    patches = [entry["result"] for entry in ran.results if "field_manager" in entry["result"]]
    assert all(result["changed"] for result in patches)
    assert ran["Show its address"]["msg"] == "192.0.2.7"
    changes, (patch,) = (
        list(map(json.loads, examples(f"docs/{page}.md", "json"))) for page in ("patching", "ownership")
    )
    tasks = ("Add an argument and a node selector", "Append an argument")
    assert [ran[task]["objects"][0]["changes"] for task in tasks] == changes
    assert ran["See who owns what on the log agent"]["objects"][0]["patches"][-1].items() >= patch.items()
    assert state(api.get(log_agent)) == state(log_agent)


def test_the_record_on_its_page_is_the_one_that_is_written(play, api):
    (shown,) = (yaml.safe_load(block) for block in examples("docs/record.md", "json"))
    settings = api.apply(objects.simple("ConfigMap", "default", data={"level": "info"}))
    options = {**objects.target(settings), "definition": {"data": {"level": "debug"}}, "force_conflicts": True}
    play([{"patchwork.kube.k8s_ssa_patch": {"patch_name": "p", **options}}])
    written = objects.record(api.get(settings), "p")
    assert ({**written, "at": shown["at"], "seen": shown["seen"]}, written["seen"].keys()) == (
        shown,
        shown["seen"].keys(),
    )


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / file if file else page
        assert linked.exists()
        assert not anchor or anchor in anchors(linked), f"{file}#{anchor}"
    assert page.name == "README.md" or f"(docs/{page.name})" in (ROOT / "README.md").read_text()
