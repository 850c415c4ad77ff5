"""The module in real playbooks, the manual's examples, and the reports on several clusters."""

import json
import shlex
import shutil
import textwrap

import pytest
from ansible.parsing.vault import VaultLib, VaultSecret

from plugins.modules import k8s_ssa_patch_set
from tests.support import dra, objects
from tests.support.collection import ROOT
from tests.support.control_plane import ControlPlane
from tests.support.objects import state
from tests.support.playbooks import examples, run_playbook
from tests.support.sets import data_patch, kubeadm_add_ons, statuses, write_kubeconfig

OVERLAID = "Apply the platform's patches, as the lab wants them"


@pytest.fixture
def add_ons(api, run_set):
    made = [api.apply(manifest, "kubeadm") for manifest in kubeadm_add_ons()]
    yield made
    run_set(state="absent", inventory_namespace="kube-system")
    for obj in made:
        api.delete(obj)


def table(outcome):
    return outcome["Show the table"]["msg"]


def artifact(outcome, name="patch_summary"):
    return outcome["Pass the summary on"]["ansible_stats"]["data"][name]


def test_the_examples_of_the_module_and_the_manual(api, play, add_ons, tmp_path):
    shutil.copytree(ROOT / "examples/patches", tmp_path / "patches")
    (tmp_path / "overlays/lab").mkdir(parents=True)
    (tmp_path / "overlays/lab/pod-security.yml").write_text("state: absent\n")
    pages = [text for page in ("patch-reports", "patch-sets") for text in examples(f"docs/{page}.md")]
    tasks = k8s_ssa_patch_set.EXAMPLES + "".join(text for text in pages if text.startswith("- name:"))

    ran = play(tasks)

    assert set(statuses(ran["Apply the patches in a folder"]).values()) == {"missing"}
    assert len(ran["Look for drift"]["patches"]) == 4
    assert f"{ran[OVERLAID]['msg']}\n" in examples("docs/patch-sets.md", "text")
    assert "MetalLB needs strict ARP" in (tmp_path / "patches.html").read_text()
    assert "WARNING" not in ran.output
    assert [state(api.get(obj)) for obj in add_ons] == list(map(state, add_ons))


@pytest.mark.parametrize("fast", [True, False], ids=["fast path", "module"])
def test_vaults_check_mode_and_diff_work_and_show_no_secret(api, cluster, play, namespace, tmp_path, fast):
    secret = api.create(objects.simple("Secret", namespace))
    vault = VaultLib([("default", VaultSecret(b"password"))])
    value = textwrap.indent(vault.encrypt("hunter2-hunter2").decode(), "      ")
    target = f"kind: Secret\nnamespace: {namespace}\nname: settings\n"
    (tmp_path / "files/patches").mkdir(parents=True)
    (tmp_path / "files/patches/a.yml").write_text(f"{target}definition:\n  stringData:\n    a: !vault |\n{value}")
    (tmp_path / "files/patches/b.yml").write_bytes(
        vault.encrypt(target + "definition: {stringData: {b: '{{ 7 * 7 }}'}}")
    )
    (tmp_path / "password").write_text("password")
    task = {"patchwork.kube.k8s_ssa_patch_set": {"name": "platform", "src": "patches"}}

    ran = play(
        [{"name": "check", **task, "check_mode": True}, {"name": "apply", **task}],
        *("-vvv", "--diff", "--vault-password-file", tmp_path / "password"),
        env={"KUBECONFIG": "/nonexistent"},
        vars={"patchwork_kube_fast_path": fast},
        module_defaults={"group/patchwork.kube.k8s": {"kubeconfig": cluster.kubeconfig}},
    )

    assert statuses(ran["check"]) == statuses(ran["apply"]) == {"a": "missing", "b": "missing"}
    assert api.get(secret)["data"] == {"a": objects.encode("hunter2-hunter2"), "b": objects.encode("{{ 7 * 7 }}")}
    assert (f"+++ after: Secret {namespace}/settings" in ran.output, "AnsiballZ" in ran.output) == (True, not fast)
    assert not any(text in ran.output for text in ("hunter2", objects.encode("hunter2-hunter2")))


