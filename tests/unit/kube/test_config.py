"""Which cluster, user and proxy a task ends up with."""

import json

import pytest

from plugins.module_utils._errors import PatchworkError
from plugins.module_utils._kube import config
from plugins.module_utils._kube.clear_text import is_exposed
from plugins.module_utils._kube.config import resolve
from plugins.module_utils._kube.pool import choose_proxy


def kubeconfig(name, **cluster):
    return {
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": name}}],
        "clusters": [{"name": name, "cluster": {"server": f"https://{name}.example.com", **cluster}}],
        "users": [{"name": name, "user": {"client-certificate": "me.pem", "client-key": "me.key"}}],
    }


@pytest.fixture
def save(tmp_path):
    def write(name, path=None):
        file = tmp_path / (path or f"{name}/config")
        file.parent.mkdir()
        file.write_text(json.dumps(kubeconfig(name)))
        return str(file)

    return write


@pytest.fixture(autouse=True)
def bare(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(config, "SERVICE_ACCOUNT", str(tmp_path / "pod"))
    for name in ("KUBECONFIG", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)


def test_each_source_outranks_the_ones_after_it(monkeypatch, save, tmp_path):
    with pytest.raises(PatchworkError, match=r"Tried host with credentials, kubeconfig, KUBECONFIG, ~/\.kube/config"):
        resolve({})
    save("pod", "pod/token")
    (tmp_path / "pod/namespace").write_text("jobs\n")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "2001:db8::1")
    assert (resolve({}).server, resolve({}).namespace) == ("https://[2001:db8::1]:443", "jobs")
    save("home", ".kube/config")
    assert resolve({}).server == "https://home.example.com"
    monkeypatch.setenv("KUBECONFIG", save("variable"))
    assert resolve({}).server == "https://variable.example.com"
    option = {"kubeconfig": save("option")}
    assert resolve(option).server == "https://option.example.com"
    direct = resolve({**option, "host": "direct.example.com:6443/", "api_key": "t"})
    assert (direct.server, direct.user, direct.namespace) == (
        "https://direct.example.com:6443",
        {"token": "t"},
        "default",
    )


def test_a_kubeconfig_variable_that_names_no_file_does_not_fall_through(monkeypatch, save):
    save("home", ".kube/config")
    monkeypatch.setenv("KUBECONFIG", "/no/such/file")
    with pytest.raises(PatchworkError, match="no such file exists"):
        resolve({})


@pytest.mark.parametrize("join", [list, ":".join])
def test_of_several_files_the_first_picks_the_context_and_each_has_its_own_folder(save, tmp_path, join):
    files = join([save("first"), save("second")])
    assert resolve({"kubeconfig": files}).namespace == "first"
    assert resolve({"kubeconfig": files, "context": "second"}).user["client-key"] == str(tmp_path / "second/me.key")
    with pytest.raises(PatchworkError, match=r"no context named 'third'\. Choose one of its contexts: first, second"):
        resolve({"kubeconfig": files, "context": "third"})


def test_a_token_replaces_the_kubeconfigs_certificate():
    assert resolve({"kubeconfig": kubeconfig("a"), "api_key": "t"}).user == {"token": "t"}


