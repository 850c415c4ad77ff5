"""Judge whether a field has the value that a task waits for."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass, replace
from typing import Any

from ..._fields.document import Document
from ..._fields.pointer import Pointer
from ..._fields.rendering import spelled
from ..._fields.values import Object, canonical, is_scalar, same
from ..._redact import is_secret

_EMPTY: tuple[Any, ...] = (None, "", [], {})
_SHOWN_CHARACTERS = 120


@dataclass(frozen=True)
class AwaitedField:
    """With no `value`, any will do that is not empty: a Service has `loadBalancer: {}` before it has one."""

    pointer: Pointer
    value: Any = None

    @property
    def is_in_status(self) -> bool:
        return self.pointer.tokens[0] == "status"

    def check(self, obj: Object) -> tuple[bool, str]:
        """Return whether the value is there, and the state in words."""
        values = self._values(Document(obj))
        others = [value for value in values if not self._accepts(value)]
        if values and not others:
            return True, f"{self.pointer.text} has {'a' if self.value is None else 'the'} value"
        if not values or self.value is None:
            return False, f"{self.pointer.text} has no value"
        if is_secret(obj):
            return False, f"{self.pointer.text} has another value"
        return False, f"{self.pointer.text} is {_shown(others[0])}, not {_shown(self.value)}"

    def _values(self, document: Document) -> list[Any]:
        """Return the field's values, or none unless every item that a `*` stands for has the field."""
        places, tokens = self.pointer.locate_all(document), self.pointer.tokens
        for length in range(1, len(tokens)) if self.pointer.has_wildcard else ():
            parents = replace(self.pointer, tokens=tokens[:length]).locate_all(document)
            if len(parents) != len({place[:length] for place in places}):
                return []
        return [document.get(place) for place in places]

    def _accepts(self, found: Any) -> bool:
        """Compare as text, because a template makes "3" of 3, and YAML makes a boolean of a condition's True."""
        if self.value is None:
            return found not in _EMPTY
        if isinstance(found, bool) or isinstance(self.value, bool):
            return spelled(found).lower() == spelled(self.value).lower()
        return same(found, self.value) or (is_scalar(found) and spelled(found) == spelled(self.value))


def _shown(value: Any) -> str:
    return textwrap.shorten(canonical(value), _SHOWN_CHARACTERS, placeholder="...")
