import html
import re

import pytest
from ansible.errors import AnsibleFilterError

from plugins.filter.pool_page import pool_page
from plugins.filter.pool_table import pool_table
from plugins.module_utils._dra.results import COUNTS, POOL_KEYS, answer
from plugins.module_utils._errors import PatchworkError
from tests.unit.roles.given import report_answers

MARKUP = "\"'><script>alert(1)</script>"


def pool(name, **fields):
    return {
        **dict.fromkeys(POOL_KEYS),
        **dict(zip(COUNTS, (4, 1, 3, 0), strict=True)),
        "driver": "d.io",
        "pool_name": name,
        **fields,
    }


def status(pools, pool_count=None):
    return {
        "server": "https://k8s.example.com",
        "source": "computed",
        **answer(pools, pool_count or len(pools), None, print),
    }


def test_every_text_from_the_cluster_is_escaped():
    device = {
        "name": MARKUP,
        "state": "allocated",
        "taints": [dict.fromkeys(("key", "value", "effect", "rule"), MARKUP)],
        "attributes": {MARKUP: [MARKUP], "items": MARKUP},
        "capacity": {MARKUP: MARKUP},
        "holders": [
            {"namespace": MARKUP, "claim": MARKUP, "pods": [MARKUP], "workloads": [{"kind": MARKUP, "name": MARKUP}]}
        ],
    }
    details = {
        "devices": [device],
        "partition_summary": [{"attribute": MARKUP, "type": MARKUP, "total": 1, "allocatable": 1}],
        "shareable_summary": {"capacity": [dict.fromkeys(("name", "total", "consumed", "available"), MARKUP)]},
    }
    pools = [pool(f"{MARKUP}{number}", driver=MARKUP, node_name=MARKUP, **details) for number in range(30)]
    pools.append(pool(MARKUP, driver=MARKUP, validation_error=MARKUP, **dict.fromkeys(COUNTS)))
    uses = [{"namespace": MARKUP, "driver": MARKUP, "allocated_devices": 1, "kind": MARKUP, "name": MARKUP}]
    claim = {**dict.fromkeys(("namespace", "name", "state", "reason", "message"), MARKUP), "pods": [MARKUP]}

    page = pool_page(
        {**status(pools), "server": MARKUP, "namespaces": uses, "workloads": uses, "not_read": [MARKUP]},
        {"driver": MARKUP, "device_selectors": [MARKUP]},
        {"claims": [claim, {**claim, "name": "<script x"}]},
    )

    assert "<script" not in page
    assert "\"'" not in page
    assert MARKUP in html.unescape(page)


def test_the_page_names_the_filters_and_no_other_option():
    page = pool_page(status([]), {"node_name": "node-a", "kubeconfig": {"token": "secret"}})

    assert ("node_name: node-a" in page, "secret" in page, "No pool matches" in page) == (True, False, True)


@pytest.mark.parametrize(("count", "unfolded", "links"), [(2, 2, 0), (1000, 0, 1000)])
def test_few_pools_are_unfolded_and_many_get_a_map(count, unfolded, links):
    summary = [{"attribute": "d.io/profile", "type": "half", "total": 2, "allocatable": 1}]

    page = pool_page(status([pool(f"node-{number}", partition_summary=summary) for number in range(count)]))

    targets = re.findall(r'href="#([^"]+)"', page)
    assert (page.count("<details"), page.count(" open>"), len(targets)) == (count, unfolded, links)
    assert set(targets) <= set(re.findall(r' id="([^"]+)"', page))


def test_an_answer_that_was_cut_short_shows_no_totals():
    cut = status([pool("node-a")], pool_count=1200)

    assert pool_table(cut)[1:] == [
        "d.io    node-a  -         4          1            0          3",
        "Showing 1 of 1200 pools.",
    ]
    assert "there are no totals" in pool_page(cut)


def test_a_pool_that_is_counted_despite_a_fault_shows_both():
    faulty = status([pool("node-a", validation_error="PartitionTypeMissing: x")])

    assert pool_table(faulty)[1].split()[3:] == ["4", "1", "0", "3", "PartitionTypeMissing:", "x"]
    assert ("PartitionTypeMissing: x" in pool_page(faulty), "Invalid" in pool_page(faulty)) == (True, False)


