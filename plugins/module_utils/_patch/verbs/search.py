"""Find the objects that have a patch, among many kinds, and say which kinds could not be searched."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

from ..._errors import ApiError, PatchworkError, Unreachable
from ..._fields import ownership
from ..._fields.values import Object
from ..._kube.client import Client
from ..._kube.discovery import Resource
from ..._kube.pool import CONCURRENCY
from .. import describe
from ..ordinary.outage import Outage
from ..ordinary.targets import Selection


class Patched(NamedTuple):
    """It has a patch's record or manager. The record may be a copy of another object's."""

    resource: Resource
    obj: Object


@dataclass
class SearchResult:
    patched: list[Patched] = field(default_factory=list)
    unread: dict[str, str] = field(default_factory=dict)  # why, by kind or API version
    patch_names: set[str] = field(default_factory=set)  # all that were seen, also those not asked for


def in_every_kind(
    client: Client, selection: Selection, patch_name: str | None, api_version: str | None = None
) -> SearchResult:
    """With no `patch_name`, any patch counts. With `api_version`, only its kinds are searched."""
    if api_version:
        resources = client.discovery.resources(api_version)
        unread = {} if resources else {api_version: "The server does not have this API version."}
    else:
        resources, down = client.discovery.everything()
        unread = dict.fromkeys(down, "The API did not answer. See kubectl get apiservices.")
    in_scope = [resource for resource in resources if resource.namespaced or not selection.namespace]
    findings = in_kinds(client, [resource for resource in in_scope if "patch" in resource.verbs], selection, patch_name)
    findings.unread.update(unread)
    return findings


def in_kinds(
    client: Client, resources: Sequence[Resource], selection: Selection, patch_name: str | None
) -> SearchResult:
    """Each object once. Lists carry only metadata, so the objects that have no patch cost little."""
    outage = Outage()

    def search(resource: Resource) -> SearchResult:
        return _in_kind(client, resource, selection, patch_name, outage)

    with ThreadPoolExecutor(CONCURRENCY) as threads:
        answers = list(threads.map(search, resources))
    return SearchResult(
        _once_each([found for answer in answers for found in answer.patched]),
        {kind: why for answer in answers for kind, why in answer.unread.items()},
        {name for answer in answers for name in answer.patch_names},
    )


def _in_kind(
    client: Client, resource: Resource, selection: Selection, patch_name: str | None, outage: Outage
) -> SearchResult:
    findings = SearchResult()

    def candidate(obj: Object) -> tuple[str, str | None] | None:
        names = describe.patch_names(obj)
        findings.patch_names |= names
        is_wanted = patch_name in names if patch_name else bool(names)
        return (obj["metadata"]["name"], obj["metadata"].get("namespace")) if is_wanted else None

    def note(error: PatchworkError) -> None:
        if isinstance(error, Unreachable):
            outage.probe(client.ping)
        elif _concerns_every_kind(error, selection):
            raise error
        findings.unread[resource.kind] = error.msg

    outage.check()
    try:
        candidates = selection.list(client, resource, keep=candidate, metadata_only=True)
    except PatchworkError as error:
        note(error)
        return findings
    for name, namespace in candidates:
        try:
            if obj := client.get(resource, name, namespace):
                findings.patched.append(Patched(resource, obj))
        except PatchworkError as error:
            note(error)
    return findings


def _concerns_every_kind(error: PatchworkError, selection: Selection) -> bool:
    """Rejected credentials, or a malformed label selector. Each kind has its own field selectors."""
    if not isinstance(error, ApiError):
        return False
    return error.status == 401 or (error.status == 400 and bool(selection.labels) and not selection.fields)


def _once_each(found: list[Patched]) -> list[Patched]:
    """Two API groups can serve one object, as with events. A record's paths are those of the group that was patched."""
    chosen: dict[object, Patched] = {}
    for each in found:
        metadata = each.obj["metadata"]
        identity = (each.resource.kind, metadata.get("namespace"), metadata["name"], metadata.get("uid"))
        if identity not in chosen or (_was_patched_as(each) and not _was_patched_as(chosen[identity])):
            chosen[identity] = each
    return list(chosen.values())


def _was_patched_as(found: Patched) -> bool:
    owners = map(ownership.Owner.of, ownership.entries(found.obj))
    return any(owner.patch_name and owner.api_version.rpartition("/")[0] == found.resource.group for owner in owners)
