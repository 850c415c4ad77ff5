"""Moving workloads to a registry mirror, while their owners go on choosing the tags."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from plugins.module_utils._tasks import k8s_ssa_info
from tests.integration.enforce.steps import generation, policies
from tests.support import image_names, objects
from tests.support.objects import CONTAINER, app_of, container, state, version, workload
from tests.support.tasks import run_task

RULES = [{"from": "docker.io/vendor", "to": "mirror.example/vendor"}]
HOTFIX = {
    "definition": container(image="vendor/agent:1-fix"),
    "only_while": [{"path": f"{CONTAINER}/image", "value": "vendor/agent:1"}],
}


def image(api, obj):
    return app_of(api.get(obj))["image"]


def test_the_policy_and_the_planner_rewrite_alike(cluster, namespace):
    with ThreadPoolExecutor(3) as threads:
        assert min(threads.map(lambda seed: image_names.check(cluster, namespace, seed), range(3))) > 15


def cron_job(namespace):
    template = objects.pod(restartPolicy="Never", containers=[{"name": "app", "image": "vendor/backup:1"}])
    spec = {"schedule": "@daily", "jobTemplate": template}
    return {
        "apiVersion": "batch/v1",
        "kind": "CronJob",
        "metadata": {"name": "backup", "namespace": namespace},
        "spec": spec,
    }


def test_one_task_moves_the_chosen_namespaces(cluster, api, namespace, unique, force, undo, is_enforced):
    def space(name, **labels):
        return api.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})

    space(namespace, mirror=unique), space(f"{unique}-other")
    made = [api.apply(each) for each in (workload(namespace), cron_job(namespace), workload(f"{unique}-other"))]
    foreign = api.apply(workload(namespace, "foreign", "Deployment", image="quay.io/vendor/agent:1"))
    targets = {"kinds": ["Deployment", "sts", "DaemonSet", "CronJob"], "all_objects": True}
    targets["namespace_selectors"] = [f"mirror={unique}"]

    result = force(**targets, images=RULES, enforce=is_enforced)

    assert [len(each["changes"]) for each in result["objects"]] == [1, 2, 1]
    assert [image(api, each) for each in (made[0], made[2], foreign)] == [
        "mirror.example/vendor/agent:1",
        "vendor/agent:1",
        "quay.io/vendor/agent:1",
    ]
    assert not force(**targets, images=RULES, enforce=is_enforced)["changed"]
    listed = run_task(k8s_ssa_info.TASK, cluster, **targets)["objects"]
    assert [(each["kind"], each["patches"][0]["status"]) for each in listed] == [
        (kind, "intact") for kind in ("CronJob", "DaemonSet", "Deployment")
    ]
    if is_enforced:
        later = workload(namespace, "later", image="vendor/agent:2")
        assert app_of(api.apply(later))["image"] == "mirror.example/vendor/agent:2"
        assert version(api.apply(later)) == version(api.get(later))
        assert app_of(api.apply(workload(f"{unique}-other", "later")))["image"] == "vendor/agent:1"
        space(namespace)

    undo(**targets)

    assert [state(api.get(each)) for each in (*made, foreign)] == list(map(state, (*made, foreign)))
    assert policies(api, unique) == []


def test_an_owner_who_moves_to_the_mirror_keeps_it(api, namespace, force, undo, is_enforced):
    obj = api.apply(workload(namespace))
    force(obj, images=RULES, enforce=is_enforced)
    api.apply(workload(namespace, image="mirror.example/vendor/agent:1"), force=True)
    undo(obj)
    assert [each["image"] for each in objects.pod_of(api.get(obj))["containers"]] == [
        "mirror.example/vendor/agent:1",
        "vendor/sidecar:1",
    ]


@pytest.mark.parametrize("order", ["mirror hotfix mirror hotfix", "hotfix mirror hotfix mirror"])
def test_a_mirror_and_a_hotfix_share_an_image(api, namespace, unique, enforce, undo, described, order):
    """The server runs policies in any order, and takes a new one when any of them changes."""
    obj, patches = api.apply(workload(namespace)), {"mirror": {"images": RULES}, "hotfix": HOTFIX}
    names = {"mirror": f"{unique}-mirror", "hotfix": unique}
    first, second, *undone = order.split()
    for each in (first, second):
        enforce(obj, patch_name=names[each], **patches[each])
    try:
        for tag, running in (
            ("1", "vendor/agent:1-fix"),
            ("2", "mirror.example/vendor/agent:2"),
            ("1", "vendor/agent:1-fix"),
        ):
            assert app_of(api.apply(workload(namespace, image=f"vendor/agent:{tag}")))["image"] == running
            settled = generation(api.get(obj))
            assert generation(api.patch(obj, objects.labels(step=str(settled)), "someone")) == settled
            assert [described(obj, names[each])["status"] for each in patches] == [
                "intact",
                "intact" if tag == "1" else "inactive",
            ]
            assert not any(enforce(obj, patch_name=names[each], **patches[each])["changed"] for each in patches)
        assert described(obj)["held_back"][0]["value"] == "vendor/agent:1"
    finally:
        undo(obj, patch_name=names[undone[0]])
        between = image(api, obj)
        undo(obj, patch_name=names[undone[1]])
    assert between == {"mirror": "vendor/agent:1-fix", "hotfix": "mirror.example/vendor/agent:1"}[undone[0]]
    assert api.get(obj)["spec"] == obj["spec"]


def test_an_ordinary_patch_of_a_rewritten_image_is_told_to_be_enforced(api, namespace, unique, enforce, force, undo):
    obj = api.apply(workload(namespace))
    enforce(obj, images=RULES)
    assert "use enforce: true" in force(obj, container(image="fix:1"), patch_name="fix", fails=True)["msg"]
    overlapping = [{"from": "docker.io", "to": "other.example"}]
    assert "Change that patch" in enforce(obj, images=overlapping, patch_name="second", fails=True)["msg"]


def test_new_pods_and_jobs_are_mirrored(api, namespace, unique, enforce):
    spec = {"restartPolicy": "Never", "containers": [{"name": "app", "image": "vendor/agent:1"}]}
    metadata = {"name": "agent", "namespace": namespace}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, **objects.pod(**spec)}
    enforce(kinds=["Pod", "Job"], namespace=namespace, all_objects=True, images=RULES)

    created = api.apply(objects.simple("Pod", namespace, "agent", spec=spec))

    assert (
        created["spec"]["containers"][0]["image"] == app_of(api.apply(job))["image"] == "mirror.example/vendor/agent:1"
    )
    assert state(api.get(job)) == state(api.apply(job))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"kind": "ConfigMap"}, "images knows no containers in a ConfigMap"),
        (
            {
                "kinds": ["Deployment", "Node"],
                "namespace_selectors": ["a=b"],
                "images": None,
                "remove": ["/metadata/labels/a"],
            },
            "kinds that have a namespace",
        ),
        ({"kinds": ["Deployment", "Deploiment"]}, "Did you mean Deployment"),
    ],
)
def test_targets_that_do_not_fit_are_refused(patch, options, words):
    assert words in patch(**{"images": RULES, "all_objects": True, **options}, fails=True)["msg"]
