"""Say how far a long fleet has come."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

EVERY_SECONDS = 5
Item = TypeVar("Item")


def counted(finished: Iterable[Item], total: int, show: Callable[[str], None]) -> Iterator[Item]:
    shown_at = time.monotonic()
    for count, item in enumerate(finished, 1):
        if count < total and time.monotonic() - shown_at >= EVERY_SECONDS:
            show(f"{count} of {total} objects are done.")
            shown_at = time.monotonic()
        yield item
