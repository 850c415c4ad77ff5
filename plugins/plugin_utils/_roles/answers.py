"""A playbook's variables, which have no prefix and may be the answers to a survey."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from ansible.parsing.dataloader import DataLoader
from ansible.utils.display import Display
from ansible.utils.vars import load_extra_vars

from ...module_utils._documents import parse_documents, read_documents
from ...module_utils._errors import PatchworkError
from ...module_utils._redact import is_path
from .variables import Spec, Variables, refuse_misspellings

Resolve = Callable[[list[str]], Variables]  # It returns the values of the named variables, templated.

# Ansible reserves these names.
_RENAMED = {"name": "target_name", "namespace": "target_namespace", "args": "container_args"}
_ROLES = ("daemon_set", "resource_slice", "runtime_class")
_OF_EVERY_REPORT = ("report_path", "kubeconfig", "context", "contexts")
_OF_PATCH_REPORTS = ("inventory_namespace", "fail_on_drift", *_OF_EVERY_REPORT)
REPORTS = {
    "patch_set": ("set_name", "src", "patches", "overlays", "overlay_root", "state", "prune", *_OF_PATCH_REPORTS),
    "patch_report": ("optional_kinds", *_OF_PATCH_REPORTS),
    "pool_report": (
        *("driver", "pool_name", "node_name", "device_class", "device_selectors", "extended_resources"),
        *("device_names", "schedulable_only", "pending_claims", "partition_attribute", "limit", "devices", "source"),
        *_OF_EVERY_REPORT,
    ),
}


def options(role: str) -> dict[str, Any]:
    """Return the role's argument spec, by the variables' names without the prefix."""
    path = Path(__file__).parents[3] / "roles" / role / "meta" / "argument_specs.yml"
    spec = read_documents(str(path), path.name)[0]["argument_specs"]["main"]["options"]
    return {name.removeprefix(f"{role}_"): option for name, option in spec.items()}


def answer_name(variable: str) -> str:
    """What a playbook calls a role's variable, given without its prefix."""
    return _RENAMED.get(variable, variable)


def extra_variables() -> set[str]:
    """The names given with -e, which is also how AWX passes a survey. Ansible has read them already."""
    return set(load_extra_vars(DataLoader()))


def refuse_wrong_names(names: Iterable[str], known: Iterable[str], ambient: Collection[str] = ()) -> None:
    """Refuse a misspelt answer. A workflow gives all its variables to each job, so another playbook's are none."""
    names, known = list(names), list(known)
    for short, long in _RENAMED.items():
        if short in names and long in known and long not in names:
            raise PatchworkError(f"This playbook has no variable {short}. Call it {long}.")
    foreign = {name for name in names if name.startswith(("awx_", "tower_"))}
    foreign.update(*REPORTS.values(), *(map(answer_name, options(role)) for role in _ROLES))
    refuse_misspellings(names, known, ambient={*ambient, *foreign})
    if "contexts" in names and "contexts" not in known and "context" not in names:
        Display().warning("This playbook patches one cluster, and ignores contexts. Set context to choose it.")


def read_answers(given: Variables, spec: Spec) -> Variables:
    """Dicts and lists from their text. Blank text becomes empty."""
    return {
        name: _from_text(value, spec[name], name) if isinstance(value, str) else value for name, value in given.items()
    }


def absolute_kubeconfig(kubeconfig: Any) -> str:
    """Empty unless it is paths. Ansible would start them at the playbook, which is inside the collection."""
    items = kubeconfig if isinstance(kubeconfig, list) else [kubeconfig]
    if not all(isinstance(item, str) and is_path(item.strip()) for item in items):
        return ""
    paths = [path for item in items for path in item.strip().split(os.pathsep) if path]
    return os.pathsep.join(os.path.abspath(os.path.expanduser(os.path.expandvars(path))) for path in paths)


def _from_text(text: str, option: Mapping[str, Any], name: str) -> Any:
    if option["type"] not in ("dict", "list") or not text.strip():
        return text.strip()
    # A label selector such as !canary is no YAML.
    if option.get("elements") == "str" and not text.lstrip().startswith(("[", "- ")):
        return [line.strip() for line in text.splitlines() if line.strip()]
    documents = parse_documents(text, name)
    shape, sample = (dict, "a map, like {key: value}") if option["type"] == "dict" else (list, "a list, like [a, b]")
    if len(documents) > 1 or not all(isinstance(document, shape) for document in documents):
        raise PatchworkError(f"{name} must be {sample}. Write it as one YAML or JSON document.")
    return documents[0] if documents else None
