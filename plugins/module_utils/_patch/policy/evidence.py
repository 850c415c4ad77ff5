"""Gather from a note and `managedFields` what `owner_asks` needs to know of an enforced patch's lines.

Ownership is settled before a policy acts, so an owner keeps a field that the policy has replaced or removed.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..._fields import ownership
from ..._fields.document import Document
from ..._fields.ownership import Owner
from ..._fields.paths import Path, PathSet
from ..._fields.values import ABSENT, Object
from ..model.edits import EnsureEmpty, EnsureItem, RemoveField, SetField
from ..model.manifests import Manifest
from ..plan.owner_intent import Asks, Displacement, owner_asks
from .note import MAKE, REMOVE, Line, Note, key
from .patterns import Every


class Evidence:
    """`restored` is the object with every line of the note reverted, in which the owners' paths lead somewhere."""

    def __init__(self, obj: Object, name: str, note: Note, restored: Document, manifests: Sequence[Manifest]) -> None:
        self._patched, self._restored, self._manifests = Document(obj), restored, manifests
        # Whoever applies the note has copied the object with the patch on it.
        self._fields = {
            owner: PathSet(restored.by_position(path) for path in paths if restored.has(path))
            for owner, paths in ownership.read(obj).items()
            if not owner.patch_name and not (owner.applies and ("metadata", "annotations", key(name)) in paths)
        }
        times, since = ownership.write_times(obj), note.header.stamp.at or ""
        self._since_the_task = {owner for owner in self._fields if times.get(owner.writer, "") > since}
        self._updaters = {
            owner.manager for owner in self._fields if owner.operation == "Update" and not owner.subresource
        }

    def asks(self, line: Line) -> Asks:
        path, op = _concrete(line.path), line.mutation.op
        owners = self.owners(line)
        kind = (
            RemoveField
            if op == REMOVE
            else SetField
            if op != MAKE
            else EnsureEmpty
            if isinstance(path[-1], str)
            else EnsureItem
        )
        restated_by = [writer for owner in owners if (writer := self._as_writer(owner, line))]
        left_by = []
        if op == REMOVE and not owners and not line.mutation.is_entry:
            owners = left_by = [
                owner for owner in self._around(path) if owner.applies and self._as_writer(owner, line) == owner
            ]
        elif op == REMOVE and not line.mutation.is_entry:
            # An applier who still has a removed field has asked for it, and the line would be new.
            restated_by = [owner._replace(operation="Update") for owner in restated_by]
        was = self._restored.get(path) if line.found else ABSENT
        return owner_asks(Displacement(kind(path), was, owners, restated_by, left_by), self._patched, self._manifests)

    def owners(self, line: Line) -> list[Owner]:
        """Return the managers of the line's field, or of the atomic value that it is an entry of."""
        place = self._restored.by_position(_concrete(line.path))

        def has_it(fields: PathSet) -> bool:
            if line.mutation.is_entry:
                return any(
                    fields.under(around) == [around] and isinstance(around[-1], str) for around in fields.around(place)
                )
            return bool(fields.under(place))

        return [owner for owner, fields in self._fields.items() if has_it(fields)]

    def _around(self, path: Path) -> list[Owner]:
        """Return the managers who have anything in the list item, or else the top-level field, around a path."""
        items = [length for length, segment in enumerate(path[:-1], 1) if not isinstance(segment, str)]
        place = self._restored.by_position(path[: max(items, default=0)])
        return [owner for owner, fields in self._fields.items() if not place or fields.under(place)]

    def _as_writer(self, owner: Owner, line: Line) -> Owner | None:
        """Return the owner if it has left the patch's value alone. It counts as an applier only where that is sure."""
        updater = owner._replace(operation="Update")
        if line.writers is None:
            return updater if owner in self._since_the_task else None
        if owner.manager in line.writers:
            return updater if owner.manager in self._updaters else owner
        # A client need not name its manager, unless it applies.
        return owner if "" in line.writers and not owner.applies else None


def _concrete(path: Path) -> Path:
    return path[:-1] if isinstance(path[-1], Every) else path
