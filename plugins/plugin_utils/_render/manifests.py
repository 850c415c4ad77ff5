"""Read a stream of manifests, and write it back with its own bytes wherever nothing has changed.

All of it is parsed, but a document becomes data only when a patch needs it. That is what makes a large stream fast.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import Any

import yaml

from ...module_utils import _documents
from ...module_utils._errors import PatchworkError
from ...module_utils._fields.document import Document
from ...module_utils._fields.paths import Path
from ...module_utils._fields.rendering import spelled
from ...module_utils._fields.values import Object, is_scalar
from ...module_utils._text import scalars, yaml_text
from ...module_utils._text.errors import TextError

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# At the start of a line, these dashes start a document whatever stands before them.
_DOCUMENT_START = re.compile(r"[\r\n](?:%(?:YAML|TAG) .*\n)*---(?=\s|\Z)")
_BEFORE_CONTENT = re.compile(r"(?:---(?=\s))?(?:\s+|#[^\r\n]*)*")
_HEAD = {"apiVersion", "kind", "metadata"}


class BadInput(PatchworkError):
    """A manifest cannot be read, which is no fault of a patch."""


class Part:
    """A part of a stream is one document's text, or only what stands between two."""

    def __init__(self, text: str, source: str, first_line: int) -> None:
        self.text, self._source, self._first_line, self._is_changed = text, source, first_line, False

    @functools.cached_property
    def values(self) -> Document:
        """Return what the text says, as Kubernetes reads it."""
        try:
            return Document(yaml_text.read(self.text))
        except TextError as error:
            raise self._explained(error) from None

    def change(self, path: Path, obj: Object) -> None:
        self.values.set(path, obj)
        self._is_changed = True

    def written(self) -> str:
        if not self._is_changed:
            return self.text
        try:
            return yaml_text.rewrite(self.text, self.values.root)
        except TextError:  # An edit in place would also change an alias, for example.
            comments = re.findall(r"#[^\r\n]*", self.text[: _content_start(self.text)])
            return "\n".join(["---", *comments, yaml_text.rewrite("", self.values.root)])

    def error(self, problem: str) -> BadInput:
        line = self._first_line + self.text.count("\n", 0, _content_start(self.text))
        return BadInput(f"{self._source}, line {line}: {problem}")

    def _explained(self, error: TextError) -> BadInput:
        """Return the error with its line counted from the start of the stream, and without its advice for a patch."""
        problem = re.sub(r"(?<= line )\d+", lambda line: str(int(line[0]) + self._first_line - 1), error.msg)
        return BadInput(f"{self._source} {problem.replace(', or replace the whole value', '')}")


class Manifest:
    """A manifest is one object of a stream. It knows its name and labels without being read whole."""

    def __init__(self, part: Part, path: Path, head: Object) -> None:
        self.part, self._path = part, path
        self.api_version: str = head["apiVersion"]
        self.kind: str = head["kind"]
        self.group = self.api_version.rpartition("/")[0]
        self._read_metadata(head)

    @property
    def obj(self) -> Object:
        obj: Object = self.part.values.get(self._path)
        return obj

    def replace(self, obj: Object) -> None:
        self.part.change(self._path, obj)
        self._read_metadata(obj)

    def _read_metadata(self, obj: Object) -> None:
        metadata = obj.get("metadata") or {}
        labels = metadata["labels"] if isinstance(metadata.get("labels"), dict) else {}
        self.name, self.namespace = _text(metadata.get("name")), _text(metadata.get("namespace"))
        self.labels = {key: _text(value) for key, value in labels.items()}
        if (self.group, self.kind) == ("", "Namespace"):
            self.labels.update(namespace_labels(self.name))


