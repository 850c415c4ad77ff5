"""A kind's OpenAPI v3 schema: its shape, and what is wrong with a definition."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import Any

from .._errors import PatchworkError, did_you_mean, not_a_string
from .paths import Path
from .pointer import Pointer
from .rendering import render_in
from .shape import Form
from .values import Object, is_scalar, walk

_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "object": ((dict,), "a mapping"),
    "array": ((list,), "a list"),
    "string": ((str,), "a string"),
    "boolean": ((bool,), "true or false, without quotes"),
    "integer": ((int, float), "a whole number, without quotes"),
    "number": ((int, float), "a number, without quotes"),
}
_BUILT_IN = ("io.k8s.api.", "io.k8s.apiextensions-apiserver.", "io.k8s.kube-aggregator.")
_OLD_SELF = re.compile(r"(has\()?\boldSelf\b(?!\.hasValue)((?:\.\??\w+\b(?!\())*)")
_LIST_FLAGS_ADVICE = "To pick an entry of a flag's list, name the flag in list_flags of its merge."
_FORMAT_ADVICE = "To edit a file inside a string, list the string in merge with its format."


class UnknownField(PatchworkError):
    """The schema has no such field."""


class Schema:
    def __init__(self, schemas: Object, root: Object) -> None:
        self._schemas, self._root = schemas, root
        self._nodes: dict[tuple[str | None, ...], Object] = {(): root}

    @classmethod
    def find(cls, document: Object, group: str, version: str, kind: str) -> Schema | None:
        schemas = document.get("components", {}).get("schemas", {})
        for schema in schemas.values():
            if {"group": group, "version": version, "kind": kind} in schema.get("x-kubernetes-group-version-kind", []):
                return cls(schemas, schema)
        return None

    def form(self, path: Path, value: Any) -> Form:
        node = self._node(path)
        if isinstance(value, dict):
            return Form(atomic=node.get("x-kubernetes-map-type") == "atomic", open="properties" not in node)
        kind, keys = node.get("x-kubernetes-list-type"), node.get("x-kubernetes-list-map-keys") or []
        if kind is None and "merge" in node.get("x-kubernetes-patch-strategy", ""):
            key = node.get("x-kubernetes-patch-merge-key")
            kind, keys = ("map", [key]) if key else ("set", [])
        fields = self._node((*path, 0)).get("properties", {})
        defaults = {key: fields[key]["default"] for key in keys if fields.get(key, {}).get("default")}
        return Form(atomic=kind not in ("map", "set"), keys=tuple(sorted(keys)), defaults=defaults)

    def type_at(self, path: Path) -> str | None:
        """None where a value may have several."""
        node = self._node(path)
        return None if node.get("format") == "int-or-string" else node.get("type")

    def fields_at(self, path: Path) -> list[str]:
        return list(self._node(path).get("properties", {}))

    def defaults_at(self, path: Path) -> Object:
        """Return the fields of the map that have a default, each with its value."""
        fields = self._node(path).get("properties", {})
        return {name: field["default"] for name, field in fields.items() if "default" in field}

    def required_at(self, path: Path) -> list[str]:
        """The fields that must be given, as they have no default."""
        return [name for name in self._node(path).get("required", []) if not self._node((*path, name)).get("default")]

    @functools.cached_property
    def is_built_in(self) -> bool:
        """Say whether the kind is the server's own. The schema of a custom resource has another name."""
        return any(node is self._root and name.startswith(_BUILT_IN) for name, node in self._schemas.items())

    def unions_at(self, path: Path) -> list[set[str]]:
        """Return the sets of fields of which the map may have only one."""
        node = self._node(path)
        choices = [each.get("required", ()) for each in node.get("oneOf", ())]
        one_of = {names[0] for names in choices if len(names) == 1}
        return [one_of, set(node.get("properties", ()) if node.get("maxProperties") == 1 else ())]

    def has_transition_rule(self, path: Path, depth: int = 8) -> bool:
        """Say whether a validation rule compares the value, or a part of it, with its earlier self."""
        for length in range(len(path) + 1):
            rules = " ".join(each["rule"] for each in self._node(path[:length]).get("x-kubernetes-validations", ()))
            for asks_only_if_present, fields in _OLD_SELF.findall(rules.replace(".value()", "")):
                names, rest = re.findall(r"\w+", fields), path[length:]
                is_deeper = asks_only_if_present and len(rest) > len(names)
                if not is_deeper and all(name.replace("__dash__", "-") == it for name, it in zip(names, rest)):
                    return True
        children = self.fields_at(path) if depth and not self.is_built_in else ()
        return any(self.has_transition_rule((*path, name), depth - 1) for name in children)

    def is_verbatim(self, path: Path) -> bool:
        """Whether the server stores a single value there as it is given."""
        is_plain = self.type_at(path) in ("string", "integer", "boolean")
        return is_plain and self._node(path).get("format") not in ("date-time", "byte")

    def may_hold_fractions(self, path: Path, depth: int = 8) -> bool:
        """Say whether the value is, or can be, a map or list with a number in it that is no integer."""
        node = self._node(path)
        if node.get("x-kubernetes-preserve-unknown-fields") or not node or not depth:
            return True
        names = [*node.get("properties", {}), *[""] * bool(node.get("additionalProperties"))]
        children = [(*path, step) for step in ([0] if "items" in node else names)]
        return any(self.type_at(child) == "number" or self.may_hold_fractions(child, depth - 1) for child in children)

    def check(self, body: Object) -> None:
        """Raise for the first unknown field or wrong type."""
        for _path, error in self.faults(body):
            raise error

    def faults(self, body: Object) -> Iterator[tuple[Path, PatchworkError]]:
        """Yield each unknown field and each wrong type, with its place in the body."""
        for path, value in walk(body):
            if isinstance(path[-1], str) and (known := self._only_fields(path[:-1])) and path[-1] not in known:
                yield path, UnknownField(f"There is no field {render_in(body, path)}.{_suggest(path[-1], known)}")
            node = self._node(path)
            kind = node.get("type", "")
            if kind not in _TYPES or node.get("format") == "int-or-string" or node.get("x-kubernetes-int-or-string"):
                continue
            types, wanted = _TYPES[kind]
            if type(value) in types:
                continue
            if kind == "string" and is_scalar(value):
                yield path, not_a_string(render_in(body, path), value)
            else:
                advice = f" {_FORMAT_ADVICE}" if kind == "string" else ""
                yield path, PatchworkError(f"{render_in(body, path)} has the wrong type. Make it {wanted}.{advice}")

    def check_pointer(self, pointer: Pointer) -> None:
        """A misspelt pointer would otherwise pass as "nothing there"."""
        path: Path = ()
        for token in pointer.tokens:
            node = self._node(path)
            if node.get("type") in ("string", "boolean", "integer", "number"):
                raise PatchworkError(
                    f"{pointer.text} goes on past a single value. Write a / inside a name as ~1. "
                    + (_LIST_FLAGS_ADVICE if str(path[-2:][0]) in ("args", "command") else _FORMAT_ADVICE)
                )
            if (known := self._only_fields(path)) and token not in known:
                raise UnknownField(f"There is no field {token} in {pointer.text}.{_suggest(token, known)}")
            path = (*path, 0 if node.get("type") == "array" else token)

    def _only_fields(self, path: Path) -> list[str]:
        """The fields of an object that takes no others."""
        node = self._node(path)
        if node.get("additionalProperties") or node.get("x-kubernetes-preserve-unknown-fields"):
            return []
        return list(node.get("properties", {}))

    def _node(self, path: Path) -> Object:
        key = tuple(segment if isinstance(segment, str) else None for segment in path)
        if key not in self._nodes:
            parent, name = self._node(path[:-1]), key[-1]
            fields = parent.get("properties") or {}
            child = parent.get("items") if name is None else fields.get(name, parent.get("additionalProperties"))
            node = child if isinstance(child, dict) else {}
            if reference := node.get("$ref") or (node.get("allOf") or [{}])[0].get("$ref"):
                node = {**self._schemas.get(reference.rpartition("/")[2], {}), **node}
            self._nodes[key] = node
        return self._nodes[key]


def _suggest(name: str, known: list[str]) -> str:
    return did_you_mean(re.sub(r"[_-]", "", name), known) or f" The fields there are: {', '.join(known)}."
