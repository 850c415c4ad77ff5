"""Judge whether a patch is wanted on an object, by what the object's owner asks for without any patch."""

from __future__ import annotations

from collections.abc import Sequence

from ..._fields.document import Document
from ..._fields.values import Object
from ..model.conditions import Condition, why_inactive
from ..model.live import Live
from ..model.manifests import HelmReader, manifests_of
from ..plan import writes
from ..plan.stack import without_patches
from . import kinds, note
from .revert import revert


def why_not_wanted(obj: Object, patch_name: str, conditions: Sequence[Condition], read_helm: HelmReader) -> str:
    """Return a sentence about the first condition that does not hold, or nothing if the patch is wanted."""
    if not conditions or _was_created_with(obj, patch_name):
        return ""
    return why_inactive(conditions, _owners_values(obj, read_helm))


def _was_created_with(obj: Object, patch_name: str) -> bool:
    """Say whether the object has fields from the patch that no update can change, so that it must keep the patch."""
    kept = note.read(obj, patch_name)
    is_sealed = kinds.facts_of(obj["apiVersion"], obj["kind"]).is_sealed(obj)
    return bool(kept and kept.header.create_only and not kept.is_older and is_sealed)


def _owners_values(obj: Object, read_helm: HelmReader) -> Document:
    for name in note.patch_names(obj):
        if kept := note.read(obj, name):
            obj = writes.compose(obj, revert(obj, name, kept, manifests_of(obj, read_helm), as_new=True).values, {})
    return without_patches(Live.read(obj, "").with_evidence(read_helm))[0].values
