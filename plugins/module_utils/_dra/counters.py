"""Shared counters: what allocated partitions leave, and how many others fit into that together."""

from __future__ import annotations

import collections
import functools
import itertools
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from .model import Device, ResourceSlice
from .pools import Pool

# A counter is (scope, counter set, name).
Key = tuple[str, str, str]
Need = Mapping[Key, int]
_Vector = tuple[int, ...]
# Compatibility groups by (scope, counter set). All devices that are allocated on a set must have one in common.
_Groups = Mapping[tuple[str, str], frozenset[str]]
# Devices without groups go only with each other, as if they had a group of their own.
_UNGROUPED = frozenset([""])

# Packing is NP-hard. Real partition layouts finish in a small part of this many additions and comparisons.
_SEARCH_BUDGET = 2_000_000
_MOST_GROUP_CHOICES = 256


class Together(NamedTuple):
    """This many devices can be allocated at once. Unless it `is_the_most`, the search has reached its bound."""

    devices: int
    is_the_most: bool = True

    @classmethod
    def sum(cls, parts: Sequence[Together]) -> Together:
        return cls(sum(part.devices for part in parts), all(part.is_the_most for part in parts))


class InvalidCounters(Exception):
    """The pool declares a counter set twice, or a device draws on a counter that it does not declare."""


class Counters:
    """The counters of one pool, less what its allocated devices use."""

    def __init__(self, pool: Pool, allocated: Collection[str]) -> None:
        # Up to 1.34 a counter set belongs to the slice that holds its devices.
        # Later it stands in a slice without devices, and serves the whole pool.
        _refuse_repeated_sets(pool)
        self._left = {
            (part.name if part.devices else "", *counter): amount
            for part in pool.slices
            for counter, amount in (part.counters or {}).items()
        }
        self._needs = {device.name: self._need(part, device) for part, device in pool.devices() if device.consumes}
        for name in self._needs:
            if name in allocated:
                self._charge(name, 1)
        self._overdrawn = {
            key[0] for key, amount in self._left.items() if amount < 0 and pool.slices[0].overdraft_blocks_all
        }
        self._groups = self._read_groups(pool) if self._needs else {}
        self._allocated = [name for name in self._groups if name in allocated]

    def _read_groups(self, pool: Pool) -> dict[str, _Groups]:
        if not any(device.groups for _part, device in pool.devices()):
            return {}
        return {
            device.name: {key[:2]: (device.groups or {}).get(key[1], _UNGROUPED) for key in self._needs[device.name]}
            for _part, device in pool.devices()
            if device.consumes
        }

    def _need(self, part: ResourceSlice, device: Device) -> Need:
        need = {}
        for counter, amount in (device.consumes or {}).items():
            key = next((key for key in ((part.name, *counter), ("", *counter)) if key in self._left), None)
            if key is None:
                raise InvalidCounters(
                    f"the device {device.name} consumes {'/'.join(counter)}, a counter that the pool does not declare"
                )
            need[key] = amount
        return need

    def fits(self, name: str, beside: Sequence[str] = ()) -> bool:
        """Whether this device can be allocated, after those `beside` it."""
        return name not in self._needs or not (self.short_of(name, beside) or self.clashes_on(name, beside))

    def allocate(self, name: str) -> None:
        self._charge(name, 1)
        if name in self._groups:
            self._allocated.append(name)

    def release(self, name: str) -> None:
        self._charge(name, -1)
        if name in self._groups:
            self._allocated.remove(name)

    def _charge(self, name: str, sign: int) -> None:
        for key, amount in self._needs[name].items():
            self._left[key] -= sign * amount

    def sets_of(self, name: str) -> set[tuple[str, str]]:
        """Return the counter sets that this device draws on, each with its scope."""
        return {key[:2] for key in self._needs.get(name, ())}

    def demand(self, name: str) -> Hashable:
        """Equal for devices that can stand in for each other."""
        return frozenset(self._needs[name].items()), frozenset(self._groups.get(name, {}).items())

    def short_of(self, name: str, beside: Sequence[str] = ()) -> Key | None:
        """The first counter of which too little is left for this device."""
        for key, amount in self._needs[name].items():
            spent = sum(self._needs[other].get(key, 0) for other in beside) if beside else 0
            if amount + spent > self._left[key] or key[0] in self._overdrawn:
                return key
        return None

    def clashes_on(self, name: str, beside: Sequence[str] = ()) -> str | None:
        """The first counter set on which this device shares no compatibility group with those that are there."""
        for counter_set in self._groups.get(name, ()):
            if not self._common_groups(counter_set, [name, *beside]):
                return counter_set[1]
        return None

    def _common_groups(self, counter_set: tuple[str, str], names: Sequence[str]) -> frozenset[str]:
        of_devices = (self._groups[name] for name in (*names, *self._allocated))
        return frozenset.intersection(*(groups[counter_set] for groups in of_devices if counter_set in groups))

    def together(self, names: Iterable[str]) -> Together:
        """Return how many of these devices can be allocated at once."""
        names = list(names)
        partitions = [name for name in names if name in self._needs]
        whole = Together(len(names) - len(partitions))
        if not self._groups:
            return Together.sum([whole, self._most(partitions)])
        return Together.sum(
            [whole, *map(self._most_in_one_group, _rivals({it: self._groups[it] for it in partitions}))]
        )

    def _most_in_one_group(self, rivals: list[str]) -> Together:
        choices = self._compatible_choices(rivals)
        tried = list(map(self._most, itertools.islice(choices, _MOST_GROUP_CHOICES)))
        is_the_most = next(choices, None) is None and all(each.is_the_most for each in tried)
        return Together(max((each.devices for each in tried), default=0), is_the_most)

    def _compatible_choices(self, names: list[str]) -> Iterator[list[str]]:
        """For each way to give every counter set one compatibility group, the devices that agree with it."""
        possible: dict[tuple[str, str], set[str]] = collections.defaultdict(set)
        for name in names:
            for counter_set in self._groups[name]:
                possible[counter_set] |= self._common_groups(counter_set, [name])
        for choice in itertools.product(*map(sorted, possible.values())):
            chosen = dict(zip(possible, choice))
            yield [name for name in names if all(chosen[key] in groups for key, groups in self._groups[name].items())]

    def _most(self, names: list[str]) -> Together:
        parts = []
        for rivals in _rivals({name: self._needs[name] for name in names}):
            keys = sorted({key for name in rivals for key in self._needs[name]})
            vectors = sorted(tuple(self._needs[name].get(key, 0) for key in keys) for name in rivals)
            parts.append(_pack(tuple(vectors), tuple(self._left[key] for key in keys)))
        return Together.sum(parts)


