#!/usr/bin/python
# Copyright (c) The patchwork.kube maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: dra_fit_info
short_description: Say whether a workload's pods would fit into the cluster now
version_added: 0.3.0
author: The patchwork.kube maintainers (!UNKNOWN)
description:
  - Places the pods of a manifest one after another, in thought, on the nodes that they may use.
    Each uses up its DRA devices, extended resources, CPU, memory, host ports and a pod slot.
  - Stores nothing, reserves nothing, and never reports a change. If it may create pods, it sends one as a dry run,
    to learn what the server's admission adds.
  - Claims need Kubernetes 1.31 or later. A pod without claims needs no DRA.
extends_documentation_fragment:
  - patchwork.kube.connection
  - patchwork.kube.read_only
requirements:
  - cel-expr-python (Python 3.10 or later), where the pod gets devices from DRA
options:
  definition:
    description:
      - One Pod or workload, with any ResourceClaims and ResourceClaimTemplates that it brings.
      - Takes an object, a list of objects, or YAML or JSON text. Cannot be used with O(src).
    type: raw
  src:
    description:
      - A file on the controller that has the same as O(definition). It is found as M(ansible.builtin.copy) finds one.
    type: path
  replicas:
    description:
      - How many pods to place. The default is the workload's C(replicas) or C(parallelism).
      - A DaemonSet has one pod on each node that it may use, and does not take this option.
    type: int
  namespace:
    description:
      - The namespace, for a manifest that names none. The default is that of the kubeconfig's context.
    type: str
seealso:
  - module: patchwork.kube.dra_claim_info
  - module: patchwork.kube.dra_pool_status
"""

EXAMPLES = r"""
- name: Ask whether eight pods of the job fit
  patchwork.kube.dra_fit_info:
    src: train-job.yml
    replicas: 8
  register: job

- name: Say how many do
  ansible.builtin.debug:
    msg: "{{ job.message }}"

- name: Ask whether a node has room for a pod with two GPUs
  patchwork.kube.dra_fit_info:
    namespace: ml
    definition:
      apiVersion: v1
      kind: Pod
      metadata: {name: notebook}
      spec:
        containers:
          - name: main
            image: example.com/notebook:1
            resources:
              limits: {nvidia.com/gpu: 2, cpu: 4, memory: 16Gi}
"""

RETURN = r"""
server:
  description: The URL of the API server.
  returned: always
  type: str
fits:
  description:
    - Whether all the pods would be placed.
    - Null where the search was cut short, a field is not understood, or the number varies with the scheduler's choices.
  returned: always
  type: bool
requested:
  description: How many pods were to be placed.
  returned: always
  type: int
placed:
  description: How many of them the scheduler would place. Where RV(fits) is null, it may place more.
  returned: always
  type: int
nodes:
  description: One way to place those pods, sorted by node. The scheduler may choose other nodes.
  returned: always
  type: list
  elements: dict
  sample: [{name: node-a, pods: 2}]
reason:
  description:
    - Why the first pod that does not fit is blocked, and null unless RV(fits) is false.
    - The reasons are those of RV(patchwork.kube.dra_claim_info#module:claims[].reason).
  returned: always
  type: str
message:
  description: The answer in words.
  returned: always
  type: str
  sample: "5 of 8 pods fit. The devices are free on node-a, but it has 2 of cpu left where the pod needs 4."
not_judged:
  description:
    - What the pod or its namespace uses that could change the answer, and was not judged.
    - Any of V(pod_affinity), V(topology_spread), V(volumes), V(quotas), V(preemption), V(scheduler),
      V(scheduling_gates) and V(admission).
  returned: always
  type: list
  elements: str
"""

from ..module_utils._tasks.dra_fit_info import TASK
from ..module_utils._tasks.module import run_module


def main() -> None:
    run_module(TASK)


if __name__ == "__main__":
    main()
