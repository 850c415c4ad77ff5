---
# `make demo` runs this on a throwaway cluster, where the manager `vendor` has applied the DaemonSet gpu-agent.
- name: Patch a DaemonSet that a vendor owns
  hosts: localhost
  gather_facts: false
  vars:
    agent: {kind: DaemonSet, namespace: kube-system, name: gpu-agent}
    hotfix:
      spec: {template: {spec: {containers: [{name: app, image: "vendor/agent:1.0-hotfix"}]}}}
    found: "{{ listing.objects[0].patches[0] }}"
  module_defaults:
    patchwork.kube.k8s_ssa_patch: "{{ agent | combine({'patch_name': 'hotfix'}) }}"
    patchwork.kube.k8s_ssa_info: "{{ agent }}"
  tasks:
    - name: Change the image. The vendor owns it, so this is refused
      patchwork.kube.k8s_ssa_patch:
        definition: "{{ hotfix }}"
      register: refused
      failed_when: refused.conflicts | length == 0

    - name: Show the conflict
      ansible.builtin.debug:
        msg: "{{ refused.objects[0].msg }}"

    - name: Take the image from the vendor, and enforce it for as long as the vendor ships 1.x
      patchwork.kube.k8s_ssa_patch:
        definition: "{{ hotfix }}"
        force_from: [vendor]
        enforce: true
        only_while:
          - {path: /spec/template/spec/containers/name=app/image, prefix: "vendor/agent:1."}

    - name: The vendor upgrades to 1.1, which lacks the fix, and meets no conflict
      ansible.builtin.command:
        cmd: kubectl apply --server-side --field-manager=vendor --filename {{ manifests['1.1'] | quote }}
      changed_when: true

    - name: Look at the patch
      patchwork.kube.k8s_ssa_info:
        include_objects: true
      register: listing

    - name: The hotfix has outlived the upgrade
      ansible.builtin.debug:
        msg:
          running: "{{ listing.objects[0].object.spec.template.spec.containers[0].image }}"
          held_back: "{{ found.held_back[0].value }}"

    - name: The vendor upgrades to 2.0, which has the fix
      ansible.builtin.command:
        cmd: kubectl apply --server-side --field-manager=vendor --filename {{ manifests['2.0'] | quote }}
      changed_when: true

    - name: Look again
      patchwork.kube.k8s_ssa_info:
        include_objects: true
      register: listing

    - name: The hotfix has retired itself, with no task run
      ansible.builtin.debug:
        msg:
          running: "{{ listing.objects[0].object.spec.template.spec.containers[0].image }}"
          status: "{{ found.status }}"

    - name: Remove the patch and its policy
      patchwork.kube.k8s_ssa_patch:
        state: absent

- name: Keep patches as a set, and find drift
  hosts: localhost
  gather_facts: false
  module_defaults:
    patchwork.kube.k8s_ssa_patch_set:
      name: platform
      patches:
        - patch_name: verbose
          kind: DaemonSet
          namespace: kube-system
          name: gpu-agent
          definition:
            spec: {template: {spec: {containers: [{name: app, args: [--v=4]}]}}}
          merge: [{path: /spec/template/spec/containers/name=app/args, by: [flag]}]
          force_from: [vendor]
  tasks:
    - name: Apply a set of one patch, which is not enforced
      patchwork.kube.k8s_ssa_patch_set:

    - name: The vendor applies its manifest again, by force
      ansible.builtin.command:
        cmd: kubectl apply --server-side --field-manager=vendor --force-conflicts --filename {{ manifests['2.0'] | quote }}
      changed_when: true

    - name: Check the set
      patchwork.kube.k8s_ssa_patch_set:
      check_mode: true
      diff: false
      register: drift

    - name: Show the drift, which a real run would mend
      ansible.builtin.debug:
        msg: "{{ drift.patches[0].status }}. {{ drift.patches[0].msg }}"

- name: Count the GPUs, and explain why a claim is pending
  ansible.builtin.import_playbook: patchwork.kube.pool_report
