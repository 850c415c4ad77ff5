"""Read a patch as rules: edits that hold for any object of its kind, whatever items it has."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..._errors import PatchworkError
from ..._fields import flags
from ..._fields.document import Document
from ..._fields.flags import Flag, FlagName
from ..._fields.pointer import CONTAINER_LISTS, EVERY, EVERY_NAME, Pointer, is_container_list, is_position, selector
from ..._fields.schema import Schema
from ..._fields.segments import Key, Value
from ..._fields.values import is_scalar, walk
from ..model import wildcards
from ..model.definition import edits_of
from ..model.edits import Edit, EnsureItem, RemoveField, RewriteImage, SetField
from ..model.images import Images
from ..model.intent import Patch
from .kinds import general
from .patterns import Every, Pattern, shown

JSON_PATCH = "a json_patch, as the owner may put other items at its positions"
_EVERY_CONTAINER = Key((("name", EVERY),))
_SCALAR_TYPES = ("string", "integer", "boolean")
_LARGEST_EXACT = 2**53
_OTHER_ENV_FORM = {"value": "valueFrom", "valueFrom": "value"}


class NotEnforceable(PatchworkError):
    def __init__(self, what: str, alternative: str = "") -> None:
        way_out = f"{alternative}, or leave enforce out." if alternative else "Leave enforce out."
        super().__init__(f"enforce cannot keep {what}. {way_out}")


def rules_of(patch: Patch, schema: Schema) -> list[Edit]:
    if patch.operations:
        raise NotEnforceable(JSON_PATCH, "Write the change with definition, merge and remove")
    for merge in patch.merges:
        if merge.format:
            raise NotEnforceable(
                f"an edit inside {merge.pointer.text}, as a policy cannot parse text",
                "Give the whole value without format",
            )
        if merge.list_flags:
            raise NotEnforceable(
                f"single entries of {' or '.join(merge.list_flags)}, as a policy cannot parse a flag's value",
                "Give the flag's whole value without list_flags",
            )
        pattern_of(merge.pointer, schema)
    schema.check(patch.body)
    definition = replace(patch, removes=(), images=Images())
    outright = edits_of(definition, Document({}), schema)
    # Laid on its own definition, a `*` meets the one item that stands for all.
    for_every_item = [
        replace(edit, path=path)
        for edit in edits_of(definition, Document(patch.body), schema)
        if (path := _with_every(edit.path)) != edit.path
    ]
    removals = [_removal(pointer, patch, schema) for pointer in patch.removes]
    images = [
        RewriteImage(_with_every((*patch.images.pod_spec, field, 0, "image")), patch.images.dump())
        for field in (CONTAINER_LISTS if patch.images else ())
    ]
    rules = [*removals, *outright, *for_every_item]
    rules += wildcards.not_overruled(images, rules)
    rules = _with_identities(_as_words(rules), schema)
    rules = list({rule.identity: rule for rule in (*rules, *_companions(rules, schema))}.values())
    for rule in rules:
        _check_literals(rule)
    return rules


def _with_every(path: Pattern) -> Pattern:
    def is_every(length: int) -> bool:
        return isinstance(path[length], int) or (path[length] == _EVERY_CONTAINER and is_container_list(path[:length]))

    return tuple(Every() if is_every(length) else segment for length, segment in enumerate(path))


def _removal(pointer: Pointer, patch: Patch, schema: Schema) -> Edit:
    schema.check_pointer(pointer)
    if not pointer.has_wildcard and pointer.locate_all(Document(patch.body)):
        raise PatchworkError(f"The task both sets and removes {pointer.text}. Keep one of the two.")
    path = pattern_of(pointer, schema)
    if any(isinstance(segment, (Value, Flag, FlagName)) for segment in path[:-1]):
        raise NotEnforceable(f"{pointer.text}, which picks an item by what it then changes", "Pick it by its name")
    return RemoveField(path)


def pattern_of(pointer: Pointer, schema: Schema) -> Pattern:
    path: Pattern = ()
    for token in pointer.tokens:
        kind = schema.type_at(path)
        looks_like_item = token == EVERY or "=" in token or is_position(token)
        is_item = kind == "array" or (kind is None and looks_like_item)
        path = (*path, _item(pointer, token, path, schema) if is_item else token)
    return path


def _item(pointer: Pointer, token: str, path: Pattern, schema: Schema) -> Any:
    holds_words = schema.type_at((*path, 0)) in ("string", None)
    if is_position(token):
        raise NotEnforceable(
            f"{pointer.text}, as the owner may put another item at position {token}",
            "Pick the item by its fields, as in name=app, or write * for every item",
        )
    if token == EVERY or (token == EVERY_NAME and is_container_list(path)):
        return Every()
    if holds_words and token.startswith("flag=") and flags.is_flag(name := token.removeprefix("flag=")):
        return FlagName(name)
    if token.startswith("="):
        words = token[1:].split(" ", 1)
        if holds_words and flags.is_flag(words[0]):
            return Flag((token[1:],) if "=" in words[0] else tuple(words))
        return Value.of(_typed(token[1:], (*path, 0), pointer, schema))
    if not (fields := selector(token)):
        raise PatchworkError(f"In {pointer.text}, {token!r} does not pick an item of a list. Write name={token}.")
    return Key.of({name: _typed(text, (*path, 0, name), pointer, schema) for name, text in fields.items()}, fields)


def _typed(text: str, path: Pattern, pointer: Pointer, schema: Schema) -> Any:
    """Return the value that a pointer spells."""
    kind, value = schema.type_at(path), text
    with contextlib.suppress(ValueError):
        value = text if kind == "string" else json.loads(text)
    if kind is None and value != text:
        raise NotEnforceable(
            f"{pointer.text}, as the schema does not say whether {text} is a string", "Pick the item by another field"
        )
    return None if value == "" and isinstance(path[-1], str) else value


def _as_words(rules: list[Edit]) -> list[Edit]:
    """Put plain words of a command line before its `--`, unless the definition has one too."""
    with_end = {rule.path[:-1] for rule in rules if rule.path[-1] == Value.of(flags.END_OF_FLAGS)}

    def is_word(rule: Edit) -> bool:
        is_merged_value = isinstance(rule, EnsureItem) and rule.atomic and isinstance(rule.path[-1], Value)
        return bool(is_merged_value) and isinstance(rule.value, str) and rule.path[:-1] not in with_end

    return [replace(rule, path=(*rule.path[:-1], Flag((rule.value,)))) if is_word(rule) else rule for rule in rules]


def _with_identities(rules: list[Edit], schema: Schema) -> list[Edit]:
    """Give each `*` the fields that the note knows its items by: their keys, or those that no rule changes."""

    def names_of(path: Pattern) -> tuple[str, ...]:
        here = [rule for rule in rules if general(rule.path[: len(path)]) == general(path) and rule.path != path]
        named = (rule.path[len(path)] for rule in here if not _removes_item(rule, len(path)))
        fields = schema.fields_at((*path, 0))
        changed = {rule.path[len(path) + 1] for rule in here if len(rule.path) > len(path) + 1}
        unchanged = (name for name in fields if schema.type_at((*path, 0, name)) in _SCALAR_TYPES)
        return (
            schema.form(path, []).keys
            or next((segment.names for segment in named if isinstance(segment, Key)), ())
            or (("name",) if "name" in fields or not fields else ())
            or tuple(sorted(set(unchanged) - changed))
        )

    def identified(path: Pattern) -> Pattern:
        return tuple(
            Every(names_of(path[:length])) if isinstance(segment, Every) else segment
            for length, segment in enumerate(path)
        )

    return [replace(rule, path=identified(rule.path)) for rule in rules]


def _removes_item(rule: Edit, list_depth: int) -> bool:
    return isinstance(rule, RemoveField) and len(rule.path) == list_depth + 1


def _companions(rules: list[Edit], schema: Schema) -> Iterator[Edit]:
    """Return the fields that must change along with a named one, or the server would refuse or refill it."""
    named = {rule.path for rule in rules}
    for rule in rules:
        parent, name = rule.path[:-1], rule.path[-1]
        if name == "serviceAccountName" and "serviceAccount" in schema.fields_at(parent):
            if (*parent, "serviceAccount") not in named:
                yield replace(rule, path=(*parent, "serviceAccount"))
        elif isinstance(rule, SetField) and "env" in rule.path[:-2]:
            length = rule.path.index("env") + 2
            variable, other = rule.path[:length], _OTHER_ENV_FORM.get(str(rule.path[length]))
            if other in schema.fields_at(variable) and not any(
                path[: length + 1] == (*variable, other) for path in named
            ):
                yield RemoveField((*variable, str(other)))


def _check_literals(rule: Edit) -> None:
    """Refuse what a policy cannot spell, as the server gives its paths Go's escapes, and makes floats of numbers."""
    for name in rule.path:
        if isinstance(name, str) and any(not (char.isprintable() or "\x7f" < char <= "\uffff") for char in name):
            raise NotEnforceable(f"the key {name!r}, which has a control character", "Rename the key")
    for _path, value in walk([rule.value]):
        if is_scalar(value) and isinstance(value, (int, float)) and abs(value) > _LARGEST_EXACT:
            raise NotEnforceable(f"{shown(rule.path)}, as a policy would round the number {value}")
