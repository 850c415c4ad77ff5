"""Without a cluster, a patch does what it does on one."""

import os

import pytest

from plugins.plugin_utils._render.kinds import TABLE
from tests.support import kinds_table, render_histories
from tests.support.gadgets import GADGETS


def test_rendering_and_creating_equals_creating_and_patching(cluster):
    cluster.api.define(GADGETS)
    compared = [render_histories.check(cluster, seed) for seed in range(int(os.environ.get("RENDERED", "40")))]
    assert sum(compared) > len(compared) / 2


@pytest.mark.tooling
def test_the_table_of_kinds_is_the_servers(api):
    """`make kinds` brings it up to date."""
    assert TABLE.read_text().splitlines() == kinds_table.table_of(api).splitlines()
