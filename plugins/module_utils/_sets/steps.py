"""Run one document of a set, or one undo, and keep what it did."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, field, replace

from .._errors import PatchworkError
from .._fields.values import Object
from .._patch.ordinary.execute import Outcome
from .._patch.ordinary.outage import Outage
from .._patch.ordinary.targets import TargetSet, key
from .._patch.patcher import Patcher
from .._patch.spec import PatchSpec
from .._patch.verbs.change_set import ChangeSet
from .places import Place


@dataclass
class SetStep:
    spec: PatchSpec
    target_sets: list[TargetSet] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    changes: ChangeSet = field(default_factory=ChangeSet)
    succeeds: dict[str, str] = field(default_factory=dict)  # This has its earlier name, by the key of a target.
    lifts: bool = False  # It removes only the policies.
    error: str | None = None  # This says why it came to no target.
    changed_before_error: bool = False  # It had changed a policy by then.
    not_previewed: str | None = None  # This says why check mode cannot tell what it would do.
    written_ahead: list[Outcome] = field(default_factory=list)  # A joint write has seen to these targets.

    @property
    def outcomes(self) -> list[Outcome]:
        return self.changes.outcomes

    @property
    def failed(self) -> bool:
        return bool(self.error or self.changes.unread or any(outcome.failed for outcome in self.outcomes))

    @property
    def changed(self) -> bool:
        has_changed_policy = self.changed_before_error or bool(self.changes.policies)
        return has_changed_policy or bool(self.not_previewed) or any(outcome.changed for outcome in self.outcomes)

    @property
    def places(self) -> list[Place]:
        places = (Place.of(each.resource, each.selection, self.spec.subresource) for each in self.target_sets)
        return [replace(place, is_one_of_kinds=self.spec.has_kinds) for place in places]

    @property
    def reached(self) -> set[Place]:
        return set(map(self.place_of, self.outcomes))

    def place_of(self, outcome: Outcome) -> Place:
        return Place.of_target(outcome.target, self.spec.subresource)

    def report_joint_write(self) -> None:
        """Put a joint write's outcomes into the result of the step's own run, which has only read those targets."""
        if not self.written_ahead:
            return
        outcomes = {self.place_of(outcome): outcome for outcome in self.outcomes}
        for ahead in self.written_ahead:
            own = outcomes.get(self.place_of(ahead))
            outcomes[self.place_of(ahead)] = (
                replace(ahead, failed=True, msg=own.msg) if own and own.failed and not ahead.failed else ahead
            )
        self.changes, self.written_ahead = replace(self.changes, outcomes=list(outcomes.values())), []


class Runner:
    """After a failure a runner asks whether the server still answers, so that a dead one costs only one timeout."""

    def __init__(self, patcher: Patcher) -> None:
        self.patcher, self.client, self.check_mode = patcher, patcher.client, patcher.check_mode
        self.outage = Outage()
        self._last_written: dict[Place, Object | None] = {}

    def prepare(self, spec: PatchSpec) -> SetStep:
        step = SetStep(spec)
        step.target_sets = self.patcher.resolve(spec, step.warnings.append)
        return step

    def perform(self, step: SetStep) -> SetStep:
        try:
            self.outage.check()
            verb = self.patcher.lift if step.lifts else self.patcher.run
            spec = replace(step.spec, written_ahead=frozenset(key(each.target) for each in step.written_ahead))
            step.changes, step.error = verb(spec, step.warnings.append), None
        except PatchworkError as error:
            step.error, step.changed_before_error = error.msg, bool(error.result.get("changed"))
        step.report_joint_write()
        self._last_written.update((step.place_of(each), each.last) for each in step.outcomes if each.changed)
        if step.failed:
            self.notice_outage()
        return step

    def repeat(self, step: SetStep) -> None:
        """Run the step again, and keep in its result what the first try has changed."""
        first = step.changes
        changed = {step.place_of(outcome): outcome for outcome in first.outcomes if outcome.changed}
        self.perform(step)
        outcomes = [changed.get(step.place_of(outcome), outcome) for outcome in step.outcomes]
        policies = {**step.changes.policies, **first.policies}
        step.changes = replace(step.changes, outcomes=outcomes, policies=policies, found=first.found)

    def show_as_left(self, step: SetStep) -> None:
        """Let the step's changed targets be seen as the whole run has left them, after any later patch or undo."""
        for outcome in step.outcomes if not self.check_mode else ():
            if outcome.changed:
                outcome.last = self._last_written[step.place_of(outcome)]

    def notice_outage(self) -> None:
        with contextlib.suppress(PatchworkError):
            self.outage.probe(self.client.ping)
