---
# Add this to pools-computed.yml and pools-nodes-and-pods.yml for dra_fit_info.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: patchwork-pools-fit
rules:
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaimtemplates]
    verbs: [list]
  - apiGroups: [""]
    resources: [resourcequotas, limitranges]
    verbs: [list]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get]
