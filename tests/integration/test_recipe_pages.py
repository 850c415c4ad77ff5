"""The recipes for edits inside values, mirrors and hotfixes run as they are written, and give what the pages show."""

import difflib

import pytest
import yaml

from plugins.filter.patch_table import patch_table
from plugins.module_utils._tasks.k8s_ssa_patch_set import TASK as SET
from tests.support import add_ons, objects
from tests.support.control_plane import ControlPlane
from tests.support.playbooks import examples
from tests.support.tasks import run_task

SYSTEM = "kube-system"
FILES = {
    "kube-proxy": {"config.conf": add_ons.KUBE_PROXY},
    "aws-auth": {"mapRoles": add_ons.AWS_ROLES},
    "runtime": {"daemon.json": add_ons.DAEMON_JSON},
    "coredns": {"Corefile": add_ons.COREFILE},
}


@pytest.fixture(scope="module")
def cluster():
    """Of its own, because a recipe patches every DaemonSet."""
    with ControlPlane() as started:
        yield started


def workload(name, kind, **container):
    made = objects.workload(SYSTEM, name, kind)
    objects.pod_of(made)["containers"] = [{"name": "server", "image": "vendor/server:1", **container}]
    return made


def marked_lines(result):
    of_objects = [diff for diff in result["diff"] if "before" in diff]
    sides = [[diff[side].splitlines() for side in ("before", "after")] for diff in of_objects]
    return [line for old, new in sides for line in list(difflib.unified_diff(old, new, n=0))[2:] if line[0] != "@"]


def test_each_recipe_gives_the_diff_that_is_shown(api, play):
    for name, data in FILES.items():
        api.apply(objects.simple("ConfigMap", SYSTEM, name, data=data), "kubeadm")
    api.apply(workload("kube-proxy", "DaemonSet", resources={"limits": {"cpu": "1"}}), "kubeadm")
    args = ["--metric-resolution=15s", "--profiling=true", "--feature-gates=Kept=true,Old=false"]
    api.apply(workload("metrics-server", "Deployment", args=args, env=[{"name": "URL", "value": "$(ZONE)"}]), "helm")
    api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": {"mirror": "yes"}}})
    for kind, image in (("Deployment", "nginx:1.29"), ("StatefulSet", "bitnami/redis:8.0")):
        manifest = objects.workload("shop", "web", kind)
        objects.pod_of(manifest)["containers"] = [{"name": "app", "image": image}]
        api.apply(manifest, "helm")

    pages = ("docs/inside-values.md", "docs/mirrors.md")
    recipes, diffs = ([block for page in pages for block in examples(page, kind)] for kind in ("yaml", "diff"))
    ran = play("".join(recipes), "--diff")
    marked = [[line for task in yaml.safe_load(text) for line in marked_lines(ran[task["name"]])] for text in recipes]
    assert marked == [shown.splitlines() for shown in diffs]


def test_the_hotfix_is_reported_as_shown(cluster, api):
    ((task,),) = map(yaml.safe_load, examples("docs/hotfixes.md"))

    def table_after_upgrade(version):
        api.apply(objects.workload(SYSTEM, "agent", image=f"vendor/agent:{version}"), "helm")
        options = {"name": "platform", "patches": [task["patchwork.kube.k8s_ssa_patch"]]}
        return patch_table(run_task(SET, cluster, **options))[3:]

    _first, *later = map(table_after_upgrade, ("1.4.2", "1.4.3", "1.5.0"))
    assert later == [shown.splitlines() for shown in examples("docs/hotfixes.md", "text")]
