import pytest

from plugins.module_utils._errors import PatchworkError
from plugins.module_utils._fields.pointer import Pointer
from plugins.module_utils._patch.model.intent import Patch
from plugins.module_utils._patch.model.selection import Selection
from plugins.module_utils._sets.documents import refuse_self_defeating

BODY = {"metadata": {"labels": {"example.com/tier": "gold"}}, "spec": {"unschedulable": True}}
PATCH = Patch("p", BODY, removes=(Pointer.parse("/metadata/labels/old"),))


@pytest.mark.parametrize(
    "labels",
    [
        "app=web,!other",
        "example.com/tier",
        "example.com/tier == gold",
        "app,example.com/tier in (silver, gold)",
        "example.com/tier notin (a,b),example.com/tier!=silver",
        "!old",
    ],
)
def test_a_patch_may_keep_its_objects_in_its_selection(labels):
    assert refuse_self_defeating(Selection(labels=labels, fields="spec.unschedulable=true"), PATCH) is None


@pytest.mark.parametrize(
    "selection",
    [
        Selection(labels="!example.com/tier"),
        Selection(labels="app in (a,b),example.com/tier=silver"),
        Selection(labels="example.com/tier!=gold"),
        Selection(labels="example.com/tier notin (gold)"),
        Selection(labels="old"),
        Selection(fields="spec.unschedulable=false"),
    ],
    ids=str,
)
def test_a_patch_that_the_next_run_would_prune_is_refused(selection):
    with pytest.raises(PatchworkError, match="would stop matching"):
        refuse_self_defeating(selection, PATCH)
