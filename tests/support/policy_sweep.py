"""Enforce a random patch on a built-in kind, and then write such objects in every way.

Each write also goes to a twin that the policy does not match. If that succeeds, so must the target's.
"""

import contextlib
import copy
import json
import random
import re
import time
import uuid

from plugins.module_utils._tasks import k8s_ssa_patch
from tests.support import built_in_kinds, objects
from tests.support.api import Refused, eventually
from tests.support.tasks import run_task
from tests.support.upgrade_histories import definition_of, fields

CONTROLLERS = "cronjob,daemonset,deployment,job,replicaset,statefulset"
_PODS = {
    "Pod": ("spec",),
    "PodTemplate": ("template", "spec"),
    "CronJob": ("spec", "jobTemplate", "spec", "template", "spec"),
    **dict.fromkeys(("DaemonSet", "Deployment", "Job", "ReplicaSet", "StatefulSet"), ("spec", "template", "spec")),
}
_APP = ("containers", ("name", "app"))
_POD_PATCHES = [
    (("nodeSelector",), {"pool": "ours"}),
    (("priorityClassName",), "system-node-critical"),
    (("volumes", ("name", "config"), "configMap", "defaultMode"), 256),
    ((*_APP, "readinessProbe", "httpGet", "port"), 81),
    ((*_APP, "resources", "requests", "cpu"), "900m"),
    (("containers", ("name", "*"), "env", ("name", "OURS"), "value"), "1"),
]
_POD_CHOICES = [
    (("nodeSelector",), {"os": "linux"}),
    (("volumes",), [{"name": "config", "emptyDir": {}}]),
    ((*_APP, "readinessProbe"), {"exec": {"command": ["true"]}}),
    ((*_APP, "resources", "limits", "cpu"), "200m"),
]


def manifests(namespace):
    pod = objects.simple("Pod", namespace, "agent", spec=built_in_kinds.POD)
    return {each["kind"]: each for each in (pod, *built_in_kinds.manifests(namespace)) if each["kind"] != "Secret"}


KINDS = list(manifests("any"))


def check(cluster, seed):
    """Return whether a patch of more than a label was enforced. Consecutive seeds go through all kinds."""
    sweep = Sweep(cluster, seed)
    try:
        return sweep.run()
    except AssertionError as error:
        error.add_note(f"seed {seed}: {sweep.kind}\n" + "\n".join(sweep.log))
        raise
    finally:
        sweep.clean_up()


def _set(obj, path, value):
    for step in path[:-1]:
        obj = obj[step] if isinstance(step, str) else next(item for item in obj if item["name"] == step[1])
    obj[path[-1]] = value


class Sweep:
    def __init__(self, cluster, seed):
        self.cluster, self.api, self.chance = cluster, cluster.api, random.Random(seed)
        self.name, self.kind, self.log, self.made = f"t-{uuid.uuid4().hex[:10]}", KINDS[seed % len(KINDS)], [], {}
        self.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.name}})
        self.manifest = manifests(self.name)[self.kind]
        self.targets = {**objects.target(self.manifest), "name": None, "label_selectors": [f"swept={self.name}"]}

    def run(self):
        self.write("first", self.manifest, is_target=True)
        self.write("older", older := self.varied(), is_target=False)
        is_enforced = any(self.enforce(self.draw_patch()) for _attempt in range(6))
        assert is_enforced or self.enforce({"definition": objects.labels(ours="yes")})
        for name, manifest in {"first": self.manifest, "older": older, "new": self.varied()}.items():
            for is_target in (True, True, False, False, True):
                changed = self.varied(manifest) if self.chance.random() < 0.4 else manifest
                manifest = changed if self.write(name, changed, is_target) else manifest
        self.wait_for_rest()
        self.task(state="absent")
        for obj in self.made.values():
            assert "enforced.patchwork.kube" not in json.dumps(objects.values(self.api.get(obj))), obj["metadata"]
        return is_enforced

    def draw_change(self, manifest, pod_changes):
        if self.kind in _PODS and self.chance.random() < 0.5:
            path, value = self.chance.choice(pod_changes)
            return (*_PODS[self.kind], *path), value
        places = [each for each in fields(manifest) if each[0][0] not in ("apiVersion", "kind", "metadata")]
        path, value = self.chance.choice(places)
        if isinstance(value, (list, dict)):
            return path, value[:1] if isinstance(value, list) else value
        if path[0] == "binaryData":
            return path, objects.encode(value)
        if isinstance(value, str) and value[:1].isdigit():
            return path, f"1{value}"
        return path, not value if isinstance(value, bool) else value + type(value)(1)

    def draw_patch(self):
        path, value = self.draw_change(self.manifest, _POD_PATCHES)
        pointer = "".join("/" + (step if isinstance(step, str) else "=".join(step)).replace("/", "~1") for step in path)
        return {"remove": [pointer]} if self.chance.random() < 0.2 else {"definition": definition_of(path, value)}

    def varied(self, manifest=None):
        manifest = json.loads(json.dumps(manifest or self.manifest))
        _set(manifest, *copy.deepcopy(self.draw_change(manifest, _POD_CHOICES)))
        return manifest

    def task(self, **options):
        return run_task(k8s_ssa_patch.TASK, self.cluster, patch_name=self.name, **self.targets, **options)

    def enforce(self, options):
        result = self.task(enforce=True, force_conflicts=True, fails=None, **options)
        self.log.append(f"enforce {json.dumps(options)}: {result.get('msg')}")
        assert not result.get("failed") or re.search("enforce cannot keep|server refuses", result["msg"]), result["msg"]
        return not result.get("failed")

    def write(self, name, manifest, is_target):
        """Apply the manifest, and return whether the server took it for the twin."""
        twin, obj = (
            self.named(manifest, f"{self.name}-{name}{suffix}", self.name + suffix if is_target else "no")
            for suffix in ("-twin", "")
        )
        try:
            self.api.apply(twin, force=True)
        except Refused:
            return False
        self.made[name + "-twin"] = twin
        self.log.append(f"write {name}, is_target={is_target}")
        try:
            self.made[name] = self.api.apply(obj, force=True)
        except Refused as refusal:
            raise AssertionError(f"{refusal}\n{json.dumps(obj)}") from None
        return True

    def named(self, manifest, name, swept):
        """Each workload selects pods of its own."""
        manifest = json.loads(json.dumps(manifest).replace('"app": "agent', f'"app": "{name}'))
        return {**manifest, "metadata": {**manifest["metadata"], "name": name, "labels": {"swept": swept}}}

    def wait_for_rest(self):
        def versions():
            made = [("v1", "Pod"), ("apps/v1", "ReplicaSet"), ("apps/v1", "ControllerRevision")]
            found = [obj for each in made for obj in self.api.list(*each, self.name)]
            return [objects.version(obj) for obj in (*found, *map(self.api.get, self.made.values()))]

        def is_at_rest():
            before = versions()
            time.sleep(1)
            return versions() == before

        eventually(is_at_rest if self.kind in _PODS else lambda: True, timeout=45)

    def clean_up(self):
        self.task(state="released", fails=None)
        for obj in self.made.values():
            self.api.delete(obj)
        for version, kind in (("apps/v1", "ReplicaSet"), ("v1", "Pod")):
            for obj in self.api.list(version, kind, self.name):
                with contextlib.suppress(Refused):
                    self.api.delete(obj)
