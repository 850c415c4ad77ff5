#!/usr/bin/python
# Copyright (c) The patchwork.kube maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _patch_scan
short_description: Every patch on a cluster, for the patch report
version_added: 0.2.0
author: The patchwork.kube maintainers (!UNKNOWN)
description:
  - Used by the playbook C(patchwork.kube.patch_report). Do not use it yourself, because it changes with the playbook.
  - It fails where a kind or a set's inventory cannot be read, and still returns what it has found.
extends_documentation_fragment:
  - patchwork.kube.connection
  - patchwork.kube.read_only
options:
  inventory_namespace:
    description: Where to look for the sets' inventories, if the user may not list ConfigMaps in the whole cluster.
    type: str
    default: kube-system
  optional_kinds:
    description: Kinds that need not be readable.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Find every patch
  patchwork.kube._patch_scan:
"""

from ..module_utils._tasks.module import run_module
from ..module_utils._tasks.patch_scan import TASK


def main() -> None:
    run_module(TASK)


if __name__ == "__main__":
    main()
