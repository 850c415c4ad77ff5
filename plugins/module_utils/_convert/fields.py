"""What the conversions share: rename fields and pointers, and refuse those that have nowhere to go."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._errors import PatchworkError, did_you_mean
from .._fields.values import Object


def no_equivalent(field: str, target: str, hint: str = "") -> PatchworkError:
    return PatchworkError(
        f"{field} has no equivalent in {target}, the version that the server has.{hint} "
        f"Leave it out, or write the patch for {target}."
    )


def as_map(value: Any, where: str) -> Object:
    if not isinstance(value, dict):
        raise PatchworkError(f"{where} must be a map. Check its indentation.")
    return value


def as_list(value: Any, where: str) -> list[Any]:
    if not isinstance(value, list):
        raise PatchworkError(f"{where} must be a list. Start each item with a dash.")
    return value


def renamed(value: Any, names: Mapping[str, str], where: str, target: str) -> Object:
    """A map under its new keys. `names` holds every key that it may have."""
    for key in as_map(value, where):
        if key not in names:
            raise no_equivalent(f"{where}/{key}", target, did_you_mean(key, names))
    return {names[key]: item for key, item in value.items()}


def segments(pointer: str) -> list[str]:
    """Still escaped. A malformed pointer has none, and is left for the pointer parser to refuse."""
    return pointer.split("/")[1:] if pointer.startswith("/") else []


def move_pointer(pointer: str, moves: Mapping[str, str]) -> str | None:
    for old, new in moves.items():
        if pointer == old or pointer.startswith(f"{old}/"):
            return new + pointer[len(old) :]
    return None
