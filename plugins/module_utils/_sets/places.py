"""A place is where a patch is applied: one object, or the objects of a kind that a selection finds."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from .._kube.discovery import Resource
from .._patch.model.selection import Selection
from .._patch.ordinary.targets import Target, label


@dataclass(frozen=True)
class Place:
    """A kind has no version here, so a place outlasts an upgrade. No `namespace` is every namespace."""

    group: str
    kind: str
    namespace: str | None = None
    name: str | None = None
    labels: str | None = None
    fields: str | None = None
    subresource: str | None = None

    # A place is the same place whatever these say.
    enforced: bool = field(default=False, compare=False)  # it may have a policy
    optional: bool = field(default=False, compare=False)  # its object need not exist
    removes_only: bool = field(default=False, compare=False)  # with nothing to remove, the patch leaves no record
    left: bool = field(default=False, compare=False)  # the set no longer names it, and has not pruned it yet

    @classmethod
    def of(cls, resource: Resource, selection: Selection, subresource: str | None) -> Place:
        names = (selection.namespace, selection.name, selection.labels, selection.fields)
        return cls(resource.group, resource.kind, *names, subresource)

    @classmethod
    def of_target(cls, target: Target, subresource: str | None) -> Place:
        return cls.of(target.resource, Selection(target.name, target.namespace), subresource)

    def selection(self, resource: Resource) -> Selection:
        every_namespace = resource.namespaced and not self.namespace
        return Selection(self.name, self.namespace, self.labels, self.fields, every_namespace)

    @property
    def reach(self) -> Place:
        """Return all that may ever have been in this place. An object can lose the label that chose it."""
        return replace(self, labels=None, fields=None)

    def may_overlap(self, other: Place) -> bool:
        """Say whether an object could be within the reach of both places."""
        pairs = ((self.namespace, other.namespace), (self.name, other.name))
        is_same_kind = (self.group, self.kind, self.subresource) == (other.group, other.kind, other.subresource)
        return is_same_kind and all(ours == theirs or None in (ours, theirs) for ours, theirs in pairs)

    def __str__(self) -> str:
        if self.name:
            return label(self.kind, self.namespace, self.name)
        selectors = ",".join(filter(None, (self.labels, self.fields)))
        return (
            f"each {self.kind}"
            + f" in {self.namespace}" * bool(self.namespace)
            + f" with {selectors}" * bool(selectors)
        )
