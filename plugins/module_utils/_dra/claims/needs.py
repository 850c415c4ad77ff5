"""This module works out what a pod needs on each node, since an extended resource comes from DRA only on some."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..extended import ExtendedResources
from .attempt import steps_of
from .inventory import DeviceInventory
from .model import Access, Claim, DeviceRequest, ExtendedRequest, Pod
from .room import Room
from .search import Steps


class Variant(NamedTuple):
    """A variant has the claims that the scheduler allocates on some nodes. The last may be one that it makes itself.

    `beside_the_plugin` are the resources in that claim which those nodes' device plugins give to the pod as well.
    """

    claims: tuple[Claim, ...]
    steps: Steps
    beside_the_plugin: tuple[str, ...] = ()


class Needs:
    """Without a `pod`, the needs are those of one claim, which asks nothing else of a node."""

    def __init__(
        self,
        pod: Pod | None,
        claims: Sequence[Claim],
        inventory: DeviceInventory,
        room: Room,
        extended: ExtendedResources,
    ) -> None:
        self.pod, self.inventory, self.room, self.extended = pod, inventory, room, extended
        self.pending = tuple(claim for claim in claims if not claim.holder)
        self.resources = pod.extended if pod else ()
        self._has_claims = bool(claims)
        self._with_a_class = [asked for asked in self.resources if extended.classes_of(asked.resource)]
        self._variants: dict[tuple[ExtendedRequest, ...], Variant] = {}

    @functools.cached_property
    def of_the_claims(self) -> Variant:
        """Return the variant that has the pod's own claims alone."""
        return Variant(self.pending, steps_of(self.pending, self.inventory))

    def is_from_dra(self, asked: ExtendedRequest, node: str) -> bool:
        return self.extended.is_served_by_dra(asked.resource, self.inventory.nodes.by_name.get(node))

    def is_any_from_dra(self, node: str) -> bool:
        return any(self.is_from_dra(asked, node) for asked in self._with_a_class)

    def counts_from_dra(self, asked: ExtendedRequest) -> tuple[int, ...]:
        """Return the count of each request that the scheduler makes for an extended resource."""
        return asked.reusing if self.inventory.scheduler.reuses_devices_of_init_containers else asked.apart

    def request_for(self, asked: ExtendedRequest, count: int) -> DeviceRequest:
        device_class = self.extended.classes_of(asked.resource)[0]
        return DeviceRequest(asked.resource.partition("/")[2], device_class, (), count, Access())

    def has_plugin_devices(self, node: str) -> bool:
        return all(
            self.room.left(node, asked.resource) >= asked.amount or self.is_from_dra(asked, node)
            for asked in self.resources
        )

    def has_room(self, node: str) -> bool:
        """Return whether the node has all that the pod needs, apart from DRA devices."""
        return not self.pod or (self.has_plugin_devices(node) and not self.room.is_full(node, self.pod.footprint))

    def with_room(self, nodes: tuple[str, ...]) -> tuple[str, ...]:
        """Return the nodes for which `has_room` holds. The many pods of a job share most of this work."""
        full = self.room.full_nodes(self.pod.footprint) if self.pod else ()
        if not (full or self.resources):
            return nodes
        return tuple(node for node in nodes if node not in full and self.has_plugin_devices(node))

    def variant(self, node: str) -> Variant:
        from_dra = tuple(asked for asked in self._with_a_class if self.is_from_dra(asked, node))
        if from_dra not in self._variants:
            self._variants[from_dra] = self._variant(from_dra)
        return self._variants[from_dra]

    def by_variant(self, nodes: Iterable[str]) -> list[tuple[Variant, tuple[str, ...]]]:
        if not self._with_a_class:
            return [(self.variant(""), every)] if (every := tuple(nodes)) else []
        groups: dict[int, list[str]] = {}
        for node in nodes:
            groups.setdefault(id(self.variant(node)), []).append(node)
        return [(self.variant(group[0]), tuple(group)) for group in groups.values()]

    def _variant(self, from_dra: Sequence[ExtendedRequest]) -> Variant:
        asks_for_all = self.inventory.scheduler.asks_dra_beside_the_plugin and (from_dra or self._has_claims)
        wanted = self._with_a_class if asks_for_all else from_dra
        claims = self.pending
        if wanted:
            requests = tuple(
                (self.request_for(asked, count),) for asked in wanted for count in self.counts_from_dra(asked)
            )
            name = " and ".join(asked.resource for asked in wanted)
            claims += (Claim("", name, requests, (), (), deleted=False, holder=None, usable_on=None),)
        beside = tuple(asked.resource for asked in wanted if asked not in from_dra)
        return Variant(claims, steps_of(claims, self.inventory), beside)
