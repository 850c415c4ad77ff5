"""What a task does about policies before it comes to its objects, and after."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Optional

from ..._errors import PatchworkError
from ..._fields.values import Object
from ..._tasks import report
from ..ordinary.execute import DOES_NOT_EXIST, Mode, Outcome
from ..ordinary.targets import Selection, Target, TargetSet, key
from ..plan.conflicts import Conflicted
from ..policy import note
from ..policy.rules import NotEnforceable
from .enforcement import Enforcement
from .prepare import Preparer, RehearsalFailed, scope_of

Known = dict[str, Optional[Object]]
Found = tuple[list[Target], Known]


def begin(
    enforcement: Enforcement, target_sets: Sequence[TargetSet], found: Found, mode: Mode, warn: Callable[[str], None]
) -> list[Outcome]:
    """Empty if every target can be enforced. Otherwise nothing is written, and this has the outcome of each."""
    targets, known = found
    errors: dict[str, PatchworkError] = {}
    enforcement.policies.require_api()
    preparers = [Preparer(enforcement.cache, enforcement.policies, each) for each in target_sets]
    for each, preparer in zip(target_sets, preparers):
        own = [target for target in targets if target.patch is each.patch]
        for target in own:
            try:
                known[key(target)] = _existing(enforcement, target, known, mode)
            except PatchworkError as error:
                errors[key(target)] = error
        objects = {key(target): obj for target in own if (obj := known.get(key(target)))}
        is_still_to_come = not objects and mode.if_missing == "wait"
        if is_still_to_come or any(key(target) in errors for target in own):
            continue
        try:
            enforcement.add(preparer.prepare(objects, warn), own)
        except RehearsalFailed as failure:
            errors.update(failure.errors)
    if errors:
        return [_not_patched(target, errors.get(key(target))) for target in targets]
    # With a wait, each is stored only when its turn comes. Otherwise they all take effect in the same second.
    for prepared in () if mode.waits else enforcement.prepared:
        enforcement.policies.store(prepared.policy)
    return []


def finish(enforcement: Enforcement, outcomes: list[Outcome], mode: Mode) -> None:
    """For the policies that no object has led to."""
    if mode.ends_patch or mode.status or any(outcome.failed for outcome in outcomes):
        return
    if not mode.enforce and not any(outcome.last for outcome in outcomes):
        remove_policies(enforcement, is_expected=False)
    for prepared in enforcement.prepared:
        if not prepared.objects:
            enforcement.policies.store(prepared.policy)
            enforcement.policies.await_refresh()


def end_policies(
    enforcement: Enforcement, target_sets: Sequence[TargetSet], mode: Mode, find: Callable[[], Found]
) -> Found:
    """Remove them, and then find the objects. Until a policy stops acting, it can patch new ones."""
    remove_policies(enforcement, is_expected=mode.enforce)
    targets, known = find()
    if wait_until_policies_inactive(
        enforcement, ((target, obj) for target in targets if (obj := known.get(key(target))))
    ):
        targets, known = find()
    has_notes = any(obj and note.is_on(obj, target.patch.name) for target in targets if (obj := known.get(key(target))))
    if not (mode.enforce or enforcement.policies.changes or has_notes):
        return targets, known
    strays = {key(stray): stray for each in target_sets for stray in _strays(enforcement, each)}
    # They go first, because after a kill only the notes on the others show that there was a policy.
    return [*(stray for name, stray in strays.items() if name not in known), *targets], known


def remove_policies(enforcement: Enforcement, is_expected: bool, everywhere: bool = False) -> None:
    """A user who may not see policies can still undo an ordinary patch. A target that has a note then fails."""
    if is_expected or enforcement.policies.may_be_listed():
        enforcement.remove_all(everywhere)


def wait_until_policies_inactive(enforcement: Enforcement, objects: Iterable[tuple[Target, Object]]) -> bool:
    """See each removed policy inactive, on an object that has its note."""
    removed, waited = enforcement.policies.changes, False
    for target, obj in objects if removed else ():
        if (policy := note.policy_of(obj, target.patch.name)) in removed:
            waited |= enforcement.await_inactive(target, obj, policy)
    return waited


def with_changes(error: PatchworkError, enforcement: Enforcement) -> PatchworkError:
    if changes := enforcement.policies.changes:
        error.result.update(changed=True, policies=report.policy_changes(changes))
        error.msg += " A policy was changed before that, so run the task again."
    return error


def _existing(enforcement: Enforcement, target: Target, known: Known, mode: Mode) -> Object | None:
    client = enforcement.cache.client
    obj = known[key(target)] if key(target) in known else target.read(client)
    if obj or mode.if_missing == "skip" or (mode.if_missing == "wait" and mode.check_mode):
        return obj
    if mode.if_missing == "wait":
        return mode.wait.until_found(lambda: target.read(client), "It", enforcement.started_at)
    if mode.if_missing == "create":
        raise NotEnforceable("a patch that creates its object, which has no other owner", "Create the object first")
    raise PatchworkError(DOES_NOT_EXIST)


def _not_patched(target: Target, error: PatchworkError | None) -> Outcome:
    if not error:
        return Outcome(target, msg="Not touched, because another target failed, and a policy acts on all of them.")
    conflicts = error.conflicts if isinstance(error, Conflicted) else []
    return Outcome(target, failed=True, msg=error.msg, conflicts=conflicts)


def _strays(enforcement: Enforcement, targets: TargetSet) -> Iterator[Target]:
    """With the objects that a policy has patched, and that have since lost the label or field that it chose them by."""
    name, selection = targets.patch.name, targets.selection
    policies = {scope_of(targets).policy_name(name), *enforcement.policies.changes}

    def noted(obj: Object) -> Target | None:
        target = targets.target(obj["metadata"].get("namespace"), obj["metadata"]["name"])
        return target if note.policy_of(obj, name) in policies else None

    if selection.labels or selection.fields:
        unselected = Selection(namespace=selection.namespace, all_namespaces=selection.all_namespaces)
        yield from unselected.list(enforcement.cache.client, targets.resource, keep=noted, metadata_only=True)
