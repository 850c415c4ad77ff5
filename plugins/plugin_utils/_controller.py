"""Run a task inside the controller's process, as a module on localhost would run it."""

from __future__ import annotations

import contextlib
import datetime
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ansible.module_utils.common.text.converters import to_text

from ..module_utils._documents import MAX_DEPTH
from ..module_utils._errors import PatchworkError
from ..module_utils._kube.config import variables_of
from ..module_utils._tasks.base import Params, Result, Run, Task, execute

try:
    from ansible.template import trust_as_template  # noqa: F401  # pylint: disable=unused-import
except ImportError:
    _TEXT_IS_TEMPLATED = True
else:
    _TEXT_IS_TEMPLATED = False

_PATH_VARIABLES = [
    "KUBECONFIG",
    *(name for option in ("kubeconfig", "ca_cert", "client_cert", "client_key") for name in variables_of(option)),
]


def run_here(task: Task, arguments: Params, run: Run, environment: Mapping[str, Any], folder: str) -> Result:
    """Run on `plain` arguments, with the play's `environment:` in force and relative paths starting at `folder`."""
    with as_a_module(environment, folder):
        return execute(task, arguments, run)


def as_a_module(environment: Mapping[str, Any], folder: str) -> contextlib.AbstractContextManager[None]:
    """It changes the whole process, so threads share one."""
    return _surroundings({**inherited_paths(folder), **environment}, folder)


def inherited_paths(folder: str) -> dict[str, str]:
    """The shell's variables that name files in the current folder, spelt so that a task in `folder` finds them."""

    def located(path: str) -> str:
        is_only_here = os.path.isfile(path) and not os.path.exists(os.path.join(folder, path))
        return os.path.abspath(path) if is_only_here else path

    given = {name: os.environ[name] for name in _PATH_VARIABLES if name in os.environ}
    found = {name: os.pathsep.join(map(located, paths.split(os.pathsep))) for name, paths in given.items()}
    return {name: paths for name, paths in found.items() if paths != given[name]}


def play_environment(templar: Any, variables: Mapping[str, Any]) -> dict[str, Any]:
    """For lookups, which find `environment:` untemplated among their variables."""
    layers = variables.get("environment") or []
    merged: dict[str, Any] = {}
    for layer in layers if isinstance(layers, list) else [layers]:
        merged.update(templar.template(layer) or {})
    return merged


def as_text(value: Any) -> Any:
    """Mark cluster data so that Ansible never renders it. From ansible-core 2.19 that is the default."""
    if not _TEXT_IS_TEMPLATED:
        return value
    from ansible.utils.unsafe_proxy import wrap_var  # imported only here, because newer releases deprecate it

    return wrap_var(value)


def plain(value: Any, path: tuple[str, ...] = ()) -> Any:
    """Ansible's tagged, lazy and encrypted values as JSON types. What YAML has already changed is refused."""
    if len(path) > MAX_DEPTH:
        raise PatchworkError(f"{path[0]} is nested more than {MAX_DEPTH} levels deep. Check that it is a manifest.")
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, (int, float)):
        return int(value) if isinstance(value, int) else float(value)
    if isinstance(value, Mapping):
        for key, item in value.items():
            if key is None or isinstance(key, (bool, float)):
                # What follows a comma in an unquoted value is read as a key without a value, and may be secret.
                read = "something other than text" if item is None else key
                raise PatchworkError(f"YAML read a key in {'.'.join(path)} as {read}. Put quotes around it.")
        return {_text(key): plain(item, (*path, _text(key))) for key, item in value.items()}
    if isinstance(value, datetime.datetime) and path[-1:] != ("creationTimestamp",) and not _is_expires(path):
        raise PatchworkError(f"YAML read {'.'.join(path)} as a time and lost its spelling. Put quotes around it.")
    if isinstance(value, (list, tuple, set, range)) or (isinstance(value, Sequence) and not hasattr(value, "upper")):
        return [plain(item, (*path, str(index))) for index, item in enumerate(value)]
    return _text(value)


def _is_expires(path: tuple[str, ...]) -> bool:
    """Say whether this is the option of a task, a role or a set's patch, for which only the moment counts."""
    is_option = len(path) == 1 or (len(path) == 3 and path[0] == "patches")
    return is_option and path[-1].endswith("expires")


def _text(value: Any) -> str:
    return str.__str__(to_text(value) if isinstance(value, bytes) else str(value))


@contextlib.contextmanager
def _surroundings(environment: Mapping[str, Any], folder: str) -> Iterator[None]:
    values = {_text(name): _text(value) for name, value in environment.items()}
    saved, start = {name: os.environ.get(name) for name in values}, os.getcwd()
    os.environ.update(values)
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(start)
        for name, value in saved.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
