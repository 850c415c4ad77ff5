"""On each release, our counts and explanations are right, and the real kube-scheduler agrees with them."""

import collections
import json
import random
import uuid
from pathlib import Path

import pytest
import yaml

from tests.support import dra, fit_cases
from tests.support.api import eventually
from tests.support.claim_cases import Case, compare
from tests.support.control_plane import ControlPlane
from tests.support.dra import GPU, claim, device, device_class, gpus, resource_slice, taint_rule

SAMPLES = {path.stem: yaml.safe_load(path.read_text()) for path in sorted(Path(__file__).parent.glob("pools/*.yml"))}
EVERY_RELEASE = ["1.30", "1.31", "1.32", "1.33", "1.34"]


@pytest.fixture(scope="module", params=EVERY_RELEASE)
def cluster(request):
    gates = {"1.33": ["DRAPrioritizedList"], "1.34": ["DRAExtendedResource"]}.get(request.param, [])
    with ControlPlane(request.param, "daemonset" * (request.param == "1.34"), scheduler=True, gates=gates) as started:
        yield started


def only_on(*releases):
    """For what other releases lack. conftest.py drops those cases, so that each server still starts only once."""

    def mark(test):
        test.releases = releases
        return test

    return mark


def assert_scheduler_allocates(cluster, expected):
    """`expected` maps (class, selectors...) to a count. Ask for one more single-device claim than that, of each."""
    asked = {}
    for (class_name, *selectors), count in expected.items():
        for _number in range(count + 1):
            name = f"probe-{uuid.uuid4().hex[:12]}"
            asked[name] = (class_name, *selectors)
            source = {"resourceClaimName": name}
            spec = {
                "containers": [{"name": "main", "image": "none"}],
                "resourceClaims": [{"name": "device", **({"source": source} if cluster.minor == 30 else source)}],
            }
            pod = {
                "apiVersion": "v1",
                "kind": "Pod",
                "metadata": {"name": name, "namespace": dra.NAMESPACE},
                "spec": spec,
            }
            dra.load(cluster, dra.pending_claim(name, class_name, selectors), pod)

    placed = collections.Counter()
    version = cluster.api.request("GET", "/apis/resource.k8s.io")["preferredVersion"]["groupVersion"]

    def devices_of(claim):
        results = claim["status"].get("allocation", {}).get("devices", {}).get("results")
        return json.dumps(results or claim["metadata"]["name"])

    def settled():
        pods = [pod for pod in cluster.api.list("v1", "Pod", dra.NAMESPACE) if pod["metadata"]["name"] in asked]
        placed.clear()
        # On a busy machine the scheduler can give one device to two claims, so each device counts once.
        devices = {claim["metadata"]["name"]: devices_of(claim) for claim in cluster.api.list(version, "ResourceClaim")}
        names = [pod["metadata"]["name"] for pod in pods if pod["spec"].get("nodeName")]
        placed.update(key for key, _devices in {(asked[name], devices[name]) for name in names})
        # A pod can be refused while the scheduler's caches fill, and placed on a later try.
        tried = all(pod["spec"].get("nodeName") or pod["status"].get("conditions") for pod in pods)
        return tried and all(placed[key] >= count for key, count in expected.items())

    try:
        eventually(settled, timeout=45)
    finally:
        assert {key: placed[key] for key in expected} == expected


@only_on(*{sample["release"][:4] for sample in SAMPLES.values()})
def test_the_sample_pools(cluster, load, status):
    samples = {name: sample for name, sample in SAMPLES.items() if sample["release"].startswith(cluster.release)}
    for name, sample in samples.items():
        dra.wipe(cluster)
        load(*sample["objects"])
        pools = status()["pools"]
        assert len(pools) == len(sample["expect"]), name
        for pool, expected in zip(pools, sample["expect"], strict=True):
            found = {**pool, "invalid": bool(pool["validation_error"])}
            assert {key: found[key] for key in {"invalid", *expected}} == {"invalid": False, **expected}, name


