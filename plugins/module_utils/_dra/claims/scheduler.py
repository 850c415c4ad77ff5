"""This module lists where the scheduler's releases differ, with their faults, which also leave a pod pending.

The facts are from kubernetes/dynamic-resource-allocation. The tests compare 1.31 to 1.34 with the real scheduler.
"""

from __future__ import annotations

from dataclasses import dataclass

OLDEST = 31


@dataclass(frozen=True)
class Scheduler:
    minor: int

    @property
    def all_skips_held_devices(self) -> bool:
        return self.minor == 31

    @property
    def gives_up_when_a_request_after_all_fails(self) -> bool:
        return self.minor == 31

    @property
    def leaves_the_node_when_all_is_refused(self) -> bool:
        """The scheduler does not go back to an earlier request that has taken one of those devices."""
        return self.minor == 32

    @property
    def all_may_be_none(self) -> bool:
        return self.minor <= 32

    @property
    def keeps_all_when_it_backtracks(self) -> bool:
        return self.minor <= 33

    @property
    def mixes_up_alternatives_for_all(self) -> bool:
        """In an alternative after the first, `All` goes on with the first one's devices."""
        return self.minor <= 35

    @property
    def admin_access_takes_a_device(self) -> bool:
        """Admin access keeps a device from the other claims of its pod, but never from another pod."""
        return self.minor >= 34

    @property
    def takes_a_repeated_name_for_one_device(self) -> bool:
        return self.minor == 31

    @property
    def gives_up_at_an_invalid_pool(self) -> bool:
        return 32 <= self.minor <= 34

    @property
    def passes_an_invalid_pool_that_it_does_not_need(self) -> bool:
        """The scheduler gives up only at a free device of that pool which the request selects."""
        return self.minor == 32

    @property
    def skips_faulty_pools(self) -> bool:
        return self.minor >= 35

    @property
    def keeps_counters_of_refused_devices(self) -> bool:
        """The scheduler consumes a partition's counters before it checks taints and constraints, and keeps them."""
        return 34 <= self.minor <= 36

    @property
    def charges_counters_for_each_share(self) -> bool:
        return self.minor == 34

    @property
    def distinct_compares_values(self) -> bool:
        """1.34 compares pointers, so any two devices that have the attribute are distinct."""
        return self.minor >= 35

    @property
    def distinct_forgets_devices(self) -> bool:
        """The scheduler compares a device only with the last one of each request, so it allocates too much."""
        return self.minor <= 36

    @property
    def repeats_devices_in_a_request(self) -> bool:
        """The scheduler starts at the first device for each of `count`, so it takes one that stays free again."""
        return self.minor <= 35
