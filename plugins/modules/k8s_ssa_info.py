#!/usr/bin/python
# Copyright (c) The patchwork.kube maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: k8s_ssa_info
short_description: Show who owns the fields of Kubernetes objects, and which patches are on them
version_added: 0.1.0
author: The patchwork.kube maintainers (!UNKNOWN)
description:
  - Lists the field managers of objects, and the patches that M(patchwork.kube.k8s_ssa_patch) has put on them.
  - Without O(name) or a selector, it lists every object of the kind, as with O(all_objects).
  - With O(patched_only) or O(patch_name), O(kind) is optional. Every kind is then searched, in O(namespace) if it is
    set and otherwise in the whole cluster, with a warning for the kinds that the user may not list.
extends_documentation_fragment:
  - patchwork.kube.connection
  - patchwork.kube.read_only
  - patchwork.kube.target
options:
  patched_only:
    description: Only objects that have a patch.
    type: bool
    default: false
  patch_name:
    description: Only objects that have this patch, and only this patch among their RV(objects[].patches).
    type: str
  include_objects:
    description: Return each whole object too, with Secret values masked.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: See who owns the fields of a log agent
  patchwork.kube.k8s_ssa_info:
    kind: DaemonSet
    namespace: kube-system
    name: fluent-bit
  register: owners

- name: Find every patch on the cluster
  patchwork.kube.k8s_ssa_info:
    patched_only: true
  register: patched

- name: Undo them all
  patchwork.kube.k8s_ssa_patch:
    state: absent
    patch_name: "{{ item.1.patch_name }}"
    subresource: "{{ item.1.subresource or omit }}"
    api_version: "{{ item.0.api_version }}"
    kind: "{{ item.0.kind }}"
    namespace: "{{ item.0.namespace or omit }}"
    name: "{{ item.0.name }}"
  loop: "{{ patched.objects | subelements('patches') }}"
  loop_control:
    label: "{{ item.1.patch_name }} on {{ item.0.name }}"
"""

RETURN = r"""
server:
  description: The API server that the task talked to.
  returned: always
  type: str
  sample: https://192.0.2.10:6443
objects:
  description: The objects found, sorted by kind, namespace and name. Empty if a named object does not exist.
  returned: always
  type: list
  elements: dict
  contains:
    api_version:
      description: The API version that was read.
      type: str
    kind:
      description: The object's kind.
      type: str
    namespace:
      description: The object's namespace, or null.
      type: str
    name:
      description: The object's name.
      type: str
    object:
      description: The whole object with O(include_objects), or null.
      type: dict
    managers:
      description: The object's field managers.
      type: list
      elements: dict
      contains:
        manager:
          description: The manager's name.
          type: str
        operation:
          description: V(Apply) or V(Update).
          type: str
        subresource:
          description: The subresource that it wrote through, or null.
          type: str
        fields:
          description: Pointers to the fields that it owns.
          type: list
          elements: str
    patches:
      description: The patches on the object, and as V(missing) those whose policy matches it but are not on it.
      type: list
      elements: dict
      contains:
        patch_name:
          description: The patch's name.
          type: str
        subresource:
          description: V(status) for a status patch, or null.
          type: str
        fields:
          description:
            - Pointers to the fields and entries that it sets or removes.
            - They go through an edited text, as in V(/data/config.conf/ipvs/strictARP). A flag that is set by name is
              V(flag=--v), and a block of lines is shown by its first line.
          type: list
          elements: str
        overwritten:
          description: Those of its fields that someone else has changed since.
          type: list
          elements: str
        status:
          description: What has become of it, as a patch set says it. V(unknown) means that you may not list policies.
          type: str
          choices: [intact, adopted, inactive, expired, missing, overwritten, stale, outdated, failed, unknown]
        msg:
          description: The cause of any status but V(intact).
          type: str
        intact:
          description: Whether its status is one that needs nothing done.
          type: bool
        reason:
          description: The reason that the patch was given, or null.
          type: str
          sample: OPS-1234, until the vendor's next release
        expires:
          description: The date, or the time in UTC, from which a run undoes it, or null.
          type: str
        enforced:
          description:
            - Whether a policy keeps the patch on this object.
            - Where you may not list policies, it says only that one has acted, and the task warns.
          type: bool
        held_back:
          description:
            - What the owner asks for, where the patch has replaced or removed it. An undo writes this.
            - Each entry has the C(field) as a pointer, and its C(value). A flag's value is a list of its words.
            - C(certain) is false where the owner has written since, and nothing shows whether it still wants the value.
          type: list
          elements: dict
          sample: [{field: /spec/template/spec/containers/name=app/image, value: "vendor/agent:3", certain: true}]
        applied_by:
          description:
            - The user whose task last changed the patch, as the server named them.
            - Null for a status patch, for a record that is older than this field, and where the server did not
              answer a SelfSubjectReview.
            - Anyone who may write the object can change its record, so this does not replace the audit log.
          type: str
          sample: system:serviceaccount:awx:patcher
        applied_at:
          description: When that was, in UTC by the clock of the host that ran the task. Null where no record says.
          type: str
          sample: "2026-03-02T09:30:00Z"
"""

from ..module_utils._tasks.k8s_ssa_info import TASK
from ..module_utils._tasks.module import run_module


def main() -> None:
    run_module(TASK)


if __name__ == "__main__":
    main()
