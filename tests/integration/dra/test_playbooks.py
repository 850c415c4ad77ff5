"""What needs Ansible itself: both paths, the lookups, the report and the examples."""

import html.parser
import importlib
import json
import re

import pytest
import yaml

from tests.support.collection import ROOT
from tests.support.dra import GPU, claim_for, device, gpus, node, pod, request, resource_slice
from tests.support.playbooks import examples, run_playbook
from tests.support.report_example import report_example

MARKUP = '<img src=x onerror="alert(1)">{{ 7 * 7 }}'
PLUGIN = "nvidia.com/gpu"
PLUGINS = [
    "modules.dra_claim_info",
    "modules.dra_fit_info",
    "modules.dra_pool_status",
    "lookup.dra_pool_status",
    "lookup.dra_pool_summary",
    "filter.pool_page",
    "filter.pool_table",
]


def show(name, expression):
    return {"name": name, "ansible.builtin.debug": {"msg": f"{{{{ {expression} }}}}"}, "ignore_errors": True}


def pools(arguments=""):
    return f"query('patchwork.kube.dra_pool_status'{', ' if arguments else ''}{arguments})"


def summary(arguments=""):
    return f"lookup('patchwork.kube.dra_pool_summary'{', ' if arguments else ''}{arguments})"


@pytest.fixture
def train_job(tmp_path):
    """The manual's file, beside the playbook and as a Windows editor saves it."""
    (tmp_path / "train-job.yml").write_text(examples("docs/fit.md")[0], encoding="utf-8-sig", newline="\r\n")


def test_both_paths_give_the_same_result(two_nodes, train_job, load, play, cluster):
    load(resource_slice("node-c", [device("gpu-0", {"model": MARKUP, "firmware": {"version": "1.2.3"}})]))
    load(node("node-a", offers={PLUGIN: 8}), node("node-c"), claim_for("one"), pod("tune-0", "one"))
    load(claim_for("odd", request("gpu", 1, f"device.attributes['{GPU}'].model == 'b2'")))
    counts, explains = "patchwork.kube.dra_pool_status", "patchwork.kube.dra_claim_info"
    selector = "device.driver in ['a', device.driver]"
    cases = {
        "count": {counts: {"devices": True, "device_class": GPU, "device_selectors": selector}},
        "timeout": {counts: {"wait_idle": True, "wait_timeout": 0, "extended_resources": f"{PLUGIN},a.io/x"}},
        "why": {explains: {"all_namespaces": True}},
        "fit": {"patchwork.kube.dra_fit_info": {"src": "train-job.yml"}},
    }
    tasks = [
        {
            "name": name,
            **call,
            "vars": {"patchwork_kube_fast_path": fast, "ansible_python_interpreter": "{{ ansible_playbook_python }}"},
            "register": name,
            "ignore_errors": True,
        }
        for name, call in cases.items()
        for fast in (True, False)
    ]

    texts = [show("text", "count.pools[2].devices[0].attributes.model"), show("message", "why.claims[0].message")]

    missing = {"name": "missing", explains: {"pod": "nobody"}, "ignore_errors": True}
    defaults = {"group/patchwork.kube.k8s": {"kubeconfig": cluster.kubeconfig}}

    outcome = play([*tasks, missing, *texts], env={"KUBECONFIG": "/nonexistent"}, module_defaults=defaults)

    keys = ("changed", "failed", "msg", "server", "source", "pool_count", "truncated", "pools", "summary")
    keys += ("drivers", "namespaces", "workloads", "claims", "fits", "placed", "nodes", "message", "not_judged")
    for name in cases:
        fast, module = ({key: result.get(key) for key in keys} for result in outcome.all(name))
        assert fast == module
    assert (outcome["count"]["summary"]["total_devices"], outcome["timeout"]["failed"]) == (7, True)
    assert [driver["available_devices"] for driver in outcome["timeout"]["drivers"]] == [5, 8]
    assert (outcome["fit"]["fits"], outcome["fit"]["placed"]) == (False, 3)
    assert [claim["state"] for claim in outcome["why"]["claims"]] == ["blocked", "allocatable"]
    assert outcome["missing"]["msg"].startswith("There is no pod nobody")
    assert (outcome["text"]["msg"], MARKUP in outcome["message"]["msg"]) == (MARKUP, True)
    assert "No node offers the extended resource a.io/x" in outcome.output


