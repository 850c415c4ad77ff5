"""Find what it takes to bring a patch back to where it stood before a failed task."""

from __future__ import annotations

from dataclasses import replace

from ..._fields.content import content
from ..._fields.rendering import render
from ..._fields.values import Object, is_hollow
from ..model.edits import NAMED, Edit, SetField
from ..model.live import Live
from . import compare


def earlier_edits(before: Object, now: Object, name: str) -> list[Edit]:
    """Return the edits in force before the task, but for fields that others have set since."""
    then, current = Live.read(before, name), Live.read(now, name)
    lost = {edit.path for edit in current.named(name) if not current.holds(name, edit)}
    edits = [step.edit for step in then.records[name].steps] if name in then.records else []
    return [
        replace(edit, value=then.values.get(edit.path)) if isinstance(edit, SetField) else edit
        for edit in edits
        if isinstance(edit, NAMED) and then.holds(name, edit) and edit.path not in lost
    ]


def what_stayed(before: Object, patched: Object, rolled_back: Object) -> list[str]:
    """Return the fields that the task changed, and that the rollback did not bring back."""
    old, new, back = ({**content(obj), "status": {}} for obj in (before, patched, rolled_back))
    changed = {path for path, _old, _new in compare.replacements(old, new)}
    return [
        render(path)
        for path, was, value in compare.replacements(old, back)
        if path in changed and not (is_hollow(was) and is_hollow(value))
    ]
