"""This module lists where the scheduler's releases differ, with their faults, which also leave a pod pending.

The facts are from kubernetes/dynamic-resource-allocation. The tests compare 1.31 to 1.34 with the real scheduler.
"""

from __future__ import annotations

OLDEST = 31


class Scheduler:
    def __init__(self, minor: int, patch: int = 0) -> None:
        self.minor = minor

        self.most_pods_of_a_claim = 256 if (minor, patch) >= (32, 1) else 32

        self.all_skips_held_devices = minor == 31
        self.all_may_be_none = minor <= 32
        self.gives_up_when_a_request_after_all_fails = minor == 31
        # The scheduler does not go back to an earlier request that has taken one of those devices.
        self.leaves_the_node_when_all_is_refused = minor == 32
        self.keeps_all_when_it_backtracks = minor <= 33
        # In an alternative after the first, `All` goes on with the first one's devices.
        self.mixes_up_alternatives_for_all = minor <= 35

        # An allocation cannot say yet that it is for admin access, so it keeps the device from every other pod.
        self.admin_access_occupies_a_device = minor == 31
        # Admin access keeps a device from the other claims of its pod, but never from another pod.
        self.admin_access_takes_a_device = minor >= 34
        # The scheduler starts at the first device for each of `count`, so it takes one that stays free again.
        self.repeats_devices_in_a_request = minor <= 35

        self.takes_a_repeated_name_for_one_device = minor == 31
        self.gives_up_at_an_invalid_pool = 32 <= minor <= 34
        # The scheduler gives up only at a free device of that pool which the request selects.
        self.passes_an_invalid_pool_that_it_does_not_need = minor == 32
        self.skips_faulty_pools = minor >= 35

        # The scheduler consumes a partition's counters before it checks taints and constraints, and keeps them.
        self.keeps_counters_of_refused_devices = (34, 0) <= (minor, patch) < (36, 3)
        self.charges_counters_for_each_share = minor == 34
        # This needs the feature gate DRAConsumableCapacity. No patch release up to 1.34.9 mends it.
        self.checks_capacity_of_the_wrong_device = minor == 34

        # 1.34 compares pointers, so any two devices that have the attribute are distinct.
        self.distinct_compares_values = minor >= 35
        # The scheduler compares a device only with the last one of each request, so it allocates too much.
        self.distinct_forgets_devices = minor <= 36

        # DRA can serve an extended resource, such as nvidia.com/gpu, with the feature gate DRAExtendedResource.
        self.has_extended_resources = minor >= 34
        self.has_extended_resources_by_default = minor >= 36
        self.allocates_for_implicit_names = minor >= 35
        self.prefers_the_newest_class = minor >= 35
        # On 1.34 a node that lists the resource as allocatable is left to its device plugin, even with an amount of 0.
        self.turns_to_dra_at_zero = minor >= 35
        # On 1.34 each init container gets devices of its own, and the pod holds them all to its end.
        self.reuses_devices_of_init_containers = minor >= 35
        # Once a pod needs any DRA device, 1.34 also asks DRA for what the node's device plugin gives it.
        self.asks_dra_beside_the_plugin = minor == 34
