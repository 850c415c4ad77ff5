"""Treat an object's patches as a stack.

To take a patch out, those above it are reverted, it is reverted, and they are applied again. Each notes afresh what it
meets, so an original value passes from record to record, and any order of undoing ends at the original.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..._fields.blocks import Block
from ..._fields.paths import PathSet
from ..._fields.values import UNREADABLE
from ..model.displaced_text import displaced_by
from ..model.edits import NAMED, Correction, RemoveField, Retype
from ..model.live import Live
from ..model.old_secrets import with_backup_keys
from ..model.steps import Step
from . import proof
from .apply_edits import Applier
from .evidence import seen_times
from .inheritance import Heirs, removals_by_replacing
from .revert import Reverted, revert, set_aside
from .state import State


def remove_patch(state: State, name: str, heirs: Heirs | None = None) -> Reverted:
    if name not in state.records:
        return Reverted()
    heirs, names = heirs or {}, list(state.records)
    affected = names[min(map(names.index, (name, *heirs))) :]
    reverted = {
        patch: revert(state, patch, is_for_good=True) if patch == name else set_aside(state, patch)
        for patch in reversed(affected)
    }
    del state.records[name]
    for patch in affected:
        if patch != name:
            _forget_lines(reverted[patch], reverted[name])
            _apply_again(state, patch, reverted[patch], list(_inherited(reverted[name], PathSet(heirs.get(patch, ())))))
    return reverted[name]


def _forget_lines(staying: Reverted, leaving: Reverted) -> None:
    """Let the blocks of one patch no longer be known by the lines that another had added."""
    added = [step.edit.path[-1] for step in leaving.steps if not isinstance(step.edit, RemoveField)]
    lines = [line for block in added if isinstance(block, Block) for line in block.lines]
    for index, step in staying.in_force.items() if lines else ():
        if isinstance(block := step.edit.path[-1], Block):
            path = (*step.edit.path[:-1], block.without_marks(lines))
            staying.in_force[index] = replace(step, edit=replace(step.edit, path=path))


def _inherited(reverted: Reverted, roots: PathSet) -> Iterator[Step]:
    for whole in reverted.steps if roots else ():
        for step in [whole] if roots.around(whole.edit.path) else removals_by_replacing(whole):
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
    applier.keep_live_bytes()
    seen = seen_times(steps, state, record, is_unsure=bool(reverted.unsure)) if record.seen is not None else None
    displaced = displaced_by(steps, before.values, state.values) if before else ()
    displaced += tuple(each for each in record.displaced if state.values.get(each.path) is UNREADABLE)
    record = state.records[name] = with_backup_keys(
        replace(record, steps=tuple(steps), seen=seen, displaced=displaced), state.live.obj
    )
    if before:
        state.records[name] = replace(record, steps=(*proof.corrections(state.copy(), name, before, set_aside), *steps))


def without_patches(live: Live) -> tuple[State, dict[str, Reverted]]:
    """Return the object as its owners ask for it, and what the revert of each patch did."""
    state = State.of(live)
    return state, {name: revert(state, name) for name in reversed(live.records)}