def test_devices_and_holders_read_the_same_on_every_release(cluster, load, status):
    attributes = {"model": "a1", "cores": 108, "ecc": True, "firmware": {"version": "1.2.3"}}
    devices = [
        device(f"gpu-{index}", attributes, {"memory": size}) for index, size in enumerate(["80Gi", "40Gi", "80Gi"])
    ]
    load(
        resource_slice("node-a", devices),
        claim("train", "node-a", "gpu-0", pods=["train-0"]),
        dra.pending_claim("later"),
    )
    large = f"device.capacity['{GPU}'].memory.isGreaterThan(quantity('64Gi'))"
    recent = f"device.attributes['{GPU}'].firmware.major() == 1"

    (pool,) = status(devices=True, node_name="node-a", device_selectors=[large, recent])["pools"]

    common = {"taints": [], "attributes": {**attributes, "firmware": "1.2.3"}, "capacity": {"memory": "80Gi"}}
    assert pool == {
        "driver": GPU,
        "pool_name": "node-a",
        "node_name": "node-a",
        "node_problems": None,
        "generation": None if cluster.minor == 30 else 1,
        "resource_slice_count": 1,
        "total_devices": 2,
        "allocated_devices": 1,
        "available_devices": 1,
        "unavailable_devices": 0,
        "validation_error": None,
        "partition_summary": None,
        "shareable_summary": None,
        "devices": [
            {
                "name": "gpu-0",
                "state": "allocated",
                **common,
                "holders": [{"namespace": "ml", "claim": "train", "pods": ["train-0"], "workloads": []}],
            },
            {"name": "gpu-2", "state": "available", **common, "holders": []},
        ],
    }
    assert "ml/train (pod train-0)" in status(node_name="node-a", wait_idle=True, wait_timeout=0, fails=True)["msg"]
    problem = "needs Kubernetes 1.31" if cluster.minor == 30 else "There is no DeviceClass"
    assert problem in status(device_class=GPU, fails=True)["msg"]


def random_driver(minor, seed):
    """Valid pools of whole devices with what the release has, and the selectors of a request for them."""
    rng, driver = random.Random(f"{minor}-{seed}"), f"d{seed}.example.com"
    attribute = f"device.attributes['{driver}']"
    expressions = [
        f"{attribute}.model == 'a1'",
        f"{attribute}.model.startsWith('b') || {attribute}.index >= 2",
        f"device.capacity['{driver}'].memory.compareTo(quantity('64Gi')) > 0",
        f"has({attribute}.ecc) && !has(device.attributes['other.example.com'].ecc)",
        f"cel.bind(it, {attribute}, it.index % 2 == 0)",
    ]
    narrow = f"narrow.{driver}"
    first, slices = [device_class(driver)], []
    if minor >= 31:
        first.append(device_class(narrow, f"device.driver == '{driver}'", rng.choice(expressions)))
    for node in rng.sample(["node-a", "node-b", "node-c"], rng.randint(1, 3)):
        devices = []
        for index in range(rng.randint(1, 6)):
            attributes = {"model": rng.choice(["a1", "b2"]), "index": index, **rng.choice([{}, {"ecc": True}])}
            devices.append(device(f"gpu-{index}", attributes, {"memory": rng.choice(["40Gi", "80Gi"])}))
            if minor >= 33 and rng.random() < 0.15:
                devices[-1]["taints"] = [{**dra.TAINT, "effect": rng.choice(["NoSchedule", "NoExecute"])}]
            for admin, chance in ((False, 0.25), (True, 0.2 if minor >= 32 else 0)):
                if rng.random() < chance:
                    first.append(
                        claim(f"{driver}-{node}-{index}-{admin:d}", node, f"gpu-{index}", driver=driver, admin=admin)
                    )
        parts = rng.choice([[devices], [devices[:1], devices[1:]]]) if minor >= 31 else [devices]
        slices += [resource_slice(node, part, driver, number, len(parts), 2) for number, part in enumerate(parts)]
        if minor >= 31 and rng.random() < 0.3:
            slices.append(resource_slice(node, [device("stale", devices[0]["attributes"], {"memory": "80Gi"})], driver))
    rules = [
        taint_rule(f"{driver}-pool", driver=driver, pool="node-b"),
        taint_rule(f"{driver}-device", driver=driver, device="gpu-1", effect="NoExecute"),
        taint_rule(f"{driver}-cel", rng.choice(expressions), driver=driver, pool="node-a"),
        taint_rule(f"{driver}-fails-without-ecc", f"{attribute}.ecc"),
        taint_rule(f"{driver}-class", deviceClassName=narrow, device="gpu-0"),
        taint_rule(f"{driver}-no-such-class", deviceClassName="missing"),
    ]
    first += rng.sample(rules, rng.randint(0, 2)) if minor >= 33 else []
    requests = [(driver,), (narrow,), (driver, rng.choice(expressions))] if minor >= 31 else [(driver,)]
    return first, slices, driver, rng.choice(requests)


