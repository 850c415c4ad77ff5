"""Make the second write after a JSON Patch, which hands fields to their owners and drops an undone record."""

from __future__ import annotations

from ..._fields.values import Object
from ..model import record
from ..model.live import Live, open_handovers
from . import writes
from .writes import Write


def is_due(obj: Object, name: str) -> bool:
    kept = record.read(obj, name)
    return bool(kept and kept.undone) or name in open_handovers(obj)


def write(live: Live) -> Write:
    return writes.replace_with(live.obj, done(live))


def done(live: Live) -> Object:
    """Return the object as the handover leaves it."""
    new = writes.compose(live.obj, live.values.root, dict.fromkeys(live.obsolete))
    return writes.with_owners(live.obj, new, live.ownership_for(live.values, live.records, live.foreign))
