"""Read YAML or JSON text as plain data. Errors give a position and never quote a value, which may be secret."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from ._errors import BadText, PatchworkError

try:
    import yaml
except ImportError:
    HAS_YAML = False
else:
    HAS_YAML = True

MAX_BYTES = 32 * 1024 * 1024
MAX_DEPTH = 100
MAX_ALIASED_VALUES = 1_000_000
_BLANK = re.compile(r"\s*")
_STRUCTURE_IN_DATA = re.compile(r'"(data|stringData)"\s*:\s*\{(?:"(?:[^"\\]|\\.)*"|[^"{}\[])*[{\[]')

_TAG = "tag:yaml.org,2002:"


def read_documents(path: str, source: str) -> list[Any]:
    """The documents in a file. `source` is what errors call it."""
    return parse_documents(read_text(path, source), source)


def read_text(path: str, source: str) -> str:
    try:
        with open(path, "rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise PatchworkError(f"Cannot read {source}: {error.strerror}. Check the path and its permissions.") from None
    return decode(data, source)


def decode(data: bytes, source: str) -> str:
    check_size(len(data), source)
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadText(f"{source} is not UTF-8 or UTF-16 text at line {line}. Save it as UTF-8.", line) from None


def parse_documents(text: str, source: str) -> list[Any]:
    """The documents in a text, without the empty ones."""
    check_size(len(text), source)
    text = text.lstrip("\ufeff")
    values = parse_json(text, source)
    documents = _parse_yaml(text, source) if values is None else [value for value, _end in values]
    check_depth(documents, source)
    return [document for document in documents if document is not None]


def check_depth(documents: list[Any], source: str) -> None:
    level = documents
    for _depth in range(MAX_DEPTH + 1):
        level = [
            child
            for value in level
            if isinstance(value, (dict, list))
            for child in (value.values() if isinstance(value, dict) else value)
        ]
        if not level:
            return
    raise _too_deep(source)


def check_size(size: int, source: str) -> None:
    if size > MAX_BYTES:
        raise PatchworkError(f"{source} is larger than {MAX_BYTES >> 20} MiB. Split it over several tasks.")


def _too_deep(source: str) -> PatchworkError:
    return PatchworkError(f"{source} is nested more than {MAX_DEPTH} levels deep. Check that it is a manifest.")


def parse_json(text: str, source: str) -> list[tuple[Any, int]] | None:
    """Return each value with its end, or None unless the text is JSON. YAML parsers misread some, such as 1e3."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, value in pairs:
            if key in mapping:
                # The decoder does not say where the key stands, so it could be inside any Secret's value.
                shown = "a key" if _STRUCTURE_IN_DATA.search(text) else f"the key {key!r}"
                raise PatchworkError(f"{source} has {shown} twice in one object. Keep one of them.")
            mapping[key] = value
        return mapping

    decoder = json.JSONDecoder(object_pairs_hook=unique)
    documents, position = [], 0
    while (position := _BLANK.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        if text[position] not in "{[":
            return None
        try:
            document, position = decoder.raw_decode(text, position)
        except ValueError:
            return None
        except RecursionError:
            raise _too_deep(source) from None
        documents.append((document, position))
    return documents


def _parse_yaml(text: str, source: str) -> list[Any]:
    if not HAS_YAML:
        raise PatchworkError(f"Reading {source} needs the Python library PyYAML. Install it with pip.")
    loader = _loader(source)
    with explaining_yaml(source):
        check_expansion(yaml.parse(text, loader), source)
        return list(yaml.load_all(text, loader))


@contextlib.contextmanager
def explaining_yaml(source: str, first_line: int = 1) -> Iterator[None]:
    """Turn the parser's errors into ours, for a text that starts at this line of its source."""
    try:
        yield
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        line = mark.line + first_line if mark else None
        where = f" at line {line}, column {mark.column + 1}" if mark else ""
        # A quoted sign such as ',' is syntax. Anything longer, such as a tag or an alias, may be a value.
        problem = re.sub(r""" (?!'\\?.')['"].*['"]""", "", error.problem or "")
        raise BadText(f"{source} is not valid YAML{where}: {problem}. Fix the syntax there.", line) from None
    except (yaml.YAMLError, ValueError, KeyError):
        raise PatchworkError(
            f"{source} is not valid YAML: it has a control character, or a value that does not fit its tag. Remove it."
        ) from None


def check_expansion(events: Any, source: str, aliased: int = 0) -> int:
    """Refuse deep nesting and alias bombs before anything is built. Return `aliased` plus the aliases' values."""
    sizes: dict[str, int] = {}
    open_nodes: list[tuple[str, int]] = []
    values = 0
    for event in events:
        if isinstance(event, yaml.ScalarEvent):
            # A long text counts by its size, or a few aliases of it could fill the memory.
            sizes[event.anchor or ""] = size = 1 + len(event.value) // 64
            values += size
        elif isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _start in open_nodes):
                raise _too_deep(source)
            size = sizes.get(event.anchor or "", 1)
            values, aliased = values + size, aliased + size
            if aliased > MAX_ALIASED_VALUES:
                raise PatchworkError(
                    f"The aliases in {source} expand to more than {MAX_ALIASED_VALUES:,} values. Use fewer of them."
                )
        elif isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor or "", values))
            values += 1
            if len(open_nodes) > MAX_DEPTH:
                raise _too_deep(source)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_nodes.pop()
            sizes[anchor] = values - start
    return aliased


