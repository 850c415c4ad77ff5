"""Bring each target to its planned state: read, plan, write, and start again if the object moved meanwhile."""

from __future__ import annotations

import contextlib
import functools
import itertools
import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Protocol

from ..._errors import NotServed, PatchworkError, Unreachable
from ..._fields import ownership
from ..._fields.content import bookkeeping_of
from ..._fields.document import get
from ..._fields.values import Object
from ..._kube.pool import CONCURRENCY
from ..model import record
from ..model.edits import RemoveField
from ..model.intent import Patch
from ..model.live import Live
from ..plan import handover, rollback, writes
from ..plan.conflicts import Conflict, Conflicted
from ..plan.writes import Plan, Write
from ..spec import PatchSpec
from . import progress
from .context import PatchContext
from .outage import Outage
from .refusals import is_stale
from .rehearse import Planner
from .send import send
from .targets import Known, Target, key
from .wait import Waiter

ATTEMPTS = 60
DOES_NOT_EXIST = "It does not exist. Check the name and the namespace, or set if_missing to skip, wait or create."
Decide = Callable[[Planner], Plan]


@dataclass
class Outcome:
    """`before` and `after` frame the task's own write. `last` is the object as last seen."""

    target: Target
    changed: bool = False
    failed: bool = False
    msg: str = ""
    is_inactive: bool = False  # The patch's conditions do not hold on it.
    before: Object | None = None
    after: Object | None = None
    last: Object | None = None
    conflicts: list[Conflict] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)  # These are a Secret's old values, which no message may show.

    def take_from(self, plan: Plan) -> None:
        """Say what the plan says about its target."""
        self.conflicts, self.warnings = plan.conflicts, [*plan.taken, *plan.warnings]
        self.msg, self.is_inactive = plan.msg, plan.is_inactive


class Planners(Protocol):
    """A higher layer chooses the planner of each write, since it may keep its patches in another way."""

    def for_write(self, target: Target, obj: Object) -> Planner: ...

    def for_rollback(self, target: Target, obj: Object, before: Object | None) -> Planner: ...

    def api_version_of(self, obj: Object) -> str | None:
        """Return the API version that the object must be read in, or None to go by the patch's record."""


