"""A pattern is a path that can stand for several places, since a policy also meets future items."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..._fields import flags
from ..._fields.document import Document
from ..._fields.flags import Flag, FlagName
from ..._fields.items import Items
from ..._fields.paths import Path
from ..._fields.pointer import EVERY
from ..._fields.rendering import render
from ..._fields.segments import Key, UnkeyedItem, Value
from ..._fields.values import ABSENT
from ..model.edits import Edit
from ..model.step_format import dump_path, read_path, typed


class Every(NamedTuple):
    """This segment stands for each item of a list. The fields `names` tell the items apart."""

    names: tuple[str, ...] = ()
    kind: str = "every"  # keeps it unequal to other segments, as tuples compare by content


# A path whose segments may be Every.
Pattern = tuple[Any, ...]


def shown(pattern: Pattern) -> str:
    return render(tuple(EVERY if isinstance(segment, Every) else segment for segment in pattern))


def dump(pattern: Pattern) -> list[Any]:
    return [["every", list(each.names)] if isinstance(each, Every) else dump_path((each,))[0] for each in pattern]


def read(data: Any) -> Pattern:
    def segment(each: Any) -> Any:
        if isinstance(each, list) and len(each) == 2 and each[0] == "every":
            return Every(tuple(typed(name, str) for name in each[1]))
        return read_path(["", each])[1]

    typed(typed(data, list)[0], str)
    return tuple(map(segment, data))


def paths_in(values: Document, pattern: Pattern) -> list[Path]:
    """Return the pattern with each Every replaced by the document's items. The rest need not exist."""
    found: list[Path] = [()]
    for segment in pattern:
        if isinstance(segment, Every):
            found = [(*path, index) for path in found for index in range(len(values.items_at(path).values))]
        else:
            found = [(*path, segment) for path in found]
    return found


def covers(pattern: Pattern, path: Pattern) -> bool:
    """Say whether the path leads to what the pattern names, or lies inside it."""
    no_items = Items([])
    return all(_may_be_one(ours, theirs, no_items) for ours, theirs in zip(pattern, path))


def collide(one: Edit, other: Edit, values: Document) -> bool:
    """Say whether two edits say what the same field must be. Two that only need the same item or map do not."""
    outer = min(one, other, key=lambda edit: (len(edit.path), edit.leads_to_others))
    is_whole_item = isinstance(outer.path[-1], (Value, Flag))
    if outer.leads_to_others and not is_whole_item:
        return False
    for length, (ours, theirs) in enumerate(zip(one.path, other.path)):
        if not _may_be_one(ours, theirs, values.items_at(_concrete(one.path[:length], other.path[:length]))):
            return False
    return True


def _concrete(one: Pattern, other: Pattern) -> Path:
    pairs = (theirs if isinstance(ours, Every) else ours for ours, theirs in zip(one, other))
    return tuple(0 if isinstance(segment, Every) else segment for segment in pairs)


def _may_be_one(one: Any, other: Any, items: Items) -> bool:
    if isinstance(one, str) or isinstance(other, str) or one == other:
        return bool(one == other)
    if isinstance(one, Every) or isinstance(other, Every):
        return True
    if isinstance(one, FlagName) or isinstance(other, FlagName):
        return _flag_of(one) == _flag_of(other)
    return _picks(one, other) or _picks(other, one) or _pick_the_same(one, other, items)


def _flag_of(segment: Any) -> str | None:
    item = segment.new_item() if isinstance(segment, (Flag, FlagName, Value)) else None
    return flags.flag_name(item[0] if isinstance(item, list) and item else item)


def _picks(segment: Any, other: Any) -> bool:
    """Say whether the segment would find the item that the other one adds."""
    if not isinstance(segment, (Key, Value, Flag)) or not isinstance(other, (Key, Value, Flag, UnkeyedItem)):
        return False
    item = other.new_item()
    return segment.find(Items(item if isinstance(other, Flag) else [item])) is not None


def _pick_the_same(one: Any, other: Any, items: Items) -> bool:
    document = Document(items.values)
    first, second = (document.follow((segment,))[0] for segment in (one, other))
    return first == second and document.get((one,)) is not ABSENT
