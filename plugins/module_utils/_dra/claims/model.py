"""This module reads what claims and their pods request, from any API version since v1alpha3."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ..._fields.values import Object
from ..model import Holder, NodeSelector, Toleration
from ..nodes import read_selector, read_tolerations
from ..pod_requests import (
    POD_SLOTS,
    every_container,
    in_units,
    is_extended,
    lasting_containers,
    nanos,
    of_containers,
    pod_requests,
    requests_of,
    served_by_claim,
)
from ..versions import read_holder

MOST_DEVICES = 32
_EVERY_ADDRESS = "0.0.0.0"

# Any other field, such as derivedAttributes, may change what can be allocated.
_SPEC_FIELDS = {"devices"}
_DEVICES_FIELDS = {"requests", "constraints", "config"}
_REQUEST_FIELDS = {
    "name",
    "deviceClassName",
    "selectors",
    "allocationMode",
    "count",
    "adminAccess",
    "tolerations",
    "capacity",
}
_CONSTRAINT_FIELDS = {"requests", "matchAttribute", "distinctAttribute"}


class Access(NamedTuple):
    """These fields decide whether a request can have a device that it selects. `capacity` is in nano units."""

    admin: bool = False
    tolerations: tuple[Toleration, ...] = ()
    capacity: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True)
class DeviceRequest:
    """A request is plain, or an alternative named `request/alternative`. A `count` of None asks for all devices."""

    name: str
    device_class: str
    expressions: tuple[str, ...]
    count: int | None
    access: Access


@dataclass(frozen=True)
class Constraint:
    attribute: str
    distinct: bool
    requests: tuple[str, ...]

    def covers(self, request: DeviceRequest) -> bool:
        return not self.requests or request.name in self.requests or request.name.partition("/")[0] in self.requests


@dataclass(frozen=True)
class Claim:
    """A claim has a tuple of alternatives for each of its `requests`, and a `holder` once it is allocated."""

    namespace: str
    name: str
    requests: tuple[tuple[DeviceRequest, ...], ...]
    constraints: tuple[Constraint, ...]
    unknown_fields: tuple[str, ...]
    deleted: bool
    holder: Holder | None
    usable_on: NodeSelector | None

    @property
    def every_request(self) -> list[DeviceRequest]:
        return [request for alternatives in self.requests for request in alternatives]


class Placement(NamedTuple):
    """A placement is a pod's nodeSelector, required node affinity and tolerations, and its `nodeName`."""

    labels: tuple[tuple[str, str], ...]
    affinity: NodeSelector | None
    tolerations: tuple[Toleration, ...]
    node_name: str | None = None


class HostPort(NamedTuple):
    port: int
    protocol: str
    address: str

    def clashes_with(self, other: HostPort) -> bool:
        shares_an_address = self.address == other.address or _EVERY_ADDRESS in (self.address, other.address)
        return self[:2] == other[:2] and shares_an_address


class Footprint(NamedTuple):
    """A footprint is what a pod takes of its node. Its `requests` include one pod slot, and no DRA device."""

    requests: tuple[tuple[str, int], ...]
    ports: tuple[HostPort, ...] = ()


class ExtendedRequest(NamedTuple):
    """A device plugin gives a pod the `amount`. From DRA, the scheduler makes a request for each container.

    Their counts are `apart`, or `reusing` where init containers use the devices of those that start later.
    """

    resource: str
    amount: int
    apart: tuple[int, ...]
    reusing: tuple[int, ...]


@dataclass(frozen=True)
class Pod:
    """A pod's `pending_templates` are those from which no claim has been made for it yet."""

    namespace: str
    name: str
    claims: tuple[str, ...]
    pending_templates: tuple[str, ...]
    placement: Placement
    gates: tuple[str, ...]
    footprint: Footprint
    extended: tuple[ExtendedRequest, ...]

    @property
    def node_name(self) -> str | None:
        return self.placement.node_name


def read_claim(item: Object) -> Claim:
    spec = item.get("spec") or {}
    devices = spec.get("devices") or {}
    unknown = (spec.keys() - _SPEC_FIELDS) | (devices.keys() - _DEVICES_FIELDS)
    requests = []
    for entry in devices.get("requests") or ():
        bodies = _alternatives(entry)
        requests.append(tuple(_request(name, body) for name, body in bodies.items()))
        for body in bodies.values():
            unknown |= _unknown_in_request(body)
    constraints = []
    for entry in devices.get("constraints") or ():
        unknown |= entry.keys() - _CONSTRAINT_FIELDS
        attribute = entry.get("matchAttribute") or entry.get("distinctAttribute") or ""
        constraints.append(Constraint(attribute, "distinctAttribute" in entry, tuple(entry.get("requests") or ())))
    allocation = (item.get("status") or {}).get("allocation")
    node_selector = (allocation or {}).get("nodeSelector")
    return Claim(
        namespace=item["metadata"]["namespace"],
        name=item["metadata"]["name"],
        requests=tuple(requests),
        constraints=tuple(constraints),
        unknown_fields=tuple(sorted(unknown)),
        deleted="deletionTimestamp" in item["metadata"],
        holder=None if allocation is None else read_holder(item),
        usable_on=read_selector(node_selector) if node_selector else None,
    )


