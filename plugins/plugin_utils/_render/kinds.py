"""Stand in for a server's discovery and schemas, with a table of the built-in kinds and the definitions at hand."""

from __future__ import annotations

import difflib
import functools
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ...module_utils._errors import PatchworkError
from ...module_utils._fields.schema import Schema
from ...module_utils._fields.values import Object
from ...module_utils._kube.kind_names import KindName
from .manifests import Manifest

TABLE = Path(__file__).with_name("kinds.json")
_CRD = ("apiextensions.k8s.io", "CustomResourceDefinition")
# Discovery looks here first, so a custom kind of the same name does not make these ambiguous.
_FIRST_GROUPS = ("", "apps", "node.k8s.io", "resource.k8s.io")
_NEAR_KIND = 0.85
_OF_EVERY_OBJECT = {
    "apiVersion": {"type": "string"},
    "kind": {"type": "string"},
    "metadata": {"$ref": "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"},
}


class Version(NamedTuple):
    """This is one API version of a kind. Unless it `is_known`, its schema has only the metadata."""

    schema: Schema
    has_status: bool = False
    is_known: bool = True


@dataclass(eq=False)
class Kind:
    group: str
    kind: str
    names: list[str]  # These are its plural and its short names.
    is_namespaced: bool = True
    versions: dict[str, Version] = field(default_factory=dict)  # They go by API version, the preferred one first.

    def version(self, api_version: str | None) -> Version:
        if found := self.versions.get(api_version or next(iter(self.versions), "")):
            return found
        return Version(_custom_schema({"x-kubernetes-preserve-unknown-fields": True}), is_known=False)

    def answers_to(self, name: str) -> bool:
        return name.lower() in (self.kind.lower(), *self.names)


class Kinds:
    def __init__(self) -> None:
        self._kinds: dict[tuple[str, str], Kind] = {}
        self._unread: list[Manifest] = []
        schemas = _table()["schemas"]
        for entry in _table()["kinds"]:
            kind = self._added(Kind(entry["group"], entry["kind"], entry["names"], entry["is_namespaced"]))
            version = Version(Schema(schemas, schemas[entry["schema"]]), entry["has_status"])
            kind.versions[_api_version(kind.group, entry["version"])] = version
        self._built_in = list(self._kinds.values())

    def add(self, manifests: Iterable[Manifest]) -> None:
        """Note the CustomResourceDefinitions among the manifests. They are large, so they are read only if needed."""
        self._unread += [each for each in manifests if (each.group, each.kind) == _CRD]

    def publish(self, openapi: Object) -> None:
        """Take the schemas in a server's OpenAPI v3 document, which may be of a later release than the table."""
        for schema in openapi["components"]["schemas"].values():
            for entry in schema.get("x-kubernetes-group-version-kind", ()):
                if "metadata" in schema.get("properties", ()):
                    kind = self.of(entry["group"], entry["kind"])
                    version = Version(
                        Schema(openapi["components"]["schemas"], schema), "status" in schema["properties"]
                    )
                    kind.versions[_api_version(kind.group, entry["version"])] = version

    def of(self, group: str, kind: str) -> Kind:
        """Return the kind of an object. Of one that has no definition, only the name is known."""
        return self._kinds.get((group, kind)) or self._added(Kind(group, kind, [_plural(kind.lower())]))

    def find(self, name: KindName) -> Kind | None:
        """Return the kind that a patch names, or None for a custom kind that nothing at hand has."""
        group = name.group or (name.api_version.rpartition("/")[0] if name.api_version else None)
        if not any(
            it.answers_to(name.spellings[0]) and it.group in _FIRST_GROUPS and group in (None, it.group)
            for it in self._built_in
        ):
            self._read_definitions(name.spellings)
        kinds = [kind for kind in self._kinds.values() if group in (None, kind.group)]
        for spelling in name.spellings:
            found = [kind for kind in kinds if kind.answers_to(spelling)]
            if found := [kind for kind in found if kind.group in _FIRST_GROUPS][:1] or found:
                if found[1:]:
                    choices = " or ".join(f"{kind.kind}.{kind.group}" for kind in found)
                    raise PatchworkError(f"The kind {name.spellings[0]} is ambiguous. Write {choices}.")
                return found[0]
        if group is None or "." not in group or any(kind.group == group for kind in self._built_in):
            _refuse_near(name, self._built_in)
        return None

    def _read_definitions(self, spellings: list[str]) -> None:
        """Read those that may be of this kind, as their text has its name."""
        word = re.compile(rf"\b(?:{'|'.join(map(re.escape, spellings))})\b", re.IGNORECASE)
        for crd in [crd for crd in self._unread if word.search(crd.part.text)]:
            self._unread.remove(crd)
            self._define(crd)

    def _define(self, crd: Manifest) -> None:
        try:
            spec, names = crd.obj["spec"], crd.obj["spec"]["names"]
            kind = self.of(spec["group"], names["kind"])
            kind.names = [names["plural"], *(names.get("shortNames") or ())]
            kind.is_namespaced = spec.get("scope") != "Cluster"
            for version in spec.get("versions") or ():
                if root := (version.get("schema") or {}).get("openAPIV3Schema"):
                    has_status = "status" in (version.get("subresources") or ())
                    kind.versions[_api_version(kind.group, version["name"])] = Version(
                        _custom_schema(_without_nulls(root)), has_status
                    )
        except (KeyError, TypeError, AttributeError):
            raise crd.part.error(
                "This CustomResourceDefinition lacks its group, names or versions. Give it whole, as kubectl takes it."
            ) from None

    def _added(self, kind: Kind) -> Kind:
        return self._kinds.setdefault((kind.group, kind.kind), kind)


def release() -> str:
    """Return the release of Kubernetes that the table was made from."""
    return str(_table()["release"])


@functools.cache
def _table() -> Object:
    table: Object = json.loads(TABLE.read_bytes())
    return table


def _custom_schema(root: Object) -> Schema:
    return Schema(_table()["schemas"], {**root, "properties": {**(root.get("properties") or {}), **_OF_EVERY_OBJECT}})


def _without_nulls(node: Any) -> Any:
    return {key: _without_nulls(it) for key, it in node.items() if it is not None} if isinstance(node, dict) else node


def _api_version(group: str, version: str) -> str:
    return f"{group}/{version}" if group else version


def _plural(name: str) -> str:
    return re.sub(r"(?<![aeiou])y$", "ie", name) + ("es" if name.endswith(("s", "x", "ch", "sh")) else "s")


def _refuse_near(name: KindName, built_in: Iterable[Kind]) -> None:
    """Refuse a misspelt built-in kind, which would otherwise pass for a custom one."""
    by_name = {spelling: kind for kind in built_in for spelling in (kind.kind.lower(), kind.names[0])}
    for near in difflib.get_close_matches(name.spellings[-1].lower(), by_name, n=1, cutoff=_NEAR_KIND):
        kind, where = by_name[near], f" in {name.api_version or name.group}" * bool(name.api_version or name.group)
        raise PatchworkError(
            f"There is no kind {name.spellings[0]}{where}. Did you mean {kind.kind} of {next(iter(kind.versions))}? "
            "If it is a custom kind, give its api_version."
        )
