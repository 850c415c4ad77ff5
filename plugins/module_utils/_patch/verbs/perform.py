"""Find a request's targets on the cluster, and patch them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ..._errors import PatchworkError
from ..._fields.values import Object
from ..._kube.client import Client
from ..._kube.discovery import Resource
from ..enforced import task as enforcing
from ..enforced.enforcement import Enforcement
from ..model.intent import Patch
from ..model.record import UnreadableRecord
from ..ordinary.execute import Executor, Mode, Outcome
from ..ordinary.targets import Selection, Target, key, read_all
from ..plan import settled, status
from ..plan.warnings import near_name
from ..policy import note
from . import not_found, search
from .request import Request


@dataclass(frozen=True)
class Performed:
    outcomes: list[Outcome]
    unread: dict[str, str] = field(default_factory=dict)  # the kinds that may still have the patch, with the reason
    policies: dict[str, str] = field(default_factory=dict)  # by name: created, updated or deleted


def perform(request: Request, client: Client, warn: Callable[[str], None]) -> Performed:
    """A target that fails is an outcome. This raises only before the first write to an object."""
    enforcement = Enforcement(client, request.patch_name, request.mode.check_mode, request.target_sets)
    try:
        if request.everywhere:
            return _everywhere(request, client, enforcement, warn)
        return Performed(_on_targets(request, client, enforcement, warn), policies=enforcement.policies.changes)
    except PatchworkError as error:
        raise enforcing.with_changes(error, enforcement) from None


def _on_targets(
    request: Request, client: Client, enforcement: Enforcement, warn: Callable[[str], None]
) -> list[Outcome]:
    mode, target_sets = request.mode, request.target_sets
    if mode.ends_patch and not mode.status:
        targets, known = enforcing.end_policies(enforcement, target_sets, mode, lambda: _find(request, client))
    else:
        targets, known = _find(request, client)
    is_enforcing = mode.enforce and not mode.ends_patch
    if is_enforcing and (refused := enforcing.begin(enforcement, target_sets, (targets, known), mode, warn)):
        return refused
    outcomes = Executor(client, mode, enforcement).run(targets, known)
    enforcing.finish(enforcement, outcomes, mode)
    if not targets and not (enforcement.prepared or enforcement.policies.changes):
        warn(
            f"No object matches {request.selected}, so nothing was done."
            if target_sets
            else "The definition lists no object."
        )
    if mode.ends_patch:
        not_found.explain(outcomes, client)
    return outcomes


def _find(request: Request, client: Client) -> tuple[list[Target], dict[str, Object | None]]:
    def any_match() -> tuple[list[Target], dict[str, Object | None]] | None:
        found = read_all(client, request.target_sets)
        return found if found[0] else None

    mode, found = request.mode, any_match()
    may_wait = mode.if_missing == "wait" and not mode.ends_patch and not mode.check_mode
    if not found and request.target_sets and may_wait:
        return mode.wait.until_found(any_match, f"An object that matches {request.selected}")
    return found or ([], {})


def _everywhere(request: Request, client: Client, enforcement: Enforcement, warn: Callable[[str], None]) -> Performed:
    name = request.patch_name
    enforcing.remove_policies(enforcement, is_expected=request.mode.enforce, everywhere=True)
    findings = search.in_every_kind(client, Selection(all_namespaces=True), name)
    noted = ((_target_of(name, resource, obj), obj) for resource, obj in findings.patched)
    if enforcing.wait_until_policies_inactive(enforcement, noted):
        findings = search.in_every_kind(client, Selection(all_namespaces=True), name)
    outcomes = end_patch(name, findings.patched, request.mode, client, enforcement)
    if (
        not outcomes
        and not enforcement.policies.changes
        and (near := near_name(name, sorted(findings.patch_names - {name})))
    ):
        warn(f"No patch named {name} was found. Did you mean {near}?")
    return Performed(outcomes, findings.unread, enforcement.policies.changes)


def _target_of(name: str, resource: Resource, obj: Object) -> Target:
    return Target(resource, obj["metadata"].get("namespace"), obj["metadata"]["name"], Patch(name, {}))


def end_patch(
    name: str, patched: Sequence[search.Patched], mode: Mode, client: Client, enforcement: Enforcement | None = None
) -> list[Outcome]:
    """Undo or release it on what a search has found. The status goes first, as an undo can delete its object."""
    enforcement = enforcement or Enforcement(client, name, mode.check_mode)
    on_status: list[Target] = []
    on_object: list[Target] = []
    known: dict[str, Object | None] = {}
    for resource, obj in patched:
        target = _target_of(name, resource, obj)
        known[key(target)] = obj
        if status.owned(obj, target.patch):
            on_status.append(target)
        if _is_on_object(obj, target.patch):
            on_object.append(target)
    outcomes = Executor(client, replace(mode, status=True), enforcement).run(on_status, known)
    for target in on_status:
        known.pop(key(target), None)
    return outcomes + Executor(client, replace(mode, status=False), enforcement).run(on_object, known)


def _is_on_object(obj: Object, patch: Patch) -> bool:
    try:
        return note.is_on(obj, patch.name) or settled.is_present(obj, patch)
    except UnreadableRecord:
        return True  # Its target will fail, and say why.
