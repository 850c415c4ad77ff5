"""Seeded histories with owners that behave as real ones do. `make soak` runs them with fresh seeds."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import owner_histories
from tests.support.owner_cases import MANIFESTS, MOVES
from tests.support.owners import OWNERS

SEEDS = range(20)


def test_the_seeds_reach_every_move():
    drawn = [owner_histories.draw(seed) for seed in SEEDS]
    moves, asks = set(), set()
    for kind, way, patches, steps in drawn:
        is_enforced = {slot: enforce for slots, enforce in patches.values() for slot in slots}
        for move, slot in (each for verb, argument in steps if verb == "release" for each in argument):
            moves |= set() if slot else {(kind, move)}
            asks |= {(move, way), (move, is_enforced[slot])} if slot in is_enforced else set()

    assert {(kind, way) for kind, way, *_rest in drawn} == {(kind, way) for kind in MANIFESTS for way in OWNERS}
    assert moves == {(kind, move) for kind in MOVES for move in MOVES[kind]}
    assert asks == {(ask, how) for ask in owner_histories.ASKS for how in (*OWNERS, False, True)}
    assert {sum(enforce for _slots, enforce in patches.values()) for _kind, _way, patches, _steps in drawn} >= {0, 1, 2}


@pytest.mark.parametrize("way", OWNERS)
def test_undo_gives_the_twin(cluster, namespace, way):
    seeds = [seed for seed in SEEDS if owner_histories.draw(seed)[1] == way]
    with ThreadPoolExecutor(len(seeds)) as threads:
        list(threads.map(lambda seed: owner_histories.check(cluster, namespace, seed), seeds))
