"""Roll out the workloads of `restart` when a patch, or its undo, changes their ConfigMap.

A workload has a record of the same patch, for a checksum in its pod template. A kill must not lose a restart. So one
that has a checksum already is marked before its ConfigMap changes, and an undo takes the checksum away last.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from ..._errors import ApiError, PatchworkError
from ..._fields.content import content
from ..._fields.document import get
from ..._fields.values import ABSENT, Object, same
from ..enforced.enforcement import Enforcement
from ..enforced.task import Found
from ..model import record, workloads
from ..model.intent import Patch
from ..model.terms import Terms
from ..model.workloads import Workload
from ..ordinary.context import PatchContext
from ..ordinary.execute import Decide, Outcome
from ..ordinary.rehearse import Planner
from ..ordinary.targets import Target, key
from ..plan.writes import Plan
from ..policy import note
from ..policy.owners_view import OwnersView
from ..spec import PatchSpec, Wait
from .change_set import executor_of, run_targets

RunTargets = Callable[[Enforcement, PatchSpec], list[Outcome]]
_LEAVES_CHECKSUM = "It had no checksum to take away, so it is restarted with a new one, which stays."


class Restart:
    """This knows the workloads of one task: those that it names, and those that an earlier run has restarted."""

    def __init__(self, context: PatchContext, spec: PatchSpec, found: Found) -> None:
        self._context, self._client, self._spec = context, context.client, spec
        self._wanted: dict[str, Target] = {}
        self._dropped: dict[str, Target] = {}
        search = functools.cache(self._restarted_in)
        for target, obj in self._config_maps(found):
            stamp = obj and _terms_on(obj, spec.name)
            earlier = stamp.restart if stamp else ()
            if spec.ends_patch and not stamp:  # An undo that was killed may have come no further.
                earlier = tuple(each for each, names in search(target.namespace).items() if target.name in names)
            named = spec.terms.restart if obj or not spec.ends_patch else ()
            for workload in (*named, *earlier):
                follower = self._follower(target, workload)
                (self._wanted if workload in named else self._dropped)[key(follower)] = follower
        self._dropped = {name: target for name, target in self._dropped.items() if name not in self._wanted}

    def around_patch(self, enforcement: Enforcement, patch: RunTargets) -> list[Outcome]:
        """Patch the ConfigMaps, and then restart. Nothing is written unless a dry run of the restarts succeeds."""
        if not (self._wanted or self._dropped):
            return patch(enforcement, self._spec)
        in_check_mode = self._context.in_check_mode()
        trial = (
            enforcement
            if self._context.check_mode
            else Enforcement(in_check_mode, self._spec.name, enforcement.target_sets)
        )
        predicted = patch(trial, self._without_wait)
        followers = self._drop(trial, predicted) + self._follow(trial, predicted)
        if not any(each.failed for each in followers):
            if self._context.check_mode:
                return predicted + followers
            followers = self._drop(enforcement, predicted)
            announced = self._run(enforcement, self._without_wait, self._wanted, predicted, self._announcement)
            if not any(each.failed for each in (*followers, *announced)):
                outcomes = patch(enforcement, self._without_wait)
                return outcomes + followers + _joined(announced, self._follow(enforcement, outcomes))
            followers += announced
        else:
            trial.policies.forget_changes()
            followers = [each for each in followers if each.failed]
        untouched = "Not touched, because a workload to restart has failed."
        return [each if each.failed else Outcome(each.target, msg=untouched) for each in predicted] + followers

    def around_ending(self, enforcement: Enforcement, found: Found, decide: Decide) -> list[Outcome]:
        """End the patch on the targets, and last on the workloads that restart for them."""
        followers = {**self._wanted, **self._dropped}
        first = [target for target in found[0] if key(target) not in followers]
        outcomes = run_targets(enforcement, self._without_wait if followers else self._spec, (first, found[1]), decide)
        return outcomes + self._drop(enforcement, outcomes, followers)

    @property
    def _without_wait(self) -> PatchSpec:
        return replace(self._spec, wait=Wait(timeout=self._spec.wait.timeout), rollback=False)

    def _config_maps(self, found: Found) -> Iterator[tuple[Target, Object | None]]:
        targets, known = found
        for target in targets if not self._spec.subresource else ():
            if (target.resource.group, target.resource.kind) == ("", "ConfigMap"):
                if key(target) not in known:
                    known[key(target)] = target.read(self._client)
                yield target, known[key(target)]

    def _follower(self, config_map: Target, workload: Workload) -> Target:
        resource = self._client.discovery.find(workload.kind, workloads.API_VERSION)
        target = Target(resource, config_map.namespace, workload.name, Patch(self._spec.name, {}))
        predecessor = config_map.patch.succeeds.get(key(config_map))
        return replace(target, patch=replace(target.patch, succeeds={key(target): predecessor} if predecessor else {}))

    def _restarted_in(self, namespace: str | None) -> dict[Workload, tuple[str, ...]]:
        """Return the namespace's workloads that have this patch's checksum, with the names of their ConfigMaps."""
        found = {}
        for kind in workloads.KINDS:
            try:
                resource = self._client.discovery.find(kind, workloads.API_VERSION)
                listed = self._client.list(resource, namespace, metadata_only=True)
            except ApiError as error:
                if error.status != 403:
                    raise
                continue
            for obj in listed:
                if (terms := _terms_on(obj, self._spec.name)) and terms.restart_for:
                    found[Workload(kind, obj["metadata"]["name"])] = terms.restart_for
        return found

    def _follow(self, enforcement: Enforcement, outcomes: list[Outcome]) -> list[Outcome]:
        followers = self._run(enforcement, self._spec, self._wanted, outcomes, self._checksum)
        self._roll_back_if_failed(enforcement, outcomes, followers)
        return followers

    def _drop(
        self, enforcement: Enforcement, outcomes: list[Outcome], followers: dict[str, Target] | None = None
    ) -> list[Outcome]:
        spec = replace(self._spec, if_missing="skip")
        ended = self._run(enforcement, spec, self._dropped if followers is None else followers, outcomes, self._ending)
        if self._spec.ends_patch:
            self._roll_back_if_failed(enforcement, outcomes, ended)
        untraced = {key(each.target): each.target for each in ended if each.last and each.msg == _LEAVES_CHECKSUM}
        if untraced and not self._context.check_mode:
            self._run(enforcement, self._without_wait, untraced, outcomes, lambda planner, _ours: planner.release())
        return [each for each in ended if each.changed or each.failed]

    def _run(
        self,
        enforcement: Enforcement,
        spec: PatchSpec,
        followers: dict[str, Target],
        outcomes: list[Outcome],
        plan: Callable[[Planner, list[Outcome]], Plan],
    ) -> list[Outcome]:
        """Run the followers whose ConfigMaps the task has come to."""
        ours: dict[str | None, list[Outcome]] = {}
        for outcome in outcomes:
            is_reached = outcome.changed or not outcome.failed
            if outcome.target.resource.kind == "ConfigMap" and is_reached and (outcome.last or spec.ends_patch):
                ours.setdefault(outcome.target.namespace, []).append(outcome)
        targets = [target for target in followers.values() if target.namespace in ours]
        spec = replace(spec, enforce=False, rollback=False, if_missing=spec.if_missing.replace("create", "fail"))
        return run_targets(
            enforcement, spec, (targets, {}), lambda planner: plan(planner, ours[planner.obj["metadata"]["namespace"]])
        )

    def _announcement(self, planner: Planner, predicted: list[Outcome]) -> Plan:
        state = _Follower(planner.obj, self._spec)
        if state.checksum is ABSENT or not any(_has_changed(each) and not each.is_inactive for each in predicted):
            return Plan(None, planner.obj)
        return planner.with_patch(state.patch(state.names, state.checksum, is_due=True)).apply()

    def _checksum(self, planner: Planner, ours: list[Outcome]) -> Plan:
        state, name = _Follower(planner.obj, self._spec), self._spec.name
        if state.has_own_patch:
            raise PatchworkError(
                f"It has a patch named {name} of its own, which a restart would replace. Give that another patch_name."
            )
        ended = {each.target.name for each in ours if each.is_inactive}
        held = {each.target.name for each in ours if _has_changed(each) or self._holds_a_change(each)}
        names = (state.names | held) - ended
        is_due = state.is_due or state.checksum is ABSENT or names != state.names or any(map(_has_changed, ours))
        return self._for(names, is_due, planner, state, ours)

    def _ending(self, planner: Planner, ours: list[Outcome]) -> Plan:
        state = _Follower(planner.obj, self._spec)
        names = state.names - {each.target.name for each in ours}
        if state.has_own_patch or (state.names and names == state.names):
            return Plan(None, planner.obj)
        if self._spec.state == "released":
            return self._for(names, False, planner, state, ours) if names else planner.release()
        return self._for(names, True, planner, state, ours)

    def _for(self, names: set[str], is_due: bool, planner: Planner, state: _Follower, ours: list[Outcome]) -> Plan:
        """Plan the checksum for these ConfigMaps, or with none its undo."""
        checksum = workloads.checksum((each.last for each in ours if each.last), unlike=state.checksum)
        if names:
            return planner.with_patch(state.patch(names, checksum if is_due else state.checksum)).apply()
        if state.checksum is ABSENT and self._spec.ends_patch and any(map(_has_changed_data, ours)):
            patch = state.patch({each.target.name for each in ours}, checksum)
            return replace(planner.with_patch(patch).apply(), msg=_LEAVES_CHECKSUM)
        return planner.undo()

    def _holds_a_change(self, outcome: Outcome) -> bool:
        obj = outcome.last
        owners = obj and OwnersView.of(obj, self._spec.name, self._context.releases.read_if_possible).obj
        return bool(obj and owners and not same(content(obj), content(owners)))

    def _roll_back_if_failed(self, enforcement: Enforcement, outcomes: list[Outcome], followers: list[Outcome]) -> None:
        """The ConfigMaps go back first, so that the pods start on the old data."""
        failed = next((each for each in followers if each.failed and each.after), None)
        if self._spec.rollback and failed and not enforcement.check_mode:
            executor = executor_of(enforcement, self._without_wait)
            for each in (each for each in (*outcomes, *followers) if each.before or each.after):
                cause = each.msg if each.failed else f"The restart of {failed.target.label} failed."
                each.msg = f"{cause} {executor.roll_back(each.target, each)}"


class _Follower:
    """This is what a workload has of the patch."""

    def __init__(self, obj: Object, spec: PatchSpec) -> None:
        kept, self._spec = record.read(obj, spec.name), spec
        kept = None if kept and kept.undone else kept
        terms = kept.stamp.terms if kept else Terms()
        self.names, self.is_due = set(terms.restart_for), terms.is_restart_due
        self.has_own_patch = note.is_on(obj, spec.name) or bool(kept and not self.names)
        # A patch that was renamed keeps its key, as a new one would start a rollout.
        self._key = str(kept.named[0].path[-1]) if kept and kept.named else workloads.CHECKSUM_PREFIX + spec.name
        self.checksum: Any = get(obj, (*workloads.TEMPLATE_ANNOTATIONS, self._key)) if kept else ABSENT

    def patch(self, names: set[str], checksum: str, is_due: bool = False) -> Patch:
        given = self._spec.terms
        terms = Terms(given.reason, given.expires, restart_for=tuple(sorted(names)), is_restart_due=is_due)
        return Patch(self._spec.name, workloads.with_checksum(self._key, checksum), force=True, terms=terms)


def _terms_on(obj: Object, patch_name: str) -> Terms | None:
    """Return the terms in the object's note or record, if it has one that can be read."""
    with contextlib.suppress(record.UnreadableRecord):
        if noted := note.read(obj, patch_name):
            return noted.header.stamp.terms
        if (kept := record.read(obj, patch_name)) and not kept.undone:
            return kept.stamp.terms
    return None


def _has_changed(outcome: Outcome) -> bool:
    """Say whether the task has changed more of the ConfigMap than its bookkeeping."""
    before, after = (obj and content(obj) for obj in (outcome.before, outcome.after))
    return not same(before, after)


def _has_changed_data(outcome: Outcome) -> bool:
    """Say whether the task has changed what the pods read."""
    before, after = (obj and workloads.checksum([obj]) for obj in (outcome.before, outcome.after))
    return before != after


def _joined(announced: list[Outcome], restarted: list[Outcome]) -> list[Outcome]:
    """Return one outcome for each workload, which has changed if either of its writes was made."""
    marked = {key(each.target): each for each in announced if each.changed}
    for outcome in restarted:
        outcome.changed |= bool(marked.pop(key(outcome.target), None))
    return [*restarted, *marked.values()]
