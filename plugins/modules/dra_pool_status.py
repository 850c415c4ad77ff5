#!/usr/bin/python
# Copyright (c) The patchwork.kube maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: dra_pool_status
short_description: Count the free devices in Dynamic Resource Allocation pools
version_added: 0.1.0
author: The patchwork.kube maintainers (!UNKNOWN)
description:
  - Says how many devices each pool has, how many are free, and who holds the rest, on Kubernetes 1.30 and later.
  - A device is available when a plain claim could get it now, taken alone.
    The state of nodes is ignored, except with O(schedulable_only).
  - With O(extended_resources) it also counts what device plugins offer.
  - Can wait until enough devices are free, or until no claim holds any. Never reports a change.
extends_documentation_fragment:
  - patchwork.kube.connection
  - patchwork.kube.pool_filters
  - patchwork.kube.pool_filters.details
attributes:
  check_mode:
    description: Can run in check mode.
    support: partial
    details: A wait reads once, and warns if it would go on. O(source=native) is skipped.
  diff_mode:
    description: Shows what changed in diff mode.
    support: none
options:
  wait_available:
    description:
      - Wait until this many matching devices are free and fit together. Nothing is reserved.
    type: int
  wait_same_node:
    description:
      - The devices of O(wait_available) must be usable from one node.
    type: bool
    default: false
  wait_idle:
    description:
      - Wait until no claim or pod holds a matching device. Admin access counts, and so do devices no longer published.
      - Filters that match no device, and invalid pools, are never idle.
    type: bool
    default: false
  wait_timeout:
    description:
      - Seconds to wait before failing with the counts and the holders. Also bounds the wait for a native answer.
    type: int
    default: 300
  workloads:
    description:
      - Return RV(workloads) also without O(devices).
    type: bool
    default: false
    version_added: 0.3.0
  node_problems:
    description:
      - Return RV(pools[].node_problems) also without O(devices).
    type: bool
    default: false
    version_added: 0.3.0
  source:
    description:
      - Where the counts come from.
    type: str
    choices:
      computed: List slices, claims and taint rules, and count them here.
      native: >-
        Create a ResourcePoolStatusRequest (Kubernetes 1.36, alpha), pass its counts on, and delete it.
        For users who may not list claims. Needs O(driver), and takes no other filter than O(pool_name).
        Cannot wait or return O(devices).
    default: computed
"""

EXAMPLES = r"""
- name: Count the GPUs, and see who holds them
  patchwork.kube.dra_pool_status:
    driver: gpu.example.com
    devices: true
  register: gpus

- name: Count only the large ones
  patchwork.kube.dra_pool_status:
    device_class: gpu.example.com
    device_selectors:
      - device.capacity['gpu.example.com'].memory.compareTo(quantity('80Gi')) >= 0

- name: Count the GPUs of a device plugin too, on the nodes that take pods
  patchwork.kube.dra_pool_status:
    extended_resources: [nvidia.com/gpu]
    schedulable_only: true

- name: Wait until one node has two free GPUs
  patchwork.kube.dra_pool_status:
    driver: gpu.example.com
    wait_available: 2
    wait_same_node: true

- name: Wait until nothing uses the devices of a node
  patchwork.kube.dra_pool_status:
    node_name: node-b
    extended_resources: [nvidia.com/gpu]
    wait_idle: true
    wait_timeout: 3600
"""

RETURN = r"""
server:
  description: The URL of the API server.
  returned: always
  type: str
source:
  description: The O(source) of the counts.
  returned: always
  type: str
pool_count:
  description: How many pools match, whatever the O(limit).
  returned: always
  type: int
truncated:
  description: Whether RV(pools) holds fewer than RV(pool_count).
  returned: always
  type: bool
summary:
  description: Sums over every matching valid pool, whatever the O(limit). Null where a native answer was cut short.
  returned: always
  type: dict
  sample:
    valid_pools: 2
    invalid_pools: 0
    total_devices: 8
    allocated_devices: 3
    available_devices: 4
    unavailable_devices: 1
