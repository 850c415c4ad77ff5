# Copyright (c) The patchwork.kube maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: dra_pool_summary
short_description: Device counts summed over Dynamic Resource Allocation pools
version_added: 0.1.0
author: The patchwork.kube maintainers (!UNKNOWN)
description:
  - Gives the summary of M(patchwork.kube.dra_pool_status) as one dict, also where no pool matches.
  - Runs on the controller. It honours the play's C(environment), but sees no C(module_defaults).
extends_documentation_fragment:
  - patchwork.kube.connection
  - patchwork.kube.pool_filters
options:
  _terms:
    description: At most one driver name. None means every driver.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Go on only if two GPUs are free
  ansible.builtin.assert:
    that: lookup('patchwork.kube.dra_pool_summary', 'gpu.example.com').available_devices >= 2
    fail_msg: Fewer than two GPUs are free.
"""

RETURN = r"""
_raw:
  description:
    - One dict with C(valid_pools), C(invalid_pools), C(total_devices), C(allocated_devices), C(available_devices)
      and C(unavailable_devices).
    - It also has C(drivers) and C(namespaces), as in RV(patchwork.kube.dra_pool_status#module:drivers) and
      RV(patchwork.kube.dra_pool_status#module:namespaces).
  type: list
  elements: dict
"""

from collections.abc import Mapping, Sequence
from typing import Any

from ansible.errors import AnsibleLookupError

from ..plugin_utils._pool_lookup import PoolLookup


class LookupModule(PoolLookup):
    def run(self, terms: Sequence[Any], variables: Mapping[str, Any] | None = None, **keywords: Any) -> list[Any]:
        driver, *others = self.drivers(terms, keywords)
        if others:
            raise AnsibleLookupError(
                "dra_pool_summary takes at most one driver. Look each up on its own, or name none."
            )
        counted = self.count(driver, variables, keywords)
        return [{**counted["summary"], "drivers": counted["drivers"], "namespaces": counted["namespaces"]}]
