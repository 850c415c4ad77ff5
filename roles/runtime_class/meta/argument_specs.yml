---
argument_specs:
  main:
    short_description: Patch or create a RuntimeClass, and undo it
    description:
      - Applies one named patch with server-side apply. Works in check mode, and reports no change on a second run.
      - A variable that is blank counts as left out. One that looks like a misspelling of these is an error.
    author:
      - The patchwork.kube maintainers
    options:
      runtime_class_patch_name:
        description: >-
          The patch's identity, spelt like a label value. What a later run of this name leaves out is undone.
        type: str
        required: true
      runtime_class_state:
        description: >-
          V(absent) undoes the patch. V(released) gives it up and keeps its values. Both need only its name and its
          target.
        type: str
        choices: [present, absent, released]
        default: present
      runtime_class_name:
        description: The name of the RuntimeClass.
        type: str
        required: true
      runtime_class_handler:
        description: >-
          The handler in the container runtime. With it, a missing class is created, and undo deletes that class.
        type: str
      runtime_class_overhead:
        description: What each pod costs beyond its containers, as quantities of C(cpu) and C(memory).
        type: dict
      runtime_class_node_selector:
        description: Node labels to add to the node selector. Those present are kept.
        type: dict
      runtime_class_tolerations:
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
      runtime_class_labels:
        description: Labels to set on the RuntimeClass.
        type: dict
      runtime_class_annotations:
        description: Annotations to set on the RuntimeClass.
        type: dict
      runtime_class_definition:
        description: >-
          Any other fields, as part of a RuntimeClass. With an C(apiVersion), it may be written for an old version.
        type: dict
      runtime_class_force_conflicts:
        description: Take fields that another manager owns. Undo hands them back.
        type: bool
        default: false
      runtime_class_force_from:
        description: >-
          The managers whose fields may be taken. A conflict with any other fails, even with
          O(runtime_class_force_conflicts).
        type: list
        elements: str
      runtime_class_enforce:
        description: >-
          Keep the patch through the owner's writes, with a MutatingAdmissionPolicy.
          The class must exist.
        type: bool
        default: false
      runtime_class_only_while:
        description: >-
          Conditions on the object as its owner asks for it, as in M(patchwork.kube.k8s_ssa_patch). Where one does not
          hold, the patch is not applied, and one that is there is undone.
        type: list
        elements: dict
      runtime_class_expires:
        description: A date, or a time with its zone. From then on, a run undoes the patch and warns.
        type: raw
      runtime_class_reason:
        description: Why the patch is there. It is kept on the object, with the user and the time.
        type: str
      runtime_class_kubeconfig:
        description: >-
          A path, several paths, or a kubeconfig as a dict. By default the cluster is found as the modules find it.
        type: raw
      runtime_class_context:
        description: The context of the kubeconfig to use.
        type: str
