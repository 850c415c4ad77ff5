"""Choose objects by name, namespace and selectors."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import Any

from ..._errors import PatchworkError
from ..._fields.selectors import field_terms, field_text, label_terms
from ..._fields.values import Object


@dataclass(frozen=True)
class Selection:
    """A selection says which objects of a kind a task means. With no name and no selector, that is all of them."""

    name: str | None = None
    namespace: str | None = None
    labels: str | None = None  # each as one selector, in the server's syntax
    fields: str | None = None
    all_namespaces: bool = False
    namespace_labels: str | None = None
    # These namespaces had those labels when someone last looked. `matches` needs them.
    namespaces: frozenset[str] = field(default=frozenset(), compare=False)

    @classmethod
    def of(cls, params: dict[str, Any]) -> Selection:
        """Read the options that choose targets, and refuse those that contradict each other."""
        labels, fields = (
            _joined(params, "label_selectors", "app=web"),
            _joined(params, "field_selectors", "type=Opaque"),
        )
        name, namespace = params["name"] or None, params["namespace"] or None
        narrowing = [option for option in ("name", "label_selectors", "field_selectors") if params[option]]
        if name and (labels or fields):
            raise PatchworkError(f"The target takes either a name or {narrowing[1]}. Give only one of the two.")
        if params["all_objects"] and narrowing:
            raise PatchworkError(f"all_objects contradicts {narrowing[0]}. Give only one of them.")
        if params["all_namespaces"] and namespace:
            raise PatchworkError(f"all_namespaces contradicts the namespace {namespace}. Give only one of them.")
        if (of_namespaces := _joined(params, "namespace_selectors", "mirror=yes")) and namespace:
            raise PatchworkError(f"namespace_selectors contradicts the namespace {namespace}. Give only one of them.")
        list(label_terms(of_namespaces or "", "namespace_selectors"))  # This raises for one that cannot be read.
        return cls(name, namespace, labels, fields, bool(params["all_namespaces"] or of_namespaces), of_namespaces)

    def scoped(self, is_namespaced: bool, default_namespace: str) -> Selection:
        """Fit the selection to a kind. Then only `all_namespaces` or a cluster-scoped kind has no `namespace`."""
        if self.namespace_labels and not is_namespaced:
            raise PatchworkError("namespace_selectors is for kinds that have a namespace. Use label_selectors instead.")
        if not is_namespaced:
            return replace(self, namespace=None, all_namespaces=False)
        return self if self.all_namespaces else replace(self, namespace=self.namespace or default_namespace)

    @property
    def is_one_object(self) -> bool:
        return bool(self.name) and not self.all_namespaces

    @property
    def has_selector(self) -> bool:
        """Say whether an object can leave the selection."""
        return bool(self.labels or self.fields or self.namespace_labels)

    def has_namespace_of(self, obj: Object) -> bool:
        namespace = obj["metadata"].get("namespace")
        return namespace in self.namespaces if self.namespace_labels else self.namespace in (None, namespace)

    def matches(self, obj: Object) -> bool:
        metadata = obj["metadata"]
        labels, is_named = metadata.get("labels") or {}, self.name in (None, metadata["name"])
        has_labels = all(term.allows(labels.get(term.key)) for term in label_terms(self.labels or ""))
        has_fields = all(term.allows(field_text(obj, term.key)) for term in field_terms(self.fields or ""))
        return is_named and self.has_namespace_of(obj) and has_labels and has_fields

    def __str__(self) -> str:
        terms = ",".join(filter(None, (self.labels, self.fields)))
        where = f" in a namespace with {self.namespace_labels}" * bool(self.namespace_labels)
        return (f"the name {self.name}" if self.name else terms or "all_objects") + where


def _joined(params: dict[str, Any], option: str, example: str) -> str | None:
    selectors = params[option]
    if selectors is not None and not (selectors and all(re.search(r"\w", selector) for selector in selectors)):
        every = "all_namespaces" if option == "namespace_selectors" else "all_objects"
        raise PatchworkError(
            f"{option} is empty, which would match every object. "
            f"Give a selector such as {example}, or set {every}: true in its place."
        )
    return ",".join(selectors) if selectors else None
