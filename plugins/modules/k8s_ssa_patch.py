#!/usr/bin/python
# Copyright (c) The patchwork.kube maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: k8s_ssa_patch
short_description: Patch Kubernetes objects that something else owns, and undo the patch
version_added: 0.1.0
author: The patchwork.kube maintainers (!UNKNOWN)
description:
  - A patch is a named claim on some fields of objects that already exist, made with server-side apply.
  - Only the named fields change. The task is the patch's whole intent, so what a later run no longer names is undone.
  - Each patch keeps a record on the object, from which O(state=absent) gives each field back as its owner asks for it.
requirements:
  - jsonpatch
extends_documentation_fragment:
  - patchwork.kube.connection
  - patchwork.kube.target
attributes:
  check_mode:
    description: Predicts the result with a dry run on the server, and does not wait.
    support: full
  diff_mode:
    description: Shows each changed object before and after, with Secret values masked.
    support: full
options:
  patch_name:
    description:
      - The patch's identity, spelt like a label value. Its field manager is C(patchwork/<patch_name>).
      - Two tasks that patch one object need two names, or each undoes the other.
    type: str
    required: true
  state:
    description:
      - V(absent) undoes the patch.
      - V(released) gives the patch up and keeps its values. Its record and its manager go, and the fields that it took
        return to their owners. Use it for a change that the server allows in one direction only.
      - Both need only the patch's name, and its target or O(everywhere).
    type: str
    choices: [present, absent, released]
    default: present
  everywhere:
    description:
      - With O(state=absent) or O(state=released), every object that has this patch, of any kind and in any namespace,
        also on its status. It stands in place of the target options, O(definition), O(src) and O(subresource).
      - It lists every kind. One that cannot be read fails the task, after the rest is done.
    type: bool
    default: false
  definition:
    description:
      - The fields to set, as a dict, a list, a C(List), or YAML or JSON text of several documents.
      - A document may name its own target with C(apiVersion), C(kind) and C(metadata).
      - Metadata that the server sets is ignored, and so is C(status) without O(subresource).
      - In C(containers) and C(initContainers), the name V(*) is every one that exists. A container that is named
        outright wins over it.
      - A directive of a strategic merge patch, such as C($patch), is refused with advice. In an edited text, or in a
        free-form field of a custom resource, it is stored as data.
    type: raw
  src:
    description: A file on the controller that holds the definition, found as M(ansible.builtin.copy) finds files.
    type: path
  json_patch:
    description:
      - A list of RFC 6902 operations, or its YAML or JSON text, in place of O(definition).
      - They are applied to the object as it would be without this patch, and the difference is the patch. So a repeat
        changes nothing. A C(test) that fails fails its target.
    type: raw
  images:
    description:
      - A list of rules with C(from) and C(to), which rewrite the start of each image's name and keep its tag and
        digest. They reach the containers and init containers of a Pod, or of a built-in kind with a pod template.
      - Names are compared as a runtime reads them, so V(nginx) is V(docker.io/library/nginx). C(from) matches whole
        parts of the path, and the longest wins. An image that another patch sets is left alone.
    type: raw
  only_while:
    description:
      - A list of conditions. Each has a C(path), written as in O(remove), and one of C(value), C(one_of), C(prefix)
        and C(absent). They are judged on the object as its owner asks for it.
      - Where one does not hold, the patch is not applied, and is undone if it is there. A policy steps aside by itself.
    type: raw
  expires:
    description:
      - A date, which is the start of that day in UTC, or a time with its zone.
      - From then on, a run acts as O(state=absent) and warns. A policy goes on acting until such a run.
    type: raw
  restart:
    description:
      - For a patch of a ConfigMap, a list of workloads in its namespace, each with C(kind) and C(name).
      - They roll out whenever the patch or its undo has changed the ConfigMap. O(wait) waits for them.
    type: raw
  force_conflicts:
    description:
      - Take fields from other managers.
      - The annotation C(pulumi.com/patchForce) set to V("true") in a definition means the same.
    type: bool
    default: false
  force_from:
    description:
      - The managers whose fields may be taken, named as in RV(conflicts[].manager). A conflict with any other fails,
        even with O(force_conflicts).
      - These takings are listed in RV(conflicts), and give no warning.
    type: list
    elements: str
  reason:
    description:
      - Why the patch is there. It is kept in the record with the user and the time, where anyone who may read the
        object can see it. M(patchwork.kube.k8s_ssa_info) returns all three.
      - A new reason is a change. The same task run by another user is not.
    type: str
  enforce:
    description:
      - Keep the patch through its owner's writes. It becomes a MutatingAdmissionPolicy with its binding, and the API
        server lays it on every create and update of its targets, also of objects that match later.
      - The owner goes on owning its fields. The policy notes what the owner asks for, and an undo writes that.
      - A Pod's spec and a Job's template cannot change, so only new objects get such a patch.
      - It needs Kubernetes 1.36, or 1.32 with the feature gate, and the right to write policies.
      - It is refused for a Secret, with O(subresource), O(json_patch), O(merge[].format) or O(merge[].list_flags),
        with a position in a pointer, and for a field that cannot change in any other kind.
      - A run without it turns the patch into an ordinary one, and changes no value.
    type: bool
    default: false
  merge:
    description:
      - Values that the server treats as one, such as tolerations, C(args), C(nodeSelector) or a file inside a string.
      - The definition's entries are added or updated there, each with its own undo. The others stay in their order.
      - An entry of this list may be only its path.
    type: list
    elements: dict
    suboptions:
      path:
        description:
          - A pointer to the list, map or text in the definition, written as in O(remove).
          - It may go through a text that another entry gives a O(merge[].format).
        type: str
        required: true
      by:
        description:
          - The fields that identify a list item. Omit it for a map, or to compare whole items.
          - In a command line, an item is a flag with its value, written as C(--a=b) or as two words. V([flag]) replaces
            the value of a flag that is there, in its place. Without it, a flag may repeat. New flags go last, but
            before a C(--).
        type: list
        elements: str
      format:
        description:
          - Edit the file inside the string at O(merge[].path). Bytes that the edit does not touch stay as they are.
          - With V(yaml) and V(json), the definition gives a map or a list in place of the string. Maps merge at every
            depth. A list inside is replaced, unless a further entry names it.
          - With V(lines), the definition gives a block of lines that must be there. It goes last by default.
          - A Secret is refused. So is a text that does not parse, holds several documents, or would be edited through
            a YAML alias.
        type: str
        choices: [yaml, json, lines]
      after:
        description:
          - With O(merge[].format=lines), a Python regular expression that matches exactly one line. The block goes
            after that line.
        type: str
      replaces:
        description: Like O(merge[].after), but the block takes the place of that line.
        type: str
      within:
        description:
          - With O(merge[].format=lines), an expression for the line that opens a block in braces, or a C([section]).
            O(merge[].after) and O(merge[].replaces) look only inside it. With neither, the lines go last in it.
        type: str
      list_flags:
        description:
          - With O(merge[].by=[flag]), the flags whose value is a list with commas, such as V(--feature-gates). Each
            entry, known by what stands before its C(=), has its own undo.
        type: list
        elements: str
      at:
        description: Where new items or lines go.
        type: str
        choices: [start, end]
        default: end
  remove:
    description:
      - A list of pointers to delete, or one pointer. Removing a field that does not exist succeeds.
      - Pointers follow RFC 6901. On a list, a segment may also be V(name=app), V(port=53,protocol=TCP), V(=value), or
        V(*) for every item. In a command line, V(flag=--profiling) is that flag with any value.
      - A pointer goes through a text that O(merge) gives a O(merge[].format).
    type: raw
  adds:
    description:
      - Pointers to the list items that the patch means to add, such as V(/spec/template/spec/containers/name=proxy).
      - It is needed for a new container that has only a name and an image, where the definition names no existing
        container of that list. That is more often a wrong name than a sidecar.
      - With O(enforce) before any target exists, it is needed for each item that could as well be the owner's.
    type: raw
  secret_backup:
    description:
      - Keep the values that the patch overwrites or removes in a Secret, in a second Secret that the first one owns.
        An undo restores them from there, and deletes it.
      - V(false) overwrites them for good.
    type: bool
    default: true
  if_missing:
    description:
      - What to do where the target does not exist. V(wait) waits up to O(wait_timeout) for it.
      - With selectors, O(all_objects) or O(all_namespaces), finding no object gives a warning. V(wait) then waits for
        the first match, and V(create) is refused.
      - After V(create), the undo deletes the object, unless others have put fields on it or it is a Namespace or a
        CustomResourceDefinition.
    type: str
    choices: [fail, skip, wait, create]
    default: fail
  subresource:
    description: Patch the status. That keeps no record, so its undo only releases the fields.
    type: str
    choices: [status]
  wait:
    description:
      - Wait for the rollout of a DaemonSet, Deployment or StatefulSet, or for the conditions of another kind.
      - Targets are then patched one at a time, and the first failure leaves the rest untouched.
    type: bool
    default: false
  wait_timeout:
    description: Seconds to wait for each target. For a rollout, it counts the time without progress.
    type: int
    default: 300
  wait_condition:
    description: Wait for this condition instead. It implies O(wait).
    type: dict
    suboptions:
      type:
        description: The condition's type.
        type: str
        required: true
      status:
        description: V(True), V(False) or V(Unknown).
        type: raw
        default: "True"
      reason:
        description: The reason that the condition must give.
        type: str
  wait_field:
    description: Wait for this field instead. It implies O(wait). With O(wait_condition), both must hold.
    type: dict
    suboptions:
      path:
        description: A pointer, written as in O(remove). With V(*), every item must have the value.
        type: str
        required: true
      value:
        description:
          - The value to wait for. A number or a boolean also matches its text.
          - Without it, any value will do but an empty string, list or map.
        type: raw
  return_object:
    description: V(false) makes RV(result) null, which keeps the output of a failure short.
    type: bool
    default: true
  rollback_on_failure:
    description: If the wait fails, return the object to its state before this task, and then fail.
    type: bool
    default: false
