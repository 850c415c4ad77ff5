"""A set's patches, checked against the cluster's kinds before the first write."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from .._errors import ApiError, NotServed, PatchworkError, Unreachable
from .._patch.ordinary.targets import read_all
from . import selectors
from .documents import Origin, SetDocument
from .places import Place
from .steps import Runner, Step


@dataclass
class Member:
    """One patch of the set, with a step for each of its documents."""

    name: str
    origin: Origin
    reason: str | None
    steps: list[Step]
    wanted: list[Place]  # where it is to be
    ended: list[Place]  # where its documents undo or release it

    @property
    def failed(self) -> bool:
        return any(step.failed for step in self.steps)

    @property
    def ends_everywhere(self) -> bool:
        return any(step.request.everywhere for step in self.steps)

    @property
    def reached(self) -> set[Place]:
        """Its objects, once it has run."""
        return {place for step in self.steps for place in step.reached}


def member_of(name: str, documents: Sequence[SetDocument], runner: Runner, prunes: bool) -> Member:
    member = Member(name, documents[0].origin, documents[0].params["reason"], [], [], [])
    for document in documents:
        try:
            step = runner.prepare(document.params)
            member.steps.append(step)
            if prunes and not step.request.mode.ends_patch:
                for targets in step.request.target_sets:
                    selectors.refuse_self_defeating(targets)
        except (ApiError, Unreachable):
            raise  # The document is not at fault.
        except NotServed as error:
            raise NotServed(document.origin.error(error.msg, "kind").msg) from None
        except PatchworkError as error:
            raise document.origin.error(error.msg) from None
        (member.ended if step.request.mode.ends_patch else member.wanted).extend(_places(step))
    if len(documents) > 1:
        _refuse_shared_objects(member, documents, runner)
    return member


def _places(step: Step) -> list[Place]:
    mode = step.request.mode
    return [
        replace(place, enforced=mode.enforce, optional=mode.if_missing == "skip", removes_only=not targets.patch.body)
        for place, targets in zip(step.places, step.request.target_sets)
    ]


def _refuse_shared_objects(member: Member, documents: Sequence[SetDocument], runner: Runner) -> None:
    if member.ends_everywhere:
        raise member.origin.error(f"The patch {member.name} ends everywhere, so it can have no other document.")
    seen: dict[Place, Origin] = {}
    for step, document in zip(member.steps, documents):
        for target in read_all(runner.client, step.request.target_sets)[0]:
            place = Place.of_target(target, step.subresource)
            if place in seen:
                raise document.origin.error(
                    f"This and {seen[place].at()} both put the patch {member.name} on {place}, and each would undo "
                    "the other. Join them into one, or give each its own patch_name."
                )
            seen[place] = document.origin