def test_the_scheduler_allocates_exactly_the_available_devices(cluster, load, status):
    drivers = [random_driver(cluster.minor, seed) for seed in range(16 if cluster.minor >= 33 else 5)]
    # Slices come last, so that the scheduler never sees a device before its claims and taint rules.
    load(*map(dra.node, ["node-a", "node-b", "node-c"]), *(made for first, *_rest in drivers for made in first))
    load(*(made for _first, slices, *_rest in drivers for made in slices))
    expected = {}
    for _first, _slices, driver, (class_name, *selectors) in drivers:
        wanted = (
            {"device_class": class_name, "device_selectors": selectors} if cluster.minor >= 31 else {"driver": driver}
        )
        expected[class_name, *selectors] = status(**wanted)["summary"]["available_devices"]

    assert sum(expected.values()) > len(drivers)
    assert_scheduler_allocates(cluster, expected)


@only_on("1.31", "1.32", "1.33", "1.34")
def test_admin_access_occupies_a_device_only_where_the_result_cannot_say_so(cluster, load, status):
    monitor = claim("monitor", "node-a", "gpu-0", admin=True)
    if cluster.minor == 31:
        del monitor["status"]["allocation"]["devices"]["results"][0]["adminAccess"]
    load(dra.node("node-a"), device_class(), monitor, resource_slice("node-a", gpus(2)))

    available = status()["summary"]["available_devices"]

    assert available == (1 if cluster.minor == 31 else 2)
    assert_scheduler_allocates(cluster, {(GPU,): available})


def partitioned(rng):
    """One GPU of four slots as overlapping partitions, of which some are held, even more than fit."""
    spans = rng.sample([(start, end) for start in range(4) for end in range(start + 1, 5)], 5)
    needs_of = {f"p{start}-{end}": {f"slot-{slot}": 1 for slot in range(start, end)} for start, end in spans}
    devices = [
        device(name, {"id": name}, consumes={"gpu": {**slots, "memory": f"{len(slots) * rng.choice([15, 20, 30])}Gi"}})
        for name, slots in needs_of.items()
    ]
    counters = {"gpu": {"memory": "80Gi", **{f"slot-{slot}": 1 for slot in range(4)}}}
    return devices, counters, rng.sample(list(needs_of), rng.choice([0, 1, 1, 1, 2]))


@only_on("1.33", "1.34")
def test_the_scheduler_allocates_a_partition_exactly_when_it_is_available(cluster, load, status):
    load(dra.node("node-a"))
    slices, requests = [], []
    layouts = [partitioned(random.Random(f"{cluster.minor}-{seed}")) for seed in range(7)]
    # Two holders overdraw one counter, which from 1.34 blocks even a partition that does not use it.
    apart = [device(name, {"id": name}, consumes={"gpu": {name[0]: 1}}) for name in ("x1", "x2", "y1")]
    layouts.append((apart, {"gpu": {"x": 1, "y": 1}}, ["x1", "x2"]))
    for seed, (devices, counters, held) in enumerate(layouts):
        # Each partition is asked for on a GPU of its own, since taking one blocks others.
        for asked in devices:
            driver = f"{asked['name']}.s{seed}.example.com"
            load(device_class(driver), *(claim(f"{driver}-{name}", "node-a", name, driver=driver) for name in held))
            slices.append(resource_slice("node-a", devices, driver, counters=counters))
            requests.append((driver, asked["name"]))
    load(*slices)
    states = {
        (pool["driver"], entry["name"]): entry["state"]
        for pool in status(devices=True)["pools"]
        for entry in pool["devices"]
    }

    assert {states[request] for request in requests} == {"allocated", "unavailable", "available"}
    expected = {
        (driver, f"device.attributes['{driver}'].id == '{name}'"): int(states[driver, name] == "available")
        for driver, name in requests
    }
    assert_scheduler_allocates(cluster, expected)


