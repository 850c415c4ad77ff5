"""A step is an edit with what it met on the object, which is what its undo needs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Union

from ..._fields.ownership import OwnedField
from ..._fields.placement import Position
from .edits import Edit


@dataclass(frozen=True)
class AlreadyThere:
    """The object was as the edit wants it."""

    edit: Edit
    shared_with: tuple[OwnedField, ...] = ()


@dataclass(frozen=True)
class Changed:
    edit: Edit
    was: Any
    existing_depth: int  # how many segments of the path existed, short of the last
    position: Position | None = None  # of a removed list item
    taken_from: tuple[OwnedField, ...] = ()


Step = Union[AlreadyThere, Changed]
