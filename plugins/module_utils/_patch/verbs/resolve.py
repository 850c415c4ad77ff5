"""Resolve a spec's kinds through discovery, and refuse what only the server can show to be wrong. It writes nothing."""

from __future__ import annotations

from dataclasses import replace

from ..._errors import PatchworkError
from ..._fields.content import content
from ..._fields.document import Document
from ..._fields.values import canonical
from ..._kube.discovery import Resource
from ..._kube.releases import check_taint_rules
from ..model import intent, other_tools, workloads
from ..model.definition import edits_of
from ..model.intent import Patch
from ..ordinary.context import PatchContext, Warn
from ..ordinary.targets import TargetSet, key, read_all, served_as, with_namespaces
from ..plan.as_options import as_options
from ..policy import checks
from ..policy.owners_view import OwnersView
from ..policy.rules import JSON_PATCH, NotEnforceable
from ..read_spec import contradiction
from ..spec import PatchSpec, TargetSpec


def resolve(context: PatchContext, spec: PatchSpec, warn: Warn) -> list[TargetSet]:
    """Return the objects and the patch of each document, in an API version that the server has."""
    for warning in spec.warnings:
        warn(warning)
    target_sets = [_target_set(context, spec, target, warn) for target in spec.targets]
    intent.check_merges([each.patch for each in target_sets])
    # `kinds` may spell one kind in two ways.
    return (
        list({(each.resource, each.selection, each.patch.digest): each for each in target_sets}.values())
        if spec.has_kinds
        else target_sets
    )


def _target_set(context: PatchContext, spec: PatchSpec, target: TargetSpec, warn: Warn) -> TargetSet:
    client, discovery = context.client, context.client.discovery
    if target.kind_option:
        served = target.api_version if target.api_version and discovery.resources(target.api_version) else None
        if discovery.find(target.kind_option, served) != discovery.find(target.kind, served):
            raise contradiction("kind", target.kind_option, target.kind)
    resource, patch = _converted(context, target, Patch(spec.name, {}) if spec.ends_patch else target.patch)
    if target.api_version not in (None, resource.api_version):
        warn(f"The server has no {resource.kind} in {target.api_version}: converted to {resource.api_version}.")
    if "patch" not in resource.verbs:
        raise PatchworkError(
            f"The server does not let anyone patch a {resource.kind} of {resource.api_version}. Check the kind."
        )
    if spec.enforce and not spec.ends_patch:
        checks.refuse_kind(resource.group, resource.kind)
    other_tools.check_directives(patch, lambda: _stores_directives(context, resource, patch), warn)
    patch = replace(patch, images=patch.images.of_kind(resource.group, resource.kind))
    if spec.terms.restart and not spec.ends_patch:
        workloads.check_kind(resource.group, resource.kind)
    if patch.terms.only_while and (schema := context.schema(resource)):
        for condition in patch.terms.only_while:
            schema.check_pointer(patch.outside_texts(condition.pointer))
    selection = with_namespaces(client, target.selection.scoped(resource.namespaced, client.namespace))
    resource.path(selection.namespace, selection.name)  # This refuses a name that no object can have.
    if spec.if_missing == "create" and not selection.is_one_object:
        raise PatchworkError(
            "if_missing: create needs a name in one namespace, as label_selectors, field_selectors, all_objects and "
            "all_namespaces cannot say what to create."
        )
    if (resource.kind, spec.if_missing, spec.state) == ("DeviceTaintRule", "create", "present"):
        check_taint_rules(discovery.minor_release(), discovery.patch_release())
    body = intent.writable(patch.body, resource.kind, "status" in resource.subresources, spec.subresource, warn)
    targets = TargetSet(resource, selection, replace(patch, body=body))
    if spec.enforce and patch.operations:
        raise _as_definition(context, targets)
    return targets


def _as_definition(context: PatchContext, targets: TargetSet) -> PatchworkError:
    """Refuse to enforce `json_patch`, and show what to write in its place, by what it does to the first target."""
    found, known = read_all(context.client, [targets])
    obj = found and (known.get(key(found[0])) or found[0].read(context.client))
    if not (obj and (schema := context.schema(targets.resource))):
        return NotEnforceable(JSON_PATCH, "Write the change with definition, merge and remove")
    base = Document(content(OwnersView.of(obj, targets.patch.name, context.releases.read_if_possible).obj))
    options = canonical(as_options(edits_of(targets.patch, base, schema), base))
    return NotEnforceable(
        JSON_PATCH, f"These options make the same change to {found[0].label}: {options}. Give them in its place"
    )


def _converted(context: PatchContext, target: TargetSpec, patch: Patch) -> tuple[Resource, Patch]:
    resource, body, pointers = served_as(
        context.client, target.kind, target.api_version, patch.body, patch.pointer_texts
    )
    if patch.operations and target.api_version not in (None, resource.api_version):
        raise PatchworkError(
            f"The server has no {resource.kind} in {target.api_version}, and json_patch cannot be converted. Write it "
            f"for {resource.api_version}."
        )
    return resource, patch.converted(body, pointers)


def _stores_directives(context: PatchContext, resource: Resource, patch: Patch) -> bool:
    """Say whether the patch fits a custom resource's schema, as it does in a free-form field."""
    is_built_in = "." not in resource.group or resource.group.endswith(".k8s.io")
    if is_built_in or not (schema := context.schema(resource)):
        return False
    try:
        schema.check(patch.outline)
    except PatchworkError:
        return False
    return True
