"""Read the entries of `merge`, which name the values that a patch edits entry by entry."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..._errors import PatchworkError
from ..._fields.document import Document
from ..._fields.pointer import Pointer
from ..._fields.text import LINES
from ..._fields.values import Object, is_scalar

BY_FLAG = ("flag",)


@dataclass(frozen=True)
class Merge:
    pointer: Pointer
    by: tuple[str, ...] = ()
    format: str | None = None  # of the file that the string at the pointer holds
    after: str | None = None
    replaces: str | None = None

    @classmethod
    def of(cls, entry: Object) -> Merge:
        text_options = (entry.get(name) or None for name in ("format", "after", "replaces"))
        merge = cls(Pointer.parse(entry["path"]), tuple(entry.get("by") or ()), *text_options)
        merge._check_options()
        return merge

    def _check_options(self) -> None:
        about = f"The merge of {self.pointer.text}"
        if self.after and self.replaces:
            raise PatchworkError(f"{about} has both after and replaces. Keep one of the two.")
        if self.format == LINES and self.by:
            raise PatchworkError(f"{about} has by, but lines have no fields. Leave by out.")
        if expression := self.after or self.replaces:
            if self.format != LINES:
                raise PatchworkError(f"{about} has after or replaces, which pick a line. Add format: lines.")
            try:
                re.compile(expression)
            except re.error as error:
                raise PatchworkError(
                    f"{about} has {expression!r}, which is not a regular expression: {error}. "
                    "Put a \\ before each of ( ) [ { * + ? that stands for itself."
                ) from None

    @property
    def intent(self) -> tuple[Any, ...]:
        """Return this merge's part of a patch's digest, which an option that is not used must not change."""
        return (self.pointer.text, self.by, *((self.format, self.after, self.replaces) if self.format else ()))

    def is_used_by(self, body: Object, removes: Sequence[Pointer]) -> bool:
        """Say whether it names a part of the definition, or opens a text for `remove`. Raise for a misfit."""
        document = Document(body)
        places = self.pointer.locate_all(document)
        for place in places:
            self._check_value(document.get(place))
        return bool(places) or bool(self.format and any(map(self.pointer.leads_to, removes)))

    def _check_value(self, value: Any) -> None:
        if self.format == LINES:
            is_text = isinstance(value, str) and value.strip()
            problem = None if is_text else "no lines of text. With format: lines, give the lines as one string"
        elif is_scalar(value) and self.format:
            problem = (
                f"a single value. With format: {self.format}, give the entries to set as a map or a list, not as text"
            )
        elif is_scalar(value):
            problem = "a single value. Name a list or a map, or add format to edit a file inside a string"
        else:
            problem = "a map. Leave by out" if self.by and isinstance(value, dict) else None
        if problem:
            raise PatchworkError(f"merge names {self.pointer.text}, which is {problem}.")
