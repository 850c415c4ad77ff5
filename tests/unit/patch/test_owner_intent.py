"""The order of the evidence for what an owner asks for."""

import pytest

from plugins.module_utils._fields.document import Document
from plugins.module_utils._fields.ownership import Owner
from plugins.module_utils._fields.values import ABSENT
from plugins.module_utils._patch.model.edits import RemoveField, SetField
from plugins.module_utils._patch.model.manifests import Manifest
from plugins.module_utils._patch.plan.owner_intent import Asks, Displacement, owner_asks

APPLIER, HELM, EDITOR = Owner("vendor", "Apply", "v1"), Owner("helm", "Update", "v1"), Owner("editor", "Update", "v1")
PATH = ("data", "image")
UNREAD = [Manifest(HELM.__eq__, None)]


def chart(**data):
    return [Manifest(HELM.__eq__, Document({"data": data}))]


@pytest.mark.parametrize(
    ("ours", "was", "owner", "since", "manifests", "asks"),
    [
        ("2", "1", APPLIER, "nothing", [], Asks.AS_BEFORE),
        ("2", "1", APPLIER, "restated", [], Asks.THE_SAME),
        ("2", "1", APPLIER, "left", [], Asks.NOTHING),
        (ABSENT, "1", APPLIER, "left", [], Asks.THE_SAME),
        ("2", "1", APPLIER, "restated", [Manifest(APPLIER.__eq__, Document({"data": {"image": "1"}}))], Asks.THE_SAME),
        ("2", "1", HELM, "left", chart(image="2"), Asks.THE_SAME),
        ("2", "1", HELM, "restated", chart(image="1"), Asks.AS_BEFORE),
        ("2", "1", HELM, "nothing", chart(image="2") + chart(image="1"), Asks.THE_SAME),
        (ABSENT, "1", HELM, "left", chart(other="1"), Asks.THE_SAME),
        (ABSENT, "1", HELM, "left", chart(image="1"), Asks.AS_BEFORE),
        ("2", ABSENT, None, "nothing", chart(image="2"), Asks.THE_SAME),
        ("2", ABSENT, HELM, "nothing", chart(image="2"), Asks.THE_SAME),
        ("2", ABSENT, EDITOR, "nothing", chart(image="2"), Asks.AS_BEFORE),
        ("2", "1", HELM, "nothing", UNREAD, Asks.UNKNOWN),
        ("2", "1", EDITOR, "nothing", chart(image="2"), Asks.AS_BEFORE),
        ("2", "1", EDITOR, "left", [], Asks.UNKNOWN),
        ("2", "1", EDITOR, "restated", [], Asks.UNKNOWN),
        ("2", ABSENT, EDITOR, "left", [], Asks.AS_BEFORE),
    ],
)
def test_the_best_evidence_decides(ours, was, owner, since, manifests, asks):
    edit = RemoveField(PATH) if ours is ABSENT else SetField(PATH, ours)
    patched = Document({"data": {} if ours is ABSENT else {"image": ours}})
    place = Displacement(edit, was, [owner] * bool(owner), [owner] * (since == "restated"), [owner] * (since == "left"))

    assert owner_asks(place, patched, manifests) is asks
