"""This module reads all that decides whether a manifest's pods fit: their claims, their namespace and the cluster."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

from ..._errors import PatchworkError, abbreviate, did_you_mean
from ..._fields.values import Object
from ..._kube.client import Client
from ..._kube.discovery import Resource
from ..claims.fetch import ClaimKey, Kinds, read_claims, read_cluster, read_residents
from ..claims.model import Claim, Pod, read_claim, read_pod
from ..claims.room import Resident
from ..fetch import find, scheduler_of
from ..model import ClusterState
from ..scheduler import Scheduler
from .admission import Admitted, admit
from .manifest import Manifest

QUOTAS = Resource("", "v1", "ResourceQuota", "resourcequotas", namespaced=True)


@dataclass(frozen=True)
class Question:
    """Each pod gets `claims` of its own from templates, and has the `shared` ones among them in common."""

    admitted: Admitted
    pod: Pod
    claims: tuple[Claim, ...]
    shared: tuple[Claim, ...]
    cluster: ClusterState
    scheduler: Scheduler
    residents: list[Resident]
    has_quotas: bool


def fetch(client: Client, manifest: Manifest) -> Question:
    kinds = Kinds.of(client)
    if manifest.pod["spec"].get("resourceClaims"):
        # A server without DRA would drop the claims from the dry run, and the pod would seem to need nothing.
        kinds.require()
    admitted = admit(client, manifest)
    entries = admitted.pod["spec"].get("resourceClaims") or ()
    named = {(manifest.namespace, entry.get("resourceClaimName")) for entry in entries}
    templates = _templates(client, manifest, {entry.get("resourceClaimTemplateName") for entry in entries} - {None})
    has_quotas = bool(client.list(QUOTAS, manifest.namespace, metadata_only=True))
    residents = read_residents(client)
    holds, stored = read_claims(client, kinds, lambda key, _item: key in named)
    claims: list[Claim] = []
    shared: list[Claim] = []
    for entry in entries:
        if not (name := entry.get("resourceClaimName")):
            template = templates[entry["resourceClaimTemplateName"]]
            claims.append(_new_claim(manifest, entry["name"], template["spec"]))
        elif name not in (claim.name for claim in shared):
            shared.append(_shared_claim(manifest, name, stored))
            claims.append(shared[-1])
    cluster = read_cluster(client, kinds, holds, list(manifest.brought["DeviceClass"].values()))
    pod = dataclasses.replace(read_pod(admitted.pod), name=manifest.pod["metadata"]["generateName"] + "*")
    _check_new_classes(manifest, pod, cluster)
    return Question(admitted, pod, tuple(claims), tuple(shared), cluster, scheduler_of(client), residents, has_quotas)


def _check_new_classes(manifest: Manifest, pod: Pod, cluster: ClusterState) -> None:
    """Refuse to guess whether the server would keep a new extendedResourceName, which depends on a feature gate."""
    for name, item in manifest.brought["DeviceClass"].items():
        resource = item.get("spec", {}).get("extendedResourceName")
        if any(one.resource == resource for one in pod.extended) and name not in cluster.extended_classes.get(
            resource, ()
        ):
            raise PatchworkError(
                f"The manifest's DeviceClass {name} would serve {resource}, if the cluster allows that. "
                "Create the class first, and ask again."
            )


def _templates(client: Client, manifest: Manifest, names: set[str]) -> Mapping[str, Object]:
    found = manifest.brought["ResourceClaimTemplate"]
    if not names.issubset(found) and (kind := find(client, "ResourceClaimTemplate")):
        found = {**{item["metadata"]["name"]: item for item in client.list(kind, manifest.namespace)}, **found}
    if missing := names.difference(found):
        raise PatchworkError(
            f"There is no ResourceClaimTemplate {abbreviate(missing)} in the manifest or in the namespace "
            f"{manifest.namespace}.{did_you_mean(min(missing), found) or ' Add it to the manifest, or create it.'}"
        )
    return found


def _shared_claim(manifest: Manifest, name: str, stored: Mapping[ClaimKey, Claim]) -> Claim:
    """Return the cluster's claim before the manifest's, because a claim that exists cannot be changed."""
    if claim := stored.get((manifest.namespace, name)):
        return claim
    if brought := manifest.brought["ResourceClaim"].get(name):
        return _new_claim(manifest, name, brought)
    raise PatchworkError(
        f"There is no ResourceClaim {name} in the manifest or in the namespace {manifest.namespace}. "
        "Add it to the manifest, or create it."
    )


def _new_claim(manifest: Manifest, name: str, owner_of_spec: Object) -> Claim:
    return read_claim({"metadata": {"namespace": manifest.namespace, "name": name}, "spec": owner_of_spec.get("spec")})
