"""Random patches against random writes by the owner. A twin gets the same writes and no patch.

ENFORCED=400 makes a long run.
"""

import copy
import os
import re
from concurrent.futures import ThreadPoolExecutor

import jsonpatch
import pytest

from tests.integration.enforce.steps import policies, without_notes
from tests.support.enforce_cases import DaemonSetCase, GadgetCase
from tests.support.objects import owners, values, version

CASES = int(os.environ.get("ENFORCED", "4"))
WRITES = 6


def added_items_last(value, unpatched, field=None):
    """An added item stays where it is when the owner adds more, while a new one would go last."""
    if field == "args":
        return flags_in_order(value, unpatched or [])
    if isinstance(value, dict) and isinstance(unpatched, dict):
        return {name: added_items_last(child, unpatched.get(name), name) for name, child in value.items()}
    if field not in ("containers", "env", "parts", "rules", "tolerations", "zones") or not unpatched:
        return value

    def name_of(item):
        return item if field == "zones" else item.get("name") or item["key"]

    theirs = {name_of(item): item for item in unpatched}
    added = [item for item in value if name_of(item) not in theirs or item != theirs[name_of(item)] in value]
    kept = [added_items_last(item, theirs[name_of(item)]) for item in value if item not in added]
    return kept + sorted(added, key=name_of)


def flags_in_order(words, unpatched):
    """Return the owner's flags in their order, the values of each flag in theirs, and what follows the flags."""

    def entries(words):
        text = "\0".join(["", *words, "--"]).partition("\0--\0")[0].removesuffix("\0--")
        return [re.match(r"([^=\0]*)(.*)", entry, re.S).groups() for entry in text.split("\0-")[1:]]

    by_name = {name: [value for other, value in entries(words) if other == name] for name, _value in entries(words)}
    theirs = dict.fromkeys(name for name, value in entries(words) if name in dict(entries(unpatched)))
    return list(theirs), by_name, words[words.index("--") :] if "--" in words else []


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
            ours, planned = (added_items_last(spec, twin["spec"]) for spec in (live["spec"], self.planned(twin)))
            assert ours == planned, (jsonpatch.make_patch(planned, ours).patch, manifest["spec"])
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
