"""An edit inside a file is undone by its bytes, also after the owner has rewritten the file."""

import pytest

from tests.support import objects

LINES = [{"path": "/data/f", "format": "lines"}]
YAML = [{"path": "/data/f", "format": "yaml"}]


@pytest.fixture
def file(api, namespace):
    return lambda text: api.create(objects.simple("ConfigMap", namespace, data={"f": text}), "operator")


@pytest.fixture
def rewrite(api):
    return lambda obj, change: api.patch(obj, {"data": {"f": change(api.get(obj)["data"]["f"])}}, "operator")


def server(name, *lines, indent="  "):
    return "".join([f"server {name} {{\n", *(f"{indent}{line}\n" for line in lines), "}\n"])


def test_values_come_back_as_they_were_spelt(file, rewrite, force, undo):
    text = "country: NO  # Norway\nacct: 012345678901\n# The database\np: !secret db\nsha: 1234e56\nlevel: 1\n"
    obj = file(text)
    force(obj, {"data": {"f": {"country": "SE", "acct": "1", "sha": "abc"}}}, merge=YAML, remove=["/data/f/p"])

    rewrite(obj, lambda now: now.replace("level: 1", "level: 2"))

    assert undo(obj)["result"]["data"]["f"] == text.replace("level: 1", "level: 2")


def test_a_removed_line_comes_back_in_its_own_block(file, rewrite, force, undo):
    text = server("a", "listen 80", "deny all") + server("b", "listen 80", "deny all")
    obj, front = file(text), server("c", "listen 80", "deny all")
    assert force(obj, merge=LINES, remove=["/data/f/6"])["result"]["data"]["f"].endswith(server("b", "listen 80"))

    rewrite(obj, lambda now: front + now)

    assert undo(obj)["result"]["data"]["f"] == front + text


def test_a_block_is_not_known_by_the_line_of_a_patch_that_is_undone(file, rewrite, force, undo):
    text, front = server("", "name a", "listen 81") + server("", "name b", "listen 82"), server("", "name c", "gzip on")
    obj = file(text)
    force(obj, {"data": {"f": "  gzip on\n"}}, merge=[{**LINES[0], "after": "name b"}], patch_name="first")
    force(obj, {"data": {"f": "  listen 443\n"}}, merge=[{**LINES[0], "replaces": "listen 82"}])
    rewrite(obj, lambda now: front + now)

    undo(obj, patch_name="first")

    assert undo(obj)["result"]["data"]["f"] == front + text


def test_where_its_block_cannot_be_told_undo_fails_and_release_works(api, file, rewrite, force, patch, undo):
    obj = file(server("", "listen 80", "deny all") * 2)
    force(obj, merge=LINES, remove=["/data/f/6"])
    before = rewrite(obj, lambda now: server("", "listen 80") + now)

    assert "state: released" in undo(obj, fails=True)["msg"]

    assert api.get(obj) == before
    assert patch(obj, state="released")["result"]["data"] == before["data"]


@pytest.mark.parametrize(
    ("written", "undone"),
    [
        (
            server("a", "gzip on", "listen 80", indent="\t") + server("b", "listen 81", indent="\t"),
            server("a", "listen 80", indent="\t") + server("b", "listen 81", indent="\t"),
        ),
        (server("a", "listen 80") + server("b", "gzip on", "listen 81"),) * 2,
        (
            server("b", "gzip on", "listen 81") + server("a", "gzip on", "listen 80"),
            server("b", "gzip on", "listen 81") + server("a", "listen 80"),
        ),
    ],
    ids=["indented anew", "restated elsewhere", "in both"],
)
def test_our_line_goes_and_the_owners_stays(file, rewrite, force, undo, written, undone):
    obj = file(server("a", "listen 80") + server("b", "listen 81"))
    force(obj, {"data": {"f": "  gzip on\n"}}, merge=[{**LINES[0], "after": "^server a"}])

    rewrite(obj, lambda _now: written)

    assert undo(obj)["result"]["data"]["f"] == undone


@pytest.mark.parametrize(
    ("text_format", "value", "text"),
    [("yaml", {"a": 1}, "a: 1\n"), ("json", {"a": 1}, '{\n  "a": 1\n}\n'), ("lines", "a\n", "a\n")],
)
def test_a_new_file_in_a_config_map_without_data(api, namespace, patch, undo, text_format, value, text):
    before = api.apply(objects.simple("ConfigMap", namespace))

    written = patch(before, {"data": {"f": value}}, merge=[{"path": "/data/f", "format": text_format}])

    assert written["result"]["data"] == {"f": text}
    assert objects.state(undo(before)["result"]) == objects.state(before)


def test_an_expression_that_backtracks_without_end_is_answered_or_refused(api, file, force):
    before = file(".:53 {\n    forward . 192.168.100.101 192.168.100.102 192.168.100.103 192.168.100.104 {\n    }\n}\n")
    merge = [{**LINES[0], "replaces": r"^\s*forward \. ([\d.]+ ?)+$"}]

    refused = force(before, {"data": {"f": "    forward . 192.0.2.53\n"}}, merge=merge, fails=True)

    assert "takes over 3 s" in refused["msg"] or "No line of" in refused["msg"]
    assert api.get(before) == before
