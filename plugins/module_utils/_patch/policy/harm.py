"""Refuse rules that would fail an owner's write, or have no effect, by what is known of their kind."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..._fields.paths import leaves
from ..._fields.schema import Schema
from ..._fields.segments import Key
from ..model.edits import Edit
from . import kinds
from .assembly import Kind
from .patterns import Every, Pattern, shown
from .rules import NotEnforceable


def refuse_harmful(rules: Sequence[Edit], kind: Kind) -> None:
    facts = kind.facts
    for path in leaves(rule.path for rule in rules):
        if facts.is_immutable(path) or (path[0] != "metadata" and kind.schema.has_transition_rule(path)):
            raise NotEnforceable(
                f"{shown(path)}, as the server limits how it may change in a {kind.name} that exists, so the owner's "
                "writes would fail",
                f"Set it in the chart or manifest that the {kind.name} is made from",
            )
        if kinds.overlaps(path, facts.admitted) or (kind.name == "Pod" and _is_of_token(path)):
            raise NotEnforceable(
                f"{shown(path)}, as the server's own admission deals with that in a {kind.name} before any policy",
                f"Enforce it in the template of the {facts.maker}",
            )
        if path[:2] == ("metadata", "ownerReferences"):
            raise NotEnforceable(f"{shown(path)}, as controllers recognise their objects by it")


def _is_of_token(path: Pattern) -> bool:
    """Say whether the path picks the service account's volume or its mount, which admission would add again."""
    item = path[-1]
    if isinstance(item, Every):
        return path[-2] in ("volumes", "volumeMounts")
    values = (str(value) for each in path if isinstance(each, Key) for _name, value in each.fields)
    is_picked = any(value.startswith(kinds.TOKEN_VOLUME) or value == kinds.TOKEN_MOUNT for value in values)
    return is_picked or item in ("volumes", "volumeMounts")


def refuse_other_versions(rules: Sequence[Edit], kind: Kind, others: Mapping[str, Schema]) -> None:
    """Refuse a field that a served version of a built-in kind lacks. The server cannot convert those for a policy."""
    for api_version, schema in others.items():
        for path in leaves(rule.path for rule in rules):
            if not _is_alike(path, kind.schema, schema):
                raise NotEnforceable(
                    f"{shown(path)}, as {api_version} has that in another form, and a write of the {kind.name} in "
                    "that version would go around the policy",
                    f"Set it in the chart or manifest that the {kind.name} is made from",
                )


def _is_alike(path: Pattern, ours: Schema, theirs: Schema) -> bool:
    named = (length for length, segment in enumerate(path) if segment in ours.fields_at(path[:length]))
    has_fields = all(path[length] in theirs.fields_at(path[:length]) for length in named)
    return has_fields and (ours.type_at(path), ours.fields_at(path)) == (theirs.type_at(path), theirs.fields_at(path))
