"""The kinds that select devices: DeviceClass, DeviceTaintRule and ResourceClaimTemplate. Little in them has changed."""

from __future__ import annotations

from typing import Any

from .._fields.values import Object
from .fields import as_list, as_map, no_equivalent, segments

_GROUP = "resource.k8s.io"
_ALPHA3 = f"{_GROUP}/v1alpha3"
_EVERY_VERSION = [f"{_GROUP}/{version}" for version in ("v1", "v1beta2", "v1beta1", "v1alpha3")]
VERSIONS = {
    "DeviceClass": _EVERY_VERSION,
    "DeviceTaintRule": [version for version in _EVERY_VERSION if not version.endswith("v1beta1")],
    "ResourceClaimTemplate": _EVERY_VERSION,
}
_ONLY_IN_ALPHA3 = {
    "DeviceClass": ["/spec/suitableNodes"],
    "DeviceTaintRule": ["/spec/deviceSelector/deviceClassName", "/spec/deviceSelector/selectors"],
    "ResourceClaimTemplate": ["/spec/spec/controller"],
}
# These have a request's fields beside its name. Later versions have them under `exactly`.
_FLAT_REQUESTS = _EVERY_VERSION[2:]
_REQUESTS = ["spec", "spec", "devices", "requests"]
_NEVER_NESTED = ("name", "firstAvailable")


def convert(kind: str, source: str, target: str, body: Object, pointers: list[str]) -> tuple[Object, list[str]]:
    for field in _ONLY_IN_ALPHA3[kind] if target != _ALPHA3 else ():
        path = segments(field)
        if _at(body, path) is not None or any(segments(pointer)[: len(path)] == path for pointer in pointers):
            raise no_equivalent(field, target)
    nests = source in _FLAT_REQUESTS
    if kind != "ResourceClaimTemplate" or nests == (target in _FLAT_REQUESTS):
        return body, pointers
    if (requests := _at(body, _REQUESTS)) is not None:
        where = "/" + "/".join(_REQUESTS)
        moved = [
            (_nested if nests else _flat)(as_map(request, f"{where}/{index}"), f"{where}/{index}", target)
            for index, request in enumerate(as_list(requests, where))
        ]
        body = _with(body, _REQUESTS, moved)
    return body, [_pointer(pointer, nests, target) for pointer in pointers]


def _at(value: Any, path: list[str]) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _with(body: Object, path: list[str], value: Any) -> Object:
    return {**body, path[0]: _with(body[path[0]], path[1:], value) if path[1:] else value}


def _nested(request: Object, where: str, target: str) -> Object:
    if "exactly" in request:
        raise no_equivalent(f"{where}/exactly", target, " In the version given, its fields stand beside name.")
    exactly = {key: value for key, value in request.items() if key not in _NEVER_NESTED}
    beside = {key: value for key, value in request.items() if key in _NEVER_NESTED}
    # v1beta1 writes an empty class beside firstAvailable.
    return beside if exactly in ({}, {"deviceClassName": ""}) else {**beside, "exactly": exactly}


def _flat(request: Object, where: str, target: str) -> Object:
    for key in request.keys() - {"exactly", *_NEVER_NESTED}:
        raise no_equivalent(f"{where}/{key}", target, " In the version given, it belongs under exactly.")
    beside = {key: value for key, value in request.items() if key != "exactly"}
    return {**beside, **as_map(request.get("exactly", {}), f"{where}/exactly")}


def _pointer(pointer: str, nests: bool, target: str) -> str:
    parts = segments(pointer)
    request, field = parts[: len(_REQUESTS) + 1], parts[len(_REQUESTS) + 1 :]
    if request[:-1] != _REQUESTS or not field or field[0] in _NEVER_NESTED:
        return pointer
    if nests:
        return "/".join(["", *request, "exactly", *field])
    if field[0] != "exactly" or not field[1:]:
        raise no_equivalent(pointer, target)
    return "/".join(["", *request, *field[1:]])
