"""Make a `PatchSpec` from options, and find every fault in them that takes no server to see."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from .._documents import check_depth, parse_documents, read_documents
from .._errors import PatchworkError, not_a_string
from .._fields.pointer import Pointer
from .._fields.values import Object
from .._redact import check_secret_keys
from .model import expiry, intent, operations, other_tools
from .model.awaited_field import AwaitedField
from .model.conditions import Condition
from .model.images import ImageRule, Images
from .model.intent import Patch
from .model.merges import Merge
from .model.selection import Selection
from .model.terms import Terms
from .model.workloads import Workload
from .options import OPTIONS, TARGET_OPTIONS, Options, expand_shorthand
from .spec import PatchSpec, TargetSpec, Wait

Entry = TypeVar("Entry")
_NEED_A_RECORD = ("merge", "remove", "json_patch", "images", "only_while", "restart", "rollback_on_failure")
_SECRET = re.compile(r"secrets?(patch)?\.?", re.IGNORECASE)


class Fault(NamedTuple):
    option: str
    msg: str
    entry: int | None = None  # This is the index of the entry at fault, where the option is a list.


class InvalidSpec(PatchworkError):
    """The options cannot make a patch. `faults` lists every reason, and `spec` has the rest, for further checks."""

    def __init__(self, faults: list[Fault], spec: PatchSpec) -> None:
        super().__init__(" ".join(fault.msg for fault in faults))
        self.faults, self.spec = faults, spec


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
        self._faults += [*_contradictions(options), *_misfits(options)]
        shared = self._shared_patch()
        targets = () if options["everywhere"] else self._targets(shared)
        spec = PatchSpec(
            options["patch_name"],
            targets,
            wait=wait,
            rollback=options["rollback_on_failure"] and options["state"] != "released",
            warnings=tuple(_warnings(options, wait)),
            has_kinds=bool(options["kinds"]),
            terms=shared.terms,
            **{name: options[name] for name in ("state", "if_missing", "subresource", "enforce", "everywhere")},
        )
        if self._faults:
            raise InvalidSpec(list(dict.fromkeys(self._faults)), spec)
        return _expired(spec) if self._is_present and expiry.has_passed(shared.terms.expires) else spec

    @contextlib.contextmanager
    def _checking(self, option: str, index: int | None = None) -> Iterator[None]:
        """Note a fault of this option, and go on after the block."""
        try:
            yield
        except PatchworkError as error:
            self._faults.append(Fault(option, error.msg, index))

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

    def _each(self, option: str, read: Callable[[Any], Entry], entries: Any = None) -> tuple[Entry, ...]:
        """Read each entry of a list, which may be given as its one entry alone."""
        given, found = entries or self._options[option], []
        for index, entry in enumerate(given if isinstance(given, list) else filter(None, [given])):
            with self._checking(option, index):
                found.append(read(entry))
        return tuple(found)

    def _targets(self, shared: Patch) -> tuple[TargetSpec, ...]:
        source = "src" if self._options["src"] else "definition"
        documents: list[Object] = []
        with self._checking(source):
            documents = _documents(self._options)
        patches, targets = [], []
        for document in documents:
            patch = Patch(shared.name, {})
            with self._checking(source):
                patch = self._patch(shared, document) if self._is_present else patch
                patches.append(patch)
            with self._checking("kinds" if self._options["kinds"] else "kind"):
                targets += [_target(options, document, patch) for options in _for_each_kind(self._options, document)]
        if len(patches) == len(documents):
            with self._checking("merge"):
                intent.check_merges(patches)
            with self._checking("adds"):
                intent.check_adds(patches)
        return tuple(targets)

    def _shared_patch(self) -> Patch:
        """Return what all the documents share."""
        options = self._options
        managers = tuple(manager.strip() for manager in options["force_from"] or [])
        if not all(managers):
            advice = "Name each manager as a conflict names it, such as helm."
            self._faults.append(Fault("force_from", f"force_from has a blank entry. {advice}"))
        merges, images = self._each("merge", Merge.of), Images()
        rules = self._each("images", ImageRule.of)
        with self._checking("images"):
            images = Images.of(rules)
        return Patch(
            options["patch_name"],
            {},
            merges,
            removes=self._pointers("remove"),
            force=options["force_conflicts"],
            force_from=managers,
            terms=self._terms(merges),
            adds=self._pointers("adds"),
            images=images,
            operations=self._operations(),
            secret_backup=options["secret_backup"],
        )

    def _terms(self, merges: tuple[Merge, ...]) -> Terms:
        expires = None
        with self._checking("expires"):
            expires = None if self._options["expires"] in (None, "") else expiry.normalised(self._options["expires"])
        return Terms(
            (self._options["reason"] or "").strip() or None,
            expires,
            self._each("only_while", lambda entry: Condition.of(entry, merges)),
            tuple(dict.fromkeys(self._each("restart", Workload.of))),
        )

    def _operations(self) -> tuple[operations.Operation, ...]:
        entries, numbers = [], itertools.count(1)
        with self._checking("json_patch"):
            entries = (
                [] if self._options["json_patch"] in (None, "") else operations.entries_of(self._options["json_patch"])
            )
        return self._each("json_patch", lambda entry: operations.read(entry, next(numbers)), entries) if entries else ()

    def _pointers(self, option: str) -> tuple[Pointer, ...]:
        """Read an option that is raw, because Ansible's list type would cut one pointer at its commas."""

        def read(pointer: Any) -> Pointer:
            if not isinstance(pointer, str):
                raise PatchworkError(f"{option} takes a list of pointers, such as [/metadata/labels/team].")
            return Pointer.parse(pointer)

        return self._each(option, read)

    def _patch(self, shared: Patch, document: Object) -> Patch:
        options = self._options
        body, force = intent.clean(document)
        kinds = (document.get("kind"), options["kind"], *(options["kinds"] or ()))
        is_core = (document.get("apiVersion") or options["api_version"] or "v1") == "v1"
        is_secret = is_core and any(_SECRET.fullmatch(str(kind)) for kind in kinds)
        with self._checking(next(filter(options.get, ("merge", "remove", "json_patch")), "only_while")):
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
        if given := list(filter(options.get, _NEED_A_RECORD)):
            cause = f"A status cannot hold the undo record that {' and '.join(given)} would need."
            yield Fault("subresource", f"{cause} Leave that out.")
        if options["if_missing"] == "create":
            yield Fault("if_missing", "A status patch cannot create its object. Create it in a task of its own.")
        if options["enforce"] and is_present:
            yield Fault(
                "enforce",
                "enforce cannot keep a patch of a subresource, where a policy could not leave its note. "
                "Leave enforce out, and run the task on a schedule.",
            )


