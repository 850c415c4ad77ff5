"""Store and remove a task's policies, before it comes to its objects and after."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator

from ..._errors import PatchworkError
from ..._fields.values import Object
from ..model.selection import Selection
from ..ordinary.execute import DOES_NOT_EXIST, Executor, Outcome
from ..ordinary.targets import Known, Target, TargetSet, key, list_selected
from ..ordinary.wait import Waiter
from ..plan.conflicts import Conflicted
from ..policy import note
from ..policy.rules import NotEnforceable
from ..spec import PatchSpec
from . import policies
from .enforcement import Enforcement
from .prepare import Prepared, Preparer, RehearsalFailed, scope_of
from .probe import NoEffect

Found = tuple[list[Target], Known]


def begin(enforcement: Enforcement, spec: PatchSpec, found: Found, warn: Callable[[str], None]) -> list[Outcome]:
    """Prepare the policies. If any target cannot be enforced, write nothing, and return each one's outcome."""
    (targets, known), target_sets = found, enforcement.target_sets
    errors: dict[str, PatchworkError] = {}
    enforcement.policies.require_api()
    preparers = [Preparer(enforcement.context, enforcement.policies, each) for each in target_sets]
    for each, preparer in zip(target_sets, preparers):
        own = [target for target in targets if target.patch is each.patch and target.resource == each.resource]
        for target in own:
            try:
                known[key(target)] = _existing(enforcement, target, known, spec)
            except PatchworkError as error:
                errors[key(target)] = error
        objects = {key(target): obj for target in own if (obj := known.get(key(target)))}
        is_still_to_come = not objects and spec.if_missing == "wait"
        if is_still_to_come or any(key(target) in errors for target in own):
            continue
        try:
            enforcement.add(preparer.prepare(objects, warn), own)
        except RehearsalFailed as failure:
            errors.update(failure.errors)
    if errors:
        return [_not_patched(target, errors.get(key(target)), known.get(key(target))) for target in targets]
    # With a wait, each is stored only when its turn comes. Otherwise they all take effect in the same second.
    for prepared in () if spec.wait.for_readiness and not enforcement.check_mode else enforcement.prepared:
        enforcement.policies.store(prepared.policy)
    return []


def follow_restored_policies(enforcement: Enforcement, executor: Executor, outcomes: list[Outcome]) -> None:
    """Roll back the other targets of a policy that one failed target has put back, since it is for all of them."""
    for outcome in outcomes:
        prepared = enforcement.prepared_for(outcome.target)
        if outcome.failed and not (prepared and prepared.refusal):
            continue
        try:
            before = enforcement.state_to_restore(outcome.target, outcome.before)
        except PatchworkError as error:
            outcome.failed, outcome.msg = True, f"The rollback failed: {error.msg}"
            continue
        if before:
            outcome.changed, outcome.before = True, before
            cause = outcome.msg if outcome.failed else "It shares its policy with a target that failed."
            outcome.msg = f"{cause} {executor.roll_back(outcome.target, outcome)}"


def finish(enforcement: Enforcement, outcomes: list[Outcome], spec: PatchSpec) -> None:
    """Store or remove the policies that have no target."""
    if spec.subresource or any(outcome.failed for outcome in outcomes):
        return
    if not spec.enforce and not any(outcome.last for outcome in outcomes):
        remove_policies(enforcement, is_expected=False)
    for prepared in enforcement.prepared:
        enforcement.policies.store(prepared.policy)
        if not prepared.objects:
            enforcement.policies.await_refresh()
            _try_without_object(enforcement, prepared)


def _try_without_object(enforcement: Enforcement, prepared: Prepared) -> None:
    """Take a policy back if no new object can be made with it."""
    if prepared.creation and not enforcement.check_mode:
        try:
            prepared.creation.prove(enforcement.probe, prepared.policy.source.header)
        except (NotEnforceable, NoEffect):
            enforcement.policies.restore(prepared.policy.name)
            enforcement.policies.await_refresh()
            raise


