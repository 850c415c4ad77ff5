"""This module gives the pod as the scheduler would see it, after the server's defaults and its admission plugins."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import NamedTuple

from ..._errors import ApiError, PatchworkError
from ..._fields.values import Object
from ..._kube.client import Client
from ..._kube.discovery import Resource
from ..fetch import PODS
from ..pod_requests import every_container, of_containers
from .manifest import Manifest

LIMIT_RANGES = Resource("", "v1", "LimitRange", "limitranges", namespaced=True)
RUNTIME_CLASSES = Resource("node.k8s.io", "v1", "RuntimeClass", "runtimeclasses", namespaced=False)


class Admitted(NamedTuple):
    """A pod that is not `by_the_server` has only the defaults that can be worked out here.

    `refusal` is why the server would not create it now, unless the manifest brings what it lacks.
    """

    pod: Object
    by_the_server: bool
    refusal: str | None = None


def admit(client: Client, manifest: Manifest) -> Admitted:
    """Create the pod as a dry run, which stores nothing. Without the right to do so, apply the usual defaults here."""
    refusal = None
    try:
        pod = client.create(PODS, manifest.pod, dry_run=True)
        if not (manifest.brought["LimitRange"] or manifest.brought["RuntimeClass"]):
            return Admitted(pod, by_the_server=True)
    except ApiError as error:
        if error.status not in (400, 403, 404, 422):
            raise
        detail = error.detail.rstrip(". \n")
        if error.status in (400, 422) and "denied" not in detail:
            raise PatchworkError(f"The pod of {manifest.label} is not valid: {detail}. Correct the manifest.") from None
        if not (error.is_rbac or _is_brought(error.detail, manifest)):
            refusal = f"The server would refuse the pod: {detail}."
    return Admitted(_with_defaults(client, manifest), by_the_server=False, refusal=refusal)


def _is_brought(detail: str, manifest: Manifest) -> bool:
    """Return whether the server only misses an object of the manifest, such as its namespace or its service account."""
    return any(f'"{name}" not found' in detail or f"with name {name} was found" in detail for name in manifest.names)


def _with_defaults(client: Client, manifest: Manifest) -> Object:
    pod = copy.deepcopy(manifest.pod)
    spec = pod["spec"]
    pod["metadata"]["name"] = pod["metadata"]["generateName"]
    for container in every_container(spec):
        resources = container.setdefault("resources", {})
        resources["requests"] = {**resources.get("limits", {}), **resources.get("requests", {})}
        for port in container.get("ports", ()) if spec.get("hostNetwork") else ():
            port["hostPort"] = port.get("hostPort") or port.get("containerPort")
    if whole := spec.get("resources"):
        # A limit of the whole pod stands in for its request only where no container requests that resource.
        asked = of_containers(pod)
        limits = {name: amount for name, amount in whole.get("limits", {}).items() if name not in asked}
        whole["requests"] = {**limits, **whole.get("requests", {})}
    stored = {item["metadata"]["name"]: item for item in client.list(LIMIT_RANGES, manifest.namespace)}
    _apply_limit_ranges(spec, list({**stored, **manifest.brought["LimitRange"]}.values()))
    if name := spec.get("runtimeClassName"):
        runtime_class = manifest.brought["RuntimeClass"].get(name) or client.get(RUNTIME_CLASSES, name)
        if not runtime_class:
            raise PatchworkError(f"There is no RuntimeClass {name}. Create it, or correct runtimeClassName.")
        _apply_runtime_class(spec, runtime_class)
    return pod


def _apply_limit_ranges(spec: Object, limit_ranges: Sequence[Object]) -> None:
    for limit in (limit for item in limit_ranges for limit in item["spec"].get("limits") or ()):
        if limit.get("type") == "Container":
            # Each of these stands in for the next where that is not set.
            parts = (limit.get(part) or {} for part in ("min", "max", "default", "defaultRequest"))
            defaults = {name: amount for part in parts for name, amount in part.items()}
            for container in every_container(spec):
                container["resources"]["requests"] = {**defaults, **container["resources"]["requests"]}


def _apply_runtime_class(spec: Object, runtime_class: Object) -> None:
    scheduling = runtime_class.get("scheduling") or {}
    spec["overhead"] = (runtime_class.get("overhead") or {}).get("podFixed") or {}
    spec["nodeSelector"] = {**spec.get("nodeSelector", {}), **(scheduling.get("nodeSelector") or {})}
    spec["tolerations"] = [*spec.get("tolerations", ()), *(scheduling.get("tolerations") or ())]
