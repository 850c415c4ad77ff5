"""Write CEL. Every value and name from a task goes through `text` or `literal`, so none of it is ever code."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any


def text(value: str) -> str:
    """Return a string literal. JSON's escapes are all CEL's too."""
    return json.dumps(value, ensure_ascii=False)


def literal(value: Any) -> str:
    """Return any value as a literal. The members of a map or list must have one type, so each is `dyn`."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{text(name)}: dyn({literal(child)})" for name, child in value.items()) + "}"
    if isinstance(value, list):
        return listed(f"dyn({literal(item)})" for item in value)
    return json.dumps(value, ensure_ascii=False)


def listed(expressions: Iterable[str]) -> str:
    return f"[{', '.join(expressions)}]"


def joined(*strings: str) -> str:
    """Concatenate the strings. A long chain of `+` would reach the parser's limit on depth."""
    parts = [part for part in strings if part != '""']
    return f"{listed(parts)}.join()" if len(parts) > 1 else parts[0] if parts else '""'


def let(bindings: dict[str, str], body: str) -> str:
    """Bind names for an expression, as Kubernetes has no `cel.bind`. A binding may use those before it."""
    for name, value in reversed(list(bindings.items())):
        body = f"[{value}].map({name}, {body})[0]"
    return body


def choice(condition: str, then: str, otherwise: str = '""') -> str:
    return {"true": then, "false": otherwise}.get(condition, f"({condition} ? {then} : {otherwise})")


def any_of(*conditions: str) -> str:
    parts = [part for part in conditions if part != "false"]
    return f"({' || '.join(parts)})" if len(parts) > 1 else parts[0] if parts else "false"


def written(value: str) -> str:
    """Print a list as JSON, but for Go's escapes in strings, and with fractions cut to six decimals."""
    return f'"%s".format([{value}])'


def field(maybe: str, name: str) -> str:
    """Return a field of a value that may be missing. Each of the two is a list of one or none."""
    return f"{maybe}.map(m, type(m) == map && {text(name)} in m, m[{text(name)}])"


def string_at(root: str, *names: str) -> str:
    """Return the string at this place, which is empty where it is missing."""
    return f"dyn({root})" + "".join(f"[?{text(name)}]" for name in names) + '.orValue("")'
