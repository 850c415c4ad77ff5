"""Run k8s_ssa_patch's own code for one document, or for one undo, and keep what it did."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, field, replace

from .._errors import PatchworkError
from .._kube.client import Client
from .._patch.ordinary.execute import Outcome
from .._patch.ordinary.outage import Outage
from .._patch.verbs.perform import Performed, perform
from .._patch.verbs.request import Request
from .._tasks.base import Params, Result, Run
from .._tasks.patch_options import request_of
from .._tasks.patch_result import result_of
from .client import RememberingClient
from .places import Place


@dataclass
class Step:
    """`run` is the step's own, so that its warnings can name its patch."""

    request: Request
    run: Run
    performed: Performed = field(default_factory=lambda: Performed([]))
    error: str | None = None  # why it came to no target
    changed_before_error: bool = False  # a policy
    not_previewed: str | None = None  # why check mode cannot say what it would do

    @property
    def outcomes(self) -> list[Outcome]:
        return self.performed.outcomes

    @property
    def subresource(self) -> str | None:
        return "status" if self.request.mode.status else None

    @property
    def failed(self) -> bool:
        return bool(self.error or self.performed.unread or any(outcome.failed for outcome in self.outcomes))

    @property
    def changed(self) -> bool:
        has_changed_policy = self.changed_before_error or bool(self.performed.policies)
        return has_changed_policy or bool(self.not_previewed) or any(outcome.changed for outcome in self.outcomes)

    @property
    def places(self) -> list[Place]:
        return [Place.of(each.resource, each.selection, self.subresource) for each in self.request.target_sets]

    @property
    def reached(self) -> set[Place]:
        return set(map(self.place_of, self.outcomes))

    def place_of(self, outcome: Outcome) -> Place:
        return Place.of_target(outcome.target, self.subresource)

    def result(self) -> Result:
        """As k8s_ssa_patch would return it."""
        if msg := self.error or self.not_previewed:
            return {"changed": self.changed, "failed": self.failed, "msg": msg, "objects": [], "policies": []}
        return result_of(replace(self.request, return_object=False), self.performed, self.run)


class Runner:
    """After a failure it asks whether the server still answers, so that a dead one is not waited for at each patch."""

    def __init__(self, client: Client, run: Run) -> None:
        self.client, self._run, self.outage = RememberingClient(client), run, Outage()

    def prepare(self, params: Params) -> Step:
        run = replace(self._run, warnings=[])
        return Step(request_of(params, self.client, run), run)

    def perform(self, step: Step) -> Step:
        try:
            self.outage.check()
            step.performed, step.error = perform(step.request, self.client, step.run.warn), None
        except PatchworkError as error:
            step.error, step.changed_before_error = error.msg, bool(error.result.get("changed"))
        if step.failed:
            self.notice_outage()
        return step

    def repeat(self, step: Step) -> None:
        """What the first try has changed stays in its result."""
        changed = {step.place_of(outcome): outcome for outcome in step.outcomes if outcome.changed}
        policies = step.performed.policies
        self.perform(step)
        outcomes = [changed.get(step.place_of(outcome), outcome) for outcome in step.outcomes]
        step.performed = replace(step.performed, outcomes=outcomes, policies={**step.performed.policies, **policies})

    def notice_outage(self) -> None:
        with contextlib.suppress(PatchworkError):
            self.outage.probe(self.client.ping)
