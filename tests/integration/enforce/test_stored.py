"""What a release has stored on a cluster is read by every later one. Add a file for a new format, and change none."""

import json
from pathlib import Path
from unittest.mock import ANY

import pytest

from tests.integration.enforce.steps import NOTE, policies
from tests.support.objects import state, values

STORED = {file.stem: json.loads(file.read_text()) for file in sorted((Path(__file__).parent / "stored").glob("*.json"))}


@pytest.fixture(params=STORED)
def unique(request):
    """The name of the file, which is also that of its patch and its object."""
    return request.param


@pytest.fixture
def stored(api, unique):
    """The object as that release left it, with the owners that it had."""
    obj = api.create(values(STORED[unique]["object"]))
    owners = STORED[unique]["object"]["metadata"]["managedFields"]
    yield api.patch(obj, [{"op": "replace", "path": "/metadata/managedFields", "value": owners}])
    api.delete(obj)


def test_each_format_is_described_and_undone(api, unique, stored, undo, described):
    for obj in STORED[unique]["policies"]:
        api.create(obj)
    then, now = STORED[unique]["described"], described(stored)
    held_back = [{"certain": True, **entry} for entry in then["held_back"]]
    status = "outdated" if unique == "format-1" else "intact"
    assert now == {
        "expires": None,
        **then,
        "held_back": held_back,
        "status": status,
        "intact": status == "intact",
        "msg": ANY,
        "warnings": [],
    }
    undone = undo(kind="DaemonSet", label_selectors=[f"app={unique}"])
    assert (undone["warnings"], policies(api, unique)) == ([], [])
    assert state(api.get(stored)) == state(STORED[unique]["original"])


@pytest.mark.parametrize(
    ("change", "words"), [(('"format":', '"format":9'), "Upgrade patchwork.kube"), (("\t", " "), "state: released")]
)
def test_a_note_that_cannot_be_read_is_not_acted_on(api, unique, stored, patch, undo, described, change, words):
    text = stored["metadata"]["annotations"][NOTE + unique].replace(*change)
    # An earlier test's policy may act for another second, but not on this manager's writes.
    before = api.patch(stored, {"metadata": {"annotations": {NOTE + unique: text}}}, f"patchwork/{unique}")
    assert words in undo(stored, fails=True)["msg"]
    assert api.get(stored) == before
    assert not described(stored)["intact"]
    released = patch(stored, state="released")["result"]
    assert (released["spec"], NOTE + unique in values(released)["metadata"]["annotations"]) == (stored["spec"], False)
