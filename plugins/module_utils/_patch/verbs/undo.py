"""Take a patch off its targets, and give them what their owners ask for."""

from __future__ import annotations

from ..ordinary.context import PatchContext, Warn
from ..spec import PatchSpec
from .change_set import ChangeSet
from .ending import Ending


def undo(context: PatchContext, spec: PatchSpec, warn: Warn) -> ChangeSet:
    # The undo of a status patch is an apply that names no field.
    return Ending(context, spec, warn, on_object=lambda it: it.undo(), on_status=lambda it: it.status()).run()
