"""The failures that a task reports. Their text is one line: the cause, then the fix."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable
from typing import Any


class PatchworkError(Exception):
    """A failure to show the user. `result` holds the return values known so far."""

    # True where a write may have been stored although its request failed.
    maybe_stored = False

    def __init__(self, msg: str, **result: Any) -> None:
        super().__init__(msg)
        self.msg = msg
        self.result = result

    def __str__(self) -> str:
        return self.msg


class BadText(PatchworkError):
    """A text does not parse. The message names the `line` too."""

    def __init__(self, msg: str, line: int | None) -> None:
        super().__init__(msg)
        self.line = line


class NotServed(PatchworkError):
    """The server has no such kind or API version."""


class Unreachable(PatchworkError):
    """No usable answer came in time. The same request may work later."""


class ApiError(PatchworkError):
    """The server refused a request. `detail` and `causes` are its own words."""

    def __init__(self, msg: str, status: int, body: dict[str, Any], retry_after: int | None = None) -> None:
        super().__init__(msg)
        self.status = status
        self.retry_after = retry_after
        self.reason: str = body.get("reason") or ""
        self.detail: str = body.get("message") or ""
        self.causes: list[dict[str, str]] = (body.get("details") or {}).get("causes") or []

    @property
    def is_busy(self) -> bool:
        return self.status in (429, 502, 503, 504) or (self.status >= 500 and self.retry_after is not None)

    @property
    def is_rbac(self) -> bool:
        """Admission answers 403 too, and no Role mends that."""
        return self.status == 403 and bool(re.search(r'User ".*" cannot ', self.detail))


def abbreviate(names: Iterable[str], most: int = 10) -> str:
    """Return the first few distinct names in order, and how many more there are."""
    ordered = sorted(set(names))
    return ", ".join(ordered[:most]) + (f" and {len(ordered) - most} more" if ordered[most:] else "")


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing."""
    by_lower = {name.lower(): name for name in known}
    near = difflib.get_close_matches(word.lower(), by_lower, n=1)
    return f" Did you mean {by_lower[near[0]]}?" if near else ""


def not_a_string(pointer: str, value: Any) -> PatchworkError:
    kind = "a boolean" if isinstance(value, bool) else "a number"
    return PatchworkError(
        f"{pointer} must be a string, and YAML read it as {kind}. "
        "Quote it in the definition, or pass a variable through the string filter."
    )
