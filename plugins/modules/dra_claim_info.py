#!/usr/bin/python
# Copyright (c) The patchwork.kube maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: dra_claim_info
short_description: Explain why a ResourceClaim is not allocated
version_added: 0.2.0
author: The patchwork.kube maintainers (!UNKNOWN)
description:
  - Says whether the scheduler can allocate each claim now, and if not, what stands in the way.
    Works on Kubernetes 1.31 and later, and never reports a change.
  - The claims of a pod are judged together, on the nodes that its selector, affinity and tolerations allow.
    CPU and memory are not judged.
  - With neither O(name) nor O(pod), it explains every claim that is not allocated.
extends_documentation_fragment:
  - patchwork.kube.connection
  - patchwork.kube.read_only
requirements:
  - cel-expr-python (Python 3.10 or later)
options:
  name:
    description:
      - The name of a ResourceClaim. Cannot be used with O(pod).
    type: str
  pod:
    description:
      - The name of a pod, to explain each of its claims.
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
seealso:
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

- name: Explain every pending claim of the cluster
  patchwork.kube.dra_claim_info:
    all_namespaces: true
"""

RETURN = r"""
server:
  description: The URL of the API server.
  returned: always
  type: str
claims:
  description: The claims, sorted by namespace and then name. Null if the task fails.
  returned: always
  type: list
  elements: dict
  contains:
    namespace:
      description: The claim's namespace.
      type: str
    name:
      description: The claim's name.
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
          V(capacity), V(spread), V(constraint), V(node_excluded) and V(too_many).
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
          description: The request's name, or C(request/alternative).
          type: str
        device_class:
          description: The DeviceClass that it names.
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
