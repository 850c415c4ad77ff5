"""The policies that one task stores, removes or puts back, shared by its targets."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..._errors import PatchworkError
from ..._fields.values import Object
from ..._kube.client import Client
from ..ordinary.cache import TaskCache
from ..ordinary.targets import Target, TargetSet, key
from ..policy.note import Header
from ..policy.policy import Source
from ..policy.scope import NAME, NAMESPACE, Scope
from .policies import Policies
from .prepare import Prepared, scope_of
from .probe import PATIENCE_SECONDS, Probe, has_header


class Enforcement:
    """A task without `enforce` has one too, as it may meet an enforced patch. That sends nothing until it does.

    It may remove the policies that reach no further than its `target_sets`.
    """

    def __init__(
        self, client: Client, patch_name: str, check_mode: bool, target_sets: Sequence[TargetSet] = ()
    ) -> None:
        self.cache, self.probe = TaskCache(client), Probe(client)
        self.policies, self.check_mode = Policies(client, patch_name, check_mode), check_mode
        self._target_sets, self.started_at = target_sets, time.monotonic()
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
        """Those within the task's scopes."""
        names = {name for name in self.policies.found if everywhere or self._is_within_task(name)}
        for name in sorted(names):
            self.policies.remove(name)
        self.policies.await_refresh()

    def remove_for(self, target: Target, obj: Object) -> None:
        """Those that act on one object, which has their note."""
        for name in self._found_for(target, obj):
            scope = self._scope_of(name)
            if not (
                name in self.policies.changes or self._is_within_task(name) or self._has_only_targets(scope, target)
            ):
                raise PatchworkError(
                    f"The patch is enforced on {scope}, so it cannot end on only some of them. Choose the targets "
                    "as the task that enforced it did, or set everywhere: true with state: absent or released."
                )
            self.policies.remove(name)

    def await_inactive(self, target: Target, obj: Object, policy_name: str) -> bool:
        """Whether it had to wait."""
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
        """After a policy was put back for another target: how this one was before the task, if it must follow."""
        prepared = self.prepared_for(target)
        if not self._restored:
            return None
        if not prepared:
            return before if before and self._restored & set(self._found_for(target, before)) else None
        if prepared.policy.name not in self._restored:
            return None
        # The policy may have acted on a write of the owner's before the task came to this object.
        now = target.read(self.cache.client)
        is_patched = now and has_header(now, target.patch.name, prepared.policy.source.header)
        return (before or prepared.objects.get(key(target))) if is_patched else None

    def _scope_of(self, name: str) -> Scope:
        return Source.read(next(iter(self.policies.found[name].values()))).scope

    def _is_within_task(self, name: str) -> bool:
        return any(scope_of(each).contains(self._scope_of(name)) for each in self._target_sets)

    def _has_only_targets(self, scope: Scope, target: Target) -> bool:
        """Whether the task names each object that the policy acts on now."""
        if scope.only(NAME) and (scope.only(NAMESPACE) or not target.resource.namespaced):
            return True

        def is_left_out(obj: Object) -> bool | None:
            other = replace(target, namespace=obj["metadata"].get("namespace"), name=obj["metadata"]["name"])
            return (scope.matches(obj) and key(other) not in self.target_keys) or None

        return not self.cache.client.list(target.resource, scope.only(NAMESPACE), keep=is_left_out)

    def _found_for(self, target: Target, obj: Object) -> list[str]:
        scopes = {name: self._scope_of(name) for name in self.policies.found}
        group, plural = target.resource.group, target.resource.plural
        return [name for name, scope in scopes.items() if scope.is_of(group, plural) and scope.matches(obj)]
