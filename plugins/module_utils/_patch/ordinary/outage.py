"""Let a fleet find out once that its server has stopped answering, and not once for each target."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TypeVar

from ..._errors import PatchworkError, Unreachable

Found = TypeVar("Found")


class Outage:
    """One request that gets no answer can be one object's slow webhook. A plain read that gets none is an outage."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._error: Unreachable | None = None

    def probe(self, read: Callable[[], Found]) -> Found:
        with self._lock:
            if self._error:
                raise Unreachable(self._error.msg)
            try:
                return read()
            except Unreachable as error:
                self._error = error
                raise

    def check(self) -> None:
        """Raise if the server is known to be down. This waits for a probe that is under way."""
        with self._lock:
            if self._error:
                raise PatchworkError(f"Not touched, because the server has stopped answering. {self._error.msg}")
