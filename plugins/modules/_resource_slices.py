#!/usr/bin/python
# Copyright (c) The patchwork.kube maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _resource_slices
short_description: The ResourceSlices of one node or pool, for the role resource_slice
version_added: 0.2.0
author: The patchwork.kube maintainers (!UNKNOWN)
description:
  - Used by the role P(patchwork.kube.resource_slice#role). Do not use it yourself, because it changes with the role.
options:
  name:
    description: One slice, in place of O(driver).
    type: str
  driver:
    description: The driver, with O(pool_name) or O(node_name).
    type: str
  pool_name:
    description: Read the driver's pool of this name.
    type: str
  node_name:
    description: Read the driver's pools that have devices on this node.
    type: str
  others_if_none:
    description: Where the driver has no such pool, read every slice, so that an error can say what there is.
    type: bool
    default: false
extends_documentation_fragment:
  - patchwork.kube.connection
  - patchwork.kube.read_only
"""

EXAMPLES = r"""
- name: Read one node's GPUs
  patchwork.kube._resource_slices:
    driver: gpu.example.com
    node_name: node-a
"""

from ..module_utils._tasks.module import run_module
from ..module_utils._tasks.resource_slices import TASK


def main() -> None:
    run_module(TASK)


if __name__ == "__main__":
    main()
