"""This module says which DeviceClass serves an extended resource, and on which nodes the scheduler uses it."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .._errors import PatchworkError, abbreviate
from .model import ClusterState, NodeInfo
from .scheduler import Scheduler

# Each DeviceClass also has the name of this prefix and its own name.
IMPLICIT_PREFIX = "deviceclass.resource.kubernetes.io/"


def checked_names(given: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct names of the option `extended_resources`, and refuse any that cannot be one."""
    names = tuple(dict.fromkeys(name.strip() for name in given))
    for name in names:
        if not re.fullmatch(r"[^/\s]+/[^/\s]+", name):
            raise PatchworkError(
                f"{name!r} is not an extended resource. Give its domain and its name, such as nvidia.com/gpu."
            )
    return names


class ExtendedResources:
    """A server drops `extendedResourceName` while its feature gate is off, so a class that has one shows the gate."""

    def __init__(self, cluster: ClusterState, scheduler: Scheduler) -> None:
        self._classes, self._declared, self._scheduler = cluster.classes, cluster.extended_classes, scheduler

    def classes_of(self, resource: str) -> tuple[str, ...]:
        """Return the classes that the scheduler may take for this resource. That is one at most, except on 1.34."""
        if resource.startswith(IMPLICIT_PREFIX):
            name = resource.removeprefix(IMPLICIT_PREFIX)
            return (name,) if name in self._classes and self._scheduler.has_extended_resources else ()
        declared = self._declared.get(resource, ())
        return declared[:1] if self._scheduler.prefers_the_newest_class else declared

    def is_served_by_dra(self, resource: str, node: NodeInfo | None) -> bool:
        """Return whether a pod on this node gets the resource from DRA, and not from a device plugin."""
        if not self.classes_of(resource):
            return False
        amount = node.allocatable.get(resource) if node else None
        return amount is None or (amount == 0 and self._scheduler.turns_to_dra_at_zero)

    def doubt(self, resource: str) -> str | None:
        """Say why it cannot be known what the scheduler makes of a request for this resource, if that is so."""
        classes, release = self.classes_of(resource), f"Kubernetes 1.{self._scheduler.minor}"
        if len(classes) > 1:
            return (
                f"The DeviceClasses {abbreviate(classes)} all have the extendedResourceName {resource}, "
                f"and the scheduler of {release} takes any of them. Keep that name in one class."
            )
        if not classes or not resource.startswith(IMPLICIT_PREFIX):
            return None
        advice = "Give the class an extendedResourceName and ask for that, or use a claim."
        if not self._scheduler.allocates_for_implicit_names:
            return f"The scheduler of {release} allocates no device for {resource}. {advice}"
        if not (self._declared or self._scheduler.has_extended_resources_by_default):
            return f"On {release}, {resource} needs the feature gate DRAExtendedResource, which may be off. {advice}"
        return None
