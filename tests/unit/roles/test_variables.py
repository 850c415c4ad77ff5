import os
import re

import pytest
import yaml

from plugins.module_utils._errors import PatchworkError
from plugins.module_utils._tasks.k8s_ssa_patch import TASK as PATCH
from plugins.plugin_utils._roles.answers import REPORTS, answer_name, refuse_wrong_names
from plugins.plugin_utils._roles.reading import ROLES, SHARED, options
from tests.support.awx import JOB_VARIABLES
from tests.support.collection import ROOT
from tests.unit.roles.given import answers, report_answers, variables


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("imgae", "image"),
        ("evn", "env"),
        ("envs", "env"),
        ("nodeSelector", "node_selector"),
        ("toleration", "tolerations"),
        ("force", "force_conflicts"),
        ("runtime_class", "runtime_class_name"),
        ("kube_config", "kubeconfig"),
    ],
)
def test_a_near_miss_is_an_error(typed, meant):
    with pytest.raises(PatchworkError, match=f"daemon_set_{typed}. Did you mean daemon_set_{meant}\\?"):
        variables("daemon_set", name="a", **{typed: "x"})


@pytest.mark.parametrize(
    ("own", "real"),
    [
        ("names", {"name": "a"}),
        ("names", {"label_selectors": ["a=b"]}),
        ("namespaces", {"name": "a", "namespace": "b"}),
        ("image_tag", {"name": "a", "image": "b"}),
    ],
)
def test_a_variable_that_feeds_a_real_one_is_no_error(own, real):
    assert variables("daemon_set", **real, **{own: ["x"]}) == variables("daemon_set", **real)


@pytest.mark.parametrize("typed", ["namespaces", "namespac", "imgae"])
def test_a_near_miss_that_feeds_nothing_is_an_error(typed):
    with pytest.raises(PatchworkError, match=f"There is no variable daemon_set_{typed}"):
        variables("daemon_set", name="a", image="b", **{typed: "x"})


@pytest.mark.parametrize("role", ROLES)
def test_the_roles_results_and_unrelated_variables_are_no_error(role):
    tasks = yaml.safe_load((ROOT / "roles" / role / "tasks/main.yml").read_text())
    registered = [task["register"].removeprefix(f"{role}_") for task in tasks if "register" in task]
    others = dict.fromkeys([*registered, "owner", "version", "list"], "x")
    assert variables(role, name="a", **others) == variables(role, name="a")


@pytest.mark.parametrize(
    ("role", "values", "error"),
    [
        ("daemon_set", {"patch_name": ""}, "daemon_set_patch_name is required"),
        ("daemon_set", {"name": ""}, "either daemon_set_name or daemon_set_label_selectors"),
        ("daemon_set", {"label_selectors": ["a=b"]}, "and not both"),
        ("daemon_set", {"image": 1.10}, "daemon_set_image must be text, but YAML read it as 1.1"),
        ("daemon_set", {"state": "gone"}, "daemon_set_state must be one of"),
        ("daemon_set", {"env": {"A": None}}, "daemon_set_env.A has no value"),
        ("daemon_set", {"env": {"A": {"secretKeyRef": {}}}}, "daemon_set_env.A must be text, or a map"),
        ("daemon_set", {"pod_labels": {"a": True}}, "daemon_set_pod_labels.a must be text"),
        ("daemon_set", {"resources": {"limits": {"memory": "1GB"}}}, "daemon_set_resources.limits.memory"),
        ("daemon_set", {"tolerations": [{"key": "a", "value": True}]}, "daemon_set_tolerations[0].value must be"),
        ("daemon_set", {"tolerations": [{"efect": "NoSchedule"}]}, "daemon_set_tolerations.efect"),
        ("runtime_class", {"overhead": {"podFixed": {"cpu": 1}}}, "runtime_class_overhead.podFixed must be a quantity"),
        ("resource_slice", {"name": "", "driver": "d"}, "would reach the devices of every node"),
        ("resource_slice", {"name": "", "node_name": "n"}, "resource_slice_driver with"),
        ("resource_slice", {"node_name": "n"}, "either resource_slice_name or resource_slice_node_name"),
        ("resource_slice", {"patch_name": "a b"}, "resource_slice_patch_name is not a label value"),
        ("resource_slice", {"taints": [{"key": "a", "device": " "}]}, "resource_slice_taints[0].device is blank"),
        ("resource_slice", {"taints": [{"key": "a", "device": None}]}, "resource_slice_taints[0].device has no value"),
        ("resource_slice", {"taints": [{"key": "a", "devices": ["b"]}]}, "resource_slice_taints.devices"),
        ("resource_slice", {"taints": [{"key": "a/b/c"}]}, "resource_slice_taints[0].key is not a label key"),
        ("resource_slice", {"taints": [{"key": "a", "value": "b c"}]}, "resource_slice_taints[0].value"),
        ("resource_slice", {"devices": [{"name": "a"}, {"name": "a"}]}, "resource_slice_devices names a twice"),
        ("resource_slice", {"devices": [{"name": "a", "attributes": {"v": 1.1}}]}, "devices[0].attributes.v must be"),
    ],
)
def test_a_wrong_variable_is_named(role, values, error):
    with pytest.raises(PatchworkError, match=re.escape(error)):
        variables(role, **{"name": "a", **values})


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("blank", ["", " \n", None])
def test_blank_answers_are_left_out(role, blank):
    optional = set(map(answer_name, options(role))) - {"patch_name", "target_name", "target_namespace"}
    assert answers(role, target_name="a", **dict.fromkeys(optional, blank)) == answers(role, target_name="a")


