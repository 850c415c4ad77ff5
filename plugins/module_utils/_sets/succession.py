"""Let a patch take over what it has on an object under an earlier name, so that renaming a file changes no value."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from dataclasses import replace

from .._fields.content import bookkeeping_of
from .._fields.paths import without_items
from .._fields.values import Object
from .._patch.model import record
from .._patch.model.edits import RemoveField
from .._patch.model.intent import Patch
from .._patch.model.record import UnreadableRecord
from .._patch.ordinary.targets import key
from .._patch.policy import note
from .members import Member
from .places import Place
from .steps import SetStep


def pass_on(name: str, place: Place, obj: Object, members: Iterable[Member]) -> str | None:
    """Give the patch `name` on this object to the first member that is fit to succeed it, and return that one."""
    steps = [(member.name, step) for member in members for step in member.steps if not step.spec.ends_patch]
    selecting = [
        (member, step, targets)
        for member, step in steps
        for reach, targets in zip(step.places, step.target_sets)
        if reach.may_overlap(place) and not place.subresource and targets.selection.matches(obj)
    ]
    if any(member == name for member, _step, _targets in selecting):
        return None
    for member, step, targets in selecting:
        target = key(targets.target(place.namespace, str(place.name)))
        is_new_here = not any(bookkeeping_of(obj, member)) and target not in step.succeeds
        with contextlib.suppress(UnreadableRecord):
            if is_new_here and _can_succeed(name, obj, targets.patch, step):
                step.succeeds[target] = name
                patches = (
                    replace(each, patch=replace(each.patch, succeeds=step.succeeds)) for each in step.spec.targets
                )
                step.spec = replace(step.spec, targets=tuple(patches))
                return member
    return None


def _can_succeed(name: str, obj: Object, patch: Patch, step: SetStep) -> bool:
    """Say whether the patch is the same, or could not be applied beside the earlier one and mean the same."""
    if noted := note.read(obj, name):
        return any(patch.field_names.overlaps(without_items(rule.path)) for rule in noted.header.rules)
    kept = record.read(obj, name)
    if not kept or kept.backup or kept.api_version != obj["apiVersion"]:
        return False
    if kept.created:
        return step.spec.if_missing == "create"
    removed = (without_items(edit.path) for edit in kept.named if isinstance(edit, RemoveField))
    return kept.digest.startswith(patch.digest) or bool(patch.removes and any(map(patch.field_names.overlaps, removed)))
