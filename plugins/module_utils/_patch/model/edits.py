"""An edit is a single field or entry that a patch wants set or removed."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ..._fields.blocks import Block
from ..._fields.document import Document
from ..._fields.paths import ItemSegment, Path
from ..._fields.segments import Key
from ..._fields.values import ABSENT, HIDDEN, UNREADABLE, canonical, same


@dataclass(frozen=True)
class Digest:
    """A digest stands in a record for a large value, which undo has only to recognise."""

    sha256: str
    own_parts: frozenset[str] = field(default=frozenset(), compare=False)  # See `parts.own_parts`.

    @classmethod
    def of(cls, value: Any) -> Digest:
        return cls(hashlib.sha256(canonical(value).encode(errors="replace")).hexdigest())


@dataclass(frozen=True)
class Edit:
    path: Path
    value: Any = ABSENT
    # The atomic value that this is an entry of, if any. The server knows only that value, and who owns it.
    atomic: Path = ()
    # Another patch made this edit and was undone. It stays because this patch builds on it.
    inherited: bool = False
    before: ItemSegment | None = None  # the item that a new one goes ahead of
    is_first: bool = False  # A new item goes ahead of all that its list has.

    leads_to_others: ClassVar[bool] = False  # whether further edits may go on inside it

    @property
    def owned_path(self) -> Path:
        """Return the field as the server counts ownership."""
        return self.atomic or self.path

    @property
    def identity(self) -> tuple[type, Path, bool]:
        """Return what is equal for edits that differ at most in their value."""
        return type(self), self.path, self.is_first

    def holds(self, values: Document) -> bool:
        current = values.get(self.path)
        if self.value is HIDDEN:
            return current is not ABSENT
        if isinstance(block := self.path[-1], Block) and block.within is not None and self.value is not ABSENT:
            return block.reads_as(current)
        return Digest.of(current) == self.value if isinstance(self.value, Digest) else same(current, self.value)

    def owned_fields(self) -> list[Path]:
        """Return what applying this edit makes its manager own."""
        return []


@dataclass(frozen=True)
class SetField(Edit):
    def owned_fields(self) -> list[Path]:
        return [self.owned_path]


@dataclass(frozen=True)
class RemoveField(Edit):
    # Whether the map or list that it takes from may vanish, and undo is then to make that again.
    recreate_parent: bool = False


@dataclass(frozen=True)
class Ensure(Edit):
    """This edit asks that something exists, whatever is in it."""

    leads_to_others: ClassVar[bool] = True

    def holds(self, values: Document) -> bool:
        return values.get(self.path) not in (ABSENT, UNREADABLE)


@dataclass(frozen=True)
class EnsureItem(Ensure):
    """This edit asks for a list item. `value` is the task's spelling of it, and the path has the server's."""

    # The patch added the item, although a patch that is now below it in the stack would make it too.
    introduced: bool = False

    def owned_fields(self) -> list[Path]:
        last = self.path[-1]
        keys = last.names if isinstance(last, Key) and not self.atomic else ()
        return [self.owned_path, *((*self.path, name) for name in keys)]


@dataclass(frozen=True)
class EnsureEmpty(Ensure):
    """This edit asks for a map or list that the task gives as {} or []."""

    def holds(self, values: Document) -> bool:
        return isinstance(values.get(self.path), type(self.value))

    def owned_fields(self) -> list[Path]:
        return [self.owned_path] if self.atomic or self.value == {} else []


@dataclass(frozen=True)
class Retype(Edit):
    """A value of another type makes way for the map or list that the edits after it need."""

    def holds(self, values: Document) -> bool:
        return isinstance(values.get(self.path), type(self.value))


@dataclass(frozen=True)
class SideEffect(Edit):
    """The server did this along with the patch: a default, an alias, a dropped port, a webhook's addition."""


@dataclass(frozen=True)
class Correction(Edit):
    """Reverting the other edits leaves `value` here, where something else had been."""


@dataclass(frozen=True)
class RewriteImage(Edit):
    """This is a rule of a policy. It gives a container's image the name that the patch's `images` make of it."""


# The kinds of edit that a task can ask for.
NAMED: tuple[type[Edit], ...] = (SetField, RemoveField, Ensure)
