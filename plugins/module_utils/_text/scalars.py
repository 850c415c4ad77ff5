"""What a scalar's spelling means, and how to spell a value so that every reader agrees."""

from __future__ import annotations

import json
import math
import re
from typing import Any

from .nodes import Notation

_WORDS: dict[str, bool | None] = {
    spelling: value
    for value, words in (
        (True, ("y", "yes", "true", "on")),
        (False, ("n", "no", "false", "off")),
        (None, ("null", "~", "")),
    )
    for word in words
    for spelling in (word, word.capitalize(), word.upper())
}
_INTEGER = re.compile(r"[-+]?(?:0x[0-9a-f]+|0o[0-7]+|0b[01]+|(?P<octal>0[0-7]*)|[1-9][0-9]*)", re.IGNORECASE)
_DECIMAL = r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?"
_FLOAT = re.compile(_DECIMAL)
# Matched without underscores. It covers YAML 1.1, YAML 1.2 and Go.
_OTHER_TYPE = re.compile(
    rf"""{_DECIMAL} | [-+]?(?: 0[xob][0-9a-f]* | \.(?:inf|nan|e[-+]?[0-9]+)? | [0-9]+(?::[0-5]?[0-9])+(?:\.[0-9]*)? )?
    | [0-9]{{4}}-[0-9]{{1,2}}-[0-9]{{1,2}}(?:[t\ ].*)? | << | =""",
    re.IGNORECASE | re.VERBOSE,
)
_BLOCK_SYNTAX = re.compile(r"""^(?:[ ?:,\[\]{}#&*!|>'"%@`]|- |---|\.\.\.)|: | #|[: ]$""")
_FLOW_SYNTAX = re.compile(r"[,\[\]{}?:]")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")


def resolve(plain: str) -> Any:
    """An unquoted scalar as Kubernetes' YAML library reads it. What JSON lacks, such as .inf, stays a string."""
    if plain in _WORDS:
        return _WORDS[plain]
    if plain[0] not in "+-.0123456789":
        return plain
    digits = plain.replace("_", "")
    # The longest integer that Go reads has 64 binary digits, a sign and a prefix.
    if len(digits) <= 67 and (integer := _INTEGER.fullmatch(digits)):
        return int(digits, 8 if integer["octal"] else 0)
    if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)):
        return float(digits)
    return plain


def spell_json(value: Any) -> str:
    """The spelling that JSON and YAML share. YAML 1.1 needs a point in a float, and escapes for more characters."""
    spelled = json.dumps(value, ensure_ascii=False)
    if isinstance(value, float) and "." not in spelled:
        return spelled.replace("e", ".0e")
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", spelled)


def spell_yaml(value: Any, form: Notation, quotes: Notation, in_flow: bool = False) -> str:
    """A scalar on one line: in `form` if possible, or else in `quotes`, or else in double quotes."""
    if not isinstance(value, str) or _UNPRINTABLE.search(value) or form is Notation.DOUBLE_QUOTED:
        return spell_json(value)
    if form is not Notation.SINGLE_QUOTED and can_be_plain(value, in_flow):
        return str(value)
    if Notation.SINGLE_QUOTED in (form, quotes):
        return "'" + value.replace("'", "''") + "'"
    return spell_json(value)


def can_be_plain(string: str, in_flow: bool = False) -> bool:
    looks_like_other_type = string.lower() in _WORDS or _OTHER_TYPE.fullmatch(string.replace("_", ""))
    looks_like_syntax = _BLOCK_SYNTAX.search(string) or (in_flow and _FLOW_SYNTAX.search(string))
    return not (looks_like_other_type or looks_like_syntax or _UNPRINTABLE.search(string) or string != string.strip())


def can_be_block(string: str) -> bool:
    """Whether `|` or `|-` holds the string, with no indentation indicator and no blank lines to keep."""
    has_plain_edges = bool(string[:1].strip()) and not string.endswith("\n\n")
    return has_plain_edges and not _UNPRINTABLE.search(string.replace("\n", "").replace("\t", ""))
