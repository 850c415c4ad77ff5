"""A scope says which objects a policy is for, in a form that can be compared and compiled."""

from __future__ import annotations

import hashlib
import operator
import re
from dataclasses import dataclass, field

from ..._fields.selectors import ABOVE, BELOW, IN, NAME, NAMESPACE, SelectorTerm, field_terms, field_text, label_terms
from ..._fields.values import Object, canonical
from ..model.step_format import typed, without_empty


@dataclass(frozen=True)
class Scope:
    """A scope counts a name and a namespace among its `fields`."""

    group: str
    plural: str
    labels: frozenset[SelectorTerm] = frozenset()
    fields: frozenset[SelectorTerm] = frozenset()
    namespace_labels: frozenset[SelectorTerm] = frozenset()
    # These namespaces had those labels when someone last looked. `matches` needs them.
    namespaces: frozenset[str] = field(default=frozenset(), compare=False)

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
        labels, fields, of_namespaces = (
            frozenset(SelectorTerm(typed(key, str), test, tuple(values)) for key, test, values in part)
            for part in (data["labels"], data["fields"], data.get("namespaceLabels", ()))
        )
        return cls(typed(data["group"], str), typed(data["resource"], str), labels, fields, of_namespaces)

    def dump(self) -> Object:
        return {
            "group": self.group,
            "resource": self.plural,
            "labels": sorted(self.labels),
            "fields": sorted(self.fields),
            **without_empty(namespaceLabels=sorted(self.namespace_labels)),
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
        if self.namespace_labels and obj["metadata"].get("namespace") not in self.namespaces:
            return False
        labels = obj["metadata"].get("labels") or {}
        has_labels = all(each.allows(labels.get(each.key)) for each in self.labels)
        return has_labels and all(each.allows(field_text(obj, each.key)) for each in self.fields)

    def contains(self, other: Scope) -> bool:
        return other.is_of(self.group, self.plural) and all(map(operator.le, self._terms, other._terms))

    def may_overlap(self, other: Scope) -> bool:
        """Say whether any object could be in both."""
        both = map(operator.or_, self._terms, other._terms)
        return other.is_of(self.group, self.plural) and all(map(_can_be_met, both))

    def __str__(self) -> str:
        conditions = " and ".join(map(str, (*sorted(self.fields), *sorted(self.labels))))
        where = f" in namespaces with {self.namespace_selector}" * bool(self.namespace_labels)
        return (f"{self.plural} with {conditions}" if conditions else f"all {self.plural}") + where

    @property
    def namespace_selector(self) -> str:
        return ",".join(map(str, sorted(self.namespace_labels)))

    @property
    def _terms(self) -> tuple[frozenset[SelectorTerm], ...]:
        return self.labels, self.fields, self.namespace_labels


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
