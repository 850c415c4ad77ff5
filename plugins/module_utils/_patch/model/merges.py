"""Read the entries of `merge`, which name the values that a patch edits entry by entry."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..._errors import PatchworkError
from ..._fields import flags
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
    within: str | None = None
    list_flags: tuple[str, ...] = ()  # The value of each is a list with commas.
    is_at_start: bool = False

    @classmethod
    def of(cls, entry: Object) -> Merge:
        text_options = (entry.get(name) or None for name in ("format", "after", "replaces", "within"))
        merge = cls(Pointer.parse(entry["path"]), tuple(entry.get("by") or ()), *text_options)  # type: ignore[arg-type]
        merge = replace(merge, list_flags=tuple(entry.get("list_flags") or ()), is_at_start=entry.get("at") == "start")
        merge._check_options()
        return merge

    def _check_options(self) -> None:
        about = f"The merge of {self.pointer.text}"
        if self.after and self.replaces:
            raise PatchworkError(f"{about} has both after and replaces. Keep one of the two.")
        if self.format == LINES and self.by:
            raise PatchworkError(f"{about} has by, but lines have no fields. Leave by out.")
        if self.is_at_start and (self.after or self.replaces):
            raise PatchworkError(f"{about} has at: start, and after or replaces gives another place. Keep one.")
        if self.list_flags and self.by != BY_FLAG:
            raise PatchworkError(f"{about} has list_flags, which finds flags by their names. Add by: [flag].")
        for name in (name for name in self.list_flags if flags.flag_name(name) != name):
            raise PatchworkError(f"{about} has {name!r} in list_flags. Write a flag's name, as in --feature-gates.")
        for expression in filter(None, (self.after, self.replaces, self.within)):
            if self.format != LINES:
                raise PatchworkError(f"{about} has after, replaces or within, which pick a line. Add format: lines.")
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
        text = (self.format, self.after, self.replaces) if self.format else ()
        later = (self.within, self.list_flags, self.is_at_start)
        return (self.pointer.text, self.by, *text, *(later if any(later) else ()))

    @property
    def opens_texts(self) -> bool:
        """Say whether a pointer can go on into a string here."""
        return bool(self.format or self.list_flags)

    @property
    def opener(self) -> Merge:
        """Return only what such a pointer needs."""
        return Merge.of(self.dump_opener())

    def dump_opener(self) -> Object:
        lists = {"by": list(BY_FLAG), "list_flags": list(self.list_flags)} if self.list_flags else {}
        return {"path": self.pointer.text, **({"format": self.format} if self.format else {}), **lists}

    def is_used_by(self, body: Object, pointers: Sequence[Pointer]) -> bool:
        """Say whether it names a part of the definition, or opens a text for a pointer. Raise for a misfit."""
        document = Document(body)
        places = self.pointer.locate_all(document)
        for place in places:
            self._check_value(document.get(place))
        return bool(places) or (self.opens_texts and any(map(self.pointer.leads_to, pointers)))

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
            is_for_lists = self.by or self.is_at_start
            problem = "a map. Leave by and at out" if is_for_lists and isinstance(value, dict) else None
        if problem:
            raise PatchworkError(f"merge names {self.pointer.text}, which is {problem}.")
