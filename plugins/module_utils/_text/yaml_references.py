"""Refuse the edits that aliases, merge keys and tags would carry further than they were meant."""

from __future__ import annotations

from typing import Any

from .align import Delete, Keep, align
from .errors import refusal
from .nodes import MERGE_KEY, Notation, TextNode
from .values import same, same_collection_type
from .yaml_parser import TAG

_WRITE_OUT = "Write the shared value out in each place"
_TAGGED_TYPES = {TAG + "str": str, TAG + "int": int, TAG + "float": float, TAG + "bool": bool}


def check_references(text: str, node: TextNode, value: Any) -> None:
    if same(node.value, value):
        return
    if node.form is Notation.ALIAS:
        raise refusal(text, node.start, "would be edited through an alias", _WRITE_OUT)
    if node.has_alias or not same_collection_type(node.value, value):
        _check_unshared(text, node)
        if node.tag and not isinstance(value, _TAGGED_TYPES.get(node.tag, ())):
            raise refusal(text, node.start, "has a tag that may not fit the new value", "Remove the tag")
        return
    if node.merged:
        _check_merged(text, node, value)
    for step in align(node, value):
        if isinstance(step, Keep):
            check_references(text, node.entries[step.position].node, step.value)
        elif isinstance(step, Delete):
            entry = node.entries[step.position]
            for part in filter(None, (entry.key, entry.node)):
                _check_unshared(text, part)


def _check_unshared(text: str, node: TextNode) -> None:
    for inner in node.walk():
        if inner.has_alias:
            raise refusal(text, inner.start, "would be edited in an anchored value that an alias uses,", _WRITE_OUT)


def _check_merged(text: str, node: TextNode, value: dict[str, Any]) -> None:
    starts = {entry.key.value: entry.start for entry in node.entries if entry.key}
    for name, inherited in (node.merged or {}).items():
        if name not in value or (name not in starts and not same(inherited, value[name])):
            raise refusal(text, starts[MERGE_KEY], "would be edited through a merge key", _WRITE_OUT)
