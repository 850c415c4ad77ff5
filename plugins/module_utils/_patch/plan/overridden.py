"""Find the flags and variables of a patch that have no effect, because a later one of the same name wins."""

from __future__ import annotations

from collections.abc import Iterable

from ..._fields import flags
from ..._fields.document import Document
from ..._fields.flags import FlagName
from ..._fields.paths import Path, prefixes
from ..._fields.rendering import render
from ..._fields.segments import Key
from ..model.edits import SetField
from ..model.record import Record


def describe_record(kept: Record, values: Document) -> str:
    return describe((edit.path for edit in kept.named if isinstance(edit, SetField)), values)


def describe(paths: Iterable[Path], values: Document, is_last: bool = False) -> str:
    """Say which of the values that a patch sets are overridden. With `is_last`, it has set the last of each name."""
    found = dict.fromkeys(
        render(item) for path in paths for item in prefixes(path) if _is_overridden(item, values, is_last)
    )
    return f"A later entry of the same name overrides {', '.join(found)}." if found else ""


def _is_overridden(item: Path, values: Document, is_last: bool) -> bool:
    entry = item[-1]
    if isinstance(entry, Key) and item[-2] == "env":
        return not is_last and len(entry.matches(values.items_at(item[:-1]))) > 1
    if not isinstance(entry, FlagName) or not (starts := entry.starts(values.items_at(item[:-1]))):
        return False
    return bool(flags.overriding(entry.name, words_of(item[:-1], values), starts[-1 if is_last else 0]))


def words_of(path: Path, values: Document) -> list[object]:
    """Return a command line, and after a container's `command` its `args`, which the program reads later."""
    return [
        *values.items_at(path).values,
        *(values.items_at((*path[:-1], "args")).values if path[-1] == "command" else ()),
    ]
