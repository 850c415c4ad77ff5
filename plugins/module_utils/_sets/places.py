"""A place is where a patch is applied: one object, or the objects of a kind that a selection finds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from .._kube.discovery import Resource
from .._patch.model.conditions import Condition
from .._patch.model.images import Images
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
    namespace_labels: str | None = None

    # A place is the same place whatever these say.
    enforced: bool = field(default=False, compare=False)  # it may have a policy
    optional: bool = field(default=False, compare=False)  # its object need not exist
    removes_only: bool = field(default=False, compare=False)  # with nothing to remove, the patch leaves no record
    left: bool = field(default=False, compare=False)  # the set no longer names it, and has not pruned it yet
    is_one_of_kinds: bool = field(default=False, compare=False)  # it is enough that one such place has an object
    is_restarted: bool = field(default=False, compare=False)  # it has the patch only for a ConfigMap's sake
    # The patch leaves no record where these do not hold, or where these have nothing to rewrite.
    only_while: tuple[Condition, ...] = field(default=(), compare=False)
    images: Images = field(default_factory=Images, compare=False)

    @classmethod
    def of(cls, resource: Resource, selection: Selection, subresource: str | None) -> Place:
        names = (selection.namespace, selection.name, selection.labels, selection.fields)
        return cls(resource.group, resource.kind, *names, subresource, selection.namespace_labels)

    @classmethod
    def of_target(cls, target: Target, subresource: str | None) -> Place:
        return cls.of(target.resource, Selection(target.name, target.namespace), subresource)

    def selection(self, resource: Resource) -> Selection:
        every_namespace = resource.namespaced and not self.namespace
        return Selection(self.name, self.namespace, self.labels, self.fields, every_namespace, self.namespace_labels)

    @property
    def has_selector(self) -> bool:
        return bool(self.labels or self.fields or self.namespace_labels)

    @property
    def reach(self) -> Place:
        """Return all that may ever have been in this place. An object can lose the label that chose it."""
        return replace(self, labels=None, fields=None, namespace_labels=None)

    def may_overlap(self, other: Place) -> bool:
        """Say whether an object could be within the reach of both places."""
        pairs = ((self.namespace, other.namespace), (self.name, other.name))
        is_same_kind = (self.group, self.kind, self.subresource) == (other.group, other.kind, other.subresource)
        return is_same_kind and all(ours == theirs or None in (ours, theirs) for ours, theirs in pairs)

    def __str__(self) -> str:
        where = f" in a namespace with {self.namespace_labels}" * bool(self.namespace_labels)
        if self.name:
            return label(self.kind, self.namespace, self.name) + where
        selectors = ",".join(filter(None, (self.labels, self.fields)))
        return (
            f"each {self.kind}"
            + f" in {self.namespace}" * bool(self.namespace)
            + f" with {selectors}" * bool(selectors)
            + where
        )


def unmatched(places: Sequence[Place], has_object: Callable[[Place], bool]) -> list[Place]:
    """Return the places that have no object, but for those of `kinds` where another kind has one."""
    empty = [place for place in places if not has_object(place)]
    is_any_kind_found = any(place.is_one_of_kinds and place not in empty for place in places)
    return [place for place in empty if not (place.is_one_of_kinds and is_any_kind_found)]
