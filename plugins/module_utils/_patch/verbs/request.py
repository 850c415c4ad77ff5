"""Read a task's options and documents into targets. Everything that can be refused here is, before any write."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ..._documents import check_depth, parse_documents, read_documents
from ..._errors import PatchworkError
from ..._fields.pointer import Pointer
from ..._fields.values import Object
from ..._kube.client import Client
from ..._kube.discovery import Resource
from ..._kube.releases import check_taint_rules
from ..._redact import check_secret_keys, is_secret
from ..model import intent, other_tools
from ..model.intent import Patch
from ..model.merges import Merge
from ..ordinary.execute import Mode
from ..ordinary.targets import Selection, TargetSet, identity, served_as
from ..policy import checks

Params = dict[str, Any]


@dataclass(frozen=True)
class Request:
    """All that one task asks for, checked. With `everywhere` it has no target sets."""

    patch_name: str
    mode: Mode
    target_sets: tuple[TargetSet, ...]
    everywhere: bool = False
    return_object: bool = True

    @property
    def names_one_object(self) -> bool:
        return len(self.target_sets) == 1 and self.target_sets[0].selection.is_one_object

    @property
    def selected(self) -> str:
        """For messages."""
        return " or ".join(dict.fromkeys(str(each.selection) for each in self.target_sets))


def target_sets_of(params: Params, client: Client, warn: Callable[[str], None]) -> list[TargetSet]:
    present = params["state"] == "present"
    if params["subresource"] and (params["merge"] or params["remove"] or params["rollback_on_failure"]):
        raise PatchworkError(
            "merge, remove and rollback_on_failure need an undo record, which status cannot hold. Leave them out."
        )
    if params["subresource"] and params["if_missing"] == "create":
        raise PatchworkError("A status patch cannot create its object. Create it in a task of its own.")
    if params["subresource"] and params["enforce"] and present:
        raise PatchworkError(
            "enforce cannot keep a patch of a subresource, where a policy could not leave its note. "
            "Leave enforce out, and run the task on a schedule."
        )
    patch, documents = _patch(params), _documents(params)
    if not present:
        return [_target_set(params, document, Patch(patch.name, {}), client, warn) for document in documents]
    if params["subresource"] and patch.reason:
        warn("reason is not kept, because a status patch has no record.")
    other_tools.refuse_json_patch(documents)
    target_sets = [_target_set(params, document, patch, client, warn) for document in documents]
    _check_merges([each.patch for each in target_sets])
    return target_sets


def _patch(params: Params) -> Patch:
    """What all of the task's documents share."""
    managers = tuple(manager.strip() for manager in params["force_from"] or [])
    if not all(managers):
        raise PatchworkError("force_from has a blank entry. Name each manager as a conflict names it, such as helm.")
    return Patch(
        params["patch_name"],
        {},
        merges=tuple(map(Merge.of, params["merge"] or [])),
        removes=tuple(map(Pointer.parse, _pointers(params["remove"]))),
        force=params["force_conflicts"],
        force_from=managers,
        reason=(params["reason"] or "").strip() or None,
    )


def _pointers(remove: Any) -> list[str]:
    """Ansible's list type would cut one pointer at its commas."""
    pointers = remove if isinstance(remove, list) else [remove] if remove else []
    if not all(isinstance(pointer, str) for pointer in pointers):
        raise PatchworkError("remove takes a list of pointers, such as [/metadata/labels/team].")
    return pointers


def _documents(params: Params) -> list[Object]:
    definition = params["definition"]
    if params["src"]:
        documents = read_documents(params["src"], params["src"])
    elif isinstance(definition, str):
        documents = parse_documents(definition, "The definition")
    elif definition is not None:
        documents = [definition]
        check_depth(documents, "The definition")
    elif params["state"] != "present" or params["remove"]:
        documents = [{}]
    else:
        raise PatchworkError("There is nothing to patch. Give definition, src or remove, or state: absent to undo.")
    if not documents:
        raise PatchworkError(f"{params['src'] or 'The definition'} is empty. Write the fields to patch in it.")
    return intent.flatten(documents)


