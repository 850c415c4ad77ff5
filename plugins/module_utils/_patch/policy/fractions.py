"""Note the fractions inside a map or list exactly, since CEL prints them there to six decimals.

Behind the value, a line lists each distinct fraction as text, with the key that it stands under.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..._fields.values import is_scalar
from . import cel

# CEL has no recursion, so the search is spelt out to this depth.
_DEPTH = 7


def listed(values: str, positions: Callable[[str], str]) -> str:
    """Return CEL for the sorted entries of a list of values. A map's order changes from one write to the next."""
    entry = cel.written("[dyn(p[0]), dyn(string(p[1]))]") + ' + "\\n"'
    children = (
        "(type(p[1]) == map ? p[1].map(k, [dyn(k), dyn(p[1][k])]) : "
        "type(p[1]) == list ? p[1].map(k, [dyn(p[0]), dyn(k)]) : [])"
    )
    search = '""'
    for _level in range(_DEPTH):
        search = f"(type(p[1]) == double ? {entry} : {children}.map(p, {search}).join())"
    bindings = {
        "all": f'{values}.map(v, [dyn(""), dyn(v)]).map(p, {search}).join().split("\\n").filter(e, e != "")',
        "ranks": "all.map(e, size(all.filter(o, o < e)))",
    }
    return cel.let(bindings, f"{positions('all')}.map(i, i in ranks, dyn(all[ranks.indexOf(i)]))")


def restored(found: list[Any], parse: Callable[[str], Any]) -> tuple[list[Any], bool]:
    """Return the values with their exact fractions, and whether any of those is not known."""
    if not found or is_scalar(found[0]):
        return found, False
    exact: dict[str, set[float]] = {}
    for key, digits in map(parse, (entry for entry in found if isinstance(entry, str))):
        exact.setdefault(f"{key} {float(digits):.6f}", set()).add(float(digits))
    unknown = []

    def mended(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: mended(name, child) for name, child in value.items()}
        if isinstance(value, list):
            return [mended(key, item) for item in value]
        if isinstance(value, float):
            if len(choices := exact.get(f"{key} {value:.6f}", ())) == 1:
                return min(choices)
            unknown.append(key)
        return value

    return [mended("", value) for value in found if not isinstance(value, str)], bool(unknown)
