"""Make a document's policy and rehearse it on every target. Nothing is written, as a policy acts on all at once."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import TypeVar

from ..._errors import PatchworkError, Unreachable
from ..._fields.document import Document
from ..._fields.values import Object
from ..._kube.pool import CONCURRENCY
from ..model.record import Stamp
from ..ordinary import refusals
from ..ordinary.context import PatchContext
from ..ordinary.outage import Outage
from ..ordinary.targets import Target, TargetSet
from ..policy import checks, findings, matching
from ..policy.findings import ItemFacts
from ..policy.owners_view import OwnersView
from ..policy.policy import Kind, Policy, compile_policy
from ..policy.rules import NotEnforceable, rules_of
from ..policy.scope import Scope
from . import controllers
from .policies import Policies
from .unpatched import Rehearsal, UnpatchedPlanner

_ATTEMPTS = 20
Result = TypeVar("Result")


class RehearsalFailed(PatchworkError):
    def __init__(self, errors: dict[str, PatchworkError]) -> None:
        super().__init__("")
        self.errors = errors  # by the target's key


@dataclass
class Prepared:
    policy: Policy
    objects: dict[str, Object]  # by the target's key, as they were before the task
    rehearsals: dict[str, Rehearsal] = field(default_factory=dict)
    is_proven: bool = False  # on any object
    refusal: PatchworkError | None = None  # why the task has taken the policy back


def scope_of(targets: TargetSet) -> Scope:
    resource, chosen = targets.resource, targets.selection
    return Scope.of(resource.group, resource.plural, chosen.namespace, chosen.name, chosen.labels, chosen.fields)


def rehearse(context: PatchContext, target: Target, obj: Object, found: ItemFacts) -> Rehearsal:
    planner = UnpatchedPlanner(context, target, obj, OwnersView.of(obj, target.patch.name, context.releases.read))
    with planner.explaining_refusals():
        return planner.rehearsal(found)


class Preparer:
    def __init__(self, context: PatchContext, policies: Policies, targets: TargetSet) -> None:
        self._context, self._policies, self._targets = context, policies, targets
        self._patch, self._scope, resource = targets.patch, scope_of(targets), targets.resource
        if not (schema := context.schema(resource)):
            raise NotEnforceable(
                f"a patch of a {resource.kind}, as the server does not give its schema at /openapi/v3",
                "If the kind is new, run the task again",
            )
        release = context.client.discovery.minor_release()
        self._kind = Kind(resource.api_version, resource.kind, resource.namespaced, schema, release)
        self._rules = rules_of(self._patch, schema)
        if not self._rules:
            raise NotEnforceable("a patch that names no field", "Name one, undo the patch with state: absent")
        matching.check(self._scope, self._rules, schema)
        self._earlier = policies.source(self._scope.policy_name(self._patch.name))

    def prepare(self, objects: Mapping[str, Object], warn: Callable[[str], None]) -> Prepared:
        """Compile and rehearse the policy. `objects` are the targets that exist, by key."""
        stored, others = list(objects.values()), self._policies.all_sources()
        for warning in checks.against_other_policies(self._patch.name, self._scope, self._rules, stored, others):
            warn(warning)
        if "scale" in self._targets.resource.subresources and any(rule.path[-1] == "replicas" for rule in self._rules):
            warn(
                "The scale subresource goes around a policy, so kubectl scale and autoscalers can still change "
                "replicas. The next other write sets the patch's number again."
            )
        if not objects:
            warn(f"The patch has no object yet, so its policy for {self._scope} could not be tried.")
        views = _each(objects, lambda obj: OwnersView.of(obj, self._patch.name, self._context.releases.read))
        controllers.refuse_loops(
            self._context.client, self._targets, self._rules, [view.obj for view in views.values()]
        )
        if unchanged := self._unchanged_policy():
            header = unchanged.source.header
            behind = {name: obj for name, obj in objects.items() if not views[name].is_current(header)}
            return self._tried(unchanged, objects, self._rehearsed(behind, unchanged.source.findings))
        checks.refuse_alike_items(self._rules, (view.obj for view in views.values()))
        earlier_items = self._earlier.findings.owners_items if self._earlier else frozenset()
        unpatched = [Document(view.obj) for view in views.values()]
        owners_items = findings.owners_items(self._rules, unpatched, earlier_items, self._patch.adds)
        found = ItemFacts(owners_items, own_parts=findings.own_parts(self._rules, unpatched))
        self._compiled(found, Stamp())  # Its refusals say more than a rehearsal's.
        rehearsals = self._rehearsed(objects, found)
        edits = (edit for rehearsal in rehearsals.values() for edit in rehearsal.edits)
        found = replace(found, stored_as=findings.stored_as(self._rules, edits, bool(objects)))
        return self._tried(self._compiled(found, self._context.stamp(self._patch.reason)), objects, rehearsals)

    def _unchanged_policy(self) -> Policy | None:
        """Compile a repeat from what the first run found, whatever the owner has dropped since."""
        earlier = self._earlier
        if not earlier or (earlier.patch_digest, earlier.header.api_version) != (
            self._patch.digest,
            self._kind.api_version,
        ):
            return None
        stamp = earlier.header.stamp
        return self._compiled(
            earlier.findings, stamp if stamp.reason == self._patch.reason else self._context.stamp(self._patch.reason)
        )

    def _compiled(self, found: ItemFacts, stamp: Stamp) -> Policy:
        return compile_policy(self._patch, self._rules, found, self._scope, self._kind, stamp)

    def _tried(self, policy: Policy, objects: Mapping[str, Object], rehearsals: dict[str, Rehearsal]) -> Prepared:
        self._policies.try_out(policy)
        return Prepared(policy, dict(objects), rehearsals)

    def _rehearsed(self, objects: Mapping[str, Object], found: ItemFacts) -> dict[str, Rehearsal]:
        outage, client = Outage(), self._context.client

        def on_latest(obj: Object) -> Rehearsal:
            target = self._targets.target(obj["metadata"].get("namespace"), obj["metadata"]["name"])
            for _attempt in range(_ATTEMPTS):
                outage.check()
                try:
                    return rehearse(self._context, target, obj, found)
                except Unreachable:
                    outage.probe(client.ping)
                    raise
                except PatchworkError as error:
                    if not refusals.is_stale(error, obj):
                        raise
                if not (latest := target.read(client)):
                    return Rehearsal("", obj, [], [], [])
                obj = latest
            raise PatchworkError(f"The object changed {_ATTEMPTS} times while it was being tried. Run the task again.")

        return _each(objects, on_latest)


def _each(objects: Mapping[str, Object], work: Callable[[Object], Result]) -> dict[str, Result]:
    """Do the work on each object, and then raise once for all those that failed."""
    with ThreadPoolExecutor(CONCURRENCY) as threads:
        futures = {name: threads.submit(work, obj) for name, obj in objects.items()}
    errors = {name: error for name, each in futures.items() if isinstance(error := each.exception(), PatchworkError)}
    if errors:
        raise RehearsalFailed(errors)
    return {name: future.result() for name, future in futures.items()}
