"""Make the requests of a plan. One that depends on a read carries its resourceVersion."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..._errors import PatchworkError
from ..._fields import ownership
from ..._fields.content import RECORD_PREFIX, SERVER_METADATA, annotations_of, is_bookkeeping, with_annotations
from ..._fields.ownership import Ownership
from ..._fields.rendering import render
from ..._fields.values import Object, canonical, same
from ..model.steps import Changed, Step
from .conflicts import Conflict

APPLY, JSON_PATCH, DELETE = "apply", "json-patch", "delete"
ANNOTATION_LIMIT = 256 * 1024


@dataclass(frozen=True)
class Write:
    verb: str
    body: Any
    subresource: str | None = None
    manager: str | None = None  # if not the patch's


@dataclass(frozen=True)
class Plan:
    """A plan's `after` is the object as the write will leave it, or None if the write deletes it."""

    write: Write | None
    after: Object | None
    conflicts: list[Conflict] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    taken: list[str] = field(default_factory=list)  # These warn of the fields that it takes from other managers.
    old_secrets: dict[str, dict[str, str]] = field(default_factory=dict)  # These must be stored first, by patch.
    msg: str = ""  # This says what the object keeps, as no update can change it, or why the patch is not wanted.
    is_inactive: bool = False  # The patch's conditions do not hold on the object.


def placeholder(api_version: str, kind: str, name: str, namespace: str | None) -> Object:
    """Return a stand-in for an object to create. Its resourceVersion conflicts with any that appears first."""
    metadata = {"name": name, **({"namespace": namespace} if namespace else {}), "resourceVersion": "1"}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata}


def exists(obj: Object) -> bool:
    return "uid" in obj["metadata"]


def apply(obj: Object, body: Object, records: dict[str, str] | None = None, subresource: str | None = None) -> Write:
    """Return a server-side apply. The uid keeps it from creating an object that has gone."""
    guard = {
        name: obj["metadata"][name]
        for name in ("name", "namespace", "uid", "resourceVersion")
        if name in obj["metadata"]
    }
    body = {
        **body,
        "apiVersion": obj["apiVersion"],
        "kind": obj["kind"],
        "metadata": {**body.get("metadata", {}), **guard},
    }
    if records and isinstance(annotations_of(body), dict):
        body = with_annotations(
            body, {**annotations_of(body), **{RECORD_PREFIX + name: text for name, text in records.items()}}
        )
    return Write(APPLY, body, subresource)


def compose(obj: Object, values: Object, records: Mapping[str, str | None]) -> Object:
    """Return `values` with the bookkeeping of `obj`, and with these records set or, for None, dropped."""
    notes = {
        **{name: text for name, text in annotations_of(obj).items() if is_bookkeeping(name)},
        **annotations_of(values),
    }
    notes.update({RECORD_PREFIX + name: text for name, text in records.items()})
    kept = {name: value for name, value in obj["metadata"].items() if name in SERVER_METADATA}
    composed = {**values, "metadata": {**values["metadata"], **kept}}
    return with_annotations(composed, {name: text for name, text in notes.items() if text is not None})


def rewrite(obj: Object, new: Object, owners: Ownership) -> Write:
    """Return a JSON Patch to `new`. Unlike an apply, it can delete, restore and reorder in one rollout."""
    return replace_with(obj, with_owners(obj, new, owners))


def with_owners(obj: Object, new: Object, owners: Ownership) -> Object:
    """Return `new` with these owners, who keep the times that they have in `obj`."""
    return {**new, "metadata": {**new["metadata"], "managedFields": ownership.write(owners, obj)}}


def replace_with(obj: Object, new: Object) -> Write:
    """Return a JSON Patch that stores `new` as it is, with its `managedFields`."""
    # Only operations that cannot fail, on whole top-level fields: a stale patch must fail as a conflict, to be retried.
    operations = []
    for name in {**obj, **new}:
        if name == "metadata" or name not in obj or name not in new or not same(obj[name], new[name]):
            operations.append({"op": "add", "path": render((name,)), "value": new.get(name, {})})
        if name not in new:
            operations.append({"op": "remove", "path": render((name,))})
    return Write(JSON_PATCH, operations)


def after_changes(stored: Object, changed: Object, write: Write) -> Write:
    """Return one JSON Patch that turns `stored` into `changed`, and then does what `write` does to that."""
    replaced = {operation["path"] for operation in write.body}
    first = [operation for operation in replace_with(stored, changed).body if operation["path"] not in replaced]
    return Write(JSON_PATCH, [*first, *write.body])


def replace_record(obj: Object, name: str, text: str) -> Write:
    """Correct a record just written. That depends on nothing else, so it needs no resourceVersion."""
    guard = {"op": "test", "path": "/metadata/uid", "value": obj["metadata"]["uid"]}
    path = render(("metadata", "annotations", RECORD_PREFIX + name))
    return Write(JSON_PATCH, [guard, {"op": "replace", "path": path, "value": text}])


def delete(obj: Object) -> Write:
    return Write(DELETE, {name: obj["metadata"][name] for name in ("uid", "resourceVersion")})


def check_fit(obj: Object, steps: Iterable[Step]) -> None:
    size = sum(len(name.encode()) + len(text.encode()) for name, text in annotations_of(obj).items())
    if size <= ANNOTATION_LIMIT:
        return
    changes = [step for step in steps if isinstance(step, Changed)]
    largest = max(changes, key=lambda step: len(canonical(step.was)), default=None)
    raise PatchworkError(
        f"The undo record does not fit: with it the annotations take {size:,} bytes, and the server allows "
        f"{ANNOTATION_LIMIT:,}. The record holds each old value, so patch fewer or smaller fields."
        + (f" The largest is {render(largest.edit.path)}." if largest else "")
    )
