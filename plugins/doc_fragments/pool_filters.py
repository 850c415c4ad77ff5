# Copyright (c) The patchwork.kube maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
requirements:
  - cel-expr-python (Python 3.10 or later), only where a device class, a selector or a taint rule uses CEL
options:
  driver:
    description:
      - Count only this driver's pools.
      - One of the O(extended_resources) stands for its device plugins, and for the DRA devices that serve that name.
      - A filter that matches nothing warns, and lists what is there.
    type: str
  pool_name:
    description:
      - Count only the pools of this name. On Kubernetes 1.30 a pool is named after its node.
    type: str
  node_name:
    description:
      - Count only the devices that are published for this node by name.
      - Devices for all nodes, or for nodes chosen by their labels, do not match.
    type: str
  device_class:
    description:
      - Count only the devices that this DeviceClass selects. A valid pool with none of them is left out.
      - Needs Kubernetes 1.31 or later.
    type: str
  device_selectors:
    description:
      - Count only the devices that all of these CEL expressions select. Takes a list, or one expression.
      - They are written as in a ResourceClaim. One that fails on a device is an error that names both.
    type: raw
  device_names:
    description:
      - Count only the devices of these names, such as V(gpu-2). Names repeat across pools, so give O(node_name) too.
      - A name that no matching device has warns, and is never idle.
    type: list
    elements: str
    version_added: 0.3.0
  extended_resources:
    description:
      - Also count what device plugins offer under these names, such as V(nvidia.com/gpu). Needs no DRA.
      - Each node that lists a resource gets a pool, named after the node, with the resource as its C(driver).
      - These devices have no attributes and no names, so O(device_class), O(device_selectors) and O(device_names)
        select none of them.
      - DRA devices that serve such a name count once, under their own driver.
      - Needs the right to list nodes and pods.
    type: list
    elements: str
    version_added: 0.2.0
  schedulable_only:
    description:
      - Count the free devices of cordoned or unready nodes as unavailable.
      - Needs the right to list nodes.
    type: bool
    default: false
    version_added: 0.2.0
"""

    DETAILS = r"""
options:
  limit:
    description:
      - Return at most this many pools, from 1 to 1000. The default is all of them.
    type: int
  devices:
    description:
      - Add each pool's devices, with their state, taints, attributes, capacity and holders.
      - Also reads the workloads of the holders and the state of the nodes, as far as the user may.
    type: bool
    default: false
  partition_attribute:
    description:
      - The device attribute that groups C(partition_summary), such as V(gpu.example.com/profile).
      - A name without a domain is in the driver's. A slice's own C(partitionTypeAttribute) takes precedence.
    type: str
"""
