"""Find the objects that a patch is for, in as few requests as possible."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Optional

from ..._convert.kinds import convert
from ..._errors import ApiError, NotServed, PatchworkError
from ..._fields.selectors import equals
from ..._fields.values import Object
from ..._kube.client import Client
from ..._kube.discovery import Resource
from ..model.intent import Patch
from ..model.selection import Selection
from . import misplaced
from .secret_backups import is_backup

# From this many named objects of one kind, one list is cheaper than a request each.
LIST_FROM = 16
_NAMESPACES = Resource("", "v1", "Namespace", "namespaces", namespaced=False)
_POOL_NAME = re.compile(r"(^|,)spec\.pool\.name[=!](\\.|[^\\,])*")
# These are the objects that have been read already, by `key`. None stands for one that does not exist.
Known = dict[str, Optional[Object]]


@dataclass(frozen=True)
class TargetSet:
    """A target set has the objects that one document means, and their patch. `selection` is scoped."""

    resource: Resource
    selection: Selection
    patch: Patch

    def target(self, namespace: str | None, name: str) -> Target:
        return Target(self.resource, namespace, name, self.patch)


@dataclass(frozen=True)
class Target:
    """A target is one object and its patch."""

    resource: Resource
    namespace: str | None
    name: str
    patch: Patch

    @property
    def label(self) -> str:
        return label(self.resource.kind, self.namespace, self.name)

    def read(self, client: Client) -> Object | None:
        return self.as_seen(client, client.get(self.resource, self.name, self.namespace))

    def as_seen(self, client: Client, obj: Object | None) -> Object | None:
        """Return the stored object with the patch's record on it, if that is to be found elsewhere."""
        if obj and (predecessor := self.patch.succeeds.get(key(self))):
            obj = misplaced.renamed(obj, predecessor, self.patch.name)
        return obj and misplaced.with_record_from_replica_set(client, obj, self.patch.name)


def label(kind: str, namespace: str | None, name: str) -> str:
    return f"{kind} {namespace}/{name}" if namespace else f"{kind} {name}"


def list_selected(
    client: Client,
    resource: Resource,
    selection: Selection,
    keep: Callable[[Object], Any] | None = None,
    metadata_only: bool = False,
) -> Any:
    """List the objects that a selection finds. `keep` and `metadata_only` are those of `Client.list`."""
    fields = equals("metadata.name", selection.name) if selection.name else selection.fields
    if selection.namespace_labels:
        keep = _only_if(with_namespaces(client, selection).has_namespace_of, keep)
    try:
        if resource.plural == "resourceslices" and fields and _POOL_NAME.search(fields):
            # The pool is what outlasts a slice, but Kubernetes 1.34 and earlier cannot select by it.
            keep, metadata_only = _only_if(Selection(fields=fields).matches, keep), False
            fields = _POOL_NAME.sub("", fields).strip(",") or None
        return client.list(resource, selection.namespace, selection.labels, fields, keep, metadata_only)
    except ApiError as error:
        if error.status == 400 and selection.fields:
            error.msg = (
                f"The server refused the selectors for {resource.kind}: {error.detail}. In field_selectors, write "
                "field=value or field!=value. Every kind has metadata.name, and only some have other fields."
            )
        raise


def _only_if(is_wanted: Callable[[Object], bool], keep: Callable[[Object], Any] | None) -> Callable[[Object], Any]:
    return lambda obj: (keep(obj) if keep else obj) if is_wanted(obj) else None


def with_namespaces(client: Client, selection: Selection) -> Selection:
    """Return the selection with the namespaces that its `namespace_labels` choose now."""
    labels = selection.namespace_labels
    return replace(selection, namespaces=namespaces_with(client, labels)) if labels else selection


def namespaces_with(client: Client, labels: str) -> frozenset[str]:
    return frozenset(
        client.list(_NAMESPACES, labels=labels, keep=lambda it: it["metadata"]["name"], metadata_only=True)
    )


def served_as(
    client: Client, kind: str, api_version: str | None, body: Object, pointers: list[str]
) -> tuple[Resource, Object, list[str]]:
    """Return the kind at the given API version, or else converted to one that the server has."""
    try:
        return client.discovery.find(kind, api_version), body, pointers
    except NotServed as unserved:
        if not api_version:
            raise
        served = [
            version
            for version in client.discovery.versions(api_version.rpartition("/")[0])
            if _serves(client, kind, version)
        ]
        try:
            api_version, body, pointers = convert(kind, api_version, served, body, pointers)
        except NotServed:
            if served:
                raise
            raise unserved from None  # It names the nearest kind.
        return client.discovery.find(kind, api_version), body, pointers


def _serves(client: Client, kind: str, api_version: str) -> bool:
    try:
        client.discovery.find(kind, api_version)
    except NotServed:
        return False
    return True


def read_all(client: Client, target_sets: Sequence[TargetSet]) -> tuple[list[Target], Known]:
    """Return a target for each object, and the objects that a list has read already."""
    found: list[Target] = []
    known: Known = {}
    for each in target_sets:
        if each.selection.is_one_object:
            found.append(each.target(each.selection.namespace, str(each.selection.name)))
            continue
        for obj in list_selected(client, each.resource, each.selection, keep=lambda it: None if is_backup(it) else it):
            found.append(each.target(obj["metadata"].get("namespace"), obj["metadata"]["name"]))
            known[key(found[-1])] = obj
    seen = set()
    for target in found:
        if key(target) in seen:
            raise PatchworkError(
                f"Two documents name {target.label}, and each would undo the other. Join them into one."
            )
        seen.add(key(target))
    known.update(_read_named(client, [target for target in found if key(target) not in known]))
    return found, {key(target): target.as_seen(client, known[key(target)]) for target in found if key(target) in known}


def key(target: Target) -> str:
    return f"{target.resource.group} {target.label}"


def _read_named(client: Client, targets: list[Target]) -> Known:
    groups: dict[Resource, list[Target]] = {}
    for target in targets:
        groups.setdefault(target.resource, []).append(target)
    known: Known = {}
    for resource, group in groups.items():
        if len(group) >= LIST_FROM:
            known.update(_list_named(client, resource, group))
    return known


def _list_named(client: Client, resource: Resource, targets: list[Target]) -> Known:
    wanted = {(target.namespace, target.name): key(target) for target in targets}
    namespaces = {target.namespace for target in targets}

    def keep(obj: Object) -> tuple[str, Object] | None:
        found = wanted.get((obj["metadata"].get("namespace"), obj["metadata"]["name"]))
        return (found, obj) if found else None

    try:
        listed = client.list(resource, namespaces.pop() if len(namespaces) == 1 else None, keep=keep)
    except ApiError as error:
        if error.status not in (403, 405):
            raise
        return {}  # The user may still get each one.
    return {**dict.fromkeys(wanted.values()), **dict(listed)}
