"""Carry a definition written for an API version that the server lacks over to one that it has."""

from __future__ import annotations

import re
from typing import Any

from .._errors import NotServed, PatchworkError
from .._fields.values import Object
from . import selecting, slices
from .fields import move_pointer, no_equivalent, renamed, segments

_SLICE_VERSIONS = [f"resource.k8s.io/{version}" for version in ("v1", "v1beta2", "v1beta1", "v1alpha3")]
_NAMED_RESOURCES = "resource.k8s.io/v1alpha2"
_NESTED_CLASS = "node.k8s.io/v1alpha1"
_CLASS_FIELDS = {"runtimeHandler": "handler", "overhead": "overhead", "scheduling": "scheduling"}

# For each kind: the versions that can be read, and those that can be written.
_VERSIONS = {
    "DaemonSet": (["apps/v1beta2"], ["apps/v1"]),
    "RuntimeClass": (
        [_NESTED_CLASS, "node.k8s.io/v1beta1", "node.k8s.io/v1"],
        ["node.k8s.io/v1", "node.k8s.io/v1beta1"],
    ),
    "ResourceSlice": ([_NAMED_RESOURCES, *_SLICE_VERSIONS], _SLICE_VERSIONS),
    **{kind: (versions, versions) for kind, versions in selecting.VERSIONS.items()},
}
_SUCCESSORS = {
    "ResourceClaim": "the ResourceClaim of later versions, which asks for devices in spec.devices.requests",
    "ResourceClaimTemplate": "the ResourceClaimTemplate of later versions, with spec.spec.devices.requests",
    "ResourceClaimParameters": "spec.devices in the ResourceClaim itself",
    "ResourceClass": "DeviceClass",
    "ResourceClassParameters": "spec.selectors and spec.config in DeviceClass",
    "PodSchedulingContext": "the scheduler's own allocation from ResourceSlices, shown in a ResourceClaim's status",
}
_POOL_REQUEST = "ResourcePoolStatusRequest"

# A kind, what the server's refusal says, and what to do about it.
_ADVICE = [
    (
        _POOL_REQUEST,
        r"immutable",
        "The spec of a ResourcePoolStatusRequest cannot change: delete the request and recreate it.",
    ),
    (
        "RuntimeClass",
        r"(?i)handler: .*immutable",
        "The handler of a RuntimeClass cannot change: make a class of another name, or delete and recreate this one.",
    ),
    (
        "DaemonSet",
        r"spec\.selector: .*immutable",
        "The selector of a DaemonSet cannot change: leave it out of the patch, or delete and recreate the DaemonSet.",
    ),
    (
        "ResourceSlice",
        r"immutable",
        "The driver, pool name and node of a ResourceSlice cannot change: leave them out of the patch.",
    ),
    (
        "ResourceClaim",
        r"spec: .*immutable",
        "The spec of a ResourceClaim cannot change: delete the claim and recreate it.",
    ),
    (
        "ResourceClaimTemplate",
        r"spec: .*immutable",
        "The spec of a ResourceClaimTemplate cannot change: delete the template and recreate it.",
    ),
]


def convert(
    kind: str, api_version: str, served: list[str], body: dict[str, Any], pointers: list[str]
) -> tuple[str, dict[str, Any], list[str]]:
    """The served version to use, with `body` and `pointers` as that version spells them."""
    name = _proper_name(kind)
    _refuse_if_replaced(name, api_version, served)
    readable, writable = _VERSIONS.get(name, ([], []))
    target = next((version for version in served if version in writable), None)
    if api_version not in readable or not target:
        way_out = f"Use {' or '.join(served)}." if served else "List its kinds with kubectl api-resources."
        raise NotServed(f"The server has no {kind} in {api_version}. {way_out}")
    if name == "ResourceSlice":
        moved = [slices.convert_pointer(pointer, api_version, target) for pointer in pointers]
        return target, slices.convert_body(body, api_version, target), moved
    if name in selecting.VERSIONS:
        return (target, *selecting.convert(name, api_version, target, body, pointers))
    if api_version == _NESTED_CLASS:
        return target, _flat_class(body, target), [_flat_class_pointer(pointer, target) for pointer in pointers]
    return target, body, pointers


def refusal_advice(kind: str, detail: str) -> str:
    """What to do about a write that the server found invalid, where its own words do not say."""
    name = _proper_name(kind)
    return next((advice for about, words, advice in _ADVICE if about == name and re.search(words, detail)), "")


def _proper_name(kind: str) -> str:
    spelling = re.sub(r"(?<=.)Patch$", "", kind.partition(".")[0]).lower()
    if spelling == "ds":
        return "DaemonSet"
    known = (*_VERSIONS, *_SUCCESSORS, _POOL_REQUEST)
    return next((name for name in known if re.fullmatch(f"{name.lower()}(e?s)?", spelling)), kind)


def _refuse_if_replaced(name: str, api_version: str, served: list[str]) -> None:
    if name == _POOL_REQUEST and not served:
        raise PatchworkError(
            f"The server has no {name}, which needs Kubernetes 1.36 and the feature gate DRAResourcePoolStatus. "
            "patchwork.kube.dra_pool_status gives the same counts without it."
        )
    removed = name == "PodSchedulingContext" and api_version.startswith("resource.k8s.io/") and not served
    if removed or (name in _SUCCESSORS and api_version == _NAMED_RESOURCES):
        raise PatchworkError(
            f"The server has no {name} in {api_version}, and it cannot be converted. "
            f"It was replaced by {_SUCCESSORS[name]}. Write the patch for {served[0] if served else 'that'}."
        )


def _flat_class(body: Object, target: str) -> Object:
    outer = renamed(body, {"metadata": "metadata", "spec": "spec"}, "", target)
    spec = renamed(outer.pop("spec", {}), _CLASS_FIELDS, "/spec", target)
    return {**outer, **spec}


def _flat_class_pointer(pointer: str, target: str) -> str:
    moves = {f"/spec/{old}": f"/{new}" for old, new in _CLASS_FIELDS.items()}
    if not segments(pointer):
        return pointer
    if moved := move_pointer(pointer, {"/metadata": "/metadata", **moves}):
        return moved
    raise no_equivalent(pointer, target)
