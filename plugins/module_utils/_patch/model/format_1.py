"""Read format 1 with the meaning that it had: a list item's zero values did not count in finding it."""

from __future__ import annotations

from dataclasses import replace

from ..._fields.document import Document
from ..._fields.values import Object
from .edits import EnsureItem
from .steps import Step
from .stored_items import but_for_zeros, with_stored_items


def migrated(steps: tuple[Step, ...], obj: Object) -> tuple[Step, ...]:
    """Return the steps, with each merged item named as the object spells it."""
    entries = [step.edit for step in steps if isinstance(step.edit, EnsureItem) and step.edit.atomic]
    stored_as = but_for_zeros(entries, Document(obj))
    return tuple(replace(step, edit=with_stored_items(step.edit, stored_as)) for step in steps) if stored_as else steps
