"""Read the claims that were asked about, their pods, and all that the scheduler would look at."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..._errors import NotServed, PatchworkError, abbreviate, did_you_mean
from ..._fields.values import Object
from ..._kube.client import Client
from ..._kube.discovery import Resource
from ..device_plugins import UNFINISHED_PODS
from ..fetch import NO_DRA, NODES, PODS, find, scheduler_of
from ..model import ClusterState, Hold
from ..nodes import read_node
from ..scheduler import OLDEST, Scheduler
from ..versions import read_classes, read_extended_classes, read_holds, read_rule, read_slice
from .model import Claim, Pod, read_claim, read_pod
from .room import Resident, read_resident

ClaimKey = tuple[str, str]


@dataclass(frozen=True)
class ClaimQuery:
    """A query without `name` or `pod` is about every pending claim. A `namespace` of None means all namespaces.

    It is also about the pending pods that ask for one of the `resources`, or with `every_resource` for any.
    """

    namespace: str | None
    name: str | None = None
    pod: str | None = None
    resources: tuple[str, ...] = ()
    every_resource: bool = False

    def covers(self, resource: str) -> bool:
        return bool(self.pod or self.every_resource or resource in self.resources)


@dataclass(frozen=True)
class Snapshot:
    """A snapshot's `claims` are those `asked` about, and every other claim of its `pods`."""

    asked: Sequence[Claim]
    claims: Mapping[ClaimKey, Claim]
    pods: Sequence[Pod]
    cluster: ClusterState
    scheduler: Scheduler
    residents: Sequence[Resident] = ()


class Kinds(NamedTuple):
    """These are the kinds of resource.k8s.io that the server has. Without `classes`, no claim can be judged."""

    slices: Resource | None
    claims: Resource | None
    classes: Resource | None
    rules: Resource | None

    @classmethod
    def of(cls, client: Client) -> Kinds:
        names = ("ResourceSlice", "ResourceClaim", "DeviceClass", "DeviceTaintRule")
        return cls(*(find(client, kind) for kind in names))

    def require(self, hint: str = "") -> None:
        if not self.slices or not self.claims:
            raise NotServed(NO_DRA + hint)
        if not self.classes:
            raise NotServed(
                f"Explaining claims needs Kubernetes 1.{OLDEST} or later. dra_pool_status works on this cluster."
            )


def fetch(client: Client, query: ClaimQuery) -> Snapshot:
    kinds = Kinds.of(client)
    if not (query.pod or query.resources or query.every_resource):
        kinds.require("" if query.name else " For pods that ask a device plugin, set extended_resources.")
    # Pods come before claims, so that one which is scheduled meanwhile has its claims allocated.
    pods = _pods(client, query)
    residents = read_residents(client) if any(not pod.node_name and _is_judged(pod, query) for pod in pods) else []
    waiting = {(pod.namespace, pod.name) for pod in pods if not pod.node_name}
    if any((one.namespace, one.name) in waiting for one in residents):
        # A pod that has just been placed would stand in its own way.
        pods = _pods(client, query)
    if any(pod.claims or pod.pending_templates for pod in pods):
        kinds.require()
    of_pods = {(pod.namespace, name) for pod in pods for name in pod.claims}
    names: set[str] = set()
    asked: set[ClaimKey] = set()

    def is_needed(key: ClaimKey, item: Object) -> bool:
        if query.namespace in (None, key[0]):
            names.add(key[1])
            is_pending = "allocation" not in (item.get("status") or {})
            if key in of_pods if query.pod else key[1] == query.name if query.name else is_pending:
                asked.add(key)
        return key in asked or key in of_pods

    holds, claims = read_claims(client, kinds, is_needed)
    if asked:
        kinds.require()
    if query.name and not asked:
        hint = did_you_mean(query.name, names) or " Check name and namespace."
        raise PatchworkError(f"There is no ResourceClaim {query.name} in {_place(query)}.{hint}")
    for pod in pods if query.pod else ():
        if lack := lacking_claims(pod, claims):
            raise PatchworkError(lack)
    has_a_question = asked or residents or any(_is_judged(pod, query) and not pod.node_name for pod in pods)
    cluster = read_cluster(client, kinds, holds) if has_a_question or query.pod else ClusterState(())
    chosen = [claim for key, claim in claims.items() if key in asked]
    return Snapshot(chosen, claims, pods, cluster, scheduler_of(client), residents)


