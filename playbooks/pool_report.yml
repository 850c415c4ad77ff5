---
# The variables are listed in docs/pool-report.md.
- name: Report on the device pools
  hosts: localhost
  connection: local
  gather_facts: false
  vars:
    pool_report_options: "{{ _answers.variables }}"
    _patchwork_contexts: "{{ pool_report_options.contexts | default('') }}"
  tasks:
    - name: Read the answers
      patchwork.kube._prepare:
        playbook: pool_report
      register: _answers

    - name: Count the devices
      patchwork.kube.dra_pool_status:
        driver: "{{ pool_report_options.driver | default(omit) }}"
        pool_name: "{{ pool_report_options.pool_name | default(omit) }}"
        node_name: "{{ pool_report_options.node_name | default(omit) }}"
        device_class: "{{ pool_report_options.device_class | default(omit) }}"
        device_selectors: "{{ pool_report_options.device_selectors | default(omit) }}"
        device_names: "{{ pool_report_options.device_names | default(omit) }}"
        extended_resources: "{{ pool_report_options.extended_resources | default(omit) }}"
        schedulable_only: "{{ pool_report_options.schedulable_only | default(omit) }}"
        partition_attribute: "{{ pool_report_options.partition_attribute | default(omit) }}"
        limit: "{{ pool_report_options.limit | default(omit) }}"
        devices: "{{ pool_report_options.devices | default(omit) }}"
        workloads: "{{ _is_computed and pool_report_options.devices | default(true) }}"
        node_problems: "{{ _is_computed }}"
        source: "{{ pool_report_options.source | default(omit) }}"
        kubeconfig: "{{ pool_report_options.kubeconfig | default(omit) or kubeconfig }}"
        context: "{{ pool_report_options.context | default(omit) }}"
      vars:
        _is_computed: "{{ pool_report_options.source | default('') != 'native' }}"
      register: pool_report_status

    - name: Present the counts
      when: pool_report_status is not skipped
      block:
        - name: Explain the pending claims
          patchwork.kube.dra_claim_info:
            all_namespaces: true
            extended_resources: [all]
            kubeconfig: "{{ pool_report_options.kubeconfig | default(omit) or kubeconfig }}"
            context: "{{ pool_report_options.context | default(omit) }}"
          when: pool_report_options.pending_claims
          register: pool_report_claims
          # This needs more rights than counting does. The report says so where the claims were not read.
          failed_when: false

        - name: Show the table
          ansible.builtin.debug:
            msg: "{{ pool_report_status | patchwork.kube.pool_table(pool_report_options, pool_report_claims) }}"

        - name: Sum it up
          patchwork.kube._prepare:
            playbook: pool_report
            inputs: ["{{ pool_report_status }}", "{{ pool_report_claims }}"]
          register: _summed

        - name: Pass the summary on
          ansible.builtin.set_stats:
            data:
              dra_pool_summary: "{{ _summed.summary }}"
            per_host: false
            aggregate: false

        - name: Write the page
          patchwork.kube._write_page:
            content: "{{ pool_report_status | patchwork.kube.pool_page(pool_report_options, pool_report_claims) }}"
            dest: "{{ pool_report_options.report_path }}"
          when: pool_report_options.report_path is defined

        - name: Fail for the clusters that were not read
          ansible.builtin.fail:
            msg: "These clusters were not read: {{ pool_report_unread | join(', ') }}. The table says why."
          vars:
            pool_report_unread: >-
              {{ pool_report_status.clusters | default([]) | selectattr('failed') | map(attribute='context') | list }}
          when: pool_report_unread | length > 0
