"""A mirror for 1,000 workloads, against a label on the same ones."""

import itertools
from concurrent.futures import ThreadPoolExecutor

from tests.bench.measure import compare, measure_play, verdict
from tests.support.control_plane import ControlPlane
from tests.support.objects import labels, pod_of, workload

SIZE, KINDS = 1000, ["DaemonSet", "Deployment"]


def main():
    with ControlPlane() as cluster:
        manifests = (workload("default", f"agent-{number}", KINDS[number % 2]) for number in range(SIZE))
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(cluster.api.apply, manifests))
        rounds = itertools.count()

        def run(name, options, is_patched):
            task = {"patch_name": name, "kinds": KINDS, "all_objects": True, "force_conflicts": True, **options}
            cost = measure_play(cluster, [{"patchwork.kube.k8s_ssa_patch": task}])
            assert all(is_patched(obj) for kind in KINDS for obj in cluster.api.list("apps/v1", kind, "default"))
            return cost

        def label():
            value = str(next(rounds))
            return run(
                "label", {"definition": labels(step=value)}, lambda obj: obj["metadata"]["labels"]["step"] == value
            )

        def mirror():
            host = f"mirror-{next(rounds)}.example"
            rules = {"images": [{"from": "docker.io", "to": host}]}
            return run(
                "mirror", rules, lambda obj: all(it["image"].startswith(host) for it in pod_of(obj)["containers"])
            )

        of_label, of_mirror = compare(f"{SIZE} workloads, all change", {"a label": label, "images": mirror}).values()
        verdict("times as long as the label", of_mirror.seconds / of_label.seconds, at_most=1.5)
        verdict("megabytes", of_mirror.megabytes, at_most=300)
