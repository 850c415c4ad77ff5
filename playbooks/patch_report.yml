---
# The variables are listed in docs/patch-reports.md.
- name: Report on every patch
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    _options: "{{ _answers.variables }}"
    _title: Patches
  tasks:
    - name: Read the answers
      patchwork.kube._prepare:
        playbook: patch_report
      register: _answers

    - name: Find the patches
      patchwork.kube._patch_scan:
        inventory_namespace: "{{ _options.inventory_namespace | default(omit) }}"
        optional_kinds: "{{ _options.optional_kinds | default(omit) }}"
        kubeconfig: "{{ _options.kubeconfig | default(omit) or kubeconfig }}"
        context: "{{ _options.context | default(omit) }}"
      vars:
        _patchwork_contexts: "{{ _options.contexts | default([]) }}"
      register: _found

    - name: Present what was found
      ansible.builtin.import_tasks: tasks/present_patches.yml
