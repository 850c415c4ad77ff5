---
# The variables are listed in docs/roles.md.
- name: Patch DaemonSets
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Read the answers
      patchwork.kube._prepare:
        playbook: daemon_set
      register: _answers

    - name: Run the role
      ansible.builtin.include_role:
        name: patchwork.kube.daemon_set
        rolespec_validate: false
      vars:
        _patchwork_answers: "{{ _answers.variables }}"
        daemon_set_kubeconfig: "{{ _answers.variables.kubeconfig or kubeconfig | default(none) }}"