seealso:
  - module: patchwork.kube.k8s_ssa_info
"""

EXAMPLES = r"""
- name: Let a log agent run on GPU nodes, keeping its own tolerations
  patchwork.kube.k8s_ssa_patch:
    patch_name: gpu-nodes
    kind: DaemonSet
    namespace: kube-system
    name: fluent-bit
    definition:
      spec:
        template:
          spec:
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    merge:
      - {path: /spec/template/spec/tolerations, by: [key, effect]}
    force_conflicts: true

- name: Remove an environment variable
  patchwork.kube.k8s_ssa_patch:
    patch_name: no-debug
    kind: DaemonSet
    namespace: kube-system
    name: fluent-bit
    remove:
      - /spec/template/spec/containers/name=fluent-bit/env/name=DEBUG
    force_conflicts: true

- name: Set one flag, and an environment variable in every container
  patchwork.kube.k8s_ssa_patch:
    patch_name: verbose
    reason: OPS-1234, to trace missing metrics
    kind: Deployment
    namespace: kube-system
    name: metrics-server
    definition:
      spec:
        template:
          spec:
            containers:
              - {name: server, args: [--v=4]}
              - {name: "*", env: [{name: GOTRACEBACK, value: all}]}
    merge:
      - {path: /spec/template/spec/containers/name=server/args, by: [flag]}
    force_conflicts: true

