"""Make the body of a patch's server-side apply."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ..._fields.document import Document
from ..._fields.paths import Segment
from ..._fields.segments import Key
from ..._fields.values import Object, is_scalar
from ..model.edits import Edit, Ensure, SetField


@dataclass
class _Named:
    whole: bool = False
    children: dict[Segment, _Named] = field(default_factory=dict)


def apply_body(edits: Iterable[Edit], values: Document) -> Object:
    """Return the named fields as `values` has them: merged values whole, and items in their order."""
    root = _Named()
    for edit in edits:
        if isinstance(edit, (SetField, Ensure)):
            node = root
            for segment in edit.owned_path:
                node = node.children.setdefault(segment, _Named())
            node.whole |= isinstance(edit, SetField) or bool(edit.atomic)
    body: Object = _part(values, values.root, root)
    return body


def _part(values: Document, value: Any, named: _Named) -> Any:
    if named.whole or is_scalar(value):
        return value
    places = {segment: place for segment in named.children if (place := values.find(value, segment)) is not None}
    parts = {segment: _part(values, value[place], named.children[segment]) for segment, place in places.items()}
    if isinstance(value, dict):
        return parts
    return [
        {**segment.new_item(), **parts[segment]} if isinstance(segment, Key) else value[places[segment]]
        for segment in sorted(places, key=places.__getitem__)
    ]
