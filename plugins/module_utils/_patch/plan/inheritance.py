"""Pass a part of a patch on to another that needs it: an item to build on, or the removal of one that it replaces."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from ..._fields.document import Document
from ..._fields.paths import Path, PathSet, prefixes
from ..._fields.placement import item_name
from ..._fields.segments import Value
from ..model.edits import NAMED, Edit, EnsureItem, RemoveField, SetField
from ..model.live import Live
from ..model.record import Record
from ..model.steps import Changed, Step

# For each patch that inherits: the items and structures that pass to it.
Heirs = Mapping[str, list[Path]]


def introduced_items(steps: Iterable[Step]) -> list[Path]:
    return [
        step.edit.path
        for step in steps
        if isinstance(step.edit, EnsureItem) and (isinstance(step, Changed) or step.edit.introduced)
    ]


def heirs_of(live: Live, name: str, still_named: Collection[Path], with_structures: bool) -> Heirs:
    """Return what passes to which patch. A map passes on only where the server refuses the rest without it."""
    if name not in live.records or len(live.records) == 1:
        return {}
    own = live.records[name].steps
    roots = [path for path in introduced_items(own) if path not in still_named]
    roots += [path for kept in live.records.values() for path in _structures(kept.steps)] if with_structures else []
    places = {root: live.values.by_position(root) for root in sorted(roots, key=len)}
    ours = PathSet(live.values.by_position(edit.path) for edit in _named(own) if edit.path not in still_named)

    heirs: dict[str, list[Path]] = {}
    passed = PathSet()
    for other, kept in live.records.items():
        if other == name or not roots:
            continue
        theirs = {live.values.by_position(edit.path): edit for edit in _named(kept.steps)}
        built = PathSet(place for place, edit in theirs.items() if not isinstance(edit, RemoveField))
        for root, place in places.items():
            needs_ours = built.under(place) and not all(each in theirs for each in ours.under(place))
            if needs_ours and not passed.around(root):
                heirs.setdefault(other, []).append(root)
                passed.add(root)
    return heirs


def heirs_of_removals(live: Live, name: str, still_named: Collection[Path]) -> Heirs:
    """Return the removed items that cannot come back yet, under the patches that have added one of the same name."""
    heirs: dict[str, list[Path]] = {}
    steps = live.records[name].steps if name in live.records else ()
    for cause in (step for step in steps if isinstance(step, Changed) and step.edit.path not in still_named):
        for step in [cause] if cause.position else removals_by_replacing(cause):
            takers = (other for other, kept in live.records.items() if other != name and _replaces(kept, step, live))
            if heir := next(takers, None):
                heirs.setdefault(heir, []).append(step.edit.path)
    return heirs


def removals_by_replacing(step: Step) -> list[Changed]:
    """Return a removal for each old item of a list that the step has replaced whole."""
    if not (isinstance(step, Changed) and isinstance(step.edit, SetField) and isinstance(step.was, list)):
        return []
    path, atomic = step.edit.path, step.edit.owned_path
    return [
        Changed(RemoveField((*path, Value.of(item)), atomic=atomic, recreate_parent=True), item, len(path))
        for item in step.was
    ]


def _replaces(kept: Record, removal: Changed, live: Live) -> bool:
    added = (path for path in introduced_items(kept.steps) if path[:-1] == removal.edit.path[:-1])
    return bool(name := item_name(removal.was)) and any(item_name(live.values.get(path)) == name for path in added)


def still_used(inherited: list[Edit], wanted: list[Edit], values: Document, with_removals: bool) -> list[Edit]:
    """Return those of a patch's inherited edits that its new ones still build on."""
    built = PathSet(values.by_position(edit.path) for edit in wanted if not isinstance(edit, RemoveField))
    items = PathSet(edit.path for edit in inherited if isinstance(edit, EnsureItem))

    def root(edit: Edit) -> Path:
        """Return its outermost inherited item, or else the item or top-level field that its structure is in."""
        item_depths = [depth for depth, segment in enumerate(edit.path, 1) if not isinstance(segment, str)]
        return next(iter(items.around(edit.path)), edit.path[: max(item_depths, default=0) + 1])

    def is_replaced(edit: Edit) -> bool:
        return with_removals and isinstance(edit, RemoveField) and bool(built.under(values.by_position(edit.path[:-1])))

    return [edit for edit in inherited if built.under(values.by_position(root(edit))) or is_replaced(edit)]


def nearest_patch(path: Path, records: Mapping[str, Record]) -> str | None:
    """Return the one that has changed something closest to this place, and of several the latest."""

    def shared_depth(name: str) -> int:
        changed = PathSet(step.edit.path for step in records[name].steps if isinstance(step, Changed))
        return sum(bool(changed.under(prefix)) for prefix in prefixes(path))

    return max(reversed(list(records)), key=shared_depth, default=None)


def _named(steps: Iterable[Step]) -> list[Edit]:
    return [step.edit for step in steps if isinstance(step.edit, NAMED)]


def _structures(steps: Iterable[Step]) -> list[Path]:
    """Return the maps that the steps made on their way."""
    return [
        path[:length]
        for step in steps
        if isinstance(step, Changed) and (path := step.edit.path)
        for length in range(step.existing_depth + 1, len(path))
        if isinstance(path[length], str) and path[length - 1] not in ("metadata", "labels", "annotations")
    ]
