"""Compare dra_fit_info with the real kube-scheduler on many random workloads. The test suite runs the first few."""

import collections

from tests.bench.measure import verdict
from tests.support import dra
from tests.support.control_plane import ControlPlane
from tests.support.fit_cases import Workload, compare

# Each run has a release, whether its alpha gates are on, and the numbers of ordinary and of tangled workloads.
RUNS = [("1.34", True, 400, 200), ("1.34", False, 100, 50), ("1.33", True, 100, 50), ("1.31", True, 50, 50)]
# Each answer reads the whole cluster, so it is emptied after this many.
AT_ONCE = 25


def run(cluster, alpha, seeds, tangled):
    found = []
    for start in range(0, len(seeds), AT_ONCE):
        cases = [Workload(cluster.minor, seed, tangled, alpha) for seed in seeds[start : start + AT_ONCE]]
        found += compare(cluster, cases, patience=2)
        dra.wipe_nodes(cluster)
        dra.wipe(cluster)
    gates = "alpha" if alpha else "default"
    print(f"\n{len(found)} {'tangled' if tangled else 'ordinary'} workloads on {cluster.release}, with {gates} gates")
    answers = collections.Counter(one.answer["fits"] for one in found)
    reasons = collections.Counter(one.answer["reason"] for one in found if one.answer["reason"])
    partly = sum(0 < one.placed < one.case.replicas for one in found)
    print(f"  true {answers[True]}, false {answers[False]}, null {answers[None]}")
    print(f"  {sum(one.placed for one in found)} pods placed, and {partly} workloads placed in part")
    print("  " + ", ".join(f"{reason} {number}" for reason, number in reasons.most_common()))
    for one in found:
        if not one.agrees:
            print(f"  {one}")
    verdict("disagreements", sum(not one.agrees for one in found), at_most=0)
    crashes = sum("may crash" in one.answer["message"] for one in found)
    print(f"  {crashes} are null because they may crash the scheduler")
    if not tangled:
        verdict("percent null for other causes", 100 * (answers[None] - crashes) / len(found), at_most=2)
    return found


def main():
    for release, alpha, ordinary, tangled in RUNS:
        gates = {"1.33": ["DRAPrioritizedList"], "1.34": ["DRAExtendedResource"] * alpha}.get(release, [])
        with ControlPlane(release, scheduler=True, dra=alpha, gates=gates) as cluster:
            dra.load(cluster, dra.namespace())
            run(cluster, alpha, range(ordinary), tangled=False)
            run(cluster, alpha, range(ordinary, ordinary + tangled), tangled=True)
