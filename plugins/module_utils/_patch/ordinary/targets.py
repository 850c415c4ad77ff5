"""From a task's options and documents to the objects that it means, read in as few requests as possible."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..._convert.kinds import convert
from ..._errors import ApiError, NotServed, PatchworkError, not_a_string
from ..._fields.values import Object
from ..._kube.client import Client
from ..._kube.discovery import Resource
from ..._kube.selectors import equals
from ..model.intent import Patch
from ..policy.scope import Scope

# From this many named objects of one kind, one list is cheaper than a request each.
LIST_FROM = 16
_POOL_NAME = re.compile(r"(^|,)spec\.pool\.name[=!](\\.|[^\\,])*")


@dataclass(frozen=True)
class Selection:
    """Which objects of a kind a task means. With no name and no selector, that is all of them."""

    name: str | None = None
    namespace: str | None = None
    labels: str | None = None  # each as one selector, in the server's syntax
    fields: str | None = None
    all_namespaces: bool = False

    @classmethod
    def of(cls, params: dict[str, Any]) -> Selection:
        """From TARGET_OPTIONS. It refuses those that contradict each other."""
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
        return cls(name, namespace, labels, fields, params["all_namespaces"])

    def scoped(self, resource: Resource, default_namespace: str) -> Selection:
        """For one kind. After this, `namespace` is None only with `all_namespaces` or for a cluster-scoped kind."""
        if not resource.namespaced:
            return replace(self, namespace=None, all_namespaces=False)
        return self if self.all_namespaces else replace(self, namespace=self.namespace or default_namespace)

    @property
    def is_one_object(self) -> bool:
        return bool(self.name) and not self.all_namespaces

    def list(
        self,
        client: Client,
        resource: Resource,
        keep: Callable[[Object], Any] | None = None,
        metadata_only: bool = False,
    ) -> Any:
        """As `Client.list`."""
        fields = equals("metadata.name", self.name) if self.name else self.fields
        try:
            if resource.plural == "resourceslices" and fields and _POOL_NAME.search(fields):
                return self._list_by_pool(client, resource, fields, keep)
            return client.list(resource, self.namespace, self.labels, fields, keep, metadata_only)
        except ApiError as error:
            if error.status == 400 and self.fields:
                error.msg = (
                    f"The server refused the selectors for {resource.kind}: {error.detail}. In field_selectors, write "
                    "field=value or field!=value. Every kind has metadata.name, and only some have other fields."
                )
            raise

    def _list_by_pool(
        self, client: Client, resource: Resource, fields: str, keep: Callable[[Object], Any] | None
    ) -> Any:
        """The pool is what outlasts a slice, but Kubernetes 1.34 and earlier cannot select by it."""
        wanted = Scope.of(resource.group, resource.plural, None, None, None, fields)

        def kept(obj: Object) -> Any:
            return None if not wanted.matches(obj) else keep(obj) if keep else obj

        return client.list(resource, None, self.labels, _POOL_NAME.sub("", fields).strip(",") or None, kept)

    def __str__(self) -> str:
        terms = ",".join(filter(None, (self.labels, self.fields)))
        return f"the name {self.name}" if self.name else terms or "all_objects"


def _joined(params: dict[str, Any], option: str, example: str) -> str | None:
    selectors = params[option]
    if selectors is not None and not (selectors and all(re.search(r"\w", selector) for selector in selectors)):
        raise PatchworkError(
            f"{option} is empty, which would match every object. "
            f"Give a selector such as {example}, or set all_objects: true in its place."
        )
    return ",".join(selectors) if selectors else None


@dataclass(frozen=True)
class TargetSet:
    """The objects that one document of a task means, and their patch. `selection` is scoped to `resource`."""

    resource: Resource
    selection: Selection
    patch: Patch

    def target(self, namespace: str | None, name: str) -> Target:
        return Target(self.resource, namespace, name, self.patch)


@dataclass(frozen=True)
class Target:
    """One object, and its patch."""

    resource: Resource
    namespace: str | None
    name: str
    patch: Patch

    @property
    def label(self) -> str:
        return label(self.resource.kind, self.namespace, self.name)

    def read(self, client: Client) -> Object | None:
        return client.get(self.resource, self.name, self.namespace)


def label(kind: str, namespace: str | None, name: str) -> str:
    return f"{kind} {namespace}/{name}" if namespace else f"{kind} {name}"


def identity(params: dict[str, Any], document: Object, client: Client) -> dict[str, Any]:
    """`api_version`, `kind`, `name` and `namespace`, each from the options or the document."""
    metadata = document.get("metadata", {})
    stated = {
        "api_version": ("/apiVersion", document.get("apiVersion")),
        "kind": ("/kind", document.get("kind")),
        "name": ("/metadata/name", metadata.get("name")),
        "namespace": ("/metadata/namespace", metadata.get("namespace")),
    }
    found: dict[str, Any] = {}
    for option, (pointer, value) in stated.items():
        if value is not None and not isinstance(value, str):
            raise not_a_string(pointer, value)
        given = params[option]
        contradicts = given and value and given != value
        if contradicts and not (option == "kind" and _same_kind(client, given, str(value), found["api_version"])):
            raise PatchworkError(
                f"The option {option} is {given}, but the definition says {value}. Give only one of them."
            )
        found[option] = value or given or None
    return found


def _same_kind(client: Client, one: str, other: str, api_version: str | None) -> bool:
    served = api_version if api_version and client.discovery.resources(api_version) else None
    return client.discovery.find(one, served) == client.discovery.find(other, served)


def served_as(
    client: Client, kind: str, api_version: str | None, body: Object, pointers: list[str]
) -> tuple[Resource, Object, list[str]]:
    """The kind at the given API version or, where the server has not got that one, converted to one that it has."""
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


def read_all(client: Client, target_sets: Sequence[TargetSet]) -> tuple[list[Target], dict[str, Object | None]]:
    """One target an object, and by `key` those objects that a list has read already."""
    found: list[Target] = []
    known: dict[str, Object | None] = {}
    for each in target_sets:
        if each.selection.is_one_object:
            found.append(each.target(each.selection.namespace, str(each.selection.name)))
            continue
        for obj in each.selection.list(client, each.resource):
            found.append(each.target(obj["metadata"].get("namespace"), obj["metadata"]["name"]))
            known[key(found[-1])] = obj
    seen = set()
    for target in found:
        if key(target) in seen:
            raise PatchworkError(
                f"Two documents name {target.label}, and each would undo the other. Join them into one."
            )
        seen.add(key(target))
    return found, {**known, **_read_named(client, [target for target in found if key(target) not in known])}


def key(target: Target) -> str:
    return f"{target.resource.group} {target.label}"


def _read_named(client: Client, targets: list[Target]) -> dict[str, Object | None]:
    groups: dict[Resource, list[Target]] = {}
    for target in targets:
        groups.setdefault(target.resource, []).append(target)
    known: dict[str, Object | None] = {}
    for resource, group in groups.items():
        if len(group) >= LIST_FROM:
            known.update(_list_named(client, resource, group))
    return known


def _list_named(client: Client, resource: Resource, targets: list[Target]) -> dict[str, Object | None]:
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
