---
# The variables are listed in docs/roles.md.
- name: Patch a RuntimeClass
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Read the answers
      patchwork.kube._prepare:
        playbook: runtime_class
      register: _answers

    - name: Run the role
      ansible.builtin.include_role:
        name: patchwork.kube.runtime_class
        rolespec_validate: false
      vars:
        _patchwork_answers: "{{ _answers.variables }}"
        runtime_class_kubeconfig: "{{ _answers.variables.kubeconfig or kubeconfig | default(none) }}"
