"""Saving OIDC tokens changes their values, and no other byte of the file."""

import codecs
import json
import subprocess
import sys

import pytest
import yaml

from plugins.module_utils._errors import PatchworkError
from plugins.module_utils._kube.token_store import TokenStore
from tests.support.collection import ROOT

NEW = {"id-token": "new.id", "refresh-token": "new-refresh-that-is-longer"}
BLOCK = """\
# Équipe 🙂
users:
    -   name: 'ada'   # me
        user:
          auth-provider:
            config:
              refresh-token: "old-refresh"  # works once

              id-token: old.id.that.is.longer.than.both
              client-id: kubernetes
            name: oidc
    -   {name: other, user: {as-groups: [y, 1e3, 012, "*", <<]}}
kind:   Config
"""
TOKENS = "id-token: old.id.that.is.longer.than.both, refresh-token: old-refresh"
JSON = json.dumps(yaml.safe_load(BLOCK.replace(", <<", "")), indent="\t")


def users(**configs):
    lines = (
        f"- {{name: {name}, user: {{auth-provider: {{config: {config} }}}}}}\n" for name, config in configs.items()
    )
    return "users:\n" + "".join(lines)


def renewed(text):
    return text.replace("old.id.that.is.longer.than.both", NEW["id-token"]).replace("old-refresh", NEW["refresh-token"])


@pytest.fixture
def saved(tmp_path):
    def save(data, tokens=NEW):
        (path := tmp_path / "config").write_bytes(data)
        store = TokenStore(str(path), "ada")
        store.rehearse()
        assert path.read_bytes() == data
        store.write(tokens)
        assert tokens.items() <= store.read().items()
        return path.read_bytes()

    return save


LAYOUTS = {
    "block": BLOCK,
    "CRLF": BLOCK.replace("\n", "\r\n"),
    "mixed line ends": BLOCK.replace("\n", "\r\n", 4),
    "no last line end": BLOCK.rstrip(),
    "folded": BLOCK.replace("id-token: ", "id-token: >-  # long\n                "),
    "tagged": BLOCK.replace("id-token: ", "id-token: !!str "),
    "several documents": f"%YAML 1.1\n---\n{BLOCK}---\nmore: 1\n---\n",
    "JSON": JSON,
    "JSON on one line": json.dumps(json.loads(JSON), separators=(",", ":")),
    "anchored user": BLOCK.replace("user:\n", "user: &me\n").replace("kind:", "    -   {name: twin, user: *me}\nkind:"),
    "aliased user": BLOCK.replace("'ada'", "twin")
    .replace("user:\n", "user: &me\n")
    .replace("kind:", "    -   name: ada\n        user: *me  # shared\nkind:"),
    "aliased settings": users(twin=f"&all {{{TOKENS}}}", ada="*all"),
    "merged settings": users(twin=f"&all {{{TOKENS}}}", ada="{<<: [*all], client-id: a}"),
    "merged in place": users(ada=f"{{<<: &all {{{TOKENS}}}}}", twin="*all"),
    "aliased tokens": users(
        twin="{id-token: &i old.id.that.is.longer.than.both, refresh-token: &r old-refresh}",
        ada="{id-token: *i, refresh-token: *r}",
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_only_the_tokens_change(saved, layout):
    assert saved(LAYOUTS[layout].encode()).decode() == renewed(LAYOUTS[layout])


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("token", ["", "012", "no", "*a, b: {c} #d", "'\"\\", " é\n"])
def test_any_token_can_be_saved_once_the_rehearsal_has_passed(saved, layout, token):
    assert b"old" not in saved(LAYOUTS[layout].encode(), dict.fromkeys(NEW, token))


@pytest.mark.parametrize("text", [BLOCK, JSON], ids=["YAML", "JSON"])
@pytest.mark.parametrize(
    ("bom", "encoding"),
    [
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (b"", "utf-16-le"),
        (codecs.BOM_UTF32_LE, "utf-32-le"),
    ],
)
def test_the_encoding_stays(saved, text, bom, encoding):
    assert saved(bom + text.encode(encoding)) == bom + renewed(text).encode(encoding)


def test_a_missing_id_token_is_added(saved):
    text = LAYOUTS["aliased user"].replace("              id-token: old.id.that.is.longer.than.both\n", "")
    added = "kubernetes\n              id-token: new.id\n"
    assert saved(text.encode()).decode() == renewed(text).replace("kubernetes\n", added)


@pytest.mark.parametrize("inherited", ["''", "expired"])
def test_another_login_keeps_the_id_token_that_this_one_inherited(saved, inherited):
    text = users(
        bob=f"&all {{id-token: {inherited}, refresh-token: bobs}}", ada="{<<: *all, refresh-token: old-refresh}"
    )
    assert saved(text.encode()).decode() == text.replace("old-refresh", f"{NEW['refresh-token']}, id-token: new.id")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (users(ada=f"&all {{{TOKENS}}}", bob="{<<: *all, refresh-token: bobs}"), "an id-token of its own."),
        (BLOCK.replace("\n", "\r"), "Change it to LF."),
    ],
)
def test_the_rehearsal_refuses_what_cannot_be_saved(tmp_path, text, words):
    (tmp_path / "config").write_bytes(text.encode())
    with pytest.raises(PatchworkError, match="new tokens could not be saved") as refusal:
        TokenStore(str(tmp_path / "config"), "ada").rehearse()
    assert refusal.value.msg.endswith(words)


def test_a_connection_does_not_load_the_editor():
    code = "import sys, plugins.module_utils._kube.client; print([name for name in sys.modules if '._text.' in name])"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "[]\n"
