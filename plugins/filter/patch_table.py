# Copyright (c) The patchwork.kube maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: patch_table
short_description: A patch set's result as an aligned table
version_added: 0.2.0
author: The patchwork.kube maintainers (!UNKNOWN)
description:
  - Gives each patch with its status, author and reason, and then what has drifted.
options:
  _input:
    description: The registered result of M(patchwork.kube.k8s_ssa_patch_set).
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Look for drift
  patchwork.kube.k8s_ssa_patch_set:
    name: platform
    src: patches/
  check_mode: true
  register: drift

- name: Show the table
  ansible.builtin.debug:
    msg: "{{ drift | patchwork.kube.patch_table }}"
"""

RETURN = r"""
_value:
  description: The lines of the table.
  type: list
  elements: str
"""

from typing import Any

from ..plugin_utils._controller import as_text, plain
from ..plugin_utils._reports.patch_table import table
from ..plugin_utils._reports.patches import Report


def patch_table(result: Any) -> Any:
    return as_text(table(Report(plain(result))))


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"patch_table": patch_table}
