"""Refuse a policy that would hide an object from the controller that made it, which would make more without end."""

from __future__ import annotations

from collections.abc import Sequence

from ..._errors import PatchworkError
from ..._fields.document import Document
from ..._fields.values import Object
from ..._kube.client import Client
from ..model.edits import Edit
from ..ordinary.targets import TargetSet, label


def refuse_loops(client: Client, targets: TargetSet, rules: Sequence[Edit], objects: Sequence[Object]) -> None:
    """Raise if the patch changes a ReplicaSet's template, or a label that the object's controller selects."""
    owners = {(obj["metadata"].get("namespace"), ref["uid"]): ref for obj in objects for ref in _controllers(obj)}
    may_have_controller = owners or not (objects and targets.selection.is_one_object)
    if targets.resource.plural == "replicasets" and may_have_controller and any(r.path[0] == "spec" for r in rules):
        names = [label(ref["kind"], namespace, ref["name"]) for (namespace, _uid), ref in owners.items()]
        raise _loop("their spec", names[0] if names else "Deployment")
    keys = {rule.path[2] for rule in rules if rule.path[:2] == ("metadata", "labels") and rule.path[2:]}
    keys &= {key for obj in objects for key in obj["metadata"].get("labels", {})}
    for (namespace, _uid), ref in owners.items() if keys else ():
        owner = client.get(client.discovery.find(ref["kind"], ref["apiVersion"]), ref["name"], namespace) or {}
        if selected := keys & _selected_labels(Document(owner).get(("spec", "selector"))):
            raise _loop(f"the label {min(map(str, selected))}", label(ref["kind"], namespace, ref["name"]))


def _controllers(obj: Object) -> list[Object]:
    return [ref for ref in obj["metadata"].get("ownerReferences", []) if ref.get("controller")]


def _selected_labels(selector: object) -> set[str]:
    """Return the keys of a label selector, or of the plain map that a ReplicationController has in its place."""
    if not isinstance(selector, dict):
        return set()
    return {*selector.get("matchLabels", selector), *(each["key"] for each in selector.get("matchExpressions", []))}


def _loop(what: str, controller: str) -> PatchworkError:
    return PatchworkError(
        f"enforce cannot keep this patch, as the {controller} recognises its objects by {what}, and would make new "
        f"ones without end. Enforce the patch on the {controller} itself."
    )
