# Copyright (c) The patchwork.kube maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: patch_page
short_description: A patch set's result as one self-contained HTML page
version_added: 0.2.0
author: The patchwork.kube maintainers (!UNKNOWN)
description:
  - Gives each patch with its status, author and reason, and what has drifted.
  - The page has no script and loads nothing. Text from the cluster is escaped.
positional: title
options:
  _input:
    description: The registered result of M(patchwork.kube.k8s_ssa_patch_set).
    type: dict
    required: true
  title:
    description: The page's heading.
    type: str
    default: Patches
"""

EXAMPLES = r"""
- name: Look for drift
  patchwork.kube.k8s_ssa_patch_set:
    name: platform
    src: patches/
  check_mode: true
  register: drift

- name: Write the page
  ansible.builtin.copy:
    content: "{{ drift | patchwork.kube.patch_page('Patch set platform') }}"
    dest: "{{ playbook_dir }}/patches.html"
    mode: "0644"
"""

RETURN = r"""
_value:
  description: The page.
  type: str
"""

from typing import Any

from ..module_utils._patch.status import MARKS
from ..plugin_utils._controller import as_text, plain
from ..plugin_utils._reports.patches import Report
from ..plugin_utils._reports.rendering import render


def patch_page(result: Any, title: str = "Patches") -> Any:
    return as_text(render("patches.html.j2", report=Report(plain(result)), heading=plain(title), marks=MARKS))


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"patch_page": patch_page}
