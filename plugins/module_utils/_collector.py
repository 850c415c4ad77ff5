"""Keep Python's cycle collector out of work that it only slows down."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """A large read makes millions of objects and no cycles, and each collection would walk all of them again."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def collect_seldom() -> None:
    """A task has its process to itself and makes few cycles, so Python's default of 700 new objects is too eager."""
    gc.set_threshold(100_000)
