"""The daemon_set role's variables as arguments of k8s_ssa_patch."""

from __future__ import annotations

import json
import re
from typing import Any

from ...module_utils._errors import PatchworkError, did_you_mean
from ...module_utils._fields.pointer import EVERY
from ...module_utils._fields.rendering import escape
from ...module_utils._fields.values import Object
from .definitions import dig, filled, joined, metadata_of, own_definition, placement_merges, placement_of
from .variables import Variables, require_quantities, require_text, require_texts

ROLE = "daemon_set"
_POD = ("spec", "template", "spec")


def check(variables: Variables) -> None:
    if bool(variables["name"]) == bool(variables["label_selectors"]):
        raise PatchworkError(f"Set either {ROLE}_name or {ROLE}_label_selectors, and not both.")
    require_texts(variables, ROLE, "labels", "annotations", "pod_labels", "pod_annotations", "node_selector")
    for name, value in variables["env"].items():
        if not isinstance(value, dict):
            require_text(value, f"{ROLE}_env.{name}")
        elif list(value) != ["valueFrom"]:
            raise PatchworkError(f"{ROLE}_env.{name} must be text, or a map with the one key valueFrom.")
    for index, word in enumerate(variables["args"]):
        if re.match(r"-[^=\s]*\s", word):
            raise PatchworkError(
                f"{ROLE}_args[{index}] has a space after its flag, and the program would get it as one word. "
                "Write --flag=value, or give the flag and its value as two items."
            )
    for bound in ("requests", "limits"):
        if isinstance(quantities := variables["resources"].get(bound), dict):
            require_quantities(quantities, f"{ROLE}_resources.{bound}")


def plan(variables: Variables, found: Object) -> Object:
    """`found` is what k8s_ssa_info says of the targets."""
    follows_labels = variables["enforce"] and variables["label_selectors"]
    if variables["state"] != "present" or (variables["label_selectors"] and not (found["objects"] or follows_labels)):
        return {**filled(name=variables["name"], label_selectors=variables["label_selectors"]), "definition": {}}
    if not found["objects"] and not follows_labels:
        namespace = f"the namespace {variables['namespace']}" if variables["namespace"] else "the default namespace"
        raise PatchworkError(
            f"There is no DaemonSet {variables['name']} in {namespace}. "
            f"Check {ROLE}_name and {ROLE}_namespace. (server: {found['server']})"
        )
    theirs = own_definition(variables, ROLE, "DaemonSet", "apps/v1")
    definitions, removals, command_lines = [], [], []
    for entry in found["objects"] or [None]:
        containers = {}
        if settings := _container_settings(variables):
            field, name = _container(variables, entry) if entry else _future_container(variables)
            containers = {field: [{"name": name, **settings}]}
            removals += _other_env_forms(variables, field, name)
            command_lines += [f"{_pointer(field, name)}/args"] if variables["args"] else []
        identity = {} if follows_labels else {"name": entry["name"], "namespace": entry["namespace"]}
        definitions.append(joined(_definition(variables, identity, containers), theirs, ROLE))
    if follows_labels:
        definitions = [_the_same_for_all(definitions)]
    return {
        **({"label_selectors": variables["label_selectors"]} if follows_labels else {}),
        "definition": definitions,
        "merge": [
            *placement_merges(definitions[0], *_POD),
            *({"path": path, "by": ["flag"]} for path in dict.fromkeys(command_lines)),
        ],
        "remove": list(dict.fromkeys(removals)),
    }


def _the_same_for_all(definitions: list[Object]) -> Object:
    if any(definition != definitions[0] for definition in definitions):
        raise PatchworkError(
            f"With {ROLE}_enforce, one policy is for all that {ROLE}_label_selectors matches, but their containers "
            f'have different names. Set {ROLE}_container to "*", or patch each DaemonSet by its name.'
        )
    return definitions[0]


def _future_container(variables: Variables) -> tuple[str, str]:
    if not variables["container"]:
        raise PatchworkError(f'No DaemonSet matches yet, so set {ROLE}_container to the name of its container, or "*".')
    return "containers", variables["container"]


def _definition(variables: Variables, identity: Object, containers: Object) -> Object:
    template = filled(
        metadata=filled(labels=variables["pod_labels"], annotations=variables["pod_annotations"]),
        spec=filled(
            **containers,
            **placement_of(variables),
            runtimeClassName=variables["runtime_class_name"],
            priorityClassName=variables["priority_class_name"],
        ),
    )
    return filled(
        metadata={**identity, **metadata_of(variables)},
        spec=filled(template=template, updateStrategy=variables["update_strategy"]),
    )


def _container_settings(variables: Variables) -> Object:
    env = [
        {"name": name, **(value if isinstance(value, dict) else {"value": value})}
        for name, value in variables["env"].items()
    ]
    return filled(image=variables["image"], args=variables["args"], env=env, resources=variables["resources"])


def _pointer(field: str, container: str) -> str:
    return "/".join(["", *_POD, field, f"name={container}"])


def _other_env_forms(variables: Variables, field: str, container: str) -> list[str]:
    """A variable has a value or a valueFrom, so setting one means removing the other."""
    return [
        f"{_pointer(field, container)}/env/name={escape(name)}/{'value' if isinstance(value, dict) else 'valueFrom'}"
        for name, value in variables["env"].items()
    ]


def _container(variables: Variables, entry: Object) -> tuple[str, str]:
    """The list that holds the container to change, and its name."""
    if variables["container"] == EVERY:
        return "containers", EVERY
    live = entry["object"]
    pod, title = dig(live, *_POD), f"DaemonSet {live['metadata']['namespace']}/{live['metadata']['name']}"
    fields = {item["name"]: field for field in ("containers", "initContainers") for item in pod.get(field) or []}
    if wanted := variables["container"]:
        if wanted not in fields:
            raise PatchworkError(
                f"{title} has no container {wanted}.{did_you_mean(wanted, fields)} "
                f"Set {ROLE}_container to one of: {', '.join(fields)}."
            )
        return fields[wanted], wanted
    names = [item["name"] for item in pod["containers"]]
    if len(names) > 1:
        # A sidecar that this patch added must not make its own second run ambiguous.
        names = [name for name in names if not _is_added_by(variables["patch_name"], entry, name)]
    if len(names) != 1:
        raise PatchworkError(f"{title} has several containers. Set {ROLE}_container to one of: {', '.join(fields)}.")
    return "containers", names[0]


def _is_added_by(patch_name: str, entry: Object, container: str) -> bool:
    """What a policy adds has no owner."""
    is_enforced = any(patch["patch_name"] == patch_name and patch["enforced"] for patch in entry.get("patches", ()))
    return _owners(entry["object"], container) == (set() if is_enforced else {f"patchwork/{patch_name}"})


def _owners(live: Object, container: str) -> set[Any]:
    item = "k:" + json.dumps({"name": container}, separators=(",", ":"))
    path = ("fieldsV1", *(f"f:{field}" for field in (*_POD, "containers")), item)
    return {entry.get("manager") for entry in live["metadata"].get("managedFields") or [] if dig(entry, *path)}
