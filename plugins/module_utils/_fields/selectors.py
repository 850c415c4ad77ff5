"""Read label and field selectors into terms, and judge an object by them as the server would."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from .._errors import PatchworkError
from .document import get
from .rendering import spelled
from .values import ABSENT, Object

IN, NOT_IN, EXISTS, MISSING, ABOVE, BELOW = "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"
NAME, NAMESPACE = "metadata.name", "metadata.namespace"
BOOLEAN_FIELDS = ("spec.hostNetwork", "spec.unschedulable")  # which a selector reads as false when missing
_OPERATORS = {"=": IN, "==": IN, "in": IN, "!=": NOT_IN, "notin": NOT_IN, ">": ABOVE, "<": BELOW}
_LABEL = re.compile(
    r"""\s* (?P<missing>!)? \s* (?P<key>[\w./-]+) \s*
    (?: (?P<sign>==|!=|=|>|<) \s* (?P<value>[\w.-]*) | (?<=\s)(?P<word>in|notin) \s* \( (?P<values>[\w.,\s-]*) \) )?
    \s* (?:,|$)""",
    re.VERBOSE | re.ASCII,
)
_FIELD = re.compile(r",*(?P<key>[\w.]+)(?P<sign>==|!=|=)(?P<value>(?:[^\\,=]|\\[\\,=])*)(?:,+|$)", re.ASCII)


class SelectorTerm(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def allows(self, value: str | None) -> bool:
        if self.operator in (ABOVE, BELOW):
            if not (value and value.isdigit()):
                return False
            return int(value) > int(self.values[0]) if self.operator == ABOVE else int(value) < int(self.values[0])
        is_there = value in self.values if self.operator in (IN, NOT_IN) else value is not None
        return is_there == (self.operator in (IN, EXISTS))

    def __str__(self) -> str:
        if self.operator in (EXISTS, MISSING):
            return self.key if self.operator == EXISTS else f"!{self.key}"
        if len(self.values) > 1:
            return f"{self.key} {self.operator.lower()} ({','.join(self.values)})"
        return self.key + {IN: "=", NOT_IN: "!=", ABOVE: ">", BELOW: "<"}[self.operator] + self.values[0]


def label_terms(selector: str, option: str = "label_selectors") -> Iterator[SelectorTerm]:
    for term in _terms(_LABEL, selector, option):
        if operator := _OPERATORS.get(term["sign"] or term["word"]):
            values = [term["value"]] if term["sign"] else map(str.strip, term["values"].split(","))
            yield SelectorTerm(term["key"], operator, tuple(sorted(set(values))))
        else:
            yield SelectorTerm(term["key"], MISSING if term["missing"] else EXISTS)


def field_terms(selector: str) -> Iterator[SelectorTerm]:
    for term in _terms(_FIELD, selector, "field_selectors"):
        yield SelectorTerm(term["key"], _OPERATORS[term["sign"]], (re.sub(r"\\(.)", r"\1", term["value"]),))


def _terms(grammar: re.Pattern[str], selector: str, option: str) -> Iterator[re.Match[str]]:
    position = 0
    while position < len(selector):
        if not (term := grammar.match(selector, position)):
            raise PatchworkError(f"{option} cannot be read from {selector[position:]!r} on. Write it like app=web.")
        yield term
        position = term.end()


def field_text(obj: Object, key: str) -> str:
    """Return the text that a field selector compares for this key."""
    value = get(obj, tuple(key.split(".")))
    if value is ABSENT:
        return "false" if key in BOOLEAN_FIELDS else ""
    return spelled(value)


def equals(field: str, value: str) -> str:
    """Return a term of a field selector. The value stays text, whatever signs it has."""
    return field + "=" + re.sub(r"[\\,=]", r"\\\g<0>", value)
