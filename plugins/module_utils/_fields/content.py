"""Tell an object's content from its bookkeeping."""

from __future__ import annotations

from typing import Any

from .values import Object

RECORD_PREFIX = "patchwork.kube/"
NOTE_PREFIX = "enforced.patchwork.kube/"  # what the policy of an enforced patch writes
SERVER_METADATA = (
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
)
SERVER_ANNOTATIONS = ("deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation")


def is_bookkeeping(annotation: str) -> bool:
    return annotation.startswith((RECORD_PREFIX, NOTE_PREFIX)) or annotation in SERVER_ANNOTATIONS


def annotations_of(obj: Object) -> dict[str, Any]:
    return obj["metadata"].get("annotations") or {}


def is_being_deleted(obj: Object) -> bool:
    return bool(obj["metadata"].get("deletionTimestamp"))


def bookkeeping_of(obj: Object, patch_name: str) -> list[str | None]:
    """Return the text of each annotation that a patch can keep on an object."""
    return [annotations_of(obj).get(prefix + patch_name) for prefix in (RECORD_PREFIX, NOTE_PREFIX)]


def content(obj: Object) -> Object:
    """The object without what the server sets and without our records."""
    metadata = {name: value for name, value in obj["metadata"].items() if name not in SERVER_METADATA}
    kept = {name: value for name, value in annotations_of(obj).items() if not is_bookkeeping(name)}
    return with_annotations({**obj, "metadata": metadata}, kept)


def with_annotations(obj: Object, values: dict[str, Any]) -> Object:
    metadata = {**obj["metadata"], "annotations": values}
    if not values:
        del metadata["annotations"]
    return {**obj, "metadata": metadata}
