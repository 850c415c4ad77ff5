"""The variables of a role or a playbook, as its first task gives them."""

from plugins.plugin_utils._reports.answers import report_variables
from plugins.plugin_utils._roles.reading import playbook_variables, role_variables


def variables(role, **values):
    given = {f"{role}_{name}": value for name, value in {"patch_name": "p", **values}.items()}
    return role_variables(role, given, lambda names: {name: given[name] for name in names})


def answers(role, **values):
    given = {"patch_name": "p", **values}
    return playbook_variables(role, given, lambda names: {name: given[name] for name in names})


def report_answers(playbook, given):
    return report_variables(playbook, given, lambda names: {name: given[name] for name in names})
