"""Random histories on a real server. HISTORIES=500 runs more of them."""

import os

import pytest
from hypothesis import Phase, given, seed, settings

from tests.support.histories import check, histories
from tests.support.history_cases import MANIFESTS
from tests.support.servers import RealServer


@pytest.mark.usefixtures("gadgets")
@pytest.mark.parametrize("made_by", ["apply", "kubectl", "create"])
@pytest.mark.parametrize("kind", MANIFESTS)
def test_any_history_ends_with_the_vendors_values_and_ownership(cluster, namespace, kind, made_by):
    # Shrinking against a real server takes many minutes, and the histories are short already.
    @seed(f"{kind} by {made_by}")
    @settings(max_examples=int(os.environ.get("HISTORIES", "6")), phases=[Phase.generate])
    @given(histories(kind))
    def run(steps):
        check(RealServer(cluster), namespace, kind, made_by, steps)

    run()
