"""Find who loses a field to a patch."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..._errors import PatchworkError
from ..._fields.blocks import Block
from ..._fields.document import Document
from ..._fields.ownership import MANAGER_PREFIX
from ..._fields.paths import PathSet
from ..._fields.rendering import render
from ..._fields.values import HIDDEN, same
from ..model.edits import Edit
from ..model.intent import Patch
from ..model.steps import Changed, Step
from .state import State


class Conflict(NamedTuple):
    field: str
    manager: str


class Conflicted(PatchworkError):
    def __init__(self, conflicts: list[Conflict], way_to_take: str) -> None:
        fields = "; ".join(f"{conflict.field} is owned by {conflict.manager}" for conflict in conflicts)
        super().__init__(
            f"Conflict: {fields}. Change it through its owner, leave it out of the patch, or {way_to_take}."
        )
        self.conflicts = conflicts


def check(conflicts: list[Conflict], patch: Patch, mergeable: bool = False) -> None:
    """Raise for those that the task does not allow."""
    refused = [conflict for conflict in conflicts if conflict.manager not in patch.force_from]
    if not refused or (patch.force and not patch.force_from):
        return
    managers = " and ".join(sorted({conflict.manager for conflict in refused}))
    way = f"add {managers} to force_from" if patch.force_from else "set force_conflicts: true"
    raise Conflicted(refused, f"{way} to take it" + (", with merge to keep the owner's entries" if mergeable else ""))


def find(unpatched: State, steps: list[Step], patched: Document) -> list[Conflict]:
    changes = [step for step in steps if isinstance(step, Changed)]
    with_managers = (
        Conflict(render(step.edit.owned_path), field.owner.manager)
        for step in changes
        for field in step.taken_from
        if field in unpatched.live.foreign
    )
    return sorted({*with_managers, *_with_patches(unpatched, changes, patched)})


def _with_patches(unpatched: State, changes: list[Changed], patched: Document) -> Iterator[Conflict]:
    live, changed = unpatched.live, PathSet(step.edit.path for step in changes)

    def is_broken(edit: Edit) -> bool:
        if edit.value is HIDDEN:
            return changed.overlaps(edit.path) and not same(live.values.get(edit.path), patched.get(edit.path))
        return not edit.holds(patched) and edit.holds(unpatched.values)

    for other, kept in unpatched.records.items() if changes else ():
        for edit in kept.named:
            if is_broken(edit) and live.holds(other, edit):
                _refuse_split_block(edit, other, changes)
                yield Conflict(render(next(iter(changed.around(edit.path)), edit.path)), MANAGER_PREFIX + other)


def _refuse_split_block(broken: Edit, patch_name: str, changes: list[Changed]) -> None:
    """Refuse lines inside another patch's block, whose undo would leave them without their section."""
    *text, block = broken.path
    writes_lines = any(isinstance(step.edit.path[-1], Block) and [*step.edit.path[:-1]] == text for step in changes)
    if isinstance(block, Block) and len(block.lines) > 1 and writes_lines:
        raise PatchworkError(
            f"These lines would go inside {render(broken.path)}, a block of the patch {patch_name}, and could not "
            f"outlast its undo. Add them to the block in the task of {patch_name}."
        )