- name: Change one setting in a YAML file, and keep the rest of its text
  patchwork.kube.k8s_ssa_patch:
    patch_name: strict-arp
    kind: ConfigMap
    namespace: kube-system
    name: kube-proxy
    definition:
      data:
        config.conf: {ipvs: {strictARP: true}}
    merge:
      - {path: /data/config.conf, format: yaml}
    force_from: [kubeadm]

- name: Give the default ServiceAccount of every namespace a pull secret
  patchwork.kube.k8s_ssa_patch:
    patch_name: mirror
    kind: ServiceAccount
    name: default
    all_namespaces: true
    definition:
      imagePullSecrets: [{name: mirror}]
    merge: [/imagePullSecrets]

- name: Undo that patch wherever it is
  patchwork.kube.k8s_ssa_patch:
    patch_name: mirror
    state: absent
    everywhere: true

- name: Make a Service a load balancer, and wait for its address
  patchwork.kube.k8s_ssa_patch:
    patch_name: public
    kind: Service
    namespace: default
    name: web
    definition:
      spec: {type: LoadBalancer}
    force_conflicts: true
    wait_field: {path: /status/loadBalancer/ingress}

- name: Keep the load balancer, and give up the patch
  patchwork.kube.k8s_ssa_patch:
    patch_name: public
    kind: Service
    namespace: default
    name: web
    state: released

