"""Seeded random workloads, and how many of their pods the real kube-scheduler places.

Each case has a driver, an extended resource and nodes of its own, so that many can be scheduled at once.
"""

import contextlib
import copy
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from plugins.module_utils._tasks import dra_fit_info
from tests.support import dra
from tests.support.api import eventually
from tests.support.claim_cases import TOLERATIONS, Case
from tests.support.tasks import run_task


class Workload(Case):
    """`objects` are the cluster's, and `manifest` is what the user would submit.

    The pools are those of `Case`. A `tangled` workload also has its claims, with their faults and alternatives, and
    takes devices of one class from its node and its rack. So its count depends on the scheduler's order more often.
    """

    def __init__(self, minor, seed, tangled=False, alpha=True):
        self.tangled = tangled
        self.resource = f"example.com/gpu-{seed}"
        super().__init__(minor, seed, alpha)
        del self.objects[-len(self.claims) - 1 :]
        if minor >= 34 and alpha and self.chance(0.6):
            served = next(made for made in self.objects if made["kind"] == "DeviceClass")
            served["spec"]["extendedResourceName"] = self.resource
        self.replicas = self.rng.randint(1, 9)
        self.manifest = self._manifest()

    def _add_node(self, name):
        super()._add_node(name)
        rng, status = self.rng, self.objects[-1]["status"]
        room = {"cpu": rng.choice(["4", "7500m", "16", "64"]), "memory": rng.choice(["16Gi", "30000Mi", "64G"])}
        room["pods"] = rng.choice(["3", "110", "110", "110"])
        offers = rng.choice([None, None, 0, 4, 8, 8, 16])
        for part, lost in (("capacity", 0), ("allocatable", rng.choice([0, 0, 0, 1, 4]))):
            status[part] = {**room, **({} if offers is None else {self.resource: str(max(offers - lost, 0))})}
        for number in range(rng.choice([0, 1, 1, 2])):
            spec = self._containers(asks_for_devices=bool(offers) and self.chance(0.5))
            phase = rng.choice(["Pending", "Running", "Running", "Succeeded"])
            self.objects.append({**dra.pod(f"{name}-{number}", nodeName=name, **spec), "status": {"phase": phase}})

    def _add_pool(self, pool, where):
        if self.tangled or "nodeName" in where:
            super()._add_pool(pool, where)
        else:
            links = [dra.device(f"link-{index}", {"id": "link"}) for index in range(self.rng.randint(2, 6))]
            fillers = [dra.device(f"filler-{index}") for index in range(16)]
            self.objects.append(dra.device_class(self.fabric, f"device.driver == '{self.fabric}'", self._is_a_link))
            self.objects.append(dra.resource_slice(pool, links + fillers, self.fabric, where=where))

    @property
    def fabric(self):
        return f"fabric.{self.driver}"

    @property
    def _is_a_link(self):
        return f"has(device.attributes['{self.fabric}'].id)"

    def _claim(self, number):
        if self.tangled:
            return super()._claim(number)
        rng, name = self.rng, f"{self.name}-claim-{number}"
        if number and any(made["metadata"]["name"] == self.fabric for made in self.objects):
            return dra.claim_for(name, dra.request("link", device_class=self.fabric))
        selectors = rng.choice([[], [], [], [f"{self.attribute}.model == 'a1'"], [f"{self.attribute}.cores >= 8"]])
        fields = {"tolerations": [rng.choice(TOLERATIONS)]} if self.has_taints and self.chance(0.3) else {}
        if self.family == "shared":
            fields["capacity"] = {"requests": {"memory": rng.choice(["5Gi", "10Gi", "20Gi"])}}
        count = rng.choice([1, 1, 1, 2])
        same = [{"matchAttribute": f"{self.driver}/numa"}] if count > 1 and self.chance(0.4) else []
        return dra.claim_for(
            name, dra.request("gpu", count, *selectors, device_class=self.driver, **fields), constraints=same
        )

    def _containers(self, asks_for_devices):
        rng = self.rng

        def container(name, device_chance, **fields):
            amounts = {
                "cpu": rng.choice(["100m", "250m", "0.5", "1", "2"]),
                "memory": rng.choice(["512Mi", "1G", "4Gi"]),
            }
            resources = {
                rng.choice(["requests", "requests", "limits"]): dict(
                    rng.sample(sorted(amounts.items()), rng.randint(0, 2))
                )
            }
            if asks_for_devices and self.chance(device_chance):
                resources.setdefault("limits", {})[self.resource] = str(rng.choice([1, 1, 1, 2]))
            return {"name": name, "image": "none", "resources": resources, **fields}

        kinds = [rng.choice([{}, {"restartPolicy": "Always"}]) for _number in range(rng.choice([0, 0, 1, 1, 2, 3]))]
        spec = {
            "initContainers": [container(f"init-{number}", 0.25, **kind) for number, kind in enumerate(kinds)],
            "containers": [container("main", 1), *[container("second", 0.2)] * self.chance(0.3)],
        }
        if self.chance(0.04):
            spec["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 8080}]
        return spec

    def _manifest(self):
        asks_by = self.rng.choice(["claims"] * 5 + ["resource"] * 4 + ["both", "neither"])
        spec = {
            key: value for key, value in self.pod["spec"].items() if key not in ("schedulingGates", "resourceClaims")
        }
        spec.update(self._containers(asks_for_devices=asks_by in ("resource", "both")))
        brought = []
        for made in self.claims if asks_by in ("claims", "both") else ():
            name, is_shared = made["metadata"]["name"], self.chance(0.2 if self.tangled else 0.03)
            brought.append(made if is_shared else dra.template_of(made))
            source = "resourceClaimName" if is_shared else "resourceClaimTemplateName"
            spec.setdefault("resourceClaims", []).append({"name": name, source: name})
        self.spec = spec
        workload = dra.workload(self.name, self.rng.choice(["Deployment", "Job", "StatefulSet"]), self.replicas, spec)
        return [dra.spelt_as(dra.VERSIONS.get(self.minor, "v1"), made) for made in (*brought, workload)]

    def replica(self, number):
        """The objects that the controllers would make for one pod."""
        made, spec = [], copy.deepcopy(self.spec)
        for entry, original in zip(spec.get("resourceClaims", ()), self.claims, strict=False):
            if entry.pop("resourceClaimTemplateName", None):
                entry["resourceClaimName"] = f"{entry['name']}-{number}"
                made.append({**original, "metadata": {"namespace": dra.NAMESPACE, "name": entry["resourceClaimName"]}})
            elif not number:
                made.append(original)
        return [*made, dra.pod(f"{self.name}-replica-{number}", **spec)]


@dataclass
class Comparison:
    """Our answer, beside how many pods the scheduler has `placed`, and its `complaint` about the next."""

    case: Workload
    answer: dict
    placed: int = 0
    complaint: str | None = None

    @property
    def to_submit(self):
        """A pod for which we have no answer may crash the scheduler on a short slice."""
        return self.answer["placed"] if self.case.short_slices and self.answer["fits"] is None else self.case.replicas

    @property
    def agrees(self):
        if self.answer["fits"] is None:
            return self.placed >= self.answer["placed"]
        return (self.placed, self.placed == self.case.replicas) == (self.answer["placed"], self.answer["fits"])

    def __str__(self):
        said = f"{self.answer['fits']}, {self.answer['placed']} of {self.case.replicas}: {self.answer['message']}"
        return f"{self.case.name}: we say {said} The scheduler places {self.placed}: {self.complaint}"


def compare(cluster, cases, patience=0):
    """Ask first, and then submit the pods of all cases, one of each at a time. `patience` leaves time for a retry."""
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda case: dra.load(cluster, *case.objects), cases))
        found = [Comparison(case, run_task(dra_fit_info.TASK, cluster, definition=case.manifest)) for case in cases]
        while going := [one for one in found if not one.complaint and one.placed < one.to_submit]:
            list(threads.map(lambda one: dra.load(cluster, *one.case.replica(one.placed)), going))
            _await_the_scheduler(cluster, going)
    time.sleep(patience)
    _await_the_scheduler(cluster, [one for one in found if one.complaint])
    return found


def _await_the_scheduler(cluster, comparisons):
    """Record what becomes of the latest pod of each."""
    latest = {f"{one.case.name}-replica-{one.placed}": one for one in comparisons}
    pods = {}

    def is_settled(name):
        # A pod can be refused while the scheduler's caches fill, and placed on a later try.
        is_expected_to_wait = latest[name].placed >= latest[name].answer["placed"]
        return pods[name]["spec"].get("nodeName") or (pods[name]["status"].get("conditions") and is_expected_to_wait)

    def all_settled():
        pods.update((pod["metadata"]["name"], pod) for pod in cluster.api.list("v1", "Pod", dra.NAMESPACE))
        return all(map(is_settled, latest))

    with contextlib.suppress(AssertionError):
        eventually(all_settled, timeout=20)
    for name, one in latest.items():
        if pods[name]["spec"].get("nodeName"):
            one.placed, one.complaint = one.placed + 1, None
        else:
            assert pods[name]["status"].get("conditions"), "the scheduler has not tried every pod"
            one.complaint = pods[name]["status"]["conditions"][0]["message"]
