"""Give a patch up, and leave its values on its targets."""

from __future__ import annotations

from ..ordinary.context import PatchContext, Warn
from ..spec import PatchSpec
from .change_set import ChangeSet
from .ending import Ending


def release(context: PatchContext, spec: PatchSpec, warn: Warn) -> ChangeSet:
    return Ending(
        context, spec, warn, on_object=lambda it: it.release(), on_status=lambda it: it.release_status()
    ).run()
