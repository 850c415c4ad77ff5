"""Read and change an object by path."""

from __future__ import annotations

from typing import Any, NamedTuple, Union

from .._errors import PatchworkError
from .._text.errors import TextError
from .items import Items
from .paths import RUNS, Path, Segment, within
from .rendering import render
from .text import Text
from .values import ABSENT, UNREADABLE

Place = Union[str, int, slice, Text]


class _OpenText(NamedTuple):
    """This holds what a text says, with the changes that are not written into its string yet."""

    path: Path
    places: list[Place]
    content: Document


class Document:
    """A change makes a new `root` that shares the rest with the old one, so no value that was read ever changes.

    Consecutive changes inside one YAML or JSON text are written into it together, when anything else is asked for.
    """

    def __init__(self, root: Any, lists: dict[int, Items] | None = None) -> None:
        self._root, self._lists = root, {} if lists is None else lists
        self._open: _OpenText | None = None

    @property
    def root(self) -> Any:
        if self._open:
            self.write_texts()
        return self._root

    def write_texts(self) -> None:
        if text := self._open:
            self._open = None
            self._root = self._changed(self._root, text.path, 0, text.content.root)

    def copy(self) -> Document:
        return Document(self.root)

    def items(self, values: Any) -> Items:
        """The index of one of the document's lists. Anything else has no items."""
        if not isinstance(values, list):
            return Items([])
        if id(values) not in self._lists:
            self._lists[id(values)] = Items(values)
        return self._lists[id(values)]

    def items_at(self, path: Path) -> Items:
        return self.items(self.get(path))

    def find(self, container: Any, segment: Segment) -> Any:
        """The Place that a segment stands for in a container, or None."""
        if isinstance(segment, str):
            return segment if isinstance(container, dict) and segment in container else None
        if isinstance(segment, Text):
            return segment if isinstance(container, segment.holder) and segment.read(container) is not ABSENT else None
        if not isinstance(container, list):
            return None
        if isinstance(segment, int):
            return segment if segment < len(container) else None
        return segment.find(self.items(container))

    def follow(self, path: Path) -> tuple[list[Any], Any]:
        """The Place of each segment as far as the path exists, and the last value on the way."""
        if self._open and within(path, self._open.path):
            inside, value = self._open.content.follow(path[len(self._open.path) :])
            return [*self._open.places, *inside], value
        places, value = [], self.root
        for segment in path:
            # The first branch only saves a call: this is the hottest loop of a large task.
            if isinstance(segment, str) and isinstance(value, dict) and segment in value:
                place, value = segment, value[segment]
            elif (place := self.find(value, segment)) is not None:
                value = child_at(value, place)
            else:
                break
            places.append(place)
        return places, value

    def get(self, path: Path) -> Any:
        places, value = self.follow(path)
        return value if len(places) == len(path) or value is UNREADABLE else ABSENT

    def has(self, path: Path) -> bool:
        return bool(self._open and within(self._open.path, path)) or self.get(path) is not ABSENT

    def by_position(self, path: Path) -> Path:
        """Return the path with items by position as far as they exist, since one item can be named in several ways."""
        places = [place.start if isinstance(place, slice) else place for place in self.follow(path)[0]]
        return (*places, *path[len(places) :])

    def depth(self, path: Path) -> int:
        """How many segments of the path exist."""
        return len(self.follow(path)[0])

    def blocked_at(self, path: Path) -> int | None:
        """The depth of a value that is not the map, list or string that the rest of the path needs."""
        places, value = self.follow(path)
        if len(places) == len(path) or isinstance(value, container_for(path[len(places)])):
            return None
        return len(places)

    def can_hold(self, path: Path) -> bool:
        """Whether a value can be put there without making up a list item around it, or changing a value's type."""
        missing_parents = path[self.depth(path) : -1]
        return self.blocked_at(path) is None and all(isinstance(segment, (str, Text)) for segment in missing_parents)

    def check_texts(self, path: Path) -> None:
        """Raise if the path goes through a text that does not parse."""
        places, value = self.follow(path)
        if value is UNREADABLE:
            string = path[: len(places) - 1]
            raise PatchworkError(f"{render(string)} {places[-1].problem(self.get(string))}")

    def set(self, path: Path, value: Any) -> None:
        """Set a place, with its parents, or with ABSENT delete it. A new list item goes last."""
        if self._open and within(self._open.path, path):
            self._open = None  # The text is replaced whole.
        if text := self._opened(path):
            text.content.set(path[len(text.path) :], value)
        else:
            self._root = self._changed(self.root, path, 0, value)

    def _opened(self, path: Path) -> _OpenText | None:
        """Return the YAML or JSON text that the path leads into, if it has content."""
        if self._open and within(path, self._open.path):
            return self._open
        length = next((at for at, segment in enumerate(path[:-1], 1) if isinstance(segment, Text)), 0)
        if length and getattr(path[length - 1], "is_nested", False):
            places, content = self.follow(path[:length])
            if len(places) == length and isinstance(content, (dict, list)):
                self._open = _OpenText(path[:length], places, Document(content, self._lists))
                return self._open
        return None

    def insert(self, path: Path, index: int, value: Any) -> None:
        """Add the list item that `path` names, at this index."""
        text = self._opened(path)
        items = self._spliced(self.get(path[:-1]), slice(index, index), path[-1], value)
        holder, start = (text.content, len(text.path)) if text else (self, 0)
        holder.set(path[start:-1], items)

    def _changed(self, container: Any, path: Path, depth: int, value: Any) -> Any:
        if depth == len(path):
            return value
        segment, place = path[depth], self.find(container, path[depth])
        if place is not None:
            child = self._changed(child_at(container, place), path, depth + 1, value)
        elif value is ABSENT or isinstance(segment, int):
            return container
        else:
            new = ABSENT if isinstance(segment, (str, Text)) else segment.new_item()
            child = self._changed(new, path, depth + 1, value)
        if isinstance(segment, Text):
            try:
                return segment.write(container if isinstance(container, segment.holder) else "", child)
            except TextError as error:
                raise PatchworkError(f"{render(path[:depth])} {error}") from None
        if not isinstance(segment, str):
            end = len(self.items(container).values)
            return self._spliced(container, slice(end, end) if place is None else span(place), segment, child)
        changed = {**(container if isinstance(container, dict) else {}), segment: child}
        if child is ABSENT:
            del changed[segment]
        return changed

    def _spliced(self, values: Any, place: slice, segment: Segment, value: Any) -> list[Any]:
        items = self.items(values)
        self._lists.pop(id(values), None)
        items.splice(
            place.start, place.stop, [] if value is ABSENT else value if isinstance(segment, RUNS) else [value]
        )
        self._lists[id(items.values)] = items
        return items.values


def child_at(container: Any, place: Place) -> Any:
    return place.read(container) if isinstance(place, Text) else container[place]


def container_for(segment: Segment) -> type:
    return dict if isinstance(segment, str) else segment.holder if isinstance(segment, Text) else list


def span(place: int | slice) -> slice:
    return place if isinstance(place, slice) else slice(place, place + 1)


def get(root: Any, path: Path) -> Any:
    return Document(root).get(path)