@pytest.mark.parametrize(
    ("claims", "line"),
    [
        ({"claims": []}, "No claim is pending."),
        ({"claims": None, "msg": "Forbidden."}, "The pending claims were not read. Forbidden."),
        ({"skipped": True}, "DRIVER"),
    ],
)
def test_claims_that_were_not_read_are_not_taken_for_none(claims, line):
    assert pool_table(status([]), claims=claims)[-1].startswith(line)
    assert ("<small>none</small>" in pool_page(status([]), claims=claims)) == (claims == {"claims": []})


def test_the_pools_of_closed_nodes_are_marked():
    counted = status([pool("node-a", node_problems=["cordoned", "not_ready"]), pool("node-b", node_problems=[])])

    assert [line.endswith("3  cordoned, not ready") for line in pool_table(counted)[1:3]] == [True, False]
    assert re.findall("<mark>(.*?)</mark>", pool_page(counted)) == ["cordoned", "not ready"]


def test_a_page_without_devices_names_no_namespace():
    uses = [{"namespace": "payroll", "driver": "d.io", "allocated_devices": 1, "kind": "Job", "name": "payroll"}]

    assert "payroll" not in pool_page({**status([pool("node-a")]), "namespaces": uses, "workloads": uses})


@pytest.mark.parametrize("render", [pool_table, pool_page])
@pytest.mark.parametrize("value", [None, [], {"pools": None, "summary": None}])
def test_anything_but_a_count_is_refused(render, value):
    with pytest.raises(AnsibleFilterError, match="Pass the registered result of dra_pool_status"):
        render(value)


@pytest.mark.parametrize(
    ("text", "expressions"),
    [
        ("a in ['x', 'y']", ["a in ['x', 'y']"]),
        ("['x', 'y'].exists(v, v == a)", ["['x', 'y'].exists(v, v == a)"]),
        ("a ? b : c", ["a ? b : c"]),
        ("a == 1\r\n\r\n!b\r\n", ["a == 1", "!b"]),
        ("- a == 1\n- true", ["a == 1", "true"]),
        ('["a == 1", "b"]', ["a == 1", "b"]),
    ],
)
def test_selectors_are_read_from_text(text, expressions):
    assert report_answers("pool_report", {"device_selectors": text})["device_selectors"] == expressions


def test_false_and_zero_are_not_blank():
    options = report_answers("pool_report", {"devices": False, "limit": 0, "driver": None})

    assert options == {"devices": False, "limit": 0, "pending_claims": False}


@pytest.mark.parametrize("text", ["a.io/x,b.io/y", " a.io/x, b.io/y,", "a.io/x\r\nb.io/y", "[a.io/x, b.io/y]"])
def test_extended_resources_are_read_from_text(text):
    assert report_answers("pool_report", {"extended_resources": text})["extended_resources"] == ["a.io/x", "b.io/y"]


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ({}, True),
        ({"pending_claims": "no"}, False),
        ({"source": "native"}, False),
        ({"devices": "false", "report_path": "pools.html"}, False),
        ({"devices": "false", "pending_claims": "true"}, True),
    ],
)
def test_pending_claims_are_listed_unless_names_are_unwanted_or_out_of_reach(answers, expected):
    assert report_answers("pool_report", answers)["pending_claims"] is expected


def test_an_answer_that_is_no_boolean_is_refused():
    with pytest.raises(PatchworkError, match="schedulable_only is 'maybe'"):
        report_answers("pool_report", {"schedulable_only": "maybe"})


@pytest.mark.parametrize(
    ("driver", "filters", "is_said"),
    [
        ("d.io", {}, True),
        ("d.io", {"node_name": "node-a"}, True),
        ("d.io", {"driver": "d.io"}, False),
        ("d.io", {"extended_resources": ["d.io/typo"]}, False),
        ("d.io", None, False),
        ("d.io/gpu", {}, False),
    ],
)
def test_a_count_of_everything_says_that_it_leaves_out_device_plugins(driver, filters, is_said):
    counted = status([pool("node-a", driver=driver)])

    for text in (pool_table(counted, filters)[-1], pool_page(counted, filters)):
        assert ("Device plugins are not counted" in text) == is_said
