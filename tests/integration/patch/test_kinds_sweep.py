"""Seeded changes to built-in kinds go through check, apply, repeat and undo. SWEEP=200 makes more of them."""

import copy
import os
import random

import pytest

from tests.support import objects
from tests.support.api import Refused
from tests.support.built_in_kinds import manifests

CYCLES = int(os.environ.get("SWEEP", "3"))
KINDS = [manifest["kind"] for manifest in manifests("any")]
_FIXED = ("apiVersion", "kind", "metadata", "status")


def places(value, path=()):
    for step, child in value.items() if isinstance(value, dict) else enumerate(value):
        if path or step not in _FIXED:
            yield (*path, step), child
            if isinstance(child, (dict, list)):
                yield from places(child, (*path, step))


def pointer(path):
    return "".join("/" + str(step).replace("/", "~1") for step in path)


def other_value(value, chance):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return chance.choice([0, value + 1])
    return chance.choice(["", value + "x", value + "x"])


def draw(obj, chance):
    """Remove any field or item, or name a field of the object with one value in it changed."""
    found = list(places(obj))
    path, value = chance.choice(found)
    if isinstance(value, (dict, list)) or chance.random() < 0.25:
        return {"definition": objects.labels(swept="yes"), "remove": [pointer(path)]}
    depth = next((depth for depth, step in enumerate(path) if isinstance(step, int)), len(path))
    changed = parent = copy.deepcopy(obj)
    for step in path[:-1]:
        parent = parent[step]
    parent[path[-1]] = other_value(value, chance)
    for step in path[:depth]:
        changed = changed[step]
    for step in reversed(path[:depth]):
        changed = {step: changed}
    return {"definition": changed}


def differences(one, other):
    old, new = (dict(places(objects.values(obj))) for obj in (one, other))
    return [path for path in {**old, **new} if old.get(path) != new.get(path) and not isinstance(old.get(path), dict)]


@pytest.mark.parametrize("kind", KINDS)
def test_each_cycle_ends_exact_or_names_what_differs(api, namespace, force, undo, kind):
    (manifest,) = (each for each in manifests(namespace) if each["kind"] == kind)
    chance, completed = random.Random(kind), 0
    for attempt in range(CYCLES * 30):
        metadata = {**manifest["metadata"], "name": f"{namespace}-{attempt}"}
        before = chance.choice([api.apply, api.create])({**manifest, "metadata": metadata})
        completed += cycle(api, force, undo, before, draw(before, chance))
        api.delete(before)
        if completed == CYCLES:
            break
    assert completed == CYCLES


def cycle(api, force, undo, before, options):
    """Whether the server allowed the change."""
    predicted = force(before, check_mode=True, fails=None, **options)
    assert api.get(before) == before
    result = force(before, fails=bool(predicted.get("failed")), **options)
    if not result["changed"]:
        assert api.get(before) == before
        return False
    patched = api.get(before)
    repeat = force(before, fails=None, **options)
    assert not repeat["changed"], options
    assert api.get(before) == patched
    undone = undo(before, fails=None)
    if undone.get("failed"):
        assert "state: released" in undone["msg"], options
        assert api.get(before) == patched
        with pytest.raises(Refused, match=r"^422"):  # Nobody else could bring the old values back either.
            api.update({**before, "metadata": {**before["metadata"], "resourceVersion": objects.version(patched)}})
    elif objects.state(after := api.get(before)) != objects.state(before):
        unnamed = [path for path in differences(before, after) if pointer(path) not in " ".join(undone["warnings"])]
        assert undone["warnings"], options
        assert not unnamed, options
    return True
