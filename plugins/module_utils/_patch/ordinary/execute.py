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

from ..._errors import NotServed, PatchworkError, Unreachable
from ..._fields import ownership
from ..._fields.content import annotations_of
from ..._fields.document import get
from ..._fields.values import Object
from ..._kube.client import Client
from ..._kube.pool import CONCURRENCY
from ..enforced.enforcement import Enforcement
from ..enforced.planner import EnforcingPlanner as Planner
from ..model import record
from ..model.edits import RemoveField
from ..model.intent import Patch
from ..model.live import Live
from ..plan import handover, rollback, writes
from ..plan.conflicts import Conflict, Conflicted
from ..plan.writes import Plan, Write
from ..policy import note
from . import progress
from .outage import Outage
from .refusals import is_stale
from .send import send
from .targets import Target, key
from .wait import Wait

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
    before: Object | None = None
    after: Object | None = None
    last: Object | None = None
    conflicts: list[Conflict] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Mode:
    state: str
    if_missing: str
    status: bool
    check_mode: bool
    wait: Wait
    rollback: bool
    enforce: bool = False

    @property
    def ends_patch(self) -> bool:
        return self.state != "present"

    @property
    def waits(self) -> bool:
        return self.wait.for_readiness and not self.check_mode

    @property
    def decide(self) -> Decide:
        if self.state == "released":
            return Planner.release_status if self.status else Planner.release
        return Planner.status if self.status else Planner.undo if self.ends_patch else Planner.apply