class Stream:
    def __init__(self, text: str, source: str) -> None:
        """`source` is what errors call the text."""
        _documents.check_size(len(text), source)
        self._source, self._aliased = source, 0
        self._parts: list[Part] = []
        self.manifests: list[Manifest] = []
        text, line = text.removeprefix("\ufeff"), 1
        starts = [0, *(found.start() for found in _DOCUMENT_START.finditer(f"\n{text}")), len(text)]
        for start, end in zip(starts, starts[1:]):
            self._add(text[start:end], line)
            line += text.count("\n", start, end)

    def written(self) -> str:
        return "".join(part.written() for part in self._parts)

    def _add(self, text: str, line: int) -> None:
        start = _content_start(text)
        values = _documents.parse_json(text[start:], self._source) or []
        ends = [0, start, *(start + end for _value, end in values), len(text)] if values else [0, len(text)]
        parts = []
        for begin, end in zip(ends, ends[1:]):
            parts.append(Part(text[begin:end], self._source, line))
            line += text.count("\n", begin, end)
        self._parts += parts
        for part, (value, _end) in zip(parts[1:], values):
            _documents.check_depth([value], self._source)
            part.values = Document(value)
            self.manifests += _manifests(part, value, ())
        if not values and start < len(text):
            self.manifests += _manifests(parts[0], self._scanned(parts[0], line - text.count("\n")), ())

    def _scanned(self, part: Part, line: int) -> Any:
        """Parse a YAML document, and return its head. Where that would not do, return all of it."""
        before = self._aliased
        with _documents.explaining_yaml(self._source, line):
            try:
                self._aliased = _documents.check_expansion(yaml.parse(part.text, _LOADER), self._source, before)
            except yaml.reader.ReaderError:
                return part.values.root  # This reader says the line of the character.
            head = _head(yaml.parse(part.text, _LOADER)) if self._aliased == before else {}
        is_enough = set(head) == _HEAD and not str(head["kind"]).endswith("List")
        return head if is_enough else part.values.root


def namespace_labels(name: str) -> dict[str, str]:
    """Return the label that the server gives every namespace."""
    return {"kubernetes.io/metadata.name": name}


def _content_start(text: str) -> int:
    return _BEFORE_CONTENT.match(text).end()  # type: ignore[union-attr]


def _manifests(part: Part, value: Any, path: Path) -> Iterator[Manifest]:
    if value is None or value == {}:
        return
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _manifests(part, item, (*path, index))
    elif isinstance(value, dict) and str(value.get("kind")).endswith("List") and "items" in value:
        yield from _manifests(part, value["items"], (*path, "items"))
    elif not (isinstance(value, dict) and all(isinstance(value.get(key), str) for key in ("apiVersion", "kind"))):
        what = f"Item {path[-1]} of this list" if path else "This document"
        raise part.error(f"{what} lacks apiVersion or kind, so it is no manifest. Correct it, or leave it out.")
    elif not isinstance(value.get("metadata") or {}, dict):
        raise part.error("This object's metadata is not a mapping. Check its indentation.")
    else:
        yield Manifest(part, path, value)


def _head(events: Iterator[Any]) -> Object:
    """Read a document with no alias only as far as its kind and metadata. It is empty if that takes more care."""
    head: Object = {}
    *_starts, root = (next(events, None) for _event in range(3))
    while isinstance(root, yaml.MappingStartEvent) and len(head) < len(_HEAD):
        if not isinstance(key := next(events), yaml.ScalarEvent):
            break
        value = _value(next(events), events)
        if key.value in _HEAD:
            head[key.value] = value
    return head


def _value(event: Any, events: Iterator[Any]) -> Any:
    if isinstance(event, yaml.ScalarEvent):
        return event.value if event.style or scalars.resolve(event.value) is not None else None
    items = []
    while not isinstance(child := next(events), yaml.CollectionEndEvent):
        items.append(_value(child, events))
    if isinstance(event, yaml.SequenceStartEvent):
        return items
    entries = {str(key): value for key, value in zip(items[::2], items[1::2])}
    merged = entries.pop("<<", None)
    return {**merged, **entries} if isinstance(merged, dict) else entries


def _text(value: Any) -> str:
    return spelled(value) if value is not None and is_scalar(value) else ""
