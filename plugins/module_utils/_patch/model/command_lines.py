"""Turn the words of a merged command line into edits."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from ..._errors import PatchworkError, not_a_string
from ..._fields import flags
from ..._fields.flags import Flag, FlagName, ListEntry
from ..._fields.items import Items
from ..._fields.paths import ItemSegment, Path
from ..._fields.rendering import render
from ..._fields.segments import Value
from ..._fields.text import COMMAS, Text
from .edits import Edit, EnsureItem, SetField
from .list_items import followers, refuse_repeats


def edits_of(
    words: list[Any], by_name: bool, present: Items, path: Path, atomic: Path, list_flags: Collection[str] = ()
) -> Iterator[Edit]:
    """Return the edits of a command line. `by_name` replaces a flag's value, and otherwise it may repeat."""
    for position, word in enumerate(words):
        if not isinstance(word, str):
            raise not_a_string(render((*path, position)), word)
    end = words.index(flags.END_OF_FLAGS) if flags.END_OF_FLAGS in words else len(words)
    entries = [("=".join(entry),) if flags.is_switch(entry) else entry for entry in flags.entries(words[:end])]
    entries = _with_lists_joined(entries, list_flags)
    segments: list[ItemSegment] = [
        FlagName(name) if by_name and (name := flags.flag_name(entry[0])) else Flag(entry) for entry in entries
    ]
    segments += map(Value.of, words[end:])
    refuse_repeats(segments, path, atomic)
    # The order of flags means nothing, but a flag may have to stand ahead of a subcommand.
    subcommands = {each for each in segments if isinstance(each, Flag) and not flags.is_flag(each.words[0])}
    for index, (segment, before) in enumerate(zip(segments, followers(segments, subcommands, present))):
        if isinstance(segment, FlagName) and segment.name in list_flags:
            _refuse_repeated(segment, present, path)
            for edit in _list_entries(entries[index], segment, present, path):
                yield replace(edit, atomic=atomic, before=before)
        elif isinstance(segment, FlagName):
            _refuse_repeated(segment, present, path)
            entry = _replacement(list(entries[index]), segment, present, path)
            yield SetField((*path, segment), entry, atomic, before=before)
        else:
            yield EnsureItem((*path, segment), segment.new_item(), atomic, before=before)


def refuse_removed_flags(removals: Iterable[Edit], named: Iterable[Edit]) -> None:
    """Raise if the patch adds a flag that it also removes whatever its value."""
    removed = {removal.path for removal in removals}
    for *path, entry in (edit.path for edit in named):
        name = flags.flag_name(entry.words[0]) if isinstance(entry, Flag) else None
        if name and (by_name := (*path, FlagName(name))) in removed:
            raise PatchworkError(
                f"The task both sets and removes {render(by_name)}. To replace its value, leave it out of remove "
                "and write by: [flag] in merge."
            )


def _with_lists_joined(entries: list[tuple[str, ...]], list_flags: Collection[str]) -> list[tuple[str, ...]]:
    """Return each of the `list_flags` once, with all that the definition gives for it."""
    joined: dict[str | int, tuple[str, ...]] = {}
    for position, entry in enumerate(entries):
        name = flags.flag_name(entry[0])
        key = name if name and name in list_flags else position
        if earlier := joined.get(key):
            entry = tuple(flags.with_list_entries(earlier, flags.list_entries(earlier) + flags.list_entries(entry)))
        joined[key] = entry
    return list(joined.values())


def _list_entries(words: Sequence[str], flag: FlagName, present: Items, path: Path) -> Iterator[Edit]:
    """Yield an edit for each entry in the flag's value."""
    place, entries = flag.find(present), [entry.strip() for entry in flags.list_entries(words) if entry.strip()]
    if not entries:
        raise PatchworkError(
            f"{flag.name} is in list_flags, and has no entry. Write it like {flag.name}=A=true,B=false."
        )
    theirs, inside = Items(flags.list_entries(present.values[place]) if place else []), (*path, flag, Text(COMMAS))
    segments: list[ItemSegment] = [ListEntry(flags.key_of(entry)) for entry in entries]
    refuse_repeats(segments, inside, ())
    for entry in entries:
        if len((segment := ListEntry(flags.key_of(entry))).matches(theirs)) > 1:
            raise PatchworkError(f"{render(inside)} has {segment.key} twice. Replace its value, without list_flags.")
        yield SetField((*inside, segment), entry)


def _refuse_repeated(flag: FlagName, present: Items, path: Path) -> None:
    if len(flag.starts(present)) > 1:
        raise PatchworkError(
            f"{render(path)} has {flag.name} more than once, so by: [flag] cannot tell which one to replace. "
            f"Leave by out to add another, and list any that must go in remove, as {render(path)}/=<flag and value>."
        )


def _replacement(entry: list[str], flag: FlagName, present: Items, path: Path) -> list[str]:
    """Return the words to write. Those of the object stay where they mean the same."""
    if (place := flag.find(present)) is None:
        return entry
    found: list[str] = present.values[place]
    if "=".join(found) == "=".join(entry) and not flags.is_switch(entry):
        return found
    is_switch = flags.is_switch(entry) or entry == [flag.name]
    if is_switch and len(found) == 2 and found[1].lower() not in flags.SWITCH_VALUES:
        raise PatchworkError(
            f"In {render(path)}, the word after {flag.name} can be its value, or an argument of its own. Leave by out, "
            f"and list in remove either {render((*path, Flag(tuple(found))))}, which takes both words, or "
            f"{render((*path, Value.of(flag.name)))}, which takes only the flag."
        )
    return entry
