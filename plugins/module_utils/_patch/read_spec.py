"""Make a `PatchSpec` from options, and find every fault in them that takes no server to see."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from .._documents import check_depth, parse_documents, read_documents
from .._errors import PatchworkError, not_a_string
from .._fields.pointer import Pointer
from .._fields.values import Object
from .._redact import check_secret_keys
from .model import intent, other_tools
from .model.awaited_field import AwaitedField
from .model.intent import Patch
from .model.merges import Merge
from .model.selection import Selection
from .options import OPTIONS, TARGET_OPTIONS, Options, expand_shorthand
from .spec import PatchSpec, TargetSpec, Wait

_SECRET = re.compile(r"secrets?(patch)?\.?", re.IGNORECASE)


class Fault(NamedTuple):
    option: str
    msg: str


class InvalidSpec(PatchworkError):
    """The options cannot make a patch. `faults` lists every reason."""

    def __init__(self, faults: list[Fault]) -> None:
        super().__init__(" ".join(fault.msg for fault in faults))
        self.faults = faults


def read_spec(options: Mapping[str, Any]) -> PatchSpec:
    """Return the spec for options that have the types of `OPTIONS`, or raise `InvalidSpec`."""
    defaults = {name: option.get("default") for name, option in OPTIONS.items()}
    return _SpecReader({**defaults, **expand_shorthand(dict(options))}).spec()


class _SpecReader:
    def __init__(self, options: Options) -> None:
        self._options, self._is_present = options, options["state"] == "present"
        self._faults: list[Fault] = []

    def spec(self) -> PatchSpec:
        options = self._options
        with self._checking("patch_name"):
            intent.check_name(options["patch_name"] or "")
        wait = self._wait()
        self._faults += _contradictions(options)
        targets = () if options["everywhere"] else self._targets()
        if self._faults:
            raise InvalidSpec(list(dict.fromkeys(self._faults)))
        return PatchSpec(
            options["patch_name"],
            targets,
            wait=wait,
            rollback=options["rollback_on_failure"] and options["state"] != "released",
            warnings=tuple(_warnings(options, wait)),
            **{name: options[name] for name in ("state", "if_missing", "subresource", "enforce", "everywhere")},
        )

    @contextlib.contextmanager
    def _checking(self, option: str) -> Iterator[None]:
        """Note a fault of this option, and go on after the block."""
        try:
            yield
        except PatchworkError as error:
            self._faults.append(Fault(option, error.msg))

    def _wait(self) -> Wait:
        condition, field, timeout = (self._options[f"wait_{name}"] for name in ("condition", "field", "timeout"))
        if condition:
            condition = {**condition, "status": str(condition.get("status", True)).capitalize()}
            if condition["status"] not in ("True", "False", "Unknown"):
                self._faults.append(Fault("wait_condition", "wait_condition's status must be True, False or Unknown."))
        if timeout < 0:
            self._faults.append(Fault("wait_timeout", "wait_timeout must be 0 seconds or more."))
        awaited = None
        with self._checking("wait_field"):
            awaited = AwaitedField(Pointer.parse(field["path"]), field.get("value")) if field else None
        return Wait(bool(self._options["wait"] or condition or field), timeout, condition, awaited)

    def _targets(self) -> tuple[TargetSpec, ...]:
        shared, source = self._shared_patch(), "src" if self._options["src"] else "definition"
        documents: list[Object] = []
        with self._checking(source):
            documents = _documents(self._options)
        patches, targets = [], []
        for document in documents:
            patch = Patch(shared.name, {})
            with self._checking(source):
                patch = self._patch(shared, document) if self._is_present else patch
                patches.append(patch)
            with self._checking("kind"):
                targets.append(_target(self._options, document, patch))
        if len(patches) == len(documents):
            with self._checking("merge"):
                intent.check_merges(patches)
            with self._checking("adds"):
                intent.check_adds(patches)
        return tuple(targets)

    def _shared_patch(self) -> Patch:
        """Return what all the documents share."""
        options, merges = self._options, []
        managers = tuple(manager.strip() for manager in options["force_from"] or [])
        if not all(managers):
            advice = "Name each manager as a conflict names it, such as helm."
            self._faults.append(Fault("force_from", f"force_from has a blank entry. {advice}"))
        for entry in options["merge"] or []:
            with self._checking("merge"):
                merges.append(Merge.of(entry))
        return Patch(
            options["patch_name"],
            {},
            tuple(merges),
            removes=self._pointers("remove"),
            force=options["force_conflicts"],
            force_from=managers,
            reason=(options["reason"] or "").strip() or None,
            adds=self._pointers("adds"),
            secret_backup=options["secret_backup"],
        )

    def _pointers(self, option: str) -> tuple[Pointer, ...]:
        """Read an option that is raw, because Ansible's list type would cut one pointer at its commas."""
        given, pointers = self._options[option], []
        for pointer in given if isinstance(given, list) else filter(None, [given]):
            with self._checking(option):
                if not isinstance(pointer, str):
                    raise PatchworkError(f"{option} takes a list of pointers, such as [/metadata/labels/team].")
                pointers.append(Pointer.parse(pointer))
        return tuple(pointers)

    def _patch(self, shared: Patch, document: Object) -> Patch:
        options = self._options
        body, force = intent.clean(document)
        kinds = (document.get("kind"), options["kind"])
        is_core = (document.get("apiVersion") or options["api_version"] or "v1") == "v1"
        is_secret = is_core and any(_SECRET.fullmatch(str(kind)) for kind in kinds)
        with self._checking("merge" if shared.merges else "remove"):
            intent.check_pointers(shared, is_secret)
        if is_secret:
            # This comes before any check that names a path, as a key inside a value is a part of that value.
            check_secret_keys(body)
            body = intent.secret_body(body)
        patch = replace(shared, body=body, force=shared.force or force)
        if any(kinds) and not other_tools.directive_in(patch):  # Without a kind, this could be a Secret.
            intent.check_values({name: body[name] for name in body if name != "status" or options["subresource"]})
        return patch


