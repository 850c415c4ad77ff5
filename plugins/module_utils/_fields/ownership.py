"""`managedFields` as a set of paths for each owner."""

from __future__ import annotations

import functools
import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from .paths import Path, PathSet, Segment
from .segments import Key, Value
from .values import Object, canonical

MANAGER_PREFIX = "patchwork/"


class Owner(NamedTuple):
    manager: str
    operation: str
    api_version: str
    subresource: str = ""

    @classmethod
    def of(cls, entry: Object) -> Owner:
        return cls(*(entry.get(name) or "" for name in ("manager", "operation", "apiVersion", "subresource")))

    @property
    def writer(self) -> str:
        """Return a name for the entry that stays when its manager moves to another API version."""
        return " ".join(filter(None, (self.operation, self.subresource, self.manager)))

    @property
    def applies(self) -> bool:
        return self.operation == "Apply" and not self.subresource and not self.patch_name

    @property
    def patch_name(self) -> str | None:
        return self.manager[len(MANAGER_PREFIX) :] if self.manager.startswith(MANAGER_PREFIX) else None


class OwnedField(NamedTuple):
    owner: Owner
    path: Path


class Ownership:
    """The fields of each owner."""

    def __init__(self, fields: Mapping[Owner, Iterable[Path]]) -> None:
        self.fields = {owner: set(paths) for owner, paths in fields.items()}
        self._ever_owned: PathSet | None = None  # shared with other objects, so never changed
        self._added = PathSet()

    def copy(self) -> Ownership:
        return Ownership(self.fields)

    def __contains__(self, field: OwnedField) -> bool:
        return field.path in self.fields.get(field.owner, ())

    def at(self, path: Path) -> list[OwnedField]:
        return [OwnedField(owner, path) for owner, paths in self.fields.items() if path in paths]

    def under(self, root: Path) -> list[OwnedField]:
        """With those of `root` itself."""
        if self._ever_owned is None:
            self._ever_owned = _indexed(frozenset().union(*self.fields.values()))
        paths = dict.fromkeys([*self._ever_owned.under(root), *self._added.under(root)])
        return [field for path in paths for field in self.at(path)]

    def missing_from(self, other: Ownership) -> list[OwnedField]:
        return [
            OwnedField(owner, path)
            for owner, paths in self.fields.items()
            for path in paths.difference(other.fields.get(owner, ()))
        ]

    def remove(self, fields: Iterable[OwnedField]) -> None:
        for owner, path in fields:
            self.fields.get(owner, set()).discard(path)

    def add(self, fields: Iterable[OwnedField]) -> None:
        for owner, path in fields:
            self.fields.setdefault(self._entry_for(owner), set()).add(path)
            self._added.add(path)

    def give_back(self, fields: Iterable[OwnedField]) -> None:
        """Add those that no one has come to own meanwhile."""
        self.add([field for field in fields if not self.at(field.path)])

    def _entry_for(self, owner: Owner) -> Owner:
        """An applier has one entry, whichever API version it used last."""
        if owner.operation != "Apply" or owner in self.fields:
            return owner
        return next((known for known in self.fields if known._replace(api_version=owner.api_version) == owner), owner)


def entries(obj: Object) -> list[Object]:
    return obj["metadata"].get("managedFields") or []


def write_times(obj: Object) -> dict[str, str]:
    """Return when each entry's manager last changed the object, by `Owner.writer`."""
    return {Owner.of(entry).writer: entry["time"] for entry in sorted(entries(obj), key=_time) if entry.get("time")}


def _time(entry: Object) -> str:
    return entry.get("time") or ""


def read(obj: Object, manager: str | None = None) -> dict[Owner, frozenset[Path]]:
    """Everyone's fields, or one manager's."""
    return {
        Owner.of(entry): _field_set(json.dumps(entry.get("fieldsV1") or {}))
        for entry in entries(obj)
        if manager in (None, entry.get("manager"))
    }


def write(ownership: Ownership, obj: Object) -> list[Object]:
    """New `managedFields` for the object. Owners keep their times."""
    times = {Owner.of(entry): {"time": entry["time"]} for entry in entries(obj) if entry.get("time")}
    written = [
        {
            "manager": owner.manager,
            "operation": owner.operation,
            "apiVersion": owner.api_version,
            **({"subresource": owner.subresource} if owner.subresource else {}),
            **times.get(owner, {}),
            "fieldsType": "FieldsV1",
            "fieldsV1": _tree(frozenset(paths)),
        }
        for owner, paths in ownership.fields.items()
        if paths
    ]
    return written or [{}]  # The server reads an empty list as "leave them".


@functools.lru_cache(maxsize=64)
def _field_set(text: str) -> frozenset[Path]:
    """The objects of a fleet mostly have the same fields."""
    return frozenset(_paths(json.loads(text), (), []))


@functools.lru_cache(maxsize=16)
def _indexed(paths: frozenset[Path]) -> PathSet:
    return PathSet(paths)


def _paths(tree: Object, path: Path, found: list[Path]) -> list[Path]:
    for name, children in tree.items():
        if name == ".":
            found.append(path)
        elif children:
            _paths(children, (*path, _segment(name)), found)
        else:
            found.append((*path, _segment(name)))
    return found


@functools.lru_cache(maxsize=4096)
def _segment(name: str) -> Segment:
    prefix, text = name[0], name[2:]
    if prefix == "f":
        return text
    value = json.loads(text)
    return Key.of(value, value) if prefix == "k" else Value.of(value) if prefix == "v" else int(value)


@functools.lru_cache(maxsize=64)
def _tree(paths: frozenset[Path]) -> Object:
    """The result is shared, so it must not be changed."""
    tree: Object = {}
    for path in sorted(paths, key=len, reverse=True):
        node: Any = tree
        for segment in path:
            node = node.setdefault(_name(segment), {})
        if node:
            node["."] = {}
    return tree


def _name(segment: Segment) -> str:
    if isinstance(segment, Key):
        return f"k:{canonical(dict(segment.fields))}"
    if isinstance(segment, Value):
        return f"v:{segment.text}"
    return f"f:{segment}" if isinstance(segment, str) else f"i:{segment}"
