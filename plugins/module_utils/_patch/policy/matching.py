"""Compile a scope into the part of a policy that says which requests it acts on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..._fields.content import RECORD_PREFIX
from ..._fields.ownership import MANAGER_PREFIX
from ..._fields.schema import Schema
from ..._fields.selectors import ABOVE, BELOW, BOOLEAN_FIELDS, EXISTS, IN, MISSING, NAME, NAMESPACE, SelectorTerm
from ..._fields.values import Object
from ..model.edits import Edit
from . import cel, note
from .patterns import shown
from .rules import NotEnforceable
from .scope import Scope

MANAGER = cel.string_at("request.options", "fieldManager")
SUBRESOURCE = cel.string_at("request", "subResource")


class Reach(NamedTuple):
    """These are the requests that a policy acts on."""

    scope: Scope
    kind: str
    is_namespaced: bool
    versions: Sequence[str]
    subresources: Sequence[str]
    is_only_metadata: bool
    created_with: str  # An object whose note has this line counts even when it has left the scope.


def probe_manager(patch_name: str) -> str:
    """Return the manager whose writes this patch's policy takes for the owner's own, so that it starts a new note."""
    return f"patchwork-enforce/{patch_name}"


def check(scope: Scope, rules: list[Edit], schema: Schema) -> None:
    for term in (term for term in scope.namespace_labels if term.operator in (ABOVE, BELOW)):
        raise NotEnforceable(f"a patch whose namespaces are chosen by {term}", "Choose them without < and >")
    for key, _operator, _values in sorted(scope.fields):
        path = tuple(key.split("."))
        is_plain = schema.type_at(path) == "string" or (key in BOOLEAN_FIELDS and not scope.group)
        if key not in (NAME, NAMESPACE) and (path[0] == "status" or not is_plain):
            raise NotEnforceable(
                f"a patch whose targets are chosen by {key}, as a policy cannot follow that field",
                "Choose them by name, by label or by a text field outside status",
            )
    for rule in (rule for rule in rules if not rule.leads_to_others):
        for path, term in _chosen_by(scope):
            still_matches = rule.path == path and isinstance(rule.value, str) and term.allows(rule.value)
            if path[: len(rule.path)] == rule.path and not still_matches:
                raise NotEnforceable(
                    f"{shown(rule.path)}, as the task also chooses its targets by it", "Choose them in another way"
                )


def _chosen_by(scope: Scope) -> Iterator[tuple[tuple[str, ...], SelectorTerm]]:
    yield from ((("metadata", "labels", term.key), term) for term in scope.labels)
    yield from ((tuple(term.key.split(".")), term) for term in scope.fields)


def constraints(reach: Reach) -> Object:
    """Return the policy's constraints. The server parses them for every write, so they have no selectors."""
    scope = reach.scope
    name = scope.only(NAME)
    rule = {
        "apiGroups": [scope.group],
        "apiVersions": list(reach.versions),
        "resources": [scope.plural, *(f"{scope.plural}/{each}" for each in reach.subresources)],
        "operations": ["CREATE", "UPDATE"],
        "scope": "*",
        **({"resourceNames": [name]} if name else {}),
    }
    return {**_match([], []), "resourceRules": [rule]}


def selectors(scope: Scope, by_label: bool) -> Object:
    """Return the binding's selectors, which spare most other objects the exact conditions in CEL."""
    labels = [each for each in sorted(scope.labels) if by_label and each.operator not in (ABOVE, BELOW)]
    namespace = scope.only(NAMESPACE)
    is_narrow = scope.only(NAME) or any(each.operator == IN for each in labels)
    namespaces = [SelectorTerm("kubernetes.io/metadata.name", IN, (namespace,))] if namespace and not is_narrow else []
    return _match([*namespaces, *sorted(scope.namespace_labels)], labels)


def _match(namespaces: list[SelectorTerm], labels: list[SelectorTerm]) -> Object:
    """Spell out the server's defaults, so that what is stored can be compared with this."""
    return {
        "matchPolicy": "Equivalent",
        "namespaceSelector": _selector(namespaces),
        "objectSelector": _selector(labels),
    }


def is_target(scope: Scope, is_namespaced: bool) -> str:
    return " && ".join(_tests(scope, is_namespaced)) or "true"


def is_note_of(text: str, kind: str) -> str:
    """Say whether a text is an object's own note, and no copy such as a Deployment's on its ReplicaSets."""
    return cel.any_of(*(f"{text}.startsWith({cel.text(note.opening(kind, each))})" for each in (1, note.FORMAT)))


def conditions(reach: Reach, patch_name: str) -> list[Object]:
    has_record = f'{_annotation("object", RECORD_PREFIX + patch_name)} != ""'
    last_note = f"string({_annotation('oldObject', note.key(patch_name))})"
    had_note = f"oldObject != null && {is_note_of(last_note, reach.kind)}"
    is_wanted = is_target(reach.scope, reach.is_namespaced)
    if reach.created_with:
        is_owners_write = f"{MANAGER} != {cel.text(probe_manager(patch_name))}"
        is_wanted += (
            f" || oldObject != null && {last_note}.contains({cel.text(reach.created_with)}) && {is_owners_write}"
        )
    expressions = {
        # An objectSelector also matches the write that takes a label away.
        "is-a-target": is_wanted if is_wanted != "true" else "",
        # A write to a subresource can keep the patch on an object, but cannot put more than metadata on it.
        "can-be-patched": ""
        if reach.is_only_metadata or not reach.subresources
        else f'{SUBRESOURCE} == "" || {had_note}',
        # The task's own writes are exact, whether or not each API server has caught up with the policy.
        "is-not-the-task": f"{MANAGER} != {cel.text(MANAGER_PREFIX + patch_name)}",
        # Until the task has turned an ordinary patch into an enforced one, its values are not the owner's.
        "has-no-ordinary-patch": f"!({has_record}) || {had_note}",
        # An enforced finalizer would keep the object for ever.
        "is-not-being-deleted": "!has(object.metadata.deletionTimestamp)",
    }
    return [{"name": name, "expression": expression} for name, expression in expressions.items() if expression]


def _selector(requirements: list[SelectorTerm]) -> Object:
    expressions = [
        {"key": key, "operator": operator, **({"values": list(values)} if values else {})}
        for key, operator, values in requirements
    ]
    return {"matchExpressions": expressions} if expressions else {}


def _annotation(root: str, key: str) -> str:
    return cel.string_at(root, "metadata", "annotations", key)


def _tests(scope: Scope, is_namespaced: bool) -> Iterator[str]:
    for key, operator, values in sorted(scope.fields):
        value = cel.string_at("object", *key.split("."))
        if key == NAMESPACE:
            value = "request.namespace" if is_namespaced else '""'
        elif key in BOOLEAN_FIELDS and not scope.group:
            value = f"string({value} == true)"
        yield f"{value} {'==' if operator == IN else '!='} {cel.text(values[0])}"
    for key, operator, values in sorted(scope.labels):
        label = f"object.metadata.labels[{cel.text(key)}]"
        is_there = f"has(object.metadata.labels) && {cel.text(key)} in object.metadata.labels"
        if operator in (ABOVE, BELOW):
            is_number = f'{is_there} && {label}.matches("^[0-9]+$")'
            yield f"{is_number} && int({label}) {'>' if operator == ABOVE else '<'} {int(values[0])}"
        else:
            if operator not in (EXISTS, MISSING):
                is_there += f" && {label} in {cel.listed(map(cel.text, values))}"
            yield is_there if operator in (IN, EXISTS) else f"!({is_there})"
