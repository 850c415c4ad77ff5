import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._dra import counters
from plugins.module_utils._dra.count import count
from plugins.module_utils._dra.counters import Together
from plugins.module_utils._dra.model import ClusterState, Filters
from plugins.module_utils._dra.summaries import partition_summary
from plugins.module_utils._dra.versions import read_holds, read_slice
from tests.support.dra import claim, device, grouped, resource_slice


def counted(*slices, held=()):
    holds = read_holds(claim("c", "node-a", *held)) if held else []
    (pool,) = count(ClusterState([read_slice(part) for part in slices], holds), Filters()).pools
    return pool


def states(pool):
    return {state.device.name: state.state for state in pool.devices}


def partitions(needs, counter_set="gpu"):
    return [device(name, {"profile": "any"}, consumes={counter_set: need}) for name, need in needs.items()]


@given(
    st.lists(st.dictionaries(st.sampled_from("abcd"), st.integers(0, 4), min_size=1), min_size=1, max_size=8),
    st.fixed_dictionaries({name: st.integers(0, 7) for name in "abcd"}),
)
def test_the_most_that_fit_together_is_what_trying_every_subset_finds(needs, room):
    named = {f"p{number}": need for number, need in enumerate(needs)}
    pool = counted(resource_slice("node-a", partitions(named), counters={"gpu": room}))

    subsets = (subset for size in range(len(needs) + 1) for subset in itertools.combinations(needs, size))
    fitting = [
        subset for subset in subsets if all(sum(need.get(name, 0) for need in subset) <= room[name] for name in room)
    ]
    assert pool.together(pool.devices) == Together(max(map(len, fitting)))


def test_the_smallest_partition_is_passed_over_where_it_blocks_two(monkeypatch):
    needs = {"middle": {"a": 1, "b": 1}, "left": {"a": 1, "c": 1, "d": 1}, "right": {"b": 1, "e": 1, "f": 1}}
    pool = counted(resource_slice("node-a", partitions(needs), counters={"gpu": dict.fromkeys("abcdef", 1)}))

    assert pool.together(pool.devices) == Together(2)

    counters._pack.cache_clear()
    monkeypatch.setattr(counters, "_SEARCH_BUDGET", 0)
    assert pool.together(pool.devices) == Together(1, is_the_most=False)
    assert [each["allocatable"] for each in partition_summary(pool, "profile")[0]] == [None]
    counters._pack.cache_clear()


def test_slices_with_devices_each_have_their_own_counter_set():
    pool = counted(
        *(
            resource_slice(
                "node-a",
                partitions({f"{gpu}-0": {"m": 1}, f"{gpu}-1": {"m": 1}}),
                part=part,
                of=2,
                counters={"gpu": {"m": 1}},
            )
            for part, gpu in enumerate("xy")
        ),
        held=["x-0"],
    )

    assert states(pool) == {"x-0": "allocated", "x-1": "unavailable", "y-0": "available", "y-1": "available"}
    assert pool.together(pool.devices) == Together(1)


def test_a_counter_set_in_a_slice_of_its_own_serves_the_pool():
    pool = counted(
        resource_slice("node-a", [], part=0, of=3, counters={"gpu": {"memory": "1Gi"}}),
        resource_slice("node-a", partitions({"big": {"memory": "768Mi"}}), part=1, of=3),
        resource_slice("node-a", partitions({"half": {"memory": "512Mi"}, "small": {"memory": "256Mi"}}), part=2, of=3),
        held=["big"],
    )

    assert states(pool) == {"big": "allocated", "half": "unavailable", "small": "available"}


def test_an_undeclared_counter_makes_the_pool_invalid():
    pool = counted(
        resource_slice("node-a", partitions({"half": {"memory": 1}}, "other"), counters={"gpu": {"memory": 2}})
    )

    assert pool.error == "the device half consumes other/memory, a counter that the pool does not declare"


def test_a_counter_set_that_two_slices_declare_makes_the_pool_invalid():
    pool = counted(
        *(resource_slice("node-a", [], part=part, of=3, counters={"gpu": {name: 1}}) for part, name in enumerate("ab")),
        resource_slice("node-a", partitions({"half": {"a": 1}}), part=2, of=3),
    )

    assert pool.error == "the counter set gpu is declared more than once"


@pytest.mark.parametrize(
    ("held", "available", "together"),
    [
        ([], "both mig-0 mig-1 other plain vgpu", 4),
        (["both"], "mig-0 mig-1 other vgpu", 3),
        (["both", "vgpu"], "other", 1),
        (["mig-0"], "both mig-1 other", 3),
        (["plain"], "other", 1),
    ],
)
def test_devices_on_one_counter_set_need_a_compatibility_group_in_common(held, available, together):
    groups = {"both": ["mig", "vgpu"], "mig-0": ["mig"], "mig-1": ["mig"], "vgpu": ["vgpu"], "plain": []}
    devices = [grouped(name, "gpu", *names) for name, names in groups.items()] + [grouped("other", "second", "vgpu")]
    sets = {"gpu": {"slots": 9}, "second": {"slots": 9}}

    pool = counted(
        resource_slice("node-a", [], of=2, counters=sets), resource_slice("node-a", devices, part=1, of=2), held=held
    )

    assert sorted(name for name, state in states(pool).items() if state == "available") == available.split()
    assert pool.together(pool.devices) == Together(together)
