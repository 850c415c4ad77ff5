---
# kubeconfig and context are passed blank when unset, because omit would hide the play's module_defaults.
# _patchwork_options adds the options that all roles share to a task's own.
- name: Check the variables
  patchwork.kube._prepare:
    role: runtime_class
  register: _runtime_class_read

- name: Read the RuntimeClass
  patchwork.kube.k8s_ssa_info:
    kubeconfig: "{{ runtime_class_kubeconfig | default('') }}"
    context: "{{ _runtime_class_read.variables.context }}"
    kind: RuntimeClass
    name: "{{ _runtime_class_read.variables.name }}"
  when: _runtime_class_read.variables.state == 'present' and not _runtime_class_read.variables.handler
  register: _runtime_class_found

- name: Plan the patch
  patchwork.kube._prepare:
    role: runtime_class
    inputs:
      - "{{ _runtime_class_read.variables }}"
      - "{{ _runtime_class_found }}"
  register: _runtime_class_planned

- name: Patch the RuntimeClass
  patchwork.kube.k8s_ssa_patch:
    kubeconfig: "{{ runtime_class_kubeconfig | default('') }}"
    context: "{{ _runtime_class_read.variables.context }}"
    state: "{{ _runtime_class_read.variables.state }}"
    kind: RuntimeClass
    name: "{{ _runtime_class_read.variables.name }}"
    definition: "{{ _runtime_class_planned.plan.definition }}"
    merge: "{{ _runtime_class_planned.plan.merge | default(omit, true) }}"
    if_missing: "{{ _runtime_class_planned.plan.if_missing | default(omit) }}"
  vars:
    _patchwork_options: "{{ _runtime_class_read.shared }}"
  register: runtime_class_result
