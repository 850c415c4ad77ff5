# Copyright (c) The patchwork.kube maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: pool_report_options
short_description: The variables of the pool report, cleaned for its tasks
version_added: 0.1.0
author:
  - The patchwork.kube maintainers (!UNKNOWN)
description:
  - Used by the playbook C(patchwork.kube.pool_report), whose variables may be the answers to an AWX survey.
  - Drops blank answers, reads lists and booleans from text, and makes C(report_path) and C(kubeconfig) absolute.
  - Asks for C(devices) where a page is written, unless the answers say otherwise or the source cannot give them.
  - Asks for C(pending_claims) too, unless the answers turn off those or the C(devices).
options:
  _input:
    description: The variables by name.
    type: dict
    required: true
  check_extra_vars:
    description: Fail on an extra variable that looks like a misspelling of one of these.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Clean two answers
  ansible.builtin.debug:
    msg: "{{ {'driver': 'gpu.example.com', 'node_name': ''} | patchwork.kube.pool_report_options }}"
"""

RETURN = r"""
_value:
  description: The variables that have a value.
  type: dict
"""

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._errors import PatchworkError
from ..plugin_utils._controller import as_text
from ..plugin_utils._reports.answers import LINES, WORDS, cleaned
from ..plugin_utils._roles.answers import extra_variables, refuse_wrong_names

_BOOLEANS = ("devices", "schedulable_only", "pending_claims")
_LISTS = {"device_selectors": LINES, "extended_resources": WORDS}


def pool_report_options(answers: Mapping[str, Any], check_extra_vars: bool = False) -> Any:
    try:
        if check_extra_vars:
            refuse_wrong_names(sorted(extra_variables()), answers)
        options = cleaned(answers, _BOOLEANS, _LISTS)
    except PatchworkError as error:
        raise AnsibleFilterError(error.msg) from None
    is_computed = options.get("source") != "native"
    # Whoever turns the devices off wants a page that names no claims and no pods.
    options.setdefault("pending_claims", is_computed and options.get("devices", True))
    if "report_path" in options:
        options.setdefault("devices", is_computed)
    return as_text(options)


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"pool_report_options": pool_report_options}
