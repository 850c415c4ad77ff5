import json
import os
import re
import textwrap

import pytest
import yaml
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.vault import VaultLib, VaultSecret

from plugins.module_utils._errors import PatchworkError
from plugins.module_utils._tasks.set_documents import by_patch
from plugins.plugin_utils._files import Files
from plugins.plugin_utils._set_folder import read_set

PATCH = "kind: ConfigMap\nname: café\ndefinition:\n  data:\n    file: |\n      one\n      {{ two }}\n"
OPTIONS = yaml.safe_load(PATCH)
SECRETS = (("default", VaultSecret(b"password")),)


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Write the files, and give the options of each patch's documents that `PATCH` has."""
    monkeypatch.chdir(tmp_path)

    def run(files, secrets=SECRETS, src="patches"):
        for name, content in files.items():
            (tmp_path / "patches" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "patches" / name).write_bytes(content.encode() if isinstance(content, str) else content)
        loader = DataLoader()
        loader.set_vault_secrets(list(secrets))
        found = read_set(src, Files(loader, lambda _folder, path: os.path.abspath(path)), run.warnings.append)
        options = {name: [each for each in found if each["patch_name"] == name] for name in by_patch(found)}
        return {name: [{key: each[key] for key in OPTIONS} for each in options[name]] for name in options}

    run.warnings = []
    return run


def vault(text):
    return VaultLib(list(SECRETS)).encrypt(text).decode()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.yml", PATCH),
        ("a.yaml", f"---\n# Why\n{PATCH}---\n"),
        ("a.YML", PATCH.replace("\n", "\r\n")),
        ("a.yml", PATCH.replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.yml", PATCH.encode("utf-16")),
        ("a.json", json.dumps(OPTIONS, indent="\t").replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.json", json.dumps([OPTIONS])),
        ("a.yml", vault(PATCH)),
        ("a.yml", PATCH.replace("café", "!vault |\n" + textwrap.indent(vault("café"), "  ")).replace("\n", "\r\n")),
    ],
    ids=["plain", "markers", "CRLF", "BOM", "UTF-16", "JSON", "JSON list", "vault", "vault value"],
)
def test_a_file_reads_the_same_however_it_is_saved(read, name, content):
    assert read({name: content}) == {"a": [OPTIONS]}


def test_only_patch_files_are_read_and_in_the_order_of_their_names(read, tmp_path):
    beside = ["README.md", "b.yml~", "b.yml.bak", "b.yml.orig", "#b.yml#", ".b.yml.swp", "._b.yml", ".git/c.yml"]
    several = f"{PATCH}---\npatch_name: other\n{PATCH}---\n{PATCH}"
    (tmp_path / "patches").mkdir()
    (tmp_path / "patches/.#b.yml").symlink_to("user@host.1234")

    found = read({"b.yml": PATCH, "10-a.yaml": several, **dict.fromkeys(beside, b"\xff{")})

    assert list(found.items()) == [("10-a", [OPTIONS] * 2), ("other", [OPTIONS]), ("b", [OPTIONS])]
    assert read.warnings == []
    assert list(read({}, src="patches/b.yml")) == ["b"]


def test_a_documents_src_starts_at_the_folder_and_other_nested_files_are_named(read):
    files = {
        "a.yml": "{kind: ConfigMap, name: a, src: manifests/a.yml}",
        "manifests/a.yml": "data: {a: b}",
        "old/b.yml": PATCH,
    }
    assert read(files)["a"][0]["definition"] == [{"data": {"a": "b"}}]
    assert read.warnings == ["A set does not read the folders inside its own, so it leaves out patches/old/b.yml."]


def test_the_word_vault_inside_a_text_stays(read):
    text = "token: !vault |\n" + textwrap.indent(vault("x"), "  ")
    file = PATCH.replace("      one\n      {{ two }}\n", textwrap.indent(text, "      "))
    assert read({"a.yml": file})["a"][0]["definition"] == {"data": {"file": text}}


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("b.yml", "kind: Node\nname: [a\nreason: b\n", "patches/b.yml is not valid YAML at line 3"),
        ("b.json", '{\n"kind": "Node"\n"name": "a"}', "patches/b.json is not valid YAML at line 3"),
        ("b.yml", "<<<<<<< HEAD\nkind: Node\n=======\n", "patches/b.yml is not valid YAML at line 2"),
        ("b.yml", "kind: Node\nkind: Pod\n", "patches/b.yml repeats the key 'kind' at line 2"),
        ("b.yml", "# nothing yet\n", "patches/b.yml is empty"),
        ("b.yml", "kind: Node\n---\n\njust text\n", "patches/b.yml, line 4: This is not a mapping"),
        (
            "b.yml",
            f"{PATCH}---\nkind: Node\nforce_conflict: true\n",
            "line 10: k8s_ssa_patch has no option force_conflict. Did you mean force_conflicts?",
        ),
        ("b.json", '{\n\t"kind": "Node",\n\t"wait": "soon"\n}', "patches/b.json, line 3: argument 'wait'"),
        ("b.yml", "kind: Node\ncontext: prod\n", "patches/b.yml, line 2: context is a connection option"),
        ("b.yml", "apiVersion: v1\nkind: Node\n", "line 1: apiVersion is a field of a manifest"),
        ("b.yml", "kind: Node\nsrc: none.yml\n", "patches/b.yml, line 2: Cannot open src"),
        ("b.yml", "kind: Node\nname: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  00\n", "line 2: Cannot open this vault"),
        ("a copy.yml", PATCH, "patches/a copy.yml, line 1: patch_name 'a copy' is not valid"),
        ("a.yml", PATCH, "patches/a.yml, line 1: The patch a is in patches/a.yaml too"),
    ],
)
def test_a_broken_file_is_named_with_its_line(read, name, content, said):
    with pytest.raises(PatchworkError, match=re.escape(said)):
        read({"a.yaml": PATCH, name: content})


def test_a_file_that_cannot_be_opened_is_not_left_out(read, tmp_path):
    with pytest.raises(PatchworkError, match=r"patches/a\.yml.*vault password"):
        read({"a.yml": vault(PATCH)}, secrets=[])
    (tmp_path / "patches/0.yml").symlink_to("gone.yml")
    with pytest.raises(PatchworkError, match=r"patches/0\.yml"):
        read({})
