"""The changes that the resource_slice role makes in the slices themselves, in the version that the server has."""

from __future__ import annotations

from typing import Any

from ...module_utils._convert.slices import convert_body
from ...module_utils._errors import PatchworkError
from ...module_utils._fields.values import Object
from .definitions import dig, filled, is_named_list, joined, metadata_of, own_definition
from .slice_selection import NAMED_RESOURCES, ROLE, SliceSelection, TargetSlice
from .variables import Variables

_TYPES = {bool: "bool", int: "int", str: "string"}


def edits(variables: Variables, selection: SliceSelection) -> tuple[list[Object], list[Object]]:
    """A definition for each slice that has something to change, and the merges that keep its other devices."""
    api_version = selection.current[0].live["apiVersion"]
    outer, inner = ("namedResources", "instances") if api_version == NAMED_RESOURCES else ("spec", "devices")
    theirs = own_definition(variables, ROLE, "ResourceSlice", api_version)
    their_devices = dig(theirs, outer, inner)
    if their_devices is None:
        their_devices = []
    elif not is_named_list(their_devices):
        raise PatchworkError(f"In {ROLE}_definition, /{outer}/{inner} must be a list that names each device once.")
    else:
        theirs = filled(**{**theirs, outer: {key: value for key, value in theirs[outer].items() if key != inner}})
    selection.require_devices((device["name"] for device in variables["devices"]), f"{ROLE}_devices")
    selection.require_devices((device["name"] for device in their_devices), f"{ROLE}_definition")

    definitions, merges = [], {}
    for piece in selection.current:
        _keep_pool_valid(theirs, piece)
        devices = joined(
            [_device(device, piece) for device in variables["devices"] if device["name"] in piece.devices],
            [device for device in their_devices if device["name"] in piece.devices],
            ROLE,
            f"/{outer}/{inner}",
        )
        ours = filled(metadata=metadata_of(variables), **{outer: filled(**{inner: devices})})
        if body := joined(ours, theirs, ROLE):
            identity = {"apiVersion": api_version, "kind": "ResourceSlice", "metadata": {"name": piece.name}}
            definitions.append(joined(identity, body, ROLE))
        for device in devices:
            merges[f"/{outer}/{inner}"] = ["name"]
            if isinstance(device.get("attributes"), list):
                merges[f"/{outer}/{inner}/name={device['name']}/attributes"] = ["name"]
    return definitions, [{"path": path, "by": by} for path, by in merges.items()]


def _keep_pool_valid(theirs: Object, piece: TargetSlice) -> None:
    pool = dig(theirs, "spec", "pool")
    for field, value in pool.items() if isinstance(pool, dict) else ():
        if value != dig(piece.live, "spec", "pool", field):
            raise PatchworkError(
                f"{ROLE}_definition changes /spec/pool/{field} of {piece.name}, which only its driver can do "
                "without making the pool invalid. Leave it out."
            )


def _device(wanted: Object, piece: TargetSlice) -> Object:
    name, api_version = wanted["name"], piece.live["apiVersion"]
    live = piece.devices[name].get("basic", piece.devices[name])
    if api_version == NAMED_RESOURCES:
        old = {item["name"]: item for item in live.get("attributes") or []}
        values = dict(wanted.get("attributes", {}))
        values.update({key: {"quantity": str(size)} for key, size in wanted.get("capacity", {}).items()})
        items = [{"name": key, **_typed(value, old.get(key), name, key)} for key, value in values.items()]
        return filled(name=name, attributes=items)
    old = live.get("attributes") or {}
    attributes = _as_published(wanted.get("attributes", {}), old, piece.driver)
    capacity = _as_published(wanted.get("capacity", {}), live.get("capacity") or {}, piece.driver)
    device = filled(
        name=name,
        attributes={key: _typed(value, old.get(key), name, key) for key, value in attributes.items()},
        capacity={key: {"value": str(size)} for key, size in capacity.items()},
    )
    converted: Object = convert_body({"spec": {"devices": [device]}}, "resource.k8s.io/v1", api_version)
    return dict(converted["spec"]["devices"][0])


def _as_published(wanted: Object, live: Object, driver: str) -> Object:
    """A name means the same with and without the driver's domain, and a device must not have both."""
    spellings = {key.removeprefix(f"{driver}/"): key for key in live}
    return {spellings.get(key.removeprefix(f"{driver}/"), key): value for key, value in wanted.items()}


def _typed(value: Any, live: Object | None, device: str, name: str) -> Object:
    published = next((key for key in live or {} if key != "name"), None)
    if isinstance(value, dict):
        typed = value
    else:
        typed = {"version" if published == "version" and isinstance(value, str) else _TYPES[type(value)]: value}
    if published and published not in typed:
        raise PatchworkError(
            f"{ROLE}_devices gives {name} of {device} the type {next(iter(typed))}, but it has the type {published}. "
            "Give a value of that type, because the selectors that read it would fail."
        )
    return typed
