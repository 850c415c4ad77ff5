"""The k8s_ssa_info task."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, Optional

from .._errors import PatchworkError
from .._fields.values import Object
from .._kube.client import Client
from .._patch import describe
from .._patch.enforced.in_force import InForce
from .._patch.model.intent import check_name
from .._patch.options import TARGET_OPTIONS
from .._patch.ordinary.targets import Selection, label, served_as
from .._patch.verbs import search
from .._redact import mask_object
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
    entry = functools.partial(_entry, params=params, run=run, in_force=InForce(client))
    if params["kind"]:
        found = _of_one_kind(selection, params, client, entry)
    elif _wants_only_patched(params):
        found = _of_every_kind(selection, params, client, run, entry)
    else:
        raise PatchworkError("Set kind, or set patched_only or patch_name to search every kind.")
    return {"objects": sorted(found, key=lambda each: (each["kind"], each["namespace"] or "", each["name"]))}


def _wants_only_patched(params: Params) -> bool:
    return bool(params["patched_only"] or params["patch_name"])


def _of_one_kind(selection: Selection, params: Params, client: Client, entry_of: Describe) -> list[Object]:
    resource = served_as(client, params["kind"], params["api_version"] or None, {}, [])[0]
    selection = selection.scoped(resource, client.namespace)
    if not selection.is_one_object:
        return list(selection.list(client, resource, keep=entry_of))
    entry = entry_of(client.get(resource, str(selection.name), selection.namespace))
    return [entry] if entry else []


def _of_every_kind(selection: Selection, params: Params, client: Client, run: Run, entry_of: Describe) -> list[Object]:
    """In one namespace if the task names one, else in the whole cluster."""
    findings = search.in_every_kind(client, selection, params["patch_name"], params["api_version"])
    if findings.unread:
        run.warn(f"These could not be listed, so patches on them are not shown: {', '.join(sorted(findings.unread))}.")
    return [entry for found in findings.patched if (entry := entry_of(found.obj))]


def _entry(obj: Object | None, params: Params, run: Run, in_force: InForce) -> Object | None:
    only_patched = _wants_only_patched(params)
    if not obj or (only_patched and not describe.patch_names(obj)):
        return None
    namespace, name = obj["metadata"].get("namespace"), obj["metadata"]["name"]
    patches = describe.patches(obj, lambda text: run.warn(f"{label(obj['kind'], namespace, name)}: {text}"))
    patches = [patch for patch in patches if params["patch_name"] in (None, patch["patch_name"])]
    if only_patched and not patches:
        return None
    for patch in patches:
        if patch["enforced"]:
            _check_policy(patch, in_force(obj, patch["patch_name"]), label(obj["kind"], namespace, name), run)
    return {
        "api_version": obj["apiVersion"],
        "kind": obj["kind"],
        "namespace": namespace,
        "name": name,
        "managers": describe.managers(obj),
        "patches": patches,
        "object": mask_object(obj) if params["include_objects"] else None,
    }


def _check_policy(patch: Object, is_in_force: bool | None, title: str, run: Run) -> None:
    name = patch["patch_name"]
    if is_in_force is None:
        run.warn(f"You may not list policies, so enforced says only that a policy of the patch {name} has acted.")
    elif not is_in_force:
        patch.update(enforced=False, intact=False)
        run.warn(f"{title}: No policy enforces the patch {name} any more. Run its task again, or undo it.")


TASK = Task(name="k8s_ssa_info", argument_spec=ARGUMENT_SPEC, run=_run, returns={"objects": []})
