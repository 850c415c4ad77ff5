"""Find what the server did along with a patch, in steps as small as they can be named."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from ..._fields.document import get
from ..._fields.paths import Path, PathSet, leaves
from ..._fields.segments import Key, Value
from ..._fields.values import ABSENT, is_scalar, same
from ..model.edits import Edit, SideEffect
from . import compare


def side_effects(planned: Any, stored: Any, edits: list[Edit], owned: Iterable[Path]) -> list[SideEffect]:
    """Return the side effects. `owned` has the paths in `managedFields`, which show keys and atomic values."""
    if same(planned, stored):
        return []
    return list(_Finder(edits, list(owned)).between((), planned, stored))


class _Finder:
    def __init__(self, edits: list[Edit], owned: list[Path]) -> None:
        self._atomic = PathSet([*leaves(owned), *(edit.atomic for edit in edits if edit.atomic)])
        self._keys = {
            path[:length]: segment.names
            for path in (*owned, *(edit.path for edit in edits))
            for length, segment in enumerate(path)
            if isinstance(segment, Key)
        }

    def between(self, path: Path, planned: Any, stored: Any) -> Iterator[SideEffect]:
        if same(planned, stored):
            return
        if compare.are_maps(planned, stored):
            for name in compare.field_names(planned, stored):
                yield from self.between((*path, name), get(planned, (name,)), get(stored, (name,)))
            if stored is ABSENT:
                yield self._effect(path, ABSENT)
        elif isinstance(stored, list) and (isinstance(planned, list) or (planned is ABSENT and stored)):
            yield from self._items(path, planned if isinstance(planned, list) else [], stored)
        else:
            yield self._effect(path, stored)

    def _items(self, path: Path, planned: list[Any], stored: list[Any]) -> Iterator[SideEffect]:
        for keys in (self._keys.get(path, ("name",)), ()):
            old, new = _by_segment(planned, keys), _by_segment(stored, keys)
            if len(old) == len(planned) and len(new) == len(stored):
                break
        else:
            yield self._effect(path, stored)
            return
        for segment in {**old, **new}:
            if segment in old and segment in new:
                yield from self.between((*path, segment), old[segment], new[segment])
            else:
                yield self._effect((*path, segment), new.get(segment, ABSENT))

    def _effect(self, path: Path, value: Any) -> SideEffect:
        return SideEffect(path, value, atomic=next(iter(self._atomic.around(path[:-1])), ()))


def _by_segment(items: list[Any], keys: tuple[str, ...]) -> dict[Key | Value, Any]:
    """Index the items. The result is shorter than `items` if the keys do not tell them all apart."""
    if not keys:
        return {Value.of(item): item for item in items}
    return {
        Key.of(item, keys): item
        for item in items
        if isinstance(item, dict) and any(map(item.get, keys)) and all(is_scalar(item.get(key)) for key in keys)
    }
