"""This module finds how many pods of a workload fit, and asks the judge why the next one does not."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from ..._errors import abbreviate
from ..claims.devices import PublishedDevice
from ..claims.judge import Judge
from ..claims.model import Access, Claim, Pod
from ..claims.placement import EligibleNodes
from ..claims.verdict import ALLOCATABLE, Verdict, unknown
from ..model import Holder, NodeRequirement
from .filling import BY_ORDER, Budgets, Filled, Filling

# This is one way to allocate the shared claims: each device with the name of its claim.
_SharedDevices = tuple[tuple[str, Access, PublishedDevice], ...]


class Placed(NamedTuple):
    """These are the `nodes` of the pods that are sure to be placed. The `verdict` is on the next, if one is left."""

    nodes: list[str]
    verdict: Verdict | None = None


class Placer:
    def __init__(
        self, judge: Judge, pod: Pod, claims: Sequence[Claim], shared: Sequence[Claim], one_on_each_node: bool
    ) -> None:
        self._judge, self._pod, self._claims, self._one_on_each_node = judge, pod, claims, one_on_each_node
        self._shared, self._budgets = shared, Budgets()
        self._allowed = judge.eligible(pod, claims).allowed

    def place(self, requested: int) -> Placed:
        first = self._judge.verdict(self._pod, self._claims)
        if first.state != ALLOCATABLE:
            return Placed([], first)
        most = self._judge.inventory.scheduler.most_pods_of_a_claim
        wanted = min([requested, *(most - (claim.holder.users if claim.holder else 0) for claim in self._shared)])
        devices: _SharedDevices = ()
        if wanted > 1 and not all(claim.holder for claim in self._shared):
            devices, filled = self._with_new_shared_claims(wanted)
        else:
            filled = self._filling(self._claims).fill(self._allowed, wanted)
        nodes = [move.node for move in filled.moves]
        if len(nodes) == requested:
            return Placed(nodes)
        return Placed(nodes, unknown(filled.doubt) if filled.doubt else self._on_the_next(nodes, devices))

    def _filling(self, claims: Sequence[Claim]) -> Filling:
        return Filling(self._pod, self._judge.needs(self._pod, claims), self._budgets, self._one_on_each_node)

    def _with_new_shared_claims(self, wanted: int) -> tuple[_SharedDevices, Filled]:
        """The first pod gets the shared claims allocated, and that ties the others to it. Try each way to do so."""
        ways, doubt = self._ways_to_allocate()
        if doubt or not ways:
            return (), self._filling(self._claims).fill(self._allowed, 1)._replace(doubt=doubt)
        tried = {devices: self._fill_beside(devices, wanted, keep=False) for devices in ways}
        worst = min(tried, key=lambda devices: len(tried[devices].moves))
        least, most = len(tried[worst].moves), max(len(filled.moves) for filled in tried.values())
        doubt = next((filled.doubt for filled in tried.values() if filled.doubt), None)
        if least < most and not doubt:
            names = abbreviate(claim.name for claim in self._shared if not claim.holder)
            doubt = f"Up to {most} fit, depending on where the scheduler allocates the shared claim {names}."
        if doubt:
            return worst, tried[worst]._replace(doubt=doubt)
        # The budgets may be spent by now, and this way is known to fit into new ones.
        self._budgets = Budgets()
        return worst, self._fill_beside(worst, wanted, keep=True)

    def _ways_to_allocate(self) -> tuple[list[_SharedDevices], str | None]:
        filling, ways = self._filling(self._claims), {}
        pending = [claim for claim in self._claims if not claim.holder]
        shared = {index: claim.name for index, claim in enumerate(pending) if self._is_shared(claim)}
        for node in self._allowed:
            found = filling.allocations(node, in_every_order=True)
            if found.doubt:
                return [], found.doubt
            for picks in found.choices:
                way = (
                    (shared[one.claim], one.selection.access, device) for one, device in picks if one.claim in shared
                )
                ways[tuple(way)] = True
        return list(ways), None

    def _is_shared(self, claim: Claim) -> bool:
        return any(claim is one for one in self._shared)

    def _fill_beside(self, devices: _SharedDevices, wanted: int, keep: bool) -> Filled:
        """Fill the nodes that can use these devices of the shared claims. Unless told to `keep` it, undo all that."""
        inventory, reach = self._judge.inventory, _reach(devices)
        for _claim, access, device in devices:
            inventory.take(device, access)
        filling = self._filling(self._after(devices, 1))
        filled = filling.fill(tuple(node for node in self._allowed if reach is None or node in reach), wanted)
        if not keep:
            filling.undo(filled.moves)
            for _claim, access, device in reversed(devices):
                inventory.give_back(device, access)
        return filled

    def _after(self, devices: _SharedDevices, placed: int) -> list[Claim]:
        """Return the pod's claims as they are once this many pods have them, with these devices for the shared ones."""

        def reserved(claim: Claim) -> Claim:
            holder, usable_on = claim.holder or Holder(claim.namespace, claim.name, (), ()), claim.usable_on
            if (reach := _reach(tuple(one for one in devices if one[0] == claim.name))) is not None:
                usable_on = ((NodeRequirement("metadata.name", "In", tuple(reach), on_name=True),),)
            holder = holder._replace(pods=holder.pods + ("",) * placed)
            return dataclasses.replace(claim, holder=holder, usable_on=usable_on)

        return [reserved(claim) if self._is_shared(claim) else claim for claim in self._claims]

    def _on_the_next(self, nodes: Sequence[str], devices: _SharedDevices) -> Verdict:
        self._judge.forget()
        claims = self._after(devices, len(nodes)) if nodes else self._claims
        eligible = self._judge.eligible(self._pod, claims)
        if self._one_on_each_node:
            served = set(nodes)
            rest = tuple(node for node in eligible.allowed if node not in served)
            eligible = EligibleNodes(rest, {} if rest else eligible.excluded, eligible.pinned_by)
        verdict = self._judge.verdict(self._pod, claims, eligible)
        return unknown(BY_ORDER) if verdict.state == ALLOCATABLE else verdict


def _reach(devices: _SharedDevices) -> set[str] | None:
    """Return the nodes that can use all these devices, or None if there are no devices."""
    return set.intersection(*(set(device.nodes) for _claim, _access, device in devices)) if devices else None
