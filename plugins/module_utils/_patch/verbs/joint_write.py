"""Store the changes that several patches make to one workload in one write, so that it rolls out once.

This goes ahead of the patches' own runs, which then only read that workload. Whatever it cannot do, it leaves undone
and unreported, and each run then does that, or says why it cannot.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

from ..._errors import ApiError, PatchworkError, Unreachable
from ..._fields.content import NOTE_PREFIX, annotations_of, bookkeeping_of
from ..._fields.values import Object
from ..._kube.pool import CONCURRENCY
from ..model import record, workloads
from ..model.live import Live
from ..model.selection import Selection
from ..ordinary import progress, refusals
from ..ordinary.context import PatchContext
from ..ordinary.execute import Executor, Outcome
from ..ordinary.outage import Outage
from ..ordinary.rehearse import Planner
from ..ordinary.staged import StagedPlanner
from ..ordinary.targets import Known, Target, TargetSet, key, read_all
from ..plan import handover
from ..plan.writes import Plan
from ..policy import collisions, note
from ..spec import PatchSpec
from .apply import plan_patch


class Part(NamedTuple):
    """A part is one patch's share in the write to one workload."""

    spec: PatchSpec
    target: Target
    selection: Selection


class _Staged(NamedTuple):
    part: Part
    planner: StagedPlanner
    plan: Plan


def can_join(spec: PatchSpec) -> bool:
    """Say whether the task is an ordinary patch or an undo, which waits for nothing and creates nothing."""
    is_ordinary = not (spec.enforce or spec.subresource or spec.everywhere or spec.terms.restart)
    waits = spec.wait.for_readiness or spec.if_missing == "wait"
    return is_ordinary and not waits and spec.state != "released" and spec.if_missing != "create"


def rolls_out(targets: TargetSet) -> bool:
    return targets.resource.api_version == workloads.API_VERSION and targets.resource.kind in workloads.KINDS


def write_jointly(
    context: PatchContext, tasks: Sequence[tuple[PatchSpec, Sequence[TargetSet]]], outage: Outage
) -> list[tuple[PatchSpec, Outcome]]:
    """Return the patches' outcomes on each workload that is written. The tasks are in order, and each `can_join`."""
    by_object: dict[str, list[Part]] = {}
    known: Known = {}
    for spec, target_sets in tasks:
        for each in filter(rolls_out, target_sets):
            targets, listed = read_all(context.client, [each])
            known.update(listed)
            for target in targets:
                by_object.setdefault(key(target), []).append(Part(spec, target, each.selection))
    shared = [parts for parts in by_object.values() if len(parts) > 1]

    def write(parts: list[Part]) -> list[tuple[PatchSpec, Outcome]]:
        return _write_one_workload(context, parts, known, outage)

    first = list(map(write, shared[:1]))  # It goes alone, so that the rest can use what it learns.
    with ThreadPoolExecutor(CONCURRENCY) as threads:
        done = progress.counted(itertools.chain(first, threads.map(write, shared[1:])), len(shared), context.progress)
        return list(itertools.chain.from_iterable(done))


def _write_one_workload(
    context: PatchContext, parts: list[Part], known: Known, outage: Outage
) -> list[tuple[PatchSpec, Outcome]]:
    """Write in the name of the last patch that changes anything, which only planning them all can show."""
    writer = parts[-1]
    with contextlib.suppress(PatchworkError):
        for _attempt in parts:
            outage.check()
            joint = _JointWrite(context, parts, writer)
            try:
                (outcome,) = Executor(context, writer.spec, joint).run([writer.target], known, joint.plan)
            except _WrongWriter:
                if not joint.last_change:
                    break
                writer = joint.last_change.part
                continue
            if outcome.failed:
                with contextlib.suppress(PatchworkError):
                    outage.probe(context.client.ping)
            return joint.outcomes(outcome) if outcome.changed else []
    return []


class _WrongWriter(Exception):
    """The patch that was to make the write is not the last one that changes anything."""


