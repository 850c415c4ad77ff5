"""Compare dra_claim_info with the real kube-scheduler on many random cases. The test suite runs the first few."""

import collections

from tests.bench.measure import verdict
from tests.support import dra
from tests.support.claim_cases import Case, compare
from tests.support.control_plane import ControlPlane

# The scheduler of 1.34 has one allocator for its default feature gates, and another for the alpha ones.
RUNS = [("1.34", True, 600), ("1.34", False, 200), ("1.33", True, 200), ("1.32", True, 200), ("1.31", True, 200)]


def run(release, alpha, seeds):
    gates = ["DRAPrioritizedList"] if release == "1.33" else []
    with ControlPlane(release, scheduler=True, dra=alpha, gates=gates) as cluster:
        dra.load(cluster, dra.namespace())
        found = compare(cluster, [Case(cluster.minor, seed, alpha) for seed in seeds], patience=15)
    print(f"\n{len(found)} random pods on {release}, with {'alpha' if alpha else 'default'} feature gates")
    answers = collections.Counter(one.answer["reason"] or one.answer["state"] for one in found)
    print("  " + ", ".join(f"{answer} {number}" for answer, number in answers.most_common()))
    for one in found:
        if not one.agrees:
            print(f"  {one}")
    verdict("disagreements", sum(not one.agrees for one in found), at_most=0)
    crashes = sum("may crash" in one.answer["message"] for one in found)
    print(f"  {crashes} are unknown because they may crash the scheduler")
    verdict("percent unknown for other causes", 100 * (answers["unknown"] - crashes) / len(found), at_most=2)
    return found


def main():
    for release, alpha, number in RUNS:
        run(release, alpha, range(number))
