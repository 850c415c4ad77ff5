"""A set of twenty patches against twenty tasks, and one context against twenty that are far away."""

import functools
import itertools
import json

from plugins.module_utils._tasks import k8s_ssa_patch_set
from tests.bench.measure import compare, measure, measure_play, verdict
from tests.bench.tasks import theirs
from tests.support.control_plane import ControlPlane
from tests.support.objects import container, labels, target, workload
from tests.support.proxy import Proxy
from tests.support.relay import Relay
from tests.support.sets import count_rollouts, write_kubeconfig
from tests.support.tasks import run_task

PATCHES = CONTEXTS = 20
ROUND_TRIP = 0.03


class Bench:
    """Each patch sets a label on a DaemonSet of its own."""

    def __init__(self, cluster):
        self.cluster, self.values, self.folder = cluster, map(str, itertools.count()), cluster.folder / "patches"
        self.folder.mkdir()
        self.ours, self.theirs = (
            [cluster.api.apply(workload("default", f"{side}-{number}")) for number in range(PATCHES)]
            for side in ("ours", "theirs")
        )

    def write_files(self):
        value = next(self.values)
        self.patches = [
            {"patch_name": each["metadata"]["name"], **target(each), "definition": labels(step=value)}
            for each in self.ours
        ]
        for patch in self.patches:
            (self.folder / f"{patch['patch_name']}.yml").write_text(json.dumps(patch))
        return value

    def checked(self, cost, daemon_sets, value):
        assert {self.cluster.api.get(each)["metadata"]["labels"]["step"] for each in daemon_sets} == {value}
        return cost

    def run_set(self):
        value = self.write_files()
        task = {"patchwork.kube.k8s_ssa_patch_set": {"name": "bench", "src": str(self.folder)}}
        return self.checked(measure_play(self.cluster, [task]), self.ours, value)

    def run_tasks(self):
        value = next(self.values)
        names = ({"name": each["metadata"]["name"], "namespace": "default"} for each in self.theirs)
        identity = {"apiVersion": "apps/v1", "kind": "DaemonSet"}
        tasks = [theirs({**identity, "metadata": {**name, "labels": {"step": value}}}) for name in names]
        return self.checked(measure_play(self.cluster, tasks), self.theirs, value)

    def count_requests(self):
        with Proxy(self.cluster) as proxy:
            result = run_task(k8s_ssa_patch_set.TASK, self.cluster, name="bench", patches=self.patches, host=proxy.url)
        assert result["in_sync"]
        print(f"\nThe set in sync: {len(proxy.requests)} requests over {proxy.connections} connection(s)")
        verdict("writes and dry runs", sum(request.method != "GET" for request in proxy.requests), at_most=0)

    def count_rollouts(self):
        web = self.cluster.api.apply(workload("default", "web", "Deployment"))
        patches = [
            {"patch_name": name, **target(web), "definition": container(env=[{"name": name, "value": "1"}])}
            for name in ("one", "two", "three")
        ]
        run_task(k8s_ssa_patch_set.TASK, self.cluster, name="rollouts", patches=patches)
        print("\nThree patches of a set on one Deployment")
        verdict("rollouts", count_rollouts(self.cluster.api, web), at_most=1)
        run_task(k8s_ssa_patch_set.TASK, self.cluster, name="rollouts", state="absent")

    def race_contexts(self, title, kubeconfig, playbook, *arguments):
        """A cluster that is not read fails the playbook, and so the benchmark."""

        def contender(contexts):
            answers = f"kubeconfig={kubeconfig} contexts={contexts} report_path={self.cluster.folder}/report.html"
            command = ["ansible-playbook", f"patchwork.kube.{playbook}", "-e", answers, *arguments]
            return lambda: measure(self.cluster, command)

        costs = compare(title, {"1 context": contender("cluster-0"), f"{CONTEXTS} contexts": contender("all")})
        one, many = (cost.seconds for cost in costs.values())
        verdict("times as long as one", many / one, at_most=5)

    def race_playbooks(self):
        """Each playbook also writes its page."""
        task = {"patchwork.kube.k8s_ssa_patch_set": {"name": "bench", "src": str(self.folder)}}
        page = f"report_path={self.cluster.folder}/report.html"
        answers = {"patch_set": f"{page} set_name=bench src={self.folder}", "patch_report": page, "pool_report": page}
        contenders = {"the set's task alone": lambda: measure_play(self.cluster, [task])}
        for playbook, given in answers.items():
            command = ["ansible-playbook", f"patchwork.kube.{playbook}", "-e", given]
            contenders[playbook] = functools.partial(measure, self.cluster, command)
        alone, *costs = compare("The playbooks, with the set in sync", contenders).values()
        for playbook, cost in zip(answers, costs, strict=True):
            verdict(f"times as long for {playbook}", cost.seconds / alone.seconds, at_most=1.5)


def main():
    with ControlPlane() as cluster:
        bench = Bench(cluster)
        contenders = {"k8s_ssa_patch_set": bench.run_set, "kubernetes.core, a task each": bench.run_tasks}
        ours, tasks = compare(f"{PATCHES} patches, all change", contenders).values()
        verdict("times as fast as kubernetes.core", tasks.seconds / ours.seconds, at_least=12)
        bench.count_requests()
        bench.count_rollouts()
        bench.race_playbooks()

        with Relay(cluster.url, ROUND_TRIP) as relay:
            configs = {f"cluster-{number}": cluster.config(server=relay.url) for number in range(CONTEXTS)}
            kubeconfig = write_kubeconfig(cluster.folder / "fleet", configs)
            away, of_set = f"{ROUND_TRIP * 1000:.0f} ms away", ("-e", f"set_name=bench src={bench.folder}")
            bench.race_contexts(
                f"patch_set in sync, {away}", kubeconfig, "patch_set", *of_set, "-e", "fail_on_drift=true"
            )
            bench.race_contexts(f"patch_report, {away}", kubeconfig, "patch_report")
            bench.race_contexts(f"pool_report, {away}", kubeconfig, "pool_report")
            bench.write_files()
            bench.race_contexts(f"patch_set --check, all outdated, {away}", kubeconfig, "patch_set", *of_set, "--check")
