"""Seeded random pods with pending claims, and what the real kube-scheduler makes of them.

Each case has a driver and nodes of its own, so that hundreds can be scheduled at once.
"""

import contextlib
import random
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from plugins.module_utils._tasks import dra_claim_info
from tests.support import dra
from tests.support.api import eventually
from tests.support.tasks import run_task

# With DRAConsumableCapacity, 1.34.3 checks the capacity of a request's Nth device on the Nth device of the slice,
# and crashes where there is none. Most cases have fillers, which no class selects, so that the scheduler lives to
# answer. The others have `short_slices`, and the scheduler gets each of their pods for which we have an answer.
SLICE_LENGTH = 16
TAINTS = [dra.TAINT, {"key": "example.com/hot", "value": "very", "effect": "NoExecute"}]
TOLERATIONS = [
    {"operator": "Exists"},
    {"key": "example.com/unhealthy", "operator": "Exists"},
    {"key": "example.com/hot", "operator": "Equal", "value": "very"},
    {"key": "example.com/hot", "operator": "Equal", "value": "mildly"},
    {"operator": "Exists", "effect": "NoSchedule"},
]
POLICIES = [
    None,
    None,
    {"default": "10Gi", "validValues": ["10Gi", "20Gi", "40Gi"]},
    {"default": "8Gi", "validRange": {"min": "8Gi", "step": "16Gi", "max": "40Gi"}},
    {"default": "20Gi", "validRange": {"min": "20Gi"}},
]


