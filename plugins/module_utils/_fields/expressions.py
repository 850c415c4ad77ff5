"""Match a user's regular expression against lines, and give up on one that would take for ever."""

from __future__ import annotations

import functools
import json
import re
import subprocess
import sys

from .._errors import PatchworkError

PATIENCE_SECONDS = 3
_SEARCH = "import json,re,sys; it,*lines=json.load(sys.stdin); print([int(bool(re.search(it,x))) for x in lines])"


class SlowExpression(PatchworkError):
    def __init__(self, expression: str) -> None:
        super().__init__(
            f"The expression '{expression}' takes over {PATIENCE_SECONDS} s on this text. A repeat inside a repeat, "
            "as in (a+ ?)+, can take for ever. Match only the start of the line, or write one repeat, as in [a ]+."
        )


def matching(expression: str, lines: list[str]) -> list[int]:
    """Return the positions of the lines in which the expression is found."""
    if len(re.findall(r"[*+{]", expression)) < 2 and not re.search(r"\)[*+{]", expression):
        return [position for position, line in enumerate(lines) if re.search(expression, line)]
    known = _answers(expression)
    if unknown := [line for line in dict.fromkeys(lines) if line not in known]:
        known.update(zip(unknown, _searched(expression, unknown)))
    if any(known[line] is None for line in lines):
        raise SlowExpression(expression)
    return [position for position, line in enumerate(lines) if known[line]]


@functools.lru_cache(maxsize=64)
def _answers(_expression: str) -> dict[str, bool | None]:
    """Return the store of an expression's answers by line, with None where the search gave up."""
    return {}


def _searched(expression: str, lines: list[str]) -> list[bool | None]:
    """Search in a process of its own, since Python cannot interrupt a search in a thread."""
    command, given = [sys.executable, "-I", "-S", "-c", _SEARCH], json.dumps([expression, *lines])
    try:
        done = subprocess.run(
            command, input=given, capture_output=True, text=True, timeout=PATIENCE_SECONDS, check=True
        )
    except subprocess.TimeoutExpired:
        return [None] * len(lines)
    return list(map(bool, json.loads(done.stdout)))
