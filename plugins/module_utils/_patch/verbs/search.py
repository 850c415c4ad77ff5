"""Find the objects that have a patch, among many kinds, and say which kinds could not be searched."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

from ..._errors import ApiError, PatchworkError, Unreachable
from ..._fields import ownership
from ..._fields.values import Object
from ..._kube.client import Client
from ..._kube.discovery import Resource
from ..._kube.pool import CONCURRENCY
from .. import status
from ..model.selection import Selection
from ..ordinary.outage import Outage
from ..ordinary.targets import list_selected


class Patched(NamedTuple):
    """This object has a patch's record or manager. The record may be a copy of another object's."""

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
    """Search all kinds, or those of `api_version`. With no `patch_name`, any patch counts."""
    if api_version:
        resources = client.discovery.resources(api_version)
        unread = {} if resources else {api_version: "The server does not have this API version."}
    else:
        resources, down = client.discovery.everything()
        unread = dict.fromkeys(down, "The API did not answer. See kubectl get apiservices.")
    in_scope = [resource for resource in resources if resource.namespaced or not selection.namespace]
    outage, patchable = Outage(), [resource for resource in in_scope if "patch" in resource.verbs]
    with ThreadPoolExecutor(CONCURRENCY) as threads:
        answers = list(threads.map(lambda each: _in_kind(client, each, selection, patch_name, outage), patchable))
    return SearchResult(
        once_each([found for answer in answers for found in answer.patched]),
        {**{kind: why for answer in answers for kind, why in answer.unread.items()}, **unread},
        {name for answer in answers for name in answer.patch_names},
    )


def _in_kind(
    client: Client, resource: Resource, selection: Selection, patch_name: str | None, outage: Outage
) -> SearchResult:
    """Search one kind. Its list carries only metadata, so the objects that have no patch cost little."""
    findings = SearchResult()

    def candidate(obj: Object) -> tuple[str, str | None] | None:
        names = status.patch_names(obj)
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
        candidates = list_selected(client, resource, selection, keep=candidate, metadata_only=True)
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
    """Say whether the error is one of credentials or of a label selector, which any kind would give."""
    if not isinstance(error, ApiError):
        return False
    return error.status == 401 or (error.status == 400 and bool(selection.labels) and not selection.fields)


def once_each(found: list[Patched]) -> list[Patched]:
    """Drop the twin of an object that two API groups serve, and keep the group that was patched."""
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
