"""Which objects a policy is for: a task's way of choosing targets, in a form that can be compared and compiled."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..._errors import PatchworkError
from ..._fields.document import get
from ..._fields.rendering import spelled
from ..._fields.values import ABSENT, Object, canonical
from ..model.step_format import typed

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


@dataclass(frozen=True)
class Scope:
    """A name and a namespace are among the `fields`."""

    group: str
    plural: str
    labels: frozenset[SelectorTerm] = frozenset()
    fields: frozenset[SelectorTerm] = frozenset()

    @classmethod
    def of(
        cls, group: str, plural: str, namespace: str | None, name: str | None, labels: str | None, fields: str | None
    ) -> Scope:
        identity = (SelectorTerm(key, IN, (value,)) for key, value in ((NAMESPACE, namespace), (NAME, name)) if value)
        return cls(group, plural, frozenset(_labels(labels or "")), frozenset((*_fields(fields or ""), *identity)))

    @classmethod
    def read(cls, data: Object) -> Scope:
        labels, fields = (
            frozenset(SelectorTerm(typed(key, str), operator, tuple(values)) for key, operator, values in data[part])
            for part in ("labels", "fields")
        )
        return cls(typed(data["group"], str), typed(data["resource"], str), labels, fields)

    def dump(self) -> Object:
        return {
            "group": self.group,
            "resource": self.plural,
            "labels": sorted(self.labels),
            "fields": sorted(self.fields),
        }

    def policy_name(self, patch_name: str) -> str:
        """One patch name can serve several tasks, each with its own targets."""
        digest = hashlib.sha256(canonical([patch_name, self.dump()]).encode(errors="replace")).hexdigest()
        return f"patchwork-{re.sub('[^a-z0-9]+', '-', patch_name.lower())}-{digest[:12]}"

    def only(self, key: str) -> str | None:
        """The one value that a field must have."""
        return next((each.values[0] for each in sorted(self.fields) if each[:2] == (key, IN)), None)

    def is_of(self, group: str, plural: str) -> bool:
        return (self.group, self.plural) == (group, plural)

    def matches(self, obj: Object) -> bool:
        labels = obj["metadata"].get("labels") or {}
        has_labels = all(each.allows(labels.get(each.key)) for each in self.labels)
        return has_labels and all(each.allows(_field_text(obj, each)) for each in self.fields)

    def contains(self, other: Scope) -> bool:
        return other.is_of(self.group, self.plural) and self.labels <= other.labels and self.fields <= other.fields

    def may_overlap(self, other: Scope) -> bool:
        """Whether any object could be in both."""
        both = (self.labels | other.labels, self.fields | other.fields)
        return other.is_of(self.group, self.plural) and all(map(_can_be_met, both))

    def __str__(self) -> str:
        conditions = " and ".join(map(str, (*sorted(self.fields), *sorted(self.labels))))
        return f"{self.plural} with {conditions}" if conditions else f"all {self.plural}"


def _field_text(obj: Object, requirement: SelectorTerm) -> str:
    value = get(obj, tuple(requirement.key.split(".")))
    if value is ABSENT:
        return "false" if requirement.key in BOOLEAN_FIELDS else ""
    return spelled(value)


def _can_be_met(requirements: frozenset[SelectorTerm]) -> bool:
    for key in {each.key for each in requirements}:
        on_key = [each for each in requirements if each.key == key and each.operator not in (ABOVE, BELOW)]
        candidates = (None, "any other value", *(value for each in on_key for value in each.values))
        if not any(all(each.allows(value) for each in on_key) for value in candidates):
            return False
    return True


def _labels(selector: str) -> Iterator[SelectorTerm]:
    for term in _terms(_LABEL, selector, "label_selectors"):
        if operator := _OPERATORS.get(term["sign"] or term["word"]):
            values = [term["value"]] if term["sign"] else map(str.strip, term["values"].split(","))
            yield SelectorTerm(term["key"], operator, tuple(sorted(set(values))))
        else:
            yield SelectorTerm(term["key"], MISSING if term["missing"] else EXISTS)


def _fields(selector: str) -> Iterator[SelectorTerm]:
    for term in _terms(_FIELD, selector, "field_selectors"):
        yield SelectorTerm(term["key"], _OPERATORS[term["sign"]], (re.sub(r"\\(.)", r"\1", term["value"]),))


def _terms(grammar: re.Pattern[str], selector: str, option: str) -> Iterator[re.Match[str]]:
    position = 0
    while position < len(selector):
        if not (term := grammar.match(selector, position)):
            raise PatchworkError(f"{option} cannot be read from {selector[position:]!r} on. Write it like app=web.")
        yield term
        position = term.end()
