"""Random histories on the in-memory model, where a failure shrinks in seconds. HISTORIES=5000 runs more of them."""

import os

import pytest
from hypothesis import given, settings

from tests.support.histories import check, histories
from tests.support.servers import ModelServer


@pytest.mark.parametrize("made_by", ["apply", "create"])
@settings(max_examples=int(os.environ.get("HISTORIES", "100")))
@given(steps=histories("Gadget"))
def test_any_history_ends_with_the_vendors_values_and_ownership(made_by, steps):
    check(ModelServer(), "default", "Gadget", made_by, steps)
