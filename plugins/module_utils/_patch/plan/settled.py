"""See from an object alone that a task has nothing to do, which saves a repeat its dry run."""

from __future__ import annotations

from collections.abc import Collection

from ..._fields import ownership
from ..._fields.document import Document
from ..._fields.paths import Path
from ..._fields.values import Object
from ..model import record, removals
from ..model.edits import Edit
from ..model.intent import Patch
from . import overridden
from .dropped import dropped_containers


def is_settled(obj: Object, patch: Patch) -> bool:
    kept = record.read(obj, patch.name)
    if patch.images.would_change(obj, patch.name):
        return False
    if not kept:
        return patch.has_only_images and not is_present(obj, patch)
    if kept.digest != patch.digest_on(obj):
        return False
    if kept.api_version != obj["apiVersion"] or kept.stamp.terms != patch.terms or dropped_containers(obj, kept):
        return False
    values = Document(obj)
    if overridden.describe_record(kept, values):
        return False
    owned = frozenset().union(
        *(paths for owner, paths in ownership.read(obj, patch.manager).items() if not owner.subresource)
    )
    has_more_to_remove = bool(removals.places_of(patch, values))
    return not has_more_to_remove and all(edit.holds(values) and is_owned(edit, owned) for edit in kept.named)


def is_owned(edit: Edit, owned: Collection[Path]) -> bool:
    """Say whether the patch owns what the edit needs. An entry of an atomic value needs no owner."""
    return bool(edit.atomic) or not edit.owned_fields() or edit.path in owned


def is_present(obj: Object, patch: Patch) -> bool:
    """Say whether the object has anything of the patch to undo."""
    return bool(record.read(obj, patch.name)) or any(
        not owner.subresource for owner in ownership.read(obj, patch.manager)
    )