def _contradictions(options: Options) -> Iterator[Fault]:
    is_present = options["state"] == "present"
    if options["everywhere"] and is_present:
        yield Fault(
            "everywhere",
            "everywhere finds the objects that have the patch already, so it needs state: absent or released. "
            "To patch every object of a kind, set kind, all_objects and all_namespaces instead.",
        )
    elif options["everywhere"]:
        if given := [name for name in (*TARGET_OPTIONS, "definition", "src", "subresource") if options[name]]:
            yield Fault(
                "everywhere",
                f"everywhere stands in place of a target, so leave out {', '.join(given)}. "
                "To reach only one kind or namespace, leave out everywhere, and set kind with all_objects: true.",
            )
    elif options["subresource"]:
        if options["merge"] or options["remove"] or options["rollback_on_failure"]:
            cause = "merge, remove and rollback_on_failure need an undo record, which status cannot hold."
            yield Fault("subresource", f"{cause} Leave them out.")
        if options["if_missing"] == "create":
            yield Fault("if_missing", "A status patch cannot create its object. Create it in a task of its own.")
        if options["enforce"] and is_present:
            yield Fault(
                "enforce",
                "enforce cannot keep a patch of a subresource, where a policy could not leave its note. "
                "Leave enforce out, and run the task on a schedule.",
            )


def _warnings(options: Options, wait: Wait) -> Iterator[str]:
    if options["rollback_on_failure"] and not wait.for_readiness:
        yield "rollback_on_failure does nothing without wait, as only a wait can fail after the write. Set wait: true."
    if options["subresource"] and options["state"] == "present" and (options["reason"] or "").strip():
        yield "reason is not kept, because a status patch has no record."


def _documents(options: Options) -> list[Object]:
    definition = options["definition"]
    if options["src"]:
        documents = read_documents(options["src"], options["src"])
    elif isinstance(definition, str):
        documents = parse_documents(definition, "The definition")
    elif definition is not None:
        documents = [definition]
        check_depth(documents, "The definition")
    elif options["state"] != "present" or options["remove"]:
        documents = [{}]
    else:
        raise PatchworkError("There is nothing to patch. Give definition, src or remove, or state: absent to undo.")
    if not documents:
        raise PatchworkError(f"{options['src'] or 'The definition'} is empty. Write the fields to patch in it.")
    documents = intent.flatten(documents)
    if options["state"] == "present":
        other_tools.refuse_json_patch(documents)
    return documents


def _target(options: Options, document: Object, patch: Patch) -> TargetSpec:
    identity = _identity(options, document)
    if not identity["kind"]:
        hint = " To reach every object that has the patch, set everywhere: true." * (options["state"] != "present")
        raise PatchworkError(f"The target has no kind. Set the option kind, or kind in the definition.{hint}")
    selection = Selection.of({**options, **identity})
    if not (selection.name or selection.labels or selection.fields or options["all_objects"]):
        raise PatchworkError(
            "The target needs either a name or label_selectors, field_selectors or all_objects: true. Give one of them."
        )
    kind_option = options["kind"] if options["kind"] != identity["kind"] else None
    return TargetSpec(identity["kind"], identity["api_version"], selection, patch, kind_option)


def _identity(options: Options, document: Object) -> dict[str, Any]:
    """Return `api_version`, `kind`, `name` and `namespace`, each from the document or else the options."""
    metadata = document.get("metadata", {})
    stated = {
        "api_version": ("/apiVersion", document.get("apiVersion")),
        "kind": ("/kind", document.get("kind")),
        "name": ("/metadata/name", metadata.get("name")),
        "namespace": ("/metadata/namespace", metadata.get("namespace")),
    }
    for option, (pointer, value) in stated.items():
        if value is not None and not isinstance(value, str):
            raise not_a_string(pointer, value)
        if option != "kind" and value and options[option] and options[option] != value:
            raise contradiction(option, options[option], value)
    return {option: value or options[option] or None for option, (_pointer, value) in stated.items()}


def contradiction(option: str, given: str, stated: str) -> PatchworkError:
    return PatchworkError(f"The option {option} is {given}, but the definition says {stated}. Give only one of them.")
