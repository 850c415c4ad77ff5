"""Tell when an owner has read a patch's list, map or file, changed it and written it back, and take the patch out."""

from __future__ import annotations

import difflib
import re
from typing import Any

from ..._fields.values import ABSENT, canonical, same
from .edits import Digest

_MOST_PARTS = 32


def own_parts(value: Any, *displaced: Any) -> frozenset[str]:
    """Return short digests of the items, entries or lines of a value that none of the displaced values has."""
    return frozenset(sorted(_digests(value).difference(*map(_digests, displaced)))[:_MOST_PARTS])


def has_any(value: Any, parts: frozenset[str]) -> bool:
    return bool(parts) and not parts.isdisjoint(_digests(value))


def without_patch(current: Any, patched: Any, original: Any) -> Any:
    """Merge the owner's change, from `patched` to `current`, into `original`. Return None if the two collide."""
    if original is ABSENT and not isinstance(patched, str):
        original = type(patched)()
    if not type(current) is type(patched) is type(original):
        return None
    if isinstance(current, dict):
        kept = {key: original.get(key, ABSENT) for key in {**patched, **original} if _agree(current, patched, key)}
        return {key: value for key, value in {**current, **kept}.items() if value is not ABSENT}
    if isinstance(current, list):
        return _merged(current, patched, original)
    lines = _merged(*(text.splitlines(keepends=True) for text in (current, patched, original)))
    return None if lines is None else "".join(lines)


def _agree(one: dict[str, Any], other: dict[str, Any], key: str) -> bool:
    return same(one.get(key, ABSENT), other.get(key, ABSENT))


def _merged(current: list[Any], patched: list[Any], original: list[Any]) -> list[Any] | None:
    base, theirs, ours = (list(map(canonical, side)) for side in (patched, current, original))
    blocks = difflib.SequenceMatcher(None, base, theirs, autojunk=False).get_matching_blocks()
    merged = list(current)
    for tag, start, stop, first, last in reversed(difflib.SequenceMatcher(None, base, ours, False).get_opcodes()):
        if tag != "equal":
            holding = [block for block in blocks if block.size and block.a <= start and stop <= block.a + block.size]
            if not holding:
                return None
            shift = holding[0].b - holding[0].a
            merged[start + shift : stop + shift] = original[first:last]
    return merged


def _digests(value: Any) -> set[str]:
    if isinstance(value, str):
        parts: Any = [line.strip() for line in value.splitlines() if re.search(r"\w", line)] if "\n" in value else []
    else:
        parts = value.items() if isinstance(value, dict) else value if isinstance(value, list) else []
    return {Digest.of(part).sha256[:8] for part in parts}
