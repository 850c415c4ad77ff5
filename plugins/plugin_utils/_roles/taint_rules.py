"""The resource_slice role's taints as DeviceTaintRules, which outlive the slices that a driver rewrites."""

from __future__ import annotations

import hashlib
import json
import re

from ...module_utils._errors import PatchworkError
from ...module_utils._fields.values import Object
from ...module_utils._kube.releases import check_taint_rules
from .definitions import dig, filled
from .slice_selection import ROLE, SliceSelection, TargetSlice
from .variables import Variables

KIND = "DeviceTaintRule"
LABEL = "patchwork.kube/patch-name"
# A rule's selector names neither, and undo must find the rule after the slices are gone.
_NODE = "resource-slice.patchwork.kube/node-name"
_SLICE = "resource-slice.patchwork.kube/slice-name"

_LABEL_VALUE = r"[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?"
_DNS_LABEL = r"[a-z0-9]([a-z0-9-]*[a-z0-9])?"
_LABEL_KEY = rf"((?=[^/]{{1,253}}/){_DNS_LABEL}(\.{_DNS_LABEL})*/)?{_LABEL_VALUE}"

# What a release needs before rules taint devices. From 1.37 it needs nothing.
_NEEDS = {
    33: "the feature gate DRADeviceTaints and the API resource.k8s.io/v1alpha3",
    34: "the feature gate DRADeviceTaints and the API resource.k8s.io/v1alpha3",
    35: "the feature gates DRADeviceTaints and DRADeviceTaintRules and the API resource.k8s.io/v1alpha3",
    36: "the feature gate DRADeviceTaintRules and the API resource.k8s.io/v1beta2",
}
_HAS_A_GATE_FOR_RULES = (35, 36)
_HAS_EFFECT_NONE_FROM = 35


def how_to_enable(minor: int) -> str:
    """For a cluster that does not serve the kind."""
    if minor in _NEEDS:
        return f"Kubernetes 1.{minor} needs {_NEEDS[minor]}. Turn those on, or cordon the node instead."
    if minor < min(_NEEDS):
        return f"It comes with Kubernetes 1.{min(_NEEDS)}, and this is 1.{minor}. Upgrade, or cordon the node instead."
    return f"Kubernetes 1.{minor} has it unless it was turned off. Turn it on again, or cordon the node instead."


def check_release(variables: Variables, minor: int, patch: int) -> list[str]:
    """Refuse what would fail on this release only after the role's earlier writes, and return warnings."""
    check_taint_rules(minor, patch)
    for index, taint in enumerate(variables["taints"]):
        if taint.get("effect") == "None" and minor < _HAS_EFFECT_NONE_FROM:
            raise PatchworkError(
                f"{ROLE}_taints[{index}].effect None needs Kubernetes 1.{_HAS_EFFECT_NONE_FROM}, and this is "
                f"1.{minor}. Use NoSchedule or NoExecute."
            )
    if minor not in _HAS_A_GATE_FOR_RULES:
        return []
    return [
        f"On Kubernetes 1.{minor} a {KIND} is stored but ignored unless kube-scheduler and kube-controller-manager "
        "have the feature gate DRADeviceTaintRules. The role cannot see their gates."
    ]


def check(variables: Variables) -> None:
    """The server checks these too, but only after the role's earlier writes."""
    if not re.fullmatch(_LABEL_VALUE, variables["patch_name"]):
        raise PatchworkError(f"{ROLE}_patch_name is not a label value. Use at most 63 letters, digits, -, _ and dots.")
    for index, taint in enumerate(variables["taints"]):
        where = f"{ROLE}_taints[{index}]"
        if "device" in taint and not taint["device"].strip():
            raise PatchworkError(f"{where}.device is blank. Name a device, or leave the key out to taint them all.")
        if not re.fullmatch(_LABEL_KEY, taint["key"]):
            raise PatchworkError(f"{where}.key is not a label key. Write it like example.com/maintenance.")
        if taint.get("value") and not re.fullmatch(_LABEL_VALUE, taint["value"]):
            raise PatchworkError(f"{where}.value is not a label value. Use at most 63 letters, digits, -, _ and dots.")


def wanted_rules(variables: Variables, selection: SliceSelection) -> list[Object]:
    taints = variables["taints"]
    selection.require_devices((taint["device"] for taint in taints if "device" in taint), f"{ROLE}_taints")
    rules = {}
    for taint in taints:
        for piece in selection.current:
            devices: list[str | None]
            if "device" in taint:
                devices = [taint["device"]] if taint["device"] in piece.devices else []
            else:
                # A pool that reaches beyond the node is tainted device by device.
                devices = [None] if piece.pool in selection.whole_pools else [*piece.devices]
            for device in devices:
                rule = _rule(variables, piece, device, taint)
                rules[rule["metadata"]["name"]] = rule
    return list(rules.values())


def is_on_target(rule: Object, variables: Variables, selection: SliceSelection) -> bool:
    """One patch name can taint many nodes, a call each, so a call may only delete the rules of its own target."""
    selector, notes = dig(rule, "spec", "deviceSelector") or {}, rule["metadata"].get("annotations") or {}
    driver, pool, device = selector.get("driver"), selector.get("pool"), selector.get("device")
    if any(
        (piece.driver, piece.pool) == (driver, pool)
        and (device in piece.devices if device else pool in selection.whole_pools)
        for piece in selection.current
    ):
        return True
    if variables["name"]:
        return bool(notes.get(_SLICE) == variables["name"])
    return (
        driver == variables["driver"]
        and variables["pool_name"] in ("", pool)
        and variables["node_name"] in ("", notes.get(_NODE))
    )


def is_named(rule: Object, variables: Variables) -> bool:
    """Return whether the call may delete this rule of its target. A taint without a device names every device.

    A run replaces the rules of the devices that it taints. An undo removes the taints that it lists, or else all.
    """
    is_undo = variables["state"] != "present"
    made = {"device": dig(rule, "spec", "deviceSelector", "device"), **rule["spec"]["taint"]}
    compared = ("device", "key", "value", "effect") if is_undo else ("device",)
    return (is_undo and not variables["taints"]) or any(
        all(taint[field] == made.get(field) for field in compared if taint.get(field)) for taint in variables["taints"]
    )


def describe_rule(rule: Object) -> str:
    """Return the rule's devices and its taint, such as `node-a/gpu-2 (example.com/repair:NoSchedule)`."""
    selector, taint = dig(rule, "spec", "deviceSelector") or {}, rule["spec"]["taint"]
    return f"{selector.get('pool')}/{selector.get('device', '*')} ({taint['key']}:{taint['effect']})"


def _rule(variables: Variables, piece: TargetSlice, device: str | None, taint: Object) -> Object:
    node = variables["node_name"] or dig(piece.live, "spec", "nodeName")
    spec = {
        "deviceSelector": filled(driver=piece.driver, pool=piece.pool, device=device),
        "taint": filled(key=taint["key"], value=taint.get("value"), effect=taint.get("effect", "NoSchedule")),
    }
    digest = hashlib.sha256(json.dumps([variables["patch_name"], spec], sort_keys=True).encode()).hexdigest()
    words = f"{variables['patch_name']}-{piece.pool}-{device or 'all'}".lower()
    return {
        "kind": KIND,
        "metadata": filled(
            name=f"{re.sub('[^a-z0-9]+', '-', words)[:50].strip('-')}-{digest[:12]}",
            labels={LABEL: variables["patch_name"]},
            annotations=filled(**{_NODE: node, _SLICE: variables["name"]}),
        ),
        "spec": spec,
    }
