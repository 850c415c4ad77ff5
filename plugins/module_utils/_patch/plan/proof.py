"""Prove that a record undoes its patch, before either is written."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

from ..._errors import PatchworkError
from ..._fields.ownership import OwnedField
from ..._fields.paths import Path, texts_on
from ..._fields.rendering import render
from ..._fields.values import ABSENT, HIDDEN, Object
from ..model.edits import Correction
from ..model.live import Live
from ..model.record import Record
from ..model.steps import Changed, Step
from . import compare
from .revert import Reverted, revert
from .state import State


def proven(record: Record, name: str, stored_with: Callable[[Record], Object], unpatched: State) -> Record:
    """Return the record, with a correction for whatever its undo would get wrong.

    `stored_with` gives the object as the server will hold it. Reading that back also tests the record's text.
    """
    if not (found := faults(stored_with(record), name, unpatched)):
        return record
    corrected = replace(record, steps=(*found, *record.steps))
    if remaining := faults(stored_with(corrected), name, unpatched):
        raise PatchworkError(
            f"An undo could not restore {', '.join(render(step.edit.path) for step in remaining)}, so the patch "
            "is not made. Leave that field out of the patch, or change it through its owner."
        )
    return corrected


def faults(stored: Object, name: str, unpatched: State) -> list[Step]:
    return corrections(State.of(Live.read(stored, name)), name, unpatched, revert)


def corrections(patched: State, name: str, unpatched: State, take_out: Callable[[State, str], Reverted]) -> list[Step]:
    """Revert the top patch of `patched`, and give the steps that lead from there to `unpatched`."""
    paths = [step.edit.path for step in patched.records[name].steps]
    take_out(patched, name)
    undone = compare.with_status_of(unpatched.values.root, patched.values.root, paths)
    found: list[Step] = [
        Changed(Correction(path, value), was, len(path) - 1)
        for path, value, was in compare.replacements(undone, unpatched.values.root)
        if value is not HIDDEN and was is not HIDDEN
    ]
    # These come first, so that they are reverted last, when every value is back.
    return [*_for_owners(unpatched.foreign.missing_from(patched.foreign), unpatched), *found]


def _for_owners(lost: Iterable[OwnedField], unpatched: State) -> list[Step]:
    by_path: dict[Path, list[OwnedField]] = {}
    for field in sorted(lost, key=repr):
        by_path.setdefault(field.path, []).append(field)
    return [
        Changed(Correction(path, value), value, len(path) - 1, taken_from=tuple(fields))
        for path, fields in by_path.items()
        if (value := unpatched.values.get(path)) is not ABSENT and value is not HIDDEN
    ]


def may_need_corrections(steps: Iterable[Step]) -> bool:
    """Say whether an undo can be inexact, as an entry that comes back into a text may be spelt anew."""
    return any(isinstance(step.edit, Correction) or texts_on(step.edit.path) for step in steps)