class Case:
    """`objects` are to be loaded in order. `alpha` is False for a cluster with only the default feature gates."""

    def __init__(self, minor, seed, alpha=True):
        self.rng, self.minor, self.name = random.Random(f"{minor}-{seed}"), minor, f"case-{seed}"
        self.driver = f"{self.name}.example.com"
        self.has_taints = alpha and minor >= 33
        self.has_capacity = alpha and minor >= 34
        self.family = self.rng.choice(["whole"] * 2 + ["partitions"] * self.has_taints + ["shared"] * self.has_capacity)
        self.short_slices = self.has_capacity and self.chance(0.25)
        self.attribute = f"device.attributes['{self.driver}']"
        self.objects = [dra.device_class(self.driver, f"device.driver == '{self.driver}'", f"has({self.attribute}.id)")]
        self.nodes = [f"{self.name}-{letter}" for letter in "abc"[: self.rng.randint(1, 3)]]
        for node in self.nodes:
            self._add_node(node)
            self._add_pool(node, {"nodeName": node})
        if self.chance(0.15):
            zone = self.rng.choice([["east"], ["east", "west"]])
            terms = [{"matchExpressions": [self._label("case", [self.name]), self._label("zone", zone)]}]
            self._add_pool(f"{self.name}-rack", {"nodeSelector": {"nodeSelectorTerms": terms}})
        if self.has_taints and self.chance(0.1):
            self.objects.insert(0, dra.taint_rule(self.name, driver=self.driver, pool=self.nodes[0]))
        self.claims = [self._claim(number) for number in range(self.rng.choice([1, 1, 1, 2, 2]))]
        self.pod = self._pod()
        if minor == 32 and self.chance(0.1):
            # Only this release gets past an invalid pool of another driver. In later ones that is left to chance.
            self.objects.append(dra.resource_slice(self.nodes[0], dra.gpus(1), "other.example.com", part=0, of=2))
            self.objects.append(dra.resource_slice(self.nodes[0], dra.gpus(1), "other.example.com", part=1, of=2))
        self.objects += [*self.claims, self.pod]

    def chance(self, probability):
        return self.rng.random() < probability

    def _label(self, key, values, operator="In"):
        return {"key": key, "operator": operator, "values": values}

    def _add_node(self, name):
        labels = {"case": self.name, "zone": self.rng.choice(["east", "west"]), "rank": str(self.rng.randint(1, 3))}
        spec = {"unschedulable": True} if self.chance(0.06) else {}
        if self.chance(0.1):
            spec["taints"] = [self.rng.choice([*TAINTS, {**dra.TAINT, "effect": "PreferNoSchedule"}])]
        self.objects.append(dra.node(name, labels, **spec))

    def _device(self, name, **fields):
        rng = self.rng
        attributes = {"id": name, "model": rng.choice(["a1", "a1", "b2"]), "cores": rng.choice([4, 8])}
        attributes.update({"numa": rng.choice([0, 1])} if self.chance(0.93) else {})
        taints = {"taints": [rng.choice(TAINTS)]} if self.has_taints and self.chance(0.1) else {}
        return dra.device(name, attributes, {"memory": rng.choice(["40Gi", "80Gi"])}, **taints, **fields)

    def _add_pool(self, pool, where):
        parts, counters = getattr(self, f"_{self.family}")()
        for device in (device for part in parts for device in part):
            self._hold(pool, device)
        if self.family == "whole" and self.chance(0.03):
            parts.append([parts[0][0]])
        declared = len(parts) + self.chance(0.05)
        for number, part in enumerate(parts):
            spare = range(len(part), SLICE_LENGTH if self.has_capacity and not self.short_slices else 0)
            fillers = [dra.device(f"filler-{number}-{index}", capacity={"memory": "1Pi"}) for index in spare]
            made = dra.resource_slice(pool, part + fillers, self.driver, number, declared, 1, counters, where)
            self.objects.append(made)

    def _whole(self):
        devices = [self._device(f"gpu-{index}") for index in range(self.rng.randint(1, 6))]
        return [devices[:1], devices[1:]] if len(devices) > 1 and self.chance(0.3) else [devices], None

    def _partitions(self):
        spans = self.rng.sample([(start, end) for start in range(4) for end in range(start + 1, min(start + 4, 5))], 6)
        devices = [
            self._device(f"p{start}-{end}", consumes={"gpu": {f"slot-{slot}": 1 for slot in range(start, end)}})
            for start, end in spans
        ]
        return [devices], {"gpu": {f"slot-{slot}": self.rng.choice([1, 1, 2]) for slot in range(4)}}

    def _shared(self):
        devices = []
        for index in range(self.rng.randint(1, 4)):
            shareable = self.chance(0.8)
            devices.append(self._device(f"gpu-{index}", **({"allowMultipleAllocations": True} if shareable else {})))
            if shareable and (policy := self.rng.choice(POLICIES)):
                devices[-1]["capacity"]["memory"]["requestPolicy"] = policy
        parts = [devices[:1]]
        for device in devices[1:]:
            if self.chance(0.3):
                parts.append([])
            parts[-1].append(device)
        return parts, None

    def _hold(self, pool, device):
        def add(suffix, **how):
            name = f"{pool}-{device['name']}-{suffix}"
            self.objects.append(dra.claim(name, pool, device["name"], driver=self.driver, pods=["holder"], **how))

        if device.get("allowMultipleAllocations"):
            for number in range(self.rng.choice([0, 1, 1, 2])):
                add(number, share={"memory": self.rng.choice(["10Gi", "20Gi"])})
        elif self.chance(0.1 if self.family == "partitions" else 0.25):
            add("whole")
        if self.minor >= 32 and self.chance(0.05):
            add("admin", admin=True)

    def _request(self, name, may_be_admin=True, all_chance=0.1):
        rng, fields = self.rng, {}
        # The server of 1.32 finds a regular expression on an attribute too costly.
        is_b2 = "it.model == 'b2'" if self.minor == 32 else "it.model.find('[0-9]+') == '2'"
        expressions = [
            f"{self.attribute}.model == 'a1'",
            f"{self.attribute}.cores >= 8",
            f"device.capacity['{self.driver}'].memory.compareTo(quantity('64Gi')) > 0",
            f"{self.attribute}.?numa.orValue(0) == 0",
            f"cel.bind(it, {self.attribute}, [int(it.cores), 6].max() == 6 || {is_b2})",
        ]
        selectors = rng.sample(expressions, rng.choice([0, 0, 0, 1, 1, 2]))
        selectors += [f"{self.attribute}.numa == 1"] * self.chance(0.04) + [f"{self.attribute}.typo"] * self.chance(
            0.01
        )
        if self.has_taints and self.chance(0.3):
            fields["tolerations"] = [rng.choice(TOLERATIONS)]
        if may_be_admin and self.chance(0.08):
            fields["adminAccess"] = True
        if self.has_capacity and self.chance(0.85 if self.family == "shared" else 0.2):
            fields["capacity"] = {"requests": {"memory": rng.choice(["5Gi", "15Gi", "20Gi", "30Gi", "50Gi"])}}
        count = None if self.chance(all_chance) else 33 if self.chance(0.005) else rng.choice([1, 1, 1, 1, 2, 2, 3])
        device_class = "missing" if self.chance(0.01) else self.driver
        return dra.request(name, count, *selectors, device_class=device_class, **fields)

    def _claim(self, number):
        requests = []
        for name in "xy"[: self.rng.choice([1, 1, 2])]:
            if self.minor >= 33 and self.chance(0.2):
                alternatives = self._request("first", False), self._request("second", False, all_chance=0.01)
                requests.append(dra.first_available(name, *alternatives))
            else:
                requests.append(self._request(name))
        constraints = []
        for attribute in self.rng.sample(["numa", "model"], self.rng.choice([0, 0, 0, 0, 1, 1, 2])):
            kind = "distinctAttribute" if self.has_capacity and self.chance(0.25) else "matchAttribute"
            only = "x/first" if "firstAvailable" in requests[0] else "x"
            constraints.append(
                {kind: f"{self.driver}/{attribute}", **({"requests": [only]} if self.chance(0.2) else {})}
            )
        return dra.claim_for(f"{self.name}-claim-{number}", *requests, constraints=constraints)

    def _pod(self):
        spec = {"nodeSelector": {"case": self.name}, "schedulingGates": [{"name": "example.com/judged"}]}
        if self.chance(0.3):
            spec["tolerations"] = [self.rng.choice(TOLERATIONS)]
        if self.chance(0.15):
            terms = [
                {"matchExpressions": [self._label("zone", ["east"], self.rng.choice(["In", "NotIn"]))]},
                {"matchExpressions": [self._label("rank", ["2"], self.rng.choice(["Gt", "Lt"]))]},
                {"matchFields": [self._label("metadata.name", self.nodes[-1:])]},
            ]
            required = {"nodeSelectorTerms": self.rng.sample(terms, self.rng.randint(1, 2))}
            spec["affinity"] = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}
        return dra.pod(self.name, *(claim["metadata"]["name"] for claim in self.claims), **spec)