def test_options_outrank_variables_and_blanks_count_as_unset(monkeypatch):
    variables = {
        "HOST": "https://awx.example.com",
        "API_KEY": "t",
        "VERIFY_SSL": "False",
        "SSL_CA_CERT": "",
        "IMPERSONATE_GROUPS": "a, b",
    }
    for name, value in variables.items():
        monkeypatch.setenv(f"K8S_AUTH_{name}", value)
    connection = resolve({"host": "", "api_key": "mine"})
    assert connection.cluster == {"server": "https://awx.example.com", "insecure-skip-tls-verify": True}
    assert connection.user == {"token": "mine", "as-groups": ["a", "b"]}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"kubeconfig": {"contexts": "private-text"}}, "malformed"),
        ({"kubeconfig": "users: [private-text\n"}, "not valid YAML"),
        ({"kubeconfig": "private-text" + "QUJD" * 200}, "malformed"),
        ({"kubeconfig": 7}, "a path, a list of paths or a dict"),
        ({"kubeconfig": "/no/such/file"}, "Cannot read the kubeconfig /no/such/file"),
        ({"host": "https://me:private-text@a:port", "api_key": "t"}, "is not a URL"),
        ({"host": "a.example.com", "password": "private-text"}, "go together"),
        ({"request_timeout": -1}, "more than 0 seconds"),
    ],
)
def test_a_bad_option_is_named_and_no_credential_is_quoted(options, words):
    with pytest.raises(PatchworkError, match=words) as refusal:
        resolve(options)
    assert "private-text" not in refusal.value.msg


@pytest.mark.parametrize(
    ("variables", "options", "chosen"),
    [
        ({"HTTPS_PROXY": "secure:1", "HTTP_PROXY": "plain:1"}, {}, "http://secure:1"),
        ({"HTTP_PROXY": "plain:1"}, {}, None),
        ({"HTTPS_PROXY": "secure:1", "NO_PROXY": ".example.com"}, {}, None),
        ({"HTTPS_PROXY": "secure:1"}, {"host": "https://127.0.0.1:6443"}, None),
        ({"HTTPS_PROXY": "secure:1"}, {"host": "https://192.0.2.1", "no_proxy": "192.0.2.0/24"}, None),
        (
            {"HTTPS_PROXY": "secure:1"},
            {"kubeconfig": kubeconfig("a", **{"proxy-url": "http://file:1"})},
            "http://file:1",
        ),
        ({"NO_PROXY": ".example.com"}, {"proxy": "http://option:1"}, "http://option:1"),
    ],
)
def test_the_proxy_is_chosen_as_kubectl_chooses_it(monkeypatch, variables, options, chosen):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert choose_proxy(resolve({"kubeconfig": kubeconfig("a"), **options})) == chosen


@pytest.mark.parametrize(
    ("host", "variables", "options", "exposed"),
    [
        ("https://a.example.com", {}, {}, False),
        ("a.example.com:8080", {}, {}, False),
        ("https://a.example.com", {}, {"proxy": "http://option:1"}, False),
        ("http://127.0.0.1:8001", {}, {}, False),
        ("http://127.8.9.10", {}, {}, False),
        ("http://[::1]:8001", {}, {}, False),
        ("http://LocalHost:8001", {}, {}, False),
        ("http://localhost", {"HTTP_PROXY": "plain:1"}, {}, False),
        ("http://localhost", {}, {"proxy": "http://option:1", "no_proxy": "localhost"}, False),
        ("http://localhost", {}, {"proxy": "http://option:1"}, True),
        ("http://localhost", {}, {"proxy": "https://127.0.0.1:1"}, True),
        ("http://localhost", {"K8S_AUTH_PROXY": "socks5://option:1"}, {}, True),
        ("http://localhost", {}, {"kubeconfig": kubeconfig("a", **{"proxy-url": "http://file:1"})}, True),
        ("http://a.example.com", {}, {}, True),
        ("HTTP://a.example.com", {}, {}, True),
        ("http://a.example.com", {"NO_PROXY": "*"}, {}, True),
        ("http://192.0.2.1", {}, {}, True),
        ("http://[2001:db8::1]", {}, {}, True),
        ("http://localhost.example.com", {}, {}, True),
        ("http://127.0.0.1.example.com", {}, {}, True),
        ("http://localhost@a.example.com", {}, {}, True),
        ("http://a.example.com\\@localhost", {}, {}, True),
    ],
)
def test_only_tls_or_loopback_with_no_proxy_keeps_a_request_private(monkeypatch, host, variables, options, exposed):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert is_exposed(resolve({"kubeconfig": kubeconfig("a"), "host": host, **options})) == exposed
