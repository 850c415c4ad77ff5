"""Apply patches to an object in memory, for callers that ask no server."""

from __future__ import annotations

import contextlib
import itertools

from ..._errors import PatchworkError
from ..._fields.paths import Path, PathSet, without_items
from ..._fields.shape import Shape
from ..._fields.values import Object, is_scalar, walk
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


def reach(patch: Patch, shape: Shape) -> PathSet:
    """Return the fields that the patch may change, without their list items. An atomic value or a text is one field."""
    values = walk(patch.outline)  # It has an empty string for each text.
    whole = (path for path, value in values if value == "" or (not is_scalar(value) and shape.form(path, value).atomic))
    return PathSet([*patch.field_names, *map(without_items, whole)])


def meet(ours: PathSet, theirs: PathSet) -> bool:
    """Say whether two patches with these reaches could contradict each other."""
    return any(map(ours.overlaps, theirs))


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
