"""Which devices the filters select, and which of them DeviceTaintRules and closed nodes take away."""

from __future__ import annotations

import collections
from collections.abc import Mapping, Sequence

from .._errors import PatchworkError, abbreviate, did_you_mean
from .expressions import Selector, SelectorFailed, variables_of
from .extended import ExtendedResources
from .model import ClusterState, Device, Filters, NodeInfo, Reach, Taint, TaintRule
from .nodes import NOT_READY, NodeIndex, out_of_service
from .pools import Pool

Classes = Mapping[str, tuple[str, ...]]


class DeviceFilter:
    def __init__(self, filters: Filters, classes: Classes) -> None:
        name = filters.device_class
        if name is not None and name not in classes:
            known = f"The classes are: {abbreviate(classes)}." if classes else "The cluster has none."
            raise PatchworkError(f"There is no DeviceClass {name}.{did_you_mean(name, classes)} {known}")
        self._node, self._names = filters.node_name, frozenset(filters.device_names)
        # The class goes first, as in the scheduler, so that an expression meets only the devices of that class.
        self._selectors = [
            Selector(expression, f"DeviceClass {name}") for expression in (classes[name] if name else ())
        ]
        self._selectors += [Selector(expression, "device_selectors") for expression in filters.device_selectors]

    @property
    def picks_devices(self) -> bool:
        """Return whether a filter looks at the devices themselves, which those of a device plugin cannot pass."""
        return bool(self._selectors or self._names)

    def selects(self, pool: Pool, device: Device) -> bool:
        if self._node is not None and self._node not in device.reach.nodes:
            return False
        if self._names and device.name not in self._names:
            return False
        return _all_match(self._selectors, pool, device, shareable=device.shareable)


class ServingFilter:
    """This filter selects the DRA devices that the scheduler would use for one extended resource."""

    def __init__(self, resource: str, cluster: ClusterState, extended: ExtendedResources, node: str | None) -> None:
        self._resource, self._extended, self._only_node = resource, extended, node
        self._index = NodeIndex(cluster.nodes)
        self._of_classes = [
            DeviceFilter(Filters(device_class=name), cluster.classes) for name in extended.classes_of(resource)
        ]

    def is_used_on(self, nodes: Sequence[str]) -> bool:
        """Return whether DRA serves the resource on one of these nodes. With no node, that is not ruled out."""
        known = self._index.by_name
        return any(
            self._extended.is_served_by_dra(self._resource, known.get(name))
            for name in ((self._only_node,) if self._only_node else nodes or ("",))
        )

    def may_select_in(self, pool: Pool) -> bool:
        reaches = {part.reach for part in pool.slices}.union(device.reach for _part, device in pool.devices())
        return any(self.is_used_on(self._index.reached(reach)) for reach in reaches)

    def selects(self, pool: Pool, device: Device) -> bool:
        is_used = self.is_used_on(self._index.reached(device.reach))
        return is_used and any(of_class.selects(pool, device) for of_class in self._of_classes)


class Tainter:
    def __init__(self, cluster: ClusterState) -> None:
        self.warnings: dict[str, str] = {}
        self._classes = cluster.classes
        self._compiled: dict[str, list[Selector]] = {}
        # A cluster can have a rule for every node, so rules are found by pool.
        self._by_pool: dict[str | None, list[TaintRule]] = collections.defaultdict(list)
        for rule in cluster.rules:
            if rule.device_class is None or rule.device_class in cluster.classes:
                self._by_pool[rule.pool].append(rule)

    def taints(self, pool: Pool, device: Device) -> tuple[Taint, ...]:
        """The device's own taints, then those from rules."""
        rules = (*self._by_pool.get(pool.name, ()), *self._by_pool.get(None, ()))
        return device.taints + tuple(rule.taint for rule in rules if self._hits(rule, pool, device))

    def _hits(self, rule: TaintRule, pool: Pool, device: Device) -> bool:
        if rule.driver not in (None, pool.driver) or rule.device not in (None, device.name):
            return False
        try:
            # The scheduler does not tell a rule's expressions that a device is shareable.
            return _all_match(self._selectors(rule), pool, device, shareable=False)
        except SelectorFailed as error:
            self.warnings.setdefault(
                rule.name, f"{error.msg} As in the scheduler, the rule does not taint such a device."
            )
            return False

    def _selectors(self, rule: TaintRule) -> list[Selector]:
        if rule.name not in self._compiled:
            origin = f"DeviceTaintRule {rule.name}"
            of_class = self._classes[rule.device_class] if rule.device_class else ()
            self._compiled[rule.name] = [
                *(
                    Selector(expression, f"DeviceClass {rule.device_class}, used by {origin},")
                    for expression in of_class
                ),
                *(Selector(expression, origin) for expression in rule.expressions),
            ]
        return self._compiled[rule.name]


class ClosedNodes:
    """For `schedulable_only`: a device that no open node can use gets the taints of its nodes."""

    def __init__(self, nodes: Sequence[NodeInfo], only_node: str | None) -> None:
        self._index, self._only_node = NodeIndex(nodes), only_node
        self.names = {node.name for node in nodes if out_of_service(node)}

    def taints(self, reach: Reach) -> tuple[Taint, ...]:
        found: dict[Taint, None] = {}
        for name in (self._only_node,) if self._only_node else self._index.reached(reach):
            if not (taints := out_of_service(self._index.by_name.get(name))):
                return ()
            found.update(dict.fromkeys(taints))
        return tuple(found) or (NOT_READY,)


def _all_match(selectors: list[Selector], pool: Pool, device: Device, *, shareable: bool) -> bool:
    if not selectors:
        return True
    name = f"device {pool.label}/{device.name}"
    try:
        variables = variables_of(pool.driver, device, shareable=shareable)
    except ValueError as error:
        raise PatchworkError(
            f"No CEL expression can be evaluated on {name}: {error}. Report this to the driver's maker."
        ) from None
    return all(selector.matches(variables, name) for selector in selectors)
