"""Read the variables of a role or of its playbook from among all that a task can see."""

from __future__ import annotations

from collections.abc import Callable, Collection

from ...module_utils._errors import PatchworkError
from . import daemon_set, resource_slice, runtime_class
from .answers import absolute_kubeconfig, answer_name, options, read_answers, refuse_wrong_names
from .variables import Variables, checked, refuse_misspellings, renamed

CHECKS = {"daemon_set": daemon_set.check, "resource_slice": resource_slice.check, "runtime_class": runtime_class.check}

Resolve = Callable[[list[str]], Variables]


def playbook_names(role: str) -> dict[str, str]:
    """What the playbook calls each of the role's variables."""
    return {f"{role}_{name}": answer_name(name) for name in options(role)}


def role_variables(role: str, names: Collection[str], resolve: Resolve) -> Variables:
    """`names` are all that are defined, and `resolve` gives the values of some. The kubeconfig is never read."""
    spec = {f"{role}_{name}": option for name, option in options(role).items()}
    refuse_misspellings(names, spec, f"{role}_")
    del spec[f"{role}_kubeconfig"]
    values = checked(resolve([name for name in spec if name in names]), spec)
    variables = {name.removeprefix(f"{role}_"): value for name, value in values.items()}
    CHECKS[role](variables)
    return variables


def playbook_variables(role: str, names: Collection[str], resolve: Resolve, ambient: Collection[str] = ()) -> Variables:
    """The same from the playbook's names. `kubeconfig` is empty unless it is a path, which is no secret."""
    known = options(role)
    spec = {answer_name(name): option for name, option in known.items()}
    refuse_wrong_names(names, spec, ambient)
    given = resolve([name for name in spec if name in names])
    given["kubeconfig"] = absolute_kubeconfig(given.get("kubeconfig"))
    spec["kubeconfig"] = {"type": "str"}
    values = checked(read_answers(given, spec), spec)
    variables = {name: values[answer_name(name)] for name in known}
    try:
        CHECKS[role](variables)
    except PatchworkError as error:
        raise PatchworkError(renamed(error.msg, playbook_names(role))) from None
    return variables
