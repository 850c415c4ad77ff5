"""Turn the words of a merged command line into edits."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from ..._errors import PatchworkError, not_a_string
from ..._fields import flags
from ..._fields.flags import Flag, FlagName
from ..._fields.items import Items
from ..._fields.paths import ItemSegment, Path
from ..._fields.rendering import render
from ..._fields.segments import Value
from .edits import Edit, EnsureItem, SetField
from .list_items import followers, refuse_repeats


def edits_of(words: list[Any], by_name: bool, present: Items, path: Path, atomic: Path) -> Iterator[Edit]:
    """Return the edits of a command line. `by_name` replaces a flag's value, and otherwise it may repeat."""
    for position, word in enumerate(words):
        if not isinstance(word, str):
            raise not_a_string(render((*path, position)), word)
    end = words.index(flags.END_OF_FLAGS) if flags.END_OF_FLAGS in words else len(words)
    entries = [("=".join(entry),) if flags.is_switch(entry) else entry for entry in flags.entries(words[:end])]
    segments: list[ItemSegment] = [
        FlagName(name) if by_name and (name := flags.flag_name(entry[0])) else Flag(entry) for entry in entries
    ]
    segments += map(Value.of, words[end:])
    refuse_repeats(segments, path, atomic)
    # The order of flags means nothing, but a flag may have to stand ahead of a subcommand.
    subcommands = {each for each in segments if isinstance(each, Flag) and not flags.is_flag(each.words[0])}
    for index, (segment, before) in enumerate(zip(segments, followers(segments, subcommands, present))):
        if isinstance(segment, FlagName):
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


def _replacement(entry: list[str], flag: FlagName, present: Items, path: Path) -> list[str]:
    """Return the words to write. Those of the object stay where they mean the same."""
    if len(flag.starts(present)) > 1:
        raise PatchworkError(
            f"{render(path)} has {flag.name} more than once, so by: [flag] cannot tell which one to replace. "
            f"Leave by out to add another, and list any that must go in remove, as {render(path)}/=<flag and value>."
        )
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
