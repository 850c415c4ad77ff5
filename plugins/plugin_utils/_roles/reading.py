"""Read the variables of a role or of its playbook from among all that a task can see."""

from __future__ import annotations

import re
from collections.abc import Collection

from ansible.utils.display import Display

from ...module_utils._errors import PatchworkError
from ...module_utils._patch.model import expiry
from ...module_utils._patch.model.conditions import Condition
from . import daemon_set, resource_slice, runtime_class
from .answers import Resolve, absolute_kubeconfig, answer_name, options, read_answers, refuse_wrong_names
from .variables import Variables, checked, refuse_misspellings

ROLES = {module.ROLE: module for module in (daemon_set, resource_slice, runtime_class)}
# These are the options of k8s_ssa_patch that every role has, and passes on as they are.
SHARED = ("patch_name", "force_conflicts", "force_from", "reason", "enforce", "only_while", "expires")


def role_variables(role: str, names: Collection[str], resolve: Resolve) -> Variables:
    """Return the role's checked variables, given the `names` of all that are defined. The kubeconfig is never read."""
    spec = {f"{role}_{name}": option for name, option in options(role).items()}
    refuse_misspellings(names, spec, f"{role}_")
    del spec[f"{role}_kubeconfig"]
    values = checked(resolve([name for name in spec if name in names]), spec)
    variables = {name.removeprefix(f"{role}_"): value for name, value in values.items()}
    _check(role, variables)
    if variables["state"] == "present" and expiry.has_passed(variables["expires"] or None):
        Display().warning(
            f"The patch {variables['patch_name']} expired on {variables['expires']}, so this run undoes it."
        )
        variables.update(state="absent")
    return variables


def _check(role: str, variables: Variables) -> None:
    """Check the variables, and give `expires` as text."""
    ROLES[role].check(variables)
    variables["expires"] = variables["expires"] and expiry.normalised(variables["expires"])
    for entry in variables["only_while"]:
        Condition.of(entry)
    # These make an object of their own, which has no owner to judge by.
    for name in (name for name in ("handler", "taints") if variables["only_while"] and variables.get(name)):
        raise PatchworkError(
            f"{role}_only_while does not go with {role}_{name}, which can create an object. Give only one."
        )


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
        _check(role, variables)
    except PatchworkError as error:
        raise PatchworkError(in_playbook_names(error.msg, role)) from None
    return variables


def in_playbook_names(message: str, role: str) -> str:
    """Return the message with each of the role's variables called as its playbook calls it."""
    names = {f"{role}_{name}": answer_name(name) for name in options(role)}
    return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), message)
