"""What `render` reads, and which bytes it writes."""

import json

import pytest
import yaml

from plugins.module_utils import _documents
from tests.support import objects

LEVEL = {"kind": "ConfigMap", "name": "settings", "definition": {"data": {"level": "debug"}}}
OTHER = "apiVersion: v1   # as typed\nkind: Secret\nmetadata: {name: other}\nstringData: {a: 'é', a: twice}\n"
SETTINGS = """\
# Source: chart/templates/settings.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: "settings"
  creationTimestamp: null
  annotations:
immutable: n
data:
  level: info  # or debug
  file: |
    --- not a marker
"""
AS_JSON = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "data": {"level": "info"}}
SERVICE = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "😀"}, "spec": {"n": 1e3}}
IN_A_LIST = {"apiVersion": "v1", "kind": "List", "items": [SERVICE, AS_JSON]}
STREAM = f"---\n{OTHER}---\n# Only a comment\n---\n--- # here\n{SETTINGS}...\n---\n{OTHER}"


@pytest.mark.parametrize(
    "text",
    [
        SETTINGS,
        STREAM,
        STREAM.replace("\n", "\r\n"),
        f"%YAML 1.1\n---\n{SETTINGS}...\n%YAML 1.1\n---\n{OTHER}".rstrip(),
        json.dumps(AS_JSON),
        json.dumps(SERVICE, indent="\t") + json.dumps(AS_JSON, indent="\t") + "\n",
        f"---\n# Source: a.json\n{json.dumps(SERVICE)}\n---\n# Source: b.json\n{json.dumps(AS_JSON)}\n",
        json.dumps(IN_A_LIST, indent=4),
        json.dumps([SERVICE, AS_JSON]),
        yaml.safe_dump(IN_A_LIST),
        yaml.safe_dump(AS_JSON, default_flow_style=True),
        "apiVersion: v1\nkind: ConfigMap\ndata: {level: info, of: &name settings}\nmetadata: {name: *name}\n",
    ],
)
def test_only_the_patched_value_changes(render, text):
    done = render(text, level=LEVEL)
    assert (done.stdout, done.stderr) == (text.replace("info", "debug"), "")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_is_read(render, encoding):
    assert render(STREAM.encode(encoding), level=LEVEL).stdout == STREAM.replace("info", "debug")


def test_an_alias_of_the_patched_value_keeps_its_own(render):
    text = "# Source: a\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n"
    text += "data: {level: &a info, old: *a, b: 'y'}\n"
    done = render(f"{OTHER}---\n{text}---\n{OTHER}", level=LEVEL)
    assert done.objects[1]["data"] == {"level": "debug", "old": "info", "b": "y"}
    assert done.stdout.startswith(f"{OTHER}---\n# Source: a\n")
    assert done.stdout.endswith(f"\n---\n{OTHER}")


def test_text_that_kubernetes_would_read_as_another_type_is_quoted(render):
    done = render(SETTINGS, level=json.dumps({**LEVEL, "definition": {"data": {"a": "y", "b": "1e3", "c": "0o7"}}}))
    nodes = {key.value: value for key, value in yaml.compose(done.stdout).value[-1][1].value}
    assert all(nodes[key].style for key in "abc")


SECRET = "---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData:\n"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (SECRET + '  a: "hunter2\n', "not valid YAML at line 19"),
        (SECRET + "  a: hunter2: b\n", "not valid YAML at line 18"),
        (SECRET + "\ta: hunter2\n", "not valid YAML at line 18"),
        (SECRET + "  a: *hunter2\n", "at line 18"),
        (SECRET + "  a: hunter2\x01\n", "control character at line 18"),
        (SECRET + "  hunter2: a\n  hunter2: b\n", "at line 19"),
        (SECRET + "  hunter2: [a]\n", "line 14: Secret s has the wrong type in /stringData,"),
        (SECRET + "  a: {{ hunter2 }}\n", "at line 18"),
        ('---\n{"kind": "Secret",\n"data": {"a": "hunter2"\n', "not valid YAML at line 16"),
        ("---\n# Pulled\nhunter2\n", "line 15: This document lacks apiVersion or kind"),
        ("---\napiVersion: v1\nkind: List\nitems: [hunter2]\n", "line 14: Item 0 of this list lacks"),
        ("---\napiVersion: v1\nkind: Secret\nmetadata: hunter2\n", "line 14: This object's metadata"),
        (SECRET + "  a: " + "[" * 200 + "]" * 200, "nested more than 100 levels"),
        (
            "---\na: &a [x, x]\n"
            + "".join(f"{b}: &{b} [{f'*{a}, ' * 20}]\n" for a, b in zip("abcde", "bcdef", strict=True)),
            "aliases",
        ),
    ],
    ids=range(14),
)
def test_unreadable_input_gets_its_line_and_shows_no_value(render, text, said):
    done = render(SETTINGS + text, level=LEVEL, s={"kind": "Secret", "name": "s", "definition": objects.labels(a="b")})
    assert (done.code, done.stdout) == (2, "")
    assert said in done.stderr
    assert "hunter2" not in done.stderr


def test_input_that_is_too_large_or_no_text_is_refused(render):
    assert "larger than 32 MiB" in render(b"#" * (_documents.MAX_BYTES + 1), level=LEVEL).stderr
    assert "not UTF-8 or UTF-16 text at line 13" in render(SETTINGS.encode() + b"# \xe9", level=LEVEL).stderr


def test_the_annotation_of_helm_4_stays(render):
    annotations = {"postrenderer.helm.sh/postrender-filename": "a.yaml"}
    given = {**AS_JSON, "metadata": {"name": "settings", "annotations": {**annotations, "theirs": "1"}}}
    patch = {"kind": "cm", "name": "settings", "json_patch": [{"op": "remove", "path": "/metadata/annotations"}]}
    assert render([given], p=patch).objects[0]["metadata"]["annotations"] == annotations
