"""List what a count needs, at the newest version of each kind that the server has."""

from __future__ import annotations

import dataclasses
import functools

from .._errors import NotServed, PatchworkError
from .._kube.client import Client
from .._kube.discovery import Resource
from .device_plugins import UNFINISHED_PODS, read_pod_holds
from .model import ClusterState, Filters
from .nodes import read_node
from .scheduler import Scheduler
from .versions import GROUP, NEWEST_FIRST, read_classes, read_extended_classes, read_holds, read_rule, read_slice

NODES = Resource("", "v1", "Node", "nodes", namespaced=False)
PODS = Resource("", "v1", "Pod", "pods", namespaced=True)

NO_DRA = (
    f"The cluster does not serve Dynamic Resource Allocation ({GROUP}). It is on by default from Kubernetes 1.34. "
    "On 1.30 to 1.33, enable the feature gate DynamicResourceAllocation, and start kube-apiserver with "
    f"--runtime-config={GROUP}/VERSION=true (v1alpha2 on 1.30, v1alpha3 on 1.31, v1beta1 on 1.32 and 1.33)."
)


def find(client: Client, kind: str) -> Resource | None:
    served = client.discovery.versions(GROUP)
    for api_version in (f"{GROUP}/{version}" for version in NEWEST_FIRST):
        if api_version in served:
            resources = client.discovery.resources(api_version)
            if not resources:
                # Going on could miss the taint rules, and call their devices available.
                raise PatchworkError(f"The server lists {api_version} but does not describe it. Run the task again.")
            for resource in resources:
                if resource.kind == kind:
                    return resource
    return None


def scheduler_of(client: Client) -> Scheduler:
    return Scheduler(client.discovery.minor_release(), client.discovery.patch_release())


def fetch(client: Client, filters: Filters) -> ClusterState:
    """No filtering on the server: a pool is valid only as a whole, and a filter that misses lists the rest."""
    nodes = client.list(NODES, keep=read_node) if filters.extended_resources or filters.schedulable_only else []
    cluster = _fetch_dra(client, filters)
    holds = list(cluster.holds)
    if filters.extended_resources:
        read = functools.partial(read_pod_holds, filters.extended_resources)
        holds += [hold for of_pod in client.list(PODS, fields=UNFINISHED_PODS, keep=read) for hold in of_pod]
    return dataclasses.replace(cluster, nodes=nodes, holds=holds)


def _fetch_dra(client: Client, filters: Filters) -> ClusterState:
    slice_kind, claim_kind, rule_kind = (
        find(client, kind) for kind in ("ResourceSlice", "ResourceClaim", "DeviceTaintRule")
    )
    if not slice_kind or not claim_kind:
        if filters.extended_resources:
            return ClusterState(())
        raise NotServed(f"{NO_DRA} To count a device plugin's devices, set extended_resources.")
    rules = client.list(rule_kind, keep=read_rule) if rule_kind else []
    classes = []
    needs_classes = filters.device_class or any(rule.device_class for rule in rules)
    if needs_classes or filters.extended_resources:
        if class_kind := find(client, "DeviceClass"):
            classes = client.list(class_kind)
        elif needs_classes:
            raise NotServed("device_class needs Kubernetes 1.31 or later. Use driver and device_selectors instead.")
    slices = client.list(slice_kind, keep=read_slice)
    # Claims come last, so that they are the freshest part of an answer that says "idle".
    holds = [hold for of_claim in client.list(claim_kind, keep=read_holds) for hold in of_claim]
    return ClusterState(slices, holds, rules, read_classes(classes), extended_classes=read_extended_classes(classes))
