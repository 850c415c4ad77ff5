"""This module adds up what a pod requests of its node, as the scheduler does."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from fractions import Fraction

from .._fields.values import Object
from .._quantity import NANO, format_quantity, parse_quantity

CPU, POD_SLOTS = "cpu", "pods"


@functools.lru_cache(maxsize=4096)
def nanos(quantity: str) -> int:
    return int(parse_quantity(quantity) * NANO)


def is_extended(resource: str) -> bool:
    return "/" in resource


def in_units(resource: str, amount: int) -> int:
    """Round nano units up to the scheduler's own, which are millicores for CPU and whole units for the rest."""
    return -(-amount // (NANO // 1000 if resource == CPU else NANO))


def format_amount(resource: str, units: int) -> str:
    return format_quantity(Fraction(units, 1000 if resource == CPU else 1), binary=resource != CPU)


def is_sidecar(container: Object) -> bool:
    return bool(container.get("restartPolicy") == "Always")


def every_container(spec: Object) -> Iterator[Object]:
    yield from spec.get("initContainers") or ()
    yield from spec["containers"]


def lasting_containers(spec: Object) -> Iterator[Object]:
    """Return the containers that run for the pod's whole life, which includes its sidecars."""
    yield from filter(is_sidecar, spec.get("initContainers") or ())
    yield from spec["containers"]


def requests_of(owner: Object) -> Mapping[str, str]:
    """Return the `resources.requests` of a container, of its status, or of a pod's spec."""
    return (owner.get("resources") or {}).get("requests") or {}


def pod_requests(pod: Object) -> dict[str, int]:
    """Return each resource of which the pod needs more than nothing, in the scheduler's units."""
    spec = pod["spec"]
    total = of_containers(pod)
    total.update(_in_nanos(requests_of(spec)))
    _add(total, _in_nanos(spec.get("overhead") or {}))
    return {resource: in_units(resource, amount) for resource, amount in total.items() if amount}


def of_containers(pod: Object) -> dict[str, int]:
    """Return the most that the containers need at one time, in nano units.

    Init containers run one at a time, each beside the sidecars before it. Sidecars then run on with the rest.
    """
    running: dict[str, int] = {}
    peak: dict[str, int] = {}
    for container in pod["spec"].get("initContainers") or ():
        if is_sidecar(container):
            _add(running, _while_resizing(container, pod))
        else:
            alone = _in_nanos(requests_of(container))
            _add(alone, running)
            _raise_to(peak, alone)
    for container in pod["spec"]["containers"]:
        _add(running, _while_resizing(container, pod))
    _raise_to(running, peak)
    return running


def _while_resizing(container: Object, pod: Object) -> dict[str, int]:
    """Return a container's requests. During a resize it keeps the larger of what it has and what it wants."""
    amounts, status = _in_nanos(requests_of(container)), pod.get("status") or {}
    for entry in (*(status.get("containerStatuses") or ()), *(status.get("initContainerStatuses") or ())):
        if entry["name"] == container["name"] and "resources" in entry:
            if any(
                (condition["type"], condition.get("reason")) == ("PodResizePending", "Infeasible")
                for condition in status.get("conditions") or ()
            ):
                amounts = {}
            _raise_to(amounts, _in_nanos(requests_of(entry)))
            _raise_to(amounts, _in_nanos(entry.get("allocatedResources") or {}))
    return amounts


def _in_nanos(quantities: Mapping[str, str]) -> dict[str, int]:
    return {resource: nanos(quantity) for resource, quantity in quantities.items()}


def _add(total: dict[str, int], amounts: Mapping[str, int]) -> None:
    for resource, amount in amounts.items():
        total[resource] = total.get(resource, 0) + amount


def _raise_to(total: dict[str, int], amounts: Mapping[str, int]) -> None:
    for resource, amount in amounts.items():
        total[resource] = max(total.get(resource, 0), amount)


def served_by_claim(pod: Object) -> dict[str, str]:
    """Return the extended resources that DRA has given to the pod, each with the claim that the scheduler made."""
    status = (pod.get("status") or {}).get("extendedResourceClaimStatus") or {}
    return {mapping["resourceName"]: status["resourceClaimName"] for mapping in status.get("requestMappings") or ()}
