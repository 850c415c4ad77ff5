"""The ways in which a path picks an item of a list."""

from __future__ import annotations

import functools
import json
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

from .items import Items, Naming
from .values import Object, canonical, is_scalar, same


class Key(NamedTuple):
    """The item that has these fields. Empty text and a missing field are alike, as they are to the server."""

    fields: tuple[tuple[str, Any], ...]

    @classmethod
    def of(cls, item: Object, names: Iterable[str]) -> Key:
        return cls(tuple((name, item.get(name)) for name in sorted(names)))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple([name for name, _value in self.fields])

    def matches(self, items: Items) -> list[int]:
        return items.positions(by_fields(self.names), tuple([_comparable(value) for _name, value in self.fields]))

    def find(self, items: Items) -> int | None:
        return min(self.matches(items), default=None)

    def new_item(self) -> Any:
        return {name: value for name, value in self.fields if value is not None}


class Value(NamedTuple):
    """The item that equals this JSON. Of several `copies` it is the `nth`, and is gone when there are fewer."""

    text: str
    nth: int = 0
    copies: int = 1

    @classmethod
    def of(cls, item: Any) -> Value:
        return cls(canonical(item))

    @classmethod
    def at(cls, items: Items, position: int) -> Value:
        value = cls.of(items.values[position])
        matches = value.matches(items)
        return cls(value.text, matches.index(position), len(matches))

    def matches(self, items: Items) -> list[int]:
        return items.positions(canonical, self.text)

    def find(self, items: Items) -> int | None:
        matches = self.matches(items)
        return matches[self.nth] if len(matches) >= self.copies else None

    def new_item(self) -> Any:
        return json.loads(self.text)


class UnkeyedItem(NamedTuple):
    """An item with no key, known by the part of it that patches leave alone. That `pattern` is JSON.

    It is the `nth` of the items that contain the pattern. When their number is no longer `copies`, nothing tells
    which one is meant, and it is not found. `at` is the position that the task gave, for messages.
    """

    pattern: str
    nth: int
    copies: int
    at: int

    def matches(self, items: Items) -> list[int]:
        pattern = self.new_item()
        scalars = [name for name, value in pattern.items() if is_scalar(value)] if isinstance(pattern, dict) else []
        candidates = Key.of(pattern, scalars).matches(items) if scalars else range(len(items.values))
        return [position for position in candidates if _contains(items.values[position], pattern)]

    def find(self, items: Items) -> int | None:
        matches = self.matches(items)
        return matches[self.nth] if len(matches) == self.copies else None

    def new_item(self) -> Any:
        return json.loads(self.pattern)


@functools.cache
def by_fields(names: tuple[str, ...]) -> Naming:
    def naming(item: Any) -> Hashable:
        return tuple([_comparable(item.get(name)) for name in names]) if isinstance(item, dict) else None

    return naming


def segment_like(model: object, item: Any) -> Key | Value:
    """Name an item in the way that `model` names another."""
    if isinstance(model, Key) and isinstance(item, dict) and all(is_scalar(item.get(name)) for name in model.names):
        return Key.of(item, model.names)
    return Value.of(item)


def _comparable(value: Any) -> Hashable:
    if isinstance(value, str) or value is None:
        return value or None
    return (canonical(value),)


def _contains(value: Any, pattern: Any) -> bool:
    if isinstance(pattern, dict) and isinstance(value, dict):
        return all(name in value and _contains(value[name], part) for name, part in pattern.items())
    if isinstance(pattern, list) and isinstance(value, list):
        return all(any(_contains(item, part) for item in value) for part in pattern)
    return same(value, pattern)
