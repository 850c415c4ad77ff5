---
requires_ansible: ">=2.16.0"
action_groups:
  k8s:
    - _patch_scan
    - _resource_slices
    - dra_claim_info
    - dra_fit_info
    - dra_pool_status
    - k8s_ssa_info
    - k8s_ssa_patch
    - k8s_ssa_patch_set