EXPRESSIONS = [
    "CAPACITY.memory == quantity('81920Mi')",
    "CAPACITY.memory.sub(quantity('1Gi')).add(5).isLessThan(quantity('80Gi'))",
    "CAPACITY.memory.asInteger() == 85899345920 && CAPACITY.memory.asApproximateFloat() > 8e10",
    "quantity('500m').isInteger() || isQuantity('80GB')",
    "sign(CAPACITY.memory) == 1",
    "ATTRIBUTES.firmware.isGreaterThan(semver('1.9.0'))",
    "ATTRIBUTES.firmware.compareTo(semver('1.10.0')) == -1 && ATTRIBUTES.firmware.minor() == 10",
    "ATTRIBUTES.firmware == semver('1.10.0-rc.2+other')",
    "ATTRIBUTES.firmware.isGreaterThan(semver('1.10.0-rc.10'))",
    "semver('v01.2', true) == semver('1.2.0') && !isSemver('1.2')",
    "'other.example.com' in device.attributes || has(device.attributes['other.example.com'].model)",
    "device.capacity['other.example.com'].size() == 0 && size(device.attributes) == 2",
    "device.attributes[?'other.example.com'].hasValue()",
    "device.attributes['pci.example.com'].root == 'r0' && !has(ATTRIBUTES.root)",
    "ATTRIBUTES.?missing.orValue('x') == 'x'",
    "ATTRIBUTES.model.upperAscii().matches('^A[0-9]$')",
    "sets.intersects([ATTRIBUTES.model], ['b2', 'c3'])",
    "device.attributes.exists(domain, 'root' in device.attributes[domain])",
    "ATTRIBUTES.model.find('[0-9]+') == '1' && ATTRIBUTES.model.find('x') == ''",
    "'a1b22'.findAll('[0-9]*') == ['', '1', '22'] && 'a1b22'.findAll('([0-9])+', 1) == ['1']",
    "[size(ATTRIBUTES.model), 3].sum() == 5 && [0.5, 1.0].sum() == 1.5",
    "[3, size(ATTRIBUTES.model)].min() == 2 && [1, 3, 2].max() == 3 && ![1, 3, 2].isSorted()",
    "[3, 2, 2].indexOf(size(ATTRIBUTES.model)) == 1 && [3, 2, 2].lastIndexOf(2) == 2",
    "[3].indexOf(2) >= 0",
    "ATTRIBUTES.model.indexOf('1') == 1 && 'abab'.indexOf('a', 1) == 2 && 'abab'.lastIndexOf('ab', 1) == 0",
]


@only_on("1.34")
def test_expressions_mean_what_they_mean_to_the_scheduler(cluster, load, status):
    attributes = {"model": "a1", "firmware": {"version": "1.10.0-rc.2+build"}, "pci.example.com/root": "r0"}
    load(dra.node("node-a"))
    expected = {}
    for number, template in enumerate(EXPRESSIONS):
        driver = f"e{number}.example.com"
        expression = template.replace("CAPACITY", f"device.capacity['{driver}']")
        expression = expression.replace("ATTRIBUTES", f"device.attributes['{driver}']")
        load(device_class(driver), resource_slice("node-a", [device("gpu-0", attributes, {"memory": "80Gi"})], driver))
        expected[driver, expression] = status(driver=driver, device_selectors=expression)["summary"][
            "available_devices"
        ]

    assert set(expected.values()) == {0, 1}
    assert_scheduler_allocates(cluster, expected)


@only_on("1.31", "1.32", "1.33", "1.34")
def test_the_scheduler_allocates_exactly_the_claims_that_are_allocatable(cluster, load):
    """`make bench ARGS=scheduler` goes on with many more seeds."""
    found = compare(cluster, [Case(cluster.minor, seed) for seed in range(60 if cluster.minor == 34 else 15)])

    assert [str(one) for one in found if not one.agrees] == []
    states = collections.Counter(one.answer["state"] for one in found)
    assert min(states["allocatable"], states["blocked"]) > 0
    assert states["unknown"] <= (5 if cluster.minor == 34 else 0)


def sized(*sizes, shareable=True):
    fields = {"allowMultipleAllocations": True} if shareable else {}
    return [
        device(f"gpu-{index}", {"index": index}, {"memory": f"{size}Gi"}, **fields) for index, size in enumerate(sizes)
    ]


def asking(size, name="gpu", count=1, index=None):
    selectors = [] if index is None else [f"device.attributes['{GPU}'].index == {index}"]
    return dra.request(name, count, *selectors, capacity={"requests": {"memory": f"{size}Gi"}})


