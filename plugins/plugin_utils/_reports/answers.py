"""Clean the variables of a report's playbook, which may be the answers to a survey."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from typing import Any

import yaml
from ansible.module_utils.parsing.convert_bool import boolean

from ...module_utils._errors import PatchworkError
from ...module_utils._sets.inventory import check_set_name
from .._contexts import ALL
from .._roles.answers import REPORTS, Resolve, absolute_kubeconfig, extra_variables, refuse_wrong_names
from .._roles.variables import Variables

_WORDS, _LINES = r"[\s,]", r"[\r\n]"
_BOOLEANS = ("prune", "fail_on_drift", "devices", "schedulable_only", "pending_claims")
# This says what separates the items of each list, where it is given as text.
_LISTS = {"optional_kinds": _WORDS, "extended_resources": _WORDS, "device_names": _WORDS, "device_selectors": _LINES}
_NO_CONTEXT = "contexts names no context. Give a list of names, or all. For the current context, leave it out."


def report_variables(playbook: str, names: Collection[str], resolve: Resolve) -> Variables:
    """Return the answers that are not blank. Those that may hold a secret are left for the tasks to read."""
    refuse_wrong_names(sorted(extra_variables()), REPORTS[playbook])
    options = _cleaned(resolve([name for name in REPORTS[playbook] if name in names and name != "patches"]))
    if playbook == "patch_set":
        if "set_name" not in options:
            raise PatchworkError("set_name is required, and may not be blank. Give the name of the set.")
        check_set_name(str(options["set_name"]))
    if playbook == "pool_report":
        is_computed = options.get("source") != "native"
        # Whoever turns the devices off wants a page that names no claims and no pods.
        options.setdefault("pending_claims", is_computed and options.get("devices", True))
        if "report_path" in options:
            options.setdefault("devices", is_computed)
    # The page is written last, when the clusters may have been changed already.
    elif "report_path" in options and not os.path.isdir(folder := os.path.dirname(options["report_path"])):
        raise PatchworkError(f"report_path is in {folder}, and no such folder exists. Make it first.")
    return options


def _cleaned(answers: Variables) -> Variables:
    trimmed = {name: value.strip() if isinstance(value, str) else value for name, value in answers.items()}
    if trimmed.get("contexts") == []:
        raise PatchworkError(_NO_CONTEXT)
    options = {name: value for name, value in trimmed.items() if value not in (None, "", [])}
    for name, value in options.items():
        if name == "overlays":
            folders = (
                _items(value, r"[\r\n,]") if isinstance(value, str) else value if isinstance(value, list) else [value]
            )
            options[name] = [_absolute(folder) if str(folder).strip() else "" for folder in folders]
        elif name in _LISTS and isinstance(value, str):
            options[name] = _items(value, _LISTS[name])
        elif name in _BOOLEANS:
            options[name] = _boolean(name, value)
        elif name in ("src", "overlay_root", "report_path"):
            options[name] = _absolute(value)
        elif name == "contexts":
            options[name] = _contexts(options)
        elif name == "kubeconfig":
            options[name] = absolute_kubeconfig(value)
    return options


def _absolute(path: Any) -> str:
    """Ansible would start a relative path at the playbook, which is inside the installed collection."""
    return os.path.abspath(os.path.expanduser(str(path)))


def _contexts(options: Variables) -> list[str] | str:
    given = options["contexts"]
    if "context" in options:
        raise PatchworkError("context contradicts contexts. Give only one of them.")
    if given == ALL:
        return ALL
    names = _items(given, r"[\r\n,]") if isinstance(given, str) else given
    if not isinstance(names, list) or not all(isinstance(name, (str, int)) and str(name).strip() for name in names):
        raise PatchworkError("contexts takes a list of names, none of them blank, or all.")
    if not names:
        raise PatchworkError(_NO_CONTEXT)
    return list(dict.fromkeys(map(str, names)))


def _boolean(name: str, value: Any) -> bool:
    try:
        return bool(boolean(value))
    except TypeError:
        raise PatchworkError(f"{name} is {value!r}. Give true or false.") from None


def _items(text: str, separator: str) -> list[Any]:
    """A YAML or JSON list, or else the parts of the text."""
    try:
        parsed = yaml.load(text, Loader=yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        parsed = None
    return parsed if isinstance(parsed, list) else [part.strip() for part in re.split(separator, text) if part.strip()]
