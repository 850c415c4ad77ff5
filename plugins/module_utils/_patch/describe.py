"""Say who owns an object's fields, and which patches are on it."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from .._fields import ownership
from .._fields.paths import Path, leaves
from .._fields.rendering import render
from .._fields.values import Object
from .model import record
from .model.live import Live, open_handovers
from .model.record import Record, Stamp, UnreadableRecord
from .policy import note, patterns
from .policy.revert import revert

_NO_STAMP = Stamp()


def managers(obj: Object) -> list[Object]:
    return [
        {
            "manager": owner.manager,
            "operation": owner.operation,
            "subresource": owner.subresource or None,
            "fields": _pointers(leaves(paths)),
        }
        for owner, paths in ownership.read(obj).items()
    ]


def patch_names(obj: Object) -> set[str]:
    """From metadata alone. A name can turn out to be a copy of another object's record."""
    owners = map(ownership.Owner.of, ownership.entries(obj))
    return {
        *record.patch_names(obj),
        *note.patch_names(obj),
        *(owner.patch_name for owner in owners if owner.patch_name),
    }


def patches(obj: Object, warn: Callable[[str], None]) -> list[Object]:
    records, unreadable = _readable_records(obj, warn)
    live, owners, unfinished = Live.read(obj, "", records), ownership.read(obj), open_handovers(obj)
    found = []
    for name in sorted(patch_names(obj)):
        mine = {owner: paths for owner, paths in owners.items() if owner.patch_name == name}
        owned = {path for owner, paths in mine.items() if not owner.subresource for path in paths}
        if note.is_on(obj, name):
            found.append(_enforced(obj, name, name in unfinished, warn))
        elif name in live.records:
            shown = set(leaves(edit.path for edit in live.named(name)))
            lost = [edit.path for edit in live.named(name) if edit.path in shown and not live.holds(name, edit)]
            is_intact = not lost and name not in unfinished
            found.append(_patch(name, shown, lost, is_intact, stamp=live.records[name].stamp))
        elif name in unreadable or (owned and name in live.obsolete):
            found.append(_patch(name, [], [], intact=False))
        elif owned:
            found.append(_patch(name, leaves(owned), [], intact=False))
        found += [
            _patch(name, leaves(paths), [], intact=True, subresource=owner.subresource)
            for owner, paths in mine.items()
            if owner.subresource
        ]
    return found


def _enforced(obj: Object, name: str, is_unfinished: bool, warn: Callable[[str], None]) -> Object:
    try:
        kept = note.read(obj, name)
    except UnreadableRecord as error:
        warn(error.msg)
        kept = None
    if not kept:
        return {**_patch(name, [], [], intact=False), "enforced": True}
    reverted = revert(obj, name, kept)
    lost = set(leaves(reverted.overwritten))
    held_back = [{"field": render(path), "value": value} for path, value in reverted.held_back]
    return {
        **_patch(name, [], lost, not (lost or is_unfinished or kept.is_mixed), stamp=kept.header.stamp),
        "fields": sorted(set(map(patterns.shown, leaves(rule.path for rule in kept.header.rules)))),
        "enforced": True,
        "held_back": sorted(held_back, key=lambda entry: entry["field"]),
    }


def _readable_records(obj: Object, warn: Callable[[str], None]) -> tuple[dict[str, Record], list[str]]:
    """With the names of the rest. One bad record must not hide a cluster's other patches."""
    records, unreadable = {}, []
    for name in record.patch_names(obj):
        try:
            if kept := record.read(obj, name):
                records[name] = kept
        except UnreadableRecord as error:
            warn(error.msg)
            unreadable.append(name)
    return records, unreadable


def _patch(
    name: str,
    fields: Iterable[Path],
    overwritten: Iterable[Path],
    intact: bool,
    subresource: str | None = None,
    stamp: Stamp = _NO_STAMP,
) -> Object:
    return {
        "patch_name": name,
        "subresource": subresource,
        "fields": _pointers(fields),
        "overwritten": _pointers(overwritten),
        "intact": intact,
        "enforced": False,
        "held_back": [],
        "reason": stamp.reason,
        "applied_by": stamp.by,
        "applied_at": stamp.at,
    }


def _pointers(paths: Iterable[Path]) -> list[str]:
    return sorted(map(render, paths))
