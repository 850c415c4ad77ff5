"""Hold what the command and the module both take besides a set and its input."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple


class Settings(NamedTuple):
    warn: Callable[[str], None]
    option: Callable[[str], str]  # It spells an option as the user writes it, for the advice in an error.
    namespace: str = ""  # It is for the objects and the patches that have none.
    ignore_missing: bool = False
