---
# kubeconfig and context are passed blank when unset, because omit would hide the play's module_defaults.
# _patchwork_options adds the options that all roles share to a task's own.
- name: Check the variables
  patchwork.kube._prepare:
    role: daemon_set
  register: _daemon_set_read

- name: Read the DaemonSets
  patchwork.kube.k8s_ssa_info:
    kubeconfig: "{{ daemon_set_kubeconfig | default('') }}"
    context: "{{ _daemon_set_read.variables.context }}"
    api_version: apps/v1
    kind: DaemonSet
    namespace: "{{ _daemon_set_read.variables.namespace or omit }}"
    name: "{{ _daemon_set_read.variables.name or omit }}"
    label_selectors: "{{ _daemon_set_read.variables.label_selectors or omit }}"
    include_objects: true
  when: _daemon_set_read.variables.state == 'present'
  register: _daemon_set_found

- name: Plan the patch
  patchwork.kube._prepare:
    role: daemon_set
    inputs:
      - "{{ _daemon_set_read.variables }}"
      - "{{ _daemon_set_found }}"
  register: _daemon_set_planned

- name: Patch the DaemonSets
  patchwork.kube.k8s_ssa_patch:
    kubeconfig: "{{ daemon_set_kubeconfig | default('') }}"
    context: "{{ _daemon_set_read.variables.context }}"
    state: "{{ _daemon_set_read.variables.state }}"
    api_version: apps/v1
    kind: DaemonSet
    namespace: "{{ _daemon_set_read.variables.namespace or omit }}"
    name: "{{ _daemon_set_planned.plan.name | default(omit) }}"
    label_selectors: "{{ _daemon_set_planned.plan.label_selectors | default(omit) }}"
    definition: "{{ _daemon_set_planned.plan.definition }}"
    merge: "{{ _daemon_set_planned.plan.merge | default(omit, true) }}"
    remove: "{{ _daemon_set_planned.plan.remove | default(omit, true) }}"
    wait: "{{ _daemon_set_waits }}"
    wait_timeout: "{{ _daemon_set_read.variables.wait_timeout }}"
    rollback_on_failure: "{{ _daemon_set_waits and _daemon_set_read.variables.rollback_on_failure }}"
  vars:
    _patchwork_options: "{{ _daemon_set_read.shared }}"
    # A release changes no value, so it starts no rollout.
    _daemon_set_waits: "{{ _daemon_set_read.variables.wait and _daemon_set_read.variables.state != 'released' }}"
  register: daemon_set_result
