"""Build Dynamic Resource Allocation objects as v1, spell them for older releases, and load them into a server."""

import copy
import uuid

GPU = "gpu.example.com"
NAMESPACE = "ml"
VERSIONS = {30: "v1alpha2", 31: "v1alpha3", 32: "v1beta1", 33: "v1beta2", 34: "v1"}
TAINT = {"key": "example.com/unhealthy", "effect": "NoSchedule"}


def _object(kind, name, spec, version="v1", **metadata):
    metadata = {"name": name, **metadata}
    return {"apiVersion": f"resource.k8s.io/{version}", "kind": kind, "metadata": metadata, "spec": spec}


def _values(amounts):
    return {name: {"value": str(amount)} for name, amount in amounts.items()}


def _text(amounts):
    return {name: str(amount) for name, amount in amounts.items()}


def _selectors(expressions):
    return [{"cel": {"expression": expression}} for expression in expressions]


def device(name, attributes=None, capacity=None, consumes=None, **fields):
    """An attribute is a plain value, or typed like {"version": "1.2.3"}. `consumes` is {set: {counter: amount}}."""
    kinds = {str: "string", int: "int", bool: "bool"}
    typed = {
        key: value if isinstance(value, dict) else {kinds[type(value)]: value}
        for key, value in (attributes or {}).items()
    }
    counters = [{"counterSet": key, "counters": _values(amounts)} for key, amounts in (consumes or {}).items()]
    body = {"attributes": typed, "capacity": _values(capacity or {}), "consumesCounters": counters}
    return {"name": name, **{key: value for key, value in body.items() if value}, **fields}


def grouped(name, counter_set, *groups):
    """A partition that takes one of the counter `slots`, in these compatibility groups."""
    made = device(name, {"id": name}, consumes={counter_set: {"slots": 1}})
    made["consumesCounters"][0]["compatibilityGroups"] = list(groups)
    return made


def gpus(count):
    return [device(f"gpu-{index}", {"model": "a1"}, {"memory": "80Gi"}) for index in range(count)]


def resource_slice(pool, devices, driver=GPU, part=0, of=1, generation=1, counters=None, where=None):
    """On the node that the pool is named after, unless `where` holds other fields that place it."""
    spec = {
        "driver": driver,
        "pool": {"name": pool, "generation": generation, "resourceSliceCount": of},
        "devices": devices,
        **(where or {"nodeName": pool}),
    }
    if counters:
        spec["sharedCounters"] = [{"name": name, "counters": _values(amounts)} for name, amounts in counters.items()]
    return _object("ResourceSlice", f"{pool}-{driver}-{generation}-{part}", spec)


def on_nodes(*names):
    return {
        "nodeSelectorTerms": [
            {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]} for name in names
        ]
    }


def pending_claim(name, device_class=GPU, selectors=(), namespace=NAMESPACE, **fields):
    request = {"deviceClassName": device_class, **({"selectors": _selectors(selectors)} if selectors else {}), **fields}
    return _object(
        "ResourceClaim", name, {"devices": {"requests": [{"name": "r", "exactly": request}]}}, namespace=namespace
    )


def request(name="gpu", count=1, *selectors, device_class=GPU, **fields):
    """A `count` of None asks for all."""
    amount = {"allocationMode": "All"} if count is None else {"allocationMode": "ExactCount", "count": count}
    chosen = {"selectors": _selectors(selectors)} if selectors else {}
    return {"name": name, "exactly": {"deviceClassName": device_class, **amount, **chosen, **fields}}


def first_available(name, *requests):
    return {"name": name, "firstAvailable": [{"name": one["name"], **one["exactly"]} for one in requests]}


def claim_for(name, *requests, constraints=(), namespace=NAMESPACE):
    """A pending claim. With no request it asks for one GPU."""
    devices = {"requests": list(requests or [request()]), **({"constraints": constraints} if constraints else {})}
    return _object("ResourceClaim", name, {"devices": devices}, namespace=namespace)


def container(name="main", resources=None, **fields):
    asked = {"resources": {"requests": resources, "limits": resources}} if resources else {}
    return {"name": name, "image": "none", **asked, **fields}


def pod(name, *claims, resources=None, namespace=NAMESPACE, **spec):
    """`resources` are those of its one container, such as {"nvidia.com/gpu": "1"}."""
    uses = [{"name": f"claim-{number}", "resourceClaimName": claim} for number, claim in enumerate(claims)]
    spec = {"containers": [container(resources=resources)], **({"resourceClaims": uses} if uses else {}), **spec}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": namespace}, "spec": spec}


def template_of(made):
    """A ResourceClaimTemplate for claims like this one."""
    return {**made, "kind": "ResourceClaimTemplate", "spec": {"spec": made["spec"]}}


def workload(name, kind, replicas, spec, namespace=NAMESPACE):
    """A Deployment, StatefulSet, DaemonSet or Job whose pods have this spec."""
    template = {"metadata": {"labels": {"app": name}}, "spec": spec}
    if kind == "Job":
        template["spec"] = {**spec, "restartPolicy": "Never"}
        version, fields = "batch/v1", {"parallelism": replicas}
    else:
        version, fields = "apps/v1", {"selector": {"matchLabels": {"app": name}}}
        fields.update({} if kind == "DaemonSet" else {"replicas": replicas})
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": {**fields, "template": template}}


