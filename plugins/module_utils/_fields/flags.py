"""Command lines. An entry is a flag with its value, written `--a=b` or `--a b`, or else a single word."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .items import Items
from .values import canonical

END_OF_FLAGS = "--"
SWITCH_VALUES = ("true", "false")
_FLAG = re.compile(r"--?[^\W\d][^\s=]*(=|$)")


def is_flag(word: Any) -> bool:
    return isinstance(word, str) and bool(_FLAG.match(word))


def is_command_line(words: Sequence[Any]) -> bool:
    return all(isinstance(word, str) for word in words) and any(map(is_flag, words))


def flag_name(word: Any) -> str | None:
    return word.partition("=")[0] if is_flag(word) else None


def is_switch(entry: Sequence[str]) -> bool:
    """Say whether an entry gives true or false, which Go's flag packages take only after an equals sign."""
    return "=".join(entry).partition("=")[2].lower() in SWITCH_VALUES


def overriding(name: str, words: Sequence[Any], position: int) -> str | None:
    """Return a later flag that wins over the one at this position. To Go, one dash and two are the same."""
    later = itertools.takewhile(lambda word: word != END_OF_FLAGS, words[position + 1 :])
    return next((other for other in map(flag_name, later) if other and other.lstrip("-") == name.lstrip("-")), None)


def is_value(words: Sequence[Any], position: int) -> bool:
    """Whether this word belongs to the flag before it."""
    if not 0 < position < len(words):
        return False
    flag, word = words[position - 1], words[position]
    return is_flag(flag) and "=" not in flag and not is_flag(word) and word != END_OF_FLAGS


def entries(words: list[str]) -> Iterator[tuple[str, ...]]:
    for position, word in enumerate(words):
        if not is_value(words, position):
            yield (word, words[position + 1]) if is_value(words, position + 1) else (word,)


def end_of_flags(items: Items) -> int:
    """Where a new entry goes."""
    return min(items.positions(canonical, canonical(END_OF_FLAGS)), default=len(items.values))


class Flag(NamedTuple):
    """The entry that means the same as these words."""

    words: tuple[str, ...]
    kind: str = "flag"  # keeps it unequal to other segments, as tuples compare by content

    def find(self, items: Items) -> slice | None:
        def positions(word: str) -> list[int]:
            return items.positions(canonical, canonical(word))

        joined = "=".join(self.words)
        if alone := positions(joined):
            # `--verbose file` can be one entry or two, so a flag's value stands in where there is no such word.
            start = min(alone, key=lambda position: is_value(items.values, position))
            return slice(start, start + 1)
        name, equals, value = joined.partition("=")
        for position in positions(value) if equals and (self.words[1:] or not is_switch(self.words)) else ():
            if is_value(items.values, position) and items.values[position - 1] == name:
                return slice(position - 1, position + 1)
        return None

    def new_item(self) -> list[str]:
        return list(self.words)


class FlagName(NamedTuple):
    """The entry of this flag, whatever its value. Of a flag that repeats, it is the `nth`."""

    name: str
    nth: int = 0

    def starts(self, items: Items) -> list[int]:
        end = end_of_flags(items)
        return [position for position in items.positions(flag_name, self.name) if position < end]

    def find(self, items: Items) -> slice | None:
        starts = self.starts(items)
        if self.nth >= len(starts):
            return None
        start = starts[self.nth]
        return slice(start, start + 1 + is_value(items.values, start + 1))

    def new_item(self) -> list[str]:
        return [self.name]


class ListEntry(NamedTuple):
    """This is the entry with this key in a flag whose value is a list with commas, such as `--feature-gates`."""

    key: str
    kind: str = "entry"  # keeps it unequal to other segments, as tuples compare by content

    def matches(self, items: Items) -> list[int]:
        return items.positions(key_of, self.key)

    def find(self, items: Items) -> int | None:
        return max(self.matches(items), default=None)

    def new_item(self) -> str:
        return self.key


def key_of(entry: Any) -> str:
    return str(entry).partition("=")[0].strip()


def list_entries(words: Sequence[str]) -> list[str]:
    """Return the entries in the value of a flag, given the flag's one or two words."""
    value = "=".join(words).partition("=")[2]
    return value.split(",") if value else []


def with_list_entries(words: Sequence[str], entries: Sequence[str]) -> list[str]:
    """Return the flag with these entries as its value, in as many words as it had."""
    name, value = words[0].partition("=")[0], ",".join(entries)
    return [name, value] if words[1:] else [f"{name}={value}"]