def test_answers_are_read_from_text_and_pass_the_roles_own_check():
    read = answers(
        "daemon_set",
        target_namespace=" kube-system\n",
        label_selectors="!canary\r\nzone in (a, b)\r\n",
        env='B: "1"\r\nA: $(B)\r\n',
        tolerations='[{"key": "gpu", "tolerationSeconds": 0}]',
        labels="# none",
        wait="false",
        wait_timeout="60",
    )
    assert read["namespace"] == "kube-system"
    assert read["label_selectors"] == ["!canary", "zone in (a, b)"]
    assert list(read["env"].items()) == [("B", "1"), ("A", "$(B)")]
    assert read["tolerations"] == [{"key": "gpu", "tolerationSeconds": 0}]
    assert (read["labels"], read["wait"], read["wait_timeout"], read["rollback_on_failure"]) == ({}, False, 60, True)
    assert {**variables("daemon_set", **read), "kubeconfig": ""} == read


@pytest.mark.parametrize(
    ("values", "error"),
    [
        ({"target_name": ""}, "either target_name or label_selectors"),
        ({"namespace": "kube-system"}, "no variable namespace. Call it target_namespace"),
        ({"imgae": "a"}, "Did you mean image?"),
        ({"labels": "team=ml"}, "labels must be a map"),
        ({"tolerations": "key: a"}, "tolerations must be a list"),
        ({"env": "A: [1"}, "env is not valid YAML at line"),
        ({"env": "PORT: 8080"}, "env.PORT must be text"),
        ({"wait": "maybe"}, "'wait'"),
    ],
)
def test_a_wrong_answer_is_named_as_the_playbook_calls_it(values, error):
    with pytest.raises(PatchworkError, match=re.escape(error)) as raised:
        answers("daemon_set", **{"target_name": "a", **values})
    assert "daemon_set_" not in raised.value.msg


PLAYBOOKS = {**REPORTS, **{role: [*map(answer_name, options(role))] for role in ROLES}}


@pytest.mark.parametrize("playbook", sorted(path.stem for path in (ROOT / "playbooks").glob("*.yml")))
def test_what_awx_and_a_workflow_give_every_job_is_no_misspelling(playbook):
    others = {name for names in PLAYBOOKS.values() for name in names}
    for name in [*JOB_VARIABLES, *others, "patch_summary", "dra_pool_summary"]:
        refuse_wrong_names([name], PLAYBOOKS[playbook])
    with pytest.raises(PatchworkError, match="Did you mean kubeconfig"):
        refuse_wrong_names([*JOB_VARIABLES, *others, "kube_config"], PLAYBOOKS[playbook])


@pytest.mark.parametrize(
    "kubeconfig", [{"users": [{"user": {"token": "t"}}]}, "users:\n- user: {token: t}\n", "dXNlcnM6" * 40, ["a", {}]]
)
def test_a_kubeconfigs_contents_are_never_returned(kubeconfig):
    assert answers("runtime_class", target_name="a", kubeconfig=kubeconfig)["kubeconfig"] == ""
    assert report_answers("patch_report", {"kubeconfig": kubeconfig}) == {"kubeconfig": ""}
    assert "kubeconfig" not in variables("runtime_class", name="a", kubeconfig=kubeconfig)


@pytest.mark.parametrize("paths", ["one:/two", ["one", "/two"]])
def test_a_relative_kubeconfig_starts_at_the_current_folder(paths):
    assert answers("runtime_class", target_name="a", kubeconfig=paths)["kubeconfig"] == f"{os.getcwd()}/one:/two"


@pytest.mark.parametrize("role", ROLES)
def test_the_manual_lists_every_variable(role):
    manual = (ROOT / "docs/roles.md").read_text()
    assert [name for name in options(role) if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("name", [*SHARED, "state"])
def test_a_shared_option_is_declared_as_the_module_declares_it(role, name):
    """Ansible reads a role's argument spec only from its own YAML file, so each role has to repeat the module's."""
    declared = {key: value for key, value in options(role)[name].items() if key != "description"}
    # The module leaves this one raw, to say itself which entry is wrong.
    assert declared == ({"type": "list", "elements": "dict"} if name == "only_while" else PATCH.argument_spec[name])


@pytest.mark.parametrize("playbook", REPORTS)
def test_a_report_reads_every_variable_that_its_tasks_use(playbook):
    used = re.findall(r"_options\.(\w+)", (ROOT / f"playbooks/{playbook}.yml").read_text())
    assert used
    assert set(used) <= set(REPORTS[playbook])
