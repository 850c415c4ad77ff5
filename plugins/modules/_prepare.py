#!/usr/bin/python
# Copyright (c) The patchwork.kube maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _prepare
short_description: Check the variables of the collection's roles and playbooks, and work out what they need
version_added: 0.3.0
author: The patchwork.kube maintainers (!UNKNOWN)
description:
  - Used by the collection's roles and playbooks. Do not use it yourself, because it changes with them.
  - It runs on the controller, connects to nothing, and never returns the contents of a kubeconfig.
options:
  playbook:
    description: Return this playbook's C(variables), which may be the text of survey answers.
    type: str
  role:
    description: Return this role's C(variables) without their prefix, and the options C(shared) by its patch tasks.
    type: str
  inputs:
    description: The results of earlier tasks. With them, return the role's C(plan) or the report's C(summary) instead.
    type: list
    elements: dict
"""

EXAMPLES = r"""
- name: Check the variables of a playbook
  patchwork.kube._prepare:
    playbook: patch_report
"""
