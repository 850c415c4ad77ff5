"""Make a JSON Schema of a patch file, for editors, from the table of options and the module's documentation."""

from __future__ import annotations

import re
from typing import Any

import yaml

from ...doc_fragments.target import ModuleDocFragment as TargetFragment
from ...module_utils._fields.values import Object
from ...module_utils._patch.model import conditions, operations
from ...module_utils._patch.options import MUTUALLY_EXCLUSIVE, OPTIONS
from ...modules.k8s_ssa_patch import DOCUMENTATION

_TEXT, _SCALAR = {"type": "string"}, {"type": ["string", "integer", "boolean"]}
_POINTER = {"type": "string", "pattern": "^/"}
# Ansible reads a number as text where it wants text, and an editor reads `yes` as text.
_TYPES: dict[str, Object] = {
    "str": {"type": ["string", "number"]},
    "path": _TEXT,
    "int": {"type": "integer"},
    "bool": {"anyOf": [{"type": "boolean"}, {"enum": ["yes", "no"]}]},
    "raw": {},
}


def patch_file_schema() -> Object:
    described = {
        name: option
        for text in (TargetFragment.DOCUMENTATION, DOCUMENTATION)
        for name, option in yaml.safe_load(text)["options"].items()
    }
    patch = _mapping(OPTIONS, described)
    patch["required"].remove("patch_name")  # It defaults to the name of the file.
    patch["allOf"] = [{"not": {"required": list(names)}} for names in MUTUALLY_EXCLUSIVE]
    for name, shape in _raw_options().items():
        patch["properties"][name].update(shape)
    # An entry of merge may be its path alone.
    patch["properties"]["merge"].update(
        _one_or_list(
            {"anyOf": [_POINTER, _mapping(OPTIONS["merge"]["options"], described["merge"].get("suboptions", {}))]}
        )
    )
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A patch file of patchwork.kube",
        "definitions": {"patch": patch},
        "if": {"type": "array"},
        "then": {"items": {"$ref": "#/definitions/patch"}},
        "else": {"$ref": "#/definitions/patch"},
    }


def _raw_options() -> dict[str, Object]:
    """Return the shapes that the table leaves to `read_spec`."""
    tests = {
        "value": _SCALAR,
        "one_of": {"type": "array", "items": _SCALAR},
        "prefix": _TEXT,
        "absent": {"const": True},
    }
    condition = {
        **_closed({"path": _POINTER, **tests}, ["path"]),
        "oneOf": [{"required": [it]} for it in conditions.TESTS],
    }
    members = {"op": {"enum": list(operations.NAMES)}, "path": _POINTER, "from": _POINTER, "value": {}}
    return {
        "definition": {"type": ["object", "array", "string"]},
        "json_patch": {
            "type": ["array", "string"],
            "items": {"type": "object", "properties": members, "required": ["op", "path"]},
        },
        "images": _one_or_list(_closed({"from": _TEXT, "to": _TEXT}, ["from", "to"])),
        "only_while": _one_or_list(condition),
        "expires": _TEXT,
        "restart": _one_or_list(_closed({"kind": _TEXT, "name": _TEXT}, ["kind", "name"])),
        "remove": _one_or_list(_POINTER),
        "adds": _one_or_list(_POINTER),
    }


def _mapping(options: dict[str, Object], described: Object) -> Object:
    fields = {name: _option(option, described.get(name, {})) for name, option in options.items()}
    return _closed(fields, [name for name, option in options.items() if option.get("required")])


def _option(option: Object, described: Object) -> Object:
    if "options" in option:
        shape = _mapping(option["options"], described.get("suboptions", {}))
    else:
        shape = {"enum": option["choices"]} if "choices" in option else _TYPES[option.get("elements") or option["type"]]
    return {
        **({"description": _plain(described["description"])} if "description" in described else {}),
        **(_one_or_list(shape) if option["type"] == "list" else shape),
        **({"default": option["default"]} if "default" in option else {}),
    }


def _closed(fields: Object, required: list[str]) -> Object:
    return {"type": "object", "properties": fields, "required": required, "additionalProperties": False}


def _one_or_list(entry: Object) -> Object:
    return {"anyOf": [{"type": "array", "items": entry}, entry]}


def _plain(description: Any) -> str:
    """Return a description without the markup of Ansible's documentation."""
    text = description if isinstance(description, str) else " ".join(description)
    return re.sub(r"\b(?:RV|[BCEIMOUV])\(([^)]*)\)", r"\1", text)
