"""Places in an object. A segment is a field's name, a position, a way to pick entries of a list, or a Text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Union

from .blocks import Block
from .flags import Flag, FlagName, ListEntry
from .segments import Key, UnkeyedItem, Value
from .text import Text

ItemSegment = Union[Key, Value, UnkeyedItem, Flag, FlagName, ListEntry, Block]
Segment = Union[str, int, ItemSegment, Text]
Path = tuple[Segment, ...]

ITEM_SEGMENTS = (Key, Value, UnkeyedItem, Flag, FlagName, ListEntry, Block)
# These stand for a run of items, so the value at them is a list.
RUNS = (Flag, FlagName, Block)


def within(path: Path, root: Path) -> bool:
    """Whether `path` is `root` or lies under it."""
    return path[: len(root)] == root


def prefixes(path: Path) -> Iterator[Path]:
    """From the first segment to the whole path."""
    return (path[:length] for length in range(1, len(path) + 1))


def leaves(paths: Iterable[Path]) -> list[Path]:
    """Without the maps and items that only lead to other paths."""
    paths = list(paths)
    parents = {prefix for path in paths for prefix in prefixes(path[:-1])}
    return [path for path in paths if path not in parents]


def without_items(path: Path) -> Path:
    """Return only the names of the fields on the path."""
    return tuple(segment for segment in path if isinstance(segment, str))


def texts_on(path: Path) -> list[Path]:
    """The prefixes that end in a Text, the outermost first."""
    return [path[:length] for length, segment in enumerate(path, 1) if isinstance(segment, Text)]


class PathSet:
    """Paths, to be asked which of them lie around or under another."""

    def __init__(self, paths: Iterable[Path] = ()) -> None:
        self._paths: set[Path] = set()
        self._under: dict[Path, list[Path]] = {}
        for path in paths:
            self.add(path)

    def __bool__(self) -> bool:
        return bool(self._paths)

    def __iter__(self) -> Iterator[Path]:
        return iter(self._paths)

    def __contains__(self, path: Path) -> bool:
        return path in self._paths

    def add(self, path: Path) -> None:
        if path not in self._paths:
            self._paths.add(path)
            for prefix in prefixes(path):
                self._under.setdefault(prefix, []).append(path)

    def under(self, root: Path) -> list[Path]:
        """With `root` itself."""
        return self._under.get(root, [])

    def around(self, path: Path) -> list[Path]:
        """With `path` itself."""
        return [prefix for prefix in prefixes(path) if prefix in self._paths] if self._paths else []

    def overlaps(self, path: Path) -> bool:
        return bool(self.under(path) or self.around(path))
