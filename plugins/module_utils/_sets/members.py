"""Check a set's patches against the cluster's kinds, before the first write."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from .._errors import ApiError, NotServed, PatchworkError, Unreachable
from .._patch.model.terms import Terms
from .._patch.ordinary.targets import read_all
from .documents import Origin, SetDocument
from .places import Place
from .steps import Runner, SetStep


@dataclass
class Member:
    """A member is one patch of the set, with a step for each of its documents."""

    name: str
    origin: Origin
    terms: Terms
    steps: list[SetStep]
    wanted: list[Place]  # where it is to be
    ended: list[Place]  # where its documents undo or release it

    @property
    def failed(self) -> bool:
        return any(step.failed for step in self.steps)

    @property
    def ends_everywhere(self) -> bool:
        return any(step.spec.everywhere for step in self.steps)

    @property
    def reached(self) -> set[Place]:
        """Return the patch's objects, once it has run."""
        return {place for step in self.steps for place in step.reached}


def member_of(name: str, documents: Sequence[SetDocument], runner: Runner) -> Member:
    member = Member(name, documents[0].origin, documents[0].spec.terms, [], [], [])
    for document in documents:
        try:
            step = runner.prepare(document.spec)
            member.steps.append(step)
        except (ApiError, Unreachable):
            raise  # The document is not at fault.
        except NotServed as error:
            raise NotServed(document.origin.error(error.msg, "kind").msg) from None
        except PatchworkError as error:
            raise document.origin.error(error.msg) from None
        (member.ended if step.spec.ends_patch else member.wanted).extend(_places(step))
    if len(documents) > 1:
        _refuse_shared_objects(member, documents, runner)
    return member


def _places(step: SetStep) -> list[Place]:
    spec, places = step.spec, []
    for place, patch in zip(step.places, (each.patch for each in step.target_sets)):
        place = replace(
            place, enforced=spec.enforce, optional=spec.if_missing == "skip", only_while=patch.terms.only_while
        )
        places.append(
            replace(place, images=patch.images)
            if patch.has_only_images
            else replace(place, removes_only=not patch.body)
        )
    restarted = (
        Place("apps", workload.kind, place.namespace, workload.name, optional=place.optional, is_restarted=True)
        for place in places
        for workload in spec.terms.restart
    )
    return [*places, *dict.fromkeys(restarted)]


def _refuse_shared_objects(member: Member, documents: Sequence[SetDocument], runner: Runner) -> None:
    if member.ends_everywhere:
        raise member.origin.error(f"The patch {member.name} ends everywhere, so it can have no other document.")
    seen: dict[Place, Origin] = {}
    for step, document in zip(member.steps, documents):
        for target in read_all(runner.client, step.target_sets)[0]:
            place = Place.of_target(target, step.spec.subresource)
            if place in seen:
                raise document.origin.error(
                    f"This and {seen[place].at()} both put the patch {member.name} on {place}, and each would undo "
                    "the other. Join them into one, or give each its own patch_name."
                )
            seen[place] = document.origin
