"""What a release has stored on a cluster is read by every later one. Add a file for a new format, and change none."""

import json
from pathlib import Path

import pytest

from tests.integration.enforce.steps import NOTE, policies
from tests.support.objects import state, values

STORED = json.loads((Path(__file__).parent / "stored/format-1.json").read_text())


@pytest.fixture
def unique():
    return "format-1"


@pytest.fixture
def stored(api):
    """The object as that release left it, with the owners that it had."""
    obj = api.create(values(STORED["object"]))
    owners = STORED["object"]["metadata"]["managedFields"]
    yield api.patch(obj, [{"op": "replace", "path": "/metadata/managedFields", "value": owners}])
    api.delete(obj)


def test_format_1_is_described_and_undone(api, unique, stored, undo, described):
    for obj in STORED["policies"]:
        api.create(obj)
    assert described(stored) == {**STORED["described"], "status": "intact", "msg": "", "warnings": []}
    undone = undo(kind="DaemonSet", label_selectors=["app=format-1"])
    assert (undone["warnings"], policies(api, unique)) == ([], [])
    assert state(api.get(stored)) == state(STORED["original"])


@pytest.mark.parametrize(
    ("change", "words"), [(('"format":1', '"format":2'), "Upgrade patchwork.kube"), (("\t", " "), "state: released")]
)
def test_a_note_that_cannot_be_read_is_not_acted_on(api, unique, stored, patch, undo, described, change, words):
    text = stored["metadata"]["annotations"][NOTE + unique].replace(*change)
    before = api.patch(stored, {"metadata": {"annotations": {NOTE + unique: text}}})
    assert words in undo(stored, fails=True)["msg"]
    assert api.get(stored) == before
    assert not described(stored)["intact"]
    released = patch(stored, state="released")["result"]
    assert (released["spec"], NOTE + unique in values(released)["metadata"]["annotations"]) == (stored["spec"], False)
