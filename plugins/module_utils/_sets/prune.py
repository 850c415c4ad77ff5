"""Find a patch where the set no longer wants it, and undo it there with the patcher's own undo."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from .._errors import PatchworkError
from .._fields.values import Object
from .._patch import status
from .._patch.enforced.policies import Policies
from .._patch.model.intent import Patch
from .._patch.model.selection import Selection
from .._patch.spec import PatchSpec, TargetSpec
from . import rollouts, succession
from .finder import Finder
from .members import Member
from .places import Place
from .steps import Runner, SetStep


@dataclass
class Leftovers:
    """Leftovers are what one patch has where the set no longer wants it."""

    name: str
    candidates: list[Place] = field(default_factory=list)  # objects that had its name before any patch was written
    strays: dict[Place, Object] = field(default_factory=dict)  # those that have it, and are no longer its targets
    policies: list[Place] = field(default_factory=list)  # enforced places that the set has left
    successors: dict[Place, str] = field(default_factory=dict)  # These take it over on an object.
    steps: list[SetStep] = field(default_factory=list)
    error: str | None = None
    kept_because: str | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return bool(self.error) or any(step.failed for step in self.steps)

    @property
    def has_changed(self) -> bool:
        return any(step.changed for step in self.steps)

    @property
    def remains(self) -> bool:
        return self.failed or bool(self.kept_because)


class Pruner:
    """A read that fails ends the pruning of that patch, which then stays in the inventory."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._finder = runner, Finder(runner.client)

    def survey(self, name: str, places: Sequence[Place], spared: Sequence[Place]) -> Leftovers:
        """Find the candidates. This comes before any write, so that what a policy patches later is no stray."""
        found = Leftovers(
            name, policies=[each for each in places if each.left and each.enforced and each not in spared]
        )
        # A named object that is still a target cannot stray.
        searched = [each for each in places if each.left or each.has_selector or each.is_restarted]
        try:
            self._runner.outage.check()
            gone = {each.kind for each in places if each.left and not self._finder.resource(each)}
            found.notes = [f"The server no longer has the kind {kind}." for kind in sorted(gone)]
            seen = self._finder.objects_in([each.reach for each in searched])
        except PatchworkError as error:
            self._give_up(found, error)
            return found
        found.candidates = [each.place for each in seen if name in each.patch_names]
        return found

    def confirm(self, found: Leftovers, targets: Collection[Place], taken_over: Sequence[Place]) -> None:
        """Read each candidate, as metadata does not tell a patch from a copy of another object's record."""
        undone = {place for step in found.steps for place in step.reached}
        try:
            for place in found.candidates:
                if not (place in targets or place in undone or any(map(place.may_overlap, taken_over))):
                    self._runner.outage.check()
                    if (obj := self._finder.read(place)) and status.is_on(obj, found.name, place.subresource):
                        found.strays[place] = obj
        except PatchworkError as error:
            found.strays.clear()
            self._give_up(found, error)

    def end_policies(self, found: Leftovers, wanted: Sequence[Place]) -> None:
        """End the policies by the targets that they were made for, which also works where no object is left.

        Where a patch that is `wanted` may take the objects over, they keep their values until that has run.
        """
        for place in found.policies:
            if resource := self._finder.resource(place):
                target = TargetSpec(
                    resource.kind, resource.api_version, place.selection(resource), Patch(found.name, {})
                )
                lifts = any(map(place.may_overlap, wanted))
                self._undo(found, PatchSpec(found.name, (target,), "absent", enforce=True), lifts)
            else:
                self._undo(found, PatchSpec(found.name, (), "absent", enforce=True, everywhere=True))

    def find_successors(self, found: Leftovers, members: Collection[Member], taken_over: Sequence[Place]) -> None:
        wanted = [place for member in members if member.name != found.name for place in member.wanted]
        try:
            if any(step.lifts and step.changed for step in found.steps):  # The policy may have patched more meanwhile.
                seen = Finder(self._runner.client).objects_in([place.reach for place in found.policies])
                patched = [each.place for each in seen if found.name in each.patch_names]
                found.candidates = list(dict.fromkeys([*found.candidates, *patched]))
            for place in found.candidates:
                if any(map(place.may_overlap, wanted)) and not any(map(place.may_overlap, taken_over)):
                    obj = self._finder.read(place)
                    if obj and (successor := succession.pass_on(found.name, place, obj, members)):
                        found.successors[place] = successor
        except PatchworkError as error:
            self._give_up(found, error)

    def has_object(self, place: Place) -> bool:
        return bool(self._finder.objects_in([place]))

    def undo_strays(self, leftovers: Sequence[Leftovers]) -> None:
        """Undo each patch on its strays. The status goes first, as an undo can delete its object."""
        steps = []
        for found, subresource in itertools.product(leftovers, ("status", None)):
            if objects := [obj for place, obj in found.strays.items() if place.subresource == subresource]:
                targets = tuple(_target_of(obj, found.name) for obj in objects)
                steps += self._add_step(found, PatchSpec(found.name, targets, "absent", subresource=subresource))
        rollouts.write_ahead(self._runner, steps)
        for step in steps:
            self._runner.perform(step)

    def may_have_policy(self, name: str) -> bool:
        try:
            return bool(Policies(self._runner.client, name, check_mode=True).found)
        except PatchworkError:
            return True

    def _undo(self, found: Leftovers, spec: PatchSpec, lifts: bool = False) -> None:
        for step in self._add_step(found, spec):
            step.lifts = lifts
            self._runner.perform(step)

    def _add_step(self, found: Leftovers, spec: PatchSpec) -> list[SetStep]:
        """Return the new step of the leftovers, or none if its kinds cannot be looked up."""
        try:
            found.steps.append(self._runner.prepare(spec))
        except PatchworkError as error:
            self._give_up(found, error)
            return []
        return found.steps[-1:]

    def _give_up(self, found: Leftovers, error: PatchworkError) -> None:
        found.error = f"It was not pruned, because its objects could not be read. {error.msg}"
        self._runner.notice_outage()


def _target_of(obj: Object, patch_name: str) -> TargetSpec:
    selection = Selection(obj["metadata"]["name"], obj["metadata"].get("namespace"))
    return TargetSpec(obj["kind"], obj["apiVersion"], selection, Patch(patch_name, {}))
