"""Hold what is stored with a patch besides its edits: its terms, and who last wrote it."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, field
from typing import Any

from ..._errors import PatchworkError
from ..._fields.values import Object
from .conditions import Condition
from .step_format import typed, without_empty
from .workloads import Workload

STAMP_KEYS = ("reason", "by", "at", "expires", "onlyWhile", "restart", "restartFor", "restartDue")


@dataclass(frozen=True)
class Terms:
    """The terms of a patch give no edit, and a change of them is still a change."""

    reason: str | None = None
    expires: str | None = None
    only_while: tuple[Condition, ...] = ()
    restart: tuple[Workload, ...] = ()  # These roll out when the patch changes its ConfigMap.
    restart_for: tuple[str, ...] = ()  # On such a workload, these are the names of the ConfigMaps.
    is_restart_due: bool = False  # One of them is about to change, or has, and the rollout has not begun.


@dataclass(frozen=True)
class Stamp:
    """A stamp says on what terms a patch was last written, by whom, and when."""

    terms: Terms = field(default_factory=Terms)
    by: str | None = None
    at: str | None = None

    @classmethod
    def read(cls, data: Object) -> Stamp:
        """Read a stamp from among other keys. An undo does not depend on it, so what is damaged is left out."""

        def text(key: str) -> str | None:
            return value if isinstance(value := data.get(key), str) else None

        def each(key: str, read: Any) -> tuple[Any, ...]:
            with contextlib.suppress(PatchworkError, LookupError, TypeError, AttributeError):
                return tuple(map(read, typed(data.get(key, []), list)))
            return ()

        terms = Terms(
            text("reason"),
            text("expires"),
            each("onlyWhile", Condition.read),
            each("restart", Workload.of),
            each("restartFor", lambda name: typed(name, str)),
            data.get("restartDue") is True,
        )
        return cls(terms, text("by"), text("at"))

    def dump(self) -> Object:
        terms = self.terms
        return without_empty(
            reason=terms.reason,
            by=self.by,
            at=self.at,
            expires=terms.expires,
            onlyWhile=[condition.dump() for condition in terms.only_while],
            restart=[workload._asdict() for workload in terms.restart],
            restartFor=list(terms.restart_for),
            restartDue=terms.is_restart_due,
        )
