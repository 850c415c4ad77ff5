"""Run a task as an ordinary Ansible module."""

from __future__ import annotations

import os
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from .._redact import mask_arguments
from .base import PRIVATE_ENVIRONMENT, Run, Task, execute_validated


class _Module(AnsibleModule):  # type: ignore[misc]
    def __init__(self, task: Task) -> None:
        self._task = task
        super().__init__(argument_spec=task.spec, mutually_exclusive=task.mutually_exclusive, supports_check_mode=True)

    def _load_params(self) -> None:
        super()._load_params()
        self.params: dict[str, Any]
        os.environ.update(self.params.pop(PRIVATE_ENVIRONMENT, {}))
        self.params = self._task.expand_shorthand(self.params)

    def _log_invocation(self) -> None:
        """Ansible would write the definition and the kubeconfig to the host's syslog."""

    def invocation(self) -> dict[str, Any]:
        return {"module_args": mask_arguments(getattr(self, "params", {}), self._task.spec)}

    def fail_json(self, msg: str, **known: Any) -> None:
        """Also what Ansible calls for invalid arguments."""
        super().fail_json(**self._task.failure(msg, **known), invocation=self.invocation())


def run_module(task: Task) -> None:
    module = _Module(task)
    result = execute_validated(task, module.params, Run(check_mode=module.check_mode, diff=module._diff))
    # The result is masked by position. Ansible's masking by value would also rewrite cluster data that looks alike.
    module.no_log_values.clear()
    for warning in result.pop("warnings", []):
        module.warn(warning)
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result, invocation=module.invocation())