def test_lookups_keep_their_shape_and_use_the_plays_environment(two_nodes, load, play, cluster):
    nic = "nic.example.com"
    load(resource_slice("node-a", [device("nic-0", {"model": MARKUP})], driver=nic))
    load(node("node-a", offers={PLUGIN: 8}), node("node-b", unschedulable=True))
    names = " | map(attribute='pool_name') | list"
    expected = {
        pools("'none.example.com'"): [],
        pools(f"'{nic}'") + names: ["node-a"],
        pools() + names: ["node-a", "node-b", "node-a"],
        pools(f"['{nic}', '{GPU}'], '{GPU}', limit=2") + names: ["node-a", "node-b"],
        pools(f"driver='{nic}', devices=true") + "[0].devices[0].attributes.model": MARKUP,
        pools(f"'{PLUGIN}', extended_resources=['{PLUGIN}']") + names: ["node-a"],
        summary(f"'{GPU}'"): {
            **two_nodes,
            "drivers": [{"driver": GPU, **two_nodes}],
            "namespaces": [{"namespace": "ml", "driver": GPU, "allocated_devices": 1}],
        },
        summary("'none.example.com'"): {**dict.fromkeys(two_nodes, 0), "drivers": [], "namespaces": []},
        summary(f"'{GPU}', schedulable_only=true") + ".available_devices == 2": True,
        summary(f"node_name='node-b', device_class='{GPU}'") + ".available_devices == 2": True,
    }
    errors = {
        summary(f"'{GPU}', '{nic}'"): "takes at most one driver",
        summary("nodename='a'"): "no option nodename. Did you mean node_name?",
        pools("wait_idle=true"): "Use the module to wait",
        pools("[]"): "The list of drivers is empty",
        summary("api_key='wrong'"): f"(server: {cluster.url})",
    }
    environment = {
        "K8S_AUTH_HOST": cluster.url,
        "K8S_AUTH_API_KEY": "{{ token }}",
        "K8S_AUTH_SSL_CA_CERT": cluster.ca_file,
    }
    # The module comes first, since it loads the client once for all later tasks.
    tasks = [{"name": "module", "patchwork.kube.dra_pool_status": {"driver": GPU}}]
    tasks.append({"name": "values", "ansible.builtin.debug": {"msg": [f"{{{{ {one} }}}}" for one in expected]}})
    tasks += [show("error", expression) for expression in errors]

    outcome = play(
        tasks, env={"KUBECONFIG": "/nonexistent"}, environment=environment, vars={"token": cluster.tokens["admin"]}
    )

    assert outcome["values"]["msg"] == list(expected.values())
    for result, message in zip(outcome.all("error"), errors.values(), strict=True):
        assert (result["failed"], message in result["msg"]) == (True, True), result
    assert outcome["module"]["summary"] == two_nodes
    assert "No pool matches driver none.example.com" in outcome.output
    assert cluster.tokens["admin"] not in outcome.output