def read_residents(client: Client) -> list[Resident]:
    return list(client.list(PODS, fields=UNFINISHED_PODS, keep=read_resident))


def read_claims(
    client: Client, kinds: Kinds, is_needed: Callable[[ClaimKey, Object], bool]
) -> tuple[list[Hold], dict[ClaimKey, Claim]]:
    """Return what all claims hold, and the claims that are needed whole."""

    def read(item: Object) -> tuple[list[Hold], Claim | None]:
        key = item["metadata"]["namespace"], item["metadata"]["name"]
        return read_holds(item), read_claim(item) if is_needed(key, item) else None

    found = client.list(kinds.claims, keep=read) if kinds.claims else []
    claims = {(claim.namespace, claim.name): claim for _holds, claim in found if claim}
    return [hold for holds, _claim in found for hold in holds], claims


def read_cluster(
    client: Client, kinds: Kinds, holds: Sequence[Hold], new_classes: Sequence[Object] = ()
) -> ClusterState:
    """Read the devices and the nodes. `new_classes` are DeviceClasses to add to the cluster's, or to replace them."""
    slices = client.list(kinds.slices, keep=read_slice) if kinds.slices and kinds.classes else []
    rules = client.list(kinds.rules, keep=read_rule) if kinds.rules else []
    stored = client.list(kinds.classes) if kinds.classes else []
    classes = read_classes([*stored, *new_classes])
    nodes = client.list(NODES, keep=read_node)
    return ClusterState(slices, holds, rules, classes, nodes, read_extended_classes(stored))


def lacking_claims(pod: Pod, claims: Mapping[ClaimKey, Claim]) -> str | None:
    """Name the claims that the pod lacks. The scheduler does not look at a pod until all of them exist."""
    if missing := [name for name in pod.claims if (pod.namespace, name) not in claims]:
        return (
            f"Pod {pod.namespace}/{pod.name} uses the ResourceClaim {abbreviate(missing)}, which does not exist. "
            "Create it, or correct the pod's resourceClaims."
        )
    if pod.pending_templates:
        return (
            f"Pod {pod.namespace}/{pod.name} has no claim yet from the ResourceClaimTemplate "
            f"{abbreviate(pod.pending_templates)}. Check that the template exists, and see the pod's events."
        )
    return None


def _is_judged(pod: Pod, query: ClaimQuery) -> bool:
    if query.name:
        return query.name in pod.claims
    return bool(pod.claims) or any(query.covers(asked.resource) for asked in pod.extended)


def _pods(client: Client, query: ClaimQuery) -> list[Pod]:
    if not query.pod:
        return list(client.list(PODS, query.namespace, fields="status.phase=Pending", keep=_if_it_waits_for_devices))
    items = client.list(PODS, query.namespace, fields=f"metadata.name={query.pod}")
    if not items:
        raise PatchworkError(f"There is no pod {query.pod} in {_place(query)}. Check pod and namespace.")
    for item in items:
        if (phase := item.get("status", {}).get("phase")) in ("Succeeded", "Failed"):
            raise PatchworkError(
                f"Pod {item['metadata']['namespace']}/{query.pod} has finished ({phase}), so it waits for no claim. "
                "Name a pod that is pending or running."
            )
    return list(map(read_pod, items))


def _if_it_waits_for_devices(item: Object) -> Pod | None:
    pod = read_pod(item)
    wants_devices = pod.claims or pod.pending_templates or pod.extended
    return pod if wants_devices and "deletionTimestamp" not in item["metadata"] else None


def _place(query: ClaimQuery) -> str:
    return f"the namespace {query.namespace}" if query.namespace else "any namespace"
