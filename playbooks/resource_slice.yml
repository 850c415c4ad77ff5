---
# The variables are listed in docs/roles.md.
- name: Taint devices and edit ResourceSlices
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Read the answers
      patchwork.kube._prepare:
        playbook: resource_slice
      register: _answers

    - name: Run the role
      ansible.builtin.include_role:
        name: patchwork.kube.resource_slice
        rolespec_validate: false
      vars:
        _patchwork_answers: "{{ _answers.variables }}"
        resource_slice_kubeconfig: "{{ _answers.variables.kubeconfig or kubeconfig | default(none) }}"
