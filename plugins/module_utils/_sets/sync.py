"""Bring a cluster to a set: announce in the inventory, patch, prune, and only then let the inventory forget.

Patching comes before pruning, so that a value which passes from one patch to another is never absent in between.
"""

from __future__ import annotations

from collections.abc import Sequence

from .._errors import PatchworkError
from .._fields.ownership import MANAGER_PREFIX
from .._patch.ordinary.context import Warn
from .._patch.ordinary.execute import Outcome
from .._patch.policy import note
from .._patch.verbs.change_set import ChangeSet
from . import claims, rollouts
from .contradictions import refuse_contradictions
from .inventory import Inventory, Listing
from .members import Member
from .places import Place, unmatched
from .prune import Leftovers, Pruner
from .steps import Runner, SetStep
from .store import Store


class Sync:
    """A sync is one run of a set. `members` and `leftovers` then hold what happened, also after a failure."""

    def __init__(self, runner: Runner, store: Store, warn: Warn, prunes: bool) -> None:
        self._runner, self._store, self._warn, self._prunes = runner, store, warn, prunes
        self._pruner = Pruner(runner)
        self._others: list[Inventory] = []
        self.listed: Listing = {}  # before this run
        self.members: dict[str, Member] = {}
        self.leftovers: dict[str, Leftovers] = {}

    def apply(self, members: Sequence[Member]) -> None:
        unreadable = self._read()
        names = [member.name for member in members]
        claims.refuse_claimed(names, self._others)
        refuse_contradictions(members, self._runner.patcher)
        if self._prunes:
            claims.refuse_one_file_of_folder(members[0].origin, set(self.listed).difference(names))
        is_claiming = any(member.wanted and member.name not in self.listed for member in members)
        if unreadable and is_claiming:
            raise PatchworkError(f"A new patch could belong to another set. {unreadable[0]}")
        announced = claims.announced(self.listed, {member.name: member.wanted for member in members if member.wanted})
        self._store.write(announced)
        if is_claiming and not self._runner.check_mode:
            # Of two sets that claim a patch at the same moment, at least one sees the other now.
            claims.refuse_claimed(names, self._store.others()[0])
        self.members = dict(zip(names, members))
        self._converge(announced)

    def undo(self, members: Sequence[Member]) -> None:
        """Undo all that the inventory lists, and what the documents name, in case the inventory is lost."""
        self._read()
        named = {member.name: member.wanted for member in members if not claims.taken_over(member.name, self._others)}
        announced = claims.announced(claims.united(self.listed, named), {})
        self._store.write(announced, only_with_lock=not self._store.exists)
        self._converge(announced)

    def _read(self) -> list[str]:
        own = self._store.read()
        self._others, unreadable = self._store.others()
        claims.refuse_second_inventory(own, self._others)
        self.listed = own.patches
        for problem in unreadable:
            self._warn(problem)
        return unreadable

    def _converge(self, announced: Listing) -> None:
        self.leftovers = {name: self._survey(name, places) for name, places in announced.items()}
        wanted = [place for member in self.members.values() for place in member.wanted]
        for found in self.leftovers.values():
            if self._prunes and not found.error and not self._has_lost_its_targets(found, announced[found.name]):
                # A policy holds its fields against every other patch, so it goes before its successor comes.
                self._pruner.end_policies(found, wanted)
                if any(place.left for place in announced[found.name]):
                    self._pruner.find_successors(
                        found, self.members.values(), claims.taken_over(found.name, self._others)
                    )
        steps = [step for member in self.members.values() for step in member.steps if not step.error]
        for batch in rollouts.batches(steps):
            rollouts.write_ahead(self._runner, batch)
            for step in batch:
                if self._runner.perform(step).failed and self._runner.check_mode:
                    self._excuse_for_policies(step)
        for found in self.leftovers.values():
            self._confirm(found)
        postponed = [step for member in self.members.values() for step in member.steps if self._is_postponed(step)]
        self._pruner.undo_strays([each for each in reversed(self.leftovers.values()) if self._may_go(each, postponed)])
        for step in postponed:
            self._resume(step)
        self._rewrite_uncovered_images()
        for step in steps:
            self._runner.show_as_left(step)
        self._settle(announced)

    def _rewrite_uncovered_images(self) -> None:
        """Run each patch with `images` again after an undo, which may have brought an owner's image back."""
        steps = [step for member in self.members.values() for step in member.steps]
        ended = (
            step.spec.ends_patch or outcome.is_inactive
            for step in steps
            for outcome in step.outcomes
            if outcome.changed
        )
        if not self._runner.check_mode and (any(ended) or any(found.has_changed for found in self.leftovers.values())):
            for step in steps:
                if not (step.failed or step.spec.enforce) and any(each.patch.images for each in step.target_sets):
                    self._runner.repeat(step)

    def _has_lost_its_targets(self, found: Leftovers, places: Sequence[Place]) -> bool:
        """Fail a patch whose changed selector matches nothing, since a slip in it would prune the patch everywhere."""
        member = self.members.get(found.name)
        if not (member and found.candidates and any(place.left for place in places)):
            return False
        for step in (step for step in member.steps if not step.spec.ends_patch and step.spec.if_missing != "skip"):
            try:
                selectors = [place for place in step.places if place.has_selector]
                if empty := unmatched(selectors, self._pruner.has_object):
                    step.error = (
                        f"Its targets have changed to {empty[0]}, and there is none, so it is not pruned from those "
                        "that it had. Correct the selectors, or accept this with if_missing: skip."
                    )
            except PatchworkError as error:
                step.error = error.msg
        return member.failed

    def _survey(self, name: str, places: Sequence[Place]) -> Leftovers:
        member = self.members.get(name)
        if member and member.ends_everywhere:
            return Leftovers(name)
        return self._pruner.survey(
            name, places, [*claims.taken_over(name, self._others), *(member.ended if member else ())]
        )

    def _excuse_for_policies(self, step: SetStep) -> None:
        """Excuse a step that has failed over policies which a real run would have removed by now."""
        in_the_way = [
            found.name
            for found in self.leftovers.values()
            if found.has_changed and not found.failed
            if any(place.may_overlap(policy) for place in step.places for policy in found.policies)
        ]
        if in_the_way:
            step.changes, step.error, step.not_previewed = ChangeSet(), None, _not_previewed(in_the_way)

    def _confirm(self, found: Leftovers) -> None:
        member = self.members.get(found.name)
        has_all_targets = not member or not any(step.error or step.not_previewed for step in member.steps)
        if has_all_targets:
            passed_on = (place for place, name in found.successors.items() if not self.members[name].failed)
            targets = {*(member.reached if member else ()), *passed_on}
            self._pruner.confirm(found, targets, claims.taken_over(found.name, self._others))

    def _is_postponed(self, step: SetStep) -> bool:
        """Say whether it has failed only over fields of patches that are about to be pruned."""
        failed = [outcome for outcome in step.outcomes if outcome.failed]
        return self._prunes and bool(failed) and all(self._in_the_way(step, outcome) for outcome in failed)

    def _in_the_way(self, step: SetStep, outcome: Outcome) -> list[str]:
        place, leftovers = step.place_of(outcome), self.leftovers.values()
        leaving = {MANAGER_PREFIX + each.name: each.name for each in leftovers if place in each.strays}
        managers = {conflict.manager for conflict in outcome.conflicts}
        # The note of a patch whose policy is gone still holds its fields.
        managers |= {manager for manager, name in leaving.items() if outcome.last and note.is_on(outcome.last, name)}
        return sorted(leaving[manager] for manager in managers) if managers <= set(leaving) else []

    def _may_go(self, found: Leftovers, postponed: Sequence[SetStep]) -> bool:
        """Say whether the leftovers are to be undone, and note in them why if they are not."""
        if not self._prunes and (found.strays or found.policies):
            found.kept_because = "prune is false"
        elif found.strays and (successor := self._failed_successor(found, postponed)):
            found.kept_because = f"the patch {successor} failed"
        return not found.kept_because

    def _failed_successor(self, found: Leftovers, postponed: Sequence[SetStep]) -> str | None:
        """Return a failed patch that may be meant to take this one's place, here or on the same objects."""
        for member in self.members.values():
            has_failed = any(step.failed and not any(step is each for each in postponed) for step in member.steps)
            if has_failed and (
                member.name == found.name or any(any(map(place.may_overlap, member.wanted)) for place in found.strays)
            ):
                return member.name
        return None

    def _resume(self, step: SetStep) -> None:
        if not self._runner.check_mode:
            self._runner.repeat(step)
            return
        for outcome in (outcome for outcome in step.outcomes if outcome.failed):
            names = self._in_the_way(step, outcome)
            if not any(self.leftovers[name].remains for name in names):
                outcome.changed, outcome.failed, outcome.conflicts = True, False, []
                outcome.msg = _not_previewed(names)

    def _settle(self, announced: Listing) -> None:
        remaining = {name: places for name in announced if (places := self._still_listed(name, announced[name]))}
        if not self._runner.check_mode and self._has_patched() and self._store.reassert(announced):
            self._warn("Another run of this set has written its inventory meanwhile. Run the set once more.")
        else:
            self._store.finish(remaining)

    def _has_patched(self) -> bool:
        return any(step.changed for member in self.members.values() for step in member.steps)

    def _still_listed(self, name: str, places: Sequence[Place]) -> list[Place]:
        member = self.members.get(name)
        if self.leftovers[name].remains or (member and member.failed):
            return list(places)
        if not member:
            return []
        current = [place for place in places if not place.left]
        has_stopped_enforcing = sum(place.enforced for place in current) > sum(
            place.enforced for place in member.wanted
        )
        # A run that was killed can have left a policy which no object's note leads to.
        is_policy_left = has_stopped_enforcing and not self._runner.check_mode and self._pruner.may_have_policy(name)
        return current if is_policy_left else list(member.wanted)


def _not_previewed(pruned: Sequence[str]) -> str:
    return f"A real run first prunes {' and '.join(pruned)}, so this change cannot be previewed."
