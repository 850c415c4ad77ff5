"""Read a JSON text, and edit it in place."""

from __future__ import annotations

import json
import math
import re
from functools import lru_cache
from typing import Any

from .._documents import MAX_DEPTH
from . import nodes
from .errors import TextError, refusal, syntax_error
from .flow import Flow
from .nodes import Entry, Notation, TextNode, line_start, match_end, newline_of, next_line
from .scalars import spell_json
from .values import check_writable, same

_SPACE = re.compile(r"[ \t\r\n]*")
_INDENT = re.compile(r"\n([ \t]*)[^\s\]}]")
_DECODER = json.JSONDecoder()


def read(text: str) -> Any:
    """The text's value, or None if it is blank. The result is shared, so it must not be changed."""
    root = parse(nodes.split_bom(text)[1])
    return root.value if root else None


def rewrite(text: str, value: Any) -> str:
    """The text, changed as little as possible so that it reads as `value`."""
    if same(read(text), value):
        return text
    check_writable(value)
    bom, body = nodes.split_bom(text)
    edited = _edit(body, value)
    if not same(read(edited), value):
        raise TextError("cannot be edited in place, because it would read as another value. Replace the whole value.")
    return bom + edited


def _edit(text: str, value: Any) -> str:
    root = parse(text)
    if root is None:
        return text + _flow(text, None).write(value, "", True) + newline_of(text)
    if value is None:
        return text[: root.start] + text[next_line(text, root.end) :]
    multiline = "\n" in (text[root.start : root.end] if root.entries else text)
    indent = text[line_start(text, root.start) : root.start]
    return text[: root.start] + _flow(text, root).edit(root, value, indent, multiline) + text[root.end :]


def _flow(text: str, root: TextNode | None) -> Flow:
    """A writer with the text's own indentation and separators."""
    flow = Flow(text, lambda value, _like: spell_json(value), newline_of(text), "  ")
    if root is None:
        return flow
    if indented := _INDENT.search(text, root.start, root.end):
        flow.indent_step = indented[1].removeprefix(text[line_start(text, root.start) : root.start])
    colons = (text[entry.key.end : entry.node.start] for node in root.walk() for entry in node.entries[:1] if entry.key)
    commas = (text[node.entries[0].node.end : node.entries[1].start] for node in root.walk() if len(node.entries) > 1)
    colon = next((colon for colon in colons if "\n" not in colon), None)
    comma = next((comma for comma in commas if "\n" not in comma), None)
    flow.colon = colon or (":" if comma == "," else ": ")
    flow.space_after_comma = (comma or flow.colon.replace(":", ",")).partition(",")[2]
    return flow


@lru_cache(maxsize=nodes.CACHED_TEXTS)
def parse(text: str) -> TextNode | None:
    start = match_end(_SPACE, text, 0)
    if start == len(text):
        return None
    try:
        root = _node(text, start, 0)
        if (end := match_end(_SPACE, text, root.end)) < len(text):
            if text[end] in "{[":
                raise refusal(text, end, "holds several documents, the second", "Keep one document")
            raise json.JSONDecodeError("expecting the end of the text", text, end)
    except json.JSONDecodeError as error:
        problem = re.sub(r"( starting)? at$", "", error.msg[0].lower() + error.msg[1:])
        raise syntax_error("JSON", error.lineno, error.colno, problem) from None
    return root


def _node(text: str, start: int, depth: int) -> TextNode:
    if not text.startswith(("{", "["), start):
        return _scalar(text, start)
    if depth >= MAX_DEPTH:
        raise nodes.too_deep(text, start)
    is_map = text[start] == "{"
    value: Any = {} if is_map else []
    entries: list[Entry] = []
    position = match_end(_SPACE, text, start + 1)
    while not text.startswith("}" if is_map else "]", position):
        if entries:
            position = _after(",", text, position)
        if is_map:
            if not text.startswith('"', position):
                raise json.JSONDecodeError("expecting a key in double quotes", text, position)
            key = _scalar(text, position)
            if key.value in value:
                raise nodes.repeated_key(text, position)
            value_start = _after(":", text, match_end(_SPACE, text, key.end))
            entry = Entry(position, value_start, key, _node(text, value_start, depth + 1))
            value[key.value] = entry.node.value
        else:
            entry = Entry(position, position, None, _node(text, position, depth + 1))
            value.append(entry.node.value)
        entries.append(entry)
        position = match_end(_SPACE, text, entry.node.end)
    return TextNode(value, Notation.FLOW, start, position + 1, entries)


def _scalar(text: str, start: int) -> TextNode:
    try:
        value, end = _DECODER.raw_decode(text, start)
    except json.JSONDecodeError:
        raise
    except ValueError:
        raise json.JSONDecodeError("the number has too many digits", text, start) from None
    if isinstance(value, float) and not math.isfinite(value):
        raise json.JSONDecodeError("the number is not finite", text, start)
    return TextNode(value, Notation.PLAIN, start, end)


def _after(delimiter: str, text: str, position: int) -> int:
    if not text.startswith(delimiter, position):
        raise json.JSONDecodeError(f"expecting '{delimiter}'", text, position)
    return match_end(_SPACE, text, position + 1)
