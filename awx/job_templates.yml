---
# For `awx import`, as docs/awx.md says. The organization and the project are each named once.
# No question with a default is required, because AWX would refuse a launch through its API that leaves it out.
inventory:
  - name: patchwork.kube
    description: Empty, because the playbooks run on localhost.
    organization: &organization
      type: organization
      name: Default
    natural_key: &inventory
      type: inventory
      name: patchwork.kube
      organization: *organization

job_templates:
  - name: Patch a DaemonSet
    description: Patch DaemonSets and wait for the rollout, or undo a patch.
    natural_key: {type: job_template, name: Patch a DaemonSet, organization: *organization}
    project: &project
      type: project
      name: patchwork.kube
      organization: *organization
    inventory: *inventory
    playbook: playbooks/daemon_set.yml
    job_type: run
    ask_job_type_on_launch: true
    diff_mode: true
    ask_credential_on_launch: true
    survey_enabled: true
    related:
      survey_spec:
        name: Patch a DaemonSet
        description: Patch DaemonSets and wait for the rollout, or undo a patch.
        spec:
          - &patch_name
            variable: patch_name
            question_name: Patch name
            question_description: What a later job of this name leaves blank on the same target is undone.
            type: text
            required: true
            min: 1
            max: 63
          - &state
            variable: state
            question_name: State
            question_description: >-
              Choose absent to undo the patch, or released to give it up and keep its values. Both need only its name
              and its target.
            type: multiplechoice
            required: false
            choices: [present, absent, released]
            default: present
          - variable: target_namespace
            question_name: Namespace
            question_description: The namespace of the DaemonSets.
            type: text
            required: true
            min: 1
            max: 63
          - variable: target_name
            question_name: DaemonSet
            question_description: Its name. Give this or label selectors.
            type: text
            required: false
          - variable: label_selectors
            question_name: Label selectors
            question_description: One on each line. Every DaemonSet that matches all of them is patched.
            type: textarea
            required: false
          - variable: container
            question_name: Container
            question_description: Needed only where there are several. Type * for every container.
            type: text
            required: false
          - variable: image
            question_name: Image
            question_description: The container's image.
            type: text
            required: false
          - variable: container_args
            question_name: Flags
            question_description: One on each line, like --v=4. The container's other arguments are kept.
            type: textarea
            required: false
          - variable: env
            question_name: Environment
            question_description: 'A YAML map with quoted values, like {LOG_LEVEL: "2"}'
            type: textarea
            required: false
          - variable: resources
            question_name: Resources
            question_description: 'A YAML map, like {limits: {memory: 256Mi}}'
            type: textarea
            required: false
          - &node_selector
            variable: node_selector
            question_name: Node selector
            question_description: A YAML map of node labels to add.
            type: textarea
            required: false
          - &tolerations
            variable: tolerations
            question_name: Tolerations
            question_description: 'A YAML list to add, like [{key: nvidia.com/gpu, operator: Exists}]'
            type: textarea
            required: false
          - variable: runtime_class_name
            question_name: RuntimeClass
            question_description: The RuntimeClass of the pods.
            type: text
            required: false
          - variable: priority_class_name
            question_name: PriorityClass
            question_description: The PriorityClass of the pods.
            type: text
            required: false
          - variable: pod_labels
            question_name: Pod labels
            question_description: A YAML map.
            type: textarea
            required: false
          - variable: pod_annotations
            question_name: Pod annotations
            question_description: A YAML map.
            type: textarea
            required: false
          - variable: update_strategy
            question_name: Update strategy
            question_description: 'A YAML map, like {rollingUpdate: {maxUnavailable: 10%}}'
            type: textarea
            required: false
          - &labels
            variable: labels
            question_name: Labels
            question_description: 'A YAML map, like {team: ml}'
            type: textarea
            required: false
          - &annotations
            variable: annotations
            question_name: Annotations
            question_description: A YAML map.
            type: textarea
            required: false
          - &definition
            variable: definition
            question_name: Other fields
            question_description: Part of the object, as YAML.
            type: textarea
            required: false
          - &force_conflicts
            variable: force_conflicts
            question_name: Force conflicts
            question_description: Take fields that another manager owns. Undo hands them back.
            type: multiplechoice
            required: false
            choices: ["false", "true"]
            default: "false"
          - &force_from
            variable: force_from
            question_name: Force from
            question_description: The managers whose fields may be taken, one on each line. Any other conflict fails.
            type: textarea
            required: false
          - &enforce
            variable: enforce
            question_name: Enforce
            question_description: Keep the patch through its owner's writes, with a MutatingAdmissionPolicy.
            type: multiplechoice
            required: false
            choices: ["false", "true"]
            default: "false"
          - &reason
            variable: reason
            question_name: Reason
            question_description: Why the patch is there. Anyone who may read the object can see it.
            type: text
            required: false
          - &only_while
            variable: only_while
            question_name: Only while
            question_description: >-
              A YAML list of conditions on what the owner asks for, like [{path: /metadata/labels/version, value: "1.4"}]
            type: textarea
            required: false
          - &expires
            variable: expires
            question_name: Expires
            question_description: A date, like 2027-03-01. From that day on, a job undoes the patch.
            type: text
            required: false
          - variable: wait
            question_name: Wait
            question_description: Wait for the rollout.
            type: multiplechoice
            required: false
            choices: ["false", "true"]
            default: "true"
          - variable: wait_timeout
            question_name: Wait timeout
            question_description: Seconds without progress before the job fails.
            type: integer
            required: false
            min: 1
            max: 86400
            default: 300
          - variable: rollback_on_failure
            question_name: Roll back on failure
            question_description: If the wait fails, return to the state before this job.
            type: multiplechoice
            required: false
            choices: ["false", "true"]
            default: "true"

  - name: Patch a RuntimeClass
    description: Patch or create a RuntimeClass, or undo a patch.
    natural_key: {type: job_template, name: Patch a RuntimeClass, organization: *organization}
    project: *project
    inventory: *inventory
    playbook: playbooks/runtime_class.yml
    job_type: run
    ask_job_type_on_launch: true
    diff_mode: true
    ask_credential_on_launch: true
    survey_enabled: true
    related:
      survey_spec:
        name: Patch a RuntimeClass
        description: Patch or create a RuntimeClass, or undo a patch.
        spec:
          - *patch_name
          - *state
          - variable: target_name
            question_name: RuntimeClass
            question_description: Its name.
            type: text
            required: true
            min: 1
            max: 253
          - variable: handler
            question_name: Handler
            question_description: With a handler, a missing class is created.
            type: text
            required: false
          - variable: overhead
            question_name: Overhead
            question_description: 'A YAML map, like {cpu: 250m, memory: 160Mi}'
            type: textarea
            required: false
          - *node_selector
          - *tolerations
          - *labels
          - *annotations
          - *definition
          - *force_conflicts
          - *force_from
          - *enforce
          - *reason
          - *only_while
          - *expires

  - name: Patch a device pool
    description: Taint devices or edit ResourceSlices, or undo a patch.
    natural_key: {type: job_template, name: Patch a device pool, organization: *organization}
    project: *project
    inventory: *inventory
    playbook: playbooks/resource_slice.yml
    job_type: run
    ask_job_type_on_launch: true
    diff_mode: true
    ask_credential_on_launch: true
    survey_enabled: true
    related:
      survey_spec:
        name: Patch a device pool
        description: Taint devices or edit ResourceSlices, or undo a patch.
        spec:
          - *patch_name
          - *state
          - variable: driver
            question_name: Driver
            question_description: Give it with a node or a pool.
            type: text
            required: false
          - variable: node_name
            question_name: Node
            question_description: The node that the devices are on.
            type: text
            required: false
          - variable: pool_name
            question_name: Pool
            question_description: The driver's pool.
            type: text
            required: false
          - variable: target_name
            question_name: ResourceSlice
            question_description: The name of one slice, in place of the three answers above.
            type: text
            required: false
          - variable: taints
            question_name: Taints
            question_description: 'A YAML list, like [{key: example.com/repair, device: gpu-0}]. No device means all.'
            type: textarea
            required: false
          - variable: devices
            question_name: Devices
            question_description: 'A YAML list, like [{name: gpu-0, attributes: {tier: gold}}]'
            type: textarea
            required: false
          - *labels
          - *annotations
          - *definition
          - *force_conflicts
          - *force_from
          - *enforce
          - *reason
          - *only_while
          - *expires

  - name: Report on device pools
    description: Count the free devices of each pool, and explain the pending claims.
    natural_key: {type: job_template, name: Report on device pools, organization: *organization}
    project: *project
    inventory: *inventory
    playbook: playbooks/pool_report.yml
    job_type: run
    ask_credential_on_launch: true
    survey_enabled: true
    related:
      survey_spec:
        name: Report on device pools
        description: Count the free devices of each pool, and explain the pending claims.
        spec:
          - variable: driver
            question_name: Driver
            question_description: Blank means every driver.
            type: text
            required: false
          - variable: node_name
            question_name: Node
            question_description: Blank means every node.
            type: text
            required: false
          - variable: pool_name
            question_name: Pool
            question_description: Blank means every pool.
            type: text
            required: false
          - variable: device_class
            question_name: DeviceClass
            question_description: Count only the devices that this class selects.
            type: text
            required: false
          - variable: device_selectors
            question_name: Device selectors
            question_description: One CEL expression on each line.
            type: textarea
            required: false
          - variable: device_names
            question_name: Device names
            question_description: Count only the devices of these names, such as gpu-2. Put commas between them.
            type: text
            required: false
          - variable: extended_resources
            question_name: Device plugins
            question_description: Also count these extended resources, such as nvidia.com/gpu. Put commas between them.
            type: text
            required: false
          - variable: schedulable_only
            question_name: Schedulable nodes only
            question_description: Count the free devices of cordoned or unready nodes as unavailable.
            type: multiplechoice
            required: false
            choices: ["false", "true"]
            default: "false"
          - variable: limit
            question_name: Limit
            question_description: The most pools to list. The summary counts them all.
            type: integer
            required: false
            min: 1
            max: 1000
          - variable: source
            question_name: Source
            question_description: Choose native where the credential may not list claims. It needs a driver.
            type: multiplechoice
            required: false
            choices: [computed, native]
            default: computed
          - &contexts
            variable: contexts
            question_name: Contexts
            question_description: >-
              For a Kubeconfig credential: one context on each line, or all. Blank means the credential's one cluster.
            type: textarea
            required: false

  - name: Run a patch set
    description: Apply a folder of patches and prune those that have left it. As a check, report the drift.
    natural_key: &patch_set {type: job_template, name: Run a patch set, organization: *organization}
    project: *project
    inventory: *inventory
    playbook: playbooks/patch_set.yml
    job_type: run
    ask_job_type_on_launch: true
    diff_mode: true
    ask_credential_on_launch: true
    survey_enabled: true
    related:
      survey_spec:
        name: Run a patch set
        description: Apply a folder of patches and prune those that have left it. As a check, report the drift.
        spec:
          - variable: set_name
            question_name: Set
            question_description: Its name. A patch that an earlier job of this set had, and this one has not, is undone.
            type: text
            required: true
            min: 1
            max: 63
          - variable: src
            question_name: Folder
            question_description: The set's folder, from the root of the project.
            type: text
            required: false
          - variable: overlays
            question_name: Overlays
            question_description: Folders to lay over the set, one on each line, from the root of the project.
            type: textarea
            required: false
          - variable: overlay_root
            question_name: Overlay root
            question_description: A folder whose folders are named after contexts. Each is that cluster's overlay.
            type: text
            required: false
          - variable: state
            question_name: State
            question_description: Choose absent to undo the whole set. That needs no folder.
            type: multiplechoice
            required: false
            choices: [present, absent]
            default: present
          - variable: prune
            question_name: Prune
            question_description: Undo the patches that have left the set.
            type: multiplechoice
            required: false
            choices: ["true", "false"]
            default: "true"
          - &inventory_namespace
            variable: inventory_namespace
            question_name: Inventory namespace
            question_description: Where the ConfigMap that lists a set's patches is. Blank means kube-system.
            type: text
            required: false
          - *contexts
          - &fail_on_drift
            variable: fail_on_drift
            question_name: Fail on drift
            question_description: Fail the job if any patch has drifted, so that its notifications are sent.
            type: multiplechoice
            required: false
            choices: ["false", "true"]
            default: "false"
      # After the survey, which must be there for AWX to accept the answers.
      schedules:
        - name: Daily drift check
          description: Give it a credential and your own set, and then enable it.
          natural_key: {type: schedule, name: Daily drift check, unified_job_template: *patch_set}
          enabled: false
          rrule: DTSTART:20260101T060000Z RRULE:FREQ=DAILY;INTERVAL=1
          job_type: check
          extra_data:
            set_name: platform
            src: examples/patches
            fail_on_drift: "true"

  - name: Report on patches
    description: List every patch on the clusters, with its state, author and reason.
    natural_key: {type: job_template, name: Report on patches, organization: *organization}
    project: *project
    inventory: *inventory
    playbook: playbooks/patch_report.yml
    job_type: run
    ask_credential_on_launch: true
    survey_enabled: true
    related:
      survey_spec:
        name: Report on patches
        description: List every patch on the clusters, with its state, author and reason.
        spec:
          - *contexts
          - *fail_on_drift
          - variable: optional_kinds
            question_name: Optional kinds
            question_description: Kinds that the credential need not be able to read, such as Secret.
            type: text
            required: false
          - *inventory_namespace

credential_types:
  - name: Kubeconfig
    description: A kubeconfig, with a context for each cluster.
    natural_key: {type: credential_type, name: Kubeconfig, kind: cloud}
    kind: cloud
    inputs:
      fields:
        - {id: kubeconfig, label: Kubeconfig, type: string, secret: true, multiline: true}
      required: [kubeconfig]
    injectors:
      file:
        template: "{{ kubeconfig }}"
      env:
        K8S_AUTH_KUBECONFIG: "{{ tower.filename }}"
