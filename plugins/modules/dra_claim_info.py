#!/usr/bin/python
# Copyright (c) The patchwork.kube maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: dra_claim_info
short_description: Explain why a ResourceClaim or a pod does not get its devices
version_added: 0.2.0
author: The patchwork.kube maintainers (!UNKNOWN)
description:
  - Says whether the scheduler can allocate each claim now, and if not, what stands in the way.
    It never reports a change.
  - Does the same for a pod that asks for an extended resource, such as C(nvidia.com/gpu).
    That needs no DRA. Claims need Kubernetes 1.31 or later.
  - All that a pod needs is judged together, on the nodes that its selector, affinity and tolerations allow.
    That includes CPU, memory, host ports and a pod slot.
  - With neither O(name) nor O(pod), it explains every claim that is not allocated, and every allocated one that a
    pending pod cannot join.
extends_documentation_fragment:
  - patchwork.kube.connection
  - patchwork.kube.read_only
requirements:
  - cel-expr-python (Python 3.10 or later), where a pod gets devices from DRA
options:
  name:
    description:
      - The name of a ResourceClaim. Cannot be used with O(pod).
    type: str
  pod:
    description:
      - The name of a pod, to explain each of its claims and extended resources.
    type: str
  namespace:
    description:
      - The namespace to look in. The default is that of the kubeconfig's context.
    type: str
  all_namespaces:
    description:
      - Look in every namespace.
    type: bool
    default: false
  extended_resources:
    description:
      - Also explain each pending pod that asks for one of these, such as V(nvidia.com/gpu). V(all) stands for any.
      - Not needed with O(pod). Cannot be used with O(name).
    type: list
    elements: str
    version_added: 0.3.0
seealso:
  - module: patchwork.kube.dra_fit_info
  - module: patchwork.kube.dra_pool_status
"""

EXAMPLES = r"""
- name: Ask why a pod is pending
  patchwork.kube.dra_claim_info:
    namespace: ml
    pod: tune-0
  register: why

- name: Show the answer
  ansible.builtin.debug:
    msg: "{{ why.claims | map(attribute='message') }}"

- name: Explain every pending claim of the cluster, and every pod that waits for a device plugin's GPU
  patchwork.kube.dra_claim_info:
    all_namespaces: true
    extended_resources: [nvidia.com/gpu]
"""

RETURN = r"""
server:
  description: The URL of the API server.
  returned: always
  type: str
claims:
  description:
    - The claims, sorted by namespace and then name. Null if the task fails.
    - An extended resource has an entry for each pod that asks for it.
  returned: always
  type: list
  elements: dict
  contains:
    namespace:
      description: The claim's namespace.
      type: str
    name:
      description: The claim's name, or the extended resource.
      type: str
    pods:
      description: The pods that wait for the claim, and those that it is reserved for.
      type: list
      elements: str
    state:
      description:
        - V(allocated), V(allocatable), V(blocked) or V(unknown).
        - It is V(unknown) where the search was cut short, a field is not understood, or the scheduler's answer varies.
      type: str
    reason:
      description:
        - Why the claim is blocked, and otherwise null.
        - One of V(class_missing), V(selector_error), V(no_match), V(pool_invalid), V(in_use), V(tainted), V(counters),
          V(capacity), V(spread), V(constraint), V(node_excluded), V(too_many), V(unhealthy) and V(node_full).
      type: str
    message:
      description: The answer in words, with the numbers, the holders or taints in the way, and the nearest miss.
      type: str
      sample: "Request gpu needs 1 device, and has 0 free of 1 matching: 1 is held by ml/train (pod train-0)."
    nodes:
      description: Up to ten nodes on which an allocatable claim fits, or the nodes that an allocated one names.
      type: list
      elements: str
    requests:
      description: Each request, taken alone. An alternative of C(firstAvailable) is an entry of its own.
      type: list
      elements: dict
      contains:
        name:
          description: The request's name, C(request/alternative), or the extended resource.
          type: str
        device_class:
          description: The DeviceClass that it names. Null for an extended resource that no class serves.
          type: str
        needed:
          description: How many devices it asks for. Null where it asks for all.
          type: int
        published:
          description: How many devices the class selects. This and the rest are null where they cannot be counted.
          type: int
        matching:
          description: How many of those the request's own selectors select.
          type: int
        free:
          description: How many of those it could get now, on the nodes that the pod may use.
          type: int
        best_node:
          description: The name of the node that has most of the free ones. Null if none is free.
          type: str
"""

from ..module_utils._tasks.dra_claim_info import TASK
from ..module_utils._tasks.module import run_module


def main() -> None:
    run_module(TASK)


if __name__ == "__main__":
    main()
