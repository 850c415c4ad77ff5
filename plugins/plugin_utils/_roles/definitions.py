"""Build a definition from a role's variables, and join the user's own definition to it."""

from __future__ import annotations

import functools
import re
from typing import Any

from ...module_utils._convert.kinds import convert
from ...module_utils._errors import NotServed, PatchworkError
from ...module_utils._fields.values import Object
from .variables import Variables

# What Kubernetes itself compares. With fewer, dedicated=a would overwrite dedicated=b.
_TOLERATION_IDENTITY = ["key", "operator", "value", "effect"]


def filled(**fields: Any) -> Object:
    """The fields that have a value."""
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def dig(value: Any, *path: str) -> Any:
    return functools.reduce(lambda inner, key: inner.get(key) if isinstance(inner, dict) else None, path, value)


def metadata_of(variables: Variables) -> Object:
    return filled(labels=variables["labels"], annotations=variables["annotations"])


def placement_of(variables: Variables) -> Object:
    tolerations = [filled(**toleration) for toleration in variables["tolerations"]]
    return filled(tolerations=tolerations, nodeSelector=variables["node_selector"])


def placement_merges(definition: Object, *path: str) -> list[Object]:
    """Keep the tolerations and the node selector that are at `path` already."""
    pointer = "/".join(["", *path])
    merges: dict[str, Object] = {
        "tolerations": {"path": f"{pointer}/tolerations", "by": _TOLERATION_IDENTITY},
        "nodeSelector": {"path": f"{pointer}/nodeSelector"},
    }
    return [merge for field, merge in merges.items() if dig(definition, *path, field) is not None]


def own_definition(variables: Variables, role: str, kind: str, api_version: str) -> Object:
    """The user's definition as `api_version` spells it, without apiVersion and kind."""
    body = dict(variables["definition"])
    if not re.fullmatch(f"{kind}(Patch)?", str(given := body.pop("kind", kind))):
        raise PatchworkError(f"{role}_definition is of kind {given}. Give a {kind}, or leave the kind out.")
    if (source := body.pop("apiVersion", api_version)) == api_version:
        return body
    try:
        return convert(kind, str(source), [api_version], body, [])[1]
    except NotServed:
        raise PatchworkError(
            f"{role}_definition is written for {source}, which cannot be converted. Write it for {api_version}."
        ) from None
    except PatchworkError as error:
        raise PatchworkError(f"In {role}_definition, {error.msg}") from None


def joined(ours: Any, theirs: Any, role: str, where: str = "") -> Any:
    """What the variables say together with what the definition says. Neither wins where they differ."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        both = {key: joined(ours[key], theirs[key], role, f"{where}/{key}") for key in ours if key in theirs}
        return {**ours, **theirs, **both}
    if where.endswith("/tolerations") and isinstance(theirs, list):
        return ours + [item for item in theirs if item not in ours]
    if is_named_list(ours) and is_named_list(theirs):
        by_name = ({item["name"]: item for item in items} for items in (ours, theirs))
        return list(joined(next(by_name), next(by_name), role, where).values())
    if ours != theirs:
        raise PatchworkError(f"{role}_definition contradicts another variable at {where}. Set it in one place.")
    return ours


def is_named_list(value: Any) -> bool:
    if not isinstance(value, list):
        return False
    names = [dig(item, "name") for item in value]
    return all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
