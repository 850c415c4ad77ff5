"""Refuse a policy that would hide an object from the controller that made it, which would make more without end."""

from __future__ import annotations

from collections.abc import Sequence

from ..._fields.document import Document
from ..._fields.values import Object
from ..._kube.client import Client
from ..model.edits import Edit
from ..ordinary.targets import TargetSet, label
from ..policy import kinds
from ..policy.patterns import shown
from ..policy.rules import NotEnforceable

Labels = frozenset[tuple[str, str]]


def refuse_loops(client: Client, targets: TargetSet, rules: Sequence[Edit], objects: Sequence[Object]) -> Labels:
    """Raise if the patch changes what a controller compares or selects. Return the labels that it may change."""
    facts = kinds.facts_of(targets.resource.api_version, targets.resource.kind)
    owners = {(obj["metadata"].get("namespace"), ref["uid"]): ref for obj in objects for ref in _controllers(obj)}
    may_have_controller = owners or not (objects and targets.selection.is_one_object)
    compared = [rule.path for rule in rules if not rule.leads_to_others and kinds.overlaps(rule.path, facts.compared)]
    if compared and may_have_controller:
        names = [label(ref["kind"], namespace, ref["name"]) for (namespace, _uid), ref in owners.items()]
        raise _loop(shown(compared[0]), names[0] if names else facts.maker)
    keys = {rule.path[2] for rule in rules if rule.path[:2] == ("metadata", "labels") and rule.path[2:]}
    controlled = (obj["metadata"].get("labels", {}) for obj in objects if _controllers(obj))
    changed = frozenset(pair for labels in controlled for pair in labels.items() if pair[0] in keys)
    for (namespace, _uid), ref in owners.items() if changed else ():
        owner = client.get(client.discovery.find(ref["kind"], ref["apiVersion"]), ref["name"], namespace) or {}
        if selected := dict(changed).keys() & _selected_labels(Document(owner).get(("spec", "selector"))):
            raise _loop(f"the label {min(selected)}", label(ref["kind"], namespace, ref["name"]))
    return changed if facts.is_selected else frozenset()


def _controllers(obj: Object) -> list[Object]:
    return [ref for ref in obj["metadata"].get("ownerReferences", []) if ref.get("controller")]


def _selected_labels(selector: object) -> set[str]:
    """Return the keys of a label selector, or of the plain map that a ReplicationController has in its place."""
    if not isinstance(selector, dict):
        return set()
    return {*selector.get("matchLabels", selector), *(each["key"] for each in selector.get("matchExpressions", []))}


def _loop(what: str, controller: str) -> NotEnforceable:
    return NotEnforceable(
        f"this patch, as the {controller} recognises its objects by {what}, and would make new ones without end",
        f"Enforce the patch on the {controller} itself",
    )
