from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils._preload import preloading

with preloading():
    from ..module_utils._errors import PatchworkError
    from ..plugin_utils._controller import as_text, plain
    from ..plugin_utils._reports.answers import report_variables
    from ..plugin_utils._reports.patches import Report
    from ..plugin_utils._reports.pools import artifact
    from ..plugin_utils._roles.answers import REPORTS, extra_variables
    from ..plugin_utils._roles.reading import ROLES, SHARED, in_playbook_names, playbook_variables, role_variables

# A playbook hands its checked answers to its role in this variable.
_ANSWERS = "_patchwork_answers"


class ActionModule(ActionBase):  # type: ignore[misc]
    """This is an action because Ansible puts its own words in front of an error from a filter or a lookup."""

    _supports_check_mode = True
    _requires_connection = False

    def run(self, tmp: Any = None, task_vars: dict[str, Any] | None = None) -> Any:
        super().run(tmp, task_vars)
        visible, role = dict(task_vars or {}), self._task.args.get("role")
        try:
            return as_text(self._prepare(visible, **plain(self._task.args)))
        except PatchworkError as error:
            message = in_playbook_names(error.msg, role) if _ANSWERS in visible else error.msg
            return as_text({"failed": True, "msg": message})

    def _prepare(self, visible: dict[str, Any], playbook: str = "", role: str = "", inputs: Any = None) -> Any:
        def resolve(names: list[str]) -> Any:
            values = plain(self._templar.template({name: visible[name] for name in names}))
            return _without(values, visible["omit"]) if "omit" in visible else values

        if inputs and playbook:
            return {"summary": artifact(*inputs) if playbook == "pool_report" else Report(*inputs).summary()}
        if inputs:
            plan = ROLES[role].plan(*inputs)
            return {"warnings": plan.pop("warnings", []), "plan": plan}
        if playbook in REPORTS:
            return {"variables": report_variables(playbook, visible, resolve)}
        if playbook:
            # Every playbook sees the inventory's variables and the facts, so they may be meant for any.
            ambient = set(visible["hostvars"][visible["inventory_hostname"]]) - extra_variables()
            return {"variables": playbook_variables(playbook, visible, resolve, ambient)}
        for name, answer in self._templar.template(visible.get(_ANSWERS, {})).items():
            if f"{role}_{name}" not in extra_variables():
                visible[f"{role}_{name}"] = answer
        variables = role_variables(role, visible, resolve)
        return {"variables": variables, "shared": {name: variables[name] for name in SHARED}}


def _without(value: Any, omit: Any) -> Any:
    """Before ansible-core 2.19, omit is a piece of text that only task arguments are cleared of."""
    if isinstance(value, dict):
        return {key: _without(item, omit) for key, item in value.items() if item != omit}
    if isinstance(value, list):
        return [_without(item, omit) for item in value if item != omit]
    return value