def claim(name, pool, *devices, driver=GPU, pods=(), admin=False, share=None, node=None, namespace=NAMESPACE):
    """A claim that holds these devices."""
    access = {"adminAccess": True} if admin else {}
    shared = {"shareID": str(uuid.uuid4()), "consumedCapacity": share} if share else {}
    results = [{"request": "r", "driver": driver, "pool": pool, "device": held, **access, **shared} for held in devices]
    status = {
        "allocation": {"devices": {"results": results}, "nodeSelector": on_nodes(node or pool)},
        "reservedFor": [{"resource": "pods", "name": pod, "uid": str(uuid.uuid4())} for pod in pods],
    }
    made = pending_claim(name, driver, namespace=namespace, allocationMode="ExactCount", count=len(devices), **access)
    return {**made, "status": status}


def device_class(name=GPU, *expressions, serves=None):
    """`serves` is its extendedResourceName."""
    spec = {"selectors": _selectors(expressions or [f"device.driver == '{name}'"])}
    return _object("DeviceClass", name, {**spec, **({"extendedResourceName": serves} if serves else {})})


def taint_rule(name, *expressions, effect="NoSchedule", **selector):
    selector = {**selector, **({"selectors": _selectors(expressions)} if expressions else {})}
    spec = {"deviceSelector": selector, "taint": {"key": "example.com/maintenance", "effect": effect}}
    return _object("DeviceTaintRule", name, spec, "v1alpha3")


def node(name, labels=None, offers=None, healthy=None, **spec):
    """`offers` is the capacity of extended resources, and `healthy` what is allocatable where that is less."""
    room = {"pods": "1000", "cpu": "8", "memory": "32Gi"}
    capacity = {**room, **_text(offers or {})}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, **({"labels": labels} if labels else {})},
        **({"spec": spec} if spec else {}),
        "status": {"capacity": capacity, "allocatable": {**capacity, **_text(healthy or {})}},
    }


def namespace(name=NAMESPACE):
    labels = {"resource.kubernetes.io/admin-access": "true", "resource.k8s.io/admin-access": "true"}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def spelt_as(version, original):
    """A v1 object in another version. Any other object is returned as it is."""
    if original["apiVersion"] != "resource.k8s.io/v1":
        return original
    made = {**copy.deepcopy(original), "apiVersion": f"resource.k8s.io/{version}"}
    if version == "v1alpha2":
        return _as_v1alpha2(made)
    if version in ("v1alpha3", "v1beta1") and made["kind"] == "ResourceSlice":
        for entry in made["spec"]["devices"]:
            basic = {key: entry.pop(key) for key in list(entry) if key != "name"}
            if version == "v1alpha3":
                basic["capacity"] = {name: size["value"] for name, size in basic.get("capacity", {}).items()}
            entry["basic"] = basic
    if version in ("v1alpha3", "v1beta1") and made["kind"].startswith("ResourceClaim"):
        for entry in made["spec"].get("spec", made["spec"])["devices"]["requests"]:
            entry.update(entry.pop("exactly", {}))
    return made


def _as_v1alpha2(made):
    spec = made.pop("spec")
    if made["kind"] == "DeviceClass":
        return {**made, "kind": "ResourceClass", "driverName": made["metadata"]["name"], "structuredParameters": True}
    if made["kind"] == "ResourceSlice":
        instances = [
            {
                "name": entry["name"],
                "attributes": [{"name": name, **typed} for name, typed in entry.get("attributes", {}).items()]
                + [{"name": name, "quantity": size["value"]} for name, size in entry.get("capacity", {}).items()],
            }
            for entry in spec["devices"]
        ]
        return {
            **made,
            "nodeName": spec["nodeName"],
            "driverName": spec["driver"],
            "namedResources": {"instances": instances},
        }
    driver = spec["devices"]["requests"][0]["exactly"]["deviceClassName"]
    made["spec"] = {"resourceClassName": driver}
    if status := made.get("status"):
        results = status["allocation"]["devices"]["results"]
        data = {"nodeName": results[0]["pool"], "results": [{"namedResources": {"name": r["device"]}} for r in results]}
        status["driverName"] = driver
        status["allocation"] = {
            "shareable": True,
            "availableOnNodes": status["allocation"]["nodeSelector"],
            "resourceHandles": [{"driverName": driver, "structuredData": data}],
        }
    return made


def load(cluster, *objects):
    """Apply each object in the cluster's version, then write its status."""
    for original in objects:
        made = spelt_as(VERSIONS[cluster.minor], original)
        cluster.api.apply({key: value for key, value in made.items() if key != "status"}, force=True)
        if "status" in made:
            cluster.api.set_status(made, made["status"])


def wipe_nodes(cluster):
    """Delete every node, and the pods of the namespace."""
    cluster.api.request("DELETE", f"/api/v1/namespaces/{NAMESPACE}/pods?gracePeriodSeconds=0")
    cluster.api.request("DELETE", "/api/v1/nodes")


def wipe(cluster):
    """Delete every slice, claim, class and taint rule."""
    api, version = cluster.api, f"resource.k8s.io/{VERSIONS[cluster.minor]}"
    claims = api.list(version, "ResourceClaim")
    for made in claims:
        if made["metadata"].get("finalizers"):
            api.patch(made, {"metadata": {"finalizers": None}})
    for name in {made["metadata"]["namespace"] for made in claims}:
        api.request("DELETE", f"/apis/{version}/namespaces/{name}/resourceclaims")
    api.request("DELETE", f"/apis/{version}/resourceslices")
    api.request("DELETE", f"/apis/{version}/{'resourceclasses' if cluster.minor == 30 else 'deviceclasses'}")
    if cluster.minor >= 33 and api.answers(rules := "/apis/resource.k8s.io/v1alpha3/devicetaintrules"):
        api.request("DELETE", rules)