def _target_set(
    params: Params, document: Object, patch: Patch, client: Client, warn: Callable[[str], None]
) -> TargetSet:
    who = identity(params, document, client)
    if not who["kind"]:
        hint = " To reach every object that has the patch, set everywhere: true." * (params["state"] != "present")
        raise PatchworkError(f"The target has no kind. Set the option kind, or kind in the definition.{hint}")
    selection = Selection.of({**params, **who})
    if not (selection.name or selection.labels or selection.fields or params["all_objects"]):
        raise PatchworkError(
            "The target needs either a name or label_selectors, field_selectors or all_objects: true. Give one of them."
        )

    body, force = intent.clean(document) if params["state"] == "present" else ({}, False)
    pointers = [pointer.text for pointer in (*(merge.pointer for merge in patch.merges), *patch.removes)]
    resource, body, pointers = served_as(client, who["kind"], who["api_version"], body, pointers)
    if who["api_version"] not in (None, resource.api_version):
        warn(f"The server has no {resource.kind} in {who['api_version']}: converted to {resource.api_version}.")
    if "patch" not in resource.verbs:
        raise PatchworkError(
            f"The server does not let anyone patch a {resource.kind} of {resource.api_version}. Check the kind."
        )
    if params["enforce"] and params["state"] == "present":
        checks.refuse_kind(resource.group, resource.kind)
    if is_secret(resource.type_meta):
        # This comes before any check that names a path, as a key inside a value is a part of that value.
        check_secret_keys(body)
        body = intent.secret_body(body)
    parsed = list(map(Pointer.parse, pointers))
    patch = replace(
        patch,
        body=body,
        merges=tuple(replace(merge, pointer=pointer) for merge, pointer in zip(patch.merges, parsed)),
        removes=tuple(parsed[len(patch.merges) :]),
        force=patch.force or force,
    )
    other_tools.check_directives(patch, resource, client, warn)
    intent.check_pointers(patch, is_secret(resource.type_meta))
    patch = replace(patch, body=_fields(resource, body, params["subresource"], warn))
    selection = selection.scoped(resource, client.namespace)
    resource.path(selection.namespace, selection.name)  # refuses a name that no object can have
    if params["if_missing"] == "create" and not selection.is_one_object:
        raise PatchworkError(
            "if_missing: create needs a name in one namespace, as label_selectors, field_selectors, all_objects and "
            "all_namespaces cannot say what to create."
        )
    if (resource.kind, params["if_missing"], params["state"]) == ("DeviceTaintRule", "create", "present"):
        check_taint_rules(client.discovery.minor_release(), client.discovery.patch_release())
    return TargetSet(resource, selection, patch)


def _fields(resource: Resource, body: Object, subresource: str | None, warn: Callable[[str], None]) -> Object:
    has_status = "status" in resource.subresources
    if subresource and not has_status:
        raise PatchworkError(f"{resource.kind} has no status subresource. Leave subresource out.")
    if subresource and (others := sorted(set(body) - {"status"})):
        raise PatchworkError(
            f"The status subresource would discard {', '.join(others)}. Patch that in a task of its own."
        )
    if has_status and not subresource:
        if list(body) == ["status"] and body["status"]:
            warn("The definition names only status, which is ignored. Set subresource: status to patch it.")
        body = {name: value for name, value in body.items() if name != "status"}
    intent.check_values(body)
    return body


def _check_merges(patches: list[Patch]) -> None:
    """By position, because a conversion to another API version may have changed a document's pointers."""
    for merges in zip(*(patch.merges for patch in patches)):
        uses = [merge.is_used_by(patch.body, patch.removes) for merge, patch in zip(merges, patches)]
        if not any(uses):
            raise PatchworkError(
                f"merge names {merges[0].pointer.text}, where the definition has nothing. Correct the path."
            )
