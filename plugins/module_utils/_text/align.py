"""Match a collection's entries with those of the value that it should have, in linear time."""

from __future__ import annotations

import json
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any, NamedTuple, Union

from .nodes import MERGE_KEY, Entry, TextNode
from .values import same


class Keep(NamedTuple):
    """The entry at `position` stays, and holds `value`, which may be a new one."""

    position: int
    value: Any


class Delete(NamedTuple):
    position: int


class Insert(NamedTuple):
    key: str | None
    value: Any


Step = Union[Keep, Delete, Insert]


def align(node: TextNode, wanted: Any) -> list[Step]:
    """One step for each old and each new entry, in the text's order."""
    return _align_map(node, wanted) if isinstance(wanted, dict) else _align_list(node.value, wanted)


def _align_map(node: TextNode, wanted: dict[str, Any]) -> list[Step]:
    names = _names(node.entries)
    written = set(names)
    inserts_after: dict[str | None, list[Step]] = defaultdict(list)
    previous = None
    for key, value in wanted.items():
        if key in written:
            previous = key
        elif key in node.value:
            previous = MERGE_KEY
        else:
            inserts_after[previous].append(Insert(key, value))
    steps = inserts_after[None]
    for position, name in enumerate(names):
        if name in wanted:
            steps += [Keep(position, wanted[name]), *inserts_after[name]]
        elif name in node.value:
            steps.append(Delete(position))
        else:
            steps += [Keep(position, node.entries[position].node.value), *inserts_after[MERGE_KEY]]
    return steps


def _names(entries: Sequence[Entry]) -> list[str]:
    return [entry.key.value for entry in entries if entry.key]


def _align_list(old: list[Any], new: list[Any]) -> list[Step]:
    shorter = min(len(old), len(new))
    head = tail = 0
    while head < shorter and same(old[head], new[head]):
        head += 1
    while head + tail < shorter and same(old[-1 - tail], new[-1 - tail]):
        tail += 1
    return [
        *(Keep(position, old[position]) for position in range(head)),
        *_align_middle(_Items(old[head : len(old) - tail]), _Items(new[head : len(new) - tail]), head),
        *(Keep(position, old[position]) for position in range(len(old) - tail, len(old))),
    ]


class _Items:
    """The items of a list that are still to be matched."""

    def __init__(self, values: list[Any]) -> None:
        self.values = deque(values)
        self.taken = 0
        self._prints = [json.dumps(value, sort_keys=True) for value in values]
        self._places: dict[str, deque[int]] = defaultdict(deque)
        for place, fingerprint in enumerate(self._prints):
            self._places[fingerprint].append(place)

    def take(self) -> Any:
        self._places[self._prints[self.taken]].popleft()
        self.taken += 1
        return self.values.popleft()

    def distance_to_next_of(self, other: _Items) -> float:
        places = self._places[other._prints[other.taken]]
        return places[0] - self.taken if places else float("inf")


def _align_middle(old: _Items, new: _Items, offset: int) -> list[Step]:
    steps: list[Step] = []
    while old.values or new.values:
        position = offset + old.taken
        if not new.values or (old.values and _is_extra(old, new)):
            old.take()
            steps.append(Delete(position))
        elif not old.values or _is_extra(new, old):
            steps.append(Insert(None, new.take()))
        else:
            old.take()
            steps.append(Keep(position, new.take()))
    return steps


def _is_extra(items: _Items, others: _Items) -> bool:
    """Whether the next of `items` has no counterpart, because the next of `others` belongs to a later one."""
    here, there = items.distance_to_next_of(others), others.distance_to_next_of(items)
    if here != there or here == 0:
        return here < there
    if len(items.values) <= len(others.values):
        return False
    return _shared_fields(items.values[1], others.values[0]) > _shared_fields(items.values[0], others.values[0])


def _shared_fields(one: Any, other: Any) -> int:
    if not (isinstance(one, dict) and isinstance(other, dict)):
        return 0
    return sum(same(one[key], other[key]) for key in one.keys() & other.keys())
