"""What every task shares: validate, connect, run, catch, mask. Both the module and the fast path end here."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ansible.module_utils.ansible_release import __version__ as ansible_version
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.errors import UnsupportedError

from .._collector import collect_seldom
from .._errors import PatchworkError
from .._kube.client import Client
from .._kube.config import CONNECTION_OPTIONS, resolve
from .._redact import scrub

Params = dict[str, Any]
Result = dict[str, Any]

# The action plugin hands a module, in this argument, the variables that must stay off its command line.
PRIVATE_ENVIRONMENT = "_patchwork_environment"

# Later releases of ansible-core warn about a result that has `skipped`. Its `msg` says the same.
_MAY_RETURN_SKIPPED = tuple(map(int, ansible_version.split(".")[:2])) <= (2, 22)


@dataclass
class Run:
    """One run of a task: its modes, and what it tells the user on the way."""

    check_mode: bool = False
    diff: bool = False
    show: Callable[[str], None] | None = None
    warnings: list[str] = field(default_factory=list)
    secrets: set[str] = field(default_factory=set)

    def warn(self, message: str) -> None:
        self.warnings.append(message)

    def hide(self, secret: str) -> None:
        self.secrets.add(secret)

    def progress(self, message: str) -> None:
        """Shown at once on the fast path. An ordinary module has no way to."""
        if self.show:
            self.show(scrub(message, self.secrets))


@dataclass(frozen=True)
class Task:
    """`returns` holds every return key with its empty value, so that a failure has them all too."""

    name: str
    argument_spec: dict[str, Any]
    run: Callable[[Params, Client, Run], Result]
    returns: Result
    mutually_exclusive: Sequence[Sequence[str]] = ()
    expand_shorthand: Callable[[Params], Params] = dict  # before validation, for forms that a spec cannot describe
    has_libraries: Callable[[Params], bool] = lambda _arguments: True  # whether this interpreter can run it

    @property
    def spec(self) -> dict[str, Any]:
        return {**CONNECTION_OPTIONS, **self.argument_spec}

    def failure(self, message: str, **known: Any) -> Result:
        return {
            "changed": False,
            "server": None,
            **copy.deepcopy(self.returns),
            **known,
            "failed": True,
            "msg": message,
        }


def execute(task: Task, arguments: Params, run: Run) -> Result:
    """Run a task on plain, unvalidated arguments. A failure is a result with `failed` and `msg`."""
    arguments = task.expand_shorthand(arguments)
    checked = ArgumentSpecValidator(task.spec, mutually_exclusive=task.mutually_exclusive).validate(arguments)
    if checked.error_messages:
        message = checked.error_messages[0]
        if isinstance(checked.errors[0], UnsupportedError):
            message = f"Unsupported parameters for (patchwork.kube.{task.name}) module: {message}"
        return task.failure(scrub(message, checked._no_log_values))
    return execute_validated(task, checked.validated_parameters, run)


def execute_validated(task: Task, params: Params, run: Run) -> Result:
    collect_seldom()
    server = None
    try:
        connection = resolve(params)
        server = connection.server
        with contextlib.closing(Client(connection, run)) as client:
            result = {
                "changed": False,
                "server": server,
                **copy.deepcopy(task.returns),
                **task.run(params, client, run),
            }
    except PatchworkError as error:
        message = scrub(error.msg, run.secrets) + (f" (server: {server})" if server else "")
        result = task.failure(message, **{**error.result, "server": server})
    if not _MAY_RETURN_SKIPPED:
        result.pop("skipped", None)
    if run.warnings:
        result["warnings"] = [scrub(warning, run.secrets) for warning in dict.fromkeys(run.warnings)]
    return result
