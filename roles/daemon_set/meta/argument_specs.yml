---
argument_specs:
  main:
    short_description: Patch DaemonSets, wait for the rollout, and undo it
    description:
      - Applies one named patch with server-side apply. Works in check mode, and reports no change on a second run.
      - A variable that is blank counts as left out. One that looks like a misspelling of these is an error.
    author:
      - The patchwork.kube maintainers
    options:
      daemon_set_patch_name:
        description: >-
          The patch's identity, spelt like a label value. What a later run of this name leaves out is undone.
        type: str
        required: true
      daemon_set_state:
        description: >-
          V(absent) undoes the patch. V(released) gives it up and keeps its values. Both need only its name and its
          target.
        type: str
        choices: [present, absent, released]
        default: present
      daemon_set_name:
        description: The name of the DaemonSet. Give this or O(daemon_set_label_selectors).
        type: str
      daemon_set_label_selectors:
        description: Patch every DaemonSet of the namespace that matches all of these.
        type: list
        elements: str
      daemon_set_namespace:
        description: The namespace. By default the context's, else V(default).
        type: str
      daemon_set_container:
        description: >-
          The container or init container that gets the image, args, env and resources. Needed only where there are
          several containers. V(*) is every container, but no init container.
        type: str
      daemon_set_image:
        description: The container's image.
        type: str
      daemon_set_args:
        description: >-
          Flags to set in the container's C(args), such as V(--v=4). One that is there gets the new value in its place,
          and the others are kept.
        type: list
        elements: str
      daemon_set_env:
        description: Environment variables by name. Each is text, or a dict with the one key C(valueFrom).
        type: dict
      daemon_set_resources:
        description: The container's C(requests) and C(limits). Those not named are kept.
        type: dict
      daemon_set_node_selector:
        description: Node labels to add to the node selector. Those present are kept.
        type: dict
      daemon_set_tolerations:
        description: Tolerations to add. Those present are kept.
        type: list
        elements: dict
        options:
          key:
            description: The taint's key. Leave it out to match every key.
            type: str
          operator:
            description: How the value is compared, such as V(Equal) or V(Exists).
            type: str
          value:
            description: The taint's value.
            type: str
          effect:
            description: The taint's effect. Leave it out to match every effect.
            type: str
          tolerationSeconds:
            description: How long a pod stays on a node after a V(NoExecute) taint.
            type: int
      daemon_set_runtime_class_name:
        description: The RuntimeClass of the pods.
        type: str
      daemon_set_priority_class_name:
        description: The PriorityClass of the pods.
        type: str
      daemon_set_pod_labels:
        description: Labels to set on the pods.
        type: dict
      daemon_set_pod_annotations:
        description: Annotations to set on the pods.
        type: dict
      daemon_set_update_strategy:
        description: The C(updateStrategy), with C(type) and C(rollingUpdate).
        type: dict
      daemon_set_wait:
        description: Wait for the rollout. Several DaemonSets are then rolled out one at a time.
        type: bool
        default: true
      daemon_set_wait_timeout:
        description: Seconds without progress before the wait fails.
        type: int
        default: 300
      daemon_set_rollback_on_failure:
        description: If the wait fails, return to the state before this run, then fail.
        type: bool
        default: true
      daemon_set_labels:
        description: Labels to set on the DaemonSet.
        type: dict
      daemon_set_annotations:
        description: Annotations to set on the DaemonSet.
        type: dict
      daemon_set_definition:
        description: >-
          Any other fields, as part of a DaemonSet. With an C(apiVersion), it may be written for an old version.
        type: dict
      daemon_set_force_conflicts:
        description: Take fields that another manager owns. Undo hands them back.
        type: bool
        default: false
      daemon_set_force_from:
        description: >-
          The managers whose fields may be taken. A conflict with any other fails, even with
          O(daemon_set_force_conflicts).
        type: list
        elements: str
      daemon_set_enforce:
        description: >-
          Keep the patch through the owner's writes, with a MutatingAdmissionPolicy.
        type: bool
        default: false
      daemon_set_only_while:
        description: >-
          Conditions on the object as its owner asks for it, as in M(patchwork.kube.k8s_ssa_patch). Where one does not
          hold, the patch is not applied, and one that is there is undone.
        type: list
        elements: dict
      daemon_set_expires:
        description: A date, or a time with its zone. From then on, a run undoes the patch and warns.
        type: raw
      daemon_set_reason:
        description: Why the patch is there. It is kept on the object, with the user and the time.
        type: str
      daemon_set_kubeconfig:
        description: >-
          A path, several paths, or a kubeconfig as a dict. By default the cluster is found as the modules find it.
        type: raw
      daemon_set_context:
        description: The context of the kubeconfig to use.
        type: str
