"""Random patches against random writes by the owner. A twin gets the same writes and no patch.

ENFORCED=400 makes a long run.
"""

import copy
import os
from concurrent.futures import ThreadPoolExecutor

import jsonpatch
import pytest

from tests.integration.enforce.steps import policies, without_notes
from tests.support.enforce_cases import DaemonSetCase, GadgetCase
from tests.support.objects import owners, values, version

CASES = int(os.environ.get("ENFORCED", "4"))
WRITES = 6


def added_items_last(value, unpatched, field=None):
    """In a keyed list, an added item stays where it is when the owner adds more, while a new one would go last."""
    if isinstance(value, dict) and isinstance(unpatched, dict):
        return {name: added_items_last(child, unpatched.get(name), name) for name, child in value.items()}
    if field not in ("containers", "env", "parts", "zones") or not unpatched:
        return value
    theirs, ours = ({item if field == "zones" else item["name"]: item for item in side} for side in (unpatched, value))
    kept = [added_items_last(item, theirs[name]) for name, item in ours.items() if name in theirs]
    return kept + [ours[name] for name in sorted(ours.keys() - theirs.keys())]


class History:
    def __init__(self, api, patch, namespace, case, name):
        self.api, self.namespace, self.case, self.name = api, namespace, case, name
        self.patch = lambda obj, **options: patch(obj, patch_name=name, force_conflicts=True, **options)
        self.applies = case.chance(0.6)

    def write(self, manifest):
        """To both, and gives them as stored."""
        twin = copy.deepcopy(manifest)
        twin["metadata"]["name"] += "-twin"
        return [self.send(each) for each in (manifest, twin)]

    def send(self, manifest):
        if self.applies:
            return self.api.apply(manifest)
        if not (stored := self.api.get(manifest)):
            return self.api.create(manifest)
        return self.api.update({**manifest, "metadata": {**manifest["metadata"], "resourceVersion": version(stored)}})

    def planned(self, twin):
        changes = self.patch(twin, check_mode=True, **self.case.options(twin))["objects"][0]["changes"]
        return jsonpatch.apply_patch(twin, changes)["spec"]

    def run(self):
        live, twin = self.write(self.case.manifest(self.namespace, self.name, is_first=True))
        live = self.patch(live, enforce=True, **self.case.options())["result"]
        assert live["spec"] == self.planned(twin)
        for _write in range(WRITES):
            manifest = self.case.manifest(self.namespace, self.name, is_first=False)
            live, twin = self.write(manifest)
            assert added_items_last(live["spec"], twin["spec"]) == added_items_last(self.planned(twin), twin["spec"])
            assert version(self.send(manifest)) == version(live), "a repeated write stores nothing"
            if self.case.chance():
                label = {"metadata": {"labels": {"seen": version(live)}}}
                after, twin = (self.api.patch(each, label, "controller") for each in (live, twin))
                assert without_notes(after)["spec"] == live["spec"]
        assert not self.patch(live, enforce=True, **self.case.options())["changed"]

        undone = self.patch(live, state="absent")
        assert undone["warnings"] == []
        live, twin = values(undone["result"]), values(self.api.get(twin))
        assert {**live, "metadata": {**live["metadata"], "name": twin["metadata"]["name"]}} == twin
        if self.applies:
            assert owners(undone["result"]) == owners(self.api.get(twin))
        assert policies(self.api, self.name) == []


@pytest.mark.parametrize("kind", [DaemonSetCase, GadgetCase])
def test_the_policy_gives_the_planners_result_and_undo_gives_the_twin(api, patch, namespace, gadgets, kind):
    def run(seed):
        try:
            History(api, patch, namespace, kind(seed), f"{namespace}-{seed}").run()
        except AssertionError as error:
            error.add_note(f"{kind.__name__}({seed}): {kind(seed).options()}")
            raise

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(run, range(CASES)))
