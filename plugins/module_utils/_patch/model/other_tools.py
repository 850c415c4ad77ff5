"""Recognise a patch that was written for kubectl or Kustomize, and say how to write it here. No value is quoted."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..._errors import PatchworkError
from ..._fields.document import get
from ..._fields.paths import Path
from ..._fields.rendering import render
from ..._fields.segments import Key
from ..._fields.values import Object, is_scalar, walk
from . import operations
from .intent import Patch

_DIRECTIVES = ("$patch", "$retainKeys", "$setElementOrder", "$deleteFromPrimitiveList")


def refuse_json_patch(documents: list[Object]) -> None:
    if not any(map(_is_operation, documents)):
        return
    raise PatchworkError(
        "The definition is a JSON Patch (RFC 6902), and it must be part of an object, such as {spec: {replicas: 2}}. "
        "Give the operations as json_patch instead, and the target in kind and name."
    )


def _is_operation(document: Object) -> bool:
    has_only_its_fields = set(document) <= {"op", "path", "value", "from"}
    return has_only_its_fields and document.get("op") in operations.NAMES and isinstance(document.get("path"), str)


def directive_in(patch: Patch) -> Path | None:
    return next((path for path, _value in walk(patch.outline) if str(path[-1]).partition("/")[0] in _DIRECTIVES), None)


def check_directives(patch: Patch, is_data: Callable[[], bool], warn: Callable[[str], None]) -> None:
    """Refuse a strategic merge patch's directives, unless `is_data` says that the kind can store them as fields."""
    if not (path := directive_in(patch)):
        return
    advice = _advice(patch.outline, path)
    if not is_data():
        raise PatchworkError(f"{path[-1]} belongs to a strategic merge patch, and this is server-side apply. {advice}")
    warn(f"{path[-1]} is stored as it is, and not followed as in a strategic merge patch. If you meant that: {advice}")


def _advice(body: Object, path: Path) -> str:
    directive, _slash, field = str(path[-1]).partition("/")
    where, value = _in_object(body, path[:-1]), get(body, path)
    if directive == "$setElementOrder":
        return "Leave it out. Items keep their order, and a new one goes before the next existing item that you name."
    if directive == "$deleteFromPrimitiveList":
        return f"Leave it out, and list each item in the option remove, as {render((*where, field))}/=<value>."
    if directive == "$patch" and value == "merge":
        return "Leave it out. To keep the entries of a list or map that the server replaces whole, list it in merge."
    if directive == "$patch" and value == "delete":
        if not where:
            return "A patch never deletes its target. Use kubernetes.core.k8s with state: absent for that."
        return f"Take that part out of the definition, and list {render(where)} in the option remove."
    return f"Leave it out, and list what must go from {render(where) or 'the object'} in the option remove."


def _in_object(body: Object, place: Path) -> Path:
    """Return the path with items named by their fields, as a position in the definition means nothing."""
    path: Path = ()
    for length, step in enumerate(place, 1):
        if not isinstance(step, int):
            path = (*path, step)
        elif keys := _keys(item := get(body, place[:length])):
            path = (*path, Key.of(item, keys))
        elif length < len(place):
            path = (*path, "<item>")
    return path


def _keys(item: Any) -> list[str]:
    fields = item.items() if isinstance(item, dict) else ()
    names = [name for name, value in fields if is_scalar(value) and not name.startswith("$")]
    return ["name"] if "name" in names else names