@dataclass
class Comparison:
    """Our answer for a case's first claim, beside the scheduler's `node` or its `complaint`."""

    case: Case
    answer: dict
    node: str | None
    complaint: str | None

    @property
    def agrees(self):
        if self.answer["state"] == "allocatable":
            return self.node in self.answer["nodes"]
        return self.answer["state"] == "unknown" or self.node is None

    def __str__(self):
        said = f"{self.answer['state']}, {self.answer['reason']}: {self.answer['message']}"
        return f"{self.case.name}: we say {said} The scheduler says: {self.node or self.complaint}"


def compare(cluster, cases, patience=0):
    """The pods are judged while they are gated, and then let go. `patience` gives refused ones time for a retry."""
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda case: dra.load(cluster, *case.objects), cases))
        answers = {claim["name"]: claim for claim in run_task(dra_claim_info.TASK, cluster, namespace="ml")["claims"]}
        held_back = [
            case
            for case in cases
            if case.short_slices and answers[case.claims[0]["metadata"]["name"]]["state"] == "unknown"
        ]
        let_go = [case for case in cases if case not in held_back]
        list(threads.map(lambda case: cluster.api.patch(case.pod, {"spec": {"schedulingGates": None}}), let_go))
    for case in cases:
        assert len({answers[claim["metadata"]["name"]]["state"] for claim in case.claims}) == 1

    def look():
        time.sleep(0.3)
        pods = {pod["metadata"]["name"]: pod for pod in cluster.api.list("v1", "Pod", dra.NAMESPACE)}
        fates = {case: (None, "held back") if case in held_back else _fate(pods[case.name]) for case in cases}
        return [Comparison(case, answers[case.claims[0]["metadata"]["name"]], *fates[case]) for case in cases]

    def is_settled(found):
        # A pod can be refused while the scheduler's caches fill, and placed on a later try.
        return found.node or (found.complaint and found.answer["state"] != "allocatable")

    with contextlib.suppress(AssertionError):
        eventually(lambda: all(map(is_settled, look())), timeout=30 + len(cases) / 10)
    time.sleep(patience)
    comparisons = look()
    assert all(found.node or found.complaint for found in comparisons), "the scheduler has not tried every pod"
    return comparisons


def _fate(pod):
    refusals = (one for one in pod["status"].get("conditions", ()) if one.get("reason") != "SchedulingGated")
    return pod["spec"].get("nodeName"), next((one.get("message") for one in refusals), None)
