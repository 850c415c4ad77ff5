"""Read a YAML text, and edit it in place."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from . import json_text
from .errors import TextError, refusal
from .nodes import BLOCK_SCALARS, TextNode, match_end, newline_of, split_bom
from .values import check_writable, has_entries, same
from .yaml_block import BlockEditor, last_leaf
from .yaml_parser import BLOCK_HEADER, parse
from .yaml_references import check_references
from .yaml_style import Style

_RARE_LINE_BREAK = re.compile(r"\r(?!\n)|[\x85\u2028\u2029]")


def read(text: str) -> Any:
    """The text's value, or None if it has no content. The result is shared, so it must not be changed."""
    return json_text.read(text) if _is_json(text) else parse(split_bom(text)[1]).value


def root_of(text: str) -> TextNode:
    """Return the nodes of a YAML or JSON text that has no byte order mark."""
    return (json_text.parse(text) if _is_json(text) else None) or parse(text)


def rewrite(text: str, value: Any) -> str:
    """The text, changed as little as possible so that it reads as `value`."""
    if _is_json(text):
        return json_text.rewrite(text, value)
    bom, text = split_bom(text)
    root = parse(text)
    if same(root.value, value):
        return bom + text
    check_writable(value)
    check_references(text, root, value)
    if line_break := _RARE_LINE_BREAK.search(text):
        raise refusal(text, line_break.start(), "has a line break that is neither LF nor CRLF", "Change it to LF")
    for edited in _candidates(text, root, value):
        with suppress(TextError):
            if same(read(edited), value):
                return bom + edited
    raise refusal(text, _first_difference(text, edited), "cannot be edited in place", "Simplify the YAML there")


def _is_json(text: str) -> bool:
    """Kubernetes gives such a text to its JSON parser, so it has to stay JSON. `{}` and `[]` may be either."""
    try:
        return has_entries(json_text.read(text))
    except TextError:
        return False


def _candidates(text: str, root: TextNode, value: Any) -> Iterator[str]:
    """Edited texts, the best first. Only a block scalar, whose value depends on what follows it, needs a later one."""
    if text.endswith("\n") or not text:
        yield from _edits(text, root, value)
        return
    terminated = text + newline_of(text)
    yield from map(_without_line_break, _edits(terminated, root, value))
    yield from _edits(terminated, root, value)
    last = last_leaf(root)
    if last.form in BLOCK_SCALARS:
        # Its string has no final line break only because the text ends. Before a new entry, the header must say so.
        header_end = match_end(BLOCK_HEADER, text, last.start)
        stripped = text[: last.start] + text[last.start : header_end].replace("+", "") + "-" + terminated[header_end:]
        with suppress(TextError):
            yield from map(_without_line_break, _edits(stripped, parse(stripped), value))


def _edits(text: str, root: TextNode, value: Any) -> Iterator[str]:
    for block_scalars in (True, False):
        yield BlockEditor(text, Style(text, root, block_scalars)).edit(root, value)


def _without_line_break(text: str) -> str:
    return text.removesuffix("\n").removesuffix("\r")


def _first_difference(text: str, edited: str) -> int:
    return next((position for position, pair in enumerate(zip(text, edited)) if pair[0] != pair[1]), len(text) - 1)
