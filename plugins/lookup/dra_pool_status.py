# Copyright (c) The patchwork.kube maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: dra_pool_status
short_description: Dynamic Resource Allocation pools, with their device counts
version_added: 0.1.0
author: The patchwork.kube maintainers (!UNKNOWN)
description:
  - Gives one item for each pool, as M(patchwork.kube.dra_pool_status) counts it. Use C(query) to always get a list.
  - Runs on the controller. It honours the play's C(environment), but sees no C(module_defaults).
extends_documentation_fragment:
  - patchwork.kube.connection
  - patchwork.kube.pool_filters
  - patchwork.kube.pool_filters.details
options:
  _terms:
    description: Driver names. None means every driver.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: List the nodes that have a free GPU
  ansible.builtin.debug:
    msg: >-
      {{ query('patchwork.kube.dra_pool_status', 'gpu.example.com')
         | selectattr('available_devices') | map(attribute='node_name') }}

- name: Show the devices of one node
  ansible.builtin.debug:
    msg: "{{ query('patchwork.kube.dra_pool_status', node_name='node-a', devices=true) }}"
"""

RETURN = r"""
_list:
  description: The pools, sorted by driver and then name. See RV(patchwork.kube.dra_pool_status#module:pools).
  type: list
  elements: dict
"""

from collections.abc import Mapping, Sequence
from typing import Any

from ansible.module_utils.common.validation import check_type_int

from ..module_utils._tasks.dra_pool_status import DETAIL_OPTIONS
from ..plugin_utils._pool_lookup import PoolLookup


class LookupModule(PoolLookup):
    def run(self, terms: Sequence[Any], variables: Mapping[str, Any] | None = None, **keywords: Any) -> list[Any]:
        pools = []
        for driver in self.drivers(terms, keywords):
            pools += self.count(driver, variables, keywords, DETAIL_OPTIONS)["pools"]
        return pools if keywords.get("limit") is None else pools[: check_type_int(keywords["limit"])]