class Executor:
    def __init__(self, client: Client, mode: Mode, enforcement: Enforcement) -> None:
        self._client, self._mode, self._enforcement = client, mode, enforcement
        self._cache, self._outage = enforcement.cache, Outage()
        self._missing_since: float | None = None  # targets that are patched together share one wait

    def run(self, targets: list[Target], known: dict[str, Object | None]) -> list[Outcome]:
        self._enforcement.target_keys.update(map(key, targets))
        outcomes = self._one_at_a_time(targets) if self._mode.waits else self._together(targets, known)
        for outcome in outcomes:
            prepared = self._enforcement.prepared_for(outcome.target)
            if not outcome.failed or (prepared and prepared.refusal):
                self._follow_restored_policy(outcome)
        return outcomes

    def _follow_restored_policy(self, outcome: Outcome) -> None:
        """A policy is for all of its targets, so where one of them has put it back, the others must go back too."""
        try:
            before = self._enforcement.state_to_restore(outcome.target, outcome.before)
        except PatchworkError as error:
            outcome.failed, outcome.msg = True, f"The rollback failed: {error.msg}"
            return
        if before:
            outcome.changed, outcome.before = True, before
            cause = outcome.msg if outcome.failed else "It shares its policy with a target that failed."
            outcome.msg = f"{cause} {self._roll_back(outcome.target, outcome)}"

    def _together(self, targets: list[Target], known: dict[str, Object | None]) -> list[Outcome]:
        # The first goes alone, so that the rest can use what it learns.
        first = [self._run(target, known) for target in targets[:1]]
        with ThreadPoolExecutor(CONCURRENCY) as threads:
            rest = threads.map(lambda target: self._run(target, known, in_fleet=True), targets[1:])
            return list(progress.counted(itertools.chain(first, rest), len(targets), self._mode.wait.progress))

    def _one_at_a_time(self, targets: list[Target]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for target in targets:
            self._missing_since = None
            outcomes.append(self._run(target, {}))
            if outcomes[-1].failed:
                break
        untouched = "Not touched, because an earlier target failed."
        return outcomes + [Outcome(target, msg=untouched) for target in targets[len(outcomes) :]]

    def _run(self, target: Target, known: dict[str, Object | None], in_fleet: bool = False) -> Outcome:
        outcome, mode = Outcome(target), self._mode
        try:
            self._outage.check()
            if mode.wait.field and (schema := self._cache.schema(target.resource)):
                schema.check_pointer(mode.wait.field.pointer)
            obj = known[key(target)] if key(target) in known else target.read(self._client)
            if obj and not mode.status:
                target, obj = self._in_recorded_version(target, obj)
            self._converge(target, obj, mode.decide, outcome)
            if outcome.last and mode.waits:
                self._wait(target, outcome)
        except PatchworkError as error:
            outcome.failed, outcome.msg = True, error.msg
            outcome.conflicts = error.conflicts if isinstance(error, Conflicted) else outcome.conflicts
            if in_fleet and isinstance(error, Unreachable):
                with contextlib.suppress(PatchworkError):
                    self._outage.probe(lambda: target.read(self._client))
        return outcome

    def _in_recorded_version(self, target: Target, obj: Object) -> tuple[Target, Object | None]:
        """A record's paths are those of the API version that the patch was made in."""
        if self._mode.state == "absent" and (noted := note.read(obj, target.patch.name)):
            return self._in_version(target, obj, noted.header.api_version)
        kept = record.read(obj, target.patch.name)
        if not kept or kept.api_version == obj["apiVersion"]:
            return target, obj
        # Events are served in two groups. Any other record from another group is a copy, and has no manager here.
        is_same_group = kept.api_version.rpartition("/")[0] == target.resource.group
        if not (is_same_group or ownership.read(obj, target.patch.manager)):
            return target, obj
        recorded, then = self._in_version(target, obj, kept.api_version)
        if self._mode.ends_patch or not then or then is obj:
            return recorded, then
        if any(isinstance(edit, RemoveField) or get(then, edit.path) != get(obj, edit.path) for edit in kept.named):
            raise PatchworkError(
                f"The patch was made in {kept.api_version}, whose fields may differ from those of {obj['apiVersion']}. "
                "Keep to that api_version, or undo the patch first."
            )
        return target, obj

    def _in_version(self, target: Target, obj: Object, api_version: str) -> tuple[Target, Object | None]:
        """As they are if that version is no longer served."""
        if api_version == obj["apiVersion"]:
            return target, obj
        try:
            other = replace(target, resource=self._client.discovery.find(target.resource.kind, api_version))
        except NotServed:
            return target, obj
        return other, other.read(self._client)

    def _converge(self, target: Target, obj: Object | None, decide: Decide, outcome: Outcome) -> None:
        written, name = False, target.patch.name
        for attempt in range(ATTEMPTS):
            outcome.last = obj
            obj = obj or (None if written else self._when_missing(target, outcome))
            if obj is None:
                return
            try:
                if not written:
                    planner = Planner(self._enforcement, target, obj)
                    with planner.explaining_refusals():
                        plan = decide(planner)
                        if plan.write or not outcome.changed:
                            outcome.conflicts, outcome.warnings = plan.conflicts, list(plan.warnings)
                        if plan.write:
                            obj, written = self._write(target, obj, plan.write, plan.after, outcome, is_main=True), True
                    if written and obj:
                        obj = self._amended(target, obj, functools.partial(planner.amendment, plan), outcome)
                if obj and not self._mode.status and handover.is_due(obj, name):
                    obj = self._write(target, obj, handover.write(Live.read(obj, name)), obj, outcome, is_main=False)
                outcome.last = obj
                return
            except PatchworkError as error:
                if obj is None or not is_stale(error, obj):
                    raise
            time.sleep(random.uniform(0, min(0.02 * 2**attempt, 1)))
            obj = target.read(self._client)
        raise PatchworkError(f"The object changed {ATTEMPTS} times while it was being patched. Run the task again.")

    def _write(
        self, target: Target, obj: Object, write: Write, after: Object | None, outcome: Outcome, is_main: bool
    ) -> Object | None:
        def written(result: Object | None) -> None:
            outcome.changed, outcome.last = True, result
            if is_main:
                outcome.before, outcome.after = (obj if writes.exists(obj) else None), result

        try:
            result = after if self._mode.check_mode else send(self._client, target, write)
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
            error.msg += f" {self._roll_back(target, outcome)}"
            raise
        if not (amended and amended.write):
            return stored
        outcome.warnings = list(amended.warnings)
        outcome.after = self._write(target, stored, amended.write, stored, outcome, is_main=False)
        return outcome.after

    def _was_stored(self, target: Target, before: Object, error: PatchworkError) -> bool:
        """After a write whose reply was lost."""
        try:
            now = self._outage.probe(lambda: target.read(self._client))
        except PatchworkError:
            error.msg += " The change may have been stored."
            return True
        if now is None:
            return writes.exists(before)
        return _traces(now, target.patch) != _traces(before, target.patch)

    def _when_missing(self, target: Target, outcome: Outcome) -> Object | None:
        mode = self._mode
        if mode.ends_patch or mode.if_missing == "skip":
            outcome.msg = "It does not exist."
            return None
        if mode.if_missing == "create":
            return writes.placeholder(target.resource.api_version, target.resource.kind, target.name, target.namespace)
        if mode.if_missing == "fail":
            raise PatchworkError(DOES_NOT_EXIST)
        if mode.check_mode:
            outcome.changed, outcome.msg = True, "It does not exist yet. A real run would wait for it and patch it."
            return None
        self._missing_since = self._missing_since or time.monotonic()
        return mode.wait.until_found(lambda: target.read(self._client), "It", self._missing_since)

    def _wait(self, target: Target, outcome: Outcome) -> None:
        try:
            outcome.last, warning = self._mode.wait.until_ready(self._client, target, outcome.last)
            outcome.warnings += [warning] if warning else []
        except PatchworkError as error:
            if self._mode.rollback and (outcome.before or outcome.after):
                error.msg += f" {self._roll_back(target, outcome)}"
            raise

    def _roll_back(self, target: Target, outcome: Outcome) -> str:
        target = replace(target, patch=Patch(target.patch.name, {}, force=True))
        back, before, patched = Outcome(target), outcome.before, outcome.after
        try:
            undoer = Executor(self._client, replace(self._mode, state="absent"), self._enforcement)
            undoer._converge(target, target.read(self._client), lambda planner: planner.roll_back(before), back)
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
    """What only this patch writes."""
    entries = [entry for entry in ownership.entries(obj) if entry.get("manager") == patch.manager]
    texts = [get(obj, record.record_path(patch.name)), annotations_of(obj).get(note.key(patch.name))]
    return texts, entries, obj["metadata"].get("deletionTimestamp")
