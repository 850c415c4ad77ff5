"""Keep two runs of one set apart, with an annotation on its inventory that the holder keeps changing.

A lock that has stood still for a while is that of a killed run. Nobody compares clocks, as theirs may differ.
"""

from __future__ import annotations

import contextlib
import itertools
import secrets
import threading
import time
from collections.abc import Callable, Iterator

from .._errors import PatchworkError
from .._fields.content import annotations_of
from .._fields.values import Object

KEY = "set.patchwork.kube/lock"
LEASE_SECONDS = 20
RENEW_SECONDS = 5
PATIENCE_SECONDS = 300


def holder(config_map: Object | None) -> str | None:
    return annotations_of(config_map).get(KEY) if config_map else None


def annotations_with(config_map: Object | None, lock: str | None) -> dict[str, str]:
    """Return the inventory's annotations with this lock, or with none."""
    others = {key: text for key, text in (annotations_of(config_map) if config_map else {}).items() if key != KEY}
    return {**others, KEY: lock} if lock else others


class RunLock:
    def __init__(self) -> None:
        self._run, self._renewals, self.was_taken = secrets.token_hex(8), itertools.count(1), False

    def next_text(self) -> str:
        self.was_taken = True
        return f"{self._run} {next(self._renewals)}"

    def is_ours(self, config_map: Object | None) -> bool:
        return (holder(config_map) or "").startswith(self._run)

    def wait_for_others(self, read: Callable[[], Object | None]) -> Object | None:
        """Return the inventory once it has no lock, or one whose holder is gone."""
        started = changed = time.monotonic()
        config_map = read()
        while (lock := holder(config_map)) and time.monotonic() - changed < LEASE_SECONDS:
            if time.monotonic() - started > PATIENCE_SECONDS:
                raise PatchworkError(
                    f"Another run of the set is still under way after {PATIENCE_SECONDS} s. Let it end, and run "
                    "this one again."
                )
            time.sleep(0.5)
            config_map = read()
            changed = changed if holder(config_map) == lock else time.monotonic()
        return config_map

    @contextlib.contextmanager
    def renewed_by(self, renew: Callable[[], None]) -> Iterator[None]:
        has_ended = threading.Event()

        def keep_fresh() -> None:
            while not has_ended.wait(RENEW_SECONDS):
                renew()

        thread = threading.Thread(target=keep_fresh, daemon=True)
        thread.start()
        try:
            yield
        finally:
            has_ended.set()
            thread.join()
