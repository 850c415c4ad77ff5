"""Treat an object's patches as a stack.

To take a patch out, those above it are reverted, it is reverted, and they are applied again. Each notes afresh what it
meets, so an original value passes from record to record, and any order of undoing ends at the original.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..._fields.paths import PathSet
from ..model.edits import NAMED, Correction, Retype
from ..model.steps import Step
from . import proof
from .apply_edits import Applier
from .inheritance import Heirs
from .revert import Reverted, revert
from .state import State


def remove_patch(state: State, name: str, heirs: Heirs | None = None) -> Reverted:
    if name not in state.records:
        return Reverted()
    heirs, names = heirs or {}, list(state.records)
    affected = names[min(map(names.index, (name, *heirs))) :]
    reverted = {patch: revert(state, patch) for patch in reversed(affected)}
    del state.records[name]
    for patch in affected:
        if patch != name:
            _apply_again(state, patch, reverted[patch], list(_inherited(reverted[name], PathSet(heirs.get(patch, ())))))
    return reverted[name]


def _inherited(reverted: Reverted, roots: PathSet) -> Iterator[Step]:
    for step in reverted.steps if roots else ():
        if roots.around(step.edit.path) and not isinstance(step.edit, (Correction, Retype)):
            yield replace(step, edit=replace(step.edit, inherited=True))


def _apply_again(state: State, name: str, reverted: Reverted, inherited: list[Step]) -> None:
    record, applier = state.records[name], Applier(state)
    before = state.copy() if proof.may_need_corrections(record.steps) else None
    steps = [new for step in inherited for new in applier.apply(step.edit, step)]
    for index, step in enumerate(record.steps):
        if index in reverted.in_force and not isinstance(step.edit, (Correction, Retype)):
            steps += applier.apply(reverted.in_force[index].edit, step)
        elif index not in reverted.restored and isinstance(step.edit, (*NAMED, Retype)):
            steps.append(step)  # Someone has overwritten it, which the record must still show.
    state.records[name] = replace(record, steps=tuple(steps))
    if before:
        corrections = proof.corrections(state.copy(), name, before)
        state.records[name] = replace(record, steps=(*corrections, *steps))
