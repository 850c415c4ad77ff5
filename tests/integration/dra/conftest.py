import functools
import itertools

import pytest

from plugins.module_utils._tasks import dra_claim_info, dra_fit_info, dra_pool_status
from tests.support import dra
from tests.support.api import eventually
from tests.support.tasks import run_task


def pytest_collection_modifyitems(items):
    def applies(item):
        releases = getattr(getattr(item, "function", None), "releases", None)
        return releases is None or item.callspec.params["cluster"] in releases

    items[:] = filter(applies, items)


@pytest.fixture
def load(cluster):
    """Load objects into a cluster that has no devices or nodes, and leave it with none."""
    dra.wipe(cluster)
    dra.load(cluster, dra.namespace())
    dra.wipe_nodes(cluster)
    yield functools.partial(dra.load, cluster)
    dra.wipe_nodes(cluster)
    dra.wipe(cluster)


@pytest.fixture
def status(cluster):
    return functools.partial(run_task, dra_pool_status.TASK, cluster)


@pytest.fixture
def explain(cluster):
    return functools.partial(run_task, dra_claim_info.TASK, cluster, namespace=dra.NAMESPACE)


@pytest.fixture
def fit(cluster):
    return functools.partial(run_task, dra_fit_info.TASK, cluster)


@pytest.fixture
def two_nodes(load):
    """node-a has four GPUs, one held and one tainted. node-b has two, both free."""
    devices = dra.gpus(4)
    devices[3]["taints"] = [dra.TAINT]
    load(
        dra.device_class(),
        dra.resource_slice("node-a", devices),
        dra.resource_slice("node-b", dra.gpus(2)),
        dra.claim("train", "node-a", "gpu-0", pods=["train-0", "train-1"]),
    )
    return {
        "valid_pools": 2,
        "invalid_pools": 0,
        "total_devices": 6,
        "allocated_devices": 1,
        "available_devices": 4,
        "unavailable_devices": 1,
    }


@pytest.fixture
def as_user_with(cluster, unique):
    """Task arguments for a new user who has only this ClusterRole."""
    numbers = itertools.count()

    def bind(role):
        name, group = f"{unique}-{next(numbers)}", "rbac.authorization.k8s.io"
        cluster.api.apply({**role, "metadata": {"name": name}})
        cluster.api.apply(
            {
                "apiVersion": f"{group}/v1",
                "kind": "ClusterRoleBinding",
                "metadata": {"name": name},
                "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": name},
                "subjects": [{"apiGroup": group, "kind": "User", "name": name}],
            }
        )
        rule = role["rules"][0]
        attributes = {"group": rule["apiGroups"][0], "verb": rule["verbs"][0], "resource": rule["resources"][0]}
        review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "metadata": {}}
        review["spec"] = {"user": name, "resourceAttributes": attributes}
        eventually(lambda: cluster.api.create(review)["status"]["allowed"])
        return {"impersonate_user": name}

    return bind
