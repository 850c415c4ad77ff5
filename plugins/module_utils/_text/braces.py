"""Follow the braces of a file that is edited as lines, such as a Corefile or an nginx.conf."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Sequence

_QUOTED_OR_COMMENT = re.compile(r"""\\.|"(?:\\.|[^"\\])*"|(?<!\w)'[^']*'|(?<![^\s;{}])#.*|(?<!\S)//.*""")


def depths(lines: Iterable[str]) -> Iterable[int]:
    """Yield how many blocks are open after each line. Braces in quotes and comments do not count."""
    bare = (_QUOTED_OR_COMMENT.sub("", line) for line in lines)
    return itertools.accumulate(line.count("{") - line.count("}") for line in bare)


def are_balanced(lines: Iterable[str]) -> bool:
    found = [0, *depths(lines)]
    return min(found) == found[-1] == 0


def block_at(lines: Sequence[str], start: int) -> slice:
    """Return the block that this line opens, or else the line alone."""
    ends = (stop for stop, depth in enumerate(depths(lines[start:]), start + 1) if depth <= 0)
    return slice(start, next(ends, start + 1))
