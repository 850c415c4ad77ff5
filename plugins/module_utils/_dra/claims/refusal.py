"""This module explains why no node takes a pod: for want of devices, of other room, or of a node that it may use."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence

from ..._errors import abbreviate
from ..nodes import selects
from ..wording import plural
from . import verdict as reasons
from .attempt import Attempt
from .diagnosis import Diagnosis
from .needs import Needs, Variant
from .placement import EligibleNodes
from .search import Steps
from .shortage import SHOWN
from .supply import Supply
from .verdict import Verdict, blocked


class Refusal:
    def __init__(self, needs: Needs, eligible: EligibleNodes, attempt: Callable[[Steps], Attempt]) -> None:
        self._needs, self._eligible, self._attempt = needs, eligible, attempt
        self._supplies = {asked.resource: Supply(asked, needs) for asked in needs.resources}
        self._wants_devices = bool(needs.pending or needs.resources)

    def verdict(self) -> Verdict:
        """Explain what is wrong on the pod's own nodes, unless those never had the devices."""
        allowed, excluded = self._eligible.allowed, self._eligible.excluded
        if not (allowed or excluded):
            return blocked(reasons.NODE_EXCLUDED, "The cluster has no Node.")
        if found := self._full_node() or self._out_of_reach():
            return found
        verdict = self._no_devices(allowed) if allowed else None
        is_hopeless = verdict is None or verdict.reason == reasons.NO_MATCH
        if elsewhere := self._elsewhere():
            if verdict is None or is_hopeless:
                lead = "No node that can be used has the devices." if self._wants_devices else "No node can be used."
                return blocked(reasons.NODE_EXCLUDED, f"{lead} {elsewhere}")
            return dataclasses.replace(verdict, message=f"{verdict.message} {elsewhere}")
        if verdict and not (is_hopeless and excluded):
            return verdict
        anywhere = self._no_devices(tuple(sorted((*allowed, *excluded))))
        if anywhere.reason == reasons.NO_MATCH:
            return anywhere
        node = next(filter(self._has_matching_devices, excluded), None)
        also = f" Nor could it use {node}, which {excluded[node]}." if node else ""
        return dataclasses.replace(anywhere, message=anywhere.message + also)

    def _with_the_devices(self, nodes: Sequence[str]) -> str | None:
        """Return a node that has all the devices, whatever else it lacks."""
        groups = self._needs.by_variant(filter(self._needs.has_plugin_devices, nodes))
        return min(filter(None, (self._attempt(one.steps).first_fit(group) for one, group in groups)), default=None)

    def _full_node(self) -> Verdict | None:
        pod, room = self._needs.pod, self._needs.room
        if pod is None:
            return None
        every_full = room.full_nodes(pod.footprint)
        full = [node for node in self._eligible.allowed if node in every_full]
        if not (node := self._with_the_devices(full)):
            return None
        lacks = room.lacks(node, pod.footprint)
        if self._wants_devices:
            message = f"The devices are free on {node}, but it {lacks}."
        else:
            message = f"The pod may use {plural(len(full), 'node')}, and none has room: {node} {lacks}."
        return blocked(reasons.NODE_FULL, " ".join(filter(None, [message, self._elsewhere()])))

    def _out_of_reach(self) -> Verdict | None:
        """Explain a pod that may use some nodes, but none of those on which its claim is allocated."""
        if self._eligible.allowed or not self._eligible.pinned_by:
            return None
        claim, nodes = self._eligible.pinned_by[0], self._needs.inventory.nodes.by_name
        there = min((name for name, node in nodes.items() if selects(claim.usable_on or (), node)), default=None)
        where = f"They are on {there}, which {self._eligible.excluded[there]}." if there else "No Node can reach them."
        return blocked(
            reasons.NODE_EXCLUDED,
            f"Each node that the pod may use is one that cannot use the devices of the pod's allocated claim "
            f"{claim.name}. {where}",
        )

    def _elsewhere(self) -> str | None:
        excluded = self._eligible.excluded
        if node := self._with_the_devices(self._needs.with_room(tuple(excluded))):
            return f"It would fit on {node}, which {excluded[node]}."
        if node := self._with_the_devices(tuple(excluded)):
            lead = "The devices are free on" if self._wants_devices else "Nor could it use"
            return f"{lead} {node}, which {excluded[node]}."
        return None

    def _has_matching_devices(self, node: str) -> bool:
        selections = (request.selection for step in self._needs.variant(node).steps for request in step)
        return any(node in one.matching_on for one in selections) or any(
            supply.on(node).total for supply in self._supplies.values()
        )

    def _no_devices(self, nodes: tuple[str, ...]) -> Verdict:
        """Explain the first thing that fails alone, or else why the claims and resources do not fit together."""
        enough_on = {name: list(filter(supply.is_enough_on, nodes)) for name, supply in self._supplies.items()}
        for name, supply in self._supplies.items():
            if not enough_on[name]:
                return supply.shortage(nodes)
        own = self._needs.of_the_claims
        attempt = self._attempt(own.steps)
        if not self._supplies or not (claims_fit_on := attempt.first_fit(nodes)):
            return self._diagnosis(own, nodes)
        common = sorted(set(nodes).intersection(*enough_on.values()))
        for variant, group in self._needs.by_variant(common):
            if attempt.first_fit(group):
                return self._diagnosis(variant, group)
        places = [f"{name} is free on {abbreviate(names, SHOWN)}" for name, names in enough_on.items()]
        places += [f"its claims fit on {claims_fit_on}"] * bool(own.claims)
        return blocked(reasons.SPREAD, f"The pod needs all its devices on one node, but {', and '.join(places)}.")

    def _diagnosis(self, variant: Variant, nodes: tuple[str, ...]) -> Verdict:
        inventory = self._needs.inventory
        verdict = Diagnosis(variant.claims, self._attempt(variant.steps), inventory).no_fit(nodes)
        if not variant.beside_the_plugin:
            return verdict
        cause = (
            f"For a pod with other DRA devices, the scheduler of Kubernetes 1.{inventory.scheduler.minor} asks DRA for "
            f"{abbreviate(variant.beside_the_plugin)} even on {nodes[0]}, whose device plugin offers it."
        )
        return dataclasses.replace(verdict, message=f"{cause} {verdict.message}")
