"""Read and write a record's steps. Malformed ones raise ValueError, LookupError, TypeError or re.error."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ..._fields.blocks import Block
from ..._fields.flags import Flag, FlagName, ListEntry
from ..._fields.ownership import OwnedField, Owner
from ..._fields.paths import Path, Segment, within
from ..._fields.placement import Position
from ..._fields.sections import Section
from ..._fields.segments import Key, UnkeyedItem, Value
from ..._fields.text import COMMAS, FORMATS, Text
from ..._fields.values import ABSENT, HIDDEN, Object, canonical, is_scalar
from ..._redact import holds_secret_values, is_secret
from . import parts
from .edits import Correction, Digest, Edit, EnsureEmpty, EnsureItem, RemoveField, Retype, SetField, SideEffect
from .splices import Splices
from .steps import AlreadyThere, Changed, Step

DIGEST_FROM = 1024
_OPS: dict[type[Edit], str] = {
    SetField: "set",
    RemoveField: "remove",
    EnsureEmpty: "ensure",
    EnsureItem: "ensure",
    Retype: "retype",
    SideEffect: "effect",
    Correction: "correction",
}
_KINDS = {op: kind for kind, op in _OPS.items()}


def is_hidden(obj: Object, step: Step) -> bool:
    """Say whether the step has a Secret's value, which no record may hold."""
    if not is_secret(obj):
        return False
    path, values = step.edit.path, (step.edit.value, step.was if isinstance(step, Changed) else ABSENT)
    if path[:-1] == ("metadata", "annotations"):
        return any(value is HIDDEN or holds_secret_values(str(path[-1]), str(value)) for value in values)
    return path[0] in ("data", "stringData") and len(path) > 1


def dump_step(step: Step, obj: Object) -> Object:
    edit, hidden = step.edit, is_hidden(obj, step)
    data: Object = {"op": _OPS[type(edit)], "path": dump_path(edit.path), **_dump_value(step, hidden)}
    if isinstance(step, Changed):
        data.update(_dump_was(step, hidden))
        if step.existing_depth < len(edit.path) - 1:
            data["existed"] = step.existing_depth
        if step.position:
            neighbours = tuple(filter(None, (step.position.after, step.position.before)))
            data["position"] = [step.position.at, *dump_path(neighbours)]
            data.update({} if step.position.namesakes is None else {"namesakes": step.position.namesakes})
    is_prefix = within(edit.path, edit.atomic)
    return {
        **data,
        **without_empty(
            secret=hidden,
            found=isinstance(step, AlreadyThere),
            entryOf=len(edit.atomic) if is_prefix else 0,
            ownedAs=[] if is_prefix else dump_path(edit.atomic),
            revive=isinstance(edit, RemoveField) and edit.recreate_parent,
            introduced=isinstance(edit, EnsureItem) and edit.introduced,
            inherited=edit.inherited,
            first=edit.is_first,
            owners=dump_owners(step.taken_from if isinstance(step, Changed) else step.shared_with),
        ),
    }


def _dump_value(step: Step, hidden: bool) -> Object:
    edit = step.edit
    if edit.value is ABSENT or isinstance(edit, EnsureItem):
        return {}
    if hidden:
        return {"value": None}
    if isinstance(edit.value, Digest):
        return {"sha256": edit.value.sha256, **without_empty(parts=sorted(edit.value.own_parts))}
    if len(canonical(edit.value)) < DIGEST_FROM:
        return {"value": edit.value}
    own = parts.own_parts(edit.value, step.was) if isinstance(step, Changed) and isinstance(edit, SetField) else ()
    return {"sha256": Digest.of(edit.value).sha256, **without_empty(parts=sorted(own))}


def _dump_was(step: Changed, hidden: bool) -> Object:
    was, value = step.was, step.edit.value
    if was is ABSENT or hidden:
        return {} if was is ABSENT else {"was": None}
    is_long_text = isinstance(was, str) and isinstance(value, str) and len(was) >= DIGEST_FROM
    if is_long_text and isinstance(step.edit, Correction):
        was = Splices.between(value, was)
    return {"splices": was.parts} if isinstance(was, Splices) else {"was": was}


def read_step(data: Object) -> Step:
    edit, owners = _read_edit(data), read_owners(data.get("owners", []))
    edit = replace(edit, is_first=True) if data.get("first") else edit
    if data.get("found"):
        return AlreadyThere(edit, owners)
    position = _read_position(data) if "position" in data else None
    existing_depth = _count(data.get("existed", len(edit.path) - 1), below=len(edit.path))
    was = _read_splices(data["splices"]) if "splices" in data else _read_value(data, "was")
    return Changed(edit, was, existing_depth, position, owners)


def _read_position(data: Object) -> Position:
    index, *neighbours = data["position"]
    after, before = [*map(_read_neighbour, neighbours), None, None][:2]
    return Position(_count(index), after, before, _count(data["namesakes"]) if "namesakes" in data else None)


def _read_neighbour(data: Any) -> Key | Value:
    if not isinstance(segment := _read_segment(data), (Key, Value)):
        raise ValueError
    return segment


