"""A scope says which objects a policy is for, in a form that can be compared and compiled."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass

from ..._fields.selectors import ABOVE, BELOW, IN, NAME, NAMESPACE, SelectorTerm, field_terms, field_text, label_terms
from ..._fields.values import Object, canonical
from ..model.step_format import typed


@dataclass(frozen=True)
class Scope:
    """A scope counts a name and a namespace among its `fields`."""

    group: str
    plural: str
    labels: frozenset[SelectorTerm] = frozenset()
    fields: frozenset[SelectorTerm] = frozenset()

    @classmethod
    def of(
        cls, group: str, plural: str, namespace: str | None, name: str | None, labels: str | None, fields: str | None
    ) -> Scope:
        identity = (SelectorTerm(key, IN, (value,)) for key, value in ((NAMESPACE, namespace), (NAME, name)) if value)
        return cls(
            group, plural, frozenset(label_terms(labels or "")), frozenset((*field_terms(fields or ""), *identity))
        )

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
        """Return the policy's name. One patch name can serve several tasks, each with its own targets."""
        digest = hashlib.sha256(canonical([patch_name, self.dump()]).encode(errors="replace")).hexdigest()
        return f"patchwork-{re.sub('[^a-z0-9]+', '-', patch_name.lower())}-{digest[:12]}"

    def only(self, key: str) -> str | None:
        """Return the one value that a field must have."""
        return next((each.values[0] for each in sorted(self.fields) if each[:2] == (key, IN)), None)

    def is_of(self, group: str, plural: str) -> bool:
        return (self.group, self.plural) == (group, plural)

    def matches(self, obj: Object) -> bool:
        labels = obj["metadata"].get("labels") or {}
        has_labels = all(each.allows(labels.get(each.key)) for each in self.labels)
        return has_labels and all(each.allows(field_text(obj, each.key)) for each in self.fields)

    def contains(self, other: Scope) -> bool:
        return other.is_of(self.group, self.plural) and self.labels <= other.labels and self.fields <= other.fields

    def may_overlap(self, other: Scope) -> bool:
        """Say whether any object could be in both."""
        both = (self.labels | other.labels, self.fields | other.fields)
        return other.is_of(self.group, self.plural) and all(map(_can_be_met, both))

    def __str__(self) -> str:
        conditions = " and ".join(map(str, (*sorted(self.fields), *sorted(self.labels))))
        return f"{self.plural} with {conditions}" if conditions else f"all {self.plural}"


def _can_be_met(requirements: frozenset[SelectorTerm]) -> bool:
    for key in {each.key for each in requirements}:
        on_key = [each for each in requirements if each.key == key]
        named = [value for each in on_key for value in each.values]
        # Each named number rules out one more at most, so one of these is free if any is.
        bounds = [0, *(int(each.values[0]) for each in on_key if each.operator in (ABOVE, BELOW))]
        numbers = (str(bound + step) for bound in bounds for step in range(len(named) + 2))
        candidates = (None, "any other value", *named, *numbers)
        if not any(all(each.allows(value) for each in on_key) for value in candidates):
            return False
    return True
