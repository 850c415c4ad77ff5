"""This module tells where the scheduler's order, of nodes or of slices, cannot change how many pods fit.

That order is not known: it follows scores that a cluster can configure, and is partly random.
"""

from __future__ import annotations

import collections
import itertools
from collections.abc import Hashable, Iterable, Sequence

from ..claims.devices import PublishedDevice
from ..claims.needs import Needs
from ..claims.search import Budget, ResolvedRequest, Search, Steps
from ..claims.wrong_device import wrong_checks

Group = tuple[str, ...]
Devices = tuple[PublishedDevice, ...]


def _candidates(request: ResolvedRequest, node: str) -> Devices:
    selection = request.selection
    return tuple((selection.free_on if request.needed else selection.matching_on).get(node, ()))


def _assets(devices: Iterable[PublishedDevice]) -> set[Hashable]:
    """Return what a pod uses up by taking these devices: themselves, and the counter sets that they draw on.

    A slice with a shareable device counts too, where the scheduler may check that device in place of another.
    """
    found: set[Hashable] = set()
    slices = {}
    for device in devices:
        found.add(device)
        slices[device.slice_name] = device.siblings
        if device.spec.consumes and (counters := device.source.counters):
            found.update((counters, counter_set) for counter_set in counters.sets_of(device.spec.name))
    return found.union(name for name, siblings in slices.items() if any(one.spec.shareable for one in siblings))


class Order:
    """An order that does not matter at the start cannot come to matter, since devices are only taken from then on."""

    def __init__(self, needs: Needs) -> None:
        self._needs = needs
        self._never_matters: set[str] = set()
        self._are_alike: dict[tuple[Steps, Devices], bool] = {}

    def groups(self, nodes: Sequence[str], never_apart: set[str]) -> list[Group]:
        """Split the nodes into groups that can be filled one after the other, without a change to the sum.

        Nodes that compete for devices stay together, unless it makes no difference which of them comes first.
        """
        users: dict[tuple[int, tuple[ResolvedRequest, ...], Devices], list[str]] = collections.defaultdict(list)
        for node in nodes:
            for index, step in enumerate(self._needs.variant(node).steps):
                users[index, step, sum((_candidates(request, node) for request in step), ())].append(node)
        demands = [(step, frozenset(of_step), _assets(devices)) for (_index, step, devices), of_step in users.items()]
        found: list[Group] = []
        for rivals, of_rivals in _connected(nodes, demands):
            can_be_apart = len(rivals) == 1 or (
                never_apart.isdisjoint(rivals)
                and _is_nested(of_rivals)
                and not any(map(self.of_slices_matters, rivals))
            )
            found += [(node,) for node in rivals] if can_be_apart else [rivals]
            if can_be_apart and len(rivals) > 1:
                self._never_matters.update(rivals)
        return found

    def of_slices_matters(self, node: str) -> bool:
        """Return whether a request could get other devices in another order, and so leave less for later pods."""
        if node in self._never_matters:
            return False
        steps = self._needs.variant(node).steps
        requests = [request for step in steps for request in step]
        candidates = tuple(_candidates(request, node) for request in requests)
        misjudged = {check.request for check in wrong_checks(steps, node, self._needs.inventory, ever=True)}
        return not all(
            self._is_indifferent(steps, requests, candidates, index, request in misjudged)
            for index, request in enumerate(requests)
        )

    def _can_stand_in_for_each_other(self, steps: Steps, devices: Devices) -> bool:
        if (key := (steps, devices)) not in self._are_alike:
            search = Search(steps, self._needs.inventory.scheduler, Budget(0))
            self._are_alike[key] = len({(device.spec.reach, search.kind(device)) for device in devices}) == 1
        return self._are_alike[key]

    def _is_indifferent(
        self,
        steps: Steps,
        requests: Sequence[ResolvedRequest],
        candidates: Sequence[Devices],
        index: int,
        is_misjudged: bool,
    ) -> bool:
        request, devices = requests[index], candidates[index]
        if request.needed is None or len({device.slice_name for device in devices}) < 2:
            return True
        if is_misjudged and (request.needed > 1 or request.constraints):
            return False
        if not is_misjudged and self._can_stand_in_for_each_other(steps, devices):
            return True
        if len({device.spec.reach for device in devices}) > 1:
            return False
        assets = _assets(devices)
        for number, other in enumerate(requests):
            shares_a_constraint = not set(request.constraints).isdisjoint(other.constraints)
            if number != index and (shares_a_constraint or not assets.isdisjoint(_assets(candidates[number]))):
                return False
        if request.needed == 1:
            # Each slice is used up in its own order, whatever happens in the others.
            slices = itertools.groupby(devices, key=lambda device: device.slice_name)
            return sum(len(_assets(of_slice)) for _name, of_slice in slices) == len(assets)
        # Whole devices with equal attributes form heaps, and each pod takes as many from one heap.
        return not any(device.spec.shareable or device.spec.consumes for device in devices) and not any(
            constraint.distinct or isinstance(device.attribute(constraint.attribute), list)
            for constraint in request.constraints
            for device in devices
        )


# A demand is one step of the pod, the nodes on which it has the very same candidates, and the assets of those.
_Demand = tuple[tuple[ResolvedRequest, ...], frozenset[str], set[Hashable]]


def _connected(nodes: Sequence[str], demands: Sequence[_Demand]) -> list[tuple[Group, list[_Demand]]]:
    """Return the groups of nodes that share assets, directly or through other nodes, each with its demands."""
    leaders = {node: node for node in nodes}

    def leader(node: str) -> str:
        while leaders[node] != node:
            leaders[node] = leaders[leaders[node]]
            node = leaders[node]
        return node

    first_user: dict[Hashable, str] = {}
    for _step, users, assets in demands:
        if assets:
            one = min(users)
            for other in users.union(first_user.setdefault(asset, one) for asset in assets):
                leaders[leader(other)] = leader(one)
    members: dict[str, tuple[list[str], list[_Demand]]] = {}
    for node in nodes:
        members.setdefault(leader(node), ([], []))[0].append(node)
    for demand in demands:
        if demand[2]:
            members[leader(min(demand[1]))][1].append(demand)
    return [(tuple(group), of_group) for group, of_group in members.values()]


def _is_nested(demands: Sequence[_Demand]) -> bool:
    """Return whether each supply serves one set of nodes, and those sets nest, as nodes do in racks.

    Each set then has a limit of its own, and every order of filling the nodes reaches the same sum.
    """
    users_of: dict[Hashable, frozenset[str]] = {}
    sets_of: dict[str, set[frozenset[str]]] = collections.defaultdict(set)
    for step, users, assets in demands:
        ties = {(constraint, node) for request in step for constraint in request.constraints for node in users}
        for link in (*assets, *ties):
            known = users_of.setdefault(link, users)
            if known is not users and known != users:
                return False
        for node in users:
            sets_of[node].add(users)
    chains = (sorted(sets, key=len) for sets in sets_of.values())
    return all(inner <= outer for chain in chains for inner, outer in zip(chain, chain[1:]))
