"""A seeded sweep over the built-in kinds, with the real controller manager. `make soak` runs it with fresh seeds."""

from concurrent.futures import ThreadPoolExecutor

from tests.support import policy_sweep
from tests.support.control_plane import ControlPlane


def test_every_write_succeeds_that_would_without_the_policy():
    with ControlPlane(dra=False, controllers=policy_sweep.CONTROLLERS) as cluster, ThreadPoolExecutor(6) as threads:
        enforced = threads.map(lambda seed: policy_sweep.check(cluster, seed), range(len(policy_sweep.KINDS)))
        kinds = {kind for kind, is_enforced in zip(policy_sweep.KINDS, enforced, strict=True) if is_enforced}

    assert len(kinds) >= 20
    assert kinds >= {"Pod", "Job", "CronJob", "StatefulSet"}
