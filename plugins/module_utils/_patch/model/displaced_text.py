"""Keep the bytes that a patch displaces in a YAML or JSON text, so that an undo prints no value anew."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ..._fields.document import Document, span
from ..._fields.paths import Path, PathSet, texts_on
from ..._fields.values import ABSENT, UNREADABLE, Object, same
from ..._text.errors import TextError
from ..._text.excerpts import EntryPath, Excerpt, Source
from .edits import NAMED, Digest, RemoveField, Retype
from .step_format import dump_path, read_path, typed
from .steps import Changed, Step


class Displaced(NamedTuple):
    """This is one entry as it stood before the patch. `digest` is that of its value."""

    path: Path
    digest: str
    excerpt: Excerpt

    def dump(self) -> Object:
        parts = {name: value for name, value in self.excerpt._asdict().items() if value is not None}
        return {"path": dump_path(self.path), "digest": self.digest, **parts}

    @classmethod
    def read(cls, data: Object) -> Displaced:
        start, end = (typed(each, int) for each in data.get("value", (0, 0)))
        around = (typed(data[name], str) if name in data else None for name in ("after", "before", "above"))
        value = (start, end) if "value" in data else None
        excerpt = Excerpt(typed(data["entry"], str), typed(data["indent"], int), value, *around)
        if not _text_of(path := read_path(data["path"])):
            raise ValueError
        return cls(path, typed(data["digest"], str), excerpt)


def displaced_by(steps: Iterable[Step], before: Document, after: Document) -> tuple[Displaced, ...]:
    """Return the entries of `before` that the steps have changed or removed, in the order of their texts."""
    entries = dict(_changed_entries(steps, before, after))
    outermost, sources, found = PathSet(entries), {}, []
    for path, is_removed in entries.items():
        if len(outermost.around(path)) == 1 and (place := _entry_path(path, before)):
            text = _text_of(path)
            if text not in sources:
                sources[text] = Source(before.get(text[:-1]))
            if excerpt := sources[text].cut(place, is_removed):
                found.append(Displaced(path, _digest(before.get(path)), excerpt))
    return tuple(found)


def put_back(displaced: Sequence[Displaced], patched: Document, undone: Document) -> list[Path]:
    """Give the entries that an undo has restored their old place and bytes. Return the texts where that fails."""
    by_text: dict[Path, list[Displaced]] = {}
    for each in displaced:
        if not same(value := undone.get(each.path), patched.get(each.path)) and _digest(value) == each.digest:
            by_text.setdefault(_text_of(each.path), []).append(each)
    failed = []
    for text, entries in sorted(by_text.items(), key=lambda pair: -len(pair[0])):
        removed = {each.path: each.excerpt for each in entries if patched.get(each.path) is ABSENT}
        _restore_order(removed, undone)
        excerpts = {_entry_path(each.path, undone): (each.excerpt, each.path in removed) for each in entries}
        try:
            undone.set(text[:-1], Source(undone.get(text[:-1])).pasted(excerpts))
        except TextError:
            failed.append(text)
    return failed


def _changed_entries(steps: Iterable[Step], before: Document, after: Document) -> Iterator[tuple[Path, bool]]:
    """Yield each with whether it was removed. A map or list that is empty before or after counts as one entry."""
    for step in steps:
        if not (isinstance(step, Changed) and isinstance(step.edit, (*NAMED, Retype))):
            continue
        path, start = step.edit.path, len(_text_of(step.edit.path))
        if not start or before.get(path) is UNREADABLE:
            continue
        parent = path[: step.existing_depth] if step.was is ABSENT else path[:-1]
        if len(parent) > start and (before if step.was is ABSENT else after).get(parent) in ({}, []):
            yield parent, False
        elif step.was is not ABSENT:
            yield path, isinstance(step.edit, RemoveField)


def _restore_order(removed: dict[Path, Excerpt], undone: Document) -> None:
    """Give each key that has come back its old place in its map."""
    by_map: dict[Path, dict[str, Excerpt]] = {}
    for path, excerpt in removed.items():
        if isinstance(path[-1], str):
            by_map.setdefault(path[:-1], {})[path[-1]] = excerpt
    maps = {path: undone.get(path) for path in by_map}
    orders = {path: _ordered(list(maps[path]), by_map[path]) for path in by_map}
    wrong = [path for path in by_map if orders[path] != list(maps[path])]
    # Only a key that is new to a text goes where its map has it, so these leave the text and enter it again.
    for path in wrong:
        undone.set(path, {key: value for key, value in undone.get(path).items() if key not in by_map[path]})
    undone.write_texts()
    for path in wrong:
        values = {**maps[path], **(undone.get(path) if undone.has(path) else {})}
        undone.set(path, {key: values[key] for key in orders[path]})


def _ordered(keys: list[str], returned: dict[str, Excerpt]) -> list[str]:
    """Put each run of returned keys behind the key that it followed, or else ahead of the one that followed it."""
    places: dict[str | None, float] = {key: at for at, key in enumerate(keys) if key not in returned}
    follower = {excerpt.after: key for key, excerpt in returned.items()}
    ranks = {key: (at, 0) for key, at in places.items()}
    for first in (key for key, excerpt in returned.items() if excerpt.after not in returned):
        run = [first]
        while run[-1] in follower and len(run) <= len(returned):
            run.append(follower[run[-1]])
        after, before = returned[first].after, returned[run[-1]].before
        place = -1 if after is None else places.get(after, places.get(before, len(keys) + 1) - 0.5)
        ranks.update({key: (place, number) for number, key in enumerate(run, 1)})
    return sorted(keys, key=lambda key: ranks.get(key, (len(keys), 0)))


def _text_of(path: Path) -> Path:
    """Return the innermost text that the path leads into, if that is YAML or JSON."""
    text = next(reversed(texts_on(path[:-1])), ())
    return text if text and getattr(text[-1], "is_nested", False) else ()


def _entry_path(path: Path, values: Document) -> EntryPath:
    places = values.follow(path)[0][len(_text_of(path)) :]
    is_one_entry = all(span(place).stop - span(place).start == 1 for place in places if isinstance(place, slice))
    return values.by_position(path)[len(_text_of(path)) :] if values.has(path) and is_one_entry else ()  # type: ignore[return-value]


def _digest(value: Any) -> str:
    return Digest.of(value).sha256[:8]
