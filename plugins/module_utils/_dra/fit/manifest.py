"""This module finds the one workload of a manifest, its pod, and the objects that it brings."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..._errors import PatchworkError, abbreviate
from ..._fields.values import Object
from ..pod_requests import every_container, is_extended, nanos, requests_of
from . import shapes
from .shapes import checked

# The DaemonSet controller gives these tolerations to each of its pods.
_OF_DAEMONS = (
    *("not-ready:NoExecute", "unreachable:NoExecute", "unschedulable:NoSchedule"),
    *("disk-pressure:NoSchedule", "memory-pressure:NoSchedule", "pid-pressure:NoSchedule"),
)
_OF_HOST_NETWORK_DAEMONS = ("network-unavailable:NoSchedule",)
_KINDS = "a Pod, Deployment, StatefulSet, DaemonSet, ReplicaSet, Job or CronJob"


@dataclass(frozen=True)
class Manifest:
    """`pod` is as its controller would send it. A DaemonSet has no `replicas`, since its nodes decide that.

    `brought` has the objects that change the answer, by kind and name, and `names` the names of all objects.
    """

    label: str
    namespace: str
    pod: Object
    replicas: int | None
    brought: Mapping[str, Mapping[str, Object]]
    names: frozenset[str]


def read_manifest(documents: Sequence[Any], source: str, namespace: str | None, default_namespace: str) -> Manifest:
    """`namespace` is the task's option. `source` is what errors call the manifest."""
    objects = list(_objects(documents, source))
    workload = _the_workload(objects, source)
    label, own_namespace = _label(workload), workload["metadata"].get("namespace")
    if namespace and own_namespace not in (None, "", namespace):
        raise PatchworkError(f"{label} is in the namespace {own_namespace}, and not in {namespace}. Give only one.")
    namespace = namespace or own_namespace or default_namespace
    brought: dict[str, dict[str, Object]] = {kind: {} for kind in shapes.BROUGHT}
    for item in objects:
        if item["kind"] in brought and (item["metadata"].get("namespace") or namespace) == namespace:
            if not (name := item["metadata"].get("name")):
                raise PatchworkError(f"{source} has a {item['kind']} without a name. Set its metadata.name.")
            brought[item["kind"]][name] = checked(item, shapes.BROUGHT[item["kind"]], f"In {_label(item)}, ")
    template, replicas = _template_and_replicas(workload)
    _check_pod(template["spec"], label)
    metadata = {key: value for key, value in template.get("metadata", {}).items() if key in ("labels", "annotations")}
    stem = (workload["metadata"].get("name") or workload["metadata"].get("generateName") or "pod")[:50].rstrip("-.")
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {**metadata, "namespace": namespace, "generateName": f"{stem}-"},
        "spec": template["spec"],
    }
    names = frozenset(item["metadata"].get("name", "") for item in objects if item is not workload)
    return Manifest(label, namespace, pod, replicas, brought, names)


def _objects(documents: Sequence[Any], source: str) -> Iterator[Object]:
    for document in documents:
        if isinstance(document, list):
            yield from _objects(document, source)
        elif not isinstance(document, dict) or not isinstance(document.get("kind"), str):
            raise PatchworkError(f"{source} has something that is no object with a kind. Give {_KINDS}.")
        elif document["kind"].endswith("List") and isinstance(document.get("items"), list):
            yield from _objects(document["items"], source)
        else:
            place = f"In a {document['kind']}, /metadata"
            yield {**document, "metadata": checked(document.get("metadata") or {}, shapes.METADATA, place)}


def _label(item: Object) -> str:
    return f"{item['kind']} {item['metadata'].get('name') or item['metadata'].get('generateName') or ''}".strip()


def _the_workload(objects: Sequence[Object], source: str) -> Object:
    found = [item for item in objects if item["kind"] == "Pod" or _controller_path(item)]
    if not found:
        has = f"It has: {abbreviate(map(_label, objects))}." if objects else "It is empty."
        raise PatchworkError(f"{source} has no pod template. {has} Give {_KINDS}, with its pod in spec.template.")
    if len(found) > 1:
        raise PatchworkError(f"{source} has several workloads: {abbreviate(map(_label, found))}. Give one at a time.")
    return found[0]


def _controller_path(item: Object) -> tuple[str, ...] | None:
    """Return the path to the spec that has a pod template. A custom kind may have one in the same place."""
    for path in (("spec",), ("spec", "jobTemplate", "spec")):
        spec = _at(item, (*path, "template", "spec"))
        is_built_in = str(item.get("apiVersion")).startswith(("apps/", "batch/"))
        if isinstance(spec, dict) and (is_built_in or "containers" in spec):
            return path
    return None


def _at(value: Any, path: Sequence[str]) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _template_and_replicas(workload: Object) -> tuple[Object, int | None]:
    place = f"In {_label(workload)}, "
    if not (path := _controller_path(workload)):
        return checked(workload, shapes.POD, place), 1
    controller = checked(_at(workload, path), shapes.CONTROLLER, f"{place}/{'/'.join(path)}")
    template, spec = controller["template"], controller["template"]["spec"]
    if claims := [one["metadata"]["name"] for one in controller.get("volumeClaimTemplates", ())]:
        others = [volume for volume in spec.get("volumes", ()) if volume.get("name") not in claims]
        spec["volumes"] = others + [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]
    if workload["kind"] == "DaemonSet":
        for taint in _OF_DAEMONS + _OF_HOST_NETWORK_DAEMONS * spec.get("hostNetwork", False):
            key, _colon, effect = taint.partition(":")
            toleration = {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": effect}
            spec.setdefault("tolerations", []).append(toleration)
        return template, None
    at_once = controller.get("replicas", controller.get("parallelism", 1))
    return template, min(at_once, controller.get("completions", at_once))


def _check_pod(spec: Object, label: str) -> None:
    """Refuse what no server takes, and what would otherwise be judged as if it were something else."""
    for entry in spec.get("resourceClaims", ()):
        if bool(entry.get("resourceClaimName")) == bool(entry.get("resourceClaimTemplateName")):
            raise PatchworkError(
                f"In {label}, the entry {entry['name']} of resourceClaims needs either resourceClaimName or "
                "resourceClaimTemplateName. Give one of them."
            )
    for container in every_container(spec):
        limits = container.get("resources", {}).get("limits", {})
        for name, amount in {**limits, **requests_of(container)}.items():
            is_exact = name in limits and nanos(limits[name]) == nanos(amount) and not nanos(amount) % nanos("1")
            if is_extended(name) and "kubernetes.io/" not in name and not is_exact:
                raise PatchworkError(
                    f"In {label}, the container {container['name']} asks for {name} in a way that Kubernetes refuses. "
                    "Give a whole number under limits, and the same or nothing under requests."
                )
    affinity = _at(spec, ("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")) or {}
    for entry in (one for term in affinity.get("nodeSelectorTerms", ()) for part in term.values() for one in part):
        has_values = entry["operator"] in ("In", "NotIn", "Gt", "Lt") and entry.get("values")
        if not (has_values or entry["operator"] in ("Exists", "DoesNotExist")):
            raise PatchworkError(
                f"In {label}, the node affinity for {entry['key']} is not valid. "
                "Give In, NotIn, Gt or Lt with values, or Exists or DoesNotExist."
            )
