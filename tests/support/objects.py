"""Objects that a vendor makes, pieces of patches for them, and a view of an object that tests compare."""

import base64
import copy
import json
import re

POD = "/spec/template/spec"
CONTAINER = f"{POD}/containers/name=app"
MERGE_TOLERATIONS = [{"path": f"{POD}/tolerations", "by": ["key", "effect"]}]
VENDOR_TOLERATION = {"key": "CriticalAddonsOnly", "operator": "Exists"}
_SERVER_ANNOTATIONS = (
    "deprecated.daemonset.template.generation",
    "deployment.kubernetes.io/revision",
    "kubectl.kubernetes.io/last-applied-configuration",
)

WIDGETS = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "widgets.example.com"},
    "spec": {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "subresources": {"status": {}},
                "schema": {
                    "openAPIV3Schema": {
                        "type": "object",
                        "properties": {
                            "status": {"type": "object", "x-kubernetes-preserve-unknown-fields": True},
                            "spec": {
                                "type": "object",
                                "properties": {
                                    "size": {"type": "string"},
                                    "colour": {"type": "string"},
                                    "tags": {"type": "array", "items": {"type": "string"}},
                                    "zones": {
                                        "type": "array",
                                        "items": {"type": "string"},
                                        "x-kubernetes-list-type": "set",
                                    },
                                    "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": True},
                                    "parts": {
                                        "type": "array",
                                        "x-kubernetes-list-type": "map",
                                        "x-kubernetes-list-map-keys": ["name"],
                                        "items": {
                                            "type": "object",
                                            "required": ["name"],
                                            "properties": {
                                                "name": {"type": "string"},
                                                "value": {"type": "string"},
                                                "weight": {"type": "integer", "default": 1},
                                            },
                                        },
                                    },
                                },
                            },
                        },
                    }
                },
            }
        ],
    },
}


def workload(namespace, name="agent", kind="DaemonSet", image="vendor/agent:1"):
    env = [{"name": "A", "value": "a"}, {"name": "B", "value": "$(A)"}, {"name": "S", "value": "s"}]
    spec = {
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "tolerations": [dict(VENDOR_TOLERATION)],
        "containers": [
            {"name": "app", "image": image, "args": ["--one", "--two"], "env": env},
            {"name": "sidecar", "image": "vendor/sidecar:1"},
        ],
    }
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": namespace, "labels": {"app": name, "tier": "system"}},
        "spec": {
            "selector": {"matchLabels": {"app": name}},
            "template": {"metadata": {"labels": {"app": name}}, "spec": spec},
        },
    }


def node(name):
    taints = [{"key": "first", "effect": "NoSchedule"}, {"key": "second", "value": "2", "effect": "NoSchedule"}]
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {"zone": "a"}},
        "spec": {"taints": taints},
    }


def widget(namespace, name="widget"):
    parts = [{"name": "left", "value": "l"}, {"name": "right", "value": "r"}]
    spec = {"size": "small", "tags": ["x", "y"], "zones": ["a", "b"], "parts": parts, "free": {"deep": {"one": "1"}}}
    return {
        "apiVersion": "example.com/v1",
        "kind": "Widget",
        "metadata": {"name": name, "namespace": namespace},
        "spec": spec,
    }


def simple(kind, namespace, name="settings", **fields):
    """A ConfigMap, a Secret, or another object of the core API."""
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}, **fields}


def encode(text):
    return base64.b64encode(text.encode()).decode()


def target(obj):
    """The options that name an object."""
    names = {key: obj["metadata"][key] for key in ("name", "namespace") if key in obj["metadata"]}
    return {"api_version": obj["apiVersion"], "kind": obj["kind"], **names}


def labels(**values):
    return {"metadata": {"labels": values}}


def pod(**fields):
    return {"spec": {"template": {"spec": fields}}}


def container(name="app", **fields):
    return pod(containers=[{"name": name, **fields}])


def toleration(key):
    return {"key": key, "operator": "Exists", "effect": "NoSchedule"}


def pod_of(obj):
    return obj["spec"]["template"]["spec"]


def app_of(obj):
    return pod_of(obj)["containers"][0]


def version(obj):
    return obj["metadata"]["resourceVersion"]


def values(obj, records=True):
    """The object without versions, times, status and the annotations of the server and kubectl."""
    obj = copy.deepcopy(obj)
    obj.pop("status", None)
    for name in ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"):
        obj["metadata"].pop(name, None)
    notes = {
        name: re.sub(r'"\d{4}-[\d-]+T[\d:]+Z"', '"2000-01-01T00:00:00Z"', text)
        if name.startswith("patchwork.kube/")
        else text
        for name, text in obj["metadata"].pop("annotations", {}).items()
        if name not in _SERVER_ANNOTATIONS and (records or not name.startswith("patchwork.kube/"))
    }
    obj["metadata"]["annotations"] = notes
    return obj


def owners(obj):
    """Each manager's fields, without those who wrote only the status."""
    entries = [entry for entry in obj["metadata"].get("managedFields", []) if entry.get("subresource") != "status"]
    return {(entry["manager"], entry["operation"]): entry["fieldsV1"] for entry in entries}


def state(obj):
    return values(obj), owners(obj)


def record(obj, name):
    return json.loads(obj["metadata"]["annotations"][f"patchwork.kube/{name}"])
