"""Keep track of the policies that one task stores, removes or puts back for its targets."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..._errors import PatchworkError
from ..._fields.selectors import NAME, NAMESPACE
from ..._fields.values import Object
from ..ordinary.context import PatchContext
from ..ordinary.targets import Target, TargetSet, key
from ..policy.note import Header
from ..policy.scope import Scope
from .policies import Policies
from .prepare import Prepared, scope_of
from .probe import PATIENCE_SECONDS, Probe, has_header


class Enforcement:
    """An enforcement may remove the policies that reach no further than its `target_sets`.

    It sends no request until it is asked about a policy.
    """

    def __init__(self, context: PatchContext, patch_name: str, target_sets: Sequence[TargetSet]) -> None:
        self.context, self.check_mode, self.probe = context, context.check_mode, Probe(context.client)
        self.policies = Policies(context.client, patch_name, context.check_mode)
        self.target_sets, self.started_at = target_sets, time.monotonic()
        self.target_keys: set[str] = set()
        self.prepared: list[Prepared] = []
        self._by_target: dict[str, Prepared] = {}
        self._seen_inactive: set[str] = set()
        self._restored: set[str] = set()

    def add(self, prepared: Prepared, targets: Iterable[Target]) -> None:
        self.prepared.append(prepared)
        self._by_target.update(dict.fromkeys(map(key, targets), prepared))

    def prepared_for(self, target: Target) -> Prepared | None:
        return self._by_target.get(key(target))

    def remove_all(self, everywhere: bool = False) -> None:
        """Remove the policies that lie within the task's scopes, or with `everywhere` all of the patch's."""
        names = {name for name in self.policies.found if everywhere or self._is_within_task(name)}
        for name in sorted(names):
            self.policies.remove(name)
        self.policies.await_refresh()

    def remove_for(self, target: Target, obj: Object) -> None:
        """Remove the policies that act on one object, which has their note."""
        for name in self._found_for(target, obj):
            scope = self.policies.scope(name)
            if not (
                name in self.policies.changes or self._is_within_task(name) or self._has_only_targets(scope, target)
            ):
                raise PatchworkError(
                    f"The patch is enforced on {scope}, so it cannot end on only some of them. Choose the targets "
                    "as the task that enforced it did, or set everywhere: true with state: absent or released."
                )
            self.policies.remove(name)

    def await_inactive(self, target: Target, obj: Object, policy_name: str) -> bool:
        """Wait until a removed policy no longer acts on the object, and say whether that took any time."""
        if self.check_mode or policy_name in self._seen_inactive:
            return False
        self.policies.await_refresh()
        was_in_force = self.probe.is_in_force(target, obj)
        if was_in_force:
            self.probe.until(
                lambda: not self.probe.is_in_force(target, obj),
                lambda: (
                    f"The policy {policy_name} still acts {PATIENCE_SECONDS} s after its removal. Check whether "
                    "something has made it again, and run the task once more."
                ),
            )
        self._seen_inactive.add(policy_name)
        return was_in_force

    def restore_for(self, target: Target, obj: Object) -> Header | None:
        """Put the object's policies back as they were before the task. It gives the header of one that is in force."""
        names = self._found_for(target, obj)
        prepared = self.prepared_for(target)
        for name in {*names, *([prepared.policy.name] if prepared else [])}:
            if name in self.policies.changes:
                self._restored.add(name)
                self._seen_inactive.discard(name)
                self.policies.restore(name)
        source = next((self.policies.source(name) for name in names if self.policies.is_bound(name)), None)
        return source.header if source else None

    def state_to_restore(self, target: Target, before: Object | None) -> Object | None:
        """Return the target as it was before the task, if it must follow a policy that was put back."""
        prepared = self.prepared_for(target)
        if not self._restored:
            return None
        if not prepared:
            return before if before and self._restored & set(self._found_for(target, before)) else None
        if prepared.policy.name not in self._restored:
            return None
        # The policy may have acted on a write of the owner's before the task came to this object.
        now = target.read(self.context.client)
        is_patched = now and has_header(now, target.patch.name, prepared.policy.source.header)
        return (before or prepared.objects.get(key(target))) if is_patched else None

    def _is_within_task(self, name: str) -> bool:
        return any(scope_of(each).contains(self.policies.scope(name)) for each in self.target_sets)

    def _has_only_targets(self, scope: Scope, target: Target) -> bool:
        """Say whether the task names each object that the policy acts on now."""
        if scope.only(NAME) and (scope.only(NAMESPACE) or not target.resource.namespaced):
            return True

        def is_left_out(obj: Object) -> bool | None:
            other = replace(target, namespace=obj["metadata"].get("namespace"), name=obj["metadata"]["name"])
            return (scope.matches(obj) and key(other) not in self.target_keys) or None

        return not self.context.client.list(target.resource, scope.only(NAMESPACE), keep=is_left_out)

    def _found_for(self, target: Target, obj: Object) -> list[str]:
        scopes = {name: self.policies.scope(name) for name in self.policies.found}
        group, plural = target.resource.group, target.resource.plural
        return [name for name, scope in scopes.items() if scope.is_of(group, plural) and scope.matches(obj)]
