import pytest

from plugins.module_utils._tasks import k8s_ssa_patch, k8s_ssa_patch_set
from tests.support import objects
from tests.support.sets import forget_sets
from tests.support.tasks import run_task


@pytest.fixture(autouse=True)
def _no_sets_left(api, monkeypatch):
    monkeypatch.setattr("plugins.module_utils._sets.run_lock.LEASE_SECONDS", 0)  # Many tests kill a run.
    yield
    forget_sets(api)


@pytest.fixture
def run_set(cluster, namespace):
    """Run a set of these documents, with its inventory in the test's namespace."""

    def run(*patches, **options):
        options = {"name": "platform", "inventory_namespace": namespace, **options}
        return run_task(k8s_ssa_patch_set.TASK, cluster, patches=patches, **options)

    return run


@pytest.fixture
def by_hand(cluster):
    return lambda options: run_task(k8s_ssa_patch.TASK, cluster, **options)


@pytest.fixture
def config_map(api, namespace):
    def make(name="settings", **labels):
        manifest = objects.simple("ConfigMap", namespace, name, data={"level": "info"})
        manifest["metadata"]["labels"] = labels
        return api.apply(manifest)

    return make
