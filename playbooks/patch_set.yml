---
# The variables are listed in docs/patch-reports.md.
- name: Run a patch set
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    _options: "{{ _answers.variables }}"
    _title: "Patch set {{ _options.set_name }}"
  tasks:
    - name: Read the answers
      patchwork.kube._prepare:
        playbook: patch_set
      register: _answers

    - name: Run the set
      patchwork.kube.k8s_ssa_patch_set:
        name: "{{ _options.set_name }}"
        src: "{{ _options.src | default(omit) }}"
        patches: "{{ patches if patches is defined and patches else omit }}"
        overlays: "{{ _options.overlays | default(omit) }}"
        state: "{{ _options.state | default(omit) }}"
        prune: "{{ _options.prune | default(omit) }}"
        inventory_namespace: "{{ _options.inventory_namespace | default(omit) }}"
        kubeconfig: "{{ _options.kubeconfig | default(omit) or kubeconfig }}"
        context: "{{ _options.context | default(omit) }}"
      vars:
        _patchwork_contexts: "{{ _options.contexts | default([]) }}"
        _patchwork_overlay_root: "{{ _options.overlay_root | default('') }}"
      register: _found

    - name: Present what was found
      ansible.builtin.import_tasks: tasks/present_patches.yml
