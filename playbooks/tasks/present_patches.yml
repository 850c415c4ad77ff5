---
# Shared by patch_set.yml and patch_report.yml, which set _options, _found and _title.
- name: Show the table
  ansible.builtin.debug:
    msg: "{{ _found | patchwork.kube.patch_table }}"

- name: Sum it up
  patchwork.kube._prepare:
    playbook: patch_report
    inputs: ["{{ _found }}"]
  register: _summed

- name: Pass the summary on
  ansible.builtin.set_stats:
    data:
      patch_summary: "{{ _summed.summary }}"
    per_host: false
    aggregate: false

- name: Write the page
  patchwork.kube._write_page:
    content: "{{ _found | patchwork.kube.patch_page(_title) }}"
    dest: "{{ _options.report_path }}"
  # Check mode is the drift report, and the page is not part of any cluster.
  check_mode: false
  changed_when: false
  when: _options.report_path is defined

- name: Fail for the clusters that need attention
  ansible.builtin.fail:
    msg: >-
      {{ 'These clusters failed or were not read: ' ~ _summary.failed | join(', ') if _summary.failed
         else 'These clusters had drifted: ' ~ _summary.drifted | join(', ') }}. The table says why.
  vars:
    _summary: "{{ _summed.summary }}"
  when: _summary.failed | length > 0 or (_options.fail_on_drift | default(false) and _summary.drifted | length > 0)