drivers:
  description: The same sums for each driver, sorted by driver. Null where RV(summary) is.
  returned: always
  type: list
  elements: dict
  version_added: 0.2.0
  sample:
    - driver: gpu.example.com
      valid_pools: 2
      invalid_pools: 0
      total_devices: 8
      allocated_devices: 3
      available_devices: 4
      unavailable_devices: 1
namespaces:
  description:
    - How many matching devices each namespace holds of each driver, whatever the O(limit). Null with O(source=native).
    - A device that several namespaces share counts once for each.
  returned: always
  type: list
  elements: dict
  version_added: 0.2.0
  sample: [{namespace: ml, driver: gpu.example.com, allocated_devices: 3}]
workloads:
  description:
    - The same for each workload, with O(devices) or O(workloads), and otherwise null.
    - C(kind) and C(name) are null for claims with no pod that could be read.
  returned: always
  type: list
  elements: dict
  version_added: 0.3.0
  sample: [{namespace: ml, kind: Job, name: train, driver: gpu.example.com, allocated_devices: 3}]
not_read:
  description: The kinds that could not be listed for the workloads or the state of the nodes. No count depends on them.
  returned: always
  type: list
  elements: str
  version_added: 0.3.0
  sample: [Node, Pod]
pools:
  description: The matching pools, sorted by driver and then name. Every key is present, and null where unknown.
  returned: always
  type: list
  elements: dict
  contains:
    driver:
      description: The driver that publishes the pool, or the extended resource.
      type: str
    pool_name:
      description: The pool's name.
      type: str
    node_name:
      description: The node that the whole pool is on, if there is one.
      type: str
    node_problems:
      description:
        - Which of V(cordoned) and V(not_ready) that node is, with O(devices) or O(node_problems).
        - Null where the node was not read.
      type: list
      elements: str
      version_added: 0.3.0
    generation:
      description: The newest generation, the only one that counts. Null on Kubernetes 1.30, and for a device plugin.
      type: int
    resource_slice_count:
      description: How many slices of that generation were found.
      type: int
    total_devices:
      description: The matching devices. This and the next three are null for an invalid pool.
      type: int
    allocated_devices:
      description: Devices that a claim holds, whole or in part, other than by admin access.
      type: int
    unavailable_devices:
      description: Unallocated devices that are tainted or unhealthy, or that allocated partitions block.
      type: int
    available_devices:
      description: The rest. Overlapping partitions are each available.
      type: int
    validation_error:
      description: Why the pool cannot be counted. With O(source=native), also a fault that leaves its counts standing.
      type: str
    partition_summary:
      description:
        - For each type of partition, how many exist and how many more can be allocated together.
        - That number is null where the search for it reaches its bound.
      type: list
      elements: dict
      sample: [{attribute: gpu.example.com/profile, type: half, total: 2, allocatable: 1}]
    shareable_summary:
      description: The capacity of the devices that allow several allocations.
      type: dict
      sample:
        fully_available_devices: 1
        partially_available_devices: 1
        capacity: [{name: bandwidth, total: 20G, consumed: 6G, available: 14G}]
    devices:
      description:
        - With O(devices=true), each matching device. Its holders include claims with admin access.
        - A holder's C(workloads) are the top owners of its pods, as far as they can be read.
        - A holder that is reserved for pod groups also has C(pod_groups).
        - A device plugin's devices have a null C(name), and their holders a null C(claim).
      type: list
      elements: dict
      sample:
        - name: gpu-0
          state: allocated
          taints: [{key: example.com/maintenance, value: "", effect: NoSchedule, rule: drain-node-a}]
          attributes: {model: a1}
          capacity: {memory: 80Gi}
          holders: [{namespace: ml, claim: train, pods: [train-0], workloads: [{kind: Job, name: train}]}]
"""

from ..module_utils._tasks.dra_pool_status import TASK
from ..module_utils._tasks.module import run_module


def main() -> None:
    run_module(TASK)


if __name__ == "__main__":
    main()
