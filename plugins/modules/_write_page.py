#!/usr/bin/python
# Copyright (c) The patchwork.kube maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _write_page
short_description: Write the page of a report on the controller
version_added: 0.3.0
author: The patchwork.kube maintainers (!UNKNOWN)
description:
  - Used by the collection's playbooks. Do not use it yourself, because it changes with them.
options:
  content:
    description: The page.
    type: str
    required: true
  dest:
    description: The file, which is replaced whole. It keeps its mode, and a new one follows the umask.
    type: path
    required: true
"""

EXAMPLES = r"""
- name: Write a page
  patchwork.kube._write_page:
    content: <p>All is well.</p>
    dest: /srv/reports/patches.html
"""
