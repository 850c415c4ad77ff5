"""Make a document's policy and rehearse it on every target. Nothing is written, as a policy acts on all at once."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import TypeVar

from ..._errors import PatchworkError, Unreachable
from ..._fields.content import is_being_deleted
from ..._fields.document import Document
from ..._fields.schema import Schema
from ..._fields.selectors import label_terms
from ..._fields.values import Object
from ..._kube.discovery import Resource
from ..._kube.pool import CONCURRENCY
from ..model.conditions import why_inactive
from ..model.edits import Edit
from ..model.terms import Stamp
from ..ordinary import refusals
from ..ordinary.context import PatchContext
from ..ordinary.outage import Outage
from ..ordinary.targets import Target, TargetSet
from ..policy import checks, collisions, findings, harm, matching
from ..policy.activity import why_not_wanted
from ..policy.assembly import Kind, compile_policy
from ..policy.conditions import path_of
from ..policy.findings import ItemFacts
from ..policy.owners_view import OwnersView
from ..policy.policy import Policy
from ..policy.rules import NotEnforceable, rules_of
from ..policy.scope import Scope
from . import controllers, creation
from .creation import Creation
from .policies import Policies
from .unpatched import Rehearsal, UnpatchedPlanner

_ATTEMPTS = 20
Given = TypeVar("Given")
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
    creation: Creation | None = None
    is_proven: bool = False  # on any object
    refusal: PatchworkError | None = None  # why the task has taken the policy back


def scope_of(targets: TargetSet) -> Scope:
    resource, chosen = targets.resource, targets.selection
    scope = Scope.of(resource.group, resource.plural, chosen.namespace, chosen.name, chosen.labels, chosen.fields)
    of_namespaces = frozenset(label_terms(chosen.namespace_labels or ""))
    return replace(scope, namespace_labels=of_namespaces, namespaces=chosen.namespaces)


def rehearse(context: PatchContext, target: Target, obj: Object, found: ItemFacts) -> Rehearsal:
    patch, view = target.patch, OwnersView.of(obj, target.patch.name, context.releases.read)
    if why := why_not_wanted(obj, patch.name, patch.terms.only_while, context.releases.read):
        return Rehearsal(obj["metadata"]["resourceVersion"], view.obj, [], [], [], why)
    planner = UnpatchedPlanner(context, target, obj, view, is_enforced=True)
    with planner.explaining_refusals():
        return planner.rehearsal(found)


def _other_versions(context: PatchContext, resource: Resource) -> dict[str, Schema]:
    discovery = context.client.discovery
    versions = (each for each in discovery.versions(resource.group) if each != resource.api_version)
    served = (it for version in versions for it in discovery.resources(version) if it.plural == resource.plural)
    return {each.api_version: schema for each in served if (schema := context.schema(each))}


class Preparer:
    def __init__(self, context: PatchContext, policies: Policies, targets: TargetSet) -> None:
        self._context, self._policies, self._targets = context, policies, targets
        self._patch, self._scope, resource = targets.patch, scope_of(targets), targets.resource
        if not (schema := context.schema(resource)):
            raise NotEnforceable(
                f"a patch of a {resource.kind}, as the server does not give its schema at /openapi/v3",
                "If the kind is new, run the task again",
            )
        # The server converts a custom resource to the policy's version, but fails to do so for its own kinds.
        others = _other_versions(context, resource) if schema.is_built_in else {}
        versions = sorted(each.rpartition("/")[2] for each in (resource.api_version, *others))
        release = context.client.discovery.minor_release()
        self._kind = Kind(
            resource.api_version, resource.kind, resource.namespaced, schema, release, versions, resource.subresources
        )
        self._rules = rules_of(self._patch, schema)
        if not self._rules:
            raise NotEnforceable("a patch that names no field", "Name one, undo the patch with state: absent")
        matching.check(self._scope, self._rules, schema)
        self._earlier = policies.source(self._scope.policy_name(self._patch.name))
        with self._saying_how_to_end():
            harm.refuse_harmful(self._rules, self._kind)
            harm.refuse_other_versions(self._rules, self._kind, others)

    @contextlib.contextmanager
    def _saying_how_to_end(self) -> Iterator[None]:
        try:
            yield
        except NotEnforceable as error:
            if self._earlier:
                error.msg += (
                    " The patch's earlier policy is still in force. To end that, run the task with state: absent, or "
                    "with state: released to keep the values."
                )
            raise

    def prepare(self, objects: Mapping[str, Object], warn: Callable[[str], None]) -> Prepared:
        """Compile and rehearse the policy. `objects` are the targets that exist, by key."""
        stored, others = list(objects.values()), self._policies.all_sources()
        reads = [path_of(condition, self._kind.schema) for condition in self._patch.terms.only_while]
        collisions.refuse_hidden_by_records(self._patch.name, reads, stored)
        for warning in collisions.against_other_policies(self._patch, self._scope, self._rules, reads, stored, others):
            warn(warning)
        with self._saying_how_to_end():
            prepared = self._prepared({key: obj for key, obj in objects.items() if not is_being_deleted(obj)})
        for warning in self._warnings(prepared):
            warn(warning)
        self._policies.try_out(prepared.policy)
        return prepared

    def _prepared(self, objects: dict[str, Object]) -> Prepared:
        views = self._views(objects, as_new=False)
        as_new = self._views(objects, as_new=True) if self._kind.facts.create_only else views
        unpatched = [view.obj for view in as_new.values()]
        free_labels = controllers.refuse_loops(self._context.client, self._targets, self._rules, unpatched)
        trial = self._creation(as_new.values())
        if not (policy := self._unchanged_policy(free_labels)):
            found = replace(self._findings(unpatched), free_labels=free_labels)
            policy, rehearsals = self._new_policy(objects, as_new, found, trial)
            return Prepared(policy, objects, rehearsals, trial)
        header, found = policy.source.header, policy.source.findings
        rehearsals = self._rehearsed(
            {key: it for key, it in objects.items() if not views[key].is_current(header)}, found
        )
        if not trial or (self._earlier and self._earlier.header.digest == header.digest):
            return Prepared(policy, objects, rehearsals)
        trial.rehearse(found)
        return Prepared(policy, objects, rehearsals, trial)

    def _views(self, objects: Mapping[str, Object], as_new: bool) -> dict[str, OwnersView]:
        return _each(objects, lambda obj: OwnersView.of(obj, self._patch.name, self._context.releases.read, as_new))

    def _creation(self, views: Iterable[OwnersView]) -> Creation | None:
        models = sorted((it.obj for it in views if not (it.note and it.note.skipped)), key=self._is_inactive_on)
        model = next(iter(models), None) or creation.sample(self._kind, self._scope, self._rules)
        return Creation(self._context, self._targets, self._kind, self._scope, model) if model else None

    def _is_inactive_on(self, unpatched: Object) -> bool:
        return bool(why_inactive(self._patch.terms.only_while, Document(unpatched)))

    def _warnings(self, prepared: Prepared) -> Iterator[str]:
        if "scale" in self._targets.resource.subresources and any(rule.path[-1] == "replicas" for rule in self._rules):
            yield (
                "The scale subresource goes around a policy, so kubectl scale and autoscalers can still change "
                "replicas. The next other write sets the patch's number again."
            )
        trial = prepared.creation
        needs_trial = prepared.policy.source.header.create_only and self._kind.facts.is_always_sealed
        if not prepared.objects and (not trial or trial.hindrance):
            yield f"The patch has no object yet, so its policy for {self._scope} could not be tried."
        elif needs_trial and trial and trial.hindrance:
            yield f"The patch could not be tried on a new {self._kind.name}. The server says: {trial.hindrance}"

    def _findings(self, unpatched: list[Object]) -> ItemFacts:
        checks.refuse_alike_items(self._rules, unpatched)
        earlier_items = self._earlier.findings.owners_items if self._earlier else frozenset()
        documents = list(map(Document, unpatched))
        owners_items = findings.owners_items(self._rules, documents, earlier_items, self._patch.adds)
        return ItemFacts(owners_items, own_parts=findings.own_parts(self._rules, documents))

    def _new_policy(
        self, objects: Mapping[str, Object], views: Mapping[str, OwnersView], found: ItemFacts, trial: Creation | None
    ) -> tuple[Policy, dict[str, Rehearsal]]:
        draft = self._compiled(found, Stamp())  # Its refusals say more than a rehearsal's.
        if draft.source.header.create_only:
            sealed = {key: it for key, it in views.items() if self._kind.facts.is_sealed(it.obj)}
            wanted = {key: view for key, view in sealed.items() if not self._is_inactive_on(view.obj)}
            _each(wanted, lambda view: creation.check_create_only(view, self._patch, self._kind, found))
        rehearsals = self._rehearsed(objects, found)
        edits = [edit for rehearsal in rehearsals.values() for edit in rehearsal.edits]
        edits += trial.rehearse(found) if trial else []
        if objects and self._patch.terms.only_while and not edits:
            edits = self._edits_if_wanted(next(iter(objects.values())), found)
        found = replace(found, stored_as=findings.stored_as(self._rules, edits, bool(objects)))
        return self._compiled(found, self._context.stamp(self._patch.terms)), rehearsals

    def _edits_if_wanted(self, obj: Object, found: ItemFacts) -> list[Edit]:
        """Return the edits on a target whose conditions do not hold, as they show how the server stores an item."""
        patch = replace(self._patch, force=True, force_from=(), terms=replace(self._patch.terms, only_while=()))
        target = self._targets.target(obj["metadata"].get("namespace"), obj["metadata"]["name"])
        try:
            return rehearse(self._context, replace(target, patch=patch), obj, found).edits
        except Unreachable:
            raise
        except PatchworkError:
            return []  # The patch need not fit an object that it is not for.

    def _unchanged_policy(self, free_labels: controllers.Labels) -> Policy | None:
        """Compile a repeat from what the first run found, whatever the owner has dropped since."""
        earlier = self._earlier
        if not earlier or (earlier.patch_digest, earlier.header.api_version) != (
            self._patch.digest,
            self._kind.api_version,
        ):
            return None
        stamp, found = earlier.header.stamp, earlier.findings
        found = replace(found, free_labels=found.free_labels | free_labels)
        return self._compiled(
            found, stamp if stamp.terms == self._patch.terms else self._context.stamp(self._patch.terms)
        )

    def _compiled(self, found: ItemFacts, stamp: Stamp) -> Policy:
        return compile_policy(self._patch, self._rules, found, self._scope, self._kind, stamp)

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


def _each(objects: Mapping[str, Given], work: Callable[[Given], Result]) -> dict[str, Result]:
    """Do the work on each object, and then raise once for all those that failed."""
    with ThreadPoolExecutor(CONCURRENCY) as threads:
        futures = {name: threads.submit(work, obj) for name, obj in objects.items()}
    errors = {name: error for name, each in futures.items() if isinstance(error := each.exception(), PatchworkError)}
    if errors:
        raise RehearsalFailed(errors)
    return {name: future.result() for name, future in futures.items()}
