"""What an http:// server is sent. One stand-in on loopback is the server, and also the proxy in front of it."""

import pytest

from plugins.module_utils._errors import ApiError
from plugins.module_utils._tasks.base import Task
from tests.support.proxy import Proxy
from tests.support.tasks import run_task

ADVICE = "Use the server's https:// address."


@pytest.fixture
def plain(cluster):
    with Proxy(cluster, tls=False) as started:
        yield started


@pytest.fixture
def ping(cluster, plain):
    """Send one request through a proxy, which answers it with this status."""

    def send(status, run=lambda _params, client, _run: client.ping() or {}, **options):
        plain.rule = lambda _request: (status, {"kind": "Status", "message": 'User "nobody" cannot get path "/"'})
        return run_task(Task("ping", {}, run, {}), cluster, **{"host": plain.url, "proxy": plain.url, **options})

    return send


def sent(plain, header="authorization"):
    return [{name.lower(): value for name, value in it.headers.items()}.get(header) for it in plain.requests]


def test_a_token_is_sent_to_loopback_with_no_proxy(cluster, who, plain):
    for options in ({}, {"api_key": cluster.tokens["admin"]}, {"proxy": plain.url, "no_proxy": "127.0.0.1"}):
        found = who(host=plain.url, **options)
        assert (found["username"], found["warnings"]) == ("admin", [])


@pytest.mark.parametrize("kind", ["token", "tokenFile", "password", "oidc", "exec"])
def test_a_kubeconfigs_credentials_are_neither_made_nor_sent(ping, plain, save, tmp_path, kind):
    (tmp_path / "token").write_text("hunter2")
    (plugin := tmp_path / "plugin").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    plugin.chmod(0o755)
    issuer = {"idp-issuer-url": plain.url.replace("http", "https"), "client-id": "a", "refresh-token": "hunter2"}
    user = {
        "token": {"token": "hunter2"},
        "tokenFile": {"tokenFile": "token"},
        "password": {"username": "ada", "password": "hunter2"},
        "oidc": {"auth-provider": {"name": "oidc", "config": issuer}},
        "exec": {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": str(plugin)}},
    }[kind]
    path = save({**user, "as": "bob"})
    assert ping(200, kubeconfig=path)["warnings"] == []
    assert ADVICE in ping(401, kubeconfig=path, fails=True)["msg"]
    assert (sent(plain), sent(plain, "impersonate-user")) == ([None] * 2, ["bob"] * 2)
    assert (plain.connections, (tmp_path / "ran").exists()) == (2, False)


@pytest.mark.parametrize(("status", "is_explained"), [(401, True), (403, True), (400, False)])
def test_a_refusal_says_that_no_credentials_were_sent(ping, status, is_explained):
    message = ping(status, fails=True)["msg"]
    assert ("No credentials were sent" in message, ADVICE in message) == (is_explained, is_explained)
    assert 'User "nobody" cannot' in message
    assert "Grant that verb" not in message


def test_a_refusal_that_the_task_tolerates_is_explained_too(ping):
    def tolerate(_params, client, _run):
        with pytest.raises(ApiError):
            client.ping()
        return {}

    (warning,) = ping(403, tolerate)["warnings"]
    assert ADVICE in warning


def test_credentials_in_options_fail_before_any_request(ping, plain, certificate, monkeypatch):
    cases = {
        "(api_key)": {"api_key": "hunter2"},
        "(username, password)": {"username": "ada", "password": "hunter2"},
        "(client_cert, client_key)": certificate,
        "(proxy_headers.basic_auth)": {"proxy_headers": {"basic_auth": "ada:hunter2"}},
        "(the password in the server's address)": {"host": plain.url.replace("//", "//ada:hunter2@")},
    }
    for words, options in cases.items():
        message = ping(200, fails=True, **options)["msg"]
        assert (words in message, ADVICE in message, "hunter2" in message) == (True, True, False)
    monkeypatch.setenv("K8S_AUTH_API_KEY", "hunter2")
    assert "(api_key)" in ping(200, fails=True)["msg"]
    assert plain.connections == 0