def _refuse_repeated_sets(pool: Pool) -> None:
    declared: set[str] = set()
    for part in pool.slices:
        if part.counters and not part.devices:
            names = {counter_set for counter_set, _counter in part.counters}
            if repeated := names & declared:
                raise InvalidCounters(f"the counter set {min(repeated)} is declared more than once")
            declared |= names


def _rivals(uses: Mapping[str, Collection[object]]) -> list[list[str]]:
    """Split devices into groups that use nothing in common, which is usually one group a physical device."""
    groups: list[tuple[set[object], list[str]]] = []
    for name, used in uses.items():
        keys, members, apart = set(used), [name], []
        for group in groups:
            if group[0].isdisjoint(used):
                apart.append(group)
            else:
                keys |= group[0]
                members += group[1]
        groups = [*apart, (keys, members)]
    return [members for _keys, members in groups]


# A fleet repeats a few layouts thousands of times.
@functools.lru_cache(maxsize=1024)
def _pack(needs: tuple[_Vector, ...], left: _Vector) -> Together:
    """Search by branch and bound, with the smallest need first."""
    by_size = sorted(needs, key=lambda need: sum(amount / room for amount, room in zip(need, left) if room > 0))
    best, budget = 0, _SEARCH_BUDGET
    stack = [(0, left, _fitting(by_size, left))]
    while stack:
        taken, room, candidates = stack.pop()
        if taken < best:  # The first descent is the greedy answer, and always runs to its end.
            budget -= len(candidates) * len(room)
            if budget < 0:
                return Together(best, is_the_most=False)
            if not candidates or taken + _at_most(candidates, room) <= best:
                continue
        best = max(best, taken)
        if candidates:
            first, *rest = candidates
            after = tuple(have - amount for have, amount in zip(room, first))
            stack.append((taken, room, [need for need in rest if need != first]))
            stack.append((taken + 1, after, _fitting(rest, after)))
    return Together(best)


def _fitting(needs: list[_Vector], room: _Vector) -> list[_Vector]:
    return [need for need in needs if all(amount <= have for amount, have in zip(need, room))]


def _at_most(needs: list[_Vector], room: _Vector) -> int:
    """How many would fit if only the tightest counter mattered."""
    bound = len(needs)
    for amounts, have in zip(zip(*needs), room):
        used = 0
        for count, amount in enumerate(sorted(amounts)):
            used += amount
            if used > have:
                bound = min(bound, count)
                break
    return bound
