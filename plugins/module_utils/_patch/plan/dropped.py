"""Find the containers that a patch only edits, and that their owner has since dropped or renamed."""

from __future__ import annotations

from collections.abc import Iterable

from ..._errors import PatchworkError
from ..._fields import ownership
from ..._fields.document import Document
from ..._fields.paths import Path, within
from ..._fields.pointer import is_container_list
from ..._fields.rendering import render
from ..._fields.values import ABSENT, Object
from ..model.edits import Edit, EnsureItem
from ..model.record import Record
from ..model.steps import AlreadyThere, Changed


def dropped_containers(obj: Object, kept: Record) -> list[Path]:
    """Return them by the patch's record. After the owner's apply, one stays only because the patch shares it."""
    added = {step.edit.path for step in kept.steps if isinstance(step, Changed)}

    def is_dropped(step: AlreadyThere) -> bool:
        if Document(obj).get(step.edit.path) is ABSENT:
            return True
        others = (path for owner, paths in ownership.read(obj).items() if not owner.patch_name for path in paths)
        return bool(step.shared_with and not step.edit.atomic) and not any(within(it, step.edit.path) for it in others)

    return [
        step.edit.path
        for step in kept.steps
        if isinstance(step, AlreadyThere) and isinstance(step.edit, EnsureItem) and not step.edit.introduced
        if is_container_list(step.edit.path[:-1]) and step.edit.path not in added and is_dropped(step)
    ]


def describe(items: list[Path]) -> str:
    return f"Its owner no longer has {', '.join(map(render, items))}, which the patch only edits." if items else ""


def refuse_to_remake(dropped: Iterable[Path], edits: list[Edit]) -> None:
    """Raise if the edits would make one of these items again, from the few fields that they name."""
    made = {edit.path for edit in edits if isinstance(edit, EnsureItem)}
    if remade := [path for path in dropped if path in made]:
        raise PatchworkError(f"{describe(remade)} Correct the name in the patch, or undo it with state: absent.")
