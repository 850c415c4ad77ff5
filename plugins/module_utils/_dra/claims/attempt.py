"""An attempt predicts what the scheduler makes of a pod's requests, over all the nodes that the pod may use."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from .inventory import DeviceInventory
from .model import MOST_DEVICES, Claim
from .replay import AllocationError, Replay, slice_names, slice_orders
from .search import (
    Budget,
    BudgetExceeded,
    Picks,
    ResolvedConstraint,
    ResolvedRequest,
    Search,
    Steps,
    all_devices,
    may_repeat,
    without_constraints,
)
from .verdict import CAPACITY, POOL_INVALID, SELECTOR_ERROR, TOO_MANY
from .wrong_device import Check, Crash, WrongDeviceReplay, wrong_checks

# How often one pod's search may try a device: about a second's work. No single node may use it all up.
BUDGET = 400_000
NODE_BUDGET = 40_000
MOST_NODES_SHOWN = 10
# The scheduler stops looking once this many nodes fit, so it may never come to one that would make it give up.
ENOUGH_FOR_THE_SCHEDULER = 100
# Beyond this, there are too many orders of a node's slices to try them all.
_MOST_SLICES = 4

CUT_SHORT = "The search was cut short, because there are too many ways to combine the devices."
BY_CHANCE = "The scheduler may give up, by the order in which it meets the nodes and their devices."
_BY_SLICES = "Whether the pod gets the devices of {node} depends on the order in which the scheduler meets its slices."
_MAY_MISS_THEM = (
    "The devices are free on {node}, but the scheduler of Kubernetes 1.{minor} may miss them, because it does not "
    "fully undo a choice that leads nowhere. Narrow the selectors to devices that can be used together."
)


@dataclass(frozen=True)
class AttemptResult:
    """A result has some `nodes` that fit. An `error` keeps the scheduler from them, or with a `doubt` may do so.

    Where no node fits, `risk` is an error that may keep the scheduler from nodes outside this attempt, and `miss`
    says why it refuses devices that are free. A doubt that the scheduler `crashes` holds for all nodes.
    """

    nodes: tuple[str, ...] = ()
    doubt: str | None = None
    error: AllocationError | None = None
    risk: AllocationError | None = None
    miss: str | None = None
    crashes: bool = False


@dataclass(frozen=True)
class Allocations:
    """These are the `choices` of devices that the scheduler may make on a node. With a `doubt` there may be more.

    Where there is none, `miss` says why the scheduler refuses devices that are free.
    """

    choices: tuple[Picks, ...] = ()
    doubt: str | None = None
    miss: str | None = None


def steps_of(claims: Sequence[Claim], inventory: DeviceInventory) -> Steps:
    steps: list[tuple[ResolvedRequest, ...]] = []
    numbers = itertools.count()
    for index, claim in enumerate(claims):
        constraints = [
            (one, ResolvedConstraint(next(numbers), one.attribute, one.distinct)) for one in claim.constraints
        ]
        steps += [
            tuple(
                ResolvedRequest(
                    index,
                    inventory.selection(request),
                    request.count,
                    tuple(constraint for one, constraint in constraints if one.covers(request)),
                )
                for request in alternatives
            )
            for alternatives in claim.requests
        ]
    return tuple(steps)


def has_enough(request: ResolvedRequest, node: str, inventory: DeviceInventory) -> bool:
    """Return whether the node has enough free devices for this request, each taken alone."""
    if request.needed is None:
        devices = all_devices(request, node, inventory.scheduler)
        return request.selection.free.issuperset(devices) if devices else inventory.scheduler.all_may_be_none
    free = request.selection.free_on.get(node, ())
    return len(free) >= request.needed or any(may_repeat(request, device, inventory.scheduler) for device in free)


def _with_cause(doubt: str, check: Check | None) -> str:
    return f"{doubt} {check.describe()}" if check else doubt


class Attempt:
    """There is one attempt for each distinct set of requests, so the pods of one job share it."""

    def __init__(self, steps: Steps, inventory: DeviceInventory) -> None:
        self.steps, self._inventory, self._scheduler = steps, inventory, inventory.scheduler
        self._requests = [request for alternatives in steps for request in alternatives]
        self._requests_for_all = [request for request in self._requests if request.needed is None]
        self._left, self._node_budget = BUDGET, Budget(0)
        self._search = Search(steps, self._scheduler, self._node_budget)
        self._outcomes: dict[tuple[str, ...], AttemptResult] = {}
        self._first_fits: dict[tuple[Steps, str | None, tuple[str, ...]], str | None] = {}

    def outcome(self, nodes: tuple[str, ...]) -> AttemptResult:
        if nodes not in self._outcomes:
            self._left = BUDGET
            self._outcomes[nodes] = self._try(nodes)
        return self._outcomes[nodes]

    def first_fit(self, nodes: tuple[str, ...], steps: Steps | None = None, ignoring: str | None = None) -> str | None:
        """Return a node that has the devices for these steps, for an explanation. The scheduler may miss them."""
        steps = self.steps if steps is None else steps
        if (key := (steps, ignoring, nodes)) not in self._first_fits:
            search = Search(steps, self._scheduler, Budget(BUDGET), ignoring)
            try:
                self._first_fits[key] = next(filter(search.fits, self._promising(steps, nodes)), None)
            except BudgetExceeded:
                self._first_fits[key] = None
        return self._first_fits[key]

    def allocations(self, node: str, budget: Budget, in_every_order: bool) -> Allocations:
        """Return what the next pod gets on this node, for one order of its slices or for all of them."""
        granted = self._node_budget.left = min(NODE_BUDGET, budget.left)
        choices: list[Picks] = []
        try:
            if self._needs_every_step(node):
                real = self._step_by_step(node)
                return real if in_every_order else Allocations(real.choices[:1], real.doubt)
            if (first := self._search.allocate(node)) is None:
                return Allocations()
            if self._may_backtrack_badly(node):
                if any(result is not True for result in self._replays(node)):
                    return Allocations(doubt=_MAY_MISS_THEM.format(node=node, minor=self._scheduler.minor))
            elif not in_every_order:
                return Allocations((first,))
            choices.append(first)
            names = slice_names(self.steps, node, self._inventory)
            if in_every_order and len(names) > _MOST_SLICES:
                raise BudgetExceeded
            orders = itertools.permutations(names) if in_every_order else [names]
            found = [Replay(self.steps, self._inventory, self._node_budget, order).allocate(node) for order in orders]
            if None in found:
                return Allocations(doubt=_MAY_MISS_THEM.format(node=node, minor=self._scheduler.minor))
            return Allocations(tuple(dict.fromkeys(picks for picks in found if picks is not None)))
        except BudgetExceeded:
            return Allocations(tuple(choices), CUT_SHORT)
        except AllocationError:
            return Allocations(doubt=BY_CHANCE)
        finally:
            budget.left -= granted - max(self._node_budget.left, 0)

    def giving_up(self, node: str) -> AttemptResult:
        """Return whether this node makes the scheduler give up on all nodes: by an `error`, or with a `doubt`."""
        return self._on_node(node, in_order=True)

    def _try(self, nodes: tuple[str, ...]) -> AttemptResult:
        for node in filter(self._may_crash, nodes):
            if (found := self.giving_up(node)).crashes:
                return found
        error, may_give_up = None, None
        for node in self.where_it_may_give_up(nodes):
            found = self.giving_up(node)
            if found.doubt:
                may_give_up = may_give_up or found
            elif found.error:
                error = found.error
                if error.reason:
                    break
        wanted = ENOUGH_FOR_THE_SCHEDULER if error else MOST_NODES_SHOWN
        fitting: list[str] = []
        doubt, miss = None, None
        for node in self._promising(self.steps, nodes):
            found = self._on_node(node)
            fitting += found.nodes
            doubt, miss = doubt or found.doubt, miss or found.miss
            if len(fitting) == wanted:
                break
        if error and len(fitting) == ENOUGH_FOR_THE_SCHEDULER:
            return AttemptResult(doubt=BY_CHANCE, error=error)
        if error:
            return AttemptResult(tuple(fitting), error=error)
        if fitting:
            return may_give_up or AttemptResult(tuple(fitting))
        return (
            (may_give_up or AttemptResult(doubt=doubt))
            if doubt
            else AttemptResult(risk=may_give_up.error if may_give_up else None, miss=miss)
        )

    def _promising(self, steps: Steps, nodes: Iterable[str]) -> Iterator[str]:
        for alternatives in steps:
            nodes = self._with_enough(alternatives, nodes)
        return iter(nodes)

    def _with_enough(self, alternatives: Sequence[ResolvedRequest], nodes: Iterable[str]) -> list[str]:
        found: set[str] = set()
        nodes = list(nodes)
        for request in alternatives:
            found.update(node for node in nodes if has_enough(request, node, self._inventory))
        return [node for node in nodes if node in found]

    def where_it_may_give_up(self, nodes: tuple[str, ...]) -> Sequence[str]:
        if self._requests_for_all:
            return [node for node in nodes if self._all_may_end_in_an_error(node) or self._may_hit_an_error(node)]
        if self._inventory.faulty_pools_on or any(request.selection.failing for request in self._requests):
            return list(filter(self._may_hit_an_error, nodes))
        return list(filter(self._may_crash, nodes))

    def _wrong_check(self, node: str) -> Check | None:
        return next(wrong_checks(self.steps, node, self._inventory), None)

    def _needs_every_step(self, node: str) -> bool:
        """Return whether 1.34 may check the wrong device here, or repeat a shareable one that must be distinct."""
        return self._scheduler.checks_capacity_of_the_wrong_device and (
            self._wrong_check(node) is not None
            or any(
                (request.needed or 0) > (2 if len(self._requests) == len(request.constraints) == 1 else 1)
                and any(constraint.distinct for constraint in request.constraints)
                and any(device.spec.shareable for device in request.selection.free_on.get(node, ()))
                for request in self._requests
            )
        )

    def _may_crash(self, node: str) -> Check | None:
        return next((check for check in wrong_checks(self.steps, node, self._inventory) if not check.checked), None)

    def _may_hit_an_error(self, node: str) -> bool:
        if self._may_crash(node):
            return True
        is_invalid = any(state.invalid for state, _fault in self._inventory.faulty_pools_on.get(node, ()))
        if is_invalid and self._scheduler.gives_up_at_an_invalid_pool:
            return True
        return any(node in request.selection.failing_on for request in self._requests)

    def _all_may_end_in_an_error(self, node: str) -> bool:
        if self._error_before_the_search(node):
            return True
        always = self._scheduler.gives_up_when_a_request_after_all_fails and len(self.steps) > 1
        return any(
            (always or request.constraints) and node in request.selection.matching_on
            for request in self._requests_for_all
        )

    def _error_before_the_search(self, node: str) -> AllocationError | None:
        """To list the devices for `All`, the scheduler needs every pool whole and every selector evaluated."""
        if not self._requests_for_all:
            return None
        if node in self._inventory.faulty_pools_on:
            return AllocationError(POOL_INVALID, node, self._requests_for_all[0])
        for request in self._requests_for_all:
            if failing := request.selection.failing_on.get(node):
                return AllocationError(SELECTOR_ERROR, node, request, failing[0])
        for _claim, of_claim in itertools.groupby(self.steps, key=lambda alternatives: alternatives[0].claim):
            steps = list(of_claim)
            if sum(min(self._size(request, node) for request in alternatives) for alternatives in steps) > MOST_DEVICES:
                return AllocationError(TOO_MANY, node, steps[0][0])
        return None

    def _size(self, request: ResolvedRequest, node: str) -> int:
        devices = request.selection.matching_on.get(node, ())
        return request.needed or sum(request.selection.obstacles.get(device) != CAPACITY for device in devices)

    def _may_backtrack_badly(self, node: str) -> bool:
        if self._scheduler.keeps_all_when_it_backtracks and self._requests_for_all and len(self._requests) > 1:
            return True
        return self._scheduler.keeps_counters_of_refused_devices and any(
            request.constraints or device.taints
            for request in self._requests
            for device in request.selection.partitions_on.get(node, ())
        )

    def _on_node(self, node: str, in_order: bool = False) -> AttemptResult:
        granted = self._node_budget.left = min(NODE_BUDGET, self._left)
        try:
            if in_order:
                return self._as_far_as_errors(node)
            if self._needs_every_step(node):
                real = self._step_by_step(node)
                return AttemptResult((node,) if real.choices else (), real.doubt, miss=real.miss)
            if not self._search.fits(node):
                return AttemptResult()
            if self._may_backtrack_badly(node) and any(result is not True for result in self._replays(node)):
                return AttemptResult(doubt=_MAY_MISS_THEM.format(node=node, minor=self._scheduler.minor))
            return AttemptResult((node,))
        except Crash as crash:
            return AttemptResult(doubt=crash.check.describe(), crashes=True)
        except BudgetExceeded:
            if in_order and (check := self._may_crash(node)):
                return AttemptResult(doubt=check.describe(), crashes=True)
            return AttemptResult(doubt=CUT_SHORT)
        finally:
            self._left -= granted - max(self._node_budget.left, 0)

    def _as_far_as_errors(self, node: str) -> AttemptResult:
        if error := self._error_before_the_search(node):
            return AttemptResult(error=error)
        results = list(self._replays(node))
        errors = [result for result in results if isinstance(result, AllocationError)]
        if len(errors) == len(results):
            return AttemptResult(error=errors[0])
        return AttemptResult(doubt=BY_CHANCE, error=errors[0]) if errors else AttemptResult()

    def _replays(self, node: str) -> Iterator[bool | AllocationError]:
        if self._needs_every_step(node):
            replays: Iterable[Replay] = self._in_every_order(node)
        else:
            orders = slice_orders(self.steps, node, self._inventory)
            replays = (Replay(self.steps, self._inventory, self._node_budget, order) for order in orders)
        for replay in replays:
            try:
                yield replay.fits(node)
            except AllocationError as error:
                yield error

    def _in_every_order(self, node: str) -> Iterator[WrongDeviceReplay]:
        """Yield a replay for each order of the slices. For one device alone, it only matters which comes first."""
        names = slice_names(self.steps, node, self._inventory)
        are_few = len(names) <= _MOST_SLICES
        for order in itertools.permutations(names) if are_few else slice_orders(self.steps, node, self._inventory):
            yield WrongDeviceReplay(self.steps, self._inventory, self._node_budget, order)
        if not are_few and [(request.needed, request.constraints) for request in self._requests] != [(1, ())]:
            raise BudgetExceeded

    def _step_by_step(self, node: str) -> Allocations:
        """Return what the scheduler of 1.34 allocates on this node, with its faults."""
        if not self._requests_for_all and not self._fits_but_for_distinct(node):
            return Allocations()
        found, failed = [], None
        try:
            for replay in self._in_every_order(node):
                found.append(replay.allocate(node))
                failed = failed or replay.failed
        except Crash as crash:
            return Allocations(doubt=crash.check.describe())
        except AllocationError:
            return Allocations(doubt=BY_CHANCE)
        except BudgetExceeded:
            return Allocations(doubt=_with_cause(CUT_SHORT, failed or self._wrong_check(node)))
        choices = tuple(dict.fromkeys(picks for picks in found if picks is not None))
        if None not in found or not (choices or self._search.fits(node)):
            return Allocations(choices)
        if choices:
            return Allocations(doubt=_with_cause(_BY_SLICES.format(node=node), failed))
        if failed:
            return Allocations(miss=f"The devices are free on {node}, but are refused. {failed.describe()}")
        return Allocations(doubt=_MAY_MISS_THEM.format(node=node, minor=self._scheduler.minor))

    def _fits_but_for_distinct(self, node: str) -> bool:
        distinct = [one for request in self._requests for one in request.constraints if one.distinct]
        return Search(without_constraints(self.steps, distinct), self._scheduler, self._node_budget).fits(node)
