"""Fit a patch to its kind, and find the faults that a server would otherwise find."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace

from ...module_utils._errors import NotServed, PatchworkError
from ...module_utils._fields.document import Document
from ...module_utils._fields.paths import Path
from ...module_utils._fields.schema import Schema, UnknownField
from ...module_utils._fields.values import Object
from ...module_utils._kube.kind_names import KindName
from ...module_utils._patch.model import intent, other_tools, workloads
from ...module_utils._patch.model.definition import edits_of
from ...module_utils._patch.model.intent import Patch
from ...module_utils._patch.model.operations import Operation
from ...module_utils._patch.read_spec import contradiction
from ...module_utils._patch.spec import TargetSpec
from ...module_utils._sets.documents import SetDocument, SetFault
from .kinds import Kind, Kinds, Version, release
from .manifests import BadInput


class Fitting:
    """A fitting is one target of a document. `faults` collects what is wrong, and `kind` is None if it is unknown."""

    def __init__(self, document: SetDocument, target: TargetSpec, kinds: Kinds, warn: Callable[[str], None]) -> None:
        self._spec, self._origin, self.target, self._warn = document.spec, document.origin, target, warn
        self._definition = "src" if "src" in self._origin.option_lines else "definition"
        self._patches: dict[str | None, Patch] = {}
        self.faults: list[SetFault] = []
        self.kind: Kind | None = None
        self.api_version: str | None = None
        with self._checking("kinds" if self._spec.has_kinds else "kind"):
            name = KindName.of(target.kind, target.api_version)
            self.kind, self.api_version = kinds.find(name), name.api_version
            if target.kind_option and self.kind not in (
                None,
                kinds.find(KindName.of(target.kind_option, name.api_version)),
            ):
                raise contradiction("kind", target.kind_option, target.kind)
        with self._checking("namespace_selectors"):
            target.selection.scoped(not self.kind or self.kind.is_namespaced, "")

    def version(self, api_version: str | None) -> Version:
        return self._kind.version(api_version)

    def patch(self, api_version: str | None) -> Patch:
        """Return the patch for objects of this API version. It may be applied only if there are no `faults` then."""
        if api_version not in self._patches:
            self._patches[api_version] = self._fitted(api_version)
        return self._patches[api_version]

    @property
    def _kind(self) -> Kind:
        return self.kind or Kind("unknown", self.target.kind, [])

    def _fitted(self, api_version: str | None) -> Patch:
        kind, patch, version = self._kind, self.target.patch, self.version(api_version)
        if api_version and self.api_version not in (None, api_version):
            with self._checking("api_version"):
                patch = self._converted(patch, api_version)
            if self.faults:
                return patch
        with self._checking("images"):
            patch = replace(patch, images=patch.images.of_kind(kind.group, kind.kind))
        if self._spec.terms.restart:
            with self._checking("restart"):
                workloads.check_kind(kind.group, kind.kind)
        self._check_pointers(patch, version)
        with self._checking(self._definition):
            is_custom = version.is_known and not version.schema.is_built_in
            other_tools.check_directives(
                patch, lambda: is_custom and not any(version.schema.faults(patch.outline)), self._warn
            )
            has_status = version.has_status or bool(self._spec.subresource and not version.is_known)
            body = intent.writable(patch.body, kind.kind, has_status, self._spec.subresource, self._warn)
            patch = replace(patch, body=body)
            for path, error in version.schema.faults(patch.outline):
                self._note(error, self._definition, *path)
            if not (self.faults or patch.merges or patch.operations):
                edits_of(patch, Document({}), version.schema)  # This raises for an item that lacks its key.
        return patch

    def _check_pointers(self, patch: Patch, version: Version) -> None:
        pointers = [
            *(("remove", at, pointer) for at, pointer in enumerate(patch.removes)),
            *(("only_while", at, condition.pointer) for at, condition in enumerate(patch.terms.only_while)),
            *(("json_patch", at, pointer) for at, each in enumerate(patch.operations) for pointer in each.changed),
        ]
        for option, at, pointer in pointers:
            with self._checking(option, at):
                version.schema.check_pointer(patch.outside_texts(pointer))
                if option == "json_patch" and patch.operations[at].op in ("add", "replace"):
                    version.schema.check(_as_definition(patch.operations[at], version.schema))

    def _converted(self, patch: Patch, api_version: str) -> Patch:
        from ...module_utils._convert.kinds import convert  # Few runs need it, and each would pay for the import.

        given = str(self.api_version)
        if not patch.operations:
            with contextlib.suppress(NotServed):
                _version, body, pointers = convert(
                    self._kind.kind, given, [api_version], patch.body, patch.pointer_texts
                )
                return patch.converted(body, pointers)
        raise PatchworkError(
            f"The patch is for {given}, and the input has its {self._kind.kind} in {api_version}, whose fields may "
            f"differ. Write it for {api_version}."
        )

    @contextlib.contextmanager
    def _checking(self, *place: object) -> Iterator[None]:
        try:
            yield
        except BadInput:
            raise
        except PatchworkError as error:
            self._note(error, *place)

    def _note(self, error: PatchworkError, *place: object) -> None:
        may_be_new = isinstance(error, UnknownField) and self.version(None).schema.is_built_in
        advice = f" If it is newer than Kubernetes {release()}, give the server's OpenAPI document among the CRDs."
        self.faults.append(self._origin.error(error.msg + advice * (may_be_new and "Did you" not in error.msg), *place))


def _as_definition(operation: Operation, schema: Schema) -> Object:
    """Return the operation's value at its place in an otherwise empty object, where a schema can check it."""
    path: Path = ()
    for token in operation.path.tokens:
        path = (*path, 0 if schema.type_at(path) == "array" else token)
    value = operation.value
    for step in reversed(path):
        value = [value] if step == 0 else {step: value}
    return intent.clean(value)[0]
