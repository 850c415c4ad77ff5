"""Mistakes that put a secret where it does not belong. No output may repeat it."""

import json

import pytest
import yaml

from tests.support.objects import encode, labels, simple, target

PEM = "-----BEGIN PRIVATE KEY-----\nhunter2\n-----END PRIVATE KEY-----\n"
MANIFEST = "kind: Secret\nstringData:\n  password: hunter2\n"


@pytest.fixture
def secret(api, namespace):
    return api.create(simple("Secret", namespace))


@pytest.mark.parametrize("read", [str, yaml.safe_load], ids=["text", "dict"])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("stringData: {password: ab,hunter2}", "Key number 2 of /stringData has no value"),
        ("data: {password: YWI=,hunter2}", "Key number 2 of /data has no value"),
        ("stringData: {password: ab,hunter2!: c}", "Key number 2 of /stringData may have only letters"),
        ("stringData:\n  password: ab\nhunter2: c", "a field that no Secret has"),
        ("string_data: {password: hunter2}", "Did you mean stringData?"),
    ],
)
def test_a_value_that_yaml_cut_into_keys(api, secret, patch, read, text, words):
    result = patch(secret, read(text), fails=True)
    assert words in result["msg"]
    assert "hunter2" not in json.dumps(result)
    assert api.get(secret) == secret


@pytest.mark.parametrize(
    "text",
    [
        "stringData: {token: {hunter2}}",
        "data: {token: {hunter2}}",
        "stringData: {token: [{hunter2}]}",
        "stringData: {token: {hunter2: .inf}}",
        "stringData: {token: {hunter2: {$patch: delete}}}",
        "stringData: {token: {hunter2: 1, hunter2: 2}}",
        '{"stringData": {"other": "}", "token": {"hunter2": 1, "hunter2": 2}}}',
        "stringData: [{hunter2}]",
    ],
)
def test_a_value_that_was_read_as_a_structure(api, secret, patch, text):
    result = patch(secret, text, fails=True)
    assert "hunter2" not in json.dumps(result)
    assert api.get(secret) == secret


def test_a_quoted_value_may_have_a_comma(api, secret, patch):
    patch(secret, 'stringData: {password: "ab,hunter2"}')
    assert api.get(secret)["data"] == {"password": encode("ab,hunter2")}


def test_another_tools_copy_of_the_values(api, secret, patch, info):
    copies = {"kapp.k14s.io/original": "hunter2", "example.com/copy": '{"stringData":{"password":"hunter2"}}'}
    api.patch(secret, {"metadata": {"annotations": copies}})
    results = [patch(secret, labels(a="b"), diff=True), info(**target(secret), include_objects=True)]
    assert all("kapp.k14s.io/original" in json.dumps(result) for result in results)
    assert "hunter2" not in json.dumps(results)


@pytest.mark.parametrize("password", ["s3/hunter2", "s3#hunter2", "s3?hunter2", "1/hunter2", "1\\hunter2", "[hunter2"])
def test_a_proxys_password_with_a_sign_in_it(secret, patch, password):
    result = patch(secret, labels(a="b"), proxy=f"http://localhost:{password}@127.0.0.1:1", fails=True)
    assert "Percent-encode" in result["msg"]
    assert "hunter2" not in json.dumps(result)


def test_a_kubeconfigs_content_in_the_variable_for_its_path(secret, patch, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", "users:\n- user: {token: hunter2}\n")
    result = patch(secret, labels(a="b"), kubeconfig=None, fails=True)
    assert "KUBECONFIG holds a file's content" in result["msg"]
    assert "hunter2" not in json.dumps(result)


@pytest.mark.parametrize("fast", [True, False], ids=["worker", "module"])
def test_content_in_place_of_a_path_at_high_verbosity(play, secret, tmp_path, fast):
    private = {"pem": PEM, "manifest": MANIFEST, "url": "http://bob:s3/hunter2@127.0.0.1:1"}
    (tmp_path / "private.yml").write_text(yaml.safe_dump(private))
    usual = {"definition": labels(a="b")}
    cases = {
        "src as text": ("as definition", {"src": "{{ manifest }}"}, {}),
        "src as a dict": ("as definition", {"src": "{{ manifest | from_yaml }}"}, {}),
        "src and definition": ("mutually exclusive", {**usual, "src": "{{ manifest }}"}, {}),
        "certificates": ("its path belongs", {**usual, "client_cert": "{{ pem }}", "ca_cert": "{{ pem }}"}, {}),
        "key in a variable": ("its path belongs", usual, {"K8S_AUTH_KEY_FILE": "{{ pem }}"}),
        "proxy": ("Percent-encode", {**usual, "proxy": "{{ url }}"}, {}),
        "host in a variable": ("is not a URL", usual, {"K8S_AUTH_HOST": "{{ url }}"}),
    }
    tasks = [
        {
            "name": name,
            "patchwork.kube.k8s_ssa_patch": {"patch_name": "p", **target(secret), **options},
            "environment": environment,
            "ignore_errors": True,
        }
        for name, (_words, options, environment) in cases.items()
    ]
    ran = play(tasks, "-vvvvv", vars_files=["private.yml"], vars={"patchwork_kube_fast_path": fast})
    for name, (words, _options, _environment) in cases.items():
        assert words in ran[name]["msg"]
    assert "hunter2" not in ran.output + json.dumps(ran.results)
