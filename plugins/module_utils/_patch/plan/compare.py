"""Compare what was asked for with what the server made of it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ..._fields.document import Document, get
from ..._fields.paths import RUNS, Path
from ..._fields.values import ABSENT, Object, is_scalar, same, walk
from ..._quantity import parse_quantity
from ..model.edits import Edit, EnsureItem, SetField


class Difference(NamedTuple):
    path: Path
    asked: Any
    stored: Any


def differences(edits: Iterable[Edit], planned: Document, result: Document) -> Iterator[Difference]:
    """Return each named value that the server dropped or rewrote. A default is neither."""
    for edit in edits:
        if not isinstance(edit, (SetField, EnsureItem)) or planned.get(edit.path) is ABSENT:
            continue
        stored = result.get(edit.path)
        if isinstance(edit, EnsureItem) and stored is ABSENT:
            yield Difference(edit.path, True, ABSENT)
        elif edit.value is not ABSENT and not isinstance(edit.path[-1], RUNS):
            yield from _differences(edit.path, edit.value, stored)


def may_be_stored_as(asked: Any, stored: Any) -> bool:
    """Say whether two values are one, but for the defaults, dropped zeros and respelt quantities of the server."""
    if stored is ABSENT or is_scalar(asked) != is_scalar(stored):
        return False
    return not any(each.asked or each.stored is not ABSENT for each in _differences((), asked, stored))


def _differences(path: Path, asked: Any, stored: Any) -> Iterator[Difference]:
    if is_scalar(asked):
        if not same(asked, stored) and not _same_amount(asked, stored):
            yield Difference(path, asked, stored)
        return
    is_gone = stored is ABSENT and any(is_scalar(value) and value for _path, value in walk(asked))
    if is_gone or (isinstance(asked, list) and isinstance(stored, list) and len(asked) != len(stored)):
        yield Difference(path, asked, stored)
    else:
        for step, child in asked.items() if isinstance(asked, dict) else enumerate(asked):
            yield from _differences((*path, step), child, get(stored, (step,)))


def _same_amount(asked: Any, stored: Any) -> bool:
    try:
        return parse_quantity(str(asked)) == parse_quantity(str(stored))
    except ValueError:
        return False


def replacements(one: Any, other: Any, path: Path = ()) -> Iterator[Difference]:
    """Return the fields in which two values differ. A list counts as one field, and a map only when it is empty."""
    if same(one, other):
        return
    if not are_maps(one, other):
        yield Difference(path, one, other)
        return
    for name in field_names(one, other):
        yield from replacements(get(one, (name,)), get(other, (name,)), (*path, name))


def are_maps(one: Any, other: Any) -> bool:
    """Say whether the two can be compared field by field. Then no Secret's `data` is ever taken as one value."""
    sides = [side for side in (one, other) if side is not ABSENT]
    return all(isinstance(side, dict) for side in sides) and any(sides)


def field_names(one: Any, other: Any) -> list[str]:
    return list(dict.fromkeys(name for side in (one, other) if side is not ABSENT for name in side))


def with_status_of(model: Object, obj: Object, patched: Iterable[Path]) -> Object:
    """Take over the other status, which is no patch's doing unless it is an ordinary field that it names."""
    if any(path[0] == "status" for path in patched):
        return obj
    rest = {name: value for name, value in obj.items() if name != "status"}
    return {**rest, "status": model["status"]} if "status" in model else rest