def test_a_broken_file_stops_the_playbook_before_any_request(cluster, proxy, tmp_path):
    shutil.copytree(ROOT / "examples/patches", tmp_path / "patches")
    (tmp_path / "patches/z.yml").write_text("kind: Node\nnmae: a\n")
    env = {"KUBECONFIG": cluster.kubeconfig, "K8S_AUTH_HOST": proxy.url}

    ran = run_playbook("patchwork.kube.patch_set", "-e", f"set_name=a src={tmp_path}/patches", env=env, check=False)

    assert "z.yml, line 2: k8s_ssa_patch has no option nmae" in ran["Run the set"]["msg"]
    assert (ran.code, proxy.requests) == (2, [])


def test_text_from_a_cluster_stays_text_in_the_table_the_artifact_and_the_page(
    cluster, run_set, config_map, namespace, tmp_path
):
    text, settings = "{{ 7 * 7 }} <img src=x>", config_map()
    run_set({**data_patch("old", settings, a="1"), "reason": text})
    answers = {"set_name": "platform", "inventory_namespace": namespace, "report_path": str(tmp_path / "page.html")}
    answers["patches"] = [data_patch("new", settings, b="1")]

    ran = run_playbook(
        "patchwork.kube.patch_set", "--check", "-e", json.dumps(answers), env={"KUBECONFIG": cluster.kubeconfig}
    )

    assert table(ran)[5].split(None, 3) == ["old", "orphaned", "admin", text]
    assert artifact(ran)["clusters"][0]["patches"][1]["reason"] == text
    assert "{{ 7 * 7 }} &lt;img src=x&gt;" in (tmp_path / "page.html").read_text()


def test_two_servers_and_a_context_that_refuses_the_user(cluster, api, add_ons, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples/patches", tmp_path / "patches")
    monkeypatch.chdir(tmp_path)
    commands = {
        text.split()[1].split(".")[-1]: shlex.split(text)[1:] for text in examples("docs/patch-reports.md", "sh")
    }
    drift_table, scan_table = (text.splitlines() for text in examples("docs/patch-reports.md", "text")[:2])

    with ControlPlane() as west:
        add_ons_of_west = [west.api.apply(manifest, "kubeadm") for manifest in kubeadm_add_ons()]
        configs = {"east": cluster.config(), "lab": west.config({"token": "expired"}), "west": west.config()}
        write_kubeconfig(tmp_path / "fleet", configs)

        def run(*arguments, **answers):
            return run_playbook(
                *arguments,
                "-e",
                json.dumps(answers),
                env={"KUBECONFIG": "fleet", "ANSIBLE_PIPELINING": "true"},
                check=False,
            )

        def shown(outcome):
            return [line.replace(west.url, "https://192.0.2.30:6443") for line in table(outcome)]

        applied = run("patchwork.kube.patch_set", set_name="platform", src="patches", contexts=["east", "west"])
        assert (applied.code, [each["state"] for each in artifact(applied)["clusters"]]) == (0, ["mended"] * 2)
        assert all("strictARP: true" in each.get(add_ons[0])["data"]["config.conf"] for each in (api, west.api))

        # As kubeadm does when it applies its add-ons again: one is replaced whole, and one keeps its record.
        west.api.update(kubeadm_add_ons()[1], "kubeadm")
        west.api.patch(add_ons_of_west[0], {"data": add_ons[0]["data"]}, "kubeadm")
        checked, scanned = run(*commands["patch_set"]), run(*commands["patch_report"])
        assert (checked.code, shown(checked)) == (2, drift_table)
        assert (scanned.code, shown(scanned)) == (2, scan_table)
        for summary in map(artifact, (checked, scanned)):
            assert (summary["in_sync"], summary["drifted"], summary["failed"]) == (False, ["west"], ["lab"])
        page = (tmp_path / "drift.html").read_text()
        assert all(text in page for text in ("rejected the credentials", "kubeadm overwrote", "OPS-1234"))
        assert "rewrite name" not in west.api.get(add_ons[1])["data"]["Corefile"]

        dra.wipe(cluster)
        dra.load(cluster, dra.resource_slice("node-a", dra.gpus(2)))
        dra.load(west, dra.resource_slice("node-a", dra.gpus(3)))
        pools = run("patchwork.kube.pool_report", contexts="all", report_path="pools.html")
        dra.wipe(cluster)

    assert (pools.code, shown(pools)) == (2, examples("docs/pool-report.md", "text")[1].splitlines())
    summary = artifact(pools, "dra_pool_summary")
    assert [each["summary"] and each["summary"]["total_devices"] for each in summary["clusters"]] == [2, None, 3]
    assert (summary["failed"], summary["drivers"]) == (["lab"], None)
    assert "Not in these totals: lab." in (tmp_path / "pools.html").read_text()