def test_every_example_runs(two_nodes, train_job, load, play, tmp_path):
    load(node("node-a", offers={PLUGIN: 4}), node("node-b", offers={PLUGIN: 4}), claim_for("triple", request("gpu", 3)))
    load(pod("tune-0", "triple"), pod("big", resources={PLUGIN: "5"}))
    texts = [importlib.import_module(f"plugins.{name}").EXAMPLES for name in PLUGINS]
    texts += [
        text for page in ("pools", "pending-claims", "pool-report", "rbac") for text in examples(f"docs/{page}.md")
    ]
    texts += examples("docs/fit.md")[1:]
    # test_native.py runs the example that needs its server.
    tasks = [task for text in texts if "source: native" not in text for task in yaml.safe_load(text)]

    outcome = play(tasks)

    assert [entry["name"] for entry in outcome.results] == [task["name"] for task in tasks]
    assert "WARNING" not in outcome.output
    assert outcome["List the nodes that have a free GPU"]["msg"] == ["node-a", "node-b"]
    (shown,) = examples("docs/pending-claims.md", "json")
    assert outcome["Ask why tune-0 is pending"]["claims"] == json.loads(shown)
    (shown,) = examples("docs/pending-claims.md", "text")
    assert (
        outcome["Ask why the pods that want a device plugin's GPUs are pending"]["claims"][0]["message"]
        == shown.strip()
    )
    (shown,) = examples("docs/fit.md", "json")
    assert outcome["Ask whether the job fits"].items() >= json.loads(shown).items()
    assert "train-0" in (tmp_path / "pools.html").read_text()


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, _attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_the_report_gives_a_table_a_page_and_the_summary(two_nodes, load, cluster, tmp_path, monkeypatch):
    load(resource_slice("node-c", [device("gpu-0", {"model": MARKUP})]), resource_slice("short", gpus(1), of=2))
    monkeypatch.chdir(tmp_path)

    outcome = run_playbook(
        "patchwork.kube.pool_report", "-e", "report_path=pools.html", env={"KUBECONFIG": cluster.kubeconfig}
    )

    assert outcome["Show the table"]["msg"] == [
        "DRIVER           POOL             NODE    TOTAL  ALLOCATED  UNAVAILABLE  AVAILABLE",
        "gpu.example.com  node-a           node-a      4          1            1          2",
        "gpu.example.com  node-b           node-b      2          0            0          2",
        "gpu.example.com  node-c           node-c      1          0            0          1",
        "gpu.example.com  short            short       -          -            -          -  "
        "invalid: generation 1 has 1 slice(s), but its resourceSliceCount is 2",
        "gpu.example.com  all valid pools              7          1            1          5",
        "Device plugins are not counted. To add them, set extended_resources, for example to nvidia.com/gpu.",
        "",
        "NAMESPACE  DRIVER           ALLOCATED",
        "ml         gpu.example.com          1",
        "",
        "No claim is pending.",
    ]
    totals = {**two_nodes, "valid_pools": 3, "invalid_pools": 1, "total_devices": 7, "available_devices": 5}
    stats = outcome["Pass the summary on"]["ansible_stats"]
    uses = [{"namespace": "ml", "driver": GPU, "allocated_devices": 1}]
    artifact = {**totals, "drivers": [{"driver": GPU, **totals}], "namespaces": uses, "pending_claims": []}
    artifact.update(pending_claims_error=None, workloads=[{**uses[0], "kind": None, "name": None}])
    assert (stats["data"], stats["per_host"]) == ({"dra_pool_summary": artifact}, False)
    page = Page(tmp_path / "pools.html")
    assert f"model={MARKUP}" in page.text
    assert "ml/train train-0, train-1" in page.text
    assert not page.tags & {"img", "script", "link"}


def test_the_report_never_adds_channels_to_gpus_and_explains_the_pending_claims(load, cluster, tmp_path):
    load(*report_example())
    (command, *_others), (shown, *_fleet) = (
        examples("docs/pool-report.md", "sh"),
        examples("docs/pool-report.md", "text"),
    )
    arguments = command.replace("pools.html", str(tmp_path / "pools.html")).split()[1:]

    outcome = run_playbook(*arguments, env={"KUBECONFIG": cluster.kubeconfig})

    assert outcome["Show the table"]["msg"] == shown.splitlines()
    artifact = outcome["Pass the summary on"]["ansible_stats"]["data"]["dra_pool_summary"]
    free = {driver["driver"]: driver["available_devices"] for driver in artifact["drivers"]}
    assert free == {GPU: 3, "net.example.com": 4, PLUGIN: 5}
    assert [(claim["name"], claim["reason"]) for claim in artifact["pending_claims"]] == [
        ("large", "in_use"),
        (PLUGIN, "node_full"),
        ("triple", "in_use"),
    ]
    text = Page(tmp_path / "pools.html").text
    assert re.findall(r"(\d+) of \d+ available", text) == ["3", "4", "5"]
    assert all(claim["message"] in text for claim in artifact["pending_claims"])
    assert all(words in text for words in ("node-b cordoned", "ml StatefulSet/serve 2", "ml/batch-0 nvidia.com/gpu"))
    assert '<span class="name">notebook-0);</span>' in (tmp_path / "pools.html").read_text()


