"""Convert a ResourceSlice: first to the shape of v1 and v1beta2, then to the target's."""

from __future__ import annotations

from typing import Any

from .._errors import PatchworkError
from .._fields.values import Object
from .fields import as_list, as_map, move_pointer, no_equivalent, renamed, segments

_NAMED = "resource.k8s.io/v1alpha2"
_BARE_CAPACITY = "resource.k8s.io/v1alpha3"
_NESTED = (_BARE_CAPACITY, "resource.k8s.io/v1beta1")
_SCALARS = ("bool", "int", "string", "version")
_INSTANCES = "/namedResources/instances"
_NAMED_MOVES = {
    "/metadata": "/metadata",
    "/nodeName": "/spec/nodeName",
    "/driverName": "/spec/driver",
    _INSTANCES: "/spec/devices",
}


def convert_body(body: Object, source: str, target: str) -> Object:
    if source == _NAMED:
        body = _from_named_resources(body, target)
    spec = body.get("spec")
    if not isinstance(spec, dict) or "devices" not in spec:
        return body
    devices = []
    for index, device in enumerate(as_list(spec["devices"], "/spec/devices")):
        where = f"/spec/devices/{index}"
        flat = _flattened(device, where, source, target) if source in _NESTED else as_map(device, where)
        devices.append(_nested(flat, where, target) if target in _NESTED else flat)
    return {**body, "spec": {**spec, "devices": devices}}


def convert_pointer(pointer: str, source: str, target: str) -> str:
    path = segments(pointer)
    if source == _NAMED and path:
        path = _named_resources_path(pointer, target)
    if not path:
        return pointer
    device, field = path[:3], path[3:]
    if device[:2] == ["spec", "devices"] and field and field != ["name"]:
        if source in _NESTED:
            if field[0] != "basic" or (field == ["basic"] and target not in _NESTED):
                raise no_equivalent(pointer, target)
            field = field[1:]
        if target == _BARE_CAPACITY and field[:1] == ["capacity"]:
            if field[2:] not in ([], ["value"]):
                raise no_equivalent(pointer, target)
            field = field[:2]
        if target in _NESTED:
            field = ["basic", *field]
    return "/".join(["", *device, *field])


def _flattened(device: Any, where: str, source: str, target: str) -> Object:
    flat = renamed(device, {"name": "name", "basic": "basic"}, where, target)
    flat.update(as_map(flat.pop("basic", {}), f"{where}/basic"))
    if source == _BARE_CAPACITY and "capacity" in flat:
        sizes = as_map(flat["capacity"], f"{where}/basic/capacity")
        flat["capacity"] = {name: {"value": size} for name, size in sizes.items()}
    return flat


def _nested(device: Object, where: str, target: str) -> Object:
    basic = dict(device)
    identity = {"name": basic.pop("name")} if "name" in basic else {}
    if target == _BARE_CAPACITY and "capacity" in basic:
        sizes = as_map(basic["capacity"], f"{where}/capacity")
        basic["capacity"] = {name: _bare(size, f"{where}/capacity/{name}", target) for name, size in sizes.items()}
    return {**identity, "basic": basic}


def _bare(size: Any, where: str, target: str) -> Any:
    if "value" not in renamed(size, {"value": "value"}, where, target):
        raise PatchworkError(f"{where} has no value. Write it like {{value: 80Gi}}.")
    return size["value"]


def _from_named_resources(body: Object, target: str) -> Object:
    names = {"metadata": "metadata", "nodeName": "nodeName", "driverName": "driver", "namedResources": "model"}
    spec = renamed(body, names, "", target)
    outer = {"metadata": spec.pop("metadata")} if "metadata" in spec else {}
    model = renamed(spec.pop("model", {}), {"instances": "instances"}, "/namedResources", target)
    if "instances" in model:
        instances = enumerate(as_list(model["instances"], _INSTANCES))
        spec["devices"] = [_device(instance, f"{_INSTANCES}/{index}", target) for index, instance in instances]
    return {**outer, "spec": spec} if spec else outer


def _device(instance: Any, where: str, target: str) -> Object:
    device = renamed(instance, {"name": "name", "attributes": "attributes"}, where, target)
    for index, attribute in enumerate(as_list(device.pop("attributes", []), f"{where}/attributes")):
        here = f"{where}/attributes/{index}"
        typed = renamed(attribute, {key: key for key in ("name", "quantity", *_SCALARS)}, here, target)
        name = typed.pop("name", None)
        if not isinstance(name, str) or len(typed) != 1:
            raise PatchworkError(f"{here} needs a name and one value. Write it like {{name: model, string: a100}}.")
        field, value = ("capacity", {"value": typed["quantity"]}) if "quantity" in typed else ("attributes", typed)
        if name in device.setdefault(field, {}):
            raise PatchworkError(f"{where} has the attribute {name} twice. Keep one of them.")
        device[field][name] = value
    return device


def _named_resources_path(pointer: str, target: str) -> list[str]:
    path = segments(move_pointer(pointer, _NAMED_MOVES) or "")
    if not path:
        raise no_equivalent(pointer, target)
    device, field = path[:3], path[3:]
    if device[:2] != ["spec", "devices"] or field in ([], ["name"]):
        return path
    # One list became two maps, and only an attribute's type tells which of them holds it now.
    if len(field) == 3 and field[0] == "attributes" and field[1].startswith("name="):
        if field[2] == "quantity" or field[2] in _SCALARS:
            return [*device, "capacity" if field[2] == "quantity" else "attributes", field[1][len("name=") :]]
        raise no_equivalent(pointer, target)
    raise no_equivalent(pointer, target, " Name one attribute and its type, as in attributes/name=memory/quantity.")
