---
# Add this to pools-computed.yml for dra_claim_info, dra_fit_info, the report's pending claims, and extended_resources.
# schedulable_only needs only the nodes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: patchwork-pools-nodes-and-pods
rules:
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [list]