class Executor:
    def __init__(self, context: PatchContext, spec: PatchSpec, planners: Planners) -> None:
        self._context, self._client, self._spec, self._planners = context, context.client, spec, planners
        self._waiter, self._outage = Waiter(spec.wait, context.progress), Outage()
        self.waits = spec.wait.for_readiness and not context.check_mode
        self._missing_since: float | None = None  # Targets that are patched together share one wait.

    def run(self, targets: list[Target], known: Known, decide: Decide) -> list[Outcome]:
        """Bring every target to what `decide` plans. One that fails says so in its outcome."""
        return self._one_at_a_time(targets, decide) if self.waits else self._together(targets, known, decide)

    def _together(self, targets: list[Target], known: Known, decide: Decide) -> list[Outcome]:
        # The first goes alone, so that the rest can use what it learns.
        first = [self._run(target, known, decide) for target in targets[:1]]
        with ThreadPoolExecutor(CONCURRENCY) as threads:
            rest = threads.map(lambda target: self._run(target, known, decide, in_fleet=True), targets[1:])
            return list(progress.counted(itertools.chain(first, rest), len(targets), self._context.progress))

    def _one_at_a_time(self, targets: list[Target], decide: Decide) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for target in targets:
            self._missing_since = None
            outcomes.append(self._run(target, {}, decide))
            if outcomes[-1].failed:
                break
        untouched = "Not touched, because an earlier target failed."
        return outcomes + [Outcome(target, msg=untouched) for target in targets[len(outcomes) :]]

    def _run(self, target: Target, known: Known, decide: Decide, in_fleet: bool = False) -> Outcome:
        outcome, spec = Outcome(target), self._spec
        try:
            self._outage.check()
            if spec.wait.field and (schema := self._context.schema(target.resource)):
                schema.check_pointer(spec.wait.field.pointer)
            obj = known[key(target)] if key(target) in known else target.read(self._client)
            if obj and not spec.subresource:
                target, obj = self._in_recorded_version(target, obj)
            self._converge(target, obj, self._planners.for_write, decide, outcome)
            if outcome.last and self.waits:
                self._wait(target, outcome)
        except PatchworkError as error:
            outcome.failed, outcome.msg = True, error.msg
            outcome.conflicts = error.conflicts if isinstance(error, Conflicted) else outcome.conflicts
            if in_fleet and isinstance(error, Unreachable):
                with contextlib.suppress(PatchworkError):
                    self._outage.probe(lambda: target.read(self._client))
        return outcome

    def _in_recorded_version(self, target: Target, obj: Object) -> tuple[Target, Object | None]:
        """Return the target and the object in the API version that the record's paths belong to."""
        if api_version := self._planners.api_version_of(obj):
            return self._in_version(target, obj, api_version)
        kept = record.read(obj, target.patch.name)
        if not kept or kept.api_version == obj["apiVersion"]:
            return target, obj
        # Events are served in two groups. Any other record from another group is a copy, and has no manager here.
        is_same_group = kept.api_version.rpartition("/")[0] == target.resource.group
        if not (is_same_group or ownership.read(obj, target.patch.manager)):
            return target, obj
        recorded, then = self._in_version(target, obj, kept.api_version)
        if self._spec.ends_patch or not then or then is obj:
            return recorded, then
        if any(isinstance(edit, RemoveField) or get(then, edit.path) != get(obj, edit.path) for edit in kept.named):
            raise PatchworkError(
                f"The patch was made in {kept.api_version}, whose fields may differ from those of {obj['apiVersion']}. "
                "Keep to that api_version, or undo the patch first."
            )
        return target, obj

    def _in_version(self, target: Target, obj: Object, api_version: str) -> tuple[Target, Object | None]:
        """Return the target and the object in this API version, or as they are if it is no longer served."""
        if api_version == obj["apiVersion"]:
            return target, obj
        try:
            other = replace(target, resource=self._client.discovery.find(target.resource.kind, api_version))
        except NotServed:
            return target, obj
        return other, other.read(self._client)

    def _converge(
        self,
        target: Target,
        obj: Object | None,
        planner_for: Callable[[Target, Object], Planner],
        decide: Decide,
        outcome: Outcome,
    ) -> None:
        written, name = False, target.patch.name
        for attempt in range(ATTEMPTS):
            outcome.last = obj
            obj = obj or (None if written else self._when_missing(target, outcome))
            if obj is None:
                return
            try:
                if not written:
                    planner = planner_for(target, obj)
                    planner.backups.on_read = outcome.secrets.extend
                    with planner.explaining_refusals():
                        plan = Plan(None, obj) if key(target) in self._spec.written_ahead else decide(planner)
                        if plan.write or not outcome.changed:
                            outcome.take_from(plan)
                        if plan.write:
                            outcome.changed |= planner.backups.store(plan.old_secrets)
                            obj, written = self._write(target, obj, plan.write, plan.after, outcome, is_main=True), True
                    if written and obj:
                        obj = self._amended(target, obj, functools.partial(planner.amendment, plan), outcome)
                outcome.last = obj = self._handed_over(target, obj, outcome)
                if obj and not self._spec.subresource:
                    outcome.changed |= planner.backups.clean_up(
                        obj, name, may_have_one=self._spec.ends_patch or outcome.is_inactive
                    )
                return
            except PatchworkError as error:
                if obj is None or not is_stale(error, obj):
                    raise
            time.sleep(random.uniform(0, min(0.02 * 2**attempt, 1)))
            obj = target.read(self._client)
        raise PatchworkError(f"The object changed {ATTEMPTS} times while it was being patched. Run the task again.")

    def _handed_over(self, target: Target, obj: Object | None, outcome: Outcome) -> Object | None:
        """Make the write that gives changed fields to their owners. One that also stores a record needs a second."""
        for _write in range(1 if self._context.check_mode else 2):
            if obj and not self._spec.subresource and handover.is_due(obj, target.patch.name):
                write = handover.write(Live.read(obj, target.patch.name))
                obj = self._write(target, obj, write, obj, outcome, is_main=False)
        return obj

    def _write(
        self, target: Target, obj: Object, write: Write, after: Object | None, outcome: Outcome, is_main: bool
    ) -> Object | None:
        def written(result: Object | None) -> None:
            outcome.changed, outcome.last = True, result
            if is_main:
                outcome.before, outcome.after = (obj if writes.exists(obj) else None), result

        try:
            result = after if self._context.check_mode else send(self._client, target, write)
        except PatchworkError as error:
            if error.maybe_stored and self._was_stored(target, obj, error):
                written(after)
            raise
        written(result)
        return result

    def _amended(
        self, target: Target, stored: Object, amendment: Callable[[Object], Plan | None], outcome: Outcome
    ) -> Object | None:
        try:
            amended = amendment(stored)
        except PatchworkError as error:
            error.msg += f" {self.roll_back(target, outcome)}"
            raise
        if not (amended and amended.write):
            return stored
        outcome.warnings = [*amended.taken, *amended.warnings]
        outcome.after = self._write(target, stored, amended.write, stored, outcome, is_main=False)
        return outcome.after

    def _was_stored(self, target: Target, before: Object, error: PatchworkError) -> bool:
        """Say whether a write was stored although its reply was lost."""
        try:
            now = self._outage.probe(lambda: target.read(self._client))
        except PatchworkError:
            error.msg += " The change may have been stored."
            return True
        if now is None:
            return writes.exists(before)
        return _traces(now, target.patch) != _traces(before, target.patch)

    def _when_missing(self, target: Target, outcome: Outcome) -> Object | None:
        spec = self._spec
        if spec.ends_patch or spec.if_missing == "skip":
            outcome.msg = "It does not exist."
            return None
        if spec.if_missing == "create":
            return writes.placeholder(target.resource.api_version, target.resource.kind, target.name, target.namespace)
        if spec.if_missing == "fail":
            raise PatchworkError(DOES_NOT_EXIST)
        if self._context.check_mode:
            outcome.changed, outcome.msg = True, "It does not exist yet. A real run would wait for it and patch it."
            return None
        self._missing_since = self._missing_since or time.monotonic()
        return self._waiter.until_found(lambda: target.read(self._client), "It", self._missing_since)

    def _wait(self, target: Target, outcome: Outcome) -> None:
        try:
            outcome.last, warning = self._waiter.until_ready(self._client, target, outcome.last)
            outcome.warnings += [warning] if warning else []
        except PatchworkError as error:
            if self._spec.rollback and (outcome.before or outcome.after):
                error.msg += f" {self.roll_back(target, outcome)}"
            raise

    def roll_back(self, target: Target, outcome: Outcome) -> str:
        """Return the object to its state before the task, and say in a sentence how that went."""
        target = replace(
            target, patch=Patch(target.patch.name, {}, force=True, secret_backup=target.patch.secret_backup)
        )
        back, before, patched = Outcome(target), outcome.before, outcome.after
        try:
            undoer = Executor(self._context, replace(self._spec, state="absent"), self._planners)
            planner_for = functools.partial(self._planners.for_rollback, before=before)
            undoer._converge(
                target, target.read(self._client), planner_for, lambda planner: planner.roll_back(before), back
            )
        except PatchworkError as error:
            return f"The rollback failed too: {error.msg}"
        if not back.changed:
            return "There was nothing left to roll back."
        outcome.after = outcome.last = back.last
        outcome.warnings = back.warnings
        if before and patched and back.last:
            # The status moved on during the wait, and that is not the task's doing.
            outcome.before, outcome.after = ({**obj, "status": {}} for obj in (before, back.last))
            if stayed := rollback.what_stayed(before, patched, back.last):
                return f"The object is rolled back, except for {', '.join(stayed)}, which could not be restored."
        return "The object is rolled back to its state before this task."


def _traces(obj: Object, patch: Patch) -> object:
    """Return what only this patch writes."""
    entries = [entry for entry in ownership.entries(obj) if entry.get("manager") == patch.manager]
    return bookkeeping_of(obj, patch.name), entries, obj["metadata"].get("deletionTimestamp")
