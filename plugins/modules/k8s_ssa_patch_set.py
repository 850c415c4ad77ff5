#!/usr/bin/python
# Copyright (c) The patchwork.kube maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: k8s_ssa_patch_set
short_description: Keep all of a cluster's patches as one desired state
version_added: 0.2.0
author: The patchwork.kube maintainers (!UNKNOWN)
description:
  - Applies each patch of a set as M(patchwork.kube.k8s_ssa_patch) would, over one connection, and undoes the patches
    that have left the set.
  - The ordinary patches of one Deployment, DaemonSet or StatefulSet are stored in one write, so it rolls out once.
    Each keeps its own undo.
  - Check mode is the drift report, and a real run mends the drift.
  - Every document is read and checked before the first write. A patch that the cluster refuses fails the task, after
    the other patches are done.
  - A patch belongs to one set. A set adopts a patch that is on the cluster already, unless another set lists it.
extends_documentation_fragment:
  - patchwork.kube.connection
attributes:
  check_mode:
    description: Predicts each patch with a dry run, and does not wait.
    support: full
  diff_mode:
    description: Shows each changed object before and after, with Secret values masked.
    support: full
options:
  name:
    description: The set's name, of lower-case letters, digits and C(-).
    type: str
    required: true
  src:
    description:
      - A folder on the controller, found as M(ansible.builtin.copy) finds files. It may also be one file.
      - Each document in its C(.yml), C(.yaml) and C(.json) files holds the options of one
        M(patchwork.kube.k8s_ssa_patch) task, without connection options. C(patch_name) defaults to the file's name
        without its ending.
      - The files go in the order of their names. Hidden files, other files and folders inside it are left out.
      - A file is not a template. It may be a vault, or hold C(!vault) values.
    type: path
  patches:
    description:
      - The same documents as a list, in place of O(src). Each needs its C(patch_name), and may use variables.
    type: list
    elements: dict
  overlays:
    description:
      - Folders that are laid over the set, in order, and read as O(src) is.
      - A patch replaces the one of the same name, and one with C(state) set to V(absent) takes it out of the set.
    type: list
    elements: path
  state:
    description:
      - V(absent) undoes every patch of the set and deletes its inventory. It needs neither O(src) nor O(patches).
      - With V(present), a set that has no patch is an error.
    type: str
    choices: [present, absent]
    default: present
  prune:
    description:
      - Undo a patch that has left the set, and undo a patch on the objects that it no longer targets.
      - With V(false) those are only reported. They stay in the inventory, so a later run can still prune them.
    type: bool
    default: true
  inventory_namespace:
    description: The namespace of the ConfigMap C(patchwork-set-<name>), which lists the set's patches and targets.
    type: str
    default: kube-system
seealso:
  - module: patchwork.kube.k8s_ssa_patch
  - module: patchwork.kube.k8s_ssa_info
"""

EXAMPLES = r"""
- name: Apply the patches in a folder
  patchwork.kube.k8s_ssa_patch_set:
    name: platform
    src: patches/

- name: Look for drift
  patchwork.kube.k8s_ssa_patch_set:
    name: platform
    src: patches/
  check_mode: true
  register: drift
  failed_when: not drift.in_sync

- name: Apply a set that uses variables
  patchwork.kube.k8s_ssa_patch_set:
    name: billing
    patches:
      - patch_name: cost-centre
        kind: Namespace
        name: default
        definition:
          metadata:
            labels:
              example.com/cost-centre: "{{ cost_centre | default('shared') }}"

- name: Undo a whole set
  patchwork.kube.k8s_ssa_patch_set:
    name: billing
    state: absent
"""

RETURN = r"""
server:
  description: The API server that the task talked to.
  returned: always
  type: str
  sample: https://192.0.2.10:6443
in_sync:
  description: Whether the run found no drift, and the inventory up to date. A run that mends drift says no.
  returned: always
  type: bool
patches:
  description: The set's patches in their order, and then those that have left it.
  returned: always
  type: list
  elements: dict
  contains:
    patch_name:
      description: The patch's name.
      type: str
    file:
      description: The file that it was read from, or null.
      type: str
    status:
      description:
        - What the run found, before it wrote.
        - V(missing) is a patch that is new, or was wiped with its record. V(overwritten) has a field that someone else
          has changed. V(outdated) is a patch whose document has changed. V(orphaned) has left the set.
          A part of a V(stale) patch has nothing to act on, or no effect.
        - The owner now asks for every value of an V(adopted) patch, so it can be deleted. That is no drift.
        - The conditions of an V(inactive) patch hold on no target, and the date of an V(expired) one has come. These
          are drift only until they are undone.
      type: str
      choices: [intact, adopted, inactive, expired, missing, overwritten, stale, outdated, orphaned, failed]
    msg:
      description: What was found on which object, with the manager who overwrote a field.
      type: str
      sample: "ConfigMap kube-system/coredns: kubeadm overwrote /data/Corefile."
    changed:
      description: Whether the patch was written or undone, or would be.
      type: bool
    failed:
      description: Whether it failed. A patch that may not take an overwritten field back is V(overwritten) and fails.
      type: bool
    drifted:
      description: Whether what the run found is drift.
      type: bool
    mended:
      description: Whether this run has put right what it found. It is false in check mode.
      type: bool
    objects:
      description: Its objects, as M(patchwork.kube.k8s_ssa_patch) returns them, with those that it was undone on.
      type: list
      elements: dict
    policies:
      description: The admission policies that were created, updated or deleted for it.
      type: list
      elements: dict
    reason:
      description: The reason in its record, or else in its document.
      type: str
    expires:
      description: The date, or the time in UTC, from which a run undoes it, or null.
      type: str
    held_back:
      description: What the owners ask for, as M(patchwork.kube.k8s_ssa_info) returns it, each with its C(object).
      type: list
      elements: dict
    applied_by:
      description: The user who last wrote it, or null.
      type: str
    applied_at:
      description: When that was, in UTC, or null.
      type: str
"""

from ..module_utils._tasks.k8s_ssa_patch_set import TASK
from ..module_utils._tasks.module import run_module


def main() -> None:
    run_module(TASK)


if __name__ == "__main__":
    main()
