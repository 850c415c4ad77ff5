"""Write edits as the `definition`, `merge` and `remove` that make the same change, and that name no position."""

from __future__ import annotations

from collections.abc import Sequence

from ..._fields.document import Document
from ..._fields.flags import Flag
from ..._fields.paths import Path
from ..._fields.rendering import render
from ..._fields.segments import Value
from ..._fields.values import Object, is_scalar
from ..model.edits import Edit, EnsureItem, RemoveField, SetField
from ..model.live import Live
from ..model.positions import has_position, without_positions
from ..model.step_format import without_empty
from .apply_edits import apply_edits
from .body import apply_body
from .state import State


def as_options(edits: Sequence[Edit], base: Document) -> Object:
    """Return the options. An atomic value is given whole, unless its edits can be said entry by entry."""
    state = State.of(Live.read(base.root, ""))
    apply_edits(state, without_positions(list(edits), base, ()))
    whole = {edit.atomic for edit in edits if edit.atomic and not _can_be_merged(edit)}
    by_entry = [edit for edit in edits if edit.atomic not in whole]
    named = [edit for edit in by_entry if not isinstance(edit, RemoveField)]
    merged, entries = dict.fromkeys(edit.atomic for edit in named if edit.atomic), state.values.copy()
    for path in merged:
        entries.set(path, type(state.values.get(path))())
    for edit in (edit for edit in named if edit.atomic):
        entries.set(edit.path, state.values.get(edit.path))
    is_new: list[Path] = [
        edit.path for edit in named if isinstance(edit, EnsureItem) and not (edit.atomic or base.has(edit.path))
    ]
    places = [EnsureItem((*edit.path[:-1], edit.before)) for edit in named if edit.before and not edit.atomic]
    return without_empty(
        definition=apply_body([*named, *places, *map(SetField, sorted(whole, key=render))], entries),
        merge=list(map(render, merged)),
        remove=[render(edit.path) for edit in by_entry if isinstance(edit, RemoveField)],
        adds=[render(path) for path in is_new if path[-2] in ("containers", "initContainers")],
    )


def _can_be_merged(edit: Edit) -> bool:
    last = edit.path[-1]
    if has_position(edit.path) or (isinstance(last, Value) and last.copies > 1):
        return False
    if isinstance(edit, RemoveField):
        return isinstance(last, str) or (isinstance(last, Value) and is_scalar(last.new_item()))
    return not edit.before and (isinstance(last, (str, Flag, Value)))
