"""Declare the options of a patch once, as plain data. Tasks, sets, roles and `read_spec` read this table."""

from __future__ import annotations

import re
from typing import Any

from .._fields.text import FORMATS

Options = dict[str, Any]

TARGET_OPTIONS: dict[str, dict[str, Any]] = {
    "api_version": {"type": "str"},
    "kind": {"type": "str"},
    "kinds": {"type": "list", "elements": "str"},
    "name": {"type": "str"},
    "namespace": {"type": "str"},
    "label_selectors": {"type": "list", "elements": "str"},
    "field_selectors": {"type": "list", "elements": "str"},
    "namespace_selectors": {"type": "list", "elements": "str"},
    "all_objects": {"type": "bool", "default": False},
    "all_namespaces": {"type": "bool", "default": False},
}
MERGE_OPTIONS: dict[str, dict[str, Any]] = {
    "path": {"type": "str", "required": True},
    "by": {"type": "list", "elements": "str"},
    "format": {"type": "str", "choices": list(FORMATS)},
    "after": {"type": "str"},
    "replaces": {"type": "str"},
    "within": {"type": "str"},
    "list_flags": {"type": "list", "elements": "str"},
    "at": {"type": "str", "choices": ["start", "end"], "default": "end"},
}
OPTIONS: dict[str, dict[str, Any]] = {
    **TARGET_OPTIONS,
    "patch_name": {"type": "str", "required": True},
    "state": {"type": "str", "choices": ["present", "absent", "released"], "default": "present"},
    "everywhere": {"type": "bool", "default": False},
    "definition": {"type": "raw"},
    "src": {"type": "path"},
    "json_patch": {"type": "raw"},
    "images": {"type": "raw"},
    "only_while": {"type": "raw"},
    "expires": {"type": "raw"},
    "restart": {"type": "raw"},
    "force_conflicts": {"type": "bool", "default": False},
    "force_from": {"type": "list", "elements": "str"},
    "reason": {"type": "str"},
    "enforce": {"type": "bool", "default": False},
    "merge": {"type": "list", "elements": "dict", "options": MERGE_OPTIONS},
    "remove": {"type": "raw"},
    "adds": {"type": "raw"},
    "secret_backup": {"type": "bool", "default": True, "no_log": False},
    "if_missing": {"type": "str", "choices": ["fail", "skip", "wait", "create"], "default": "fail"},
    "subresource": {"type": "str", "choices": ["status"]},
    "wait": {"type": "bool", "default": False},
    "wait_timeout": {"type": "int", "default": 300},
    "wait_condition": {
        "type": "dict",
        "options": {
            "type": {"type": "str", "required": True},
            "status": {"type": "raw", "default": "True"},
            "reason": {"type": "str"},
        },
    },
    "wait_field": {"type": "dict", "options": {"path": {"type": "str", "required": True}, "value": {"type": "raw"}}},
    "rollback_on_failure": {"type": "bool", "default": False},
    "return_object": {"type": "bool", "default": True},
}
MUTUALLY_EXCLUSIVE = [("definition", "src")]
# Ansible reads JSON text and `path=/spec/x` as a dict.
_DICT_AS_TEXT = re.compile(r"\s*(\{|\w+=)")


def expand_shorthand(arguments: Options) -> Options:
    """Spell out each `merge` entry that is only a path, which Ansible would cut at its commas and equals signs."""

    def is_path(entry: Any) -> bool:
        return isinstance(entry, str) and not _DICT_AS_TEXT.match(entry)

    merge = arguments.get("merge")
    entries = [merge] if is_path(merge) else merge
    if not isinstance(entries, list):
        return arguments
    return {**arguments, "merge": [{"path": entry} if is_path(entry) else entry for entry in entries]}
