"""Random image names and rules, and a check that a policy and the planner rewrite them alike."""

import itertools
import random
import uuid

from plugins.module_utils._tasks import k8s_ssa_patch
from tests.support import objects
from tests.support.tasks import run_task

REGISTRIES = [
    "docker.io",
    "index.docker.io",
    "registry-1.docker.io",
    "quay.io",
    "localhost",
    "localhost:5000",
    "Host",
    "[::1]:80",
]
PATHS = ["nginx", "bitnami", "bitnami/redis", "bitnami/redis-cluster", "bitnamilegacy/redis", "library/nginx", "a/b/c"]
ENDS = ["", ":1.2", ":5000", "@sha256:" + "a" * 64, ":v1@sha256:" + "b" * 64]
ODD_NAMES = ["localhost", "quay.io", "quay.io:80", 'nginx:"1"', "nginx:1\t2", "nginx:\u00e9"]


def draw_rules(chance):
    starts = ["/".join(filter(None, pair)) for pair in itertools.product(REGISTRIES[2:], ["", *PATHS])]
    on_the_hub = [
        "docker.io",
        "bitnami/redis",
        "docker.io/library",
        "index.docker.io/library/nginx",
        "docker.io/bitnami/",
    ]
    sources = chance.sample(starts, 6) + chance.sample(on_the_hub, 3)
    targets = ["mirror.example", "mirror.example/hub", "mirror.example:5000/a/b"]
    return [{"from": source, "to": chance.choice(targets)} for source in sources]


def draw_names(chance, rules, count=30):
    starts = [*(f"{registry}/" for registry in REGISTRIES), *[""] * 4]
    named = [rule["from"].rstrip("/") + chance.choice(["", "/x", "x"]) + chance.choice(ENDS) for rule in rules]
    others = [chance.choice(starts) + chance.choice(PATHS) + chance.choice(ENDS) for _name in range(count - len(named))]
    return [*named, *others, *ODD_NAMES]


def images_of(obj):
    spec = objects.pod_of(obj)
    return [each["image"] for each in (*spec["initContainers"], *spec["containers"])]


def check(cluster, namespace, seed):
    """Mirror two objects, one by a policy. Upgrade them, change the rules, and undo. Return how many names changed."""
    chance, name, api = random.Random(seed), f"t-{uuid.uuid4().hex[:10]}", cluster.api
    rules, rewritten = draw_rules(chance), 0

    def write(names):
        containers = [{"name": f"c{number}", "image": image} for number, image in enumerate(names)]
        for way in ("ordinary", "enforced", "twin"):
            manifest = objects.workload(namespace, f"{name}-{way}", "Deployment")
            objects.pod_of(manifest).update(initContainers=containers[:5], containers=containers[5:])
            yield api.apply(manifest, force=True)

    def run(obj, **options):
        return run_task(k8s_ssa_patch.TASK, cluster, patch_name=name, **objects.target(obj), **options)

    ordinary, enforced, twin = write(draw_names(chance, rules))
    try:
        for step in ("patch", "upgrade", "other rules"):
            rules = draw_rules(chance) if step == "other rules" else rules
            if step == "upgrade":
                ordinary, enforced, twin = write(draw_names(chance, rules))
            else:
                run(enforced, images=rules, force_conflicts=True, enforce=True)
            run(ordinary, images=rules, force_conflicts=True)
            planned, by_policy = (images_of(api.get(each)) for each in (ordinary, enforced))
            assert by_policy == planned, (seed, step, rules, images_of(twin))
            rewritten += sum(ours != theirs for ours, theirs in zip(planned, images_of(twin), strict=True))
    finally:
        for each in (ordinary, enforced):
            run(each, state="absent")
    for each in (ordinary, enforced):
        assert (objects.pod_of(api.get(each)), objects.owners(api.get(each))) == (
            objects.pod_of(twin),
            objects.owners(twin),
        ), seed
    for each in (ordinary, enforced, twin):
        api.delete(each)
    return rewritten
