"""RFC 6901 pointers. A list segment may also be `name=app`, `port=53,protocol=TCP`, `=value`, `flag=--v` or `*`."""

from __future__ import annotations

import functools
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._errors import PatchworkError
from .document import Document
from .flags import Flag, FlagName, ListEntry, flag_name, is_flag, key_of
from .items import Items, Naming
from .paths import Path, Segment
from .rendering import spelled
from .text import COMMAS, Text
from .values import ABSENT, canonical

EVERY, EVERY_NAME, _FLAG = "*", "name=*", "flag="
CONTAINER_LISTS = ("containers", "initContainers")


@dataclass(frozen=True)
class Pointer:
    text: str
    tokens: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Pointer:
        if not text.startswith("/"):
            problem = "Start it with /, and put / between its parts, as in /metadata/labels/team"
        elif re.search(r"~(?![01])", text):
            problem = "Write ~ as ~0, and a / inside a name as ~1"
        elif "" in text.split("/")[1:]:
            problem = "It has an empty part: remove the extra /"
        else:
            return cls(text, tuple(token.replace("~1", "/").replace("~0", "~") for token in text.split("/")[1:]))
        raise PatchworkError(f"{text!r} is not a pointer. {problem}.")

    @property
    def has_wildcard(self) -> bool:
        return EVERY in self.tokens or EVERY_NAME in self.tokens

    def leads_to(self, other: Pointer) -> bool:
        """Whether the other one can name something inside what this one names."""
        pairs = zip(self.tokens, other.tokens)
        return len(self.tokens) < len(other.tokens) and all(len({*pair} - {EVERY, EVERY_NAME}) < 2 for pair in pairs)

    def locate_all(self, document: Document, texts: Mapping[Path, Text] | None = None) -> list[Path]:
        """The places in the document, with list items by position. It goes through the strings in `texts`."""
        found: list[Path] = [()]
        for token in self.tokens:
            found = [
                (*path, segment)
                for path in (_opened(document, path, texts or {}) for path in found)
                for segment in self._segments(document, path, token)
                if document.get((*path, segment)) is not ABSENT
            ]
        return found

    def _segments(self, document: Document, path: Path, token: str) -> Sequence[Segment]:
        value = document.get(path)
        if not isinstance(value, list):
            return [token]
        items = document.items(value)
        if path[-1:] == (Text(COMMAS),):
            return [self._list_entry(items, token)]
        if token == EVERY or (token == EVERY_NAME and is_container_list(path)):
            return range(len(value))
        if token.startswith(_FLAG) and all(isinstance(word, str) for word in value):
            return self._flag_entries(items, token.removeprefix(_FLAG))
        return [] if (segment := self._item(items, token)) is None else [segment]

    def _list_entry(self, items: Items, key: str) -> ListEntry:
        if key_of(key) != key or key == EVERY:
            raise PatchworkError(f"In {self.text}, {key!r} is not an entry's key. Write what stands before its =.")
        if len(ListEntry(key).matches(items)) > 1:
            raise PatchworkError(f"In {self.text}, the flag has {key} twice. Replace its value, without list_flags.")
        return ListEntry(key)

    def _flag_entries(self, items: Items, name: str) -> list[FlagName]:
        if flag_name(name) != name:
            raise PatchworkError(
                f"In {self.text}, {name!r} is not a flag's name. Write it with its dashes and no value, as flag=--v."
            )
        return [FlagName(name, nth) for nth in range(len(FlagName(name).starts(items)))]

    def _item(self, items: Items, token: str) -> Segment | None:
        if is_position(token):
            return int(token)
        if token.startswith("="):
            found = items.positions(spelled, token[1:])
            if not found and is_flag((words := token[1:].split(" ", 1))[0]):
                return Flag(tuple(words))
        elif wanted := selector(token):
            found = items.positions(_by_texts(tuple(wanted)), tuple(wanted.values()))
        else:
            raise PatchworkError(
                f"In {self.text}, {token!r} does not pick an item of a list. Write name={token}, =value or a position."
            )
        if len(found) > 1:
            are_equal = len({canonical(items.values[position]) for position in found}) == 1
            positions = " or ".join(map(str, found))
            advice = "Write" if are_equal else "Name more fields, so that one matches, or write"
            raise PatchworkError(
                f"In {self.text}, {token} matches {len(found)} items. {advice} its position instead: {positions}."
            )
        return found[0] if found else None


def _opened(document: Document, path: Path, texts: Mapping[Path, Text]) -> Path:
    if path in texts:
        path = (*path, texts[path])
        document.check_texts(path)
    return path


def is_container_list(path: Path) -> bool:
    return bool(path) and path[-1] in CONTAINER_LISTS


def is_image(path: Path) -> bool:
    return path[-1:] == ("image",) and is_container_list(path[:-2])


def is_position(token: str) -> bool:
    return bool(re.fullmatch(r"0|[1-9][0-9]{0,8}", token))


def selector(token: str) -> dict[str, str]:
    """The fields of a `name=app` segment. Empty for any other."""
    if not re.match(r"[\w.-]+=", token):
        return {}
    return dict(pair.split("=", 1) for pair in re.split(r",(?=[\w.-]+=)", token))


@functools.cache
def _by_texts(names: tuple[str, ...]) -> Naming:
    def naming(item: Any) -> Hashable:
        return tuple(spelled(item.get(name)) for name in names) if isinstance(item, dict) else None

    return naming
