"""What a task can wait for, and why it has not come about yet."""

from __future__ import annotations

import collections
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Union

from .._errors import abbreviate
from .count import AVAILABLE, Count, DeviceState, PoolCount
from .model import Hold, NodeSelector, Reach
from .wording import describe_holder

_ANY_NODE = ""
_Place = Union[str, NodeSelector]


@dataclass(frozen=True)
class Goal:
    available: int | None = None
    same_node: bool = False
    idle: bool = False

    def obstacle(self, count: Count) -> str | None:
        """What stands in the way, or None once the goal is met."""
        if self.idle and (reason := _not_idle(count)):
            return reason
        if self.available is not None:
            free = _most_for_one_pod(count) if self.same_node else _most_in_all(count)
            if free < self.available:
                where = " on one node" if self.same_node else ""
                holders = _holders([hold for hold in count.holds if not hold.admin])
                return f"{free} of the {self.available} devices wanted are free together{where}" + (
                    f"; {holders}" if holders else ""
                )
        return None


def _most_in_all(count: Count) -> int:
    return sum(pool.together(pool.devices).devices for pool in count.pools)


def _not_idle(count: Count) -> str | None:
    if count.holds:
        return _holders(count.holds)
    if invalid := [pool.pool.label for pool in count.pools if pool.error]:
        return f"an invalid pool is never idle: {abbreviate(invalid)}"
    if not any(pool.devices for pool in count.pools):
        return "no published device matches, and that never counts as idle"
    if count.unmatched_names:
        return f"no published device is named {abbreviate(count.unmatched_names)}, and that never counts as idle"
    return None


def _holders(holds: Sequence[Hold]) -> str:
    def describe(hold: Hold) -> str:
        held = (
            f"{hold.driver}/{hold.pool}/{hold.device}"
            if hold.device
            else f"{hold.amount} of {hold.driver} on {hold.pool}"
        )
        return f"{describe_holder(hold.holder, hold.admin)} holds {held}"

    return abbreviate(map(describe, holds))


def _most_for_one_pod(count: Count) -> int:
    """A pod gets an extended resource from its node's device plugin or from DRA, and never from both."""
    if not count.is_of_one_resource:
        return _most_on_one_node(count.pools, count.closed_nodes)
    return max(
        _most_on_one_node([one for one in count.pools if bool(one.pool.plugin_node) == of_plugin], count.closed_nodes)
        for of_plugin in (True, False)
    )


def _most_on_one_node(pools: Sequence[PoolCount], closed_nodes: Collection[str]) -> int:
    """Devices for all nodes add to every node's. Devices with the same node selector are taken to share a node."""
    anywhere, extra = 0, collections.Counter[_Place]()
    for pool in pools:
        places: dict[_Place, list[DeviceState]] = collections.defaultdict(list)
        for state in pool.devices:
            reach = state.device.reach
            if state.state == AVAILABLE:
                for place in _places(reach):
                    if place not in closed_nodes:
                        places[place].append(state)
        shared = places.pop(_ANY_NODE, [])
        base = pool.together(shared).devices
        anywhere += base
        for place, states in places.items():
            extra[place] += pool.together([*shared, *states]).devices - base
    return anywhere + max(extra.values(), default=0)


def _places(reach: Reach) -> Sequence[_Place]:
    if reach.everywhere:
        return (_ANY_NODE,)
    return reach.nodes or ((reach.terms,) if reach.terms else ())
