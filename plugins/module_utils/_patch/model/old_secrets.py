"""Move a Secret's old values between a patch's steps, in memory, and the keys of their backup."""

from __future__ import annotations

import base64
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ..._fields.paths import Path
from ..._fields.values import ABSENT, HIDDEN, Object
from .edits import Digest
from .record import Record
from .step_format import is_hidden
from .steps import Changed


def key_of(path: Path) -> str:
    """Return the backup's key for a key of `data`, or for an annotation that holds a copy of the values."""
    return str(path[1]) if path[0] == "data" else f"annotation.{Digest.of(path[-1]).sha256[:16]}"


def old_values(kept: Record, obj: Object) -> dict[str, str]:
    """Return the old values that the record has in memory and is to keep in its backup, in base64."""
    known = (step for step in _hidden(kept, obj) if kept.backup is not None and step.was is not HIDDEN)
    return {
        key_of(step.edit.path): step.was
        if step.edit.path[0] == "data"
        else base64.b64encode(step.was.encode()).decode()
        for step in known
    }


def with_backup_keys(kept: Record, obj: Object) -> Record:
    """Return the record with the keys that its backup is to have, which include any that could not be read."""
    if kept.backup is None:
        return kept
    keys = {key_of(step.edit.path): step.was for step in _hidden(kept, obj)}
    return replace(
        kept, backup=tuple(sorted(key for key, was in keys.items() if was is not HIDDEN or key in kept.backup))
    )


def with_old_values(kept: Record, backup: Mapping[str, str]) -> Record:
    steps = list(kept.steps)
    for index, step in enumerate(steps):
        if isinstance(step, Changed) and step.was is HIDDEN and (key := key_of(step.edit.path)) in backup:
            is_data = step.edit.path[0] == "data"
            steps[index] = replace(
                step, was=backup[key] if is_data else base64.b64decode(backup[key]).decode(errors="replace")
            )
    return replace(kept, steps=tuple(steps))


def _hidden(kept: Record, obj: Object) -> Iterator[Changed]:
    return (
        step for step in kept.steps if isinstance(step, Changed) and step.was is not ABSENT and is_hidden(obj, step)
    )
