# Copyright (c) The patchwork.kube maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: pool_table
short_description: Device pools as an aligned table
version_added: 0.1.0
author: The patchwork.kube maintainers (!UNKNOWN)
description:
  - Gives a line for each pool, under a heading and above the totals of each driver.
  - Then come the devices that each namespace and each workload holds, and the pending claims and pods.
positional: filters, claims
options:
  _input:
    description: The registered result of M(patchwork.kube.dra_pool_status).
    type: dict
    required: true
  filters:
    description: The task's options. With them, the table can say that device plugins were left out of a full count.
    type: dict
    version_added: 0.2.0
  claims:
    description: The registered result of M(patchwork.kube.dra_claim_info), to list the pending claims too.
    type: dict
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Count the devices
  patchwork.kube.dra_pool_status:
  register: status

- name: Show the table
  ansible.builtin.debug:
    msg: "{{ status | patchwork.kube.pool_table }}"
"""

RETURN = r"""
_value:
  description: The lines of the table.
  type: list
  elements: str
"""

from collections.abc import Mapping
from typing import Any

from ..plugin_utils._controller import as_text
from ..plugin_utils._reports.pools import table


def pool_table(status: Any, filters: Mapping[str, Any] | None = None, claims: Any = None) -> Any:
    return as_text(table(status, filters, claims))


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"pool_table": pool_table}
