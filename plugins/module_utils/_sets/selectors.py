"""Refuse a patch that takes its objects out of its own selection. Each run would undo what the last one laid."""

from __future__ import annotations

import re

from .._errors import PatchworkError
from .._fields.document import get
from .._fields.rendering import spelled
from .._fields.values import ABSENT
from .._patch.model.intent import Patch
from .._patch.ordinary.targets import TargetSet

_TERM = re.compile(
    r"(?P<missing>!)?\s*(?P<key>[\w./-]+)\s*(?P<sign>!=|==?|[<>]|notin\b|in\b)?\s*(?P<values>\(.*?\)|[^,]*)"
)


def refuse_self_defeating(targets: TargetSet) -> None:
    labels, fields = (list(_TERM.finditer(text or "")) for text in (targets.selection.labels, targets.selection.fields))
    terms: list[tuple[tuple[str, ...], re.Match[str]]] = [
        (("metadata", "labels", term["key"]), term) for term in labels
    ]
    terms += [(tuple(term["key"].split(".")), term) for term in fields]
    for path, term in terms:
        if not _still_matches(targets.patch, path, term):
            raise PatchworkError(
                f"The patch changes {term['key']}, so its objects would stop matching {term[0].strip()}, and the "
                "next run would prune it. Choose the targets by something that the patch leaves alone."
            )


def _still_matches(patch: Patch, path: tuple[str, ...], term: re.Match[str]) -> bool:
    is_negated = bool(term["missing"]) or term["sign"] in ("!=", "notin")
    if any(tuple(pointer.tokens) == path[: len(pointer.tokens)] for pointer in patch.removes):
        return is_negated
    if (value := get(patch.body, path)) is ABSENT:
        return True
    if term["sign"] in ("<", ">"):
        return False
    is_named = not term["sign"] or spelled(value) in map(str.strip, term["values"].strip("()").split(","))
    return is_named != is_negated