def end_policies(enforcement: Enforcement, spec: PatchSpec, find: Callable[[], Found]) -> Found:
    """Remove them, and then find the objects. Until a policy stops acting, it can patch new ones."""
    remove_policies(enforcement, is_expected=spec.enforce)
    targets, known = find()
    if wait_until_policies_inactive(
        enforcement, ((target, obj) for target in targets if (obj := known.get(key(target))))
    ):
        targets, known = find()
    has_notes = any(obj and note.is_on(obj, target.patch.name) for target in targets if (obj := known.get(key(target))))
    if not (spec.enforce or enforcement.policies.changes or has_notes):
        return targets, known
    strays = {key(stray): stray for each in enforcement.target_sets for stray in _strays(enforcement, each)}
    # They go first, because after a kill only the notes on the others show that there was a policy.
    return [*(stray for name, stray in strays.items() if name not in known), *targets], known


def remove_policies(enforcement: Enforcement, is_expected: bool, everywhere: bool = False) -> None:
    """Remove the task's policies. A user who may not list them can still undo an ordinary patch."""
    if is_expected or enforcement.policies.may_be_listed():
        enforcement.remove_all(everywhere)


def wait_until_policies_inactive(enforcement: Enforcement, objects: Iterable[tuple[Target, Object]]) -> bool:
    """See each removed policy inactive, on an object that has its note."""
    removed, waited = enforcement.policies.changes, False
    for target, obj in objects if removed else ():
        if (policy := note.policy_of(obj, target.patch.name)) in removed:
            waited |= enforcement.await_inactive(target, obj, policy)
    return waited


@contextlib.contextmanager
def reporting_changes(enforcement: Enforcement) -> Iterator[None]:
    """Let an error say which policies were changed before it."""
    try:
        yield
    except PatchworkError as error:
        if changes := enforcement.policies.changes:
            error.result.update(changed=True, policies=policies.listed(changes))
            error.msg += " A policy was changed before that, so run the task again."
        raise


def _existing(enforcement: Enforcement, target: Target, known: Known, spec: PatchSpec) -> Object | None:
    client = enforcement.context.client
    obj = known[key(target)] if key(target) in known else target.read(client)
    if obj or spec.if_missing == "skip" or (spec.if_missing == "wait" and enforcement.check_mode):
        return obj
    if spec.if_missing == "wait":
        return Waiter(spec.wait, enforcement.context.progress).until_found(
            lambda: target.read(client), "It", enforcement.started_at
        )
    if spec.if_missing == "create":
        raise NotEnforceable("a patch that creates its object, which has no other owner", "Create the object first")
    raise PatchworkError(DOES_NOT_EXIST)


def _not_patched(target: Target, error: PatchworkError | None, obj: Object | None) -> Outcome:
    if not error:
        return Outcome(target, msg="Not touched, because another target failed, and a policy acts on all of them.")
    conflicts = error.conflicts if isinstance(error, Conflicted) else []
    return Outcome(target, failed=True, msg=error.msg, last=obj, conflicts=conflicts)


def _strays(enforcement: Enforcement, targets: TargetSet) -> Iterator[Target]:
    """Yield the objects that a policy has patched, even if they have lost the label that it chose them by."""
    name, selection = targets.patch.name, targets.selection
    names = {scope_of(targets).policy_name(name), *enforcement.policies.changes}

    def noted(obj: Object) -> Target | None:
        target = targets.target(obj["metadata"].get("namespace"), obj["metadata"]["name"])
        return target if note.policy_of(obj, name) in names else None

    if selection.has_selector:
        unselected = Selection(namespace=selection.namespace, all_namespaces=selection.all_namespaces)
        yield from list_selected(
            enforcement.context.client, targets.resource, unselected, keep=noted, metadata_only=True
        )