def _misfits(options: Options) -> Iterator[Fault]:
    """Yield the options that do not go with what the patch is made of."""
    if options["json_patch"] and (given := list(filter(options.get, ("definition", "src", "merge", "remove", "adds")))):
        yield Fault("json_patch", f"json_patch stands in place of {' and '.join(given)}. Give one or the other.")
    if options["kinds"] is not None and (options["kind"] or not (options["kinds"] and all(options["kinds"]))):
        yield Fault(
            "kinds", "kinds is a list of kinds, none of them blank, in place of kind. Give only one of the two."
        )
    if options["if_missing"] == "create" and (given := list(filter(options.get, ("only_while", "kinds", "images")))):
        yield Fault(
            given[0], f"{given[0]} is for objects that someone else makes. Leave it out, or if_missing: create."
        )


def _expired(spec: PatchSpec) -> PatchSpec:
    """Return the undo of the patch."""
    warning = f"The patch expired on {spec.terms.expires}, so this run undoes it. Delete it, or change expires."
    return replace(spec, state="absent", is_expired=True, warnings=(warning,))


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
    elif options["state"] != "present" or any(map(options.get, ("remove", "json_patch", "images"))):
        documents = [{}]
    else:
        raise PatchworkError(
            "There is nothing to patch. Give definition, src, remove, json_patch or images, or state: absent to undo."
        )
    if not documents:
        raise PatchworkError(f"{options['src'] or 'The definition'} is empty. Write the fields to patch in it.")
    documents = intent.flatten(documents)
    if options["state"] == "present":
        other_tools.refuse_json_patch(documents)
    return documents


def _for_each_kind(options: Options, document: Object) -> list[Options]:
    if options["kinds"] and (document.get("kind") or document.get("apiVersion")):
        raise PatchworkError("kinds contradicts the kind or apiVersion in the definition. Leave those out.")
    return [{**options, "kind": kind.strip()} for kind in dict.fromkeys(options["kinds"] or ())] or [options]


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
