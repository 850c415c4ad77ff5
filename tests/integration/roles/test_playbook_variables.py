"""The collection's playbooks, run from a folder that has the user's own inventory and kubeconfig."""

import shutil

import pytest

from tests.integration.roles.objects import daemon_set
from tests.support.playbooks import run_playbook


@pytest.fixture
def run(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(cluster.kubeconfig, "kc")
    (tmp_path / "hosts").write_text("[all:vars]\nstage=prod\nnode=worker-1\n")
    return lambda name, *arguments, **options: run_playbook(
        f"patchwork.kube.{name}", "-i", "hosts", *arguments, **options
    )


def test_the_inventorys_variables_are_no_misspellings(api, namespace, run):
    agent = api.apply(daemon_set("agent", namespace))
    answers = f"patch_name=p target_name=agent target_namespace={namespace} wait=false kubeconfig=kc"
    run("daemon_set", "-e", answers, "-e", '{"labels": {"a": "b"}}')
    assert api.get(agent)["metadata"]["labels"]["a"] == "b"


def test_a_workflow_gives_the_same_variables_to_every_job(cluster, api, namespace, run):
    agent = api.apply(daemon_set("agent", namespace))
    context = cluster.config()["current-context"]
    answers = f"patch_name=p target_name=agent target_namespace={namespace} wait=false kubeconfig=kc contexts={context}"
    patched = run("daemon_set", "-e", answers, "-e", '{"labels": {"a": "b"}}')
    assert api.get(agent)["metadata"]["labels"]["a"] == "b"
    assert "ignores contexts" in " ".join(patched.output.split())
    assert run("pool_report", "-e", answers)["Count the devices"]["clusters"][0]["server"] == cluster.url


@pytest.mark.parametrize(
    ("playbook", "answers", "meant"),
    [("daemon_set", "patch_name=p target_name=a image=x imgae=x", "image"), ("pool_report", "node=x", "node_name")],
)
def test_a_misspelt_extra_variable_is_refused(run, playbook, answers, meant):
    outcome = run(playbook, "-e", f"kubeconfig=kc {answers}", check=False)
    assert outcome.code
    assert f"Did you mean {meant}?" in outcome.output


@pytest.mark.parametrize(
    ("playbook", "answers", "message"),
    [
        ("daemon_set", {}, "Set either target_name or label_selectors, and not both."),
        (
            "daemon_set",
            {"target_name": "daemon_set_x", "target_namespace": "default"},
            "There is no DaemonSet daemon_set_x in the namespace default. Check target_name and target_namespace.",
        ),
        (
            "runtime_class",
            {"target_name": "nowhere"},
            "The RuntimeClass nowhere does not exist. Check target_name, or set handler to create it.",
        ),
        (
            "runtime_class",
            {"target_name": "a", "handler": "a", "definition": "kind: '{{ 7 * 7 }}'"},
            "definition is of kind {{ 7 * 7 }}.",
        ),
        ("resource_slice", {"driver": "a.b", "node_name": "c"}, "No ResourceSlice matches driver a.b and node_name c."),
    ],
)
def test_an_error_opens_with_its_cause_in_the_playbooks_own_names(run, tmp_path, playbook, answers, message):
    (tmp_path / "answers.yml").write_text(
        "".join(f'{name}: !unsafe "{text}"\n' for name, text in answers.items()) or "{}"
    )
    outcome = run(playbook, "-e", "kubeconfig=kc patch_name=p", "-e", "@answers.yml", check=False)
    assert outcome.code
    assert outcome.results[-1]["result"]["msg"].startswith(message)
    assert "Finalization" not in outcome.output


@pytest.mark.parametrize(
    ("arguments", "env"),
    [
        (["-e", "kubeconfig=kc"], {}),
        ([], {"KUBECONFIG": "kc"}),
        (["-e", "patchwork_kube_fast_path=false"], {"KUBECONFIG": "kc"}),
    ],
)
def test_a_relative_kubeconfig_is_read_from_the_current_folder(cluster, run, arguments, env):
    assert run("pool_report", *arguments, env=env)["Count the devices"]["server"] == cluster.url


def test_a_role_runs_in_a_loop_over_a_list_of_names(api, namespace, play):
    made = [api.apply(daemon_set(name, namespace)) for name in ("one", "two")]
    values = {"patch_name": "p", "namespace": namespace, "name": "{{ item }}", "labels": {"a": "b"}, "wait": False}
    task = {
        "ansible.builtin.include_role": {"name": "patchwork.kube.daemon_set"},
        "loop": "{{ daemon_set_names }}",
        "vars": {f"daemon_set_{name}": value for name, value in values.items()},
    }
    play([task], vars={"daemon_set_names": ["one", "two"]})
    assert [api.get(each)["metadata"]["labels"]["a"] for each in made] == ["b", "b"]
