"""An enforced edit of slices. Drivers replace their slices under new names, so it goes by driver and pool or node."""

from __future__ import annotations

from ...module_utils._errors import PatchworkError
from ...module_utils._fields.selectors import equals
from ...module_utils._fields.values import Object
from .definitions import dig, filled
from .slice_selection import ROLE, SliceSelection
from .variables import Variables

_FIELDS = {"driver": "spec.driver", "pool_name": "spec.pool.name", "node_name": "spec.nodeName"}


def plan(variables: Variables, selection: SliceSelection, definitions: list[Object], was_enforced: bool) -> Object:
    """What changes in the role's plan. `definitions` has the ordinary patch of each slice."""
    if definitions and variables["enforce"]:
        _check_nodes(variables, selection)
        return {"slices": [_for_any_slice(definitions)], "enforce_on": _selectors(variables, selection)}
    if definitions and was_enforced:
        # The policy can go only if the call names all of its slices.
        named = {definition["metadata"]["name"] for definition in definitions}
        identity = {"apiVersion": definitions[0]["apiVersion"], "kind": "ResourceSlice"}
        others = [{**identity, "metadata": {"name": each.name}} for each in selection.slices if each.name not in named]
        return {"slices": definitions + others}
    # While its driver is down, a policy has no slice to show it.
    may_have_policy = was_enforced or not selection.slices
    return filled(end_on=_selectors(variables, selection)) if may_have_policy and not definitions else {}


def _check_nodes(variables: Variables, selection: SliceSelection) -> None:
    node = variables["node_name"]
    for piece in selection.current:
        if node and dig(piece.live, "spec", "nodeName") != node:
            raise PatchworkError(
                f"{ROLE}_enforce cannot follow {ROLE}_node_name in the pool {piece.pool}, whose slices span nodes. "
                f"Set {ROLE}_pool_name in its place."
            )


def _selectors(variables: Variables, selection: SliceSelection) -> list[str]:
    values = {name: variables[name] for name in _FIELDS}
    if variables["name"] and selection.slices:
        values.update(driver=selection.slices[0].driver, pool_name=selection.slices[0].pool)
    return [equals(_FIELDS[name], value) for name, value in values.items() if value]


def _for_any_slice(definitions: list[Object]) -> Object:
    """One definition with every device. The policy edits each only in a slice that has it."""
    devices = {device["name"]: device for each in definitions for device in dig(each, "spec", "devices") or []}
    first = definitions[0]
    metadata = {name: value for name, value in first["metadata"].items() if name != "name"}
    spec = filled(**{**first.get("spec", {}), "devices": [devices[name] for name in sorted(devices)]})
    return filled(**{**first, "metadata": metadata, "spec": spec})
