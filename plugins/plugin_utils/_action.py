"""The fast path: run a task in the controller's worker, or else as an ordinary module."""

from __future__ import annotations

from typing import Any, ClassVar

from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._errors import PatchworkError
from ..module_utils._kube.config import CONNECTION_OPTIONS, variables_of
from ..module_utils._kube.credentials import HAS_CLIENT
from ..module_utils._redact import is_path
from ..module_utils._tasks.base import PRIVATE_ENVIRONMENT, Params, Result, Run, Task
from . import _contexts
from ._controller import as_a_module, as_text, inherited_paths, plain, run_here

# The roles pass several options in this task variable, because Ansible warns of a template in `args`.
_SHARED_OPTIONS = "_patchwork_options"
# An async task keeps its whole `environment:` in this attribute for `until`, which makes a new action for each try.
_WHOLE_ENVIRONMENT = "_patchwork_whole_environment"


class TaskAction(ActionBase):  # type: ignore[misc]
    TASK: ClassVar[Task]

    _supports_check_mode = True
    _supports_async = True

    def arguments(self) -> Params:
        """The task's arguments, with whatever only the controller can supply."""
        arguments: Params = plain(self._task.args)
        return arguments

    def for_each_context(self, arguments: dict[str, Params], task_vars: dict[str, Any]) -> dict[str, Params]:
        """Return the arguments of each context, with whatever differs between clusters."""
        return arguments

    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        variables = task_vars or {}
        if hasattr(self._task, _WHOLE_ENVIRONMENT):
            self._task.environment = getattr(self._task, _WHOLE_ENVIRONMENT)
        environment: dict[str, Any] = {}
        self._compute_environment_string(environment)
        try:
            shared = plain(self._templar.template(variables.get(_SHARED_OPTIONS, {})))
            arguments = self._with_connection_defaults({**self.arguments(), **shared}, variables)
            contexts = plain(self._templar.template(variables.get(_contexts.VARIABLE)))
            if isinstance(contexts, (list, str)) and contexts != "":
                result = self._run_on_contexts(contexts, arguments, environment, variables)
            elif self._is_fast(variables):
                result = run_here(self.TASK, arguments, self._new_run(), environment, self._loader.get_basedir())
            else:
                return self._run_module(arguments, environment, task_vars)
        except PatchworkError as error:
            result = self.TASK.failure(error.msg)
        if self._task.no_log:
            result.pop("diff", None)
        return as_text(result)  # type: ignore[no-any-return]

    def _new_run(self) -> Run:
        show = None if self._task.no_log else Display().display
        return Run(check_mode=bool(self._task.check_mode), diff=bool(self._task.diff), show=show)

    def _run_on_contexts(
        self, contexts: list[str] | str, arguments: Params, environment: dict[str, Any], task_vars: dict[str, Any]
    ) -> Result:
        with as_a_module(environment, self._loader.get_basedir()):
            each = self.for_each_context(_contexts.arguments_by_context(contexts, arguments), task_vars)
            if self._is_fast(task_vars):
                return _contexts.joined(_contexts.in_parallel(self.TASK, each, self._new_run))
        return _contexts.joined({name: self._run_module(each[name], dict(environment), task_vars) for name in each})

    def _with_connection_defaults(self, arguments: Params, task_vars: dict[str, Any]) -> Params:
        """A blank connection option is not set, so it must not hide module_defaults and change the cluster."""
        blank = [name for name in CONNECTION_OPTIONS if name in arguments and arguments[name] in (None, "")]
        layers = {key: value for layer in self._task.module_defaults or () for key, value in layer.items()}
        for key in ("group/patchwork.kube.k8s", f"patchwork.kube.{self.TASK.name}") if blank else ():
            defaults = self._templar.template(layers.get(key) or {})
            found = plain({name: defaults[name] for name in blank if name in defaults})
            # Before ansible-core 2.19, omit is a piece of text.
            arguments.update({name: value for name, value in found.items() if value != task_vars.get("omit")})
        return arguments

    def _is_fast(self, task_vars: dict[str, Any]) -> bool:
        wanted = self._templar.template(task_vars.get("patchwork_kube_fast_path", True))
        return (
            boolean(wanted, strict=False)
            and self._shares_our_environment()
            and not self._task.async_val
            and HAS_CLIENT  # The host's interpreter may have a library that the controller's lacks.
            and self.TASK.has_libraries(self._task.args)
        )

    def _shares_our_environment(self) -> bool:
        return self._connection.transport == "local" and not self._connection.become

    def _run_module(self, arguments: Params, environment: dict[str, Any], task_vars: dict[str, Any] | None) -> Result:
        if self._shares_our_environment():
            environment = {**inherited_paths(self._loader.get_basedir()), **environment}
        _move_credentials(environment, arguments)
        saved, self._task.environment = self._task.environment, [as_text(environment)]
        wrap_async = self._task.async_val and not self._connection.has_native_async
        try:
            result: Result = self._execute_module(
                module_name=f"patchwork.kube.{self.TASK.name}",
                module_args=arguments,
                task_vars=task_vars,
                wrap_async=wrap_async,
            )
        finally:
            if self._task.async_val:
                # Ansible polls the job with a module of its own, which gets the task's environment as we leave it.
                setattr(self._task, _WHOLE_ENVIRONMENT, saved)
            else:
                self._task.environment = saved
            if not wrap_async:
                self._remove_tmp_path(self._connection._shell.tmpdir)
        return result


def _move_credentials(environment: dict[str, Any], arguments: Params) -> None:
    """Ansible puts `environment:` on the module's command line, which -vvv and `ps` show. Arguments travel unseen."""
    for option in ("api_key", "password", "host", "proxy", "kubeconfig", "ca_cert", "client_cert", "client_key"):
        spec = CONNECTION_OPTIONS[option]
        for variable in variables_of(option):
            if spec["type"] == "path" and is_path(environment.get(variable)):
                continue
            value = environment.pop(variable, None)
            if value and not any(arguments.get(name) for name in (option, *spec.get("aliases", ()))):
                arguments[option] = plain(value)
    for header in ("proxy_basic_auth", "basic_auth"):
        if value := environment.pop(f"K8S_AUTH_PROXY_HEADERS_{header.upper()}", None):
            arguments["proxy_headers"] = {header: plain(value), **(arguments.get("proxy_headers") or {})}
    # These stay variables, as the option `proxy` has another rank and a credential plugin would not see it.
    proxies = {plain(name): str(plain(value)) for name, value in environment.items() if _is_proxy_variable(name)}
    if private := {name: url for name, url in proxies.items() if "@" in url}:
        arguments[PRIVATE_ENVIRONMENT] = private
        for name in private:
            del environment[name]


def _is_proxy_variable(name: Any) -> bool:
    return str(name).lower().endswith("_proxy")
