"""Fields that no test server can store."""

from plugins.module_utils._dra.count import count
from plugins.module_utils._dra.details import Details
from plugins.module_utils._dra.goals import Goal
from plugins.module_utils._dra.model import ClusterState, Filters
from plugins.module_utils._dra.results import pool_entries
from plugins.module_utils._dra.versions import read_holds, read_slice
from tests.support.dra import GPU, TAINT, claim, device, resource_slice, spelt_as


def entry(made, partition_attribute=None):
    counted = count(ClusterState([read_slice(made)]), Filters())
    (pool,) = pool_entries(counted, Details(), partition_attribute, True, print)
    return pool


def test_a_taint_with_another_effect_is_shown_and_does_not_block():
    (found,) = entry(resource_slice("node-a", [device("gpu-0", taints=[{**TAINT, "effect": "None"}])]))["devices"]

    assert (found["state"], found["taints"][0]["effect"]) == ("available", "None")


def test_a_slices_own_partition_attribute_takes_precedence():
    half = device("half", {"shape": "Half", "model": "a1"}, consumes={"gpu": {"memory": 1}})
    made = resource_slice("node-a", [half], counters={"gpu": {"memory": 2}})
    made["spec"]["partitionTypeAttribute"] = f"{GPU}/shape"

    assert entry(made, "model")["partition_summary"] == [
        {"attribute": f"{GPU}/shape", "type": "Half", "total": 1, "allocatable": 1}
    ]


def test_list_attributes_of_1_30_become_lists():
    attributes = {"links": {"intSlice": {"ints": [1, 2]}}, "modes": {"stringSlice": {"strings": ["a"]}}}

    (found,) = entry(spelt_as("v1alpha2", resource_slice("node-a", [device("gpu-0", attributes)])))["devices"]

    assert found["attributes"] == {"links": [1, 2], "modes": ["a"]}


def test_a_pod_group_is_named_and_not_taken_for_a_pod():
    made = claim("train", "node-a", "gpu-0", pods=["train-0"])
    made["status"]["reservedFor"].append({"apiGroup": "scheduling.k8s.io", "resource": "podgroups", "name": "group"})

    counted = count(
        ClusterState([read_slice(resource_slice("node-a", [device("gpu-0")]))], read_holds(made)), Filters()
    )

    assert pool_entries(counted, Details(), None, True, print)[0]["devices"][0]["holders"] == [
        {"namespace": "ml", "claim": "train", "pods": ["train-0"], "workloads": [], "pod_groups": ["group"]}
    ]
    assert "ml/train (pod group group, pod train-0) holds" in Goal(idle=True).obstacle(counted)
