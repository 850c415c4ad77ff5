"""End a patch, as undo and release both do: remove its policies, and then go to the objects that have it."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from dataclasses import replace

from ..._errors import PatchworkError
from ..._fields.values import Object
from .. import status
from ..enforced import task as enforced
from ..enforced.enforcement import Enforcement
from ..model.intent import Patch
from ..model.manifests import manifests_of
from ..model.selection import Selection
from ..ordinary.context import PatchContext, Warn
from ..ordinary.execute import Decide, Outcome
from ..ordinary.targets import Known, Target, key, read_all
from ..plan.owner_intent import cannot_tell
from ..plan.warnings import near_name
from ..policy import note
from ..policy.revert import revert
from ..spec import PatchSpec
from . import not_found, search
from .change_set import ChangeSet, change_set
from .resolve import resolve
from .restart import Restart


class Ending:
    def __init__(
        self, context: PatchContext, spec: PatchSpec, warn: Warn, on_object: Decide, on_status: Decide
    ) -> None:
        self._client, self._spec, self._warn = context.client, spec, warn
        self._decide = {None: on_object, "status": on_status}
        self._enforcement = Enforcement(context, spec.name, resolve(context, spec, warn))

    def run(self) -> ChangeSet:
        with enforced.reporting_changes(self._enforcement):
            return self._everywhere() if self._spec.everywhere else self._on_targets()

    def _on_targets(self) -> ChangeSet:
        enforcement, spec = self._enforcement, self._spec
        find = functools.partial(read_all, self._client, enforcement.target_sets)
        if self._may_remove_policies():
            targets, known = find()
            self._refuse_unknown((it, known[key(it)] if key(it) in known else it.read(self._client)) for it in targets)
        found = find() if spec.subresource else enforced.end_policies(enforcement, spec, find)
        outcomes = self._end(spec, found)
        if not spec.is_expired:
            not_found.explain(outcomes, self._client)
        return change_set(enforcement, spec, outcomes, self._warn)

    def _everywhere(self) -> ChangeSet:
        enforcement, name = self._enforcement, self._spec.name
        if self._may_remove_policies():
            self._refuse_unknown(
                self._targets(search.in_every_kind(self._client, Selection(all_namespaces=True), name))
            )
        enforced.remove_policies(enforcement, is_expected=self._spec.enforce, everywhere=True)
        found = search.in_every_kind(self._client, Selection(all_namespaces=True), name)
        if enforced.wait_until_policies_inactive(enforcement, self._targets(found)):
            found = search.in_every_kind(self._client, Selection(all_namespaces=True), name)
        known: Known = {key(target): target.as_seen(self._client, obj) for target, obj in self._targets(found)}
        outcomes: list[Outcome] = []
        for subresource in ("status", None):  # The status goes first, as an undo can delete its object.
            targets = [target for target, obj in self._targets(found) if status.is_on(obj, name, subresource)]
            spec = replace(self._spec, subresource=subresource)
            outcomes += self._end(spec, (targets, known))
            for target in targets:
                known.pop(key(target), None)
        changes = enforcement.policies.changes
        if not (outcomes or changes) and (near := near_name(name, sorted(found.patch_names - {name}))):
            self._warn(f"No patch named {name} was found. Did you mean {near}?")
        return ChangeSet(outcomes, changes, found.unread)

    def _end(self, spec: PatchSpec, found: enforced.Found) -> list[Outcome]:
        restart = Restart(self._enforcement.context, spec, found)
        return restart.around_ending(self._enforcement, found, self._decide[spec.subresource])

    def _may_remove_policies(self) -> bool:
        policies = self._enforcement.policies
        return (
            self._spec.state == "absent"
            and not self._spec.subresource
            and policies.may_be_listed()
            and bool(policies.found)
        )

    def _refuse_unknown(self, objects: Iterable[tuple[Target, Object | None]]) -> None:
        """Raise before a policy goes if the undo of one of its objects could only guess."""
        for target, obj in objects:
            if obj and note.policy_of(obj, self._spec.name):
                manifests = manifests_of(obj, self._enforcement.context.releases.read)
                if (kept := note.read(obj, self._spec.name)) and (
                    unknown := revert(obj, self._spec.name, kept, manifests).unknown
                ):
                    raise PatchworkError(f"{target.label}: {cannot_tell(unknown)}")

    def _targets(self, found: search.SearchResult) -> list[tuple[Target, Object]]:
        patch = Patch(self._spec.name, {})
        return [
            (Target(resource, obj["metadata"].get("namespace"), obj["metadata"]["name"], patch), obj)
            for resource, obj in found.patched
        ]
