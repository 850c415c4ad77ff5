"""This module finds the workload of each pod, which is the last in its chain of owners that can be read."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import NamedTuple

from .._errors import ApiError, PatchworkError
from .._fields.values import Object
from .._kube.client import Client
from .fetch import PODS

# Owners can form a cycle.
_LONGEST_CHAIN = 8

PodKey = tuple[str, str]


class Workload(NamedTuple):
    kind: str
    name: str


class _Owned(NamedTuple):
    """This is one object in a chain of owners. The pod at its start is known by name, and has no `uid` here."""

    api_version: str
    kind: str
    namespace: str
    name: str
    uid: str | None = None


class WorkloadFinder:
    """The finder lists each kind once. `not_read` names the kinds that it could not list."""

    def __init__(self, client: Client, warn: Callable[[str], None]) -> None:
        self._client, self._warn = client, warn
        self._lists: dict[tuple[str, str], dict[tuple[str, str], tuple[str, _Owned | None]]] = {}
        self.not_read: set[str] = set()

    def workloads(self, pods: Collection[PodKey]) -> dict[PodKey, Workload]:
        """Return the workload of each pod that can be read. A pod without an owner is its own."""
        namespaces = {namespace for namespace, _name in pods}
        scope = next(iter(namespaces)) if len(namespaces) == 1 else None
        found = {}
        for key in pods:
            top = _Owned(PODS.api_version, PODS.kind, *key)
            if key in self._list(top, scope):
                for _step in range(_LONGEST_CHAIN):
                    uid, owner = self._list(top, scope).get((top.namespace, top.name), (None, None))
                    if owner is None or top.uid not in (None, uid):
                        break
                    top = owner
                found[key] = Workload(top.kind, top.name)
        return found

    def _list(self, like: _Owned, scope: str | None) -> dict[tuple[str, str], tuple[str, _Owned | None]]:
        """Return the uid and the owner of each object of this kind, by its namespace and name."""
        if (key := (like.api_version, like.kind)) not in self._lists:
            self._lists[key] = {}
            try:
                served = [PODS] if key == ("v1", "Pod") else self._client.discovery.resources(like.api_version)
                for resource in (one for one in served if one.kind == like.kind and one.namespaced):
                    self._lists[key] = dict(self._client.list(resource, scope, keep=_read, metadata_only=True))
            except PatchworkError as error:
                self.not_read.add(like.kind)
                if not (isinstance(error, ApiError) and error.is_rbac):
                    self._warn(f"The workloads may be incomplete, because no {like.kind} was read. {error.msg}")
        return self._lists[key]


def _read(item: Object) -> tuple[tuple[str, str], tuple[str, _Owned | None]]:
    metadata = item["metadata"]
    # A static pod is owned by its Node, which is no workload.
    owners = [entry for entry in metadata.get("ownerReferences") or () if entry["kind"] != "Node"]
    first = max(owners, key=lambda entry: bool(entry.get("controller")), default=None)
    namespace = metadata["namespace"]
    owner = _Owned(first["apiVersion"], first["kind"], namespace, first["name"], first["uid"]) if first else None
    return (namespace, metadata["name"]), (metadata["uid"], owner)