# Each has a slice's devices, the one that is used up, the requests, and whether the scheduler allocates them.
WRONG_DEVICE = {
    "first-is-full": (sized(40, 40), "gpu-0", [asking(10)], False),
    "second-is-full": (sized(40, 40), "gpu-1", [asking(10)], True),
    "second-is-full-for-two": (sized(40, 40, 40), "gpu-1", [asking(10, count=2)], False),
    "first-is-filled-by-the-pod": (sized(40, 40), None, [asking(30, "x", index=0), asking(30, "y")], False),
    "first-is-filled-last": (sized(40, 40), None, [asking(30, "x"), asking(30, "y")], True),
    "first-is-small": (sized(40, 80, shareable=False), None, [asking(50)], False),
    "first-is-large": (sized(80, 40, shareable=False), None, [asking(50)], True),
    "refused-stays-taken": (
        sized(40, 80, shareable=False),
        None,
        [dra.first_available("gpu", asking(50, "large"), asking(10, "small", index=1))],
        False,
    ),
    "distinct-repeats": (
        sized(40, 40, 40),
        None,
        [dra.request("gpu", 3, f"device.attributes['{GPU}'].index < 2", capacity={"requests": {"memory": "5Gi"}})],
        True,
    ),
    "all-overdraws": (sized(40, 40), None, [asking(30, "x", index=1), asking(30, "y", None, index=1)], True),
}


@only_on("1.34")
def test_claims_fare_as_the_check_of_the_wrong_device_has_it(cluster, load, explain):
    load(device_class())
    pods = []
    for name, (devices, full, requests, _is_allocated) in WRONG_DEVICE.items():
        load(*([claim(f"{name}-holder", name, full, pods=["holder"], share={"memory": "40Gi"})] if full else []))
        pods.append(dra.pod(name, name, nodeSelector={"for": name}, schedulingGates=[{"name": "example.com/judged"}]))
        constraints = [{"distinctAttribute": f"{GPU}/index"}] if name.startswith("distinct") else []
        load(dra.node(name, {"for": name}), resource_slice(name, devices))
        load(dra.claim_for(name, *requests, constraints=constraints), pods[-1])
    expected = {name: is_allocated for name, (*_rest, is_allocated) in WRONG_DEVICE.items()}

    answers = {entry["name"]: entry for entry in explain()["claims"]}
    for made in pods:
        cluster.api.patch(made, {"spec": {"schedulingGates": None}})

    def placed_once_tried():
        found = {pod["metadata"]["name"]: pod for pod in cluster.api.list("v1", "Pod", dra.NAMESPACE)}
        placed = {name: "nodeName" in pod["spec"] for name, pod in found.items()}
        refused = {name for name, pod in found.items() if "cannot allocate all claims" in str(pod["status"])}
        return all(placed[name] or (name in refused and not expected[name]) for name in found) and placed

    assert eventually(placed_once_tried) == expected
    for name, answer in answers.items():
        said = answer["state"], answer["reason"], "the wrong device" in answer["message"]
        assert said == (("allocatable", None, False) if expected[name] else ("blocked", "capacity", True)), name
    assert answers.keys() == expected.keys()