def test_the_report_needs_no_more_rights_than_counting_and_says_what_it_did_not_read(
    two_nodes, load, cluster, as_user_with, tmp_path
):
    load(claim_for("tune"))
    user = as_user_with(yaml.safe_load((ROOT / "docs/rbac/pools-computed.yml").read_text()))
    env = {"KUBECONFIG": cluster.kubeconfig, "K8S_AUTH_IMPERSONATE_USER": user["impersonate_user"]}

    outcome = run_playbook("patchwork.kube.pool_report", "-e", f"report_path={tmp_path}/pools.html", env=env)

    line = outcome["Show the table"]["msg"][-1]
    assert (line.startswith("The pending claims were not read."), '"pods"' in line) == (True, True), line
    notes = [note for note in outcome["Show the table"]["msg"] if "were not read" in note]
    assert [note.split()[0] for note in notes] == ["Cordoned", "Workloads", "The"]
    assert all(note in Page(tmp_path / "pools.html").text for note in notes)
    artifact = outcome["Pass the summary on"]["ansible_stats"]["data"]["dra_pool_summary"]
    assert (artifact["available_devices"], artifact["pending_claims"]) == (4, None)
    assert artifact["pending_claims_error"] == line


def run_survey(cluster, folder, **answers):
    """As AWX does: the credential in the environment, and every text answer marked unsafe."""
    lines = [f"{name}: {'!unsafe ' * isinstance(value, str)}{json.dumps(value)}\n" for name, value in answers.items()]
    (folder / "extravars.yml").write_text("".join(lines))
    credential = {
        "K8S_AUTH_HOST": cluster.url,
        "K8S_AUTH_API_KEY": cluster.tokens["admin"],
        "K8S_AUTH_VERIFY_SSL": "True",
        "K8S_AUTH_SSL_CA_CERT": cluster.ca_file,
    }
    return run_playbook("patchwork.kube.pool_report", "-e", f"@{folder / 'extravars.yml'}", env=credential)


def test_the_report_drops_blank_survey_answers(two_nodes, cluster, tmp_path):
    blank = ["driver", "device_class", "device_selectors", "limit", "devices", "source", "report_path", "kubeconfig"]
    blank += ["extended_resources", "schedulable_only", "pending_claims", "device_names"]

    outcome = run_survey(cluster, tmp_path, **dict.fromkeys(blank, ""), pool_name=None, node_name=" ", context=None)

    assert outcome["Count the devices"]["summary"] == two_nodes
    assert outcome["Write the page"]["skipped"]
    assert not outcome.changed


def test_the_report_reads_survey_answers_from_text(two_nodes, load, cluster, tmp_path):
    load(claim_for("payroll"), resource_slice("node-c", [device("unnamed")]))
    selectors = json.dumps(["device.driver in ['a', 'gpu.example.com']", "'{{ 7 * 7 }}' != '49'"])
    path = tmp_path / "{{ 7 * 7 }}.html"

    answers = {"device_selectors": selectors, "device_names": "gpu-0, gpu-1 gpu-2,gpu-3", "devices": "no", "limit": "1"}

    outcome = run_survey(cluster, tmp_path, **answers, report_path=str(path))

    assert outcome["Count the devices"]["summary"] == two_nodes
    assert outcome["Show the table"]["msg"][3] == "Showing 1 of 2 pools."
    page = Page(path)
    assert "'{{ 7 * 7 }}' != '49'" in page.text
    assert ("table" in page.tags, "payroll" in page.text) == (False, False)