def _alternatives(entry: Object) -> dict[str, Object]:
    """Up to v1beta1 a plain request has its fields beside its name, and later under `exactly`."""
    beside = {key: value for key, value in entry.items() if key not in ("exactly", "firstAvailable")}
    if alternatives := entry.get("firstAvailable"):
        return {f"{entry['name']}/{body['name']}": {**beside, **body} for body in alternatives}
    return {entry["name"]: {**beside, **entry.get("exactly", {})}}


def _request(name: str, body: Object) -> DeviceRequest:
    capacity = (body.get("capacity") or {}).get("requests") or {}
    return DeviceRequest(
        name=name,
        device_class=body.get("deviceClassName", ""),
        expressions=tuple(entry["cel"]["expression"] for entry in body.get("selectors") or () if "cel" in entry),
        count=None if body.get("allocationMode") == "All" else body.get("count", 1),
        access=Access(
            admin=bool(body.get("adminAccess")),
            tolerations=read_tolerations(body),
            capacity=tuple((key, nanos(amount)) for key, amount in sorted(capacity.items())),
        ),
    )


def _unknown_in_request(body: Object) -> set[str]:
    unknown = (body.keys() - _REQUEST_FIELDS) | ((body.get("capacity") or {}).keys() - {"requests"})
    unknown |= {key for selector in body.get("selectors") or () for key in selector if key != "cel"}
    if body.get("allocationMode", "All") not in ("All", "ExactCount"):
        unknown.add(f"allocationMode: {body['allocationMode']}")
    return unknown


def read_pod(item: Object) -> Pod:
    spec, status = item["spec"], item.get("status") or {}
    made = {entry["name"]: entry.get("resourceClaimName") for entry in status.get("resourceClaimStatuses") or ()}
    claims, pending_templates = [], []
    for entry in spec.get("resourceClaims") or ():
        if name := entry.get("resourceClaimName") or made.get(entry["name"]):
            claims.append(name)
        elif entry["name"] not in made:
            pending_templates.append(entry.get("resourceClaimTemplateName", entry["name"]))
    if for_extended_resources := status.get("extendedResourceClaimStatus"):
        claims.append(for_extended_resources["resourceClaimName"])
    affinity = (spec.get("affinity") or {}).get("nodeAffinity") or {}
    required = affinity.get("requiredDuringSchedulingIgnoredDuringExecution")
    footprint = read_footprint(item)
    return Pod(
        namespace=item["metadata"]["namespace"],
        name=item["metadata"]["name"],
        claims=tuple(dict.fromkeys(claims)),
        pending_templates=tuple(pending_templates),
        placement=Placement(
            labels=tuple(sorted((spec.get("nodeSelector") or {}).items())),
            affinity=read_selector(required) if required else None,
            tolerations=read_tolerations(spec),
            node_name=spec.get("nodeName") or None,
        ),
        gates=tuple(gate["name"] for gate in spec.get("schedulingGates") or ()),
        footprint=footprint,
        extended=tuple(_extended(item, name, amount) for name, amount in footprint.requests if is_extended(name)),
    )


def read_footprint(item: Object) -> Footprint:
    spec, served = item["spec"], served_by_claim(item)
    requests = {name: amount for name, amount in pod_requests(item).items() if name not in served}
    ports = (
        HostPort(port["hostPort"], port.get("protocol") or "TCP", port.get("hostIP") or _EVERY_ADDRESS)
        for container in lasting_containers(spec)
        for port in container.get("ports") or ()
        if port.get("hostPort")
    )
    return Footprint(tuple(sorted({**requests, POD_SLOTS: 1}.items())), tuple(ports))


def _extended(item: Object, resource: str, amount: int) -> ExtendedRequest:
    def counts(containers: Iterable[Object]) -> tuple[int, ...]:
        asked = (in_units(resource, nanos(requests_of(container).get(resource, "0"))) for container in containers)
        return tuple(filter(None, asked))

    spec = item["spec"]
    lasting = counts(lasting_containers(spec))
    only_to_start = in_units(resource, of_containers(item).get(resource, 0)) - sum(lasting)
    reusing = (only_to_start, *lasting) if only_to_start > 0 else lasting
    return ExtendedRequest(resource, amount, counts(every_container(spec)), reusing)
