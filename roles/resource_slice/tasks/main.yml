---
# kubeconfig and context are passed blank when unset, because omit would hide the play's module_defaults.
# _patchwork_options adds the options that all roles share to a task's own.
- name: Check the variables
  patchwork.kube._prepare:
    role: resource_slice
  register: _resource_slice_read

- name: Read the ResourceSlices
  patchwork.kube._resource_slices:
    kubeconfig: "{{ resource_slice_kubeconfig | default('') }}"
    context: "{{ _resource_slice_read.variables.context }}"
    name: "{{ _resource_slice_read.variables.name }}"
    driver: "{{ _resource_slice_read.variables.driver }}"
    pool_name: "{{ _resource_slice_read.variables.pool_name }}"
    node_name: "{{ _resource_slice_read.variables.node_name }}"
    others_if_none: "{{ _resource_slice_read.variables.state == 'present' }}"
  register: _resource_slice_slices

- name: Read the patch's DeviceTaintRules
  patchwork.kube.k8s_ssa_info:
    kubeconfig: "{{ resource_slice_kubeconfig | default('') }}"
    context: "{{ _resource_slice_read.variables.context }}"
    kind: devicetaintrules.resource.k8s.io
    patch_name: "{{ _resource_slice_read.variables.patch_name }}"
    include_objects: true
  register: _resource_slice_rules
  # The plan tells a cluster that lacks the kind from any other failure.
  failed_when: false

- name: Plan the patch
  patchwork.kube._prepare:
    role: resource_slice
    inputs:
      - "{{ _resource_slice_read.variables }}"
      - "{{ _resource_slice_slices }}"
      - "{{ _resource_slice_rules }}"
  register: _resource_slice_planned

- name: Edit the ResourceSlices
  patchwork.kube.k8s_ssa_patch:
    kubeconfig: "{{ resource_slice_kubeconfig | default('') }}"
    context: "{{ _resource_slice_read.variables.context }}"
    field_selectors: "{{ _resource_slice_planned.plan.enforce_on | default(omit) }}"
    definition: "{{ _resource_slice_planned.plan.slices }}"
    merge: "{{ _resource_slice_planned.plan.merge or omit }}"
  vars:
    _patchwork_options: "{{ _resource_slice_read.shared }}"
  when: _resource_slice_planned.plan.slices | length > 0
  register: resource_slice_edit_result

# New rules come before old ones go, so a device whose taint changes is never free in between.
- name: Make the DeviceTaintRules
  patchwork.kube.k8s_ssa_patch:
    kubeconfig: "{{ resource_slice_kubeconfig | default('') }}"
    context: "{{ _resource_slice_read.variables.context }}"
    definition: "{{ _resource_slice_planned.plan.rules }}"
    if_missing: create
  vars:
    _patchwork_options: "{{ _resource_slice_read.shared | combine(dict(enforce=false)) }}"
  when: _resource_slice_planned.plan.rules | length > 0
  register: resource_slice_rule_result

- name: End the enforced edits
  patchwork.kube.k8s_ssa_patch:
    kubeconfig: "{{ resource_slice_kubeconfig | default('') }}"
    context: "{{ _resource_slice_read.variables.context }}"
    patch_name: "{{ _resource_slice_read.variables.patch_name }}"
    state: "{{ 'released' if _resource_slice_read.variables.state == 'released' else 'absent' }}"
    kind: resourceslices.resource.k8s.io
    field_selectors: "{{ _resource_slice_planned.plan.end_on }}"
  when: _resource_slice_planned.plan.end_on is defined
  register: resource_slice_enforce_undo_result

- name: Undo what is no longer named
  patchwork.kube.k8s_ssa_patch:
    kubeconfig: "{{ resource_slice_kubeconfig | default('') }}"
    context: "{{ _resource_slice_read.variables.context }}"
    patch_name: "{{ _resource_slice_read.variables.patch_name }}"
    state: "{{ 'released' if _resource_slice_read.variables.state == 'released' else 'absent' }}"
    definition: "{{ _resource_slice_planned.plan.undo }}"
  when: _resource_slice_planned.plan.undo | length > 0
  register: resource_slice_undo_result
