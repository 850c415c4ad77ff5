"""Read the claims that were asked about, their pods, and all that the scheduler would look at."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..._errors import NotServed, PatchworkError, abbreviate, did_you_mean
from ..._fields.values import Object
from ..._kube.client import Client
from ..fetch import NO_DRA, NODES, PODS, find
from ..model import ClusterState, Hold
from ..nodes import read_node
from ..versions import read_class, read_holds, read_rule, read_slice
from .model import Claim, Pod, read_claim, read_pod
from .scheduler import OLDEST, Scheduler


@dataclass(frozen=True)
class ClaimQuery:
    """A query without `name` or `pod` is about every pending claim. A `namespace` of None means all namespaces."""

    namespace: str | None
    name: str | None = None
    pod: str | None = None


@dataclass(frozen=True)
class Snapshot:
    """A snapshot's `claims` are those `asked` about, and every other claim of its `pods`."""

    asked: Sequence[Claim]
    claims: Mapping[tuple[str, str], Claim]
    pods: Sequence[Pod]
    cluster: ClusterState
    scheduler: Scheduler


def fetch(client: Client, query: ClaimQuery) -> Snapshot:
    slice_kind, claim_kind, class_kind, rule_kind = (
        find(client, kind) for kind in ("ResourceSlice", "ResourceClaim", "DeviceClass", "DeviceTaintRule")
    )
    if not slice_kind or not claim_kind:
        raise NotServed(NO_DRA)
    if not class_kind:
        raise NotServed(
            f"Explaining claims needs Kubernetes 1.{OLDEST} or later. dra_pool_status works on this cluster."
        )
    # Pods come before claims, so that one which is scheduled meanwhile has its claims allocated.
    pods = _pods(client, query)
    of_pods = {(pod.namespace, name) for pod in pods for name in pod.claims}
    names: set[str] = set()

    def is_asked_about(item: Object) -> bool:
        namespace, name = item["metadata"]["namespace"], item["metadata"]["name"]
        if query.namespace not in (None, namespace):
            return False
        names.add(name)
        if query.pod:
            return (namespace, name) in of_pods
        return name == query.name if query.name else "allocation" not in (item.get("status") or {})

    def read(item: Object) -> tuple[list[Hold], Claim | None, bool]:
        asked = is_asked_about(item)
        is_needed = asked or (item["metadata"]["namespace"], item["metadata"]["name"]) in of_pods
        return read_holds(item), read_claim(item) if is_needed else None, asked

    found = client.list(claim_kind, keep=read)
    claims = {(claim.namespace, claim.name): claim for _holds, claim, _asked in found if claim}
    asked = [claim for _holds, claim, is_asked in found if is_asked]
    if query.name and not asked:
        hint = did_you_mean(query.name, names) or " Check name and namespace."
        raise PatchworkError(f"There is no ResourceClaim {query.name} in {_place(query)}.{hint}")
    for pod in pods if query.pod else ():
        if lack := lacking_claims(pod, claims):
            raise PatchworkError(lack)
    cluster = ClusterState(())
    if asked:
        cluster = ClusterState(
            slices=client.list(slice_kind, keep=read_slice),
            holds=[hold for holds, _claim, _asked in found for hold in holds],
            rules=client.list(rule_kind, keep=read_rule) if rule_kind else [],
            classes=dict(client.list(class_kind, keep=read_class)),
            nodes=client.list(NODES, keep=read_node),
        )
    return Snapshot(asked, claims, pods, cluster, Scheduler(client.discovery.minor_release()))


def lacking_claims(pod: Pod, claims: Mapping[tuple[str, str], Claim]) -> str | None:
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


def _pods(client: Client, query: ClaimQuery) -> list[Pod]:
    if not query.pod:
        return list(client.list(PODS, query.namespace, fields="status.phase=Pending", keep=_if_it_waits_for_claims))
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


def _if_it_waits_for_claims(item: Object) -> Pod | None:
    uses_claims = item["spec"].get("resourceClaims") or "extendedResourceClaimStatus" in (item.get("status") or {})
    return read_pod(item) if uses_claims and "deletionTimestamp" not in item["metadata"] else None


def _place(query: ClaimQuery) -> str:
    return f"the namespace {query.namespace}" if query.namespace else "any namespace"