def _read_edit(data: Object) -> Edit:
    kind, path = _KINDS[data["op"]], read_path(data["path"])
    own = frozenset(typed(part, str) for part in data.get("parts", ()))
    value = Digest(typed(data["sha256"], str), own) if "sha256" in data else _read_value(data, "value")
    atomic = read_path(data["ownedAs"]) if "ownedAs" in data else path[: _count(data.get("entryOf", 0), len(path))]
    inherited = bool(data.get("inherited"))
    if kind is RemoveField:
        return RemoveField(path, value, atomic, inherited, recreate_parent=bool(data.get("revive")))
    if kind is EnsureItem and not isinstance(path[-1], str):
        return EnsureItem(path, ABSENT, atomic, inherited, introduced=bool(data.get("introduced")))
    if kind in (EnsureItem, Retype) and value not in ({}, [], ""):
        raise ValueError
    return (EnsureEmpty if kind is EnsureItem else kind)(path, value, atomic, inherited)


def _read_value(data: Object, name: str) -> Any:
    return HIDDEN if name in data and data.get("secret") else data.get(name, ABSENT)


def _read_splices(data: Any) -> Splices:
    return Splices(tuple((_count(start), _count(stop), typed(text, str)) for start, stop, text in data))


def dump_path(path: Path) -> list[Any]:
    return list(map(_dump_segment, path))


def _dump_segment(segment: Segment) -> Any:
    if isinstance(segment, Key):
        return dict(segment.fields)
    if isinstance(segment, Value):
        return [segment.new_item()] if segment.copies == 1 else ["copy", segment.new_item(), *segment[1:]]
    if isinstance(segment, UnkeyedItem):
        return ["like", segment.new_item(), *segment[1:]]
    if isinstance(segment, Flag):
        return ["flag", *segment.words]
    if isinstance(segment, FlagName):
        return ["flagName", *segment]
    if isinstance(segment, ListEntry):
        return ["listEntry", segment.key]
    if isinstance(segment, Block):
        return ["block", *(segment[:5] if segment.within is None else segment)]
    return ["text", segment.format] if isinstance(segment, Text) else segment


def read_path(data: Any) -> Path:
    typed(typed(data, list)[0], str)
    return tuple(map(_read_segment, data))


def _read_segment(data: Any) -> Segment:
    if isinstance(data, str):
        return data
    if isinstance(data, dict) and all(map(is_scalar, data.values())):
        return Key.of(data, data)
    if not isinstance(data, list):
        return _count(data)
    if len(data) == 1:
        return Value.of(data[0])
    tag, *rest = data
    if tag == "copy":
        item, nth, copies = rest
        return Value(canonical(item), _count(nth, below=_count(copies)), copies)
    if tag == "like":
        pattern, nth, copies, at = rest
        return UnkeyedItem(canonical(pattern), _count(nth, below=_count(copies)), copies, _count(at))
    if tag == "flag":
        return Flag(tuple(typed(word, str) for word in rest))
    if tag == "flagName":
        name, nth = rest
        return FlagName(typed(name, str), _count(nth))
    if tag == "listEntry":
        return ListEntry(typed(rest[0], str))
    if tag == "block":
        return _read_block(*rest)
    if tag == "text" and rest[0] in (*FORMATS, COMMAS):
        return Text(rest[0])
    raise ValueError


def _read_block(
    lines: Any, after: Any, replaces: Any, nth: Any, copies: Any, around: Any = None, before: Any = None
) -> Block:
    if not "".join(typed(lines, list)).strip():
        raise ValueError
    after, before = (None if line is None else typed(line, str) for line in (after, before))
    sections = None if around is None else tuple(_read_section(*section) for section in around)
    expression = replaces and re.compile(replaces).pattern
    return Block(tuple(lines), after, expression, _count(nth, _count(copies)), copies, sections, before)


def _read_section(opener: Any, marks: Any, nth: Any, copies: Any) -> Section:
    return Section(typed(opener, str), tuple(typed(mark, str) for mark in marks), _count(nth, _count(copies)), copies)


def dump_owners(fields: Iterable[OwnedField]) -> list[Object]:
    grouped: dict[Owner, list[Any]] = {}
    for owner, path in fields:
        grouped.setdefault(owner, []).append(dump_path(path))
    return [
        {
            "manager": owner.manager,
            "operation": owner.operation,
            "apiVersion": owner.api_version,
            **without_empty(subresource=owner.subresource),
            "paths": sorted(paths, key=canonical),
        }
        for owner, paths in sorted(grouped.items())
    ]


def read_owners(data: Any) -> tuple[OwnedField, ...]:
    fields = [OwnedField(Owner.of(entry), read_path(path)) for entry in typed(data, list) for path in entry["paths"]]
    for owner in {field.owner for field in fields}:
        # The server ignores all of a managedFields that has one bad entry.
        if owner.operation not in ("Apply", "Update") or not owner.api_version or set(map(type, owner)) != {str}:
            raise ValueError
    return tuple(fields)


def without_empty(**values: Any) -> Object:
    return {name: value for name, value in values.items() if value}


def typed(value: Any, kind: type) -> Any:
    if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
        raise TypeError
    return value


def _count(value: Any, below: float = float("inf")) -> int:
    if not 0 <= typed(value, int) < below:
        raise ValueError
    return int(value)