- name: Undo the first patch
  patchwork.kube.k8s_ssa_patch:
    patch_name: gpu-nodes
    kind: DaemonSet
    namespace: kube-system
    name: fluent-bit
    state: absent
"""

RETURN = r"""
server:
  description: The API server that the task talked to.
  returned: always
  type: str
  sample: https://192.0.2.10:6443
field_manager:
  description: The patch's field manager.
  returned: always
  type: str
  sample: patchwork/gpu-nodes
msg:
  description: Why the task failed, why the patch is not wanted, or what an undo or a release found in its place.
  returned: on failure, for an inactive or expired patch, or when there was nothing to undo or release
  type: str
  sample: "There was nothing to undo. DaemonSet kube-system/kube-proxy: It has no patches."
objects:
  description:
    - One entry for each target, and for each workload of O(restart).
    - With O(everywhere), an object that has the patch on its status too has a second entry for that.
  returned: always
  type: list
  elements: dict
  contains:
    api_version:
      description: The API version that was used.
      type: str
    kind:
      description: The target's kind.
      type: str
    namespace:
      description: The target's namespace, or null.
      type: str
    name:
      description: The target's name.
      type: str
    changed:
      description: Whether it was written. A change of ownership alone counts.
      type: bool
    failed:
      description: Whether patching it failed.
      type: bool
    msg:
      description: Why it failed or was left out, or empty.
      type: str
    changes:
      description:
        - An RFC 6902 patch from before to after, without bookkeeping and with Secret values masked.
        - Its pointers go through an edited text, as in V(/data/config.conf/ipvs/strictARP). There it describes the
          change, and cannot be applied to the object as it is.
      type: list
      elements: dict
result:
  description: The object afterwards, where the task named one target and it exists. Otherwise, or with
    O(return_object=false), null.
  returned: always
  type: dict
policies:
  description: The MutatingAdmissionPolicies that the task changed, each with its binding of the same name.
  returned: always
  type: list
  elements: dict
  contains:
    name:
      description: The name of the policy.
      type: str
      sample: patchwork-hotfix-3f2a9c0d41be
    change:
      description: What happened to it.
      type: str
      choices: [created, updated, deleted]
conflicts:
  description: The fields that other managers own, whether the task was refused or took them.
  returned: always
  type: list
  elements: dict
  contains:
    object:
      description: The object.
      type: str
      sample: DaemonSet kube-system/kube-proxy
    field:
      description: A pointer to the field.
      type: str
    manager:
      description: Its owner.
      type: str
"""

from ..module_utils._tasks.k8s_ssa_patch import TASK
from ..module_utils._tasks.module import run_module


def main() -> None:
    run_module(TASK)


if __name__ == "__main__":
    main()
