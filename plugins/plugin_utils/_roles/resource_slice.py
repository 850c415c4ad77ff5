"""The resource_slice role's variables as calls of k8s_ssa_patch: edit slices, make rules, undo the rest."""

from __future__ import annotations

from ...module_utils._errors import PatchworkError
from ...module_utils._fields.values import Object
from . import slice_policy, taint_rules
from .definitions import filled
from .slice_edits import edits
from .slice_selection import ROLE, describe, listed, select
from .variables import Variables, require_quantities, require_texts

_TARGET = ("name", "driver", "pool_name", "node_name")
_EDITS = ("devices", "labels", "annotations", "definition")
_ATTRIBUTE_TYPES = [("bool", bool), ("int", int), ("string", str), ("version", str)]


def check(variables: Variables) -> None:
    by_pool = [name for name in ("driver", "pool_name", "node_name") if variables[name]]
    if variables["name"] and by_pool:
        raise PatchworkError(f"Set either {ROLE}_name or {ROLE}_{by_pool[0]}, and not both.")
    if not variables["name"] and not (variables["driver"] and len(by_pool) > 1):
        raise PatchworkError(
            f"Set {ROLE}_name, or {ROLE}_driver with {ROLE}_pool_name or {ROLE}_node_name. "
            "Anything less would reach the devices of every node."
        )
    require_texts(variables, ROLE, "labels", "annotations")
    taint_rules.check(variables)
    names = [device["name"] for device in variables["devices"]]
    for index, device in enumerate(variables["devices"]):
        if device["name"] in names[:index]:
            raise PatchworkError(f"{ROLE}_devices names {device['name']} twice. Join the two items.")
        require_quantities(device.get("capacity", {}), f"{ROLE}_devices[{index}].capacity")
        for name, value in device.get("attributes", {}).items():
            if not _is_attribute(value):
                raise PatchworkError(
                    f"{ROLE}_devices[{index}].attributes.{name} must be text, a whole number, a boolean, or a typed "
                    "value like {version: 1.2.0}. Put quotes around a number with a dot."
                )


def plan(variables: Variables, slices: Object, rules: Object) -> Object:
    """`slices` is the result of _resource_slices, and `rules` that of k8s_ssa_info, which may have failed."""
    objects = [entry["object"] for entry in slices["objects"]]
    selection, present = select(variables, objects), variables["state"] == "present"
    minor = slices.get("minor")
    existing = _existing_rules(rules, present and bool(variables["taints"]), minor)
    if present and not selection.current:
        target = [f"{ROLE}_{name} {variables[name]}" for name in _TARGET if variables[name]]
        raise PatchworkError(
            f"No ResourceSlice matches {' and '.join(target)}.{describe(objects)} "
            f"Check the names, and that the driver is running. (server: {slices['server']})"
        )
    definitions, merge = edits(variables, selection) if present else ([], [])
    wanted = taint_rules.wanted_rules(variables, selection) if present else []
    warnings = taint_rules.check_release(variables, minor, slices["patch"]) if wanted and minor else []
    if definitions and not variables["enforce"]:
        warnings.append(
            f"A driver rewrites its ResourceSlices, so an edit to one may not last. Set {ROLE}_enforce: true to keep "
            "it. Taints do last."
        )
    if definitions and variables["enforce"] and variables["name"]:
        warnings.append(
            f"An enforced edit is for the slice's whole pool. Once the driver has renamed the slice, undo it with "
            f"{ROLE}_driver and {ROLE}_pool_name."
        )

    kept = {(item["kind"], item["metadata"]["name"]) for item in definitions + wanted}
    unwanted = [rule for rule in existing if (rule["kind"], rule["metadata"]["name"]) not in kept]
    named = [
        rule
        for rule in unwanted
        if taint_rules.is_on_target(rule, variables, selection) and taint_rules.is_named(rule, variables)
    ]
    if others := sorted(taint_rules.describe_rule(rule) for rule in unwanted if rule not in named):
        warnings.append(
            f"The patch {variables['patch_name']} also has these taints, which this call leaves alone: "
            f"{listed(others)}. To remove one, name it in a call with the state absent."
        )
    name = variables["patch_name"]
    patched = {entry["name"]: entry["patches"][name] for entry in slices["objects"] if name in entry["patches"]}
    was_enforced = any(patched.get(piece.name) for piece in selection.slices)
    enforcing = slice_policy.plan(variables, selection, definitions, was_enforced)
    if not present and variables["taints"] and not any(variables[name] for name in _EDITS):
        if patched:
            warnings.append("This call undoes only the taints that it lists. The patch's edits of the slices stay.")
        patched, enforcing = {}, {}
    if enforcing:
        patched = {}  # Its calls see to every slice.
    undo = [
        {"apiVersion": live["apiVersion"], "kind": live["kind"], "metadata": {"name": live["metadata"]["name"]}}
        for live in [piece.live for piece in selection.slices if piece.name in patched] + named
        if (live["kind"], live["metadata"]["name"]) not in kept
    ]
    return {
        "slices": definitions,
        "merge": merge,
        "rules": wanted,
        "undo": undo,
        **enforcing,
        **filled(warnings=warnings),
    }


def _existing_rules(rules: Object, needed: bool, minor: int | None) -> list[Object]:
    if not (failure := rules.get("msg")):
        return [entry["object"] for entry in rules["objects"]]
    if not failure.startswith("The server has no kind"):
        raise PatchworkError(f"Cannot tell which taints this patch has made. {failure}")
    if needed:
        advice = taint_rules.how_to_enable(minor) if minor else "Turn it on, or cordon the node instead."
        raise PatchworkError(
            f"{ROLE}_taints needs {taint_rules.KIND}, which this cluster does not have. {advice} "
            f"(server: {rules['server']})"
        )
    return []


def _is_attribute(value: object) -> bool:
    if isinstance(value, dict):
        return len(value) == 1 and all((key, type(item)) in _ATTRIBUTE_TYPES for key, item in value.items())
    return isinstance(value, (bool, int, str))
