"""A result's `changes` lead from the object as it was to the object as it is."""

import jsonpatch
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils._fields.values import same
from plugins.module_utils._tasks.report import changes

NAMES = st.sampled_from(["name", "a", "0", "a/b", "~1", ""])
VALUES = st.recursive(
    st.sampled_from(["x", "y", 1, True, None]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=10,
)
OBJECTS = st.dictionaries(NAMES, VALUES, max_size=3)


@settings(max_examples=100)
@given(OBJECTS, OBJECTS)
def test_the_changes_give_the_new_object(before, after):
    assert same(jsonpatch.apply_patch(before, changes(before, after)), after)


def test_fields_come_in_the_order_of_their_names():
    assert changes({"d": 1, "b": {"x/y": 1}, "c": 1}, {"a": 1, "b": {"x/y": True}, "d": 1, "e": [1]}) == [
        {"op": "add", "path": "/a", "value": 1},
        {"op": "replace", "path": "/b/x~1y", "value": True},
        {"op": "remove", "path": "/c"},
        {"op": "add", "path": "/e", "value": [1]},
    ]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (["a", "b"], ["x", "a", "b"], [("add", "/l/0")]),
        (["a", "b", "c", "d"], ["a", "d"], [("remove", "/l/1"), ("remove", "/l/1")]),
        (["a", "b", "c"], ["b", "c", "a"], [("remove", "/l/0"), ("add", "/l/2")]),
        (["a", "b", "c"], ["x", "c"], [("replace", "/l/0"), ("remove", "/l/1")]),
        ([{"name": "a", "-": 1}], [{"name": "b"}, {"name": "a", "-": 2}], [("add", "/l/0"), ("replace", "/l/1/-")]),
    ],
)
def test_an_item_that_only_shifted_is_no_change(before, after, expected):
    assert [(change["op"], change["path"]) for change in changes({"l": before}, {"l": after})] == expected
