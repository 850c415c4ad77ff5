"""Plan a patch of the status subresource. That cannot hold a record, so it is a plain server-side apply."""

from __future__ import annotations

from ..._fields import ownership
from ..._fields.document import Document
from ..._fields.ownership import Ownership
from ..._fields.paths import Path
from ..._fields.rendering import render
from ..._fields.values import Object, same
from ..model.edits import Edit
from ..model.intent import Patch
from ..model.live import Live
from . import conflicts, warnings, writes
from .apply_edits import apply_edits
from .body import apply_body
from .conflicts import Conflict
from .state import State
from .writes import Plan, Write


def owned(obj: Object, patch: Patch) -> list[frozenset[Path]]:
    return [paths for owner, paths in ownership.read(obj, patch.manager).items() if owner.subresource == "status"]


def draft(obj: Object, patch: Patch, edits: list[Edit]) -> tuple[Write, Document]:
    """Return the write, and the values that it asks for."""
    state = State.of(Live.read(obj, patch.name))
    apply_edits(state, edits)
    return writes.apply(obj, apply_body(edits, state.values), subresource="status"), state.values


def finish(obj: Object, patch: Patch, write: Write, reply: Object) -> Plan:
    if same(obj.get("status"), reply.get("status")) and owned(obj, patch) == owned(reply, patch):
        return Plan(None, obj)
    lost = Ownership(ownership.read(obj)).missing_from(Ownership(ownership.read(reply)))
    found = sorted({Conflict(render(path), owner.manager) for owner, path in lost if owner.manager != patch.manager})
    if patch.body:
        conflicts.check(found, patch)
    return Plan(write, reply, found, taken=list(warnings.taken_fields(obj, found, patch.force_from, can_enforce=False)))
