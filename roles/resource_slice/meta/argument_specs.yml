---
argument_specs:
  main:
    short_description: Taint devices and edit ResourceSlices, and undo it
    description:
      - Applies one named patch with server-side apply. Works in check mode, and reports no change on a second run.
      - A variable that is blank counts as left out. One that looks like a misspelling of these is an error.
    author:
      - The patchwork.kube maintainers
    options:
      resource_slice_patch_name:
        description: >-
          The patch's identity, spelt like a label value. What a later run of this name leaves out is undone.
        type: str
        required: true
      resource_slice_state:
        description: >-
          V(absent) undoes the patch. V(released) gives it up and keeps its values. Both need only its name and its
          target.
        type: str
        choices: [present, absent, released]
        default: present
      resource_slice_name:
        description: The name of one ResourceSlice. Give this or O(resource_slice_driver).
        type: str
      resource_slice_driver:
        description: The driver of the devices. Needs O(resource_slice_pool_name) or O(resource_slice_node_name).
        type: str
      resource_slice_pool_name:
        description: The driver's pool. On Kubernetes 1.30 it is the name of the node.
        type: str
      resource_slice_node_name:
        description: The node that the devices are on.
        type: str
      resource_slice_taints:
        description:
          - Taints, each made as a DeviceTaintRule, which outlives the slices. Needs Kubernetes 1.33, and is refused on
            1.36.0 to 1.36.2.
          - A run replaces only the taints of the devices that it names. An undo removes only these, if any are given.
        type: list
        elements: dict
        options:
          device:
            description: The device to taint. Leave it out to taint the whole pool.
            type: str
          key:
            description: The taint's key, spelt like a label key.
            type: str
            required: true
          value:
            description: The taint's value.
            type: str
          effect:
            description:
              - By default a new taint gets V(NoSchedule), and an undo matches any effect.
              - V(NoExecute) also evicts the pods that use the device.
              - V(None) only marks the device, and needs Kubernetes 1.35.
            type: str
            choices: [NoSchedule, NoExecute, "None"]
      resource_slice_devices:
        description: >-
          Changes to devices that exist. The driver owns them, so this needs O(resource_slice_force_conflicts) or
          O(resource_slice_force_from), and lasts only with O(resource_slice_enforce).
        type: list
        elements: dict
        options:
          name:
            description: The name of the device.
            type: str
            required: true
          attributes:
            description: Values by name. Each is text, a whole number, a boolean, or a dict with the key C(version).
            type: dict
          capacity:
            description: Quantities by name.
            type: dict
      resource_slice_labels:
        description: Labels to set on the ResourceSlice.
        type: dict
      resource_slice_annotations:
        description: Annotations to set on the ResourceSlice.
        type: dict
      resource_slice_definition:
        description: >-
          Any other fields, as part of a ResourceSlice. With an C(apiVersion), it may be written for an old version.
        type: dict
      resource_slice_force_conflicts:
        description: Take fields that another manager owns. Undo hands them back.
        type: bool
        default: false
      resource_slice_force_from:
        description: >-
          The managers whose fields may be taken. A conflict with any other fails, even with
          O(resource_slice_force_conflicts).
        type: list
        elements: str
      resource_slice_enforce:
        description: >-
          Keep the edits of slices through the owner's writes, with a MutatingAdmissionPolicy.
          The policy matches by driver and pool or node, so it outlasts a slice.
        type: bool
        default: false
      resource_slice_only_while:
        description: >-
          Conditions on the object as its owner asks for it, as in M(patchwork.kube.k8s_ssa_patch). Where one does not
          hold, the patch is not applied, and one that is there is undone.
        type: list
        elements: dict
      resource_slice_expires:
        description: A date, or a time with its zone. From then on, a run undoes the patch and warns.
        type: raw
      resource_slice_reason:
        description: Why the patch is there. It is kept on the object, with the user and the time.
        type: str
      resource_slice_kubeconfig:
        description: >-
          A path, several paths, or a kubeconfig as a dict. By default the cluster is found as the modules find it.
        type: raw
      resource_slice_context:
        description: The context of the kubeconfig to use.
        type: str
