"""Try a patch on a new object, with dry runs. An update shows neither admission's part nor create-only fields."""

from __future__ import annotations

from collections.abc import Sequence

from ..._errors import ApiError
from ..._fields.content import content
from ..._fields.document import Document
from ..._fields.paths import prefixes
from ..._fields.pointer import is_container_list
from ..._fields.segments import Key
from ..._fields.selectors import EXISTS, IN, NAME, NAMESPACE
from ..._fields.values import ABSENT, Object
from ..model import stored_items
from ..model.definition import edits_of
from ..model.edits import NAMED, Edit
from ..model.intent import Patch
from ..model.live import Live
from ..model.steps import Step
from ..ordinary import refusals
from ..ordinary.context import PatchContext
from ..ordinary.targets import TargetSet
from ..plan import conflicts, doubts
from ..plan.apply_edits import apply_edits
from ..plan.state import State
from ..policy import patterns
from ..policy.assembly import Kind
from ..policy.findings import ItemFacts
from ..policy.matching import probe_manager
from ..policy.note import Header
from ..policy.owners_view import OwnersView
from ..policy.rules import NotEnforceable
from ..policy.scope import Scope
from .probe import PATIENCE_SECONDS, Probe, has_header

_NAME = "patchwork-trial"
_OF_SOMETHING_MISSING = {"FieldValueNotFound", "FieldValueRequired"}


class Creation:
    """This tries to create a copy of `model`, which is a target as its owner asks for it."""

    def __init__(self, context: PatchContext, targets: TargetSet, kind: Kind, scope: Scope, model: Object) -> None:
        self._client, self._resource, self._patch = context.client, targets.resource, targets.patch
        self._kind, self._model = kind, model
        # Other kinds keep their name, as it may have to be just that. The server looks for the name last of all.
        self._needs_new_name = bool(kind.facts.create_only) and not scope.only(NAME)
        self.hindrance = ""  # This says why the trial shows nothing about the patch.
        self._is_proven = False

    def rehearse(self, findings: ItemFacts) -> list[Edit]:
        """Raise if the server would create the copy, but not with the patch. Return its edits as they are stored."""
        try:
            self._create(self._model, self._patch.manager)
        except ApiError as error:
            if error.is_busy:
                raise
            self.hindrance = error.detail
            return []
        _unpatched, planned, steps = _in_memory(self._model, self._patch, self._kind, findings)
        edits = [step.edit for step in steps if isinstance(step.edit, NAMED)]
        if not (created := self._patched(planned.values.root, self._patch.manager)):
            return []
        stored_as = stored_items.as_stored(edits, planned.values, Document(created))
        return [stored_items.with_stored_items(edit, stored_as) for edit in edits]

    def prove(self, probe: Probe, header: Header) -> None:
        """Raise unless the stored policy acts on the copy, and the server then takes it."""

        def is_patched() -> bool:
            created = self._patched(self._model, probe_manager(self._patch.name))
            return not created or has_header(created, self._patch.name, header)

        if not (self.hindrance or self._is_proven):
            probe.until(
                is_patched,
                lambda: f"The policy {header.policy} had no effect on a new object within {PATIENCE_SECONDS} s.",
            )
            self._is_proven = True

    def _patched(self, obj: Object, manager: str) -> Object | None:
        try:
            return self._create(obj, manager)
        except ApiError as error:
            if not refusals.is_about_content(error, {"metadata": {}}):
                raise
            if (
                "uid" not in self._model["metadata"]
                and {it.get("reason") for it in error.causes} & _OF_SOMETHING_MISSING
            ):
                self.hindrance = error.detail  # A sample lacks what a real target brings, such as a mount's volume.
                return None
            raise NotEnforceable(
                f"this patch, as no new {self._kind.name} could be made with it. The server says: "
                f"{error.detail.rstrip('.')}",
                "Change the patch so that the result is allowed",
            ) from None

    def _create(self, obj: Object, manager: str) -> Object | None:
        """Return what the server would store, or None if all that it objects to is the name."""
        values = Document({key: value for key, value in content(obj).items() if key != "status"}).copy()
        assigned = (tuple(patterns.Every() if it == "*" else it for it in each) for each in self._kind.facts.assigned)
        for path in [path for pattern in assigned for path in patterns.paths_in(values, pattern)]:
            if values.get(path) not in (ABSENT, "None"):  # A headless Service stays one.
                values.set(path, ABSENT)
        if self._needs_new_name:
            values.set(("metadata", "name"), _NAME)
        try:
            return self._client.create(self._resource, values.root, manager, dry_run=True)
        except ApiError as error:
            if error.reason != "AlreadyExists":
                raise
            return None


def _in_memory(obj: Object, patch: Patch, kind: Kind, findings: ItemFacts) -> tuple[State, State, list[Step]]:
    """Return the object without the patch and with it, and the steps between."""
    unpatched = State.of(Live.read(obj, patch.name))
    planned, values = unpatched.copy(), unpatched.values
    edits = findings.still_apply(edits_of(patch.on(obj), values, kind.schema), values)
    return unpatched, planned, apply_edits(planned, edits)


def check_create_only(view: OwnersView, patch: Patch, kind: Kind, findings: ItemFacts) -> None:
    """Raise for a conflict or a doubtful edit, which no update of this object can be tried for."""
    unpatched, planned, steps = _in_memory(view.obj, patch, kind, findings)
    doubts.refuse_doubtful([step.edit for step in steps], patch, unpatched.values, planned.values, view.patched_fields)
    conflicts.check(conflicts.find(unpatched, steps, planned.values), patch)


def sample(kind: Kind, scope: Scope, rules: Sequence[Edit]) -> Object | None:
    """Return the least Pod or Job that the patch would act on, to try it before there is one."""
    if not kind.facts.is_always_sealed:
        return None
    items = [item for rule in rules for item in prefixes(rule.path) if is_container_list(item[:-1])]
    pod: Object = {"restartPolicy": "Never", "containers": [{"name": _NAME, "image": _NAME}]}
    for *_parent, field, item in dict.fromkeys(items):
        if isinstance(item, Key):
            pod.setdefault(str(field), []).append({**item.new_item(), "image": _NAME})
    labels = {term.key: (*term.values, _NAME)[0] for term in scope.labels if term.operator in (IN, EXISTS)}
    namespace = scope.only(NAMESPACE) or min(scope.namespaces, default="default")
    metadata = {"name": scope.only(NAME) or _NAME, "namespace": namespace, "labels": labels}
    spec = pod if kind.name == "Pod" else {"template": {"spec": pod}}
    obj = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, "spec": spec}
    return obj if scope.matches(obj) else None
