"""A `PatchSpec` is all that one task asks for. `read_spec` makes one with no Ansible and no server."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .model.awaited_field import AwaitedField
from .model.intent import Patch
from .model.selection import Selection
from .model.terms import Terms
from .options import OPTIONS


@dataclass(frozen=True)
class Wait:
    for_readiness: bool = False
    timeout: float = OPTIONS["wait_timeout"]["default"]
    condition: dict[str, Any] | None = None
    field: AwaitedField | None = None


@dataclass(frozen=True)
class TargetSpec:
    """A target spec holds what one document asks for, with its kind spelt as the user spelt it."""

    kind: str
    api_version: str | None
    selection: Selection
    patch: Patch
    kind_option: str | None = None  # Only the server can say whether this other spelling is the same kind.


@dataclass(frozen=True)
class PatchSpec:
    """A spec has a target for each document, or none with `everywhere`."""

    name: str
    targets: tuple[TargetSpec, ...] = ()
    state: str = "present"
    if_missing: str = "fail"
    subresource: str | None = None
    wait: Wait = field(default_factory=Wait)
    rollback: bool = False
    enforce: bool = False
    everywhere: bool = False
    has_kinds: bool = False  # It is enough that one of its kinds has a target.
    terms: Terms = field(default_factory=Terms)
    is_expired: bool = False  # That is why its state is absent.
    warnings: tuple[str, ...] = ()
    written_ahead: frozenset[str] = frozenset()  # A joint write has seen to the targets with these keys.

    @property
    def ends_patch(self) -> bool:
        return self.state != "present"