class _JointWrite:
    """This gives the executor one plan for all the parts, and makes it anew whenever the workload has moved."""

    def __init__(self, context: PatchContext, parts: list[Part], writer: Part) -> None:
        self._context, self._parts, self._writer = context, parts, writer
        self._staged: list[_Staged] = []

    @property
    def last_change(self) -> _Staged | None:
        return next((each for each in reversed(self._staged) if each.plan.write), None)

    def for_write(self, target: Target, obj: Object) -> Planner:
        if self._is_stored_in(obj):  # The reply was lost, and only the handover is left to do.
            return self.for_rollback(target, obj, None)
        self._staged = list(self._stage_all(obj))
        if not (last := self.last_change) or last.part is not self._writer:
            raise _WrongWriter
        return last.planner

    def for_rollback(self, target: Target, obj: Object, before: Object | None) -> Planner:
        return Planner(self._context, target, obj, collisions.guard_of(obj, target.patch.name))

    def api_version_of(self, obj: Object) -> None:
        return None

    def plan(self, planner: Planner) -> Plan:
        if (last := self.last_change) and planner is last.planner:
            return last.planner.with_earlier_patches(last.plan)
        return Plan(None, planner.obj)

    def outcomes(self, written: Outcome) -> list[tuple[PatchSpec, Outcome]]:
        """Give each patch the outcome that its own run would have had."""
        return [
            (
                each.part.spec,
                replace(written, before=each.planner.obj, after=written.after or each.plan.after)
                if each.part is self._writer
                else _outcome_of(each, written),
            )
            for each in self._staged
        ]

    def _is_stored_in(self, obj: Object) -> bool:
        """Say whether the workload has come to have the records that were last planned."""

        def records(version: Object) -> list[list[str | None]]:
            return [bookkeeping_of(version, part.spec.name) for part in self._parts]

        planned = self.last_change and self.last_change.plan.after
        return bool(planned and records(obj) == records(planned) != records(self._staged[0].planner.obj))

    def _stage_all(self, stored: Object) -> Iterator[_Staged]:
        current = stored
        for part in self._parts:
            # An earlier patch can take away the label that chose the workload.
            if not replace(part.selection, namespace_labels=None).matches(current):
                continue
            if not (staged := self._stage(part, stored, current)):
                return  # The rest must come after its own run, as their results can depend on the order.
            yield staged
            if staged.plan.write and staged.plan.after:
                # A policy compares a write with what is stored, so nothing can follow a change that it has answered.
                if _notes(staged.plan.after) != _notes(stored):
                    return
                current = handover.done(Live.read(staged.plan.after, part.spec.name))

    def _stage(self, part: Part, stored: Object, current: Object) -> _Staged | None:
        """Plan one part. Return nothing if it fails by itself, or needs more than an ordinary write."""
        spec, target = part.spec, part.target
        try:
            kept = record.read(current, spec.name)
            is_special = self._has_a_policy(current) or (kept and (kept.created or kept.stamp.terms.restart_for))
            if is_special or target.as_seen(self._context.client, current) is not current:
                return None
            planner = StagedPlanner(self._context, target, stored, current, collisions.guard_of(current, spec.name))
            plan = planner.undo() if spec.ends_patch else plan_patch(planner, self._context, spec)
        except PatchworkError as error:
            if isinstance(error, (ApiError, Unreachable)) and not _is_refusal(error, stored):
                raise
            return None
        return None if plan.after and self._has_a_policy(plan.after) else _Staged(part, planner, plan)

    def _has_a_policy(self, obj: Object) -> bool:
        """Say whether any of the patches is still enforced, which only its own run can end."""
        return any(note.is_on(obj, part.spec.name) for part in self._parts)


def _is_refusal(error: PatchworkError, obj: Object) -> bool:
    return isinstance(error, ApiError) and refusals.is_about_content(error, obj)


def _notes(obj: Object) -> dict[str, str]:
    return {name: text for name, text in annotations_of(obj).items() if name.startswith(NOTE_PREFIX)}


def _outcome_of(staged: _Staged, written: Outcome) -> Outcome:
    """Return the outcome of a part that is not the writer. Its change fails if the write that carried it did."""
    before = staged.planner.obj
    outcome = Outcome(staged.part.target, last=before)
    outcome.take_from(staged.plan)
    if not staged.plan.write:
        return outcome
    outcome = replace(outcome, changed=True, before=before, after=staged.plan.after, last=written.last)
    return replace(outcome, failed=True, msg=written.msg) if written.failed else outcome