def _loader(source: str) -> Any:
    """A safe loader that keeps keys, dates and times as they were typed, and refuses a repeated key."""

    class Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
        def construct_document(self, node: Any) -> Any:
            _check_keys(node, source, set())
            return super().construct_document(node)

        def construct_number(self, node: Any) -> Any:
            """PyYAML reads 12:30 in base 60. To kubectl it is text."""
            text = self.construct_scalar(node)
            return text if ":" in text else yaml.SafeLoader.yaml_constructors[node.tag](self, node)

    # kubectl also takes the octal numbers of YAML 1.2.
    Loader.add_implicit_resolver(_TAG + "int", re.compile(r"[-+]?0o[0-7][0-7_]*$"), list("-+0"))
    for tag in ("int", "float"):
        Loader.add_constructor(_TAG + tag, Loader.construct_number)
    for tag in ("timestamp", "value", "merge"):
        Loader.add_constructor(_TAG + tag, Loader.construct_scalar)
    Loader.add_constructor(_TAG + "binary", lambda loader, node: "".join(loader.construct_scalar(node).split()))
    for tag in ("set", "omap", "pairs"):
        Loader.add_constructor(_TAG + tag, Loader.construct_undefined)
    return Loader


def _check_keys(node: Any, source: str, visited: set[int], parents: tuple[str, ...] = ()) -> None:
    if isinstance(node, yaml.ScalarNode) or id(node) in visited:
        return
    visited.add(id(node))
    children = [("", item) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        children, seen = [(key.value, value) for key, value in node.value], set()
        may_be_in_secret = "data" in parents[:-1] or "stringData" in parents[:-1]
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise BadText(
                    f"{source} has a key that is not text at line {line}. "
                    "If it is a Jinja template, pass it to definition through the template lookup.",
                    line,
                )
            if key.tag == _TAG + "merge":
                continue
            if key.value in seen and (may_be_in_secret or value.tag == _TAG + "null"):
                # What follows a comma in an unquoted value is read as a key without a value.
                raise BadText(f"{source} repeats a key at line {line}. Keep one, and quote values with commas.", line)
            if key.value in seen:
                raise BadText(f"{source} repeats the key {key.value!r} at line {line}. Keep one of them.", line)
            seen.add(key.value)
            key.tag = _TAG + "str"
    for name, child in children:
        _check_keys(child, source, visited, (*parents, name))
