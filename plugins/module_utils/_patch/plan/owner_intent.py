"""Decide what an object's owner asks for now, at a place where a patch has its own value.

Undo, `held_back` and the status `adopted` all ask `owner_asks`, for ordinary and enforced patches alike.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

from ..._errors import PatchworkError
from ..._fields.document import Document, child_at, get
from ..._fields.flags import FlagName
from ..._fields.ownership import Owner
from ..._fields.paths import Path, within
from ..._fields.rendering import render
from ..._fields.segments import Key, UnkeyedItem, Value
from ..._fields.values import ABSENT, UNREADABLE, is_scalar, same
from ..model.edits import Edit, Ensure, RemoveField
from ..model.manifests import ADDED_BY_TOOLS, Manifest
from . import compare


class Asks(Enum):
    THE_SAME = "what the patch has there"
    NOTHING = "nothing there"
    AS_BEFORE = "what the patch displaced"
    UNKNOWN = "what the patch displaced, unless it has changed its mind in a write that left no trace"


class HeldBack(NamedTuple):
    path: Path
    value: Any
    is_certain: bool


@dataclass(frozen=True)
class Displacement:
    """This is one edit of a patch that still holds, with what is known of the managers whose field it is."""

    edit: Edit
    was: Any
    owners: Collection[Owner]  # They had the field, or the atomic value around it, or have it now.
    restated_by: Collection[Owner]  # They have since written it with the patch's value in it.
    left_by: Collection[Owner]  # They have since written the object, and do not have the field.


def owner_asks(place: Displacement, patched: Document, manifests: Sequence[Manifest]) -> Asks:
    """Judge by the best evidence: a server-side apply, then a tool's manifest, then the last known value."""
    if any(owner.applies for owner in place.restated_by):
        return Asks.THE_SAME
    if place.owners and all(owner.applies and owner in place.left_by for owner in place.owners):
        return Asks.THE_SAME if isinstance(place.edit, RemoveField) and not place.edit.atomic else Asks.NOTHING
    is_blind = False
    for manifest in manifests:
        # A manifest says nothing of a list that someone else has since replaced.
        if (place.was is ABSENT and not place.owners) or any(map(manifest.is_written_by, place.owners)):
            is_blind |= manifest.values is None
            holds = _holds(place, manifest.values, patched) if manifest.values else None
            if holds or (holds is False and place.was is not ABSENT):
                return Asks.THE_SAME if holds else Asks.AS_BEFORE
    may_have_changed = is_blind or place.restated_by or place.left_by
    return Asks.UNKNOWN if may_have_changed and place.was is not ABSENT else Asks.AS_BEFORE


def cannot_tell(paths: Iterable[Path]) -> PatchworkError:
    return PatchworkError(
        f"Nothing tells what the owner asks for in {', '.join(dict.fromkeys(map(render, paths)))}, as it has rewritten "
        "that with the patch's part in it, or around it. Run the task with state: released, which gives the patch up "
        "and keeps the values, and then correct them through the owner."
    )


def states_whole_values(owners: Collection[Owner], manifests: Sequence[Manifest]) -> bool:
    """Say whether what these managers wrote is their own intent, and cannot be something that they had read."""
    return any(owner.applies or any(each.is_written_by(owner) for each in manifests) for owner in owners)


def with_lost_ports(path: Path, written: Any, manifests: Sequence[Manifest]) -> Any:
    """Return the list that the owner has written, with the ports that only its manifest has.

    When `kubectl apply` writes a removed list of ports anew, it keeps only one of a TCP and a UDP port of one number.
    """

    def numbers(ports: list[Any]) -> set[str]:
        return {str(get(port, ("containerPort",))) + str(get(port, ("port",))) for port in ports}

    for values in (each.values for each in manifests if each.values and path[-1] == "ports"):
        asked = _lookup(values, path, None)
        if isinstance(asked, list) and isinstance(written, list) and len(asked) > len(written):
            has_the_rest = all(any(compare.may_be_stored_as(port, each) for port in asked) for each in written)
            if has_the_rest and numbers(asked) == numbers(written):
                return asked
    return written


def _holds(place: Displacement, manifest: Document, patched: Document) -> bool | None:
    """Say whether the manifest has what the patch wants, or return None if it cannot tell."""
    edit, path = place.edit, place.edit.path
    if any(within(("metadata", field, key), path) for field in ("labels", "annotations") for key in ADDED_BY_TOOLS):
        return None
    is_removal = isinstance(edit, RemoveField)
    if (asked := _lookup(manifest, path, None if is_removal else patched)) is UNREADABLE:
        return None
    if is_removal or asked in (ABSENT, None):
        return is_removal == (asked is ABSENT or (asked is None and place.was is not None))
    stored = patched.get(path)
    if isinstance(edit, Ensure) or same(asked, stored):
        return True
    if isinstance(path[-1], FlagName):
        return "=".join(map(str, asked)) == "=".join(stored)
    # The server fills in defaults, but none among words or in a map of strings.
    is_plain = not is_scalar(stored) and all(map(is_scalar, stored.values() if isinstance(stored, dict) else stored))
    return not is_plain and compare.may_be_stored_as(asked, stored) and not compare.may_be_stored_as(asked, place.was)


def _lookup(manifest: Document, path: Path, patched: Document | None) -> Any:
    """Return the manifest's value, where an item may lack the server's defaults. UNREADABLE is "cannot tell"."""
    value = manifest.root
    for length, segment in enumerate(path):
        if isinstance(segment, int) or value is UNREADABLE:
            return UNREADABLE
        place = manifest.find(value, segment)
        if place is None and isinstance(segment, (Key, Value)) and isinstance(value, list):
            others = [] if patched is None else patched.items_at(path[:length]).values
            place = _but_for_defaults(value, segment, others)
        if place is None:
            return UNREADABLE if isinstance(segment, UnkeyedItem) else ABSENT
        value = child_at(value, place)
    return value


def _but_for_defaults(asked: list[Any], segment: Key | Value, stored: list[Any]) -> int | None:
    """Find the item that the server would store as this one, unless it could as well be another stored item."""
    if not isinstance(wanted := segment.new_item(), dict) or (isinstance(segment, Value) and segment.copies > 1):
        return None
    for position, item in enumerate(asked):
        if isinstance(segment, Key) and isinstance(item, dict):
            item = {name: item[name] for name in segment.names if name in item}
        is_it = item and compare.may_be_stored_as(item, wanted)
        if is_it and sum(compare.may_be_stored_as(item, each) for each in stored) <= 1:
            return position
    return None
