"""Order a set's steps so that a workload which several of them change is written, and so rolls out, only once."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from .._errors import PatchworkError
from .._patch.verbs import joint_write
from .places import Place
from .steps import Runner, SetStep


def batches(steps: Sequence[SetStep]) -> Iterator[list[SetStep]]:
    """Yield the steps in their order, but hold those that share a workload back, to come together.

    They come later and never earlier, since a workload may need what a step between them makes.
    """
    sharing = {id(step) for step in _sharing(steps)}
    held: list[SetStep] = []
    for step in steps:
        if id(step) in sharing:
            held.append(step)
            continue
        if held and _must_follow(step, held):
            yield held
            held = []
        yield [step]
    yield held


def write_ahead(runner: Runner, steps: Sequence[SetStep]) -> None:
    """Store the steps' changes to the workloads that they share. Each step must then be performed as usual."""
    if not (sharing := _sharing(steps)):
        return
    try:
        runner.outage.check()
        stored = runner.patcher.write_jointly([(step.spec, step.target_sets) for step in sharing], runner.outage)
    except PatchworkError:  # Nothing is written, and the step that is at fault will say why.
        runner.notice_outage()
        return
    for step in sharing:
        step.written_ahead = [outcome for spec, outcome in stored if spec is step.spec]


def _sharing(steps: Sequence[SetStep]) -> list[SetStep]:
    """Return the steps that can be written jointly, and may have a workload in common with another such step."""
    joining = [(step, _workloads(step)) for step in steps if joint_write.can_join(step.spec) and not step.succeeds]
    shared = {
        id(step)
        for (one, ours), (other, theirs) in itertools.combinations(joining, 2)
        if one.spec.name != other.spec.name and _overlap(ours, theirs)
        for step in (one, other)
    }
    return [step for step in steps if id(step) in shared]


def _workloads(step: SetStep) -> list[Place]:
    return [place for place, targets in zip(step.places, step.target_sets) if joint_write.rolls_out(targets)]


def _must_follow(step: SetStep, held: Sequence[SetStep]) -> bool:
    """Say whether the step waits for something, or may write to an object of the held steps."""
    spec = step.spec
    if spec.wait.for_readiness or spec.if_missing == "wait" or spec.terms.restart or spec.everywhere:
        return True
    return any(_overlap(step.places, each.places) for each in held)


def _overlap(ours: Sequence[Place], theirs: Sequence[Place]) -> bool:
    return any(itertools.starmap(Place.may_overlap, itertools.product(ours, theirs)))
