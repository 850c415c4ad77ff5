import html

import pytest
from ansible.errors import AnsibleFilterError

from plugins.filter.patch_page import patch_page
from plugins.filter.patch_table import patch_table
from plugins.module_utils._errors import PatchworkError
from plugins.plugin_utils._contexts import arguments_by_context
from plugins.plugin_utils._reports.patches import Report
from tests.unit.roles.given import report_answers

MARKUP = "\"'><script>alert(1)</script>"


def patch(name, status="intact", **fields):
    stamp = {"reason": None, "applied_by": "ops", "applied_at": "2026-03-02T09:30:00Z"}
    return {"patch_name": name, "status": status, "msg": "", **stamp, **fields}


def cluster(name, *patches, **fields):
    return {"context": name, "server": "https://k8s.example.com", "in_sync": False, "patches": list(patches), **fields}


@pytest.mark.parametrize(
    ("result", "state", "lists"),
    [
        (cluster("c", patch("a")), "in sync", []),
        (cluster("c", patch("a"), changed=True), "drifted", ["drifted"]),
        (cluster("c", patch("a", "missing", mended=True), changed=True), "mended", ["drifted"]),
        (cluster("c", patch("a", "missing", mended=True), patch("b", "orphaned")), "drifted", ["drifted"]),
        (cluster("c", patch("a", "failed", failed=True), failed=True, msg="no"), "failed", ["drifted", "failed"]),
        (cluster("c", patch("a"), failed=True, msg="no", unread_kinds=[]), "partly read", ["failed"]),
        (cluster("c", failed=True, msg="no"), "not read", ["failed"]),
    ],
)
def test_a_cluster_is_in_sync_only_if_all_was_read_and_holds(result, state, lists):
    summary = Report({"clusters": [result]}).summary()
    assert (summary["clusters"][0]["state"], summary["in_sync"]) == (state, state == "in sync")
    assert [name for name in ("drifted", "failed") if summary[name]] == lists
    assert state in patch_table(result)[1]
    assert f">{state}<" in patch_page(result)


def test_many_patches_are_numbered_and_a_finding_is_given_once():
    patches = [patch(f"patch-{number}") for number in range(1, 8)]
    gone = patch("patch-8", "missing", msg="Gone.", reason="two\nlines")
    clusters = [cluster("a", *patches, gone), cluster("b", *patches[1:], gone), cluster("c", failed=True, msg="No.")]

    lines = patch_table({"clusters": clusters})

    assert lines[:7] == [
        "CLUSTER  STATE     1 2 3 4 5 6 7 8",
        "a        drifted   . . . . . . . M",
        "b        drifted   - . . . . . . M",
        "c        not read  ? ? ? ? ? ? ? ?",
        "M missing   . intact   - not on this cluster",
        "",
        "c: No.",
    ]
    assert lines[-4:] == [
        "8  patch-8  ops         two lines",
        "",
        "DRIFT    FOUND    DETAIL",
        "patch-8  missing  On a, b. Gone.",
    ]


@pytest.mark.parametrize(("clusters", "patches"), [(1, 1), (2, 1), (2, 9)])
def test_text_from_a_cluster_stays_text_on_the_page(clusters, patches):
    texts = dict.fromkeys(("msg", "reason", "applied_by", "applied_at", "set"), MARKUP)
    entries = [patch(f"{MARKUP}{number}", "overwritten", **texts) for number in range(patches)]
    results = [
        cluster(f"{MARKUP}{number}", *entries, server=MARKUP, msg=MARKUP, failed=True) for number in range(clusters)
    ]

    page = patch_page({"clusters": results}, MARKUP)

    assert "<script" not in page
    assert html.unescape(page).count(MARKUP) >= 7


def test_another_result_is_refused():
    with pytest.raises(AnsibleFilterError, match="registered result of k8s_ssa_patch_set"):
        patch_table({"objects": []})


@pytest.mark.parametrize(
    ("given", "contexts"),
    [
        ("all", "all"),
        (["all"], ["all"]),
        ("east, west,east", ["east", "west"]),
        ("a b\r\narn:aws:eks:c/d\r\n", ["a b", "arn:aws:eks:c/d"]),
        ("[1, b]", ["1", "b"]),
        (" ", None),
    ],
)
def test_contexts_are_read_from_a_list_or_a_surveys_text(given, contexts):
    assert report_answers("patch_set", {"set_name": "a", "contexts": given}).get("contexts") == contexts


@pytest.mark.parametrize(
    ("answers", "said"),
    [
        ({"contexts": []}, "names no context"),
        ({"contexts": "[]"}, "names no context"),
        ({"contexts": ["a", ""]}, "none of them blank"),
        ({"contexts": "a", "context": "b"}, "contradicts"),
        ({"set_name": ""}, "set_name is required"),
        ({"fail_on_drift": "maybe"}, "Give true or false"),
        ({"report_path": "/nonexistent/page.html"}, "no such folder"),
    ],
)
def test_a_wrong_answer_is_refused(answers, said):
    with pytest.raises(PatchworkError, match=said):
        report_answers("patch_set", {"set_name": "a", **answers})


@pytest.mark.parametrize("variable", ["K8S_AUTH_HOST", "K8S_AUTH_API_KEY"])
def test_one_clusters_credential_does_not_stand_in_for_every_context(monkeypatch, variable):
    monkeypatch.setenv(variable, "value")
    with pytest.raises(PatchworkError, match=f"{variable} would replace"):
        arguments_by_context(["east", "west"], {})
