# Copyright (c) The patchwork.kube maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: pool_page
short_description: Device pools as one self-contained HTML page
version_added: 0.1.0
author: The patchwork.kube maintainers (!UNKNOWN)
description:
  - Gives the totals of each driver, a bar for each pool and, where the result has them, the devices and their holders.
  - The page has no script and loads nothing. Text from the cluster is escaped.
positional: filters, claims
options:
  _input:
    description: The registered result of M(patchwork.kube.dra_pool_status).
    type: dict
    required: true
  filters:
    description: The task's options. The page names those that narrowed the count, and shows no others.
    type: dict
  claims:
    description: The registered result of M(patchwork.kube.dra_claim_info), to list the pending claims too.
    type: dict
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Count the devices
  patchwork.kube.dra_pool_status:
    devices: true
  register: status

- name: Write the page
  ansible.builtin.copy:
    content: "{{ status | patchwork.kube.pool_page }}"
    dest: "{{ playbook_dir }}/pools.html"
    mode: "0644"
"""

RETURN = r"""
_value:
  description: The page.
  type: str
"""

from collections.abc import Mapping
from typing import Any

from ..plugin_utils._controller import as_text, plain
from ..plugin_utils._reports.pools import page


def pool_page(status: Any, filters: Mapping[str, Any] | None = None, claims: Any = None) -> Any:
    return as_text(page(plain(status), filters, plain(claims)))


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"pool_page": pool_page}
