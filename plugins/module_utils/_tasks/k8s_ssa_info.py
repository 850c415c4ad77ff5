"""The k8s_ssa_info task."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any, Optional

from .._errors import PatchworkError
from .._fields import ownership
from .._fields.paths import Path, leaves
from .._fields.rendering import render
from .._fields.values import Object
from .._kube.client import Client
from .._kube.discovery import Resource
from .._patch import status
from .._patch.model.intent import check_name
from .._patch.model.selection import Selection
from .._patch.options import TARGET_OPTIONS
from .._patch.ordinary.targets import label, list_selected, served_as
from .._patch.patcher import Patcher
from .._patch.policy import note, patterns
from .._patch.verbs.inspect import Inspection
from .._redact import mask_object
from .._sets.drift import held_back_of, stamp_of
from .base import Params, Result, Run, Task

ARGUMENT_SPEC: dict[str, Any] = {
    **TARGET_OPTIONS,
    "patched_only": {"type": "bool", "default": False},
    "patch_name": {"type": "str"},
    "include_objects": {"type": "bool", "default": False},
}
Describe = Callable[[Optional[Object]], Optional[Object]]


def _run(params: Params, client: Client, run: Run) -> Result:
    if params["patch_name"] is not None:
        check_name(params["patch_name"])
    selection = Selection.of(params)
    inspection = Patcher(client).inspect()
    entry = functools.partial(_entry, params=params, run=run, inspection=inspection)
    if params["kinds"] is not None and (params["kind"] or not params["kinds"]):
        raise PatchworkError("kinds is a list of one kind or more, in place of kind. Give only one of the two.")
    if kinds := params["kinds"] or list(filter(None, [params["kind"]])):
        resources = dict.fromkeys(served_as(client, kind, params["api_version"] or None, {}, [])[0] for kind in kinds)
        found = [each for resource in resources for each in _of_one_kind(selection, resource, client, entry)]
    elif _wants_only_patched(params):
        found = _of_every_kind(selection, params, inspection, run, entry)
    else:
        raise PatchworkError("Set kind, or set patched_only or patch_name to search every kind.")
    return {"objects": sorted(found, key=lambda each: (each["kind"], each["namespace"] or "", each["name"]))}


def _wants_only_patched(params: Params) -> bool:
    return bool(params["patched_only"] or params["patch_name"])


def _of_one_kind(selection: Selection, resource: Resource, client: Client, entry_of: Describe) -> list[Object]:
    selection = selection.scoped(resource.namespaced, client.namespace)
    if not selection.is_one_object:
        return list(list_selected(client, resource, selection, keep=entry_of))
    entry = entry_of(client.get(resource, str(selection.name), selection.namespace))
    return [entry] if entry else []


def _of_every_kind(
    selection: Selection, params: Params, inspection: Inspection, run: Run, entry_of: Describe
) -> list[Object]:
    """Search one namespace if the task names one, and else the whole cluster."""
    findings = inspection.find(selection, params["patch_name"], params["api_version"] or None)
    if findings.unread:
        run.warn(f"These could not be listed, so patches on them are not shown: {', '.join(sorted(findings.unread))}.")
    return [entry for found in findings.patched if (entry := entry_of(found.obj))]


def _entry(obj: Object | None, params: Params, run: Run, inspection: Inspection) -> Object | None:
    patches = (
        [each for each in inspection.statuses(obj) if params["patch_name"] in (None, each.patch_name)] if obj else []
    )
    if not obj or (_wants_only_patched(params) and not patches):
        return None
    namespace, name = obj["metadata"].get("namespace"), obj["metadata"]["name"]
    for patch in patches:
        patch_name, title = patch.patch_name, label(obj["kind"], namespace, name)
        if patch.enforced and inspection.policies is None:
            run.warn(f"You may not list policies, so enforced says only that a policy of {patch_name} has acted.")
        elif patch.status == status.FAILED:
            run.warn(f"{title}: {patch.msg}")
        elif note.is_on(obj, patch_name) and not (patch.enforced or patch.subresource):
            run.warn(f"{title}: No policy enforces the patch {patch_name} any more. Run its task again, or undo it.")
    return {
        "api_version": obj["apiVersion"],
        "kind": obj["kind"],
        "namespace": namespace,
        "name": name,
        "managers": [_manager(owner, paths) for owner, paths in ownership.read(obj).items()],
        "patches": list(map(_patch, patches)),
        "object": mask_object(obj) if params["include_objects"] else None,
    }


def _manager(owner: ownership.Owner, paths: Iterable[Path]) -> Object:
    identity = {"manager": owner.manager, "operation": owner.operation, "subresource": owner.subresource or None}
    return {**identity, "fields": sorted(map(render, leaves(paths)))}


def _patch(patch: status.PatchStatus) -> Object:
    return {
        "patch_name": patch.patch_name,
        "subresource": patch.subresource,
        "status": patch.status,
        "msg": patch.msg,
        "fields": sorted(map(patterns.shown, set(patch.fields))),
        "overwritten": sorted(map(render, patch.overwritten)),
        "intact": not status.is_drift(patch.status),
        "enforced": patch.enforced,
        "held_back": held_back_of(patch),
        **stamp_of([patch.stamp]),
    }


TASK = Task(name="k8s_ssa_info", argument_spec=ARGUMENT_SPEC, run=_run, returns={"objects": []})
