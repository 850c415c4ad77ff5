"""This module counts one extended resource for a pod, from device plugins and DRA, and explains a shortage of it."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

from ..._errors import abbreviate
from ..device_plugins import not_offered
from ..wording import PLACED, describe_holder, they_are
from .inventory import DeviceSelection
from .model import ExtendedRequest
from .needs import Needs
from .shortage import SHOWN, obstacles_among, on_nodes
from .verdict import IN_USE, NO_MATCH, SPREAD, UNHEALTHY, Verdict, blocked


class Stock(NamedTuple):
    total: int
    free: int


class Supply:
    def __init__(self, asked: ExtendedRequest, needs: Needs) -> None:
        self._asked, self._needs, self._resource = asked, needs, asked.resource

    @functools.cached_property
    def _selection(self) -> DeviceSelection:
        return self._needs.inventory.selection(self._needs.request_for(self._asked, 1))

    def on(self, node: str) -> Stock:
        if self._needs.is_from_dra(self._asked, node):
            return Stock(len(self._selection.matching_on.get(node, ())), len(self._selection.free_on.get(node, ())))
        info, room = self._needs.inventory.nodes.by_name.get(node), self._needs.room
        capacity = info.capacity.get(self._resource, 0) if info else 0
        free = room.left(node, self._resource)
        return Stock(max(capacity, room.used(node, self._resource) + free), free)

    def among(self, nodes: Sequence[str]) -> Stock:
        """Add up these nodes. A DRA device that several of them can use counts once."""
        of_plugins, of_dra = self._split(nodes)
        stocks = [self.on(node) for node in of_plugins]
        if of_dra:
            matching = on_nodes(self._selection.matching_on, of_dra)
            stocks.append(Stock(len(matching), len(matching & self._selection.free)))
        return Stock(sum(stock.total for stock in stocks), sum(stock.free for stock in stocks))

    def best_node(self, nodes: Sequence[str]) -> str | None:
        best = max(nodes, key=lambda node: self.on(node).free, default=None)
        return best if best and self.on(best).free else None

    def is_enough_on(self, node: str) -> bool:
        """Return whether the node has enough free, each device taken alone. A shareable one may serve several times."""
        if not self._needs.is_from_dra(self._asked, node):
            return self.on(node).free >= self._asked.amount
        free = self._selection.free_on.get(node, ())
        return len(free) >= self._needed_from_dra or any(device.spec.shareable for device in free)

    def shortage(self, nodes: Sequence[str]) -> Verdict:
        """Explain why none of these nodes has enough."""
        stock, (of_plugins, of_dra) = self.among(nodes), self._split(nodes)
        needs, needed = f"The pod needs {self._asked.amount} of {self._resource}", self._asked.amount
        if not stock.total:
            return blocked(NO_MATCH, self._nothing_there(), self._resource)
        more = ""
        if self._needed_from_dra > needed and self.among(of_dra).total:
            more = f" From DRA it needs {self._needed_from_dra}, because each init container gets devices of its own."
            needed = needed if self.among(of_plugins).total else self._needed_from_dra
        reason, obstacles = self._obstacles(of_plugins, of_dra)
        if stock.free >= needed:
            node = self.best_node(nodes) or ""
            reason = SPREAD
            message = (
                f"{needs} on one node, and {stock.free} are free, but no node has more than {self.on(node).free} "
                f"({node}).{f' Of the others, {obstacles}.' if obstacles else ''}"
            )
        elif stock.total < needed:
            reason, message = NO_MATCH, f"{needs}, but its nodes have only {stock.total}, with {stock.free} free."
        else:
            most = max(self.on(node).total for node in nodes)
            never = f" Even with all of them free, no node has more than {most}." if most < needed else ""
            message = f"{needs}, and has {stock.free} free of {stock.total}: {obstacles}.{never}"
        return blocked(reason or NO_MATCH, message + more, self._resource)

    @property
    def _needed_from_dra(self) -> int:
        return sum(self._needs.counts_from_dra(self._asked))

    def _split(self, nodes: Sequence[str]) -> tuple[list[str], list[str]]:
        """Return the nodes where the resource would come from a device plugin, and those where DRA serves it."""
        groups: tuple[list[str], list[str]] = ([], [])
        for node in nodes:
            groups[self._needs.is_from_dra(self._asked, node)].append(node)
        return groups

    def _nothing_there(self) -> str:
        cluster = self._needs.inventory.cluster
        if classes := self._needs.extended.classes_of(self._resource):
            return (
                f"No node that the pod may use has {self._resource}, from a device plugin or from the DeviceClass "
                f"{classes[0]}. Check that the driver is running there."
            )
        if any(self._resource in node.capacity for node in cluster.nodes):
            return f"No node that the pod may use has any {self._resource}. Check that its device plugin is running."
        return not_offered(self._resource, cluster)

    def _obstacles(self, of_plugins: Sequence[str], of_dra: Sequence[str]) -> tuple[str | None, str]:
        """Return the most common obstacle, and a text with a clause for each obstacle."""
        room, resource = self._needs.room, self._resource
        found: list[tuple[int, str, str]] = []
        if held := sum(room.used(node, resource) for node in of_plugins):
            holders = {
                f"pod {one.namespace}/{one.name}" if one.name else describe_holder(PLACED)
                for node in of_plugins
                for one in room.holders(node, resource)
            }
            found.append((held, IN_USE, f"{they_are(held)} held by {abbreviate(holders, SHOWN)}"))
        stocks = {node: self.on(node) for node in of_plugins}
        lost = {node: stock.total - stock.free - room.used(node, resource) for node, stock in stocks.items()}
        if unhealthy := sum(lost.values()):
            places = abbreviate((node for node, amount in lost.items() if amount), SHOWN)
            found.append((unhealthy, UNHEALTHY, f"{they_are(unhealthy)} unhealthy, on {places}"))
        if of_dra:
            matching = on_nodes(self._selection.matching_on, of_dra)
            reason, clauses = obstacles_among(self._selection, matching)
            found += [(len(matching - self._selection.free), reason, clauses)] if reason else []
        found.sort(key=lambda one: -one[0])
        return found[0][1] if found else None, "; ".join(clause for _amount, _reason, clause in found)
