"""Read the variables of a role or of its playbook from among all that a task can see."""

from __future__ import annotations

import re
from collections.abc import Collection

from ...module_utils._errors import PatchworkError
from . import daemon_set, resource_slice, runtime_class
from .answers import Resolve, absolute_kubeconfig, answer_name, options, read_answers, refuse_wrong_names
from .variables import Variables, checked, refuse_misspellings

ROLES = {module.ROLE: module for module in (daemon_set, resource_slice, runtime_class)}
# These are the options of k8s_ssa_patch that every role has, and passes on as they are.
SHARED = ("patch_name", "force_conflicts", "force_from", "reason", "enforce")


def role_variables(role: str, names: Collection[str], resolve: Resolve) -> Variables:
    """Return the role's checked variables, given the `names` of all that are defined. The kubeconfig is never read."""
    spec = {f"{role}_{name}": option for name, option in options(role).items()}
    refuse_misspellings(names, spec, f"{role}_")
    del spec[f"{role}_kubeconfig"]
    values = checked(resolve([name for name in spec if name in names]), spec)
    variables = {name.removeprefix(f"{role}_"): value for name, value in values.items()}
    ROLES[role].check(variables)
    return variables


def playbook_variables(role: str, names: Collection[str], resolve: Resolve, ambient: Collection[str] = ()) -> Variables:
    """Return the same from the playbook's names. `kubeconfig` is empty unless it is a path, which is no secret."""
    known = options(role)
    spec = {answer_name(name): option for name, option in known.items()}
    refuse_wrong_names(names, spec, ambient)
    given = resolve([name for name in spec if name in names])
    given["kubeconfig"] = absolute_kubeconfig(given.get("kubeconfig"))
    spec["kubeconfig"] = {"type": "str"}
    values = checked(read_answers(given, spec), spec)
    variables = {name: values[answer_name(name)] for name in known}
    try:
        ROLES[role].check(variables)
    except PatchworkError as error:
        raise PatchworkError(in_playbook_names(error.msg, role)) from None
    return variables


def in_playbook_names(message: str, role: str) -> str:
    """Return the message with each of the role's variables called as its playbook calls it."""
    names = {f"{role}_{name}": answer_name(name) for name in options(role)}
    return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), message)
