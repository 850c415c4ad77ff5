#!/usr/bin/python
# Copyright (c) The patchwork.kube maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: k8s_ssa_render
short_description: Put a set's patches on manifests, without a cluster
version_added: 0.3.0
author: The patchwork.kube maintainers (!UNKNOWN)
description:
  - Returns the manifests with the patches on them, as the command C(patchwork render) prints them.
  - It runs on the controller, connects to nothing, and writes no record.
  - C(force_conflicts), C(force_from), C(enforce) and the waits mean nothing here, and are ignored. A status patch is
    left out with a warning.
attributes:
  check_mode:
    description: Returns the same, as it changes nothing.
    support: full
  diff_mode:
    description: Has no change to show.
    support: none
options:
  manifests:
    description: YAML or JSON text with any number of documents, an object, or a list of either.
    type: raw
    required: true
  src:
    description: The set's folder or file, as M(patchwork.kube.k8s_ssa_patch_set) takes it.
    type: path
  patches:
    description: The same documents as a list, in place of O(src). Each needs its C(patch_name).
    type: list
    elements: dict
  overlays:
    description: Folders of patches that are laid over the set, in order.
    type: list
    elements: path
  namespace:
    description: The namespace of the objects and the patches that name none. It is not written into the objects.
    type: str
  ignore_missing:
    description: Accept a patch whose target is not among the manifests.
    type: bool
    default: false
  crds:
    description:
      - CustomResourceDefinitions that are not among the manifests, in any form that O(manifests) takes. They say how
        the lists of a custom kind merge.
      - A server's OpenAPI v3 document does the same for fields that are newer than the collection.
    type: raw
  namespaces:
    description: Namespace objects for C(namespace_selectors), in any form that O(manifests) takes.
    type: raw
notes:
  - RV(objects) has the values of any Secret, so that it can be applied. Such a result is kept out of the log, as with
    C(no_log). Set C(no_log) on the tasks that use it.
seealso:
  - module: patchwork.kube.k8s_ssa_patch_set
"""

EXAMPLES = r"""
- name: Raise the log level in a vendor's manifest
  patchwork.kube.k8s_ssa_render:
    manifests: |
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: agent}
      data: {level: info, port: "80"}
    patches:
      - patch_name: verbose
        kind: ConfigMap
        name: agent
        definition:
          data: {level: debug}
  register: rendered
"""

RETURN = r"""
objects:
  description: Every object of O(manifests) in its order, out of any list around it. It is empty if the task fails.
  type: list
  elements: dict
  returned: always
patches:
  description: What has become of each patch.
  type: list
  elements: dict
  returned: always
  contains:
    patch_name:
      description: The patch's name.
      type: str
    file:
      description: The file that it is in, or null for an item of O(patches).
      type: str
    status:
      description:
        - V(intact), V(adopted), V(inactive), V(expired), V(stale) or V(failed). The last two fail the task.
      type: str
    failed:
      description: Whether the patch fails the task.
      type: bool
    msg:
      description: Why it has that status.
      type: str
    objects:
      description: The objects that it is on.
      type: list
      elements: str
      sample: [ConfigMap kube-system/coredns]
"""