@only_on("1.34")
def test_a_workload_gets_no_share_once_the_first_device_of_the_slice_is_full(cluster, load, fit):
    load(device_class(), dra.node("node-a"), resource_slice("node-a", sized(40, 40)))
    template = dra.template_of(dra.claim_for("share", asking(20)))
    spec = {**dra.pod("any")["spec"], "resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "share"}]}

    result = fit(definition=[template, dra.workload("train", "Job", 4, spec)])

    assert (result["fits"], result["placed"], result["reason"]) == (False, 2, "capacity")
    assert "that of gpu-0 for gpu.example.com/node-a/gpu-1" in result["message"]
    for number in range(3):
        load(dra.claim_for(f"share-{number}", asking(20)), pod := dra.pod(f"train-{number}", f"share-{number}"))
        if number < 2:
            eventually(lambda pod=pod: cluster.api.get(pod)["spec"].get("nodeName"))
    assert eventually(lambda: "cannot allocate all claims" in str(cluster.api.get(pod)["status"]))


@only_on("1.31", "1.34")
def test_a_claim_that_the_scheduler_serves_from_an_outdated_slice_is_not_called_blocked(cluster, load, explain):
    old = resource_slice("rack", gpus(2), where={"nodeName": "node-a"})
    new = resource_slice("rack", gpus(1), generation=2, where={"nodeName": "node-b"})
    load(device_class(), dra.node("node-a"), dra.node("node-b"), old, new, dra.claim_for("pair", dra.request("gpu", 2)))
    assert [claim["state"] for claim in explain()["claims"]] == ["unknown"]

    load(pod := dra.pod("tune-0", "pair"))

    assert eventually(lambda: cluster.api.get(pod)["spec"].get("nodeName")) == "node-a"


@only_on("1.30")
def test_explaining_claims_needs_1_31(explain, load):
    assert "needs Kubernetes 1.31 or later" in explain(fails=True)["msg"]
    assert explain(extended_resources="all")["claims"] == []

    load(dra.pending_claim("later"))

    assert "needs Kubernetes 1.31 or later" in explain(extended_resources="all", fails=True)["msg"]


def random_pod(rng, name, node, resource):
    def asking(name, **fields):
        return dra.container(name, rng.choice([None, {resource: "1"}, {resource: "2"}, {resource: "3"}]), **fields)

    sidecar = {"restartPolicy": "Always"}
    first = [asking(f"init-{number}", **rng.choice([{}, sidecar])) for number in range(rng.randint(0, 3))]
    containers = [asking(f"main-{number}") for number in range(rng.randint(1, 2))]
    made = dra.pod(name, nodeName=node, initContainers=first, containers=containers)
    return {**made, "status": {"phase": rng.choice(["Pending", "Running", "Running", "Succeeded", "Failed"])}}


@only_on("1.30", "1.34")
def test_the_scheduler_places_as_many_more_device_plugin_pods_as_are_available(cluster, load, status):
    rng, resource = random.Random(cluster.minor), "example.com/gpu"
    for node in (f"node-{number}" for number in range(10)):
        healthy = {resource: rng.randint(8, 12)}
        load(dra.node(node, offers={resource: 12}, healthy=healthy, unschedulable=node == "node-0"))
        load(*(random_pod(rng, f"{node}-{number}", node, resource) for number in range(rng.randint(2, 3))))
    pools = status(extended_resources=[resource], schedulable_only=True)["pools"]
    available = {pool["node_name"]: pool["available_devices"] for pool in pools if pool["available_devices"]}

    load(*(dra.pod(f"probe-{number}", resources={resource: "1"}) for number in range(sum(available.values()) + 2)))

    def probes_once_tried():
        pods = [pod for pod in cluster.api.list("v1", "Pod", "ml") if pod["metadata"]["name"].startswith("probe")]
        return all(pod["spec"].get("nodeName") or pod["status"].get("conditions") for pod in pods) and pods

    assert 4 < len(available) < 10
    assert collections.Counter(pod["spec"].get("nodeName") for pod in eventually(probes_once_tried)) == {
        **available,
        None: 2,
    }


@only_on("1.34")
def test_an_extended_resource_counts_the_dra_devices_that_serve_it(cluster, load, status, explain):
    resource = "example.com/gpu"
    load(device_class(serves=resource), dra.node("node-a", {"has": "dra"}), dra.node("node-b", offers={resource: 8}))
    load(resource_slice("node-a", gpus(4)), resource_slice("node-a", gpus(2), "nic.example.com"))
    # The scheduler leaves this node to its plugin, so what a driver also publishes there does not serve the name.
    load(
        resource_slice("node-b", gpus(8)),
        train := dra.pod("train", resources={resource: "1"}, nodeSelector={"has": "dra"}),
    )
    eventually(lambda: cluster.api.get(train)["spec"].get("nodeName"))
    by_name = {"extended_resources": [resource], "driver": resource}
    idle = {"wait_idle": True, "wait_timeout": 0}

    result = status(**by_name, devices=True)

    assert (result["summary"]["total_devices"], result["summary"]["allocated_devices"], result["warnings"]) == (
        12,
        1,
        [],
    )
    assert result["workloads"] == [
        {"namespace": "ml", "kind": "Pod", "name": "train", "driver": GPU, "allocated_devices": 1}
    ]
    totals = {one["driver"]: one["total_devices"] for one in status(extended_resources=[resource])["drivers"]}
    assert totals == {GPU: 12, resource: 8, "nic.example.com": 2}
    for filters in (by_name, {**by_name, "node_name": "node-a"}, {"extended_resources": [resource]}):
        message = status(**filters, **idle, fails=True)["msg"]
        assert (message.count(" holds "), f"(pod train) holds {GPU}/node-a/gpu-0" in message) == (1, True)
    assert status(**by_name, **idle, node_name="node-b")["summary"]["total_devices"] == 8
    assert [claim["state"] for claim in explain(pod="train")["claims"]] == ["allocated"]

    cluster.api.delete(resource_slice("node-a", []))
    assert "(pod train) holds" in status(**by_name, **idle, fails=True)["msg"]
    cluster.api.delete(device_class())
    assert "(pod train) holds" in status(**by_name, **idle, fails=True)["msg"]


@only_on("1.34")
def test_pods_that_ask_dra_for_an_extended_resource_fare_as_the_release_has_it(cluster, load, explain):
    resource, gate = "example.com/gpu", {"schedulingGates": [{"name": "example.com/judged"}]}
    one, init = {resource: "1"}, [dra.container("init", {resource: "1"})]
    pods = {
        "plain": (None, dra.pod("plain", resources=one), "allocatable"),
        "zero": ({resource: 0}, dra.pod("zero", resources=one), "blocked"),
        "init": (None, dra.pod("init", resources=one, initContainers=init), "blocked"),
        "both": ({resource: 1}, dra.pod("both", "own", resources=one), "blocked"),
        "class": (None, dra.pod("class", resources={f"deviceclass.resource.kubernetes.io/{GPU}": "2"}), "unknown"),
    }
    load(device_class(serves=resource), dra.claim_for("own"))
    for name, (offers, made, _state) in pods.items():
        made["spec"].update(gate, nodeSelector={"for": name})
        load(dra.node(name, {"for": name}, offers), resource_slice(name, gpus(1)), made)

    states = {entry["pods"][0]: entry["state"] for entry in explain(extended_resources="all")["claims"]}
    for _offers, made, _state in pods.values():
        cluster.api.patch(made, {"spec": {"schedulingGates": None}})

    def placed_once_tried():
        found = {pod["metadata"]["name"]: pod for pod in cluster.api.list("v1", "Pod", dra.NAMESPACE)}
        placed = {
            name: "extendedResourceClaimStatus" in pod["status"]
            for name, pod in found.items()
            if "nodeName" in pod["spec"]
        }
        is_tried = all(pod["status"]["conditions"][0].get("reason") != "SchedulingGated" for pod in found.values())
        return is_tried and len(placed) > 1 and placed

    assert states == {name: state for name, (_offers, _made, state) in pods.items()}
    # The pod that names the class is placed, and gets no device.
    assert eventually(placed_once_tried) == {"plain": True, "class": False}


@only_on("1.31", "1.33", "1.34")
def test_the_scheduler_places_as_many_pods_of_a_workload_as_fit(cluster, load):
    """`make bench ARGS=workloads` goes on with many more seeds."""
    seeds = range(30 if cluster.minor == 34 else 6)

    found = fit_cases.compare(cluster, [fit_cases.Workload(cluster.minor, seed, seed % 3 == 2) for seed in seeds])

    assert [str(one) for one in found if not one.agrees] == []
    assert any(one.answer["fits"] is False and one.placed for one in found)


@only_on("1.34")
def test_a_daemon_set_gets_the_pods_that_its_controller_and_the_scheduler_give_it(cluster, load, fit):
    load(dra.node("open"), dra.node("cordoned", unschedulable=True), dra.node("tainted", taints=[dra.TAINT]))
    load(dra.node("small", offers={"cpu": 1}))
    agent = dra.workload("agent", "DaemonSet", None, {"containers": [dra.container(resources={"cpu": "2"})]})

    result = fit(definition=agent)
    load(agent)

    def nodes_once_tried():
        pods = cluster.api.list("v1", "Pod", dra.NAMESPACE)
        tried = [pod["spec"].get("nodeName", "") for pod in pods if pod["status"].get("conditions")]
        return len(tried) >= result["requested"] and sorted(tried)

    real = eventually(nodes_once_tried)
    cluster.api.delete(agent)
    assert real == ["", *(entry["name"] for entry in result["nodes"])] == ["", "cordoned", "open"]
    assert (result["fits"], result["requested"], result["reason"]) == (False, 3, "node_full")
