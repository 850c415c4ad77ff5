"""This module places equal pods one after another, in every order that could change how many of them fit."""

from __future__ import annotations

import collections
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..claims.attempt import BY_CHANCE, CUT_SHORT, Allocations, Attempt
from ..claims.model import Pod
from ..claims.needs import Needs
from ..claims.room import Resident
from ..claims.search import Budget, Picks
from .order import Group, Order

# This is how often the searches for all pods may try a device, and how often they may do so in other orders.
BUDGET = 4_000_000
BUDGET_FOR_OTHER_ORDERS = 2_000_000
# Putting one pod in place and taking it out again is about as much work as this many tries.
_COST_OF_A_MOVE = 10

BY_ORDER = "Whether more fit depends on which nodes and devices the scheduler picks for these."


class Move(NamedTuple):
    """A move places one pod, which gets these devices."""

    node: str
    picks: Picks


Path = tuple[Move, ...]


@dataclass
class Budgets:
    plain: Budget = field(default_factory=lambda: Budget(BUDGET))
    for_other_orders: Budget = field(default_factory=lambda: Budget(BUDGET_FOR_OTHER_ORDERS))


class Filled(NamedTuple):
    """The scheduler is sure to place as many pods as there are `moves`. With a `doubt`, it may place more.

    It `gives_up` where it may meet an error after those, which keeps further pods from all other nodes too.
    """

    moves: list[Move]
    doubt: str | None = None
    gives_up: bool = False


class Filling:
    """A filling changes the inventory and the room of its `needs`, by the moves that it returns."""

    def __init__(self, pod: Pod, needs: Needs, budgets: Budgets, one_on_each_node: bool) -> None:
        self._pod, self._needs, self._budgets, self._one_on_each_node = pod, needs, budgets, one_on_each_node
        self._order, self._pods_on = Order(needs), collections.Counter[str]()

    def fill(self, nodes: tuple[str, ...], wanted: int) -> Filled:
        nodes = tuple(filter(self._needs.has_room, nodes))
        risky = {
            node
            for variant, of_variant in self._needs.by_variant(nodes)
            for node in Attempt(variant.steps, self._needs.inventory).where_it_may_give_up(of_variant)
        }
        moves: list[Move] = []
        sure, doubt, why_no_more = wanted, None, BY_CHANCE
        for group in self._order.groups(nodes, risky):
            # The scheduler may fill first the very nodes that make it give up.
            at_risk = [node for node in group if node in risky]
            filled = self._fill_group(group, at_risk, wanted if at_risk else wanted - len(moves))
            moves += filled.moves
            doubt = doubt or filled.doubt
            if filled.gives_up and len(filled.moves) < sure:
                sure, why_no_more = len(filled.moves), filled.doubt or BY_CHANCE
        if sure < len(moves):
            self.undo(moves[sure:])
            return Filled(moves[:sure], why_no_more if sure < wanted else None)
        return Filled(moves, doubt if len(moves) < wanted else None)

    def allocations(self, node: str, in_every_order: bool) -> Allocations:
        """Return the devices that the next pod may get on this node."""
        if not self._needs.has_room(node) or (self._one_on_each_node and self._pods_on[node]):
            return Allocations()
        attempt, budgets = self._attempt(node), self._budgets
        if not (in_every_order and self._order.of_slices_matters(node)):
            return attempt.allocations(node, budgets.plain, in_every_order=False)
        if budgets.for_other_orders.left > 0:
            return attempt.allocations(node, budgets.for_other_orders, in_every_order=True)
        found = attempt.allocations(node, budgets.plain, in_every_order=False)
        return Allocations(found.choices, CUT_SHORT) if found.choices else found

    def do(self, moves: Sequence[Move]) -> None:
        for node, picks in moves:
            self._pods_on[node] += 1
            self._needs.room.add(Resident(self._pod.namespace, "", node, self._pod.footprint))
            for request, device in picks:
                self._needs.inventory.take(device, request.selection.access)

    def undo(self, moves: Sequence[Move]) -> None:
        for node, picks in reversed(moves):
            self._pods_on[node] -= 1
            self._needs.room.remove_last(node)
            for request, device in reversed(picks):
                self._needs.inventory.give_back(device, request.selection.access)

    def _attempt(self, node: str) -> Attempt:
        """Return a new attempt, because one remembers what was free when it was made."""
        return Attempt(self._needs.variant(node).steps, self._needs.inventory)

    def _fill_group(self, group: Group, at_risk: Sequence[str], most: int) -> Filled:
        """Follow all paths that the scheduler may take, one pod at a time, until the first of them ends."""
        done: list[Move] = []
        paths: list[Path] = [()]
        doubt, gives_up = None, False
        while len(done) + len(paths[0]) < most and not doubt:
            longer: dict[Hashable, Path] = {}
            ended = 0
            for path in paths:
                self.do(path)
                moves, unsure, error = self._next_moves(group, at_risk, len(done) + len(path) + 1 == most)
                self.undo(path)
                doubt, gives_up, ended = doubt or unsure, gives_up or error, ended + (not moves)
                longer.update((_state((*path, move)), (*path, move)) for move in moves)
                if len(moves) > 1 or path:
                    self._budgets.for_other_orders.left -= _COST_OF_A_MOVE * (len(path) + 1) * (len(moves) + 1)
                if self._budgets.for_other_orders.left < 0 and path is not paths[-1]:
                    doubt, ended = CUT_SHORT, len(paths)
                    break
            if ended:
                doubt = doubt or (BY_ORDER if ended < len(paths) else None)
                break
            paths = list(longer.values())
            if len(paths) == 1:
                self.do(paths[0])
                done += paths[0]
                paths = [()]
        self.do(paths[0])
        return Filled(done + list(paths[0]), doubt, gives_up or bool(doubt and at_risk))

    def _next_moves(self, group: Group, at_risk: Sequence[str], is_last: bool) -> tuple[list[Move], str | None, bool]:
        """Return the moves that may come next, why there may be others, and whether the scheduler may give up."""
        for node in filter(self._needs.has_room, at_risk):
            found = self._attempt(node).giving_up(node)
            if found.error or found.doubt:
                return [], found.doubt, True
        moves, doubt = [], None
        for node in group:
            allocations = self.allocations(node, in_every_order=not is_last)
            moves += [Move(node, picks) for picks in allocations.choices]
            doubt = doubt or allocations.doubt
            if moves and is_last:
                return moves[:1], None, False
        return moves, doubt, False


def _state(path: Path) -> Hashable:
    """Return what is the same for paths that leave the same things free."""
    taken = ((device, request.selection.access) for move in path for request, device in move.picks)
    return frozenset(collections.Counter([*(move.node for move in path), *taken]).items())
