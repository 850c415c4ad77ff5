import pytest

from plugins.module_utils._tasks import k8s_ssa_info, k8s_ssa_patch
from tests.integration.enforce.steps import policies
from tests.support import objects
from tests.support.gadgets import GADGETS
from tests.support.tasks import run_task


@pytest.fixture(autouse=True)
def _one_api_server(monkeypatch):
    """A task gives other API servers time to catch up. Without that pause, only its dry runs keep the order."""
    monkeypatch.setattr("plugins.module_utils._patch.enforced.policies.REFRESH_SECONDS", 0)


@pytest.fixture
def patch(cluster, unique):
    """Run the patch task, under a name of this test's own, on an object or on what the options name."""

    def run(obj=None, definition=None, **options):
        named = {**(objects.target(obj) if obj else {}), **({} if definition is None else {"definition": definition})}
        return run_task(k8s_ssa_patch.TASK, cluster, **{"patch_name": unique, **named, **options})

    yield run
    for left in policies(cluster.api, unique):
        cluster.api.delete(left)


@pytest.fixture
def enforce(patch):
    return lambda *arguments, **options: patch(*arguments, **{"enforce": True, "force_conflicts": True, **options})


@pytest.fixture
def undo(patch):
    return lambda obj=None, **options: patch(obj, state="absent", **options)


@pytest.fixture
def described(cluster, unique):
    """What k8s_ssa_info says of this test's patch on an object."""

    def run(obj, patch_name=unique):
        found = run_task(k8s_ssa_info.TASK, cluster, patch_name=patch_name, **objects.target(obj))
        return {**found["objects"][0]["patches"][0], "warnings": found["warnings"]}

    return run


@pytest.fixture
def daemon_set(api, namespace):
    return api.apply(objects.workload(namespace))


@pytest.fixture(scope="session")
def gadgets(cluster):
    cluster.api.define(GADGETS)
