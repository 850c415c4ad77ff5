"""Apply patches to an object in memory, for callers that ask no server."""

from __future__ import annotations

import contextlib
import itertools

from ..._errors import PatchworkError
from ..._fields.paths import Path
from ..._fields.shape import Shape
from ..._fields.values import Object
from ..model.definition import edits_of
from ..model.edits import NAMED, Edit
from ..model.intent import Patch
from ..model.live import Live
from ..model.positions import without_positions
from .apply_edits import apply_edits
from .stack import without_patches
from .state import State


def apply(state: State, patch: Patch, shape: Shape) -> list[Edit]:
    """Make the patch's edits on the state, without the server's defaults, and return them."""
    edits = without_positions(edits_of(patch, state.values, shape), state.values, ())
    return [step.edit for step in apply_edits(state, edits) if isinstance(step.edit, NAMED)]


def contradictions(obj: Object, patches: tuple[Patch, Patch], shape: Shape) -> list[Path]:
    """Return the places where one of two patches would undo the other, in either order."""
    for first, second in itertools.permutations(patches):
        with contextlib.suppress(PatchworkError):  # A patch that cannot be made says so in its own task.
            state = without_patches(Live.read(obj, ""))[0]
            holding = [edit for edit in apply(state, first, shape) if edit.holds(state.values)]
            apply(state, second, shape)
            if broken := [edit.path for edit in holding if not edit.holds(state.values)]:
                return broken
    return []
